//! Solves and determinants of general square matrices, by LU with partial pivoting.

use nalgebra::{DMatrix, DMatrixViewMut};

use super::routine::{Routine, joined, split, square};
use super::{Matrix, identity};
use crate::{Real, product};

/// The `x` with `a * x = b`.
pub fn solve(a: &Matrix, b: &Matrix) -> Matrix {
    let (rows, columns) = b.shape();
    Matrix::from_vec(rows, columns, Solve { rows, columns }.apply(&[a, b]))
}

/// The determinant.
pub fn determinant(a: &Matrix) -> Real {
    if a.is_empty() {
        Real::ONE
    } else {
        Determinant { size: a.nrows(), log: false }.apply(&[a])[0]
    }
}

/// The logarithm of the determinant's absolute value.
pub fn log_determinant(a: &Matrix) -> Real {
    if a.is_empty() {
        Real::ZERO
    } else {
        Determinant { size: a.nrows(), log: true }.apply(&[a])[0]
    }
}

/// Replaces the columns of `b` by the solutions, or by NaN if `a` is singular.
fn solve_in_place(a: &[f64], rows: usize, b: &mut [f64]) {
    let columns = b.len() / rows;
    if !square(a, rows).lu().solve_mut(&mut DMatrixViewMut::from_slice(b, rows, columns)) {
        b.fill(f64::NAN);
    }
}

#[derive(Debug)]
struct Solve {
    rows: usize,
    columns: usize,
}

impl Routine for Solve {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("solve", [self.rows, self.columns, 0])
    }

    fn outputs(&self) -> usize {
        self.rows * self.columns
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], _: &mut Vec<f64>) {
        outputs.copy_from_slice(&inputs[self.rows * self.rows..]);
        solve_in_place(inputs, self.rows, outputs);
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let [da, db] = split(direction, [(self.rows, self.rows), (self.rows, self.columns)]);
        let mut dx = db - da * DMatrix::from_column_slice(self.rows, self.columns, outputs);
        solve_in_place(inputs, self.rows, dx.as_mut_slice());
        joined(&[&dx])
    }

    fn pull_back(&self, inputs: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let [x, x_bar] =
            [outputs, adjoints].map(|x| Matrix::from_column_slice(self.rows, self.columns, x));
        let b_bar = solve(&square(inputs, self.rows).transpose(), &x_bar);
        joined(&[&product(&b_bar.map(|x| -x), &x.transpose()), &b_bar])
    }

    fn cost(&self) -> usize {
        self.rows * self.rows * (self.rows + 2 * self.columns)
    }
}

#[derive(Debug)]
struct Determinant {
    size: usize,
    log: bool,
}

impl Routine for Determinant {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("determinant", [self.size, self.log.into(), 0])
    }

    fn outputs(&self) -> usize {
        1
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], _: &mut Vec<f64>) {
        let lu = square(inputs, self.size).lu();
        let pivots = (0..self.size).map(|i| lu.lu_internal()[(i, i)]);
        outputs[0] =
            if self.log { pivots.map(|pivot| pivot.abs().ln()).sum() } else { lu.determinant() };
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let mut relative = square(direction, self.size);
        solve_in_place(inputs, self.size, relative.as_mut_slice());
        vec![relative.trace() * if self.log { 1.0 } else { outputs[0] }]
    }

    fn pull_back(&self, inputs: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let scale = if self.log { adjoints[0] } else { adjoints[0] * outputs[0] };
        let inverse = solve(&square(inputs, self.size), &identity(self.size));
        inverse.transpose().iter().map(|&x| scale * x).collect()
    }

    fn cost(&self) -> usize {
        self.size.pow(3)
    }
}
