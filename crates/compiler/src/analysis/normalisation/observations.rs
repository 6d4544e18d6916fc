//! The data that a model gives a probability to, as far as two models must agree on it.
//!
//! The evidence is one number for all the data, so their order and grouping do not matter here. They
//! do to [`Outcomes`](crate::analysis::Outcomes), since leave-one-out compares models term by term.

use std::collections::{BTreeMap, BTreeSet};

use super::priors::Pieces;
use super::reads::Reads;
use super::terms::Terms;
use crate::Model;
use crate::analysis::sites::Site;

/// A number's bits, and whether it has a probability and not a density.
type Outcome = (u64, bool);

/// What a model observes.
#[derive(Clone, Debug, Default)]
pub(super) struct Observations {
    /// The known outcomes of its densities, sorted.
    outcomes: Vec<Outcome>,
    /// Whether the likelihood is just one term for each of those.
    is_plain: bool,
    /// Whether it adds a constant, which may be the Jacobian of transformed data.
    has_constant: bool,
    /// The data variables that the outcomes come from.
    variables: BTreeMap<String, Vec<u64>>,
    /// Whether predictors may be among those, because no density has them as its outcome.
    has_predictors: bool,
}

fn bits(x: f64) -> u64 {
    (x + 0.0).to_bits()
}

impl Observations {
    pub fn new(
        model: &Model,
        calls: &[Site],
        pieces: &[Pieces],
        terms: &Terms,
        reads: &Reads,
    ) -> Self {
        let is_plain = !terms.is_mixed && terms.by_hand.is_empty();
        let all = (0..calls.len()).filter(|&i| pieces[i].is_density && !pieces[i].is_transformed);
        let mut outcomes = Vec::new();
        for index in if is_plain { terms.stated.clone() } else { all.collect() } {
            let Site { arguments, suffix, terms, .. } = &calls[index];
            let numbers = arguments[0].reals();
            // A matrix's zeros and ones are part of its type.
            if pieces[index].priors.is_empty() || !matches!(arguments[0].dims()[..], [_, _]) {
                let known =
                    numbers.iter().filter_map(|x| Some((bits(x.known()?), *suffix == "lpmf")));
                let times = if arguments[0].is_scalar() { *terms } else { 1 };
                outcomes.extend(known.flat_map(|outcome| std::iter::repeat_n(outcome, times)));
            }
        }
        outcomes.sort_unstable();

        let has_predictors = reads.outcomes.is_empty();
        let slots: BTreeSet<_> = match has_predictors {
            true => terms.likelihood.iter().flat_map(|&span| reads.of(span)).collect(),
            false => reads.outcomes.clone(),
        };
        let names = &model.program().typed().names;
        let variable = |slot: usize| {
            let numbers = model.0.constants[slot].reals();
            (names[slot].clone(), numbers.iter().filter_map(|x| x.known()).map(bits).collect())
        };
        let variables = slots.into_iter().map(variable).collect();
        Self { outcomes, is_plain, has_constant: terms.has_constant, variables, has_predictors }
    }

    /// Refuses, with the reason, unless both models give a probability to the same data.
    pub fn agree_with(&self, other: &Self) -> Result<(), String> {
        let shared = || self.variables.keys().filter(|name| other.variables.contains_key(*name));
        if [self, other].iter().any(|one| one.is_plain && one.outcomes.is_empty()) {
            return Err("a model observes no data".to_owned());
        }
        let is_plain = self.is_plain && other.is_plain;
        let are_outcomes = !is_plain || !(self.has_predictors || other.has_predictors);
        if let Some(name) = shared().find(|&name| self.variables[name] != other.variables[name])
            && are_outcomes
        {
            return Err(format!("`{name}` is not the same for both models"));
        }
        let (ours, theirs) = (self.outcomes.len(), other.outcomes.len());
        if is_plain && ours != theirs {
            return Err(format!("the numbers of observed values differ: {ours} and {theirs}"));
        }
        let is_same = if is_plain {
            self.outcomes == other.outcomes
        } else if shared().next().is_none() {
            return Err("the likelihoods have no data variable in common".to_owned());
        } else {
            self.fits(other)? && other.fits(self)?
        };
        let why = "the models observe different values, or one the probability of what the other has \
                   a density of. A model of `log(y)` is not one of `y`; `lognormal` is";
        if is_same { Ok(()) } else { Err(why.to_owned()) }
    }

    /// Whether a likelihood that is not plain may be of the same data as `other`. A mixture repeats
    /// its outcomes, and spells its indicators as zeros and ones, so only distinct others count.
    fn fits(&self, other: &Self) -> Result<bool, String> {
        let lacking = self.variables.keys().find(|name| !other.variables.contains_key(*name));
        if let Some(name) = lacking.filter(|_| !self.has_predictors) {
            return Err(format!("only one of the models observes `{name}`"));
        }
        let distinct = |one: &Self| {
            let is_indicator = |x: &Outcome| [(bits(0.0), true), (bits(1.0), true)].contains(x);
            let all: BTreeSet<_> =
                one.outcomes.iter().copied().filter(|x| !is_indicator(x)).collect();
            (!one.has_constant && !one.outcomes.is_empty()).then_some(all)
        };
        Ok(match (distinct(self), distinct(other)) {
            (Some(ours), Some(theirs)) => ours == theirs,
            (Some(ours), None) => {
                let read: BTreeSet<_> = other.variables.values().flatten().collect();
                ours.iter().all(|(x, _)| read.contains(x))
            }
            (None, _) => true,
        })
    }
}
