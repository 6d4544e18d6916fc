//! The matrix exponential. Its derivative along `E` is the top right quarter of the exponential of
//! `[[A, E], [0, A]]`: Higham, Functions of Matrices, theorem 3.6.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, Scalar};

use super::Matrix;
use super::routine::{Routine, joined, square};
use super::slices::add_multiple;
use crate::graph::Real;

/// The exponential of a square matrix.
pub fn exponential(a: &Matrix) -> Matrix {
    square(&Exponential { size: a.nrows() }.apply(&[a]), a.nrows())
}

/// Up to this norm, the Taylor series of degree 15 is exact to rounding.
const SERIES_NORM: f64 = 0.65;

/// Scales, sums the series as a cubic in the fourth power, and squares (Higham, sections 4.2 and
/// 10.3). On the small matrices that are usual, nalgebra's `exp` spends its time allocating.
fn exponentiate(a: &[f64], n: usize, result: &mut [f64], work: &mut Vec<f64>) {
    let norm =
        a.chunks_exact(n).map(|column| column.iter().map(|x| x.abs()).sum()).fold(0.0, f64::max);
    let halvings = (norm / SERIES_NORM).log2().ceil().max(0.0);
    if !halvings.is_finite() || a.iter().any(|x| x.is_nan()) {
        return result.fill(f64::NAN);
    }
    work.clear();
    work.resize(5 * a.len(), 0.0);
    let (powers, spare) = work.split_at_mut(4 * a.len());
    add_multiple(powers, (-halvings).exp2(), a);
    for k in 1..4 {
        let (lower, next) = powers.split_at_mut(k * a.len());
        multiply(&lower[..a.len()], &lower[(k - 1) * a.len()..], n, &mut next[..a.len()]);
    }
    let mut coefficients = [1.0; 16];
    (1..16).for_each(|k| coefficients[k] = coefficients[k - 1] / k as f64);
    spare.fill(0.0);
    for (step, four) in coefficients.chunks_exact(4).rev().enumerate() {
        if step > 0 {
            multiply(result, &powers[3 * a.len()..], n, spare);
        }
        for (power, &coefficient) in powers.chunks_exact(a.len()).zip(&four[1..]).rev() {
            add_multiple(spare, coefficient, power);
        }
        spare.iter_mut().step_by(n + 1).for_each(|x| *x += four[0]);
        result.copy_from_slice(spare);
    }
    for _ in 0..halvings as usize {
        multiply(result, result, n, spare);
        result.copy_from_slice(spare);
    }
}

fn multiply(a: &[f64], b: &[f64], n: usize, product: &mut [f64]) {
    match n {
        2 => multiply_small::<2>(a, b, product),
        3 => multiply_small::<3>(a, b, product),
        4 => multiply_small::<4>(a, b, product),
        6 => multiply_small::<6>(a, b, product),
        8 => multiply_small::<8>(a, b, product),
        _ => {
            let [a, b] = [a, b].map(|x| DMatrixView::from_slice(x, n, n));
            a.mul_to(&b, &mut DMatrixViewMut::from_slice(product, n, n));
        }
    }
}

fn multiply_small<const N: usize>(a: &[f64], b: &[f64], product: &mut [f64]) {
    let a = &a.as_chunks::<N>().0[..N];
    for (column, weights) in product.as_chunks_mut::<N>().0.iter_mut().zip(b.as_chunks::<N>().0) {
        *column =
            (0..N).fold([0.0; N], |sum, k| std::array::from_fn(|i| sum[i] + weights[k] * a[k][i]));
    }
}

/// The derivative of `exp` at `a` along `direction`.
fn along<T: Scalar + Copy + Default>(
    a: &DMatrix<T>,
    direction: &DMatrix<T>,
    exp: impl FnOnce(DMatrix<T>) -> DMatrix<T>,
) -> DMatrix<T> {
    let n = a.nrows();
    let doubled = DMatrix::from_fn(2 * n, 2 * n, |i, j| match (i < n, j < n) {
        (true, false) => direction[(i, j - n)],
        (false, true) => T::default(),
        _ => a[(i % n, j % n)],
    });
    exp(doubled).view((0, n), (n, n)).into_owned()
}

#[derive(Debug)]
struct Exponential {
    size: usize,
}

impl Routine for Exponential {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("exponential", [self.size, 0, 0])
    }

    fn outputs(&self) -> usize {
        self.size * self.size
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        exponentiate(inputs, self.size, outputs, work);
    }

    fn push_forward(&self, inputs: &[f64], _: &[f64], direction: &[f64]) -> Vec<f64> {
        let exp =
            |a: DMatrix<f64>| exponential(&a.map(Real::new)).map(|x| x.known().unwrap_or(f64::NAN));
        joined(&[&along(&square(inputs, self.size), &square(direction, self.size), exp)])
    }

    fn pull_back(&self, inputs: &[Real], _: &[Real], adjoints: &[Real]) -> Vec<Real> {
        // The rule is linear in the adjoint, and a large one would cost needless squarings.
        let scale = 1.0 + adjoints.iter().map(|x| x.abs()).sum::<Real>();
        let direction = square(adjoints, self.size).map(|x| x / scale);
        let derivative =
            along(&square(inputs, self.size).transpose(), &direction, |a| exponential(&a));
        derivative.iter().map(|&x| x * scale).collect()
    }

    fn cost(&self) -> usize {
        30 * self.size.pow(3)
    }
}
