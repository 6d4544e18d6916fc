//! The QR decomposition by Householder reflections.
//!
//! It is plain arithmetic, and no block, because the columns that complete a full `Q` are defined
//! only by the reflections that make them.

use super::Matrix;
use crate::graph::Real;

/// `a = Q * R`, where `Q` is orthogonal and `R` is upper triangular with no negative diagonal.
#[derive(Debug)]
pub struct Qr {
    /// `R`, but for the signs of its rows.
    triangle: Matrix,
    reflections: Vec<Reflection>,
}

/// `I - weight * v * v'` on the last rows, and the sign of the diagonal element that it made.
#[derive(Debug)]
struct Reflection {
    v: Vec<Real>,
    weight: Real,
    sign: Real,
}

impl Reflection {
    /// Reflects the columns of `a` from `first` on.
    fn apply(&self, a: &mut Matrix, first: usize) {
        let rows = a.nrows();
        for column in a.as_mut_slice().chunks_exact_mut(rows).skip(first) {
            let column = &mut column[rows - self.v.len()..];
            let along = self.weight * Real::dot(column.iter().copied().zip(self.v.iter().copied()));
            column.iter_mut().zip(&self.v).for_each(|(x, &v)| *x -= along * v);
        }
    }
}

impl Qr {
    /// Decomposes a matrix of any size.
    pub fn new(a: &Matrix) -> Self {
        let (mut triangle, mut reflections) = (a.clone(), Vec::new());
        for k in 0..a.nrows().min(a.ncols()) {
            let mut v: Vec<Real> = (k..a.nrows()).map(|i| triangle[(i, k)]).collect();
            let length = v.iter().map(|x| x.square()).sum::<Real>().sqrt();
            let sign = length.select(v[0].less(0.0).select(1.0, -1.0), 1.0);
            let image = sign * length;
            v[0] -= image;
            let reflection =
                Reflection { weight: length.select(-(image * v[0]).recip(), 0.0), v, sign };
            reflection.apply(&mut triangle, k + 1);
            triangle[(k, k)] = image;
            reflections.push(reflection);
        }
        Self { triangle, reflections }
    }

    /// The first `columns` columns of `Q`.
    pub fn q(&self, columns: usize) -> Matrix {
        let mut q = Matrix::from_fn(self.triangle.nrows(), columns, |i, j| {
            if i == j { self.sign(i) } else { Real::ZERO }
        });
        for (k, reflection) in self.reflections.iter().enumerate().rev() {
            reflection.apply(&mut q, k);
        }
        q
    }

    /// The first `rows` rows of `R`.
    pub fn r(&self, rows: usize) -> Matrix {
        let element = |i, j| if i > j { Real::ZERO } else { self.sign(i) * self.triangle[(i, j)] };
        Matrix::from_fn(rows, self.triangle.ncols(), element)
    }

    fn sign(&self, k: usize) -> Real {
        self.reflections.get(k).map_or(Real::ONE, |reflection| reflection.sign)
    }
}
