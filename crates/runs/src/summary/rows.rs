//! What the diagnostics say of each column.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::{listed, spelled};
use hmcc_inference::diagnostics::{self, Summariser};
use hmcc_tables::inputs::coding::Coding;

use super::limits::{Limits, allow_for_chance};
use super::selection::Selection;
use super::{SummaryOptions, probabilities};
use crate::draws::Draws;
use crate::layout::{Block, Layout};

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
    /// Whether the variable is a parameter that the sampler moves, as an int is not.
    pub is_parameter: bool,
    /// Whether the table shows it.
    pub printed: bool,
    /// The mean, the 5%, 50% and 95% quantiles and the diagnostics, with NaN for undefined.
    /// That includes the `mcse` of a column that is `heavy_tailed`.
    pub statistics: diagnostics::Summary,
    /// The quantiles at [`SummaryOptions::quantiles`].
    pub quantiles: Vec<f64>,
    /// For an int parameter, each value that was drawn, in ascending order, with its share of the draws.
    pub probabilities: Vec<(i32, f64)>,
    /// Whether it is constant, as a derived quantity or a correlation matrix's diagonal may be.
    pub fixed: bool,
    /// Where caution begins for it.
    pub limits: Limits,
    /// Its place among the columns of the [`Draws`]. `lp__` has none.
    pub(super) column: Option<usize>,
}

impl Row {
    /// The lesser of its bulk and tail ESS.
    pub fn least_ess(&self) -> f64 {
        self.statistics.ess_bulk.min(self.statistics.ess_tail)
    }
}

impl Draws {
    /// Each chain's draws for a row of the summary that was made of these draws.
    pub fn of(&self, row: &Row) -> Result<Vec<Vec<f64>>, Error> {
        row.column.map_or_else(|| self.statistic("lp__"), |index| self.column(index))
    }
}

/// Everything that the verdict and the advice go by.
pub(crate) struct Diagnosed<'a> {
    /// `lp__`, then every column.
    pub rows: Vec<Row>,
    /// Their draws, in the chains that [`diagnostics::Summary::still_chains`] indexes.
    pub draws: &'a Draws,
}

impl<'a> Diagnosed<'a> {
    pub(crate) fn new(
        layout: &Layout,
        coding: &Coding,
        selection: &Selection,
        draws: &'a Draws,
        options: &SummaryOptions,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        if draws.length() == 0 {
            return Ok(Self { rows: Vec::new(), draws });
        }
        let ends: Vec<usize> = layout.ranges().map(|(_, all)| all.end).collect();
        let describe = |summariser: &mut Summariser, column: Option<usize>, chains: &[Vec<f64>]| {
            let place = column.map(|column| ends.partition_point(|&end| end <= column));
            let variable = place.map(|place| &layout.0[place]);
            let mut statistics = summariser.summarise(chains);
            withhold_mcse(&mut statistics, variable.is_some_and(|one| one.bounded));
            // Only where a parameter has as many coordinates as columns must every column move.
            let is_free = variable.is_some_and(|one| one.coordinates == one.columns);
            let fixed = !is_free && (statistics.constant || differ_by_rounding(chains));
            if fixed {
                (statistics.sd, statistics.mcse, statistics.rhat) = (0.0, f64::NAN, f64::NAN);
                (statistics.ess_bulk, statistics.ess_tail) = (f64::NAN, f64::NAN);
                statistics.heavy_tailed = false;
            }
            Row {
                name: column.map_or("lp__".to_owned(), |own| coding.spell(&draws.names()[own])),
                numbered: column.map_or("lp__".to_owned(), |own| spelled(&draws.names()[own])),
                variable: place,
                is_parameter: variable
                    .is_some_and(|one| one.block == Block::Parameters && !one.summed),
                probabilities: (variable.filter(|one| one.summed))
                    .map_or(Vec::new(), |_| probabilities::of_draws(chains)),
                printed: column.is_none_or(|column| selection.printed.contains(column)),
                quantiles: statistics.quantiles.split_off(PROBABILITIES.len()),
                statistics,
                fixed,
                limits: Limits::AMONG_FEW,
                column,
            }
        };
        let summariser = || Summariser::new(&[&PROBABILITIES, &options.quantiles[..]].concat());
        let mut rows =
            draws.map_columns(options.threads, cancel, summariser, |own, at, chains| {
                Ok(describe(own, Some(at), chains))
            })?;
        rows.insert(0, describe(&mut summariser(), None, &draws.statistic("lp__")?));
        allow_for_chance(&mut rows, draws.chains().len(), draws.length());
        Ok(Self { rows, draws })
    }
}

/// Takes the standard error from a mean that has none. A quantity with both bounds has a variance,
/// whatever its draws look like.
pub(crate) fn withhold_mcse(statistics: &mut diagnostics::Summary, is_bounded: bool) {
    statistics.heavy_tailed &= !is_bounded;
    if statistics.heavy_tailed {
        statistics.mcse = f64::NAN;
    }
}

/// The note on the columns that have no standard error, if there are any.
pub(crate) fn heavy_tails<'a>(names: impl Iterator<Item = &'a String>) -> Option<String> {
    let names: Vec<String> = names.cloned().collect();
    (!names.is_empty()).then(|| {
        format!(
            "There is no mcse for {}, whose tails are too heavy (Pareto k over 0.5). The mean and \
             sd may be far off, so use the quantiles.",
            listed(&names)
        )
    })
}

/// A correlation matrix's diagonal is a sum of squares, and so is 1 only to the last few bits.
fn differ_by_rounding(chains: &[Vec<f64>]) -> bool {
    let first = chains[0][0];
    let slack = 64.0 * f64::EPSILON * first.abs();
    first.is_finite() && chains.iter().flatten().all(|x| (x - first).abs() <= slack)
}
