//! The hierarchy of a model: the coordinates whose priors depend on other parameters, and a change of
//! coordinates that standardises them.
//!
//! A prior is read as a residual `intercept + slope θ` with a fixed distribution, where the intercept
//! and the slope depend on other coordinates. Given a precision `q` and a centre `y` for the rest of
//! the density, the element is `θ = m + s z`, with
//!
//! ```text
//! 1 / s² = slope² + q        m = s² (q y - slope intercept)
//! ```
//!
//! Elements are mapped in an order in which `m` and `s` need only earlier ones, so the Jacobian is
//! triangular. A prior that is misread can cost efficiency, but cannot change the posterior.

mod implied;
mod linear;
mod map;
mod order;
mod prior;
mod stated;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use hmcc_autodiff::{Arena, Graph, Real};
use rustc_hash::FxHashMap;

use super::graph::{Call, FactorGraph};
use crate::model::Model;
use map::Tapes;

/// A model's hierarchical elements and the map over them. A clone shares the compiled map, and has
/// its own memory and its own `q` and `y`. A slice of the wrong length leaves the map undefined.
#[derive(Debug)]
pub struct Hierarchy {
    tapes: Arc<Tapes>,
    /// A position, each element's `q` and `q y`, and a gradient.
    inputs: Vec<f64>,
    expand: Arena,
    pull_back: Arena,
    describe: Arena,
}

impl Model {
    /// The model's hierarchy, unless it has none or is retraced at each point.
    pub fn hierarchy(&self) -> Option<Hierarchy> {
        self.factor_graph()?.hierarchy()
    }
}

impl FactorGraph {
    /// The model's hierarchy, unless it has none.
    pub fn hierarchy(&self) -> Option<Hierarchy> {
        let (calls, settings) = (self.stated_calls(), self.model.0.context.settings);
        // A graph cannot be read while it is being extended.
        let mut graph = self.graph.clone();
        let mut priors = graph.extend(|| {
            let mut claims = prior::Claims::new(self.model.dimension());
            calls.iter().for_each(|call| stated::read(&self.graph, call, &mut claims));
            implied::read(&self.graph, &calls, self.target, &mut claims);
            claims.into_priors()
        });
        if self.model.0.regions().is_some() {
            drop_fallible(&graph, &mut priors);
        }
        let order = order::Order::new(&graph, priors);
        (!order.priors.is_empty())
            .then(|| Hierarchy::new(Arc::new(Tapes::new(&graph, &order, settings))))
    }

    /// The densities that the target adds once at every point, by whatever sums and functions they
    /// get there. Mixture components and those under a branch on a parameter are not among them.
    fn stated_calls(&self) -> Vec<&Call> {
        let mut weights = FxHashMap::<Real, f64>::default();
        for factor in self.factors.iter().filter(|factor| factor.path == Real::ONE) {
            *weights.entry(factor.node).or_default() += factor.weight;
        }
        let counts_once =
            |call: &&Call| call.terms.iter().find_map(|x| weights.get(x)) == Some(&1.0);
        self.calls.iter().filter(counts_once).collect()
    }
}

/// A region may give up at a point that has a density, and the map must be defined at all of those.
fn drop_fallible(graph: &Graph, priors: &mut [Option<prior::Prior>]) {
    let mut may_fail = vec![false; graph.nodes()];
    let reads =
        |may_fail: &[bool], x: &[Real]| x.iter().filter_map(|x| x.node()).any(|x| may_fail[x]);
    for node in 0..graph.nodes() {
        may_fail[node] = graph.can_fail(node) || reads(&may_fail, graph.operands(node));
    }
    for prior in priors {
        prior.take_if(|one| reads(&may_fail, &[one.intercept, one.slope, one.gradient]));
    }
}

impl Hierarchy {
    fn new(tapes: Arc<Tapes>) -> Self {
        Hierarchy {
            inputs: vec![0.0; 2 * (tapes.dimension + tapes.coordinates.len())],
            expand: tapes.expand.arena(),
            pull_back: tapes.pull_back.arena(),
            describe: tapes.describe.arena(),
            tapes,
        }
    }

    /// The unconstrained coordinate of each element, in ascending order.
    pub fn coordinates(&self) -> &[usize] {
        &self.tapes.coordinates
    }

    /// Sets each element's `q` and `y`. They start at zero, which is the non-centred form.
    pub fn set_centring(&mut self, precision: &[f64], centre: &[f64]) {
        let (dimension, elements) = (self.tapes.dimension, self.tapes.coordinates.len());
        if precision.len() != elements || centre.len() != elements {
            return self.inputs[dimension..][..2 * elements].fill(f64::NAN);
        }
        for element in 0..elements {
            self.inputs[dimension + element] = precision[element];
            self.inputs[dimension + elements + element] = precision[element] * centre[element];
        }
    }

    /// Writes the model's coordinates for standardised ones, and returns the log Jacobian. That is not
    /// finite where the map is undefined.
    pub fn expand(&mut self, standardised: &[f64], position: &mut [f64]) -> f64 {
        if standardised.len() != self.tapes.dimension || position.len() != self.tapes.dimension {
            return f64::NAN;
        }
        let inputs = self.inputs.len() - self.tapes.dimension;
        self.inputs[..self.tapes.dimension].copy_from_slice(standardised);
        match run(&self.tapes.expand, &mut self.expand, &self.inputs[..inputs]) {
            Some([log_jacobian, expanded @ ..]) => {
                position.copy_from_slice(expanded);
                *log_jacobian
            }
            _ => f64::NAN,
        }
    }

    /// Turns the model's gradient at the last expanded position into the gradient in standardised
    /// coordinates, that of the log Jacobian included.
    pub fn pull_back(&mut self, gradient: &mut [f64]) {
        if gradient.len() != self.tapes.dimension {
            return gradient.fill(f64::NAN);
        }
        let start = self.inputs.len() - self.tapes.dimension;
        self.inputs[start..].copy_from_slice(gradient);
        match run(&self.tapes.pull_back, &mut self.pull_back, &self.inputs) {
            Some(pulled) => gradient.copy_from_slice(pulled),
            None => gradient.fill(f64::NAN),
        }
    }

    /// For each element at a position of the model: `m`, `s`, and the derivative of its own log prior.
    pub fn describe(&mut self, position: &[f64]) -> Option<&[[f64; 3]]> {
        if position.len() != self.tapes.dimension {
            return None;
        }
        let inputs =
            [position, &self.inputs[self.tapes.dimension..][..2 * self.tapes.coordinates.len()]]
                .concat();
        Some(run(&self.tapes.describe, &mut self.describe, &inputs)?.as_chunks().0)
    }
}

impl Clone for Hierarchy {
    fn clone(&self) -> Self {
        Hierarchy { inputs: self.inputs.clone(), ..Hierarchy::new(self.tapes.clone()) }
    }
}

fn run<'a>(tape: &hmcc_autodiff::Tape, arena: &'a mut Arena, inputs: &[f64]) -> Option<&'a [f64]> {
    let is_finite = inputs.iter().fold(true, |all, x| all & x.is_finite());
    is_finite.then(|| tape.run(arena, inputs).ok())?
}
