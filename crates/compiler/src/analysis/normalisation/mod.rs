//! Whether the integral of a model's density is the probability of its data.
//!
//! It is if the priors integrate to one. They do if
//!
//! 1. each parameter is the outcome of at most one density call, which has a known mass within the
//!    parameter's bounds, given the other parameters;
//! 2. no parameter's prior depends on that parameter, even by way of others;
//! 3. whatever else is added to the target outside the likelihood divides by just those masses; and
//! 4. the program rejects no points that the priors allow.
//!
//! The third is checked at the caller's points, and the fourth is proved by ranges. A prior that is
//! written in any other way may well be normalised, but counts as not. Of the likelihood, only the
//! weights are checked.

mod data;
mod definite;
mod mass;
mod priors;
mod ranges;
mod rejections;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::graph::candidates::{self, Inputs};
use super::graph::dependence::{HOLDS_TERM, LIKELIHOOD, OUTCOME, PARAMETER, PRIOR};
use super::graph::{Factor, FactorGraph};
use super::observations::Split;
use super::observations::obstacle::Obstacle;
use super::observations::roles::Role;
use crate::flow::{CONTROL, Flow, INDEX, VALUE};
use crate::model::Model;
use crate::stop::{Result, Stop};
use data::ObservedData;
use priors::Priors;
use rejections::Checks;

/// A prior whose log mass is nearer to zero than this counts as normalised.
const NEGLIGIBLE: f64 = 1e-4;

/// What the integral of a model's density means.
#[derive(Clone, Debug, Default)]
pub struct Normalisation {
    /// Why it is not the model's evidence. If there is no reason, it is.
    pub unnormalised: Vec<Unnormalised>,
    /// The statements that add to the likelihood other than by built-in densities, or that weight
    /// those. They are taken to have all their constants.
    pub by_hand: Vec<Span>,
    data: ObservedData,
}

impl Normalisation {
    /// Refuses, with the reason, unless both models give a probability to the same data.
    pub fn require_same_data(&self, other: &Self) -> Result<(), String> {
        self.data.agree_with(&other.data)
    }
}

/// One reason why the integral is not known to be the evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unnormalised {
    /// The parameter, unless the reason concerns none in particular.
    pub parameter: Option<String>,
    /// The kind of reason.
    pub flaw: Flaw,
    /// `FILE:LINE`.
    pub place: String,
    /// The reason and what to do about it.
    pub message: String,
}

/// A way in which a prior, or the likelihood, falls short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    /// It has two priors, or one and some further term.
    Repeated,
    /// Its prior depends on itself.
    Circular,
    /// Its prior is written by hand, is a mixture, or is on a function of it.
    Unread,
    /// It has no prior, and no bounds that would make a flat one proper.
    Improper,
    /// Its prior is flat over a bounded set, without the constant.
    Flat,
    /// Its bounds cut its prior, which is not renormalised.
    Cut,
    /// Its type, such as `ordered`, cuts its prior.
    Constrained,
    /// The program may reject values that its prior allows.
    Rejected,
    /// A mixture in the likelihood has weights that do not add up to one.
    Mixture,
    /// A constant is added that belongs to no prior.
    Constant,
    /// The model is traced again at each point, so its priors cannot be read.
    Retraced,
}

/// A flaw, with the index of its parameter and its place.
type Finding = (Option<usize>, Flaw, Span);

impl Model {
    /// Reads the priors. `points` must have a finite density, and are best a few posterior draws.
    /// Those of the wrong length are passed over, and with none left the origin serves.
    pub fn normalisation(&self, points: &[Vec<f64>]) -> Normalisation {
        let origin = vec![0.0; self.dimension()];
        let mut points: Vec<_> = points.iter().filter(|one| one.len() == origin.len()).collect();
        if points.is_empty() {
            points.push(&origin);
        }
        let states: Vec<Vec<f64>> = points.iter().map(|point| self.0.some_state(point)).collect();
        self.joint().read_priors(&states).unwrap_or_else(|stop| {
            let found = (None, Flaw::Retraced, stop.0.span.unwrap_or_default());
            Normalisation { unnormalised: self.worded(vec![found]), ..Default::default() }
        })
    }

    fn read_priors(&self, points: &[Vec<f64>]) -> Result<Normalisation> {
        let has_graph = |split: Split| {
            let mut calls = split.graph.calls.iter();
            match calls.find(|call| call.family().is_none() && call.body.is_none()) {
                Some(call) => Err(Stop::retrace("it is run at each point").at(call.span)),
                None => Ok(split),
            }
        };
        // Outcomes that are also sizes, indexes or the ends of loops must be known numbers.
        let mut split = Split::new(self, &[]).and_then(has_graph).or_else(|_| {
            let flow = Flow::new(self.program().typed());
            has_graph(Split::of(FactorGraph::whole(self, &flow, &[], &[])?, flow))
        })?;
        split.examine_weights(&points[0]);
        split.examine_hurdles(&points[0]);
        let graph = &split.graph;
        let (prior, hand_written) = sides(&split);
        let (priors, checks) = (Priors::new(&split, prior), Checks::new(graph)?);
        let mut found = priors.flaws(points, &checks);
        found.extend(priors.cycles());
        if found.is_empty() {
            found = checks.unproved(&priors);
        }

        let mut by_hand = hand_written.clone();
        let is_observed = split.observations.iter().any(|one| !one.outcomes.is_empty());
        let mut mixtures = Vec::new();
        for (obstacle, span) in &split.obstacles {
            match obstacle {
                Obstacle::Unnormalised | Obstacle::Cases | Obstacle::Combined => {
                    mixtures.push((None, Flaw::Mixture, *span))
                }
                // Beside data, the density of a fixed number is more often a soft constraint than an observation.
                Obstacle::FixedNumber => by_hand.extend(is_observed.then_some(span)),
                Obstacle::Miscounted
                | Obstacle::OtherTerm
                | Obstacle::Imputed
                | Obstacle::Rejects => _ = by_hand.insert(*span),
                _ => {}
            }
        }
        // A term by hand may be just what a mixture lacks.
        found.extend(mixtures.into_iter().take(usize::from(hand_written.is_empty())));
        for one in &split.observations {
            let is_own =
                one.weight != 1.0 || graph.main_terms(one).any(|term| term.call.family().is_none());
            let by_users =
                one.factors.iter().filter(|factor| is_own || !graph.has(factor.node, HOLDS_TERM));
            by_hand.extend(by_users.map(|factor| factor.statement));
        }
        let data = ObservedData::new(&split, &hand_written);
        Ok(Normalisation {
            unnormalised: self.worded(found),
            by_hand: Vec::from_iter(by_hand),
            data,
        })
    }

    /// The gravest flaw of each parameter, in words.
    fn worded(&self, mut found: Vec<Finding>) -> Vec<Unnormalised> {
        found.sort_by_key(|&(variable, flaw, span)| (variable.unwrap_or(usize::MAX), flaw, span));
        found.dedup_by_key(|&mut (variable, _, span)| variable.ok_or(span));
        let word = |(variable, flaw, span): Finding| {
            let parameter = variable.map(|index| self.variables()[index].name.clone());
            let (file, line) = self.program().locate(span);
            let message = flaw.message(parameter.as_deref().unwrap_or_default());
            Unnormalised { parameter, flaw, place: format!("{file}:{line}"), message }
        };
        found.into_iter().map(word).collect()
    }
}

/// The factors that must balance the priors' masses, and the statements that add to the likelihood
/// other than by observations. An unread factor is the likelihood's if its statement reads outcomes,
/// or any data where no density has an outcome.
fn sides(split: &Split) -> (Vec<Factor>, BTreeSet<Span>) {
    let (graph, typed) = (&split.graph, split.graph.model.program().typed());
    let (inputs, outcomes) =
        (Inputs::new(typed, &split.flow), candidates::all(typed, &split.flow, false));
    let statements = |flags| {
        graph.factors.iter().filter(move |one| graph.has(one.node, flags)).map(|one| one.statement)
    };
    let (priors, likelihood): (FxHashSet<_>, FxHashSet<_>) =
        (statements(PRIOR).collect(), statements(LIKELIHOOD).collect());
    let mut reads_outcomes = FxHashMap::default();
    let (mut prior, mut by_hand) = (Vec::new(), BTreeSet::new());
    for (factor, role) in graph.factors.iter().zip(&split.roles) {
        let at = factor.statement;
        let read = || {
            inputs.read_at(
                at,
                if outcomes.is_empty() { VALUE | CONTROL | INDEX } else { VALUE | CONTROL },
            )
        };
        let reads = || {
            read().iter().any(|one| {
                outcomes.is_empty() || outcomes.iter().any(|other| other.slot == one.slot)
            })
        };
        let is_at_data = || {
            graph
                .terms_under([factor.node])
                .iter()
                .all(|&term| !graph.has(graph.links(term).outcome, PARAMETER))
        };
        let is_by_hand = match role {
            Role::Likelihood | Role::Normaliser | Role::Unread(Obstacle::Imputed) => continue,
            Role::Prior => false,
            _ if graph.has(factor.node, PRIOR) => false,
            _ if graph.factor_flags(factor) & OUTCOME != 0 => true,
            Role::Unread(Obstacle::StrayCdf) if is_at_data() => true,
            Role::Constant if graph.is_cdf(factor) => false,
            _ => {
                !priors.contains(&at)
                    && (likelihood.contains(&at) || *reads_outcomes.entry(at).or_insert_with(reads))
            }
        };
        if is_by_hand { by_hand.extend([at]) } else { prior.push(*factor) }
    }
    (prior, by_hand)
}

impl Flaw {
    fn message(self, name: &str) -> String {
        match self {
            Self::Repeated => format!(
                "`{name}` has a prior and this further term, and their product is not normalised."
            ),
            Self::Circular => format!("The prior of `{name}` depends on `{name}` itself."),
            Self::Unread => format!(
                "The prior of `{name}` is not one built-in distribution on `{name}` itself, so it \
                 is not known to integrate to one."
            ),
            Self::Improper => format!("`{name}`, or a part of it, has no proper prior."),
            Self::Flat => format!(
                "`{name}` has a flat prior without its constant. State the prior, as `uniform`, \
                 `dirichlet` or `lkj_corr` does."
            ),
            Self::Cut => format!(
                "The bounds of `{name}` cut its prior, which is not renormalised. Truncate it \
                 with `T[,]`, or subtract the log CDF or CCDF."
            ),
            Self::Constrained => format!(
                "The type of `{name}` cuts its prior, which is not renormalised. If it is `ordered`, \
                 with one prior for all its K elements, add `target += lgamma(K + 1);`."
            ),
            Self::Rejected if name.is_empty() => {
                "This is not shown to accept all that the priors allow.".to_owned()
            }
            Self::Rejected => format!(
                "This is not shown to accept all the values of `{name}` that its prior allows, so it \
                 may cut the prior. Declare the bound, and truncate the prior with `T[,]`."
            ),
            Self::Mixture => {
                "This is not a mixture or a hurdle whose probabilities add up to one, so \
                 the likelihood is not known to integrate to one."
                    .to_owned()
            }
            Self::Constant => "This adds a constant that normalises no prior.".to_owned(),
            Self::Retraced => {
                "This makes the model be traced again at each point, so its priors cannot be read."
                    .to_owned()
            }
        }
    }
}
