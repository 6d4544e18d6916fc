//! Solves and determinants of general square matrices, by LU with partial pivoting.

use nalgebra::DMatrix;

use super::routine::{Routine, joined, split, square};
use super::slices::add_multiple;
use super::{Matrix, identity, product};
use crate::graph::Real;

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

/// Gaussian elimination, which leaves the upper triangular factor of `a` in `upper` and does the
/// same to the rows of `b`. It returns the sign of the permutation. nalgebra's would allocate.
fn eliminate(a: &[f64], n: usize, b: &mut [f64], upper: &mut Vec<f64>) -> f64 {
    a[..n * n].clone_into(upper);
    let mut sign = 1.0;
    for k in 0..n {
        let (column, later) = upper[n * k..].split_at_mut(n);
        let pivot =
            (k..n).fold(k, |best, i| if column[i].abs() > column[best].abs() { i } else { best });
        if column[pivot] == 0.0 {
            continue;
        }
        column.swap(k, pivot);
        sign = if pivot == k { sign } else { -sign };
        let reciprocal = column[k].recip();
        column[k + 1..].iter_mut().for_each(|x| *x *= reciprocal);
        for other in later.chunks_exact_mut(n).chain(b.chunks_exact_mut(n)) {
            other.swap(k, pivot);
            let factor = -other[k];
            add_multiple(&mut other[k + 1..], factor, &column[k + 1..]);
        }
    }
    sign
}

/// Replaces the columns of `b` by the solutions, or by NaN if `a` is singular.
fn solve_in_place(a: &[f64], n: usize, b: &mut [f64], upper: &mut Vec<f64>) {
    eliminate(a, n, b, upper);
    if upper.iter().step_by(n + 1).any(|&pivot| pivot == 0.0) {
        return b.fill(f64::NAN);
    }
    for x in b.chunks_exact_mut(n) {
        for (k, column) in upper.chunks_exact(n).enumerate().rev() {
            x[k] /= column[k];
            let factor = -x[k];
            add_multiple(&mut x[..k], factor, column);
        }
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

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        outputs.copy_from_slice(&inputs[self.rows * self.rows..]);
        solve_in_place(inputs, self.rows, outputs, work);
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let [da, db] = split(direction, [(self.rows, self.rows), (self.rows, self.columns)]);
        let mut dx = db - da * DMatrix::from_column_slice(self.rows, self.columns, outputs);
        solve_in_place(inputs, self.rows, dx.as_mut_slice(), &mut Vec::new());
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

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        let sign = eliminate(inputs, self.size, &mut [], work);
        let pivots = work.iter().step_by(self.size + 1);
        outputs[0] = if self.log {
            pivots.map(|pivot| pivot.abs().ln()).sum()
        } else {
            sign * pivots.product::<f64>()
        };
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let mut relative = square(direction, self.size);
        solve_in_place(inputs, self.size, relative.as_mut_slice(), &mut Vec::new());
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
