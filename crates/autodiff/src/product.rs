//! The product of two matrices.

use nalgebra::DMatrix;

use crate::Real;

/// `a * b`, where `a` has as many columns as `b` has rows.
pub fn product(a: &DMatrix<Real>, b: &DMatrix<Real>) -> DMatrix<Real> {
    if let Some(product) = crate::linalg::dense_product(a, b) {
        return product;
    }
    if !crate::graph::affords(a.len().saturating_mul(b.ncols())) {
        return DMatrix::from_element(a.nrows(), b.ncols(), Real::NAN);
    }
    DMatrix::from_fn(a.nrows(), b.ncols(), |i, j| {
        Real::dot((0..a.ncols()).map(|k| (a[(i, k)], b[(k, j)])))
    })
}
