//! Dual numbers of the first and second order, and how a block runs on each.

use std::sync::{Arc, OnceLock};

use num_dual::{Dual, Dual64};

use super::differentiated::Differentiated;
use super::duals::{HigherDerivatives, Pass};
use crate::dual::Scalar;
use crate::graph::{Block, Real, apply_block, record};

pub(super) trait Order: Scalar {
    /// Whether the value and all of its derivatives are finite.
    fn is_finite(self) -> bool;

    fn run_block(
        block: &Arc<dyn Block>,
        tangent: &OnceLock<Tangent>,
        inputs: &[Self],
        outputs: &mut [Self],
    );
}

impl Order for Dual64 {
    fn is_finite(self) -> bool {
        self.re.is_finite() && self.eps.is_finite()
    }

    fn run_block(block: &Arc<dyn Block>, _: &OnceLock<Tangent>, x: &[Self], y: &mut [Self]) {
        block.evaluate_dual(x, y).expect("only solvers fail");
    }
}

impl Order for Dual<Dual64> {
    fn is_finite(self) -> bool {
        Order::is_finite(self.re) && Order::is_finite(self.eps)
    }

    /// `f(x + v ε) = f(x) + J(x) v ε`, where `x` and `v` are themselves dual numbers.
    fn run_block(block: &Arc<dyn Block>, tangent: &OnceLock<Tangent>, x: &[Self], y: &mut [Self]) {
        let (at, along): (Vec<Dual64>, Vec<Dual64>) = x.iter().map(|x| (x.re, x.eps)).unzip();
        let mut values = vec![Dual64::from(0.0); y.len()];
        Dual64::run_block(block, tangent, &at, &mut values);

        let Tangent(graph) = tangent.get_or_init(|| Tangent::new(block, x.len()));
        let inputs = [vec![Dual64::from(1.0); y.len()], at, along].concat();
        let mut pass = Pass::new(graph, &inputs.iter().map(|x| x.re).collect::<Vec<_>>());
        for ((y, value), derivative) in y.iter_mut().zip(values).zip(pass.run(|i| inputs[i])) {
            *y = Dual::new(value, derivative);
        }
    }
}

/// A block's Jacobian times a direction, as a graph of `(u, x, v)`.
///
/// The reverse rule `J(x)' u` is linear in `u`. So the gradient in `u` of its product with `v` is
/// `J(x) v` at any `u`, and no block needs a rule of second order.
#[derive(Debug)]
pub(super) struct Tangent(HigherDerivatives);

impl Tangent {
    fn new(block: &Arc<dyn Block>, inputs: usize) -> Self {
        let outputs = block.outputs();
        let (mut graph, seeds) = record(outputs + 2 * inputs, |all| {
            let (u, rest) = all.split_at(outputs);
            let (x, v) = rest.split_at(inputs);
            let y = apply_block(block.clone(), x).expect("a block runs only on known inputs");
            let adjoints = block.pull_back(x, &y, u, &vec![true; inputs]);
            adjoints.into_iter().zip(v.iter().copied()).collect::<Vec<(Real, Real)>>()
        });
        let forward = graph.nodes();
        let derivatives = graph.pull_back(&seeds, outputs);
        Tangent(HigherDerivatives::of(Differentiated::of(graph, forward, derivatives)))
    }
}
