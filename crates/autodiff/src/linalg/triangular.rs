//! Solves with a lower triangular matrix or its transpose.

use super::panels::substitute;
use super::routine::{Routine, joined, split};
use super::{Matrix, UNROLLED_ROWS, lower_triangle, product, quotient, sparse_dot};
use crate::graph::Real;

/// The `x` with `L * x = b`, where `L` is the lower triangle of `l`.
pub fn solve_lower(l: &Matrix, b: &Matrix) -> Matrix {
    Triangular { rows: b.nrows(), columns: b.ncols(), transposed: false }.solve(l, b)
}

/// The `x` with `L' * x = b`, where `L` is the lower triangle of `l`.
pub fn solve_lower_transposed(l: &Matrix, b: &Matrix) -> Matrix {
    Triangular { rows: b.nrows(), columns: b.ncols(), transposed: true }.solve(l, b)
}

#[derive(Clone, Copy, Debug)]
struct Triangular {
    rows: usize,
    columns: usize,
    transposed: bool,
}

impl Triangular {
    fn solve(self, l: &Matrix, b: &Matrix) -> Matrix {
        let Self { rows, columns, transposed } = self;
        if rows > UNROLLED_ROWS {
            return Matrix::from_vec(rows, columns, self.apply(&[&lower_triangle(l), b]));
        }
        let mut x = b.clone();
        for step in 0..rows {
            let (i, solved) =
                if transposed { (rows - 1 - step, rows - step..rows) } else { (step, 0..step) };
            let reciprocal = l[(i, i)].recip();
            for j in 0..columns {
                let explained =
                    sparse_dot(solved.clone().map(|k| (l[(i.max(k), i.min(k))], x[(k, j)])));
                x[(i, j)] = quotient(x[(i, j)] - explained, l[(i, i)], reciprocal);
            }
        }
        x
    }

    fn sizes(&self) -> [(usize, usize); 2] {
        [(self.rows, self.rows), (self.rows, self.columns)]
    }
}

impl Routine for Triangular {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("triangular solve", [self.rows, self.columns, self.transposed.into()])
    }

    fn outputs(&self) -> usize {
        self.rows * self.columns
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        let (l, b) = inputs.split_at(self.rows * self.rows);
        outputs.copy_from_slice(b);
        substitute(l, self.rows, self.transposed, outputs, work);
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let ([dl, db], [x]) =
            (split(direction, self.sizes()), split(outputs, [(self.rows, self.columns)]));
        let mut dx = db - if self.transposed { dl.tr_mul(&x) } else { dl * x };
        substitute(inputs, self.rows, self.transposed, dx.as_mut_slice(), &mut Vec::new());
        joined(&[&dx])
    }

    fn pull_back(&self, inputs: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let [l, _] = split(inputs, self.sizes());
        let [x, x_bar] =
            [outputs, adjoints].map(|x| Matrix::from_column_slice(self.rows, self.columns, x));
        let b_bar = Self { transposed: !self.transposed, ..*self }.solve(&l, &x_bar);
        let (left, right) = if self.transposed { (&x, &b_bar) } else { (&b_bar, &x) };
        joined(&[&lower_triangle(&product(&left.map(|x| -x), &right.transpose())), &b_bar])
    }

    fn cost(&self) -> usize {
        self.rows * self.rows * self.columns
    }
}
