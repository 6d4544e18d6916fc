//! Columns of a stored run: read from its CSV files, or computed from its unconstrained draws.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::{Model, Options, interruptible};
use hmcc_inference::Statistics;

use super::StoredRun;
use super::chain::StoredChain;
use crate::draws::Draws;
use crate::draws::spill::ChainDraws;
use crate::folder::chain_files::binary::StoredDraw;
use crate::folder::chain_files::csv::CsvReader;
use crate::folder::{csv_file, damaged};
use crate::layout::Columns;
use crate::parallel;

impl StoredRun {
    /// The draws of some output columns, given as ascending ranges of [`Model::columns`].
    ///
    /// They come from the CSV files, unless those lack one or the run is in memory; then they are
    /// computed again from the unconstrained draws.
    pub fn draws(
        &self,
        columns: &[Range<usize>],
        threads: usize,
        cancel: &AtomicBool,
    ) -> Result<Draws, Error> {
        let (names, chains) = self.read(&Columns(columns.to_vec()), threads, cancel)?;
        Ok(Draws::new(names, chains, self.finished()))
    }

    /// The names of the `chosen` columns, and all that each chain has of them.
    pub(crate) fn read(
        &self,
        chosen: &Columns,
        threads: usize,
        cancel: &AtomicBool,
    ) -> Result<(Vec<String>, Vec<ChainDraws>), Error> {
        let layout = &self.manifest.variables;
        if !chosen.ascend_below(layout.width()) {
            let why = format!("the columns must ascend, and lie below {}", layout.width());
            return Err(Error::setting(why));
        }
        let is_in_csv = self.in_memory().is_none() && chosen.lie_in(&layout.kept());
        let compile = || interruptible(cancel, || self.model())?;
        let model = (!is_in_csv).then(compile).transpose()?;
        let read = |index: usize| {
            let chain = &self.chains[index];
            let mut draws = self.manifest.chain_draws(chain.number, chosen.len());
            let names = match &model {
                None => chain.read_csv(chosen, &mut draws, cancel)?,
                Some(model) => {
                    chain.replay(&self.seeded(model, chain)?, chosen, &mut draws, cancel)?;
                    Vec::new()
                }
            };
            Ok::<_, Error>((names, draws))
        };
        let (names, chains): (Vec<_>, _) =
            parallel::each(threads, self.chains.len(), read)?.into_iter().unzip();
        let names = match model {
            Some(model) => chosen.of(&model.columns()).cloned().collect(),
            None => names.into_iter().max_by_key(Vec::len).unwrap_or_default(),
        };
        Ok((names, chains))
    }

    /// Columns of these names, whose row at each draw comes from a function that `worker` makes for
    /// each thread.
    pub(crate) fn compute<F: FnMut(&StoredChain, &StoredDraw) -> Result<Vec<f64>, Error>>(
        &self,
        names: Vec<String>,
        threads: usize,
        cancel: &AtomicBool,
        worker: impl Fn() -> F + Sync,
    ) -> Result<Draws, Error> {
        let chains = parallel::map(threads, self.chains.len(), worker, |row, index| {
            let chain = &self.chains[index];
            let mut draws = self.manifest.chain_draws(chain.number, names.len());
            chain.compute(&mut draws, cancel, |draw| row(chain, draw)).map(|()| draws)
        })?;
        Ok(Draws::new(names, chains, self.finished()))
    }

    /// The run's model with a chain's own seed, so that its random outputs are those that it had.
    fn seeded(&self, model: &Model, chain: &StoredChain) -> Result<Model, Error> {
        if chain.seed() == self.manifest.settings.seed {
            return Ok(model.clone());
        }
        self.inputs()?.compile(&Options { seed: chain.seed(), ..self.options() })
    }
}

impl StoredChain {
    /// Returns the names of the `chosen` columns, or none if the file ends before them.
    fn read_csv(
        &self,
        chosen: &Columns,
        draws: &mut ChainDraws,
        cancel: &AtomicBool,
    ) -> Result<Vec<String>, Error> {
        let (manifest, path) = (&self.job.manifest, self.path(csv_file));
        if !self.expects(&path) {
            return Ok(Vec::new());
        }
        let (kept, lead) = (manifest.variables.kept(), Statistics::NAMES.len());
        let mut reader = CsvReader::open(&path)?;
        if manifest.saves_warmup() {
            reader.skip_warmup()?;
        }
        if reader.names.is_empty() {
            return self.require_all(&path, 0).map(|()| Vec::new());
        }
        if reader.names.len() != lead + kept.len() {
            return Err(damaged(&path, "its header does not have the model's columns"));
        }
        let outputs = kept.indices().map(|column| chosen.contains(column));
        let wanted: Vec<bool> = std::iter::repeat_n(true, lead).chain(outputs).collect();
        let mut numbers = Vec::new();
        while reader.next(&wanted, &mut numbers)? {
            Error::unless_cancelled(cancel)?;
            draws.push([&numbers[..]])?;
        }
        self.require_all(&path, draws.len())?;
        let names = reader.names.into_iter().zip(wanted).skip(lead);
        Ok(names.filter_map(|(name, wanted)| wanted.then_some(name)).collect())
    }

    fn replay(
        &self,
        model: &Model,
        chosen: &Columns,
        draws: &mut ChainDraws,
        cancel: &AtomicBool,
    ) -> Result<(), Error> {
        let (mut workspace, mut row) = (model.workspace(), vec![0.0; model.width()]);
        self.compute(draws, cancel, |draw| {
            // A failure leaves NaN in the row, as it did in the run, which counted it.
            let _ = workspace.outputs(&draw.position, self.stream(draw), &mut row);
            Ok(chosen.of(&row).copied().collect())
        })
    }

    fn compute(
        &self,
        draws: &mut ChainDraws,
        cancel: &AtomicBool,
        mut row: impl FnMut(&StoredDraw) -> Result<Vec<f64>, Error>,
    ) -> Result<(), Error> {
        for draw in self.draws()? {
            Error::unless_cancelled(cancel)?;
            let draw = draw?;
            let values = interruptible(cancel, || row(&draw))??;
            draws.push([&draw.statistics[..], &values])?;
        }
        Ok(())
    }
}
