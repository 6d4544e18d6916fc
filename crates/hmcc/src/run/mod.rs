//! One run: from a program and its data to draws in a folder.

mod sink;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use hmcc_compiler::{Data, Model, Printer, Role};
use hmcc_inference::{Progress, Purpose, Settings, stream};

use crate::folder::{self, Claim};
use crate::sampling::{self, Sampled};
use crate::summary::{ChainDraws, Draws, Selection, SummaryOptions};
use crate::{Destination, Error, Inputs, Layout, Manifest, Outcome, Show, StoredRun, Summary};
use sink::{ChainSink, Shared};

/// What a caller may choose about a run.
#[derive(Clone, Debug)]
pub struct RunOptions {
    /// Where the run goes.
    pub destination: Destination,
    /// The sampler's settings. Their seed also seeds the model's own random draws.
    pub settings: Settings,
    /// The compiler's kernels and optimisations.
    pub compiler: hmcc_compiler::Settings,
    /// Where the program's `print` writes.
    pub printer: Printer,
    /// Starting values of some or all parameters: no sets, one for all chains, or one for each.
    pub init: Vec<Data>,
    /// The variables that go into the CSV files. If none is named, all do.
    pub keep: Vec<String>,
}

impl RunOptions {
    /// The defaults, with one thread and seed 0.
    pub fn new(destination: Destination) -> Self {
        Self {
            destination,
            settings: Settings::default(),
            compiler: hmcc_compiler::Settings::default(),
            printer: Printer::default(),
            init: Vec::new(),
            keep: Vec::new(),
        }
    }
}

/// A compiled model with a folder that is reserved for its draws.
#[derive(Debug)]
pub struct Run<'a> {
    inputs: &'a Inputs,
    model: Model,
    manifest: Manifest,
    claim: Claim,
}

/// A run that has ended, with the draws that its summary needs.
#[derive(Debug)]
pub struct Fit {
    /// The run's folder and description.
    pub stored: StoredRun,
    selection: Selection,
    draws: Draws,
    kept: usize,
}

impl<'a> Run<'a> {
    /// Compiles the model, and only then reserves the folder.
    pub fn new(inputs: &'a Inputs, options: RunOptions) -> Result<Self, Error> {
        let RunOptions { destination, mut settings, compiler, printer, init, keep } = options;
        Manifest::validate(&settings)?;
        let seed = settings.seed;
        let options =
            hmcc_compiler::Options { settings: compiler, seed, printer, ..Default::default() };
        let model = inputs.compile(&options)?;
        model.check_outputs()?;
        sampling::admit(&model, &settings)?;
        if !init.is_empty() {
            settings.init.points = initial_points(&model, &init, &settings)?;
        }
        let manifest = Manifest::new(inputs, compiler, settings, Layout::new(&model, &keep)?);
        let claim = Claim::new(&destination, &manifest)?;
        Ok(Self { inputs, model, manifest, claim })
    }

    /// The compiled model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        self.claim.folder()
    }

    /// Samples, and tells `progress` a chain's number after each of its transitions.
    ///
    /// The folder changes only once a chain has started, so a model that cannot start replaces
    /// nothing. The draws so far are kept when `cancel` is raised, and after an error.
    pub fn sample(
        self,
        progress: &(dyn Fn(usize, Progress) + Sync),
        cancel: &AtomicBool,
    ) -> Result<Fit, Error> {
        let started = Instant::now();
        let selection = Selection::new(&self.manifest.variables, &Show::Screenful)?;
        let columns = self.model.columns();
        let shared = Shared::new(&self, &selection, progress);
        let mut sinks: Vec<ChainSink> = shared.sinks(&columns);
        let sampled = sampling::sample(&self.model, &self.manifest.settings, &mut sinks, cancel);
        let closed = shared.close(&mut sinks);
        let (Sampled { report, rejections, notes, divergent_at }, begun) = (sampled?, closed?);

        let (chains, failures): (Vec<_>, Vec<_>) =
            sinks.into_iter().map(ChainSink::into_parts).unzip();
        let tally: sampling::Tally = failures.into_iter().chain([rejections]).collect();
        let outcome = Outcome {
            finished: !report.cancelled,
            seconds: started.elapsed().as_secs_f64(),
            gradients: report.gradients,
            chains: report.chains,
            incidents: tally.into_incidents(&self.model),
            notes,
            divergent_at,
        };
        if begun {
            folder::write_outcome(self.folder(), &outcome)?;
        }
        let names = selection.watched.of(&columns).cloned().collect();
        let kept = chains.iter().map(ChainDraws::len).sum();
        let stored = StoredRun::new(self.folder(), self.manifest.clone(), Some(outcome));
        let draws = Draws::new(names, chains, stored.finished());
        Ok(Fit { stored, selection, draws, kept })
    }
}

impl Fit {
    /// How many draws after warmup were kept, over all chains.
    pub fn draws(&self) -> usize {
        self.kept
    }

    /// The summary that [`StoredRun::summary`] gives by default, without reading the folder.
    pub fn summary(&self) -> Result<Summary, Error> {
        let threads = self.stored.manifest.settings.threads;
        let options = SummaryOptions { threads, ..SummaryOptions::default() };
        let (origin, cancel) = (self.stored.origin(), AtomicBool::new(false));
        Summary::new(origin, &self.selection, &self.draws, &options, &cancel)
    }
}

fn initial_points(
    model: &Model,
    init: &[Data],
    settings: &Settings,
) -> Result<Vec<Vec<Option<f64>>>, Error> {
    if init.len() != 1 && init.len() != settings.chains {
        let (sets, chains) = (init.len(), settings.chains);
        let why = format!(
            "{sets} sets of initial values do not fit {chains} chains; give one, or one for each"
        );
        return Err(Error::Setting(why));
    }
    let parameters =
        || model.variables().iter().filter(|variable| variable.role == Role::Parameter);
    if !init.iter().all(|values| parameters().any(|parameter| values.contains(&parameter.name))) {
        let names: Vec<&str> = parameters().map(|parameter| parameter.name.as_str()).collect();
        return Err(Error::Setting(format!(
            "the initial values name none of the parameters ({})",
            names.join(", ")
        )));
    }
    let chains = (settings.first_chain..).zip(init.iter().cycle()).take(settings.chains);
    let point = |(chain, values)| {
        // The sampler's own search uses iteration 0.
        let mut rng = stream(settings.seed, chain, usize::MAX, Purpose::Start);
        sampling::initial_point(model, values, settings.init.radius, &mut rng)
    };
    chains.map(point).collect()
}
