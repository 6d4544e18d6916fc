//! The inverse of `I - c J` in each lane, for an implicit method.

use super::layout::Lanes;
use super::sensitivities::SensitivityEquations;
use crate::kernels::lanes::{Vector, mask, replace};
use crate::solvers::elimination::solve_in_lanes;

pub(super) struct NewtonMatrix<V> {
    size: usize,
    /// Row by row. It is not finite where the matrix is singular.
    inverse: Vec<V>,
    /// The matrix beside the identity.
    augmented: Vec<V>,
}

impl<V: Vector> NewtonMatrix<V> {
    #[inline(always)]
    pub fn new(size: usize) -> Self {
        let inverse = vec![V::splat(0.0); size * size];
        Self { size, augmented: inverse.repeat(2), inverse }
    }

    /// Inverts the matrix of the last Jacobian in some lanes.
    #[inline(always)]
    pub fn renew(&mut self, lanes: Lanes, c: V, equations: &SensitivityEquations<V>) {
        let (n, one) = (self.size, V::splat(1.0));
        self.augmented.fill(V::splat(0.0));
        for (i, row) in self.augmented.chunks_exact_mut(2 * n).enumerate() {
            (row[i], row[n + i]) = (one, one);
            for (entry, j) in equations.jacobian(i) {
                row[j] = row[j] - c * entry;
            }
        }
        solve_in_lanes(&mut self.augmented, n, lanes);
        let lanes = mask::<V>(lanes);
        for (row, new) in self.inverse.chunks_exact_mut(n).zip(self.augmented.chunks_exact(2 * n)) {
            for (entry, &new) in row.iter_mut().zip(&new[n..]) {
                replace(entry, lanes, new);
            }
        }
    }

    /// Each entry in a row of the inverse, with its column.
    #[inline(always)]
    pub fn row(&self, i: usize) -> impl Iterator<Item = (V, usize)> {
        self.inverse[i * self.size..][..self.size].iter().copied().zip(0..)
    }
}
