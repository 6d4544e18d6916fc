//! Formulas over vectors and matrices that functions and densities share. They check no arguments.

use hmcc_autodiff::Real;

use crate::value::Matrix;

/// The sum of products of two equally long lists.
pub fn dot(a: &[Real], b: &[Real]) -> Real {
    Real::dot(a.iter().copied().zip(b.iter().copied()))
}

pub fn sum_of_squares(x: &[Real]) -> Real {
    dot(x, x)
}

pub fn diagonal(x: &Matrix) -> impl Iterator<Item = Real> {
    (0..x.nrows().min(x.ncols())).map(|k| x[(k, k)])
}

pub fn diagonal_matrix(x: &[Real]) -> Matrix {
    Matrix::from_fn(x.len(), x.len(), |i, j| if i == j { x[i] } else { Real::ZERO })
}

/// The log determinant of a triangular matrix.
pub fn log_diagonal_sum(l: &Matrix) -> Real {
    Real::elementwise([&Vec::from_iter(diagonal(l))], |[x]| x.ln()).into_iter().sum()
}

pub fn softmax(x: &[Real]) -> Vec<Real> {
    let shift = Real::log_sum_exp_shift(x);
    let weights: Vec<Real> = x.iter().map(|&x| (x - shift).exp()).collect();
    let scale = weights.iter().copied().sum::<Real>().recip();
    weights.into_iter().map(|weight| weight * scale).collect()
}

pub fn log_softmax(x: &[Real]) -> Vec<Real> {
    let shift = Real::log_sum_exp_shift(x);
    let log_total = x.iter().map(|&x| (x - shift).exp()).sum::<Real>().ln();
    x.iter().map(|&x| x - shift - log_total).collect()
}
