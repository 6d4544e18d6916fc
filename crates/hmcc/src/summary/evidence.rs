//! The draws of the watched columns, and what the diagnostics say of each.

use hmcc_inference::Statistics;
use hmcc_inference::diagnostics::{self, Summariser};

use super::{ChainDraws, Selection};
use crate::layout::spelled;
use crate::{Block, Error, Layout, parallel};

/// The probabilities of the quantiles in a [`Row`].
pub(super) const PROBABILITIES: [f64; 3] = [0.05, 0.5, 0.95];

/// What the draws say of one column.
#[derive(Clone, Debug)]
pub struct Row {
    /// The column's name as a program spells it, such as `a[1,2]`.
    pub name: String,
    /// The index of its variable in the [`Layout`]. `lp__` has none.
    pub variable: Option<usize>,
    /// Whether the variable is a parameter.
    pub is_parameter: bool,
    /// Whether the table shows it.
    pub printed: bool,
    /// The mean, the 5%, 50% and 95% quantiles and the diagnostics, with NaN for undefined.
    pub statistics: diagnostics::Summary,
    /// Whether it is constant, as a derived quantity or a correlation matrix's diagonal may be.
    pub fixed: bool,
    /// Its place among a chain's watched columns.
    pub(super) column: usize,
}

/// Everything that the verdict and the advice go by.
pub(crate) struct Evidence<'a> {
    /// `lp__`, then every parameter's columns and the other printed ones.
    pub rows: Vec<Row>,
    /// The chains that are summarised, which [`diagnostics::Summary::still_chains`] indexes.
    pub chains: Vec<&'a ChainDraws>,
    /// How many draws of each chain are summarised.
    pub length: usize,
}

impl<'a> Evidence<'a> {
    /// `names` are those of the watched columns.
    pub(super) fn new(
        layout: &Layout,
        selection: &Selection,
        names: &[String],
        chains: &'a [ChainDraws],
        threads: usize,
    ) -> Result<Self, Error> {
        let length = common_length(chains.iter().map(ChainDraws::len).collect());
        let chains = chains.iter().filter(|chain| length > 0 && chain.len() >= length).collect();
        let mut evidence = Self { rows: Vec::new(), chains, length };
        if length == 0 {
            return Ok(evidence);
        }
        let watched = selection.watched.0.iter().enumerate();
        let places: Vec<(usize, usize)> = watched
            .flat_map(|(variable, at)| (0..at.len()).map(move |element| (variable, element)))
            .collect();
        let describe = |summariser: &mut Summariser, index: usize| {
            let own = index.checked_sub(1);
            let column = own.map_or(0, |own| Statistics::NAMES.len() + own);
            let place = own.map(|own| places[own]);
            let variable = place.map(|(variable, _)| &layout.0[variable]);
            let draws = evidence.column(column)?;
            let mut statistics = summariser.summarise(&draws);
            // Only where a parameter has as many coordinates as columns must every column move.
            let is_free = variable.is_some_and(|one| one.coordinates == one.columns);
            let fixed = !is_free && (statistics.constant || differ_by_rounding(&draws));
            if fixed {
                (statistics.sd, statistics.mcse, statistics.rhat) = (0.0, f64::NAN, f64::NAN);
                (statistics.ess_bulk, statistics.ess_tail) = (f64::NAN, f64::NAN);
            }
            Ok(Row {
                name: own.map_or("lp__".to_owned(), |own| spelled(&names[own])),
                variable: place.map(|(variable, _)| variable),
                is_parameter: variable.is_some_and(|one| one.block == Block::Parameters),
                printed: place
                    .is_none_or(|(variable, element)| Some(element) < selection.printed[variable]),
                statistics,
                fixed,
                column,
            })
        };
        let summariser = || Summariser::new(&PROBABILITIES);
        evidence.rows =
            parallel::map::<_, _, Error>(threads, 1 + places.len(), summariser, describe)?;
        Ok(evidence)
    }

    /// Each chain's draws of a row's column.
    pub fn draws(&self, row: &Row) -> Result<Vec<Vec<f64>>, Error> {
        self.column(row.column)
    }

    /// Each chain's values of one of [`Statistics::NAMES`].
    pub fn statistic(&self, name: &str) -> Result<Vec<Vec<f64>>, Error> {
        self.column(
            Statistics::NAMES.iter().position(|one| *one == name).expect("a statistic's name"),
        )
    }

    fn column(&self, index: usize) -> Result<Vec<Vec<f64>>, Error> {
        let cut = |mut draws: Vec<f64>| {
            draws.truncate(self.length);
            draws
        };
        self.chains.iter().map(|chain| chain.column(index).map(cut)).collect()
    }
}

/// The chains of an unfinished run differ in length. This is the length that keeps the most draws
/// when longer chains are cut to it and shorter ones are left out.
fn common_length(mut lengths: Vec<usize>) -> usize {
    lengths.sort_unstable_by(|a, b| b.cmp(a));
    let best = lengths.into_iter().zip(1..).max_by_key(|&(length, chains)| length * chains);
    best.map_or(0, |(length, _)| length)
}

/// A correlation matrix's diagonal is a sum of squares, and so is 1 only to the last few bits.
fn differ_by_rounding(chains: &[Vec<f64>]) -> bool {
    let first = chains[0][0];
    let slack = 64.0 * f64::EPSILON * first.abs();
    first.is_finite() && chains.iter().flatten().all(|x| (x - first).abs() <= slack)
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
