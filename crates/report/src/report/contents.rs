//! Which columns the report has, and which of them most need to be seen.

use std::collections::HashMap;

use hmcc_common::error::Error;
use hmcc_runs::draws::Draws;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::layout::{Block, Variable};
use hmcc_runs::summary::Summary;
use hmcc_runs::summary::finding::Trust;
use hmcc_runs::summary::rows::Row;
use hmcc_runs::summary::selection::Show;

use crate::plot::shortened;

/// How many columns get plots of their chains, by default and when the user has chosen.
const FEATURED: [usize; 2] = [12, 24];
/// The most elements of a derived variable that is shown unasked.
const MAX_DERIVED: usize = 1000;

pub(super) struct Contents<'a> {
    pub run: &'a StoredRun,
    pub summary: &'a Summary,
    /// The draws of the summary, with the sampler's statistics.
    pub draws: &'a Draws,
    /// `lp__`, then each variable of which the report has any column.
    pub groups: Vec<Group<'a>>,
    /// Whether the user chose the columns.
    pub is_chosen: bool,
}

pub(super) struct Group<'a> {
    /// `lp__` has none.
    pub variable: Option<&'a Variable>,
    pub columns: Vec<Column<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    pub row: &'a Row,
    draws: &'a Draws,
}

/// Whether the page has all the columns of a variable that the user did not choose, and then the
/// `room` that is left. Larger derived variables mostly have an element for each observation.
fn takes_whole(variable: &Variable, room: &mut usize) -> bool {
    if variable.block == Block::Parameters {
        return true;
    }
    let fits =
        variable.kept && variable.name != "log_lik" && variable.columns <= MAX_DERIVED.min(*room);
    *room -= if fits { variable.columns } else { 0 };
    fits
}

impl<'a> Contents<'a> {
    pub fn new(run: &'a StoredRun, show: &Show, summary: &'a Summary, draws: &'a Draws) -> Self {
        let is_chosen = *show != Show::Screenful;
        let variables = &run.manifest.variables.0;
        let mut groups: Vec<Group> = [None]
            .into_iter()
            .chain(variables.iter().map(Some))
            .map(|variable| Group { variable, columns: Vec::new() })
            .collect();
        let (has_lp, mut room) = (run.manifest.variables.dimension() > 0, 2000);
        let whole: Vec<bool> = variables.iter().map(|one| takes_whole(one, &mut room)).collect();
        for row in &summary.rows {
            let column = Column { row, draws };
            let is_troubled = has_lp && column.trouble() > 1.0 || !row.statistics.mean.is_finite();
            let is_wanted = is_troubled || row.variable.is_some_and(|variable| whole[variable]);
            if row.printed || is_wanted && !is_chosen {
                groups[row.variable.map_or(0, |variable| variable + 1)].columns.push(column);
            }
        }
        groups.retain(|one| !one.columns.is_empty() && (one.variable.is_some() || has_lp));
        Self { run, summary, draws, groups, is_chosen }
    }

    pub fn columns(&self) -> impl Iterator<Item = Column<'a>> {
        self.groups.iter().flat_map(|group| group.columns.iter().copied())
    }

    /// The columns that a plot can say something about.
    pub fn varying(&self) -> Vec<Column<'a>> {
        self.columns().filter(|column| !column.row.fixed).collect()
    }

    /// The columns whose chains are plotted, worst first: the worst of all, and then the worst of
    /// each variable, so that one large variable does not hide the others.
    pub fn featured(&self) -> Vec<Column<'a>> {
        let most = FEATURED[usize::from(self.is_chosen)];
        let mut columns = in_turns(worst_first(self.varying()), most / 3);
        columns.truncate(most);
        worst_first(columns)
    }

    pub fn has_parameters(&self) -> bool {
        self.run.manifest.variables.dimension() > 0
    }

    /// Whether each draw of each chain came from a divergent transition.
    pub fn divergent(&self) -> Result<Vec<Vec<bool>>, Error> {
        let flags = |chain: Vec<f64>| chain.into_iter().map(|flag| flag > 0.0).collect();
        Ok(self.draws.statistic("divergent__")?.into_iter().map(flags).collect())
    }
}

impl Column<'_> {
    /// Its name, at a length that a page has room for.
    pub fn name(&self) -> String {
        shortened(&self.row.name, 60)
    }

    /// Each chain's draws.
    pub fn draws(&self) -> Result<Vec<Vec<f64>>, Error> {
        self.draws.of(self.row)
    }

    /// How badly it mixes. It is 1 where the verdict's caution begins.
    pub fn trouble(&self) -> f64 {
        let statistics = &self.row.statistics;
        let is_broken = !statistics.still_chains.is_empty() || !statistics.mean.is_finite();
        if self.row.is_parameter && !self.row.fixed && is_broken {
            return f64::INFINITY;
        }
        let (limits, ess) = (self.row.limits, self.row.least_ess());
        ((statistics.rhat - 1.0) / (limits.rhat - 1.0)).max(limits.ess / ess).max(0.0)
    }

    /// What the verdict's limits say of its bulk ESS, its tail ESS and its R-hat.
    pub fn trust(&self) -> [Trust; 3] {
        let (row, statistics) = (self.row, &self.row.statistics);
        let [bulk, tail] = [statistics.ess_bulk, statistics.ess_tail].map(|x| row.trust_in_ess(x));
        [bulk, tail, row.trust_in_rhat()]
    }
}

fn worst_first(mut columns: Vec<Column>) -> Vec<Column> {
    columns.sort_by(|a, b| b.trouble().total_cmp(&a.trouble()));
    columns
}

/// The first `leading` columns stay. The rest follow with each variable taken in turn, and otherwise
/// in their order.
pub(super) fn in_turns<'a>(columns: Vec<Column<'a>>, leading: usize) -> Vec<Column<'a>> {
    let mut taken = HashMap::new();
    let turn = |column: Column<'a>| {
        (*taken.entry(column.row.variable).and_modify(|count| *count += 1).or_insert(0), column)
    };
    let mut turns: Vec<(usize, Column)> = columns.into_iter().map(turn).collect();
    let leading = leading.min(turns.len());
    turns[leading..].sort_by_key(|&(turn, _)| turn);
    turns.into_iter().map(|(_, column)| column).collect()
}
