//! Sums that are large enough to be rolled, against dual numbers and closed forms.

use crate::graph::{Interval, Real, record, set_site};
use crate::note::Change;
use crate::settings::Settings;
use crate::tape::Tape;

const ROWS: usize = 60_000;

/// Distinct numbers from -1 to 1.
fn datum(row: usize) -> f64 {
    (row * 7919 % ROWS) as f64 / (ROWS / 2) as f64 - 1.0
}

/// Compiles the sum of `row` over three inputs, checks it at `point`, and tells what was done to it.
fn checked(point: [f64; 3], row: impl Fn(&[Real], usize) -> Real) -> Tape {
    let (graph, total) = record(3, |x| (0..ROWS).map(|i| row(x, i)).sum());
    let want =
        [graph.evaluate(&point, &[total]).unwrap(), graph.dual_gradient(&point, total).unwrap()];
    let tape = Tape::gradient(graph, total, 3, Settings::default());
    let got = tape.run(&mut tape.arena(), &point).unwrap().to_vec();
    for (got, want) in got.iter().zip(want.concat()) {
        assert!((got - want).abs() <= 1e-10 * want.abs().max(1.0), "{got}, expected {want}");
    }
    tape
}

fn did(tape: &Tape, change: Change) -> bool {
    tape.notes().iter().any(|note| note.change == change)
}

#[test]
fn a_logistic_regression_is_rolled() {
    let tape = checked([0.3, -0.2, 1.1], |x, i| {
        let eta = x[i % 2] + x[2] * datum(i);
        eta.guard(Interval::NUMBER);
        -if i % 7 < 3 { eta } else { -eta }.softplus()
    });
    assert!(did(&tape, Change::Rolled));
}

#[test]
fn a_normal_regression_is_left_to_collapse() {
    let tape = checked([0.3, -0.2, 1.1], |x, i| {
        -0.5 * (datum(3 * i) - x[i % 2] - x[2] * datum(i)).square()
    });
    assert!(did(&tape, Change::Collapsed) && !did(&tape, Change::Rolled));
    assert!(tape.cost() < 200);
}

#[test]
fn repeated_rows_are_merged_first() {
    let tape =
        checked([0.3, -0.2, 1.1], |x, i| -(x[i % 2] + x[2] * datum(i % 5)).exp().ln_1p().sqrt());
    assert!(did(&tape, Change::Merged) && !did(&tape, Change::Rolled));
}

#[test]
fn residuals_far_from_zero_keep_their_digits() {
    let tape = checked([1e8 + 0.25, 1e8 - 0.5, 1.1], |x, i| {
        (((1e8 + datum(i) - x[i % 2]) * 0.3 + x[2]).square()).ln_1p()
    });
    assert!(did(&tape, Change::Rolled));
}

#[test]
fn one_row_rejects_the_point_at_its_site() {
    let tape = checked([2.0, 2.0, 0.5], |x, i| {
        let rate = x[i % 2] + x[2] * if i == 1234 { -3.0 } else { datum(i) };
        set_site(7);
        rate.guard(Interval::POSITIVE);
        set_site(8);
        rate.ln() - rate
    });
    assert!(did(&tape, Change::Rolled));
    let mut arena = tape.arena();
    let failure = tape.run(&mut arena, &[2.0, 2.0, 1.0]).unwrap_err();
    assert_eq!((failure.site, failure.reason), (7, None));
    assert!(tape.run(&mut arena, &[2.0, 2.0, 0.5]).is_ok());
}
