//! The limits on a column's R-hat and ESS.

use hmcc_inference::diagnostics::{ess_limit, rhat_limit};

use super::finding::Trust;
use super::rows::Row;

/// The R-hat over which one of a few columns calls for caution.
pub(crate) const RHAT_CAUTION: f64 = 1.01;
/// The R-hat over which a column is not trusted, among any number of them.
pub(crate) const RHAT_UNTRUSTED: f64 = 1.05;
/// Likewise for an effective sample size.
pub(crate) const ESS_CAUTION: f64 = 400.0;
pub(crate) const ESS_UNTRUSTED: f64 = 100.0;
/// The most columns that get no allowance for chance.
const FEW_COLUMNS: f64 = 100.0;

/// Where caution begins for one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// The greatest R-hat that is sound.
    pub rhat: f64,
    /// The least effective sample size that is sound.
    pub ess: f64,
}

impl Limits {
    pub(super) const AMONG_FEW: Self = Self { rhat: RHAT_CAUTION, ess: ESS_CAUTION };

    /// The limits that so many columns break by chance no more often than a few break theirs.
    fn among(columns: usize, chains: usize, draws: usize) -> Self {
        let rarer = columns as f64 / FEW_COLUMNS;
        Self {
            rhat: rhat_limit(RHAT_CAUTION, rarer, chains, draws).min(RHAT_UNTRUSTED),
            ess: ess_limit(ESS_CAUTION, rarer).max(ESS_UNTRUSTED),
        }
    }
}

/// Sets each row's limits. A column is judged among those of all the variables that are no larger
/// than its own, so a long vector does not loosen the limits of the scale that governs it. Columns
/// that have no R-hat cannot fail by chance, and do not count.
pub(super) fn allow_for_chance(rows: &mut [Row], chains: usize, draws: usize) {
    let size = |rows: &[Row]| rows.iter().filter(|row| !row.statistics.rhat.is_nan()).count();
    let variables = rows.chunk_by_mut(|a, b| a.variable == b.variable);
    let mut variables: Vec<_> = variables.map(|rows| (size(rows), rows)).collect();
    variables.sort_by_key(|variable| variable.0);
    let mut columns = 0;
    for alike in variables.chunk_by_mut(|a, b| a.0 == b.0) {
        columns += alike.len() * alike[0].0;
        let limits = Limits::among(columns, chains, draws);
        alike.iter_mut().flat_map(|one| &mut *one.1).for_each(|row| row.limits = limits);
    }
}

impl Row {
    /// What its limits say of its R-hat.
    pub fn trust_in_rhat(&self) -> Trust {
        let rhat = self.statistics.rhat;
        trust(rhat > self.limits.rhat, rhat > RHAT_UNTRUSTED)
    }

    /// What its limits say of one of its effective sample sizes.
    pub fn trust_in_ess(&self, ess: f64) -> Trust {
        trust(ess < self.limits.ess, ess < ESS_UNTRUSTED)
    }
}

fn trust(is_doubtful: bool, is_grave: bool) -> Trust {
    match (is_doubtful, is_grave) {
        (_, true) => Trust::Untrusted,
        (true, _) => Trust::Caution,
        _ => Trust::Sound,
    }
}
