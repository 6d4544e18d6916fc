//! The Cholesky factor. Its derivatives are from Murray, arXiv:1602.07527.

use num_dual::Dual64;

use super::panels::{factor, substitute, unfactor};
use super::routine::{Routine, joined, split, square};
use super::{
    Matrix, UNROLLED_ROWS, fold_onto_lower, lower_triangle, product, quotient,
    solve_lower_transposed, sparse_dot,
};
use crate::graph::{Real, record};

/// The lower triangular `L` with `L * L' = a`, from the lower triangle of `a`. The matrix is
/// positive definite exactly if all of the factor's diagonal is positive.
pub fn cholesky(a: &Matrix) -> Matrix {
    let size = a.nrows();
    let mut l = lower_triangle(a);
    if size > UNROLLED_ROWS {
        return lower_triangle(&square(&Cholesky { size }.apply(&[&l]), size));
    }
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

#[derive(Debug)]
struct Cholesky {
    size: usize,
}

impl Routine for Cholesky {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("cholesky", [self.size, 0, 0])
    }

    fn outputs(&self) -> usize {
        self.size * self.size
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        outputs.copy_from_slice(inputs);
        factor(outputs, self.size, work);
    }

    fn push_forward(&self, _: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let mut inner = square(direction, self.size);
        inner.fill_upper_triangle_with_lower_triangle();
        for _ in 0..2 {
            substitute(outputs, self.size, false, inner.as_mut_slice(), &mut Vec::new());
            inner.transpose_mut();
        }
        inner.set_diagonal(&(inner.diagonal() / 2.0));
        joined(&[&(square(outputs, self.size).lower_triangle() * inner.lower_triangle())])
    }

    fn pull_back(&self, _: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let [l, l_bar] = [outputs, adjoints].map(|x| square(x, self.size));
        joined(&[&lower_triangle(&square(
            &Adjoint { size: self.size }.apply(&[&l, &l_bar]),
            self.size,
        ))])
    }

    fn cost(&self) -> usize {
        self.size.pow(3) / 3
    }
}

/// The reverse rule, from the factor and its adjoint, in a sixth of the work of its formula.
#[derive(Debug)]
struct Adjoint {
    size: usize,
}

impl Adjoint {
    fn formula(&self, inputs: &[Real]) -> Vec<Real> {
        let [l, l_bar] = split(inputs, [(self.size, self.size); 2]);
        let inner = product(&lower_triangle(&l).transpose(), &l_bar);
        let inner =
            lower_triangle(&inner.map_with_location(|i, j, x| if i == j { 0.5 * x } else { x }));
        let half = solve_lower_transposed(&l, &inner.transpose());
        joined(&[&fold_onto_lower(&solve_lower_transposed(&l, &half.transpose()))])
    }
}

impl Routine for Adjoint {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("cholesky adjoint", [self.size, 0, 0])
    }

    fn outputs(&self) -> usize {
        self.size * self.size
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        let (l, l_bar) = inputs.split_at(outputs.len());
        outputs.copy_from_slice(l_bar);
        unfactor(l, outputs, self.size, work);
    }

    fn push_forward(&self, inputs: &[f64], _: &[f64], direction: &[f64]) -> Vec<f64> {
        let (graph, outputs) = record(inputs.len(), |inputs| self.formula(inputs));
        let inputs: Vec<Dual64> =
            inputs.iter().zip(direction).map(|(&x, &dx)| Dual64::new(x, dx)).collect();
        graph
            .evaluate_dual(&inputs, &outputs)
            .expect("the formula has no guard")
            .iter()
            .map(|x| x.eps)
            .collect()
    }

    /// Only third derivatives need this, so it is the formula's reverse sweep, copied in.
    fn pull_back(&self, inputs: &[Real], _: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let mut images = [inputs, adjoints].concat();
        let (mut graph, seeds) = record(images.len(), |all| {
            let (inputs, adjoints) = all.split_at(inputs.len());
            self.formula(inputs).into_iter().zip(adjoints.iter().copied()).collect::<Vec<_>>()
        });
        let pulled = graph.pull_back(&seeds, inputs.len());
        images.resize(graph.nodes(), Real::NAN);
        for node in graph.inputs()..graph.nodes() {
            graph.repeat(node, &mut images).expect("linear algebra gives NaN where it fails");
        }
        pulled.into_iter().map(|x| x.image(&images)).collect()
    }

    fn cost(&self) -> usize {
        2 * self.size.pow(3) / 3
    }
}
