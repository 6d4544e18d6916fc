//! Dense linear algebra on matrices of [`Real`] numbers.
//!
//! Nothing here fails. Where a matrix is singular, indefinite or not finite the result holds NaN,
//! for the caller to guard. Sizes that do not fit are the caller's bug.
//!
//! Small matrices take plain arithmetic. Large ones are blocks, whose numbers `hmcc_dense` computes
//! and whose reverse rules are made of the same blocks.

mod cells;
mod cholesky;
mod eigen;
mod exponential;
mod lu;
mod multiply;
mod packed;
mod qr;
mod routine;
mod svd;
#[cfg(test)]
mod tests;
mod triangular;

use nalgebra::DMatrix;

pub use cells::{cellwise, column_dots, is_lower_triangular, is_symmetric, symmetric};
pub use cholesky::{cholesky, inverse_from_factor};
pub use eigen::symmetric_eigen;
pub use exponential::exponential;
pub use lu::{determinant, inverse, log_determinant, solve};
pub use multiply::{gram, product};
pub use qr::Qr;
pub use svd::{pseudo_inverse, svd};
pub use triangular::{solve_lower, solve_lower_transposed};

use crate::graph::Real;

type Matrix = DMatrix<Real>;

/// Up to this many rows, triangular work is faster as plain arithmetic than as a block.
const UNROLLED_ROWS: usize = 12;

/// The identity matrix.
pub fn identity(size: usize) -> Matrix {
    Matrix::from_fn(size, size, |i, j| f64::from(i == j).into())
}

/// `a` with zeros above its diagonal.
pub fn lower_triangle(a: &Matrix) -> Matrix {
    a.map_with_location(|i, j, x| if i < j { Real::ZERO } else { x })
}

/// The symmetric matrix that has the lower triangle of the square matrix `a`.
pub fn mirrored(a: &Matrix) -> Matrix {
    let mut mirrored = a.clone();
    cells::mirror(a.nrows(), mirrored.as_mut_slice());
    mirrored
}

/// The sum of products, without those that have a known zero, so that sparsity is kept.
fn sparse_dot(pairs: impl Iterator<Item = (Real, Real)>) -> Real {
    Real::dot(pairs.filter(|&(a, b)| a != Real::ZERO && b != Real::ZERO))
}

/// `x / divisor`, where the divisor serves many times and is best inverted once.
fn quotient(x: Real, divisor: Real, reciprocal: Real) -> Real {
    match divisor.known() {
        Some(_) => x / divisor,
        None if x == Real::ZERO => x,
        None => x * reciprocal,
    }
}

/// How fast a direction that mixes two eigenvectors by `mixing` turns one into the other. Those of a
/// repeated eigenvalue have no derivative, unless the mixing is only rounding beside `scale`.
fn rotation_rate(mixing: f64, gap: f64, scale: f64) -> f64 {
    match gap {
        0.0 if mixing.abs() <= 1e-10 * scale => 0.0,
        0.0 => f64::NAN,
        _ => mixing / gap,
    }
}

fn all_zero(adjoints: &[Real]) -> bool {
    adjoints.iter().all(|&x| x == Real::ZERO)
}
