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
mod proportions;
mod stated;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use hmcc_autodiff::{Arena, Graph, Real, all_finite};
use rustc_hash::FxHashMap;

use super::graph::{Call, FactorGraph};
use crate::model::Model;
use map::Tapes;

/// A model's hierarchical elements and the map over them. A clone shares the compiled map, and has
/// its own memory and its own `q` and `y`. A slice of the wrong length leaves the map undefined.
#[derive(Debug)]
pub struct Hierarchy {
    tapes: Arc<Tapes>,
    /// Each element's `q`, and then each one's `q y`. The arenas hold them too.
    fitted: Vec<f64>,
    /// Whether those are finite, and whether the last standardised position was as well.
    is_defined: [bool; 2],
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
            for call in &calls {
                stated::read(&self.graph, call, &mut claims);
                proportions::read(self, call, &mut claims);
            }
            implied::read(&self.graph, &calls, self.target, &mut claims);
            claims.into_priors()
        });
        if self.model.0.regions().is_some() {
            drop_fallible(&graph, &mut priors);
        }
        let order = order::Order::new(&graph, priors);
        let non_centred = vec![0.0; 2 * order.priors.len()];
        (!order.priors.is_empty())
            .then(|| Hierarchy::new(Arc::new(Tapes::new(&graph, &order, settings)), non_centred))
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
    fn new(tapes: Arc<Tapes>, fitted: Vec<f64>) -> Self {
        let mut this = Hierarchy {
            fitted: Vec::new(),
            is_defined: [false; 2],
            expand: tapes.expand.arena(),
            pull_back: tapes.pull_back.arena(),
            describe: tapes.describe.arena(),
            tapes,
        };
        this.load(fitted);
        this
    }

    fn load(&mut self, fitted: Vec<f64>) {
        let Tapes { dimension, expand, pull_back, describe, .. } = &*self.tapes;
        for (tape, arena) in [
            (expand, &mut self.expand),
            (pull_back, &mut self.pull_back),
            (describe, &mut self.describe),
        ] {
            tape.inputs(arena)[*dimension..][..fitted.len()].copy_from_slice(&fitted);
        }
        (self.is_defined, self.fitted) = ([all_finite(&fitted), false], fitted);
    }

    /// Whether the tapes can take a position or a gradient.
    fn takes(&self, vector: &[f64]) -> bool {
        self.is_defined[0] && vector.len() == self.tapes.dimension && all_finite(vector)
    }

    /// The unconstrained coordinate of each element, in ascending order.
    pub fn coordinates(&self) -> &[usize] {
        &self.tapes.coordinates
    }

    /// Sets each element's `q` and `y`. They start at zero, which is the non-centred form.
    pub fn set_centring(&mut self, precision: &[f64], centre: &[f64]) {
        let elements = self.tapes.coordinates.len();
        if precision.len() != elements || centre.len() != elements {
            return self.load(vec![f64::NAN; 2 * elements]);
        }
        let pulls = precision.iter().zip(centre).map(|(q, y)| q * y);
        self.load(precision.iter().copied().chain(pulls).collect());
    }

    /// Writes the model's coordinates for standardised ones, and returns the log Jacobian. That is not
    /// finite where the map is undefined.
    pub fn expand(&mut self, standardised: &[f64], position: &mut [f64]) -> f64 {
        self.is_defined[1] = self.takes(standardised) && position.len() == standardised.len();
        if !self.is_defined[1] {
            return f64::NAN;
        }
        let Tapes { dimension, expand, pull_back, .. } = &*self.tapes;
        expand.inputs(&mut self.expand)[..*dimension].copy_from_slice(standardised);
        pull_back.inputs(&mut self.pull_back)[..*dimension].copy_from_slice(standardised);
        match expand.run_in_place(&mut self.expand) {
            Ok([log_jacobian, expanded @ ..]) => {
                position.copy_from_slice(expanded);
                *log_jacobian
            }
            _ => f64::NAN,
        }
    }

    /// Turns the model's gradient at the last expanded position into the gradient in standardised
    /// coordinates, that of the log Jacobian included.
    pub fn pull_back(&mut self, gradient: &mut [f64]) {
        if !(self.is_defined[1] && self.takes(gradient)) {
            return gradient.fill(f64::NAN);
        }
        let (tape, start) = (&self.tapes.pull_back, self.tapes.dimension + self.fitted.len());
        tape.inputs(&mut self.pull_back)[start..].copy_from_slice(gradient);
        match tape.run_in_place(&mut self.pull_back) {
            Ok(pulled) => gradient.copy_from_slice(pulled),
            Err(_) => gradient.fill(f64::NAN),
        }
    }

    /// For each element at a position of the model: `m`, `s`, and the derivative of its own log prior.
    pub fn describe(&mut self, position: &[f64]) -> Option<&[[f64; 3]]> {
        self.takes(position).then_some(())?;
        let tape = &self.tapes.describe;
        tape.inputs(&mut self.describe)[..position.len()].copy_from_slice(position);
        Some(tape.run_in_place(&mut self.describe).ok()?.as_chunks().0)
    }
}

impl Clone for Hierarchy {
    fn clone(&self) -> Self {
        Hierarchy::new(self.tapes.clone(), self.fitted.clone())
    }
}
