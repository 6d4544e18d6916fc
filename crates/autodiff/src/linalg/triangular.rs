//! Solves with a lower triangular matrix or its transpose.

use hmcc_dense::slices::add_multiple;
use hmcc_dense::{Layout, Product, packed_length};

use super::multiply::multiply;
use super::packed::pack;
use super::routine::Routine;
use super::{Matrix, UNROLLED_ROWS, quotient, sparse_dot};
use crate::graph::Real;

/// The `x` with `L * x = b`, where `L` is the lower triangle of `l`.
pub fn solve_lower(l: &Matrix, b: &Matrix) -> Matrix {
    Triangular { rows: b.nrows(), columns: b.ncols(), transposed: false }.solve(l, b)
}

/// The `x` with `L' * x = b`, where `L` is the lower triangle of `l`.
pub fn solve_lower_transposed(l: &Matrix, b: &Matrix) -> Matrix {
    Triangular { rows: b.nrows(), columns: b.ncols(), transposed: true }.solve(l, b)
}

/// From a packed triangle and the right-hand sides to the solutions.
#[derive(Clone, Copy, Debug)]
pub(super) struct Triangular {
    pub rows: usize,
    pub columns: usize,
    pub transposed: bool,
}

impl Triangular {
    fn solve(self, l: &Matrix, b: &Matrix) -> Matrix {
        let Self { rows, columns, transposed } = self;
        if rows > UNROLLED_ROWS {
            let mut inputs = pack(l);
            inputs.extend_from_slice(b.as_slice());
            return Matrix::from_vec(rows, columns, self.apply_to(&inputs));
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
}

impl Routine for Triangular {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("triangular solve", [self.rows, self.columns, self.transposed.into()])
    }

    fn outputs(&self) -> usize {
        self.rows * self.columns
    }

    fn second_matrix(&self) -> Option<usize> {
        Some(packed_length(self.rows))
    }

    fn evaluate_pair(&self, [l, b]: [&[f64]; 2], outputs: &mut [f64], work: &mut Vec<f64>) {
        outputs.copy_from_slice(b);
        hmcc_dense::solve_lower(self.rows, l, self.transposed, outputs, work);
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let Self { rows, columns, transposed } = *self;
        let (dl, db) = direction.split_at(packed_length(rows));
        let (mut dx, mut work) = (db.to_vec(), Vec::new());
        let left = Layout { lower: true, transposed };
        Product { left, negated: true, ..Product::new(rows, rows, columns) }
            .compute(dl, outputs, &mut dx, &mut work);
        add_multiple(&mut dx, 1.0, db);
        hmcc_dense::solve_lower(rows, &inputs[..dl.len()], transposed, &mut dx, &mut work);
        dx
    }

    fn pull_back(&self, inputs: &[Real], x: &[Real], x_bar: &[Real]) -> Vec<Real> {
        let Self { rows, columns, transposed } = *self;
        let l = &inputs[..packed_length(rows)];
        let b_bar = Self { transposed: !transposed, ..*self }.apply_to(&[l, x_bar].concat());
        let (left, right) = if transposed { (x, &b_bar[..]) } else { (&b_bar[..], x) };
        let outer = Product {
            right: Layout::FULL.transpose(),
            lower: true,
            negated: true,
            ..Product::new(rows, columns, rows)
        };
        let mut both = multiply(outer, left, right);
        both.extend(b_bar);
        both
    }

    fn cost(&self) -> usize {
        self.rows * self.rows * self.columns
    }
}
