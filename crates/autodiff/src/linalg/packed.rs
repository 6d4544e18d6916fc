//! Lower triangles as blocks take them: column by column, each from the diagonal down.

use hmcc_dense::{diagonal_positions, packed_length};
use nalgebra::{DMatrix, Scalar};

use super::Matrix;
use super::cells::mirror;
use crate::graph::Real;

/// The lower triangle of a square matrix.
pub fn pack(a: &Matrix) -> Vec<Real> {
    let n = a.nrows();
    let mut packed = Vec::with_capacity(packed_length(n));
    (0..n).for_each(|j| packed.extend_from_slice(&a.as_slice()[n * j..][j..n]));
    packed
}

/// The matrix with this lower triangle, and zeros above it.
pub fn unpack<T: Scalar + Default>(n: usize, packed: &[T]) -> DMatrix<T> {
    let mut cells = Vec::with_capacity(n * n);
    for (j, start) in diagonal_positions(n).enumerate() {
        cells.resize(n * j + j, T::default());
        cells.extend_from_slice(&packed[start..start + n - j]);
    }
    DMatrix::from_vec(n, n, cells)
}

/// The symmetric matrix with this lower triangle.
pub fn unpack_symmetric<T: Scalar + Copy + Default>(n: usize, packed: &[T]) -> DMatrix<T> {
    let mut a = unpack(n, packed);
    mirror(n, a.as_mut_slice());
    a
}

/// Applies a formula to the diagonal.
pub(super) fn map_diagonal(n: usize, packed: &mut [Real], formula: impl Fn(Real) -> Real) {
    let diagonal: Vec<Real> = diagonal_positions(n).map(|at| packed[at]).collect();
    let mapped = Real::elementwise([&diagonal], |[x]| formula(x));
    diagonal_positions(n).zip(mapped).for_each(|(at, x)| packed[at] = x);
}
