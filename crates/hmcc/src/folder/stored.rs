//! Reading a run folder.

use std::fs;
use std::path::{Path, PathBuf};

use hmcc_compiler::{Model, Optimisation, Options, Settings};
use hmcc_inference::Statistics;

use super::{
    DATA, MANIFEST, OUTCOME, binary, binary_file, csv, csv_file, damaged, read_json, source_file,
};
use crate::summary::{ChainDraws, Selection};
use crate::{Error, Inputs, Layout, Manifest, Outcome, Show, Source, Summary, parallel};

/// A run folder, finished or not.
#[derive(Clone, Debug)]
pub struct StoredRun {
    /// Where it is.
    pub folder: PathBuf,
    /// What the run set out to do.
    pub manifest: Manifest,
    /// What it did. There is none if it is still running, failed or was killed.
    pub outcome: Option<Outcome>,
}

/// The names of the watched columns, and each chain's draws.
type Read = (Vec<String>, Vec<ChainDraws>);

impl StoredRun {
    /// Reads a folder's description, and none of its draws.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        fs::metadata(folder).map_err(Error::file("read", folder))?;
        if !folder.join(MANIFEST).exists() {
            return Err(Error::content(
                folder,
                format!("not a run folder, since it has no {MANIFEST}"),
            ));
        }
        let manifest = Manifest::read(folder)?;
        let path = folder.join(OUTCOME);
        let outcome = path.exists().then(|| read_json(&path)).transpose()?;
        Ok(Self { folder: folder.to_owned(), manifest, outcome })
    }

    /// Whether every chain made all its draws.
    pub fn finished(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.finished)
    }

    /// The program and the data that the run used.
    pub fn inputs(&self) -> Result<Inputs, Error> {
        let read = |index| {
            let path = self.folder.join(source_file(index));
            fs::read_to_string(&path).map_err(Error::file("read", &path))
        };
        let texts = (0..self.manifest.sources.len()).map(read).collect::<Result<Vec<_>, _>>()?;
        let mut inputs = Inputs::new(Source::restore(&self.manifest.sources, &texts)?);
        inputs.add_file(&self.folder.join(DATA))?;
        Ok(inputs)
    }

    /// The run's model, compiled as it was then if this processor allows.
    pub fn model(&self) -> Result<Model, Error> {
        let manifest = &self.manifest;
        let kernels = manifest.kernels.parse().ok();
        let settings = kernels.and_then(|kernels| Settings::default().with_kernels(kernels));
        let without = manifest.without.iter().filter_map(|name| name.parse::<Optimisation>().ok());
        let settings = without.fold(settings.unwrap_or_default(), Settings::without);
        let options = Options { settings, seed: manifest.settings.seed, ..Options::default() };
        let model = self.inputs()?.compile(&options)?;
        let sizes = |layout: &Layout| -> Vec<_> {
            layout.0.iter().map(|one| (one.name.clone(), one.columns, one.coordinates)).collect()
        };
        if sizes(&Layout::new(&model, &[])?) != sizes(&manifest.variables) {
            return Err(Error::content(
                &self.folder,
                "the model or its data was changed after the run",
            ));
        }
        Ok(model)
    }

    /// Summarises the draws. They come from the CSV files, unless those lack a variable that is
    /// needed; then they are computed again from the unconstrained draws.
    pub fn summary(&self, show: &Show, threads: usize) -> Result<Summary, Error> {
        let selection = Selection::new(&self.manifest.variables, show)?;
        let mut watched = self.manifest.variables.0.iter().zip(&selection.watched.0);
        let (names, chains) = if watched.all(|(variable, at)| variable.kept || at.is_empty()) {
            self.read_csv(&selection, threads)?
        } else {
            self.replay(&selection, threads)?
        };
        Summary::new(&self.manifest, self.outcome.as_ref(), &selection, &names, &chains, threads)
    }

    fn read_csv(&self, selection: &Selection, threads: usize) -> Result<Read, Error> {
        let (manifest, lead) = (&self.manifest, Statistics::NAMES.len());
        let width = lead + manifest.variables.kept().len();
        let variables = manifest.variables.0.iter().zip(&selection.watched.0);
        let wanted = variables
            .filter(|(variable, _)| variable.kept)
            .flat_map(|(variable, at)| (0..variable.columns).map(|column| column < at.len()));
        let chains = self.each_chain(threads, csv_file, |path, chain| {
            let mut reader = csv::Reader::open(path, manifest.saves_warmup())?;
            if reader.names.is_empty() {
                return Ok(None);
            }
            if reader.names.len() != width {
                return Err(damaged(path, "its header does not have the model's columns"));
            }
            let wanted: Vec<bool> = std::iter::repeat_n(true, lead).chain(wanted.clone()).collect();
            let (mut draws, mut numbers) =
                (ChainDraws::new(manifest, selection, chain), Vec::new());
            while reader.next(&wanted, &mut numbers)? {
                draws.push(&numbers)?;
            }
            let names = reader.names.into_iter().zip(wanted).skip(lead);
            Ok(Some((names.filter_map(|(name, wanted)| wanted.then_some(name)).collect(), draws)))
        })?;
        let (mut names, chains): (Vec<Vec<String>>, _) = chains.into_iter().unzip();
        Ok((names.pop().unwrap_or_default(), chains))
    }

    fn replay(&self, selection: &Selection, threads: usize) -> Result<Read, Error> {
        let model = self.model()?;
        let chains = self.each_chain(threads, binary_file, |path, chain| {
            let (mut workspace, mut row) = (model.workspace(), vec![0.0; model.width()]);
            let mut draws = ChainDraws::new(&self.manifest, selection, chain);
            binary::read(path, model.dimension(), |iteration, statistics, point| {
                // A failure leaves NaN in the row, as it did in the run, which counted it.
                let _ = workspace.outputs(point, [chain as u64, iteration], &mut row);
                draws.push(statistics.iter().chain(selection.watched.of(&row)))
            })?;
            Ok(Some(((), draws)))
        })?;
        let names = selection.watched.of(&model.columns()).cloned().collect();
        Ok((names, chains.into_iter().map(|((), draws)| draws).collect()))
    }

    /// Reads one file of each chain. Only a run that did not finish may lack files or draws.
    fn each_chain<T: Send>(
        &self,
        threads: usize,
        file: fn(usize) -> String,
        read: impl Fn(&Path, usize) -> Result<Option<(T, ChainDraws)>, Error> + Sync,
    ) -> Result<Vec<(T, ChainDraws)>, Error> {
        let finished = self.finished();
        let (chains, expected) = (self.manifest.chains(), self.manifest.kept_draws());
        let all = parallel::map(
            threads,
            chains.len(),
            || (),
            |(), index| {
                let chain = chains.start + index;
                let path = self.folder.join(file(chain));
                let found = if finished || path.exists() { read(&path, chain)? } else { None };
                let rows = found.as_ref().map_or(0, |(_, draws)| draws.len());
                if finished && rows != expected {
                    return Err(damaged(
                        &path,
                        format!("it has {rows} draws, and the run wrote {expected}"),
                    ));
                }
                Ok(found)
            },
        )?;
        Ok(all.into_iter().flatten().collect())
    }
}
