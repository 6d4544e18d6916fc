//! Eigenvalues and eigenvectors of a symmetric matrix. The derivatives are from Giles, "An extended
//! collection of matrix derivative results", 2008.

use hmcc_dense::{Layout, Product};

use super::cells::{by_column, symmetric};
use super::multiply::multiply;
use super::packed::{map_diagonal, pack, unpack_symmetric};
use super::routine::{Routine, square};
use super::{Matrix, all_zero, product, rotation_rate};
use crate::graph::Real;

/// The ascending eigenvalues of the symmetric matrix with the lower triangle of `a`, and its
/// eigenvectors as columns.
///
/// The eigenvectors of a repeated eigenvalue have no derivative. A gradient takes them not to turn
/// into one another, and a higher derivative that would need them to is NaN.
pub fn symmetric_eigen(a: &Matrix) -> (Vec<Real>, Matrix) {
    let size = a.nrows();
    let outputs = Eigen { size }.apply_to(&pack(a));
    (outputs[..size].to_vec(), square(&outputs[size..], size))
}

#[derive(Debug)]
struct Eigen {
    size: usize,
}

impl Routine for Eigen {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("symmetric eigen", [self.size, 0, 0])
    }

    fn outputs(&self) -> usize {
        self.size * (self.size + 1)
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        let (values, vectors) = outputs.split_at_mut(self.size);
        hmcc_dense::symmetric_eigen(inputs, values, vectors, work);
    }

    fn push_forward(&self, _: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let (values, vectors) = (&outputs[..self.size], square(&outputs[self.size..], self.size));
        let da = unpack_symmetric(self.size, direction);
        let inner = vectors.tr_mul(&da) * &vectors;
        let scale = inner.amax();
        let turn = inner.map_with_location(|i, j, x| {
            if i == j { 0.0 } else { rotation_rate(x, values[j] - values[i], scale) }
        });
        [inner.diagonal().as_slice(), (vectors * turn).as_slice()].concat()
    }

    fn pull_back(&self, _: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let ((values, vectors), (values_bar, vectors_bar)) =
            (outputs.split_at(self.size), adjoints.split_at(self.size));
        let vectors = square(vectors, self.size);
        let twice_values_bar = Real::elementwise([values_bar], |[x]| 2.0 * x);
        // This is `vectors` times twice the symmetric adjoint in the basis of eigenvectors.
        let left = if all_zero(vectors_bar) {
            by_column(&vectors, &twice_values_bar, |[x, bar]| x * bar)
        } else {
            let turn = product(&vectors.transpose(), &square(vectors_bar, self.size));
            let below = |cell: &dyn Fn(usize, usize) -> Real| {
                Vec::from_iter(
                    (0..self.size).flat_map(|j| (j + 1..self.size).map(move |i| cell(i, j))),
                )
            };
            let (lower, upper) = (below(&|i, j| turn[(i, j)]), below(&|i, j| turn[(j, i)]));
            let (larger, smaller) = (below(&|i, _| values[i]), below(&|_, j| values[j]));
            let rates = Real::elementwise(
                [&lower, &upper, &larger, &smaller],
                |[x, y, larger, smaller]| {
                    let gap = smaller - larger;
                    gap.select((x - y) / gap, 0.0)
                },
            );
            product(&vectors, &symmetric(&twice_values_bar, &rates))
        };
        let plain = Product::new(self.size, self.size, self.size);
        let back = Product { right: Layout::FULL.transpose(), lower: true, ..plain };
        let mut adjoint = multiply(back, left.as_slice(), vectors.as_slice());
        map_diagonal(self.size, &mut adjoint, |x| 0.5 * x);
        adjoint
    }

    fn cost(&self) -> usize {
        9 * self.size.pow(3)
    }
}
