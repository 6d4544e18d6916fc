//! Arrays of a real size, against dual numbers on the same computation in scalars.

use nalgebra::DMatrix;

use super::{Pass, Policy, allow, trace_loop};
use crate::graph::{Interval, Real, record, set_site};
use crate::linalg::product;
use crate::note::Change;
use crate::settings::{Kernels, Settings};
use crate::tape::Tape;

const ROWS: usize = 6001;

/// Distinct numbers from -1 to 1.
fn datum(row: usize) -> f64 {
    (row * 7919 % ROWS) as f64 / (ROWS / 2) as f64 - 1.0
}

fn list(number: impl Fn(usize) -> Real) -> Vec<Real> {
    (0..ROWS).map(number).collect()
}

fn data(number: impl Fn(usize) -> f64) -> Vec<Real> {
    list(|row| number(row).into())
}

fn total<const N: usize>(lists: [&[Real]; N], term: impl FnMut([Real; N]) -> Real) -> Real {
    Real::elementwise(lists, term).into_iter().sum()
}

fn compiled(inputs: usize, settings: Settings, function: impl Fn(&[Real]) -> Real) -> Tape {
    let (graph, y) = record(inputs, |x| {
        allow(Policy::new(settings));
        function(x)
    });
    assert!(graph.nodes() < ROWS / 2, "there is a node for each row");
    Tape::gradient(graph, y, inputs, settings)
}

/// Compiles a function for each family of kernels, checks it at `point`, and returns the last tape.
fn checked(point: &[f64], function: impl Fn(&[Real]) -> Real) -> Tape {
    let (graph, y) = record(point.len(), &function);
    let want =
        [graph.evaluate(point, &[y]).unwrap(), graph.dual_gradient(point, y).unwrap()].concat();
    let tapes = Kernels::available().into_iter().map(|kernels| {
        let tape =
            compiled(point.len(), Settings::default().with_kernels(kernels).unwrap(), &function);
        for (got, want) in tape.run(&mut tape.arena(), point).unwrap().iter().zip(&want) {
            assert!((got - want).abs() <= 1e-10 * want.abs().max(1.0), "{got}, expected {want}");
        }
        tape
    });
    tapes.collect::<Vec<_>>().pop().unwrap()
}

fn did(tape: &Tape, change: Change) -> bool {
    tape.notes().iter().any(|note| note.change == change)
}

fn logistic(x: &[Real], predictor: impl Fn(usize) -> f64) -> Real {
    let (intercepts, signs) =
        (list(|row| x[row * row % 5 % 3]), data(|row| if row % 7 < 3 { 1.0 } else { -1.0 }));
    total([&intercepts, &data(predictor), &signs], |[a, z, sign]| {
        -(sign * (a + x[3] * z)).softplus()
    })
}

#[test]
fn a_logistic_regression_runs_in_tiles() {
    assert!(did(&checked(&[0.3, -0.2, 1.1, 0.7], |x| logistic(x, datum)), Change::Tiled));
}

#[test]
fn repeated_rows_are_merged() {
    let tape = checked(&[0.3, -0.2, 1.1, 0.7], |x| logistic(x, |row| datum(row % 4)));
    assert!(did(&tape, Change::Merged) && tape.cost() < 2000);
}

#[test]
fn a_normal_regression_collapses_and_keeps_its_digits() {
    let tape = checked(&[1e8 + 0.25, 1e8 - 0.5, 1.1, -0.3, 0.4, 0.2], |x| {
        let (a, b) = (list(|row| x[row % 2]), list(|row| x[2 + row % 2]));
        let (y, z, w) =
            (data(|row| 1e8 + datum(3 * row)), data(datum), data(|row| datum(row * row)));
        total([&a, &b, &y, &z, &w], |[a, b, y, z, w]| {
            -0.5 * ((y - a - (b * z + x[4] * w)) / x[5].exp()).square()
        })
    });
    assert!(did(&tape, Change::Collapsed) && tape.cost() < 500);
}

#[test]
fn a_wide_regression_collapses() {
    let design =
        DMatrix::from_fn(ROWS, 20, |row, k| Real::new((datum(row) * (k + 1) as f64 * 9.0).sin()));
    let tape = checked(&Vec::from_iter((0..20).map(datum)), |x| {
        let mean = product(&design, &DMatrix::from_column_slice(20, 1, x));
        total([&data(datum), mean.as_slice()], |[y, mean]| (y - mean).square())
    });
    assert!(did(&tape, Change::Collapsed) && tape.cost() < 3000);
}

#[test]
fn layers_of_a_network_are_matrix_products() {
    let design = DMatrix::from_fn(ROWS, 7, |row, k| Real::new(datum(row * (k + 1))));
    checked(&Vec::from_iter((0..7 * 5).map(datum)), |x| {
        let layer = product(&design, &DMatrix::from_column_slice(7, 5, x));
        total([layer.as_slice()], |[x]| x.softplus().sqrt())
    });
}

#[test]
fn a_banded_design_has_tiles_of_zeros() {
    let cell = |row: usize, k: usize| if (row / 700).abs_diff(k) < 2 { datum(row) } else { 0.0 };
    let design = DMatrix::from_fn(ROWS, 9, |row, k| Real::new(cell(row, k)));
    checked(&Vec::from_iter((0..9).map(datum)), |x| {
        let mean = product(&design, &DMatrix::from_column_slice(9, 1, x));
        total([mean.as_slice()], |[mean]| mean.exp())
    });
}

#[test]
fn a_row_that_nothing_reads_may_be_nan() {
    checked(&[0.5], |x| {
        let roots = Real::elementwise([x, &data(datum)], |[x, z]| (x + z).sqrt().ln());
        let read: Vec<Real> = (0..4 * ROWS)
            .map(|row| row % ROWS)
            .filter(|&row| datum(row) > 0.0)
            .map(|row| roots[row])
            .collect();
        total(
            [&read, &Vec::from_iter((0..read.len()).map(|row| Real::new(row as f64)))],
            |[a, b]| (a + b).softplus(),
        )
    });
}

#[test]
fn one_row_rejects_the_point_at_its_site() {
    let tape = checked(&[2.0, 0.5], |x| {
        total([&x[..1], &data(|row| if row == 1234 { -3.0 } else { datum(row) })], |[a, z]| {
            let rate = a + x[1] * z;
            set_site(7);
            rate.guard(Interval::POSITIVE);
            set_site(8);
            rate.ln() - rate
        })
    });
    let mut arena = tape.arena();
    let failure = tape.run(&mut arena, &[2.0, 1.0]).unwrap_err();
    assert_eq!((failure.site, failure.reason), (7, None));
    assert!(tape.run(&mut arena, &[2.0, 0.5]).is_ok());
}

#[test]
fn threads_change_no_bit() {
    let (tape, point) =
        (compiled(4, Settings::default().eager(), |x| logistic(x, datum)), [0.3, -0.2, 1.1, 0.7]);
    assert!(format!("{tape:?}").contains("chunks: 16"));
    let alone = tape.run(&mut tape.arena(), &point).unwrap().to_vec();
    for threads in [2, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_eq!(pool.install(|| tape.run(&mut tape.arena(), &point).unwrap().to_vec()), alone);
    }
}

/// The state stays below two, so the root of a negative number is never taken up.
#[test]
fn a_scan_keeps_an_untaken_nan_out_of_the_gradient() {
    let tape = compiled(1, Settings::default().eager(), |x| {
        let step = |rows: &[u32], state: &[Real]| {
            let root = (x[0] * Real::array_at(&data(datum), rows)?).sqrt();
            let next = state[0].greater(2.0).select(root, 0.5 * state[0] + x[0]);
            Some(Pass { state: vec![next], results: Vec::new() })
        };
        trace_loop(ROWS, &[Real::ZERO], step).unwrap().state[0]
    });
    assert!(did(&tape, Change::Scanned));
    let got = tape.run(&mut tape.arena(), &[0.25]).unwrap().to_vec();
    assert!((got[0] - 0.5).abs() < 1e-12 && (got[1] - 2.0).abs() < 1e-12, "{got:?}");
}

/// `s = r s + z` from `s = 0` gives `Σ r^(n - 1 - i) z[i]`.
#[test]
fn a_scan_gives_a_recurrence_in_closed_form() {
    let tape = compiled(1, Settings::default().eager(), |x| {
        let step = |rows: &[u32], state: &[Real]| {
            let z = Real::array_at(&data(datum), rows)?;
            Some(Pass { state: vec![x[0] * state[0] + z], results: Vec::new() })
        };
        trace_loop(ROWS, &[Real::ZERO], step).unwrap().state[0]
    });
    let r = 0.999f64;
    let terms = (0..ROWS).map(|row| ((ROWS - 1 - row) as f64, datum(row)));
    let want = terms.fold([0.0; 2], |sums, (k, z)| {
        [sums[0] + r.powf(k) * z, sums[1] + k * r.powf(k - 1.0) * z]
    });
    let got = tape.run(&mut tape.arena(), &[r]).unwrap().to_vec();
    assert!(did(&tape, Change::Scanned));
    assert!(
        got.iter().zip(want).all(|(got, want)| (got - want).abs() < 1e-9 * want.abs()),
        "{got:?}, expected {want:?}"
    );
}
