//! Computing something new from each stored draw.

use std::sync::atomic::AtomicBool;

use super::{StoredChain, StoredDraw, StoredRun};
use crate::layout::Columns;
use crate::summary::ChainDraws;
use crate::{Draws, Error, parallel};

impl StoredChain {
    /// The stream from which a draw's generated quantities took their random numbers.
    pub(crate) fn stream(&self, draw: &StoredDraw) -> [u64; 2] {
        [self.own as u64, draw.iteration as u64]
    }
}

impl StoredRun {
    /// Columns of these names, whose row at each draw comes from a function that `worker` makes for
    /// each thread.
    pub(crate) fn compute<F: FnMut(&StoredChain, &StoredDraw) -> Result<Vec<f64>, Error>>(
        &self,
        names: Vec<String>,
        threads: usize,
        cancel: &AtomicBool,
        worker: impl Fn() -> F + Sync,
    ) -> Result<Draws, Error> {
        let columns = Columns(std::iter::once(0..names.len()).collect());
        let chains = parallel::map(threads, self.chains.len(), worker, |row, index| {
            let chain = &self.chains[index];
            let mut draws = ChainDraws::new(&self.manifest, &columns, chain.number);
            for draw in chain.draws()? {
                Error::unless_cancelled(cancel)?;
                let draw = draw?;
                draws.push(draw.statistics.iter().chain(&row(chain, &draw)?))?;
            }
            Ok::<_, Error>(draws)
        })?;
        Ok(Draws::new(names, chains, self.finished()))
    }

    /// The first draw of the first chain that has any, and the last of the first hundred of the
    /// last such chain: points at which the model has a density.
    pub(crate) fn points(&self) -> Result<Vec<Vec<f64>>, Error> {
        let mut points = Vec::new();
        for (chains, reach) in
            [(Vec::from_iter(&self.chains), 1), (self.chains.iter().rev().collect(), 100)]
        {
            let mut draws =
                chains.into_iter().map(|chain| chain.draws()?.take(reach).last().transpose());
            let draw = draws.find_map(Result::transpose).transpose()?;
            points.push(
                draw.ok_or_else(|| Error::content(&self.folder, "the run has no draws yet"))?
                    .position,
            );
        }
        Ok(points)
    }
}
