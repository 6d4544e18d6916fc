//! The draws of the watched columns, and what the diagnostics say of each.

use std::sync::atomic::AtomicBool;

use hmcc_inference::diagnostics::{self, Summariser};

use super::{Selection, SummaryOptions};
use crate::layout::spelled;
use crate::{Block, Coding, Draws, Error, Layout, parallel};

/// The probabilities of the quantiles in [`Row::statistics`].
pub(super) const PROBABILITIES: [f64; 3] = [0.05, 0.5, 0.95];

/// What the draws say of one column.
#[derive(Clone, Debug)]
pub struct Row {
    /// The column's name as a program spells it, such as `a[1,2]`, or with labels: `a[Aitkin,2]`.
    pub name: String,
    /// The same name with numbers for any labels.
    pub numbered: String,
    /// The index of its variable in the [`Layout`]. `lp__` has none.
    pub variable: Option<usize>,
    /// Whether the variable is a parameter.
    pub is_parameter: bool,
    /// Whether the table shows it.
    pub printed: bool,
    /// The mean, the 5%, 50% and 95% quantiles and the diagnostics, with NaN for undefined.
    pub statistics: diagnostics::Summary,
    /// The quantiles at [`SummaryOptions::quantiles`].
    pub quantiles: Vec<f64>,
    /// Whether it is constant, as a derived quantity or a correlation matrix's diagonal may be.
    pub fixed: bool,
    /// Its place among the columns of the [`Draws`]. `lp__` has none.
    pub(super) column: Option<usize>,
}

impl Row {
    /// The lesser of its bulk and tail ESS.
    pub(crate) fn least_ess(&self) -> f64 {
        self.statistics.ess_bulk.min(self.statistics.ess_tail)
    }
}

impl Draws {
    /// Each chain's draws for a row of the summary that was made of these draws.
    pub(crate) fn of(&self, row: &Row) -> Result<Vec<Vec<f64>>, Error> {
        row.column.map_or_else(|| self.statistic("lp__"), |index| self.column(index))
    }
}

/// Everything that the verdict and the advice go by.
pub(crate) struct Diagnosed<'a> {
    /// `lp__`, then every parameter's columns and the other printed ones.
    pub rows: Vec<Row>,
    /// The watched columns, in the chains that [`diagnostics::Summary::still_chains`] indexes.
    pub draws: &'a Draws,
}

impl<'a> Diagnosed<'a> {
    pub(crate) fn new(
        layout: &Layout,
        coding: &Coding,
        selection: &Selection,
        watched: &'a Draws,
        options: &SummaryOptions,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        if watched.length() == 0 {
            return Ok(Self { rows: Vec::new(), draws: watched });
        }
        let ends: Vec<usize> = layout.ranges().map(|(_, all)| all.end).collect();
        let place = |output| (ends.partition_point(|&end| end <= output), output);
        let places: Vec<(usize, usize)> = selection.watched.indices().map(place).collect();
        let describe = |summariser: &mut Summariser, index: usize| {
            Error::unless_cancelled(cancel)?;
            let column = index.checked_sub(1);
            let place = column.map(|own| places[own]);
            let variable = place.map(|(variable, _)| &layout.0[variable]);
            let draws =
                column.map_or_else(|| watched.statistic("lp__"), |at| watched.column(at))?;
            let mut statistics = summariser.summarise(&draws);
            // Only where a parameter has as many coordinates as columns must every column move.
            let is_free = variable.is_some_and(|one| one.coordinates == one.columns);
            let fixed = !is_free && (statistics.constant || differ_by_rounding(&draws));
            if fixed {
                (statistics.sd, statistics.mcse, statistics.rhat) = (0.0, f64::NAN, f64::NAN);
                (statistics.ess_bulk, statistics.ess_tail) = (f64::NAN, f64::NAN);
            }
            Ok(Row {
                name: column.map_or("lp__".to_owned(), |own| coding.spell(&watched.names()[own])),
                numbered: column.map_or("lp__".to_owned(), |own| spelled(&watched.names()[own])),
                variable: place.map(|(variable, _)| variable),
                is_parameter: variable.is_some_and(|one| one.block == Block::Parameters),
                printed: place.is_none_or(|(_, output)| selection.printed.contains(output)),
                quantiles: statistics.quantiles.split_off(PROBABILITIES.len()),
                statistics,
                fixed,
                column,
            })
        };
        let summariser = || Summariser::new(&[&PROBABILITIES, &options.quantiles[..]].concat());
        let rows =
            parallel::map::<_, _, Error>(options.threads, 1 + places.len(), summariser, describe)?;
        Ok(Self { rows, draws: watched })
    }
}

/// A correlation matrix's diagonal is a sum of squares, and so is 1 only to the last few bits.
fn differ_by_rounding(chains: &[Vec<f64>]) -> bool {
    let first = chains[0][0];
    let slack = 64.0 * f64::EPSILON * first.abs();
    first.is_finite() && chains.iter().flatten().all(|x| (x - first).abs() <= slack)
}
