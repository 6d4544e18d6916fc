//! The Cholesky factor. Its derivatives are from Murray, arXiv:1602.07527.

use hmcc_dense::{Layout, Product, diagonal_positions, packed_length};

use super::multiply::multiply;
use super::packed::{map_diagonal, pack, unpack, unpack_symmetric};
use super::routine::{Routine, square};
use super::triangular::Triangular;
use super::{
    Matrix, UNROLLED_ROWS, gram, identity, lower_triangle, quotient, solve_lower_transposed,
    sparse_dot,
};
use crate::graph::Real;

/// The lower triangular `L` with `L * L' = a`, from the lower triangle of `a`. The matrix is
/// positive definite exactly if all of the factor's diagonal is positive.
pub fn cholesky(a: &Matrix) -> Matrix {
    let size = a.nrows();
    if size > UNROLLED_ROWS {
        return unpack(size, &Cholesky { size }.apply_to(&pack(a)));
    }
    let mut l = lower_triangle(a);
    for j in 0..size {
        let rest =
            |l: &Matrix, i: usize| l[(i, j)] - sparse_dot((0..j).map(|k| (l[(i, k)], l[(j, k)])));
        let pivot = rest(&l, j).sqrt();
        let reciprocal = pivot.recip();
        l[(j, j)] = pivot;
        for i in j + 1..size {
            l[(i, j)] = quotient(rest(&l, i), pivot, reciprocal);
        }
    }
    l
}

/// The inverse of `L * L'`, exactly symmetric, where `L` is the lower triangle of `l`.
pub fn inverse_from_factor(l: &Matrix) -> Matrix {
    let size = l.nrows();
    if size <= UNROLLED_ROWS {
        return gram(&solve_lower_transposed(l, &identity(size)));
    }
    // The inverse is the derivative of the log determinant, which is twice the sum of `ln L[k, k]`.
    let (l, mut seed) = (pack(l), vec![Real::ZERO; packed_length(size)]);
    diagonal_positions(size).for_each(|at| seed[at] = l[at]);
    map_diagonal(size, &mut seed, Real::recip);
    symmetric_adjoint(size, Adjoint { size }.apply_to(&[l, seed].concat()))
}

/// Twice the adjoint of a symmetric matrix, given that of its packed lower triangle.
fn symmetric_adjoint(size: usize, mut adjoint: Vec<Real>) -> Matrix {
    map_diagonal(size, &mut adjoint, |x| 2.0 * x);
    unpack_symmetric(size, &adjoint)
}

/// How the factor `l` moves as the matrix moves along `direction`. All are packed.
fn tangent(size: usize, l: &[Real], direction: &[Real]) -> Vec<Real> {
    let solve = Triangular { rows: size, columns: size, transposed: false };
    let half_solved = |x: Matrix| square(&solve.apply_to(&[l, x.as_slice()].concat()), size);
    let mut inner = pack(&half_solved(half_solved(unpack_symmetric(size, direction)).transpose()));
    map_diagonal(size, &mut inner, |x| 0.5 * x);
    multiply(Product { left: Layout::LOWER, ..times_triangle(size) }, l, &inner)
}

/// The lower triangle of a square matrix times a lower triangle.
fn times_triangle(size: usize) -> Product {
    Product { right: Layout::LOWER, lower: true, ..Product::new(size, size, size) }
}

fn reals(numbers: &[f64]) -> Vec<Real> {
    numbers.iter().map(|&x| Real::new(x)).collect()
}

fn numbers(known: &[Real]) -> Vec<f64> {
    known.iter().map(|x| x.number()).collect()
}

/// From a packed lower triangle to its packed factor.
#[derive(Debug)]
struct Cholesky {
    size: usize,
}

impl Routine for Cholesky {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("cholesky", [self.size, 0, 0])
    }

    fn outputs(&self) -> usize {
        packed_length(self.size)
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        hmcc_dense::cholesky(self.size, inputs, outputs, work);
    }

    fn push_forward(&self, _: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        numbers(&tangent(self.size, &reals(outputs), &reals(direction)))
    }

    fn pull_back(&self, _: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        Adjoint { size: self.size }.apply_to(&[outputs, adjoints].concat())
    }

    fn cost(&self) -> usize {
        self.size.pow(3) / 3
    }
}

/// The reverse rule, from the packed factor `L` and its adjoint `B`. The [`symmetric_adjoint`] `S`
/// of its result solves `lower(S * L) = B`, and the derivatives below are those of that equation.
#[derive(Debug)]
struct Adjoint {
    size: usize,
}

impl Adjoint {
    /// `-lower(S * x)` for a packed `x`.
    fn against(&self, outputs: &[Real], x: &[Real]) -> Vec<Real> {
        let s = symmetric_adjoint(self.size, outputs.to_vec());
        multiply(Product { negated: true, ..times_triangle(self.size) }, s.as_slice(), x)
    }
}

impl Routine for Adjoint {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("cholesky adjoint", [self.size, 0, 0])
    }

    fn outputs(&self) -> usize {
        packed_length(self.size)
    }

    fn second_matrix(&self) -> Option<usize> {
        Some(packed_length(self.size))
    }

    fn evaluate_pair(&self, [l, l_bar]: [&[f64]; 2], outputs: &mut [f64], work: &mut Vec<f64>) {
        hmcc_dense::cholesky_adjoint(self.size, l, l_bar, outputs, work);
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let (l, (dl, db)) = (&inputs[..outputs.len()], direction.split_at(outputs.len()));
        let mut moved = numbers(&self.against(&reals(outputs), &reals(dl)));
        hmcc_dense::slices::add_multiple(&mut moved, 1.0, db);
        let mut result = vec![0.0; outputs.len()];
        hmcc_dense::cholesky_adjoint(self.size, l, &moved, &mut result, &mut Vec::new());
        result
    }

    fn pull_back(&self, inputs: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let b_bar = tangent(self.size, &inputs[..outputs.len()], adjoints);
        [self.against(outputs, &b_bar), b_bar].concat()
    }

    fn cost(&self) -> usize {
        2 * self.size.pow(3) / 3
    }
}
