//! Proposals weighed against the posterior, and whether to believe them.

use std::fmt;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::json::number;
use hmcc_common::words::{counted, grouped, listed};
use hmcc_compiler::Model;
use hmcc_inference::approximate::{Proposals, Weights};
use hmcc_inference::psis::k_threshold;
use hmcc_inference::{Stopped, Target};
use serde::Serialize;

use super::spread::narrow_coordinates;
use crate::sampling::target::ModelTarget;
use crate::summary::finding::{Finding, Trust, write_verdict};
use crate::summary::limits::ESS_CAUTION;
use crate::{parallel, sampling};

/// Draws that are not resampled are near the posterior's only if their weights are nearly equal: if the
/// effective draws are at least this share of them.
const EVEN: f64 = 0.8;

/// Proposals with the model's log density at each.
#[derive(Clone, Debug)]
pub struct Weighted {
    /// The proposals.
    pub proposals: Proposals,
    /// The model's log density at each, or minus infinity where it is rejected.
    pub log_densities: Vec<f64>,
    weights: Weights,
    /// The parameters whose weighted proposals lack the posterior's spread.
    narrow: Vec<String>,
}

/// Whether to believe approximate draws, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ApproximateVerdict {
    /// The shape of the tail of the importance ratios. Over 0.7, no weighting can correct the draws.
    #[serde(serialize_with = "number")]
    pub pareto_k: f64,
    /// To how many independent draws the weighted proposals amount.
    pub effective_draws: f64,
    /// The worst of the findings.
    pub trust: Trust,
    /// The verdict in a sentence or two.
    pub message: String,
    /// The trouble, worst first.
    pub findings: Vec<Finding>,
}

impl Weighted {
    /// Evaluates the model at each proposal.
    pub fn new(
        model: &Model,
        proposals: Proposals,
        threads: usize,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        let scratch =
            || (ModelTarget::new(model).with_cancel(cancel), vec![0.0; model.dimension()]);
        let evaluate = |(target, gradient): &mut (ModelTarget, Vec<f64>), index| {
            Error::unless_cancelled(cancel)?;
            let (position, log_proposal) = proposals.draw(index);
            let value = target.log_density(&position, gradient);
            let value = value.map_err(|fault| sampling::stopped(Stopped::Fault(fault)))?;
            Ok::<_, Error>((value, value - log_proposal))
        };
        let (log_densities, log_ratios) =
            parallel::map(threads, proposals.count(), scratch, evaluate)?.into_iter().unzip();
        let why = "the model rejects every draw from the approximation".to_owned();
        let weights = Weights::new(log_ratios).ok_or(Error::Fatal { excerpt: why })?;
        let narrow = narrow_coordinates(model, &proposals, &weights, cancel)?;
        let mut narrow = Vec::from_iter(narrow.into_iter().map(|at| model.coordinate_name(at)));
        narrow.dedup();
        Ok(Self { proposals, log_densities, weights, narrow })
    }

    /// The indices of some proposals, chosen by weight.
    pub fn resample(&self, count: usize) -> Vec<usize> {
        self.weights.resample(count, self.proposals.seed)
    }

    /// The verdict on draws that are `resampled`, or else on the proposals themselves, given other `findings`.
    pub fn verdict(&self, resampled: bool, mut findings: Vec<Finding>) -> ApproximateVerdict {
        let Weights { pareto_k, effective_draws, .. } = self.weights;
        let (count, effective) = (self.proposals.count(), grouped(effective_draws.round()));
        let (limit, all) = (k_threshold(count), counted(count, "proposal"));
        if pareto_k == f64::INFINITY {
            findings.push(Finding::untrusted(format!(
                "Pareto k cannot be estimated: too few of the {all} have any weight."
            )));
        } else if pareto_k > limit {
            findings.push(Finding::untrusted(format!(
                "Pareto k is {pareto_k:.2}, over {limit:.2}, so the approximation is far from the \
                 posterior. Sample the model instead."
            )));
        } else if !self.narrow.is_empty() {
            findings.push(Finding::untrusted(format!(
                "The density does not fall away across the draws of {}. They are far too narrow, or \
                 end at a bound that is not declared. Sample the model instead.",
                listed(&self.narrow)
            )));
        } else if resampled && effective_draws < ESS_CAUTION {
            findings.push(Finding::caution(format!(
                "Pareto k is {pareto_k:.2}, but the {all} amount to only {effective} draws."
            )));
        } else if !resampled && effective_draws < EVEN * count as f64 {
            findings.push(Finding::caution(format!(
                "Pareto k is {pareto_k:.2}, but these draws are not resampled, and their weights are \
                 uneven: {all} amount to {effective} draws."
            )));
        }
        let trust = Finding::sort(&mut findings);
        let fit = match pareto_k {
            f64::NEG_INFINITY => {
                "The importance ratios have no tail for Pareto k to measure".to_owned()
            }
            _ => format!("Pareto k is {pareto_k:.2}"),
        };
        let message = match trust {
            Trust::Sound => format!(
                "No sign of trouble. {fit}, and the {all} amount to {effective} draws. That cannot \
                 show a mode that was never found."
            ),
            Trust::Caution => "Use these approximate draws with caution.".to_owned(),
            Trust::Untrusted => "Do not trust these approximate draws.".to_owned(),
        };
        ApproximateVerdict { pareto_k, effective_draws, trust, message, findings }
    }
}

impl fmt::Display for ApproximateVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_verdict(f, &self.message, &self.findings)
    }
}
