//! The glue between a compiled [`Model`] and the sampler.

mod block;
pub mod incident;
pub mod init;
mod notes;
pub mod regions;
pub mod target;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::{counted, grouped};
use hmcc_compiler::{Diagnostic, Hierarchy, LatentBlock, Model, Prior, Span, interruptible};
use hmcc_inference::{Adaptation, ChainState, Fault, Report, Sampler, Settings, Sink};

use incident::{Incidents, Tally};
use regions::Unsettled;
use target::ModelTarget;

/// Refuses a model that the chosen sampler cannot take.
fn admit(model: &Model, settings: &Settings) -> Result<(), Error> {
    settings.validate_for(model.dimension()).map_err(Error::setting)?;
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
        is_over_steps: false,
    };
    Error::fatal(model.program(), &refusal)
}

/// What the sampler reads from a model's factor graph.
#[derive(Clone, Debug, Default)]
pub(crate) struct Structure {
    /// What warmup may re-centre.
    pub hierarchy: Option<Hierarchy>,
    pub block: Option<LatentBlock>,
    /// From where the search for modes draws starts.
    pub prior: Option<Prior>,
}

/// Admits a model, and reads its structure. For a large model that takes a while.
pub(crate) fn prepare(
    model: &Model,
    settings: &Settings,
    cancel: &AtomicBool,
) -> Result<Structure, Error> {
    admit(model, settings)?;
    // Finding the hierarchy takes memory too, so what cannot fit without one is refused first.
    require_memory(model, settings, 0)?;
    let Some(graph) = interruptible(cancel, || model.factor_graph())? else {
        return Ok(Structure::default());
    };
    Error::unless_cancelled(cancel)?;
    let hierarchy =
        interruptible(cancel, || settings.centring.then(|| graph.hierarchy()))?.flatten();
    require_memory(model, settings, hierarchy.as_ref().map_or(0, |all| all.coordinates().len()))?;
    Error::unless_cancelled(cancel)?;
    let block = settings.centring.then(|| model.latent_block());
    Ok(Structure { hierarchy, block, prior: interruptible(cancel, || graph.prior())? })
}

/// The sampler may take the two thirds of the process's memory that compiling has given back.
fn require_memory(model: &Model, settings: &Settings, elements: usize) -> Result<(), Error> {
    let needed = hmcc_inference::memory_bound(settings, model.dimension(), elements);
    let limit = 2.0 * model.program().limits().memory as f64;
    if needed <= limit {
        return Ok(());
    }
    let [needed, limit] = [needed, limit].map(|bytes| grouped((bytes / 1_048_576.0).ceil()));
    let coordinates = counted(model.dimension(), "coordinate");
    let largest = model.variables().iter().max_by_key(|variable| variable.coordinates.len());
    let refusal = Diagnostic {
        message: format!(
            "sampling {coordinates} could take {needed} MiB of memory, over the limit of {limit} MiB"
        ),
        span: largest.map(|variable| variable.span),
        related: Vec::new(),
        notes: vec!["fewer chains take less, and so does the `diag` metric".to_owned()],
        warning: false,
        is_over_steps: false,
    };
    Err(Error::fatal(model.program(), &refusal))
}

/// Runs one chain for each sink. A sink's fault must be an [`Error`].
pub fn sample(
    model: &Model,
    settings: &Settings,
    sinks: &mut [impl Sink],
    cancel: &AtomicBool,
) -> Result<Report, Error> {
    let structure = prepare(model, settings, cancel)?;
    Targets::new(model, &structure, settings.chains, cancel).sample(settings, sinks)
}

/// A model as the target of each chain of a run.
pub(crate) struct Targets<'a> {
    model: &'a Model,
    structure: &'a Structure,
    each: Vec<ModelTarget<'a>>,
    cancel: &'a AtomicBool,
}

/// Whether a stored centring is over other elements than a hierarchy has.
pub(crate) fn has_outgrown(hierarchy: Option<&Hierarchy>, adaptation: &Adaptation) -> bool {
    let elements = hierarchy.map_or(0, |hierarchy| hierarchy.coordinates().len());
    let centring = adaptation.centring.as_ref().filter(|centring| centring.block.is_none());
    centring.is_some_and(|centring| centring.precision.len() != elements)
}

impl<'a> Targets<'a> {
    pub fn new(
        model: &'a Model,
        structure: &'a Structure,
        chains: usize,
        cancel: &'a AtomicBool,
    ) -> Self {
        let target = |_| {
            let Structure { hierarchy, block, prior } = structure.clone();
            let target = ModelTarget::new(model).with_hierarchy(hierarchy).with_latent_block(block);
            target.with_prior(prior).with_cancel(cancel)
        };
        Self { model, structure, each: (0..chains).map(target).collect(), cancel }
    }

    /// Whether a stored centring is over other elements than this release finds in the model.
    pub fn has_outgrown(&self, adaptation: &Adaptation) -> bool {
        has_outgrown(self.structure.hierarchy.as_ref(), adaptation)
    }

    /// As [`hmcc_inference::sample`].
    pub fn sample(
        &mut self,
        settings: &Settings,
        sinks: &mut [impl Sink],
    ) -> Result<Report, Error> {
        let result = hmcc_inference::sample(settings, &mut self.each, sinks, self.cancel);
        result.map_err(|error| self.explain(error, settings))
    }

    /// As [`hmcc_inference::resume`].
    pub fn resume(
        &mut self,
        settings: &Settings,
        adaptation: &Adaptation,
        states: &[ChainState],
        sinks: &mut [impl Sink],
    ) -> Result<Report, Error> {
        let result = hmcc_inference::resume(
            settings,
            adaptation,
            states,
            &mut self.each,
            sinks,
            self.cancel,
        );
        result.map_err(|error| self.explain(error, settings))
    }

    fn explain(&self, error: hmcc_inference::Error, settings: &Settings) -> Error {
        match error {
            hmcc_inference::Error::NoStart { chain, attempts } => {
                self.each[chain - settings.first_chain].no_start(attempts)
            }
            other => failure(other),
        }
    }

    /// Adds to each chain's incidents its rejections since the last call, and its other `failures`.
    pub fn count_incidents(
        &mut self,
        failures: impl Iterator<Item = Tally>,
        incidents: &mut [Incidents],
    ) {
        for (chain, (target, failures)) in self.each.iter_mut().zip(failures).enumerate() {
            let (earlier, own) = incidents.split_at_mut(chain);
            own[0].add(failures, self.model, earlier);
            own[0].add(target.take_rejections(), self.model, earlier);
        }
    }

    /// What the sampler did that a user should know, a sentence each.
    pub fn notes(&self, report: &Report) -> Vec<String> {
        notes::notes(self.model, self.structure, report)
    }

    /// What the search for modes found, and the run could not settle.
    pub fn unsettled(&self, report: &Report) -> Vec<Unsettled> {
        regions::unsettled(self.model, report)
    }

    /// Each parameter column's median where trajectories diverged.
    pub fn divergent_at(&self, report: &Report) -> BTreeMap<String, f64> {
        notes::divergent_at(self.model, report)
    }
}

/// Does `work` that evaluates a model at one point after another, with threads to share each gradient.
pub(crate) fn sharing_gradients<R: Send>(
    model: &Model,
    threads: usize,
    work: impl FnOnce() -> R + Send,
) -> R {
    hmcc_inference::with_threads(hmcc_inference::useful_threads(threads, 1, model.cost()), work)
}

/// Why an optimiser or an integrator gave no result.
pub(crate) fn stopped(why: hmcc_inference::Stopped) -> Error {
    match why {
        hmcc_inference::Stopped::Cancelled => Error::Cancelled,
        hmcc_inference::Stopped::Fault(fault) => own_error(fault),
    }
}

pub(crate) fn failure(error: hmcc_inference::Error) -> Error {
    match error {
        hmcc_inference::Error::Halted { fault, .. } => own_error(fault),
        other => Error::setting(other),
    }
}

fn own_error(fault: Fault) -> Error {
    *fault.downcast().expect("targets and sinks fail with this crate's error")
}
