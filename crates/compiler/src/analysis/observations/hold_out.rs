//! The log density without some of its observations, for cross-validation by fitting again.
//!
//! It has the model's own coordinates, since the data keep all their rows. So a parameter that only
//! a held-out observation informs is left with its prior.

use std::rc::Rc;
use std::sync::Arc;

use hmcc_autodiff::Real;
use rustc_hash::FxHashSet;

use super::sums::Sums;
use super::{Pointwise, Split};
use crate::analysis::graph::evaluator::Evaluator;
use crate::analysis::graph::{Factor, FactorGraph};
use crate::analysis::walk::guards;
use crate::diagnostic::{Diagnostic, Error};
use crate::model::{Amendment, Model};
use crate::stop::Result;
use crate::trace::Watcher;

/// Another log density for the same program, which traces do not see.
pub(in crate::analysis) trait OtherDensity:
    std::fmt::Debug + Send + Sync
{
    fn at(&self, point: &[Real]) -> Result<Real>;
}

impl<T: OtherDensity> Amendment for T {
    fn watcher(&self) -> Rc<dyn Watcher + '_> {
        struct Idle;
        impl Watcher for Idle {}
        Rc::new(Idle)
    }

    fn log_density(&self, point: &[Real]) -> Option<Result<Real>> {
        Some(self.at(point))
    }
}

impl Model {
    pub(in crate::analysis) fn with_density(
        &self,
        density: impl OtherDensity + 'static,
    ) -> Result<Self, Error> {
        self.require_no_ints("the model cannot be fitted again without some observations")?;
        Self::compile(self.0.variant(self.program(), self.0.constants.clone(), Arc::new(density)))
    }
}

#[derive(Debug)]
struct Remainder {
    graph: Arc<FactorGraph>,
    kept: Vec<Factor>,
    held: Vec<Factor>,
}

impl OtherDensity for Remainder {
    fn at(&self, point: &[Real]) -> Result<Real> {
        let (graph, bound) = (&*self.graph, &self.graph.model.0);
        let mut tracer = bound.tracer();
        bound.parameters(&mut tracer, point)?;
        let (jacobian, mut values) = (tracer.target(), Evaluator::new(graph, point));
        graph.evaluate_apart(&mut values, &self.kept, &self.held);
        let total = values.total(&self.kept);
        let held: FxHashSet<usize> =
            self.held.iter().flat_map(|one| graph.trail(one.node)).collect();
        for (node, x, _) in guards(&graph.graph) {
            if !graph.first_outcome(x).is_some_and(|outcome| held.contains(&outcome)) {
                values.of(Real::of_node(node));
            }
        }
        values.failure.map_or(Ok(jacobian + total), Err)
    }
}

impl Pointwise {
    /// The model without the observations that have these indices. Its outputs are as before.
    pub fn without(&self, observations: &[usize]) -> Result<Model, Error> {
        let Sums { graph, sets, .. } = &self.sums;
        let indices: FxHashSet<usize> = observations.iter().copied().collect();
        let (mut kept, mut held) = (self.others.clone(), Vec::new());
        for (index, factors) in sets.iter().enumerate() {
            (if indices.contains(&index) { &mut held } else { &mut kept }).extend(factors);
        }
        graph.model.with_density(Remainder { graph: graph.clone(), kept, held })
    }

    /// The log likelihoods of these observations, for points that were not fitted to them. An index
    /// past the last observation has zero.
    pub fn unseen(&self, observations: &[usize]) -> Result<Sums, Error> {
        let Sums { graph, sets, .. } = &self.sums;
        let sets = observations.iter().map(|&at| sets.get(at).cloned().unwrap_or_default());
        Sums::new(graph.clone(), sets.collect(), true).map_err(|why| graph.model.refusal(why))
    }
}

impl Split {
    /// Keeps the observations of the outcomes with these names, or all if there are none, and
    /// returns the factors of the others.
    pub(super) fn choose(&mut self, outcomes: &[String]) -> Result<Vec<Factor>, Diagnostic> {
        if outcomes.is_empty() {
            return Ok(Vec::new());
        }
        let names = self.names();
        let all: Vec<&str> = names.observed.iter().map(|one| &*one.name).collect();
        if let Some(name) = outcomes.iter().find(|name| !all.contains(&name.as_str())) {
            let message = format!("the model has no outcome `{name}`; it has {}", all.join(", "));
            return Err(Diagnostic::error(message, None));
        }
        let each =
            names.observed.iter().map(|one| vec![outcomes.contains(&one.name); one.columns.len()]);
        let (is_chosen, mut columns) = (each.collect::<Vec<_>>().concat(), names.columns.iter());
        let is_other =
            |_: &mut _| !columns.next().is_some_and(|own| own.iter().any(|&at| is_chosen[at]));
        Ok(self.observations.extract_if(.., is_other).flat_map(|one| one.factors).collect())
    }
}
