//! Which factors are observations, and which are the prior.
//!
//! - A factor whose outcome is data is likelihood, and so is a CDF at data, which is a censored
//!   observation. The factors of one outcome, under its cases and its truncation, are one observation.
//! - A factor whose outcome is a parameter is prior, unless that parameter may stand in for a censored
//!   outcome.
//! - Any other factor that reads data is unread, and whatever needs the split names its line.
//!
//! Leave-one-out, replicated outcomes, the prior alone and the evidence all rest on this [`Split`].

mod expected;
mod hold_out;
mod hurdles;
mod identity;
mod ingredients;
mod log_lik;
mod names;
pub(super) mod obstacle;
mod pointwise;
mod powers;
mod prior;
pub(super) mod recipe;
mod replicates;
pub(super) mod roles;
mod summed;
mod sums;
mod truncation;
mod weights;

use std::collections::BTreeSet;

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

pub use expected::Censoring;
pub(super) use hold_out::OtherDensity;
pub use identity::Outcomes;
pub use names::Observed;
pub use pointwise::Pointwise;
pub use powers::Powers;
pub(crate) use prior::leave_out_observations;
pub use replicates::Replicates;
pub use sums::Sums;

use super::graph::dependence::{CASE, LIKELIHOOD, OUTCOME, PARAMETER, RAW, SUMMARY};
use super::graph::{Factor, FactorGraph, Term, candidates};
use super::walk::guards;
use crate::diagnostic::{Diagnostic, Error};
use crate::flow::Flow;
use crate::model::Model;
use crate::stop::Result;
use crate::trace::labelled;
use crate::typed::Slot;
use obstacle::{Obstacle, Purpose};
use roles::Role;

/// The most censored observations that one CDF times a count stands for.
const MAX_COPIES: f64 = 1e6;

/// A model's factors, divided into observations and the rest.
pub(super) struct Split {
    pub graph: FactorGraph,
    pub flow: Flow,
    /// One for each factor.
    pub roles: Vec<Role>,
    pub observations: Vec<Observation>,
    pub obstacles: BTreeSet<(Obstacle, Span)>,
}

#[derive(Clone, Default)]
pub(super) struct Observation {
    /// Their sum is its log likelihood, times its weight.
    pub factors: Vec<Factor>,
    pub weight: f64,
    /// The numbers of the data that it consists of. A CDF at a limit has none.
    pub outcomes: Vec<usize>,
    /// The terms that are densities of its outcome.
    pub densities: Vec<Real>,
    /// The terms that give its outcome and its family. They are its densities if it has any, and its CDFs
    /// if it is censored. If it is one row of a user's density of many, they are that call.
    pub main_terms: Vec<Real>,
}

impl Observation {
    /// The first statement that adds to it.
    pub fn statement(&self) -> Span {
        self.factors[0].statement
    }
}

impl FactorGraph {
    /// Whether an observation's form depends on its outcome, as a hurdle's does.
    fn has_cases(&self, one: &Observation) -> bool {
        one.factors.iter().any(|factor| self.factor_flags(factor) & CASE != 0)
    }

    /// Whether an observation is arithmetic from inside a user's density.
    fn is_within_users_density(&self, one: &Observation) -> bool {
        one.factors.iter().any(|factor| factor.within.is_some() && self.term(factor.node).is_none())
    }

    pub(super) fn main_terms<'g>(&'g self, one: &'g Observation) -> impl Iterator<Item = Term<'g>> {
        one.main_terms.iter().filter_map(|&x| self.term(x))
    }
}

impl Split {
    /// The `absent` variables hold only placeholders.
    pub fn new(model: &Model, absent: &[Slot]) -> Result<Self> {
        let flow = Flow::new(model.program().typed());
        let outcomes = candidates::all(model.program().typed(), &flow, false);
        let slots: BTreeSet<Slot> =
            outcomes.iter().map(|one| one.slot).chain(absent.iter().copied()).collect();
        let graph = FactorGraph::whole(model, &flow, &Vec::from_iter(slots), absent)?;
        let mut this = Self::of(graph, flow);
        if absent.is_empty() {
            this.drop_unobserved();
        }
        Ok(this)
    }

    pub fn of(graph: FactorGraph, flow: Flow) -> Self {
        let roles = roles::assign(&graph, &flow);
        let mut this =
            Self { graph, flow, roles, observations: Vec::new(), obstacles: BTreeSet::new() };
        this.observations = this.group().into_iter().map(|one| this.described(one)).collect();
        this.copy_censored();
        this.assign_normalisers();
        let unread =
            this.graph.factors.iter().zip(&this.roles).filter_map(|(factor, role)| match role {
                Role::Unread(obstacle) => Some((obstacle.clone(), factor.statement)),
                _ => None,
            });
        let flawed =
            this.observations.iter().filter_map(|one| Some((this.flaw(one)?, one.statement())));
        this.obstacles = unread.chain(flawed).chain(this.constraints()).collect();
        this
    }

    /// Splits the model, or says which line prevents that for this purpose.
    pub fn for_purpose(
        model: &Model,
        purpose: Purpose,
        absent: &[Slot],
    ) -> Result<Self, Diagnostic> {
        let this = Self::new(model, absent).map_err(|stop| purpose.untraceable(stop))?;
        this.refuse(purpose).map(|()| this)
    }

    fn refuse(&self, purpose: Purpose) -> Result<(), Diagnostic> {
        let first = self.obstacles.iter().find(|(obstacle, _)| obstacle.spoils(purpose));
        first.map_or(Ok(()), |(obstacle, span)| Err(obstacle.diagnostic(Some(*span), purpose)))
    }

    fn require_observations(&self, purpose: Purpose) -> Result<(), Diagnostic> {
        let last = self.graph.model.program().typed().model.last().map(|last| last.span);
        if self.observations.is_empty() {
            Err(Obstacle::Nothing.diagnostic(last, purpose))
        } else {
            Ok(())
        }
    }

    /// The factors with a role.
    pub fn factors(&self, role: Role) -> impl Iterator<Item = &Factor> {
        self.graph
            .factors
            .iter()
            .zip(&self.roles)
            .filter(move |pair| *pair.1 == role)
            .map(|pair| pair.0)
    }

    /// Makes one observation of the likelihood's factors that share an outcome.
    fn group(&self) -> Vec<Observation> {
        let (graph, factors) = (&self.graph, Vec::from_iter(self.factors(Role::Likelihood)));
        let (mut owners, mut sets) =
            (vec![u32::MAX; graph.graph.nodes()], DisjointSets::new(factors.len()));
        for (index, factor) in factors.iter().enumerate() {
            let mut pending = vec![factor.node, factor.path];
            while let Some(x) = pending.pop() {
                let Some(node) = x.node().filter(|_| graph.has(x, OUTCOME)) else { continue };
                if owners[node] == u32::MAX {
                    owners[node] = index as u32;
                    pending.extend(graph.toward_outcomes(node));
                } else {
                    sets.join(index, owners[node] as usize);
                }
            }
        }
        let mut groups = vec![Observation::default(); factors.len()];
        factors
            .iter()
            .enumerate()
            .for_each(|(index, &factor)| groups[sets.first(index)].factors.push(*factor));
        for node in (0..graph.graph.inputs()).filter(|&node| owners[node] != u32::MAX) {
            groups[sets.first(owners[node] as usize)].outcomes.push(node);
        }
        groups.retain(|group| !group.factors.is_empty());
        groups
    }

    /// Finds an observation's densities, main terms and weight.
    fn described(&self, one: Observation) -> Observation {
        let graph = &self.graph;
        let adding = || one.factors.iter().filter(|factor| !graph.is_normaliser(factor));
        let terms = graph.terms_under(adding().map(|factor| factor.node));
        let at = |is_density: bool, flags| {
            let fits = |term: &&Term| {
                term.is_density() == is_density
                    && graph.flags(graph.links(**term).outcome) & flags == flags
            };
            Some(Vec::from_iter(terms.iter().filter(fits).map(|term| term.node())))
                .filter(|all| !all.is_empty())
        };
        // Beside the density of `y[n]`, that of `y[n] == 0` only chooses the case.
        let densities =
            at(true, RAW).or_else(|| at(true, if one.outcomes.is_empty() { 0 } else { OUTCOME }));
        let part = graph
            .is_within_users_density(&one)
            .then(|| Vec::from_iter(one.factors[0].within.map(Real::of_node)));
        let main_terms = part
            .clone()
            .or(densities.clone())
            .or_else(|| at(false, OUTCOME))
            .or_else(|| at(false, 0))
            .unwrap_or_default();
        let main = adding().find(|factor| {
            graph.flags(factor.node) & (LIKELIHOOD | OUTCOME) == LIKELIHOOD | OUTCOME
        });
        let weight = main.or(adding().next()).map_or(1.0, |factor| factor.weight);
        Observation {
            weight,
            densities: densities.filter(|_| part.is_none()).unwrap_or_default(),
            main_terms,
            ..one
        }
    }

    /// A statement that adds one CDF at a limit, times a count, adds that many observations.
    fn copy_censored(&mut self) {
        let mut counts = FxHashMap::<Span, usize>::default();
        self.observations.iter().for_each(|one| *counts.entry(one.statement()).or_default() += 1);
        for mut one in std::mem::take(&mut self.observations) {
            let is_limit = one.outcomes.is_empty()
                && one.densities.is_empty()
                && counts[&one.statement()] == 1;
            let is_count = is_limit && one.weight.fract() == 0.0 && one.weight <= MAX_COPIES;
            let copies = if is_count { std::mem::replace(&mut one.weight, 1.0) } else { 1.0 };
            one.factors[0].weight /= copies;
            self.observations.extend(std::iter::repeat_n(one, copies as usize));
        }
    }

    /// Drops the outcomes that add nothing to the target, as under `if (y[n] != missing)`.
    fn drop_unobserved(&mut self) {
        let mut values = self.graph.known_values();
        let mut applies = |path| self.graph.has(path, PARAMETER) || values.number(path) != 0.0;
        self.observations.retain(|one| one.factors.iter().any(|factor| applies(factor.path)));
    }

    /// Why an observation is not the distribution of its outcome, where its form alone shows that.
    fn flaw(&self, one: &Observation) -> Option<Obstacle> {
        let graph = &self.graph;
        let is_case =
            |factor: &Factor| graph.factor_flags(factor) & CASE != 0 || graph.is_cdf(factor);
        let Some(main_term) = graph.main_terms(one).next() else {
            return Some(Obstacle::OtherTerm);
        };
        // A real outcome has one case with a density, or else the cases do not integrate to one.
        let cases_fit =
            one.factors.iter().all(is_case) && (one.densities.len() < 2 || main_term.is_discrete());
        let is_conditional = one.factors.iter().any(|factor| graph.has(factor.path, PARAMETER));
        Some(if graph.is_within_users_density(one) {
            one.factors
                .iter()
                .any(|factor| factor.within != one.factors[0].within)
                .then_some(Obstacle::Miscounted)?
        } else if graph.has_cases(one) && !cases_fit {
            Obstacle::OtherTerm
        } else if one.outcomes.is_empty() && main_term.is_density() {
            Obstacle::FixedNumber
        } else if one.weight < 0.0
            || one.main_terms.len() == 1
                && (is_conditional || graph.has(main_term.call.path, PARAMETER))
        {
            Obstacle::Miscounted
        } else {
            return None;
        })
    }

    /// The bounds and the checks that tie the parameters to the outcomes, as a term would.
    fn constraints(&self) -> Vec<(Obstacle, Span)> {
        let (graph, mut found) = (&self.graph, Vec::new());
        for element in &graph.elements {
            let span = graph.model.variables()[element.variable].span;
            if element.shape.constraint.operands().any(|x| graph.has(x.real(), OUTCOME)) {
                found.push((Obstacle::Bounds, span));
            } else if element.bounds().iter().any(|&x| graph.has(x, SUMMARY)) {
                found.push((Obstacle::SummaryInBounds, span));
            }
        }
        // Within a user's density a check is part of that density.
        let mut is_interior = vec![false; graph.graph.nodes()];
        for call in &graph.calls {
            is_interior[call.interior.clone()].fill(true);
            if call.bounds().iter().any(|&x| graph.has(x, SUMMARY)) {
                found.push((Obstacle::SummaryInBounds, call.span));
            }
        }
        for (node, x, wanted) in guards(&graph.graph).filter(|guard| !is_interior[guard.0]) {
            let is_reject = (wanted.low, wanted.high) == (0.0, 0.0);
            let joins = PARAMETER | if is_reject { OUTCOME } else { RAW };
            if graph.flags(x) & joins == joins {
                found.push((Obstacle::Rejects, labelled(graph.graph.site(node))));
            }
        }
        found
    }

    /// `sentence` with the lines of `statements` in place of `{}`, unless there are no statements.
    fn note(&self, statements: impl Iterator<Item = Span>, sentence: &str) -> Option<String> {
        let lines: Vec<String> = self.lines(statements).iter().map(usize::to_string).collect();
        let plural = if lines.len() > 1 { "s" } else { "" };
        (!lines.is_empty())
            .then(|| sentence.replace("{}", &format!("line{plural} {}", lines.join(", "))))
    }

    fn lines(&self, statements: impl Iterator<Item = Span>) -> Vec<usize> {
        let statements: BTreeSet<Span> = statements.collect();
        Vec::from_iter(BTreeSet::from_iter(
            statements.iter().map(|&at| self.graph.model.program().locate(at).1),
        ))
    }

    /// The note on the factors that read a summary of the outcomes.
    fn summary_note<'f>(&self, factors: impl Iterator<Item = &'f Factor>) -> Option<String> {
        let reading = factors.filter(|factor| self.graph.factor_flags(factor) & SUMMARY != 0);
        let sentence = "A summary of the outcomes, such as their mean or sd, enters at {}. It counts as \
                        chosen beforehand, although it comes from the data.";
        self.note(reading.map(|factor| factor.statement), sentence)
    }
}

/// Disjoint sets of the numbers from zero.
struct DisjointSets(Vec<usize>);

impl DisjointSets {
    fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    /// The least member of a number's set.
    fn first(&mut self, mut at: usize) -> usize {
        while self.0[at] != at {
            self.0[at] = self.0[self.0[at]];
            at = self.0[at];
        }
        at
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.first(a), self.first(b));
        self.0[a.max(b)] = a.min(b);
    }
}

impl Model {
    /// The data variables that enter the outcome of any density. New data may lack them.
    pub fn outcome_variables(&self) -> Vec<String> {
        let typed = self.program().typed();
        let flow = Flow::new(typed);
        candidates::all(typed, &flow, true).iter().map(|one| one.name.clone()).collect()
    }

    /// The outcomes that the model observes, or the line that makes them ambiguous. `point`
    /// is any at which the model has a density.
    pub fn observed(&self, point: &[f64]) -> Result<Vec<Observed>, Error> {
        self.require_dimension(point)?;
        let split = Split::for_replicates(&self.joint(), &[]).map_err(|why| self.refusal(why))?;
        split.require_observations(Purpose::Replicates).map_err(|why| self.refusal(why))?;
        Ok(split.names().observed)
    }
}
