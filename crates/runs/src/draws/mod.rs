//! The draws of some columns, in chains of one length.

pub(crate) mod spill;

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_inference::Statistics;

use crate::parallel;
use spill::ChainDraws;

/// How many numbers a thread reads at once, unless one column has more: 2 MiB.
const BAND: usize = 1 << 18;

/// The sampler's statistics and some output columns, for every chain. Memory stays bounded, since
/// what does not fit waits in a temporary file.
#[derive(Debug)]
pub struct Draws {
    names: Vec<String>,
    chains: Vec<ChainDraws>,
    length: usize,
    left_out: usize,
}

impl Draws {
    /// Chains that `finished` all count, and are cut to the shortest.
    pub(crate) fn new(names: Vec<String>, mut chains: Vec<ChainDraws>, finished: bool) -> Self {
        let lengths: Vec<usize> = chains.iter().map(ChainDraws::len).collect();
        let all: usize = lengths.iter().sum();
        let length =
            if finished { lengths.into_iter().min().unwrap_or(0) } else { common_length(lengths) };
        chains.retain(|chain| length > 0 && chain.len() >= length);
        Self { names, left_out: all - chains.len() * length, chains, length }
    }

    pub(crate) fn into_chains(self) -> Vec<ChainDraws> {
        self.chains
    }

    /// The output columns, as CSV files spell them.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The numbers of the chains: all of them, if the run finished.
    pub fn chains(&self) -> Vec<usize> {
        self.chains.iter().map(|draws| draws.chain).collect()
    }

    /// How many draws each chain has.
    pub fn length(&self) -> usize {
        self.length
    }

    /// How many draws there are over all the chains.
    pub fn count(&self) -> usize {
        self.chains.len() * self.length
    }

    /// How many stored draws were left out to give the chains one length.
    pub fn left_out(&self) -> usize {
        self.left_out
    }

    /// Each chain's draws of the column that has this place among the [`names`](Self::names).
    pub fn column(&self, index: usize) -> Result<Vec<Vec<f64>>, Error> {
        if index >= self.names.len() {
            return Err(Error::setting(format!("the draws have no column {index}")));
        }
        self.stored(Statistics::NAMES.len() + index)
    }

    /// Hands over some neighbouring columns in order, each as [`column`](Self::column) gives it.
    /// It is much faster than asking for each.
    pub fn visit_columns(
        &self,
        indices: Range<usize>,
        mut visit: impl FnMut(&[Vec<f64>]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if indices.end > self.names.len() {
            return Err(Error::setting(format!("the draws have no column {}", indices.end - 1)));
        }
        let (lead, width) = (Statistics::NAMES.len(), self.band_width());
        for start in indices.clone().step_by(width) {
            let band = self.band(lead + start..lead + indices.end.min(start + width))?;
            band.iter().try_for_each(|chains| visit(chains))?;
        }
        Ok(())
    }

    /// Each chain's values of one of [`Statistics::NAMES`].
    pub fn statistic(&self, name: &str) -> Result<Vec<Vec<f64>>, Error> {
        let index = Statistics::NAMES.iter().position(|one| *one == name);
        self.stored(index.ok_or_else(|| Error::setting(format!("`{name}` is no statistic")))?)
    }

    /// The results of `work` on each column's index and chains, in order. Each of the `threads`
    /// has its own `scratch` space.
    pub(crate) fn map_columns<S, R: Send>(
        &self,
        threads: usize,
        cancel: &AtomicBool,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, usize, &[Vec<f64>]) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let (count, lead) = (self.names.len(), Statistics::NAMES.len());
        let width = self.band_width().min(count / threads.max(1)).max(1);
        let bands = parallel::map(threads, count.div_ceil(width), scratch, |scratch, band| {
            Error::unless_cancelled(cancel)?;
            let (start, end) = (band * width, count.min((band + 1) * width));
            let columns = self.band(lead + start..lead + end)?.into_iter().zip(start..);
            columns
                .map(|(chains, index)| work(scratch, index, &chains))
                .collect::<Result<Vec<R>, _>>()
        })?;
        Ok(bands.into_iter().flatten().collect())
    }

    fn band_width(&self) -> usize {
        (BAND / self.count().max(1)).max(1)
    }

    fn stored(&self, index: usize) -> Result<Vec<Vec<f64>>, Error> {
        Ok(self.band(index..index + 1)?.remove(0))
    }

    /// For each of some stored columns, each chain's draws.
    fn band(&self, indices: Range<usize>) -> Result<Vec<Vec<Vec<f64>>>, Error> {
        let mut columns = vec![Vec::new(); indices.len()];
        for chain in &self.chains {
            for (column, mut draws) in columns.iter_mut().zip(chain.columns(indices.clone())?) {
                draws.truncate(self.length);
                column.push(draws);
            }
        }
        Ok(columns)
    }
}

/// The chains of an unfinished run differ in length. This is the length that keeps the most draws
/// when longer chains are cut to it and shorter ones are left out.
fn common_length(mut lengths: Vec<usize>) -> usize {
    lengths.sort_unstable_by(|a, b| b.cmp(a));
    let best = lengths.into_iter().zip(1..).max_by_key(|&(length, chains)| length * chains);
    best.map_or(0, |(length, _)| length)
}

#[cfg(test)]
mod tests {
    use super::common_length;

    #[test]
    fn an_unfinished_run_keeps_the_most_draws_that_it_can() {
        assert_eq!(common_length(vec![1000, 1000, 5, 0]), 1000);
        assert_eq!(common_length(vec![1000, 1000, 700, 650]), 650);
        assert_eq!(common_length(vec![0, 0]), 0);
    }
}
