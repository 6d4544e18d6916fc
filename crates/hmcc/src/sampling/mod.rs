//! The glue between a compiled [`Model`] and the sampler.

mod advice;
mod incident;
mod init;
mod notes;
mod target;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use hmcc_compiler::{Diagnostic, Model, Span};
use hmcc_inference::{Fault, Report, Sampler, Settings, Sink};

use crate::Error;
pub(crate) use advice::advise;
pub(crate) use incident::{Example, Tally};
pub use incident::{Incident, IncidentKind, reason};
pub(crate) use init::initial_point;
pub use init::try_gradient;
pub(crate) use notes::acceptance;
pub use target::ModelTarget;

/// What sampling did, apart from the draws.
pub(crate) struct Sampled {
    pub report: Report,
    /// The points that were rejected after warmup.
    pub rejections: Tally,
    /// What the sampler did that a user should know, a sentence each.
    pub notes: Vec<String>,
    /// Each parameter column's median where trajectories diverged.
    pub divergent_at: BTreeMap<String, f64>,
}

/// Refuses a model that the chosen sampler cannot take.
pub(crate) fn admit(model: &Model, settings: &Settings) -> Result<(), Error> {
    settings.validate_for(model.dimension()).map_err(|why| Error::Setting(why.to_string()))?;
    let solver = (settings.sampler == Sampler::Riemannian).then(|| model.solver()).flatten();
    solver.map_or(Ok(()), |span| Err(solver_refusal(model, span)))
}

fn solver_refusal(model: &Model, span: Span) -> Error {
    let refusal = Diagnostic {
        message: "the riemannian sampler needs third derivatives, and a solver has none".to_owned(),
        span: Some(span),
        related: Vec::new(),
        notes: vec!["use nuts, hmc or metropolis for this model".to_owned()],
        warning: false,
    };
    Error::fatal(model.program(), &refusal)
}

/// Runs one chain for each sink. A sink's fault must be an [`Error`].
pub(crate) fn sample(
    model: &Model,
    settings: &Settings,
    sinks: &mut [impl Sink],
    cancel: &AtomicBool,
) -> Result<Sampled, Error> {
    admit(model, settings)?;
    let hierarchy = settings.centring.then(|| model.hierarchy()).flatten();
    let target = |_| ModelTarget::new(model).with_hierarchy(hierarchy.clone());
    let mut targets: Vec<_> = (0..sinks.len()).map(target).collect();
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
    let divergent_at = notes::divergent_at(model, &report);
    Ok(Sampled {
        divergent_at,
        notes: notes::notes(model, hierarchy.as_ref(), &report),
        report,
        rejections,
    })
}

fn own_error(fault: Fault) -> Error {
    *fault.downcast().expect("targets and sinks fail with this crate's error")
}
