//! The matrix exponential. Its derivative along `E` is the top right quarter of the exponential of
//! `[[A, E], [0, A]]`: Higham, Functions of Matrices, theorem 3.6.

use nalgebra::{DMatrix, Scalar};

use super::Matrix;
use super::routine::{Routine, joined, square};
use crate::Real;

/// The exponential of a square matrix.
pub fn exponential(a: &Matrix) -> Matrix {
    square(&Exponential { size: a.nrows() }.apply(&[a]), a.nrows())
}

fn exponentiate(a: DMatrix<f64>) -> DMatrix<f64> {
    let norm = a.lp_norm(1);
    if !norm.is_finite() {
        return a.map(|_| f64::NAN);
    }
    // nalgebra chooses its scaling from the norms of high powers, which must not overflow.
    let halvings = (norm.log2() - 20.0).max(0.0) as i32;
    (0..halvings).fold((a * 0.5f64.powi(halvings)).exp(), |x, _| &x * &x)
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

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], _: &mut Vec<f64>) {
        outputs.copy_from_slice(exponentiate(square(inputs, self.size)).as_slice());
    }

    fn push_forward(&self, inputs: &[f64], _: &[f64], direction: &[f64]) -> Vec<f64> {
        joined(&[&along(&square(inputs, self.size), &square(direction, self.size), exponentiate)])
    }

    fn pull_back(&self, inputs: &[Real], _: &[Real], adjoints: &[Real]) -> Vec<Real> {
        // The rule is linear in the adjoint, and a large one would cost needless squarings.
        let scale = 1.0 + adjoints.iter().map(|x| x.abs()).sum::<Real>();
        let direction = square(adjoints, self.size).map(|x| x / scale);
        let slope = along(&square(inputs, self.size).transpose(), &direction, |a| exponential(&a));
        slope.iter().map(|&x| x * scale).collect()
    }

    fn cost(&self) -> usize {
        30 * self.size.pow(3)
    }
}
