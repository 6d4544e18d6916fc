//! The log likelihood of each observation.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::obstacle::{Obstacle, Purpose};
use super::roles::Role;
use super::sums::Sums;
use super::{DisjointSets, Observed, Outcomes, Split, summed};
use crate::analysis::graph::Factor;
use crate::analysis::graph::candidates::Inputs;
use crate::analysis::graph::dependence::OUTCOME;
use crate::diagnostic::{Diagnostic, Error};
use crate::flow::{CONTROL, VALUE};
use crate::model::Model;
use crate::shape::Element;
use crate::stop::Result;

/// A model's observations, with the log likelihood of each as a function of the parameters.
#[derive(Debug)]
pub struct Pointwise {
    observed: Vec<Observed>,
    names: Vec<String>,
    outcomes: Outcomes,
    notes: Vec<String>,
    pub(super) sums: Sums,
    /// The rest of the log density, but for the Jacobians of the declared constraints.
    pub(super) others: Vec<Factor>,
}

impl Model {
    /// Takes the likelihood apart, or says which line prevents that. `point` is any at which the
    /// model has a density, such as a posterior draw.
    pub fn pointwise(&self, point: &[f64]) -> Result<Pointwise, Error> {
        self.pointwise_of(&[], point)
    }

    /// The same for the outcomes of these names, or for all if there are none.
    pub fn pointwise_of(&self, outcomes: &[String], point: &[f64]) -> Result<Pointwise, Error> {
        self.require_dimension(point)?;
        let all = Pointwise::new(self, outcomes, point).map_err(|why| self.refusal(why))?;
        if let [only] = &all.sums.sets[..] {
            let why = Obstacle::Joint.diagnostic(Some(only[0].statement), Purpose::LeaveOneOut);
            return Err(self.refusal(why));
        }
        Ok(all)
    }
}

impl Pointwise {
    pub(crate) fn new(model: &Model, chosen: &[String], point: &[f64]) -> Result<Self, Diagnostic> {
        let mut split = Split::new(&model.joint(), &[])
            .map_err(|stop| Purpose::LeaveOneOut.untraceable(stop))?;
        split.examine_weights(&model.0.some_state(point));
        split.examine_constants();
        let mut others = split.choose(chosen)?;
        split.examine_hurdles(&model.0.some_state(point));
        others.extend(split.factors(Role::Prior).chain(split.factors(Role::Constant)));
        let mut rows = split.rows();
        split.refuse(Purpose::LeaveOneOut)?;
        split.require_observations(Purpose::LeaveOneOut)?;

        let names = split.names();
        let mut joined = FxHashMap::<usize, (usize, Vec<Factor>)>::default();
        for (index, (one, columns)) in split.observations.iter().zip(&names.columns).enumerate() {
            let (first, factors) =
                joined.entry(rows.first(index)).or_insert((usize::MAX, Vec::new()));
            *first = columns.iter().copied().fold(*first, usize::min);
            factors.extend(&one.factors);
        }
        let mut joined = Vec::from_iter(joined.into_values());
        joined.sort_by_key(|&(first, _)| first);
        let (firsts, factors): (Vec<usize>, Vec<_>) = joined.into_iter().unzip();
        let columns: Vec<_> = names.observed.iter().flat_map(|one| &one.columns).collect();
        let weighted =
            split.observations.iter().filter(|one| one.weight != 1.0).map(|one| one.statement());
        let weights = "The observations of {} are weighted. Each is left out whole, and its log \
                       likelihood is multiplied by its weight.";
        let has_ints = model.0.summation.is_some();
        let summary = split.summary_note(split.graph.factors.iter());
        let notes = [split.note(weighted, weights), summary, has_ints.then(|| summed::NOTE.into())];
        let outcomes = Outcomes::observed(factors.len(), &names, &split);
        let sums = match has_ints {
            true => {
                Sums::summed(model, split.summed_terms(&factors, &others)?, split.graph, factors)
            }
            false => Sums::new(Arc::new(split.graph), factors, false)?,
        };
        Ok(Self {
            names: firsts.iter().map(|&first| columns[first].clone()).collect(),
            observed: names.observed,
            notes: notes.into_iter().flatten().collect(),
            outcomes,
            sums,
            others,
        })
    }

    /// The variables that are observed.
    pub fn observed(&self) -> &[Observed] {
        &self.observed
    }

    /// For each observation, the column of its outcome, or of the first element of that.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// What tells these observations from those of another model.
    pub fn outcomes(&self) -> &Outcomes {
        &self.outcomes
    }

    /// What a user should know, a sentence or two each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A function for one thread, from an unconstrained point to each observation's log likelihood.
    pub fn evaluator(&self) -> impl FnMut(&[f64]) -> Result<Vec<f64>, Error> + '_ {
        self.sums.evaluator()
    }
}

impl Split {
    /// The sets of observations that are left out together. If the density of `y[n]` reads another outcome
    /// `x[n]`, the two are one set. If it reads another element of `y`, the model is refused as lagged.
    fn rows(&mut self) -> DisjointSets {
        let (graph, mut rows) = (&self.graph, DisjointSets::new(self.observations.len()));
        let variable = |node: usize| graph.data.partition_point(|(_, nodes)| nodes.end <= node);
        let mut owners = vec![usize::MAX; graph.graph.inputs()];
        for (index, one) in self.observations.iter().enumerate() {
            one.outcomes.iter().for_each(|&node| owners[node] = index);
            let is_whole = |(_, nodes): &(_, std::ops::Range<usize>)| {
                nodes.len() > 1
                    && one.outcomes.iter().filter(|node| nodes.contains(node)).count()
                        == nodes.len()
            };
            self.obstacles.extend(
                graph.data.iter().any(is_whole).then(|| (Obstacle::Joint, one.statement())),
            );
        }
        let variables =
            |index: usize| self.observations[index].outcomes.iter().map(|&node| variable(node));
        let mut held = FxHashMap::<usize, FxHashSet<usize>>::default();
        for (index, one) in self.observations.iter().enumerate() {
            let terms = graph.terms_under(one.factors.iter().map(|factor| factor.node));
            let given = terms
                .iter()
                .flat_map(|&term| [graph.links(term).parameters, graph.links(term).truncation]);
            let read = given.filter(|&x| graph.has(x, OUTCOME)).flat_map(|x| graph.trail(x));
            for other in read.filter_map(|node| owners.get(node).copied()) {
                let (ours, theirs) =
                    (rows.first(index), (other != usize::MAX).then(|| rows.first(other)));
                let Some(theirs) = theirs.filter(|&theirs| theirs != ours || other == index) else {
                    continue;
                };
                let [a, b] = [ours, theirs]
                    .map(|at| held.remove(&at).unwrap_or_else(|| variables(at).collect()));
                if ours == theirs || a.is_empty() || !a.is_disjoint(&b) {
                    self.obstacles.insert((Obstacle::Lagged, one.statement()));
                    return rows;
                }
                rows.join(ours, theirs);
                held.insert(ours.min(theirs), &a | &b);
            }
        }
        rows
    }

    /// Finds the constants that may be a Jacobian or a normalising constant of the likelihood.
    fn examine_constants(&mut self) {
        let (graph, inputs) =
            (&self.graph, Inputs::new(self.graph.model.program().typed(), &self.flow));
        let statements =
            |role| self.factors(role).map(|factor| factor.statement).collect::<FxHashSet<_>>();
        let (priors, likelihood) = (statements(Role::Prior), statements(Role::Likelihood));
        let mut found = Vec::new();
        for at in statements(Role::Constant) {
            let read = inputs.read_at(at, VALUE | CONTROL);
            let reads_rows = read.iter().any(|one| {
                !one.shape.dims.is_empty() || !matches!(one.shape.element, Element::Real)
            });
            found.extend(
                (!priors.contains(&at) && (likelihood.contains(&at) || reads_rows))
                    .then_some((Obstacle::Offset, at)),
            );
        }
        let of_outcomes =
            self.factors(Role::Constant).filter(|factor| graph.factor_flags(factor) & OUTCOME != 0);
        found.extend(of_outcomes.map(|factor| (Obstacle::OtherTerm, factor.statement)));
        self.obstacles.extend(found);
    }
}
