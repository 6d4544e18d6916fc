//! Second and third derivatives from dual numbers, run over a differentiated graph without arrays.
//!
//! One pass of dual numbers gives the gradient's change along a direction, which is the Hessian times
//! that direction. One pass of duals over duals gives its change along two.

use std::sync::OnceLock;

use num_dual::{Dual, Dual64};

use super::differentiated::Differentiated;
use super::order::{Order, Tangent};
use crate::graph::{Graph, Op, Real, Scratch, Site};
use crate::settings::Settings;

/// The higher derivatives of one output of a graph, in all of its inputs.
///
/// Guards are not run, so the caller must know that a point passes them. Each method panics unless
/// its slices have the sizes that the number of inputs gives them.
#[derive(Debug)]
pub struct HigherDerivatives {
    of: Differentiated,
    /// One for each block.
    tangents: Vec<OnceLock<Tangent>>,
}

impl HigherDerivatives {
    /// Differentiates `output`.
    ///
    /// # Errors
    /// Solvers are of first order. If the gradient passes through one, this gives its site.
    pub fn new(graph: Graph, output: Real, settings: Settings) -> Result<Self, Site> {
        Differentiated::new(graph, output, settings).map(Self::of)
    }

    pub(super) fn of(of: Differentiated) -> Self {
        let blocks =
            (0..of.graph.nodes()).filter(|&node| matches!(of.graph.op(node), Op::Block(_)));
        Self { tangents: blocks.map(|_| OnceLock::new()).collect(), of }
    }

    /// The Hessian at `point`, times `direction`.
    pub fn hessian_vector(&self, point: &[f64], direction: &[f64], product: &mut [f64]) {
        assert_eq!([direction.len(), product.len()], [point.len(); 2]);
        let mut pass = Pass::new(self, point);
        let gradient = pass.run(|i| Dual64::new(point[i], direction[i]));
        product
            .iter_mut()
            .zip(gradient)
            .for_each(|(product, derivative)| *product = derivative.eps);
    }

    /// The Hessian at `point`, exactly symmetric.
    pub fn hessian(&self, point: &[f64], hessian: &mut [f64]) {
        let size = point.len();
        assert_eq!(hessian.len(), size * size);
        let mut pass = Pass::new(self, point);
        for j in 0..size {
            let gradient = pass.run(|i| Dual64::new(point[i], f64::from(i == j)));
            for (i, derivative) in gradient.enumerate().skip(j) {
                (hessian[i * size + j], hessian[j * size + i]) = (derivative.eps, derivative.eps);
            }
        }
    }

    /// Every third derivative at `point`, exactly symmetric. It takes a pass for each pair of inputs.
    pub fn third(&self, point: &[f64], third: &mut [f64]) {
        let size = point.len();
        assert_eq!(third.len(), size * size * size);
        let mut pass = Pass::new(self, point);
        for (j, k) in (0..size).flat_map(|j| (0..=j).map(move |k| (j, k))) {
            let gradient = pass.run(|i| {
                Dual::new(Dual64::new(point[i], f64::from(i == j)), f64::from(i == k).into())
            });
            for (i, derivative) in gradient.enumerate().skip(j) {
                for [a, b, c] in [[i, j, k], [i, k, j], [j, i, k], [j, k, i], [k, i, j], [k, j, i]]
                {
                    third[(a * size + b) * size + c] = derivative.eps.eps;
                }
            }
        }
    }
}

/// Runs the graph along one direction after another, at one point.
pub(super) struct Pass<'a, S> {
    of: &'a Differentiated,
    tangents: &'a [OnceLock<Tangent>],
    /// Each node's value, which serves wherever a direction does not move its operands.
    plain: Vec<f64>,
    values: Vec<S>,
    operands: Vec<S>,
}

impl<'a, S: Order> Pass<'a, S> {
    pub fn new(HigherDerivatives { of, tangents }: &'a HigherDerivatives, point: &[f64]) -> Self {
        let graph = &of.graph;
        assert_eq!(point.len(), graph.inputs());
        let mut plain = point.to_vec();
        plain.resize(graph.nodes(), 0.0);
        let mut x = Vec::new();
        for &node in &of.live {
            x.clear();
            x.extend(graph.operands(node).iter().map(|x| x.image(&plain)));
            match graph.op(node) {
                Op::Block(index) => (graph.block(index))
                    .evaluate(&x, &mut plain[graph.block_outputs(node)], &mut Scratch::default())
                    .expect("only solvers fail"),
                op => plain[node] = op.evaluate(&x),
            }
        }
        Pass { of, tangents, values: vec![S::from(0.0); plain.len()], plain, operands: Vec::new() }
    }

    /// The gradient, with `input` giving each input.
    pub fn run(&mut self, input: impl Fn(usize) -> S) -> impl Iterator<Item = S> {
        let Pass { of, tangents, plain, values, operands: x } = self;
        let graph = &of.graph;
        (0..graph.inputs()).for_each(|i| values[i] = input(i));
        for &node in &of.live {
            x.clear();
            x.extend(graph.operands(node).iter().map(|x| x.image(values)));
            let is_constant = x.iter().all(|x| x.is_constant());
            match graph.op(node) {
                Op::Block(_) if is_constant => {
                    graph.block_outputs(node).for_each(|node| values[node] = plain[node].into())
                }
                Op::Block(index) => {
                    let (block, tangent) = (graph.block(index), &tangents[index as usize]);
                    S::run_block(block, tangent, x, &mut values[graph.block_outputs(node)]);
                }
                _ if is_constant => values[node] = plain[node].into(),
                _ if of.is_mask[node] && x[1].re() == x[2].re() && x[1].is_finite() => {
                    values[node] = x[1]
                }
                op => values[node] = op.evaluate(x),
            }
        }
        of.gradient.iter().map(|derivative| derivative.image(values))
    }
}
