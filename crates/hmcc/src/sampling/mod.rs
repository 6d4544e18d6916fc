//! The glue between a compiled [`Model`] and the sampler.

mod advice;
mod incident;
mod init;
mod target;

use std::sync::atomic::AtomicBool;

use hmcc_compiler::Model;
use hmcc_inference::{Fault, Report, Settings, Sink};

use crate::Error;
pub(crate) use advice::advise;
pub(crate) use incident::{Example, Tally};
pub use incident::{Incident, IncidentKind, reason};
pub(crate) use init::initial_point;
pub use init::try_gradient;
pub use target::ModelTarget;

/// What sampling did, apart from the draws.
pub(crate) struct Sampled {
    pub report: Report,
    /// The points that were rejected after warmup.
    pub rejections: Tally,
    /// What the sampler did that a user should know, a sentence each.
    pub notes: Vec<String>,
}

/// Runs one chain for each sink. A sink's fault must be an [`Error`].
pub(crate) fn sample(
    model: &Model,
    settings: &Settings,
    sinks: &mut [impl Sink],
    cancel: &AtomicBool,
) -> Result<Sampled, Error> {
    let mut targets: Vec<_> = sinks.iter().map(|_| ModelTarget::new(model)).collect();
    let report = hmcc_inference::sample(settings, &mut targets, sinks, cancel).map_err(
        |error| match error {
            hmcc_inference::Error::NoStart { chain, attempts } => {
                targets[chain - settings.first_chain].no_start(attempts)
            }
            hmcc_inference::Error::Halted { fault, .. } => own_error(fault),
            other => Error::Setting(other.to_string()),
        },
    )?;
    let rejections = targets.into_iter().map(ModelTarget::into_rejections).collect();
    Ok(Sampled { notes: notes(&report), report, rejections })
}

fn own_error(fault: Fault) -> Error {
    *fault.downcast().expect("targets and sinks fail with this crate's error")
}

fn notes(report: &Report) -> Vec<String> {
    let restarted = report.chains.iter().filter(|chain| chain.restarts > 0);
    let note = |chain| format!("Warmup moved chain {chain} out of a region of negligible mass.");
    restarted.map(|chain| note(chain.chain)).collect()
}
