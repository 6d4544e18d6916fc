//! Solves and determinants of general square matrices, by LU with partial pivoting.

use hmcc_dense::{Layout, Product};
use nalgebra::DMatrix;

use super::Matrix;
use super::multiply::multiply;
use super::routine::{Routine, joined, split, square};
use crate::graph::Real;

/// The `x` with `a * x = b`.
pub fn solve(a: &Matrix, b: &Matrix) -> Matrix {
    let (rows, columns) = b.shape();
    Matrix::from_vec(rows, columns, Solve { rows, columns }.apply(&[a, b]))
}

/// The determinant.
pub fn determinant(a: &Matrix) -> Real {
    Determinant { size: a.nrows() }.apply(&[a])[0]
}

/// The logarithm of the determinant's absolute value.
pub fn log_determinant(a: &Matrix) -> Real {
    Determinant { size: a.nrows() }.apply(&[a])[1]
}

/// The inverse.
pub fn inverse(a: &Matrix) -> Matrix {
    square(&Inverse { size: a.nrows() }.apply(&[a]), a.nrows())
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

    fn second_matrix(&self) -> Option<usize> {
        Some(self.rows * self.rows)
    }

    fn evaluate_pair(&self, [a, b]: [&[f64]; 2], outputs: &mut [f64], work: &mut Vec<f64>) {
        outputs.copy_from_slice(b);
        hmcc_dense::solve(self.rows, a, outputs, work);
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let [da, db] = split(direction, [(self.rows, self.rows), (self.rows, self.columns)]);
        let mut dx = db - da * DMatrix::from_column_slice(self.rows, self.columns, outputs);
        hmcc_dense::solve(
            self.rows,
            &inputs[..self.rows * self.rows],
            dx.as_mut_slice(),
            &mut Vec::new(),
        );
        joined(&[&dx])
    }

    fn pull_back(&self, inputs: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let Self { rows, columns } = *self;
        let x_bar = Matrix::from_column_slice(rows, columns, adjoints);
        let b_bar = solve(&square(inputs, rows).transpose(), &x_bar);
        let outer = Product {
            right: Layout::FULL.transpose(),
            negated: true,
            ..Product::new(rows, columns, rows)
        };
        [&multiply(outer, b_bar.as_slice(), outputs), b_bar.as_slice()].concat()
    }

    fn cost(&self) -> usize {
        self.rows * self.rows * (self.rows + 2 * self.columns)
    }
}

#[derive(Debug)]
struct Inverse {
    size: usize,
}

impl Routine for Inverse {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("inverse", [self.size, 0, 0])
    }

    fn outputs(&self) -> usize {
        self.size * self.size
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        hmcc_dense::inverse(self.size, inputs, outputs, work);
    }

    fn push_forward(&self, _: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let x = square(outputs, self.size);
        joined(&[&-(&x * square(direction, self.size) * &x)])
    }

    fn pull_back(&self, _: &[Real], x: &[Real], x_bar: &[Real]) -> Vec<Real> {
        let (plain, transposed) =
            (Product::new(self.size, self.size, self.size), Layout::FULL.transpose());
        let half = multiply(Product { left: transposed, ..plain }, x, x_bar);
        multiply(Product { right: transposed, negated: true, ..plain }, &half, x)
    }

    fn cost(&self) -> usize {
        2 * self.size.pow(3)
    }
}

/// The determinant, and the logarithm of its absolute value.
#[derive(Debug)]
struct Determinant {
    size: usize,
}

impl Routine for Determinant {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("determinant", [self.size, 0, 0])
    }

    fn outputs(&self) -> usize {
        2
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        outputs.copy_from_slice(&hmcc_dense::determinant(self.size, inputs, work));
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let mut relative = square(direction, self.size);
        hmcc_dense::solve(self.size, inputs, relative.as_mut_slice(), &mut Vec::new());
        vec![relative.trace() * outputs[0], relative.trace()]
    }

    fn pull_back(&self, inputs: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let scale = match adjoints[0] {
            // The determinant may overflow where only its logarithm is used.
            Real::ZERO => adjoints[1],
            adjoint => adjoint.select(adjoint * outputs[0], 0.0) + adjoints[1],
        };
        let transposed = inverse(&square(inputs, self.size)).transpose();
        Real::elementwise([transposed.as_slice(), &[scale]], |[x, scale]| scale * x)
    }

    fn cost(&self) -> usize {
        self.size.pow(3)
    }
}
