//! Reading a run: its description, its inputs and its model.

pub mod chain;
mod columns;
mod copy;
mod join;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hmcc_common::access::Access;
use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_compiler::{Model, Optimisation, Options, Settings};
use hmcc_inference::Adaptation;
use hmcc_tables::inputs::source::Source;
use hmcc_tables::inputs::{Inputs, read_data};

use super::chain_files::binary::StoredDraw;
use super::{DATA, MANIFEST, OUTCOME, is_run, read_json, source_file};
use crate::folder::manifest::{Manifest, Outcome};
use crate::layout::Layout;
use chain::StoredChain;

/// A run, finished or not: one folder, the folders of a job array read as one, or a run in memory.
#[derive(Clone, Debug)]
pub struct StoredRun {
    /// Where it is. Of several folders that were named one by one, this is the first. A run in
    /// memory has the word `memory` here, for messages.
    pub folder: PathBuf,
    /// What the run set out to do. Of several folders, this is the first's, with the number of
    /// chains in all and the most draws in any.
    pub manifest: Manifest,
    /// What it did. There is none if any of it is still running, failed or was killed.
    pub outcome: Option<Outcome>,
    chains: Vec<StoredChain>,
}

/// The chains that one process ran: a whole run, or one job of an array.
#[derive(Debug)]
struct Job {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub outcome: Option<Outcome>,
    /// What stands in for the folder's files, if there are none.
    pub memory: Option<InMemory>,
}

/// The content of a run that has no folder.
#[derive(Debug)]
pub(crate) struct InMemory {
    pub inputs: Inputs,
    pub adaptation: Option<Adaptation>,
    /// Each chain's kept draws.
    pub chains: Vec<Vec<StoredDraw>>,
}

impl Job {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        fs::metadata(folder).map_err(Error::file("read", folder))?;
        if !is_run(folder) {
            let problem = format!("not a run folder, since it has no {MANIFEST}");
            return Err(Error::content(folder, problem));
        }
        let manifest = Manifest::read(folder)?;
        let path = folder.join(OUTCOME);
        let outcome =
            path.exists().then(|| read_json(&path)).transpose().map_err(|error| match error {
                Error::Content { path, problem } => Error::content(
                    &path,
                    message![problem, "; delete it, and `hmcc resume` writes it again"],
                ),
                other => other,
            })?;
        Ok(Self { folder: folder.to_owned(), manifest, outcome, memory: None })
    }
}

impl StoredRun {
    pub(crate) fn new(folder: &Path, manifest: Manifest, outcome: Option<Outcome>) -> Self {
        Self::of(Job { folder: folder.to_owned(), manifest, outcome, memory: None })
    }

    pub(crate) fn from_memory(memory: InMemory, manifest: Manifest, outcome: Outcome) -> Self {
        let (outcome, memory) = (Some(outcome), Some(memory));
        Self::of(Job { folder: "memory".into(), manifest, outcome, memory })
    }

    fn in_memory(&self) -> Option<&InMemory> {
        self.chains[0].job.memory.as_ref()
    }

    fn of(job: Job) -> Self {
        let job = Arc::new(job);
        Self {
            folder: job.folder.clone(),
            manifest: job.manifest.clone(),
            outcome: job.outcome.clone(),
            chains: job.manifest.chains().map(|own| StoredChain::new(&job, own)).collect(),
        }
    }

    /// Whether every chain made all its draws.
    pub fn finished(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.finished)
    }

    /// The chains, in the order of their numbers.
    pub fn chains(&self) -> &[StoredChain] {
        &self.chains
    }

    /// The folders that hold the chains: none, for a run in memory.
    pub fn folders(&self) -> Vec<&Path> {
        let stored = self.chains.iter().filter(|chain| chain.job.memory.is_none());
        let mut folders: Vec<&Path> = stored.map(StoredChain::folder).collect();
        folders.dedup();
        folders
    }

    /// The program and the data that the run used.
    pub fn inputs(&self) -> Result<Inputs, Error> {
        if let Some(memory) = self.in_memory() {
            return Ok(memory.inputs.clone());
        }
        let folder = self.chains[0].folder();
        let read = |index| {
            let path = folder.join(source_file(index));
            fs::read_to_string(&path).map_err(Error::file("read", &path))
        };
        let texts = (0..self.manifest.sources.len()).map(read).collect::<Result<Vec<_>, _>>()?;
        let source = Source::restore(&self.manifest.sources, &texts)?;
        let mut inputs = Inputs::new(source.with_step_limit(self.manifest.step_limit));
        // A run whose data have a missing cell can only have imputed it.
        inputs.data = read_data(&folder.join(DATA))?.imputed(true);
        (inputs.origins, inputs.coding) =
            (self.manifest.data.clone(), self.manifest.coding.clone());
        inputs.access = self.access();
        Ok(inputs)
    }

    /// Who can read the run's data.
    pub(crate) fn access(&self) -> Access {
        let mut access = self.in_memory().map(|all| all.inputs.access.clone()).unwrap_or_default();
        self.folders().into_iter().for_each(|folder| access.restrict(super::access(folder)));
        access
    }

    /// How the run's model was compiled, with the same kernels if this processor has them. The
    /// seed is part of that, since it fixes what `transformed data` draws.
    pub fn options(&self) -> Options {
        let manifest = &self.manifest;
        let kernels = manifest.kernels.parse().ok();
        let settings = kernels.and_then(|kernels| Settings::default().with_kernels(kernels));
        let without = manifest.without.iter().filter_map(|name| name.parse::<Optimisation>().ok());
        let settings = without.fold(settings.unwrap_or_default(), Settings::without);
        let (seed, prior_only) = (manifest.settings.seed, manifest.prior_only);
        Options { settings, seed, prior_only, ..Options::default() }
    }

    /// The run's model, compiled with [`options`](Self::options).
    pub fn model(&self) -> Result<Model, Error> {
        let model = self.inputs()?.compile(&self.options())?;
        self.recognise(&model)?;
        Ok(model)
    }

    /// Two points at which the model has a density: the first draw of the first chain that has
    /// any, and the last of the first hundred of the last such chain.
    pub(crate) fn points(&self) -> Result<Vec<Vec<f64>>, Error> {
        let last_of = |count| {
            move |chain: &StoredChain| match chain.draws() {
                Ok(draws) => draws.take(count).last(),
                Err(error) => Some(Err(error)),
            }
        };
        let first = self.chains.iter().find_map(last_of(1));
        let later = self.chains.iter().rev().find_map(last_of(100));
        let none = || Error::content(&self.folder, "the run has no draws yet");
        [first, later].into_iter().map(|draw| Ok(draw.ok_or_else(none)??.position)).collect()
    }

    /// Refuses a model that has other variables than the run, or another density at its first draw.
    pub(crate) fn recognise(&self, model: &Model) -> Result<(), Error> {
        let sizes = |layout: &Layout| -> Vec<_> {
            layout.0.iter().map(|one| (one.name.clone(), one.columns, one.coordinates)).collect()
        };
        let density_differs = || {
            let first = self.chains.iter().find_map(|chain| chain.draws().ok()?.next()?.ok());
            first.filter(|_| model.dimension() > 0).is_some_and(|draw| {
                let mut gradient = vec![0.0; model.dimension()];
                let again = model.workspace().log_density(&draw.position, &mut gradient);
                !again.is_ok_and(|again| same_density(again, draw.statistics[0]))
            })
        };
        if sizes(&Layout::new(model, &[])?) != sizes(&self.manifest.variables) || density_differs()
        {
            let problem = "the model or its data was changed after the run";
            return Err(Error::content(&self.folder, problem));
        }
        Ok(())
    }
}

/// Whether two log densities differ by no more than other kernels or a solver's tolerance explain.
pub(crate) fn same_density(one: f64, other: f64) -> bool {
    (one - other).abs() <= 1e-3 + 1e-6 * other.abs()
}
