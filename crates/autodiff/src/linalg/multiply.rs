//! The product of two matrices: one block if they are large and dense, and otherwise dot products.

use nalgebra::{DMatrixView, DMatrixViewMut};

use super::Matrix;
use super::routine::{Routine, joined, split};
use crate::graph::{Real, affords};

/// The block beats unrolled arithmetic once the sizes are all at least this.
const LEAST_SIZE: usize = 8;
/// It does not skip zeros, so at least one in this many of its multiplications must be of use.
const MOST_WASTE: usize = 12;

/// `a * b`, where `a` has as many columns as `b` has rows.
pub fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let routine = Multiply { rows: a.nrows(), inner: a.ncols(), columns: b.ncols() };
    let (Multiply { rows, inner, columns }, cost) = (routine, routine.cost());
    let is_large = rows.min(inner).min(columns) >= LEAST_SIZE;
    let filled = |x: &&Real| **x != Real::ZERO;
    let useful =
        |k| a.column(k).iter().filter(filled).count() * b.row(k).iter().filter(filled).count();
    if is_large && MOST_WASTE * (0..inner).map(useful).sum::<usize>() >= cost {
        return Matrix::from_vec(rows, columns, routine.apply(&[a, b]));
    }
    if !affords(cost) {
        return Matrix::from_element(rows, columns, Real::NAN);
    }
    // Large matrices that get here are mostly zeros, whose terms would make the graph cubic in size.
    let counts = |&(a, b): &(Real, Real)| {
        !is_large || (a != Real::ZERO && b != Real::ZERO) || a.node().or(b.node()).is_none()
    };
    Matrix::from_fn(rows, columns, |i, j| {
        Real::dot((0..inner).map(|k| (a[(i, k)], b[(k, j)])).filter(counts))
    })
}

#[derive(Clone, Copy, Debug)]
struct Multiply {
    rows: usize,
    inner: usize,
    columns: usize,
}

impl Multiply {
    fn sizes(&self) -> [(usize, usize); 2] {
        [(self.rows, self.inner), (self.inner, self.columns)]
    }
}

impl Routine for Multiply {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("product", [self.rows, self.inner, self.columns])
    }

    fn outputs(&self) -> usize {
        self.rows * self.columns
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], _: &mut Vec<f64>) {
        let Self { rows, inner, columns } = *self;
        let (a, b) = inputs.split_at(rows * inner);
        let (a, b) =
            (DMatrixView::from_slice(a, rows, inner), DMatrixView::from_slice(b, inner, columns));
        a.mul_to(&b, &mut DMatrixViewMut::from_slice(outputs, rows, columns));
    }

    fn push_forward(&self, inputs: &[f64], _: &[f64], direction: &[f64]) -> Vec<f64> {
        let ([a, b], [da, db]) = (split(inputs, self.sizes()), split(direction, self.sizes()));
        joined(&[&(da * b + a * db)])
    }

    fn pull_back(&self, inputs: &[Real], _: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let ([a, b], [c_bar]) =
            (split(inputs, self.sizes()), split(adjoints, [(self.rows, self.columns)]));
        joined(&[&product(&c_bar, &b.transpose()), &product(&a.transpose(), &c_bar)])
    }

    fn cost(&self) -> usize {
        (self.rows * self.inner).saturating_mul(self.columns)
    }
}
