//! Compiled Hessians, with and without arrays, against dual numbers.

use nalgebra::DMatrix;

use super::{Hessian, HigherDerivatives};
use crate::arrays::{Policy, allow};
use crate::graph::{Real, record};
use crate::linalg::{cholesky, product};
use crate::settings::Settings;
use crate::special::Special;

fn datum(row: usize) -> f64 {
    (row as f64 * 12.9898).sin()
}

fn data(rows: usize) -> Vec<Real> {
    (0..rows).map(|row| datum(row).into()).collect()
}

fn total<const N: usize>(lists: [&[Real]; N], term: impl FnMut([Real; N]) -> Real) -> Real {
    Real::elementwise(lists, term).into_iter().sum()
}

/// Checks a function's Hessian in each form, and returns the most directions that one took.
fn checked(size: usize, function: impl Fn(&[Real]) -> Real) -> usize {
    let point = Vec::from_iter((1..=size).map(|i| 0.5 * datum(i * i)));
    let (graph, y) = record(size, &function);
    let mut want = vec![0.0; size * size];
    HigherDerivatives::new(graph, y, Settings::default()).unwrap().hessian(&point, &mut want);
    let is_close = |(got, want): (&f64, &f64)| (got - want).abs() <= 1e-9 * want.abs().max(1.0);
    let check = |(policy, settings)| {
        let (graph, y) = record(size, |x| {
            allow(policy);
            function(x).scalar()
        });
        let hessian = Hessian::new(graph, y, settings, usize::MAX).unwrap();
        let (mut got, mut product) = (vec![f64::NAN; size * size], vec![f64::NAN; size]);
        assert!(hessian.whole(&point, &mut got) && hessian.times(&point, &point, &mut product));
        assert!(got.iter().zip(&want).all(is_close), "{got:?}, expected {want:?}");
        let times_point = |row: &[f64]| row.iter().zip(&point).map(|(h, x)| h * x).sum();
        assert!(
            product.iter().zip(&Vec::from_iter(want.chunks(size).map(times_point))).all(is_close)
        );
        hessian.directions()
    };
    let (usual, eager) = (Settings::default(), Settings::default().eager());
    let forms =
        [(Policy::SCALARS, usual), (Policy::new(usual), usual), (Policy::new(eager), eager)];
    forms.into_iter().map(check).max().unwrap()
}

#[test]
fn a_regression_takes_a_direction_for_each_column() {
    let design = DMatrix::from_fn(450, 35, |row, k| Real::new(datum(row * (k + 1))));
    let directions = checked(35, |x| {
        let predictors = product(&design, &DMatrix::from_column_slice(35, 1, x));
        total([predictors.as_slice()], |[x]| x.softplus())
    });
    assert_eq!(directions, 35);
}

#[test]
fn varying_intercepts_share_a_direction() {
    let directions = checked(152, |x| {
        let intercepts = Vec::from_iter((0..600).map(|row| x[2 + row * 7 % 150]));
        let prior = total([&x[2..]], |[a]| (a / x[0].exp()).square());
        prior + total([&intercepts, &data(600)], |[a, z]| (a + x[1] * z).exp())
    });
    assert_eq!(directions, 3);
}

#[test]
fn a_band_takes_as_many_directions_as_it_is_wide() {
    let directions = checked(100, |x| total([&x[1..], &x[..99]], |[a, b]| (a - b * b).square()));
    assert_eq!(directions, 3);
}

#[test]
fn derivatives_that_have_no_formula_come_from_dual_numbers() {
    checked(3, |x| {
        total([&data(410)], |[z]| {
            let tail = Real::special(Special::NormalLcdf, &[x[0] + x[1] * z]);
            tail * Real::special(Special::Lbeta, &[x[2].exp(), (x[0] * z).exp()])
        })
    });
}

#[test]
fn large_matrices_stay_blocks() {
    checked(3, |x| {
        let kernel = |i: usize, j: usize| match i.abs_diff(j) {
            0 => 2.0 + x[0].exp(),
            gap => (-x[1].exp() * gap as f64).exp(),
        };
        let factor = cholesky(&DMatrix::from_fn(30, 30, kernel));
        let other = DMatrix::from_fn(30, 30, |i, j| x[2] * datum(i * j));
        total([product(&factor, &other).as_slice()], |[x]| x.softplus())
    });
}

#[test]
fn an_untaken_nan_stays_out() {
    checked(2, |x| {
        total([&data(500)], |[z]| {
            let y = x[0] + x[1] * z;
            y.greater(0.1).select((y - 0.1).sqrt() * y, y.exp())
        })
    });
}
