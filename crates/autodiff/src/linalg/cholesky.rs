//! The Cholesky factor. Its derivatives are from Murray, arXiv:1602.07527.

use nalgebra::DMatrix;

use super::routine::{Routine, joined, square};
use super::triangular::{solve_lower_transposed, substitute};
use super::{Matrix, UNROLLED_ROWS, fold_onto_lower, lower_triangle, quotient, sparse_dot};
use crate::{Real, product};

/// The lower triangular `L` with `L * L' = a`, from the lower triangle of `a`. The matrix is
/// positive definite exactly if all of the factor's diagonal is positive.
pub fn cholesky(a: &Matrix) -> Matrix {
    let size = a.nrows();
    let mut l = lower_triangle(a);
    if size > UNROLLED_ROWS {
        return lower_triangle(&square(&Cholesky { size }.apply(&[&l]), size));
    }
    for j in 0..size {
        let rest =
            |l: &Matrix, i: usize| l[(i, j)] - sparse_dot((0..j).map(|k| (l[(i, k)], l[(j, k)])));
        let pivot = rest(&l, j).sqrt();
        let reciprocal = pivot.recip();
        l[(j, j)] = pivot;
        for i in j + 1..size {
            l[(i, j)] = quotient(rest(&l, i), pivot, reciprocal);
        }
    }
    l
}

#[derive(Debug)]
struct Cholesky {
    size: usize,
}

impl Routine for Cholesky {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("cholesky", [self.size, 0, 0])
    }

    fn outputs(&self) -> usize {
        self.size * self.size
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        inputs.clone_into(work);
        let a = DMatrix::from_vec(self.size, self.size, std::mem::take(work));
        *work = nalgebra::Cholesky::new_unchecked(a).unpack_dirty().data.into();
        outputs.copy_from_slice(work);
    }

    fn push_forward(&self, _: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let mut inner = square(direction, self.size);
        inner.fill_upper_triangle_with_lower_triangle();
        for _ in 0..2 {
            substitute(outputs, self.size, false, inner.as_mut_slice());
            inner.transpose_mut();
        }
        inner.set_diagonal(&(inner.diagonal() / 2.0));
        joined(&[&(square(outputs, self.size) * inner.lower_triangle())])
    }

    fn pull_back(&self, _: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let l = lower_triangle(&square(outputs, self.size));
        let inner = product(&l.transpose(), &square(adjoints, self.size));
        let inner =
            lower_triangle(&inner.map_with_location(|i, j, x| if i == j { 0.5 * x } else { x }));
        let half = solve_lower_transposed(&l, &inner.transpose());
        joined(&[&fold_onto_lower(&solve_lower_transposed(&l, &half.transpose()))])
    }

    fn cost(&self) -> usize {
        self.size.pow(3) / 3
    }
}
