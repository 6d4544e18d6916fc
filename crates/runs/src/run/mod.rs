//! One run: from a program and its data to draws in a folder or in memory.

mod extension;
pub mod observer;
mod pace;
mod recovery;
pub mod resume;
mod runner;
mod sink;
mod until;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hmcc_common::error::Error;
use hmcc_compiler::{Data, Model, Printer, interruptible};
use hmcc_inference::{Progress, Settings, useful_threads, with_threads};
use hmcc_tables::inputs::Inputs;

use crate::draws::Draws;
use crate::folder::claim::{Claim, Destination};
use crate::folder::manifest::{Ending, Manifest, UntilEss};
use crate::folder::stored::StoredRun;
use crate::layout::Layout;
use crate::sampling::{self, init};
use crate::summary::rows::{Diagnosed, Row};
use crate::summary::selection::Selection;
use crate::summary::{Summary, SummaryOptions};
use observer::Observer;
use recovery::Recovery;
use runner::Runner;
use sink::Shared;

/// What a caller may choose about a run. By default it is in memory, with one thread and seed 0.
#[derive(Clone, Debug, Default)]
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
    /// An effective sample size to aim at, in place of the settings' number of draws.
    pub until: Option<UntilEss>,
    /// Whether a run whose only trouble is too few effective draws goes on, up to eight times the
    /// settings' number. An effective sample size to aim at takes its place.
    pub may_extend: bool,
    /// How long compiling, warmup and sampling may take. A run that it stops can be resumed.
    pub time_limit: Option<Duration>,
    /// Leaves out the observations, to sample the prior.
    pub prior_only: bool,
}

impl RunOptions {
    /// The defaults, for a run that goes here.
    pub fn new(destination: Destination) -> Self {
        Self { destination, ..Self::default() }
    }
}

/// A compiled model, with any folder that is reserved for its draws.
#[derive(Debug)]
pub struct Run<'a> {
    model: Model,
    structure: sampling::Structure,
    manifest: Manifest,
    claim: Option<Claim>,
    start: Start<'a>,
    deadline: Option<Instant>,
    observer: Option<&'a dyn Observer>,
}

/// Where a run starts.
#[derive(Debug)]
enum Start<'a> {
    /// From nothing.
    New(&'a Inputs),
    /// From a stored run whose warmup did not end, with how the build has changed since.
    Warmup(Option<String>),
    /// From a stored run after its warmup.
    Sampling(Box<Recovery>),
    /// From a stored run that lacks nothing.
    Finished(Box<StoredRun>),
}

/// A run that has ended, with the draws that its summary needs.
#[derive(Debug)]
pub struct Fit {
    /// The run's folder and description.
    pub stored: StoredRun,
    /// Whether it is in that folder. A run in memory is not, nor one that is stopped before any
    /// chain has started.
    pub is_stored: bool,
    selection: Selection,
    draws: Draws,
    /// The summary's rows, if the run has already judged these draws.
    rows: Option<Vec<Row>>,
}

impl<'a> Run<'a> {
    /// Compiles the model, and only then reserves the folder.
    pub fn new(inputs: &'a Inputs, options: RunOptions) -> Result<Self, Error> {
        Self::with_cancel(inputs, options, &AtomicBool::new(false))
    }

    /// As [`new`](Self::new), which `cancel` can stop.
    pub fn with_cancel(
        inputs: &'a Inputs,
        options: RunOptions,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        let RunOptions {
            destination,
            mut settings,
            compiler,
            printer,
            init,
            keep,
            until,
            may_extend,
            time_limit,
            prior_only,
        } = options;
        let deadline = deadline(time_limit);
        Manifest::validate(&settings)?;
        if let Some(until) = until {
            until.validate()?;
            settings.draws = until.first(settings.chains, settings.thin);
        }
        let seed = settings.seed;
        let options = hmcc_compiler::Options {
            settings: compiler,
            seed,
            printer,
            prior_only,
            ..Default::default()
        };
        let (model, structure) = pace::before(deadline, cancel, |stop| {
            let model = interruptible(stop, || inputs.compile(&options))??;
            interruptible(stop, || model.check_outputs())??;
            let structure = sampling::prepare(&model, &settings, stop)?;
            Ok((model, structure))
        })?;
        if !init.is_empty() {
            settings.init.points = init::initial_points(&model, &init, &settings)?;
        }
        let mut manifest = Manifest::new(inputs, compiler, settings, Layout::new(&model, &keep)?);
        (manifest.until, manifest.prior_only) = (until, prior_only);
        let most = manifest.settings.draws.saturating_mul(extension::MOST_MULTIPLE);
        manifest.most_draws = (may_extend && until.is_none()).then_some(most);
        let claim = Claim::new(&destination, &manifest)?;
        Ok(Self {
            model,
            structure,
            manifest,
            claim,
            start: Start::New(inputs),
            deadline,
            observer: None,
        })
    }

    /// The same run, which shows `observer` each draw as it is made.
    pub fn observed_by(self, observer: &'a dyn Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// The compiled model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// What the run sets out to do.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The folder, unless the run is in memory.
    pub fn folder(&self) -> Option<&Path> {
        self.claim.as_ref().map(Claim::folder)
    }

    /// Samples to the end. [`sample`](Self::sample) also reports progress, and can be stopped.
    pub fn fit(self) -> Result<Fit, Error> {
        self.sample(&|_, _| {}, &AtomicBool::new(false))
    }

    /// Samples, and tells `progress` a chain's number after each of its transitions.
    ///
    /// The folder changes only once a chain has started, so a model that cannot start replaces
    /// nothing. The draws so far are kept when `cancel` is raised, and after an error, and
    /// [`resume`](Run::resume) goes on from them.
    pub fn sample(
        self,
        progress: &(dyn Fn(usize, Progress) + Sync),
        cancel: &AtomicBool,
    ) -> Result<Fit, Error> {
        let selection = Selection::screenful(&self.manifest.variables);
        if let Start::Finished(mut stored) = self.start {
            stored.manifest.settings.threads = self.manifest.settings.threads;
            let draws =
                stored.draws(&selection.watched.0, self.manifest.settings.threads, cancel)?;
            return Ok(Fit { stored: *stored, is_stored: true, selection, draws, rows: None });
        }
        let run = |stop: &AtomicBool| {
            let shared = Shared::new(&self, selection, progress, stop);
            let mut runner = Runner::new(&self, &shared)?;
            let ending = match runner.sample() {
                Err(Error::Cancelled) if cancel.load(Ordering::Relaxed) => Ok(Ending::Interrupted),
                Err(Error::Cancelled) => Ok(Ending::TimeLimit),
                other => other,
            };
            runner.close(ending)
        };
        let Settings { threads, chains, .. } = self.manifest.settings;
        let threads = useful_threads(threads, chains, self.model.cost());
        pace::before(self.deadline, cancel, |stop| with_threads(threads, || run(stop)))
    }
}

impl Fit {
    /// How many draws after warmup were kept, over all chains.
    pub fn draws(&self) -> usize {
        self.draws.chains().len() * self.draws.length() + self.draws.left_out()
    }

    /// The summary that [`StoredRun::summary`] gives by default, without reading the folder.
    pub fn summary(&self) -> Result<Summary, Error> {
        let threads = self.stored.manifest.settings.threads;
        let options = SummaryOptions { threads, ..SummaryOptions::default() };
        let (background, cancel) = (self.stored.background(), AtomicBool::new(false));
        let Some(rows) = self.rows.clone() else {
            return Summary::new(background, &self.selection, &self.draws, &options, &cancel);
        };
        Summary::judging(
            background,
            &self.selection,
            Diagnosed { rows, draws: &self.draws },
            &options,
        )
    }
}

/// A limit that lies past the clock's range is none.
fn deadline(limit: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(limit?)
}
