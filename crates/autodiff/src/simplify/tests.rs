//! The rewrites where they are most likely to lose digits, against exact answers.

use crate::graph::{Real, record};
use crate::note::Change;
use crate::settings::{Optimisation, Settings};
use crate::tape::Tape;

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    let size = want.iter().fold(1f64, |size, x| size.max(x.abs()));
    let close = got.iter().zip(want).all(|(got, want)| (got - want).abs() <= tolerance * size);
    assert!(close, "{got:?}, expected {want:?}");
}

/// The value and gradient of a sum of squared residuals, compiled, and how many squares were left.
fn collapsed(point: &[f64], residuals: impl Fn(&[Real]) -> Vec<Real>) -> (Vec<f64>, usize) {
    let (graph, total) = record(point.len(), |x| residuals(x).into_iter().map(Real::square).sum());
    let tape = Tape::gradient(graph, total, point.len(), Settings::default());
    let left = tape
        .notes()
        .iter()
        .find(|note| note.change == Change::Collapsed)
        .expect("it collapses")
        .after;
    (tape.run(&mut tape.arena(), point).unwrap().to_vec(), left)
}

#[test]
fn groups_far_from_zero_keep_their_digits() {
    // Each group has the observations 1e8 + k / 512 for k from -500 to 500, so the sums are exact.
    let y = |i: usize| 1e8 + ((i % 1001) as f64 - 500.0) / 512.0;
    let (got, left) = collapsed(&[1e8 + 0.5, 1e8 - 0.25], |mean| {
        (0..2002).map(|i| y(i) - mean[i / 1001]).collect()
    });
    assert_eq!(left, 3);
    let spread = 500.0 * 501.0 * 1001.0 / 3.0 / (512.0 * 512.0);
    let want = [2.0 * spread + 1001.0 * (0.25 + 0.0625), 1001.0, -500.5];
    assert_close(&got, &want, 1e-13);
}

#[test]
fn nearly_collinear_predictors_keep_their_digits() {
    // With slopes of 2^20 and -2^20, the mean is exactly the small difference between the predictors.
    let (big, sign) = (f64::from(1 << 20), |i: usize| if i.is_multiple_of(2) { 1.0 } else { -1.0 });
    let mean =
        |b: &[Real], i: usize| b[0] * ((i % 7) as f64 + sign(i) / big) + b[1] * (i % 7) as f64;
    let (got, _) =
        collapsed(&[big, -big], |b| (0..1400).map(|i| 3.0 * sign(i) - mean(b, i)).collect());
    assert!((got[0] / (1400.0 * 4.0) - 1.0).abs() < 1e-8, "{got:?}");
}

#[test]
fn a_light_row_does_not_spoil_the_others() {
    // The first residual is a bare multiple of the slope, so its factor becomes a tiny weight.
    let (x, y) = (1e-9, |i: usize| i as f64);
    let (got, _) = collapsed(&[1.0], |b| (0..100).map(|i| y(i) - x * b[0]).collect());
    assert!((got[1] / (-2.0 * x * (4950.0 - 100.0 * x)) - 1.0).abs() < 1e-12, "{got:?}");
}

#[test]
fn a_running_total_stays_linear_in_size() {
    let cost = |n: usize| {
        let running = |x: &[Real]| {
            x.iter()
                .scan(Real::ZERO, |sum, &x| Some(std::mem::replace(sum, *sum + x).square()))
                .sum()
        };
        let (graph, total) = record(n, running);
        Tape::gradient(graph, total, n, Settings::default()).cost()
    };
    assert!(cost(4000) < 5 * cost(1000));
}

#[test]
fn a_long_chain_neither_overflows_nor_loses_a_state_that_was_far_behind() {
    // Two states that cannot be left: one falls 3000 behind and ends level. A third path doubles
    // at every step, against a cost of ln 2. So the total is ln(exp(x) + exp(y) + exp(z)).
    let (graph, total) = record(3, |x| {
        let [mut a, mut b, mut c] = [x[0], x[1], x[2]];
        for t in 0..3000 {
            let step = if t < 1500 { -2.0 } else { 2.0 };
            (a, b) = (a.ln_add_exp(b - 9000.0) + step, b.ln_add_exp(a - 9000.0));
            c = c.ln_add_exp(c) - std::f64::consts::LN_2;
        }
        Real::log_sum_exp(&[a, b, c])
    });
    let tape = Tape::gradient(graph, total, 3, Settings::default());
    let point = [0.5f64, -0.25, 1.0];
    let sum: f64 = point.iter().map(|x| x.exp()).sum();
    let [a, b, c] = point.map(|x| x.exp() / sum);
    assert_close(tape.run(&mut tape.arena(), &point).unwrap(), &[sum.ln(), a, b, c], 1e-10);
}

#[test]
fn a_predictor_of_zeros_keeps_its_term() {
    let (graph, total) = record(1, |x| (0.0 * x[0]).softplus() + x[0]);
    let tape = Tape::gradient(graph, total, 1, Settings::default().without(Optimisation::Sums));
    let want = [1.0 + std::f64::consts::LN_2, 1.0];
    assert_close(tape.run(&mut tape.arena(), &[1.0]).unwrap(), &want, 1e-14);
}
