//! Whether two models are scored on the same outcomes.

use hmcc_autodiff::Real;

use super::Split;
use super::names::Names;
use crate::model::BoundModel;
use crate::typed::Slot;

/// What the terms of a log likelihood are the densities of, as far as that can be told.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcomes {
    pub(super) count: usize,
    /// The outcomes in the order of the terms, if each term's are known.
    pub(super) ordered: Option<Vec<f64>>,
    /// The distinct numbers that the densities were given, ascending.
    pub(super) distinct: Vec<f64>,
    /// The data variables that those numbers come from.
    pub(super) sources: Vec<f64>,
    /// Whether any term is a probability, and whether any is a density of reals.
    pub(super) kinds: [bool; 2],
}

impl Outcomes {
    /// How these differ from `other`, unless they are certainly the same.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let near = |a: f64, b: f64| a == b || (a - b).abs() <= 1e-9 * a.abs().max(b.abs());
        let equal =
            |a: &[f64], b: &[f64]| a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| near(a, b));
        let within = |few: &[f64], many: &[f64]| {
            few.iter().all(|&x| {
                many.get(many.partition_point(|&y| y < x && !near(x, y)))
                    .is_some_and(|&y| near(x, y))
            })
        };
        let (ours, theirs) = (&self.distinct, &other.distinct);
        let same_data = equal(&self.sources, &other.sources);
        let same = match (&self.ordered, &other.ordered) {
            (Some(ours), Some(theirs)) => equal(ours, theirs),
            _ => same_data && (within(ours, theirs) || within(theirs, ours)),
        };
        let difference = if self.count != other.count {
            return Some(format!("they have {} and {} observations", self.count, other.count));
        } else if ours.is_empty() || theirs.is_empty() {
            "a `log_lik` does not show its outcomes; compute it with `_lpdf` or `_lpmf` of the data"
        } else if !same && same_data {
            "they take other rows of the same data, or another scale, as `log(y)` against `y`"
        } else if !same {
            "the values of the outcomes differ: they have other rows, or another order or scale"
        } else if self.kinds != other.kinds {
            "one has probabilities, of ints or of censored outcomes, where the other has densities"
        } else {
            return None;
        };
        Some(difference.to_owned())
    }

    pub(super) fn observed(count: usize, names: &Names, split: &Split) -> Self {
        let (graph, mut kinds) = (&split.graph, [false; 2]);
        let main_terms = split.observations.iter().filter_map(|one| graph.main_terms(one).next());
        main_terms.for_each(|term| kinds[usize::from(!term.is_discrete())] = true);
        kinds[0] |=
            split.observations.iter().flat_map(|one| &one.factors).any(|one| graph.censors(one));
        let values: Vec<f64> = names.observed.iter().flat_map(|one| one.values.clone()).collect();
        let sources = numbers(&graph.model.0, graph.data.iter().map(|&(slot, _)| slot));
        Self { count, distinct: distinct(&values), ordered: Some(values), sources, kinds }
    }
}

pub(super) fn distinct(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.dedup();
    sorted
}

pub(super) fn numbers(bound: &BoundModel, slots: impl Iterator<Item = Slot>) -> Vec<f64> {
    let reals = slots.flat_map(|slot| bound.constants[slot].reals().into_owned());
    reals.filter_map(Real::known).collect()
}
