//! Truncation by hand: which observation, or prior, each CDF that is subtracted belongs to.
//!
//! A CDF belongs to a density with the same family and parameters. Where several observations have those,
//! either all must be truncated at the same points, or each density must be followed by its own CDF.

use hmcc_autodiff::Real;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Split;
use super::obstacle::Obstacle;
use super::roles::Role;
use crate::analysis::graph::{Factor, FactorGraph, Term};

/// The distributions of some terms.
fn key<'g>(graph: &FactorGraph, terms: impl IntoIterator<Item = Term<'g>>) -> Vec<u64> {
    let mut key: Vec<u64> = terms.into_iter().map(|term| graph.distribution_key(term)).collect();
    key.sort_unstable();
    key.dedup();
    key
}

impl Split {
    pub(super) fn assign_normalisers(&mut self) {
        let graph = &self.graph;
        let mut groups = FxHashMap::<_, (Vec<usize>, Vec<usize>)>::default();
        for index in (0..self.roles.len()).filter(|&index| self.roles[index] == Role::Normaliser) {
            groups
                .entry(key(graph, graph.terms_under([graph.factors[index].node])))
                .or_default()
                .0
                .push(index);
        }
        if groups.is_empty() {
            return;
        }
        for (index, one) in self.observations.iter().enumerate() {
            groups.entry(key(graph, graph.main_terms(one))).and_modify(|group| group.1.push(index));
        }
        let priors: FxHashSet<_> = self
            .factors(Role::Prior)
            .chain(self.factors(Role::Unread(Obstacle::MaybeImputed)))
            .map(|one| key(graph, graph.terms_under([one.node])))
            .collect();
        for (key, (normalisers, observations)) in groups {
            let factors: Vec<Factor> =
                normalisers.iter().map(|&index| self.graph.factors[index]).collect();
            let role = match self.matched(&factors, &observations) {
                Some(pairs) => {
                    pairs.into_iter().for_each(|(index, factor)| {
                        self.observations[index].factors.push(Factor { within: None, ..factor })
                    });
                    Role::Normaliser
                }
                None if observations.is_empty() && priors.contains(&key) => Role::Prior,
                // Inside a user's density of outcomes, it is at least no prior.
                None if factors.iter().all(|one| one.within.is_some()) => {
                    Role::Unread(Obstacle::Miscounted)
                }
                None => Role::Unread(Obstacle::StrayCdf),
            };
            normalisers.iter().for_each(|&index| self.roles[index] = role.clone());
        }
    }

    /// Gives observations of one distribution their shares of its normalisers.
    fn matched(
        &self,
        normalisers: &[Factor],
        observations: &[usize],
    ) -> Option<Vec<(usize, Factor)>> {
        let (graph, weight) = (&self.graph, |index: usize| self.observations[index].weight);
        let cancel = |a: f64, b: f64| (a + b).abs() <= 1e-9 * b.abs();
        let is_alike =
            |one: &Factor| graph.identity(one.node) == graph.identity(normalisers[0].node);
        let total: f64 = normalisers.iter().map(|one| one.weight).sum();
        if normalisers.iter().all(is_alike)
            && cancel(observations.iter().map(|&i| weight(i)).sum(), total)
        {
            return Some(
                observations
                    .iter()
                    .map(|&i| (i, Factor { weight: -weight(i), ..normalisers[0] }))
                    .collect(),
            );
        }
        let place = |term: Term| (term.call.terms.len(), term.row, term.node().node());
        let main_term = |&index: &usize| {
            Some((place(graph.main_terms(&self.observations[index]).next()?), index))
        };
        let (mut places, mut taken) =
            (Vec::from_iter(observations.iter().filter_map(main_term)), FxHashSet::default());
        places.sort_unstable();
        let pair = |&factor: &Factor| {
            let own = place(*graph.terms_under([factor.node]).first()?);
            let &(before, index) =
                places[..places.partition_point(|other| other.0 < own)].last()?;
            let fits =
                (before.0, before.1) == (own.0, own.1) && cancel(weight(index), factor.weight);
            (fits && factor.path == Real::ONE && taken.insert(index)).then_some((index, factor))
        };
        normalisers.iter().map(pair).collect::<Option<_>>().filter(|_| normalisers.len() > 1)
    }
}
