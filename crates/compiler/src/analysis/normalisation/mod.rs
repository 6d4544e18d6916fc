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
//! The third is checked at the caller's points, and the fourth at others. A prior that is written in
//! any other way may well be normalised, but counts as not. Of the likelihood, only the weights are
//! checked.

mod cycles;
mod ledger;
mod mass;
mod observations;
mod priors;
mod reads;
mod terms;
#[cfg(test)]
mod tests;
mod values;
mod walls;

use hmcc_parser::Span;
use serde::Serialize;

use super::observe::Miscounts;
use crate::model::Model;
use ledger::Ledger;
use mass::Masses;
use observations::Observations;
use priors::Priors;
use reads::Reads;
use terms::Terms;
use values::Values;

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
    observations: Observations,
}

impl Normalisation {
    /// Refuses, with the reason, unless both models give a probability to the same data.
    pub fn require_same_data(&self, other: &Self) -> Result<(), String> {
        self.observations.agree_with(&other.observations)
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
    /// The program rejects values that its prior allows.
    Rejected,
    /// A mixture in the likelihood has weights that do not add up to one.
    Mixture,
    /// A constant is added that belongs to no prior.
    Constant,
    /// The model is traced again at each point, so its priors cannot be read.
    Retraced,
}

/// A flaw, with the index of its parameter and its place.
type Found = (Option<usize>, Flaw, Span);

impl Model {
    /// Reads the priors. `points` must have a finite density, and are best a few posterior draws.
    /// Those of the wrong length are passed over, and with none left the origin serves.
    pub fn normalisation(&self, points: &[Vec<f64>]) -> Normalisation {
        let origin = vec![0.0; self.dimension()];
        let mut points: Vec<_> = points.iter().filter(|one| one.len() == origin.len()).collect();
        if points.is_empty() {
            points.push(&origin);
        }
        let (mut graph, space, ledger) = match Ledger::new(&self.0) {
            Ok(traced) => traced,
            Err(stop) => {
                let found = (None, Flaw::Retraced, stop.0.span.unwrap_or_default());
                return Normalisation {
                    unnormalised: self.worded(vec![found]),
                    ..Default::default()
                };
            }
        };
        let pieces = graph.extend(|| priors::pieces(&ledger.calls, &space));
        let mut values: Vec<Values> =
            points.iter().map(|point| Values::new(&graph, point)).collect();
        let reads = Reads::new(self.program().typed());
        let terms = Terms::new(&graph, &ledger, &pieces, &reads, &mut values[0]);
        let priors = Priors::new(space, &ledger.calls, &pieces, &terms.stated);

        let mut masses = Masses(self.0.plain_tracer());
        let mut found = priors.flaws(&graph, &terms, &mut masses, &mut values);
        found.extend(cycles::find(&graph, &priors));
        if found.is_empty() {
            found = walls::find(self, &graph, &priors, &mut masses, points[0]);
        }
        let mut by_hand = terms.by_hand.clone();
        // A term by hand may be just what a mixture or a weight lacks.
        if by_hand.is_empty()
            && let Some(Miscounts { mixture, unchecked }) = Miscounts::new(&self.0, points[0])
        {
            found.extend(mixture.map(|span| (None, Flaw::Mixture, span)));
            by_hand = unchecked;
        }
        Normalisation {
            unnormalised: self.worded(found),
            by_hand,
            observations: Observations::new(self, &ledger.calls, &pieces, &terms, &reads),
        }
    }

    /// The gravest flaw of each parameter, in words.
    fn worded(&self, mut found: Vec<Found>) -> Vec<Unnormalised> {
        found.sort_by_key(|&(variable, flaw, span)| (variable.unwrap_or(usize::MAX), flaw, span));
        found.dedup_by_key(|&mut (variable, _, span)| variable.ok_or(span));
        let word = |(variable, flaw, span): Found| {
            let parameter = variable.map(|index| self.variables()[index].name.clone());
            let (file, line) = self.program().locate(span);
            let message = flaw.message(parameter.as_deref().unwrap_or_default());
            Unnormalised { parameter, flaw, place: format!("{file}:{line}"), message }
        };
        found.into_iter().map(word).collect()
    }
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
            Self::Rejected => format!(
                "This rejects values of `{name}` that its prior allows, which cuts the prior. \
                 Declare the bound, and truncate the prior with `T[,]`."
            ),
            Self::Mixture => {
                "This is not a mixture of densities with weights that add up to one, so \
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
