//! Why a model's observations cannot be taken apart, and for which uses that matters.

use hmcc_parser::Span;

use crate::diagnostic::Diagnostic;
use crate::stop::{Cause, Stop};

/// What the observations are wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    LeaveOneOut,
    Replicates,
    Prior,
}

/// One cause often gives several obstacles, so they are ordered with the most informative first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Bounds,
    /// A bounded parameter has the distribution of observed outcomes, and nothing else reads it.
    Imputed,
    /// A bounded parameter has that distribution, or nothing else reads it, but not both.
    MaybeImputed,
    Residual,
    Pooled,
    OtherTerm,
    Rejects,
    HoldsPrior,
    StrayCdf,
    Lagged,
    Miscounted,
    Joint,
    Unnormalised,
    Cases,
    Combined,
    FixedNumber,
    HandWritten,
    SummaryInBounds,
    Offset,
    Nothing,
    Inseparable,
}

impl Obstacle {
    pub fn spoils(&self, purpose: Purpose) -> bool {
        match self {
            // Leaving out such terms leaves just the prior.
            Self::Miscounted => purpose != Purpose::Prior,
            // Given the parameters, the outcomes still have the distribution that is written.
            Self::SummaryInBounds => purpose != Purpose::Replicates,
            _ => true,
        }
    }

    pub fn diagnostic(&self, span: Option<Span>, purpose: Purpose) -> Diagnostic {
        let cause = match self {
            Self::Bounds | Self::SummaryInBounds => "this constraint depends on the outcomes",
            Self::Imputed | Self::MaybeImputed => {
                "this could be a prior, or the density of censored outcomes that bounded \
                 parameters stand in for"
            }
            Self::Residual => {
                "this is a density of data and parameters together, and not data alone"
            }
            Self::Pooled => "this is the density of a summary of the outcomes",
            Self::OtherTerm => "this term depends on the outcomes, but is not the density of one",
            Self::Rejects => "whether this rejects a point depends on the outcomes",
            Self::HoldsPrior => {
                "this term joins the density of an outcome with that of a parameter"
            }
            Self::StrayCdf => {
                "this CDF cannot be matched with the outcomes that it censors or truncates"
            }
            Self::Lagged => {
                "the arguments of this density depend on outcomes, as a lagged one does"
            }
            Self::Miscounted => {
                "an outcome is counted more than once here, or weighted by other than a positive \
                 number of the data"
            }
            Self::Joint => "this density or mixture makes one observation of all the outcomes",
            Self::Unnormalised => "the weights of this mixture do not add up to one",
            Self::Cases => "the probabilities of this outcome's cases do not add up to one",
            Self::Combined => "this combines densities of one outcome other than as a mixture does",
            Self::FixedNumber => {
                "this density of a fixed number could be an observation or a prior"
            }
            Self::HandWritten => {
                "this term reads data and is not a density, so it could belong to the \
                 observations or to the prior"
            }
            Self::Offset => "this adds a constant that could belong to the observations",
            Self::Nothing => "no term of the model is the density of data",
            Self::Inseparable => "this statement serves both the observations and the prior",
        };
        let advice = match self {
            Self::Residual => "write `y ~ normal(mu, sigma)` and not `y - mu ~ normal(0, sigma)`",
            Self::Imputed | Self::MaybeImputed => {
                "write censored outcomes with `_lcdf` or `_lccdf`, and truncate a prior with `T[,]`"
            }
            Self::StrayCdf => "truncation can be written `y ~ normal(mu, sigma) T[lower, upper]`",
            Self::Cases => {
                "each case needs its weight, and a hurdle's count must be truncated, as in \
                 `y ~ poisson(rate) T[1, ]`"
            }
            Self::HandWritten => {
                "write it as a function whose name ends in `_lpdf`, of the parameter or of the outcome"
            }
            Self::SummaryInBounds => "choose the number without the outcomes",
            Self::Inseparable => "give the observations a statement of their own",
            _ => return purpose.refusal(cause, span),
        };
        let mut refusal = purpose.refusal(cause, span);
        refusal.notes.insert(0, advice.to_owned());
        refusal
    }
}

impl Purpose {
    pub fn refusal(self, cause: &str, span: Option<Span>) -> Diagnostic {
        let (lead, way_out) = match self {
            Self::LeaveOneOut => (
                "the observations cannot be left out one at a time",
                "a generated quantity `log_lik`, with one term for each observation, would be used",
            ),
            Self::Replicates => (
                "the outcomes cannot be replicated",
                "the model can draw them itself, in `generated quantities`",
            ),
            Self::Prior => (
                "the prior cannot be told from the observations",
                "the model can leave them out itself, under a switch in its data",
            ),
        };
        Diagnostic::error(format!("{lead}: {cause}"), span).with_notes([way_out.to_owned()])
    }

    /// The refusal of a model that has no factor graph.
    pub fn untraceable(self, stop: Stop) -> Diagnostic {
        if stop.0.cause != Cause::Retrace {
            return stop.diagnostic();
        }
        let cause = stop.0.message.replace(" or a random draw", "");
        self.refusal(&cause.replace("a parameter", "a parameter or an outcome"), stop.0.span)
    }
}
