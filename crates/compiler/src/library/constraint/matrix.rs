//! The transforms of constrained matrices. Each gives the matrix and its log Jacobian, and each
//! `free_` function is the inverse of its namesake.

use std::f64::consts::LN_2;

use hmcc_autodiff::Real;
use hmcc_autodiff::linalg::{cholesky, gram};

use super::vector;
use crate::value::Matrix;

/// The matrix of `rows` rows whose columns are `f` of those of `x`.
fn map_columns(x: &Matrix, rows: usize, mut f: impl FnMut(&[Real]) -> Vec<Real>) -> Matrix {
    let columns = (0..x.ncols()).flat_map(|j| f(&x.as_slice()[j * x.nrows()..][..x.nrows()]));
    Matrix::from_vec(rows, x.ncols(), columns.collect())
}

/// A simplex in each column.
pub fn stochastic(free: &Matrix) -> (Matrix, Real) {
    let mut jacobian = Vec::new();
    let x = map_columns(free, free.nrows() + 1, |column| {
        let (x, term) = vector::simplex(column);
        jacobian.push(term);
        x
    });
    (x, jacobian.into_iter().sum())
}

pub fn free_stochastic(x: &Matrix) -> Matrix {
    map_columns(x, x.nrows() - 1, vector::free_simplex)
}

/// The vector's transform down the columns and along the rows. Stan moves the first row and the
/// first column to the end.
pub fn sum_to_zero(free: &[Real], rows: usize, columns: usize) -> Matrix {
    let down = map_columns(
        &Matrix::from_column_slice(rows - 1, columns - 1, free),
        rows,
        vector::sum_to_zero,
    );
    let across = map_columns(&down.transpose(), columns, vector::sum_to_zero);
    Matrix::from_fn(rows, columns, |i, j| across[((j + 1) % columns, (i + 1) % rows)])
}

pub fn free_sum_to_zero(x: &Matrix) -> Matrix {
    let (rows, columns) = x.shape();
    let across = Matrix::from_fn(columns, rows, |j, i| {
        x[((i + rows - 1) % rows, (j + columns - 1) % columns)]
    });
    let down = map_columns(&across, columns - 1, vector::free_sum_to_zero).transpose();
    map_columns(&down, rows - 1, vector::free_sum_to_zero)
}

/// The places below the diagonal, row by row.
fn by_rows(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|i| (0..i).map(move |j| (i, j)))
}

/// The places below the diagonal, column by column.
fn by_columns(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |j| (j + 1..size).map(move |i| (i, j)))
}

/// The Cholesky factor whose canonical partial correlations `z` are the `tanh` of the coordinates
/// at `places`. In the Jacobian, `1 - z^2` has the power that `power` gives for its place.
///
/// What is left of each row's unit length is kept as a logarithm, since subtracting squares from
/// one loses every digit in a large matrix.
fn from_partial_correlations(
    free: &[Real],
    size: usize,
    places: impl Iterator<Item = (usize, usize)>,
    power: impl Fn(usize, usize) -> f64,
) -> (Matrix, Real) {
    let mut l = Matrix::from_element(size, size, Real::ZERO);
    let (mut log_left, mut jacobian) = (vec![Real::ZERO; size], Vec::new());
    for ((i, j), &u) in places.zip(free) {
        let twice = 2.0 * u;
        let log_sech = LN_2 + u - twice.softplus();
        l[(i, j)] = (2.0 * twice.inv_logit() - 1.0) * log_left[i].exp();
        log_left[i] += log_sech;
        jacobian.push((Real::new(2.0 * power(i, j)), log_sech));
    }
    (0..size).for_each(|i| l[(i, i)] = log_left[i].exp());
    (l, Real::dot(jacobian))
}

fn to_partial_correlations(l: &Matrix, places: impl Iterator<Item = (usize, usize)>) -> Vec<Real> {
    let mut squares_after = l.clone();
    for i in 0..l.nrows() {
        let mut sum = Real::ZERO;
        for j in (0..=i).rev() {
            squares_after[(i, j)] = sum;
            sum += l[(i, j)].square();
        }
    }
    let asinh = |x: Real| {
        let sign = x.less(0.0).select(-1.0, 1.0);
        sign * (sign * x + x.square() / (1.0 + (1.0 + x.square()).sqrt())).ln_1p()
    };
    places.map(|place| asinh(l[place] / squares_after[place].sqrt())).collect()
}

pub fn correlation_factor(free: &[Real], size: usize) -> (Matrix, Real) {
    from_partial_correlations(free, size, by_rows(size), |i, j| 0.5 * (i - j + 1) as f64)
}

pub fn free_correlation_factor(l: &Matrix) -> Vec<Real> {
    to_partial_correlations(l, by_rows(l.nrows()))
}

/// Lewandowski, Kurowicka and Joe, Journal of Multivariate Analysis 100 (2009), equation 11.
pub fn correlation(free: &[Real], size: usize) -> (Matrix, Real) {
    let (l, jacobian) =
        from_partial_correlations(free, size, by_columns(size), |_, j| 0.5 * (size - j) as f64);
    let mut x = gram(&l);
    x.fill_diagonal(Real::ONE);
    (x, jacobian)
}

pub fn free_correlation(x: &Matrix) -> Vec<Real> {
    to_partial_correlations(&cholesky(x), by_columns(x.nrows()))
}

/// The places on and below the diagonal, row by row.
fn trapezoid(rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows).flat_map(move |i| (0..columns.min(i + 1)).map(move |j| (i, j)))
}

/// The lower trapezoid of the coordinates, with the exponentials of those on its diagonal.
pub fn covariance_factor(free: &[Real], rows: usize, columns: usize) -> (Matrix, Real) {
    let mut l = Matrix::from_element(rows, columns, Real::ZERO);
    for ((i, j), &u) in trapezoid(rows, columns).zip(free) {
        l[(i, j)] = if i == j { u.exp() } else { u };
    }
    (l, (0..columns).map(|k| log_diagonal(free, k)).sum())
}

fn log_diagonal(free: &[Real], k: usize) -> Real {
    free[k * (k + 3) / 2]
}

pub fn free_covariance_factor(l: &Matrix) -> Vec<Real> {
    trapezoid(l.nrows(), l.ncols())
        .map(|(i, j)| if i == j { l[(i, j)].ln() } else { l[(i, j)] })
        .collect()
}

pub fn covariance(free: &[Real], size: usize) -> (Matrix, Real) {
    let powers = (0..size).map(|k| (Real::new((size - k + 1) as f64), log_diagonal(free, k)));
    (gram(&covariance_factor(free, size, size).0), size as f64 * LN_2 + Real::dot(powers))
}

pub fn free_covariance(x: &Matrix) -> Vec<Real> {
    free_covariance_factor(&cholesky(x))
}
