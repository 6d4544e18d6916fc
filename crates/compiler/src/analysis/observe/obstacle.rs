//! Why a model's observations cannot be taken apart, and for which uses that matters.

use std::collections::BTreeMap;

use hmcc_parser::Span;

use crate::diagnostic::Diagnostic;

/// What the observations are wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    LeaveOneOut,
    Replicates,
    Prior,
}

/// Those that explain the most come first, since one cause often sets off several.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Untraceable(String),
    ReadsTarget,
    Bounds,
    Censoring,
    Residual,
    Lagged,
    Pooled,
    OtherTerm,
    Rejects,
    HoldsPrior,
    Twice,
    Weighted,
    Mixture,
    Unnormalised,
    Combined,
    Constant,
    HandWritten,
    SummaryInBounds,
    Summary,
    Offset,
    Joint,
    Nothing,
    NoGenerator(String),
    Inseparable,
}

impl Obstacle {
    fn spoils(&self, purpose: Purpose) -> bool {
        match self {
            // Leaving out such terms leaves just the prior.
            Self::Lagged | Self::Twice | Self::Weighted | Self::Unnormalised | Self::Combined => {
                purpose != Purpose::Prior
            }
            // Given the parameters, the outcomes still have the distribution that is written.
            Self::Summary | Self::SummaryInBounds | Self::Mixture => purpose != Purpose::Replicates,
            Self::Offset | Self::Joint => purpose == Purpose::LeaveOneOut,
            _ => true,
        }
    }

    fn cause(&self) -> String {
        let cause = match self {
            Self::Untraceable(reason) => return reason.clone(),
            Self::NoGenerator(reason) => return reason.clone(),
            Self::ReadsTarget => "this reads `target()`, which depends on every outcome",
            Self::Bounds | Self::SummaryInBounds => {
                "the constraint of this parameter depends on the outcomes"
            }
            Self::Censoring => {
                "this term is of censored or truncated outcomes, and not the density of an outcome"
            }
            Self::Residual => {
                "this term depends on the outcomes, but what it is a density of is not data alone"
            }
            Self::Lagged => {
                "the arguments of this density depend on outcomes, as a lagged one does"
            }
            Self::Pooled => "this is the density of a summary of the outcomes",
            Self::OtherTerm => "this term depends on the outcomes, but is not the density of one",
            Self::Rejects => "whether this rejects a point depends on the outcomes",
            Self::HoldsPrior => {
                "this term joins the density of an outcome with that of a parameter"
            }
            Self::Twice => "an outcome is counted here and in another term too",
            Self::Weighted => "this term is weighted or counted more than once",
            Self::Mixture => "this mixture or recursion joins all the outcomes in one term",
            Self::Unnormalised => "the weights of this mixture do not add up to one",
            Self::Combined => "this combines densities of one outcome other than as a mixture does",
            Self::Constant => "this density of a fixed number could be an observation or a prior",
            Self::HandWritten => {
                "this term is not a density, and could belong to the observations or to the prior"
            }
            Self::Summary => {
                "this term depends on a summary of the outcomes, such as their mean or sd"
            }
            Self::Offset => "this adds a constant that could belong to the observations",
            Self::Joint => "this density makes one observation of all the outcomes",
            Self::Nothing => "no term of the model is the density of data",
            Self::Inseparable => "this statement serves both the observations and the prior",
        };
        cause.to_owned()
    }

    fn advice(&self) -> Option<&'static str> {
        Some(match self {
            Self::Residual => "write `y ~ normal(mu, sigma)` and not `y - mu ~ normal(0, sigma)`",
            Self::Censoring => "truncation can be written `y ~ normal(mu, sigma) T[lower, upper]`",
            Self::HandWritten => "a prior can be written as a function whose name ends in `_lpdf`",
            Self::Summary | Self::SummaryInBounds => "choose the number without the outcomes",
            Self::Inseparable => "give the observations a statement of their own",
            _ => return None,
        })
    }

    pub fn diagnostic(&self, span: Option<Span>, purpose: Purpose) -> Diagnostic {
        let (lead, way_out) = match purpose {
            Purpose::LeaveOneOut => (
                "the observations cannot be left out one at a time",
                "a generated quantity `log_lik`, with one term for each observation, would be used",
            ),
            Purpose::Replicates => (
                "the outcomes cannot be replicated",
                "the model can draw them itself, in `generated quantities`",
            ),
            Purpose::Prior => (
                "the prior cannot be told from the observations",
                "the model can leave them out itself, under a switch in its data",
            ),
        };
        let notes = self.advice().into_iter().chain([way_out]).map(String::from);
        Diagnostic::error(format!("{lead}: {}", self.cause()), span).with_notes(notes)
    }
}

/// The first place at which each obstacle was met.
#[derive(Default)]
pub struct Obstacles(BTreeMap<Obstacle, Option<Span>>);

impl Obstacles {
    pub fn add(&mut self, obstacle: Obstacle, span: impl Into<Option<Span>>) {
        let span = span.into();
        self.0.entry(obstacle).and_modify(|first| *first = span.min(*first)).or_insert(span);
    }

    pub fn place(&self, obstacle: &Obstacle) -> Option<Span> {
        *self.0.get(obstacle)?
    }

    pub fn refuse(&self, purpose: Purpose) -> Result<(), Diagnostic> {
        let first = self.0.iter().find(|(obstacle, _)| obstacle.spoils(purpose));
        first.map_or(Ok(()), |(obstacle, &span)| Err(obstacle.diagnostic(span, purpose)))
    }
}
