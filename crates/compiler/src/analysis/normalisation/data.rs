//! The data that a model gives a probability to, as far as two models must agree on it.
//!
//! The evidence is one number for all the data, so their order and grouping do not matter here. They
//! do to [`Outcomes`](crate::analysis::Outcomes), since leave-one-out compares models term by term.

use std::collections::{BTreeMap, BTreeSet};

use hmcc_autodiff::Real;
use hmcc_parser::Span;

use crate::analysis::graph::candidates::{self, Inputs};
use crate::analysis::observations::Split;
use crate::flow::{CONTROL, INDEX, VALUE};

/// What a model observes.
#[derive(Clone, Debug, Default)]
pub(super) struct ObservedData {
    /// The bits of its outcomes, sorted, each with whether it has a probability and not a density.
    /// They are unknown if the likelihood has terms by hand, which may be a Jacobian.
    outcomes: Option<Vec<(u64, bool)>>,
    /// The data variables that the outcomes come from.
    variables: BTreeMap<String, Vec<u64>>,
    /// Whether predictors may be among those, because no density has them as its outcome.
    has_predictors: bool,
}

fn bits(x: f64) -> u64 {
    (x + 0.0).to_bits()
}

impl ObservedData {
    pub fn new(split: &Split, by_hand: &BTreeSet<Span>) -> Self {
        let (graph, model, typed) =
            (&split.graph, &split.graph.model, split.graph.model.program().typed());
        let (mut values, mut outcomes) = (graph.known_values(), Vec::new());
        for (one, outcome) in split.observations.iter().zip(split.outcomes()) {
            let is_probability =
                graph.main_terms(one).any(|term| term.is_discrete() || !term.is_density());
            let counted = one
                .factors
                .iter()
                .filter(|factor| factor.path == Real::ONE && one.densities.contains(&factor.node));
            let times = (counted.count() / outcome.len().max(1)).max(1);
            outcomes.extend(
                outcome.repeat(times).into_iter().map(|x| (bits(values.number(x)), is_probability)),
            );
        }
        outcomes.sort_unstable();

        let mut variables = candidates::all(typed, &split.flow, false);
        let has_predictors = variables.is_empty();
        if has_predictors {
            let inputs = Inputs::new(typed, &split.flow);
            variables
                .extend(by_hand.iter().flat_map(|&at| inputs.read_at(at, VALUE | CONTROL | INDEX)));
        }
        let numbers = |slot: usize| {
            model.0.constants[slot].reals().iter().filter_map(|x| x.known()).map(bits).collect()
        };
        let variables = variables.iter().map(|one| (one.name.clone(), numbers(one.slot))).collect();
        Self { outcomes: by_hand.is_empty().then_some(outcomes), variables, has_predictors }
    }

    /// Refuses, with the reason, unless both models give a probability to the same data.
    pub fn agree_with(&self, other: &Self) -> Result<(), String> {
        let shared = || self.variables.keys().filter(|name| other.variables.contains_key(*name));
        if [self, other].iter().any(|one| one.outcomes.as_ref().is_some_and(Vec::is_empty)) {
            return Err("a model observes no data".to_owned());
        } else if let Some(name) =
            shared().find(|&name| self.variables[name] != other.variables[name])
        {
            return Err(format!("`{name}` is not the same for both models"));
        }
        let is_same = match (&self.outcomes, &other.outcomes) {
            (Some(ours), Some(theirs)) if ours.len() != theirs.len() => {
                return Err(format!(
                    "the numbers of observed values differ: {} and {}",
                    ours.len(),
                    theirs.len()
                ));
            }
            (Some(ours), Some(theirs)) => ours == theirs,
            _ if shared().next().is_none() => {
                return Err("the likelihoods have no data variable in common".to_owned());
            }
            _ => self.is_read_by(other)? && other.is_read_by(self)?,
        };
        let why = "the models observe different values, or one the probability of what the other has \
                   a density of. A model of `log(y)` is not one of `y`; `lognormal` is";
        if is_same { Ok(()) } else { Err(why.to_owned()) }
    }

    /// Whether the other model's data hold all of these outcomes.
    fn is_read_by(&self, other: &Self) -> Result<bool, String> {
        let lacking = self.variables.keys().find(|name| !other.variables.contains_key(*name));
        if let Some(name) = lacking.filter(|_| !self.has_predictors) {
            return Err(format!("only one of the models observes `{name}`"));
        }
        let read: BTreeSet<_> = other.variables.values().flatten().collect();
        Ok(self.outcomes.iter().flatten().all(|(x, _)| read.contains(x)))
    }
}
