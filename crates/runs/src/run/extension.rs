//! When a run that was given no length goes on by itself.
//!
//! It does so only for trouble that more draws cure. The lengths follow from the draws alone.

use hmcc_common::words::{counted, grouped};

use crate::summary::Summary;
use crate::summary::finding::Check;

/// The run doubles its length, up to this many times the first.
pub(super) const MOST_MULTIPLE: usize = 8;
/// The least ESS that the first length must give, and each further such length must add. Chains that
/// really disagree have an ESS that does not grow, and so they stop.
const LEAST_ESS: f64 = 20.0;

/// The next length of chains that have each made `draws` transitions, if they are to go on.
pub(super) fn next(summary: &Summary, draws: usize, most: usize) -> Option<usize> {
    let checks = || summary.verdict.findings.iter().map(|finding| finding.check);
    let is_too_few = |check| matches!(check, Some(Check::Ess | Check::Rhat));
    // These only say why the chains are slow, and they stay in the verdict.
    let explains = |check| matches!(check, Some(Check::Energy | Check::Irreversible));
    let is_curable =
        checks().any(is_too_few) && checks().all(|check| is_too_few(check) || explains(check));
    let least = summary.rows.iter().map(|row| row.least_ess()).fold(f64::INFINITY, f64::min);
    let is_growing = least >= LEAST_ESS * (MOST_MULTIPLE as f64 * draws as f64 / most as f64);
    (is_curable && is_growing && draws < most).then(|| most.min(draws.saturating_mul(2)))
}

/// What to say of a run that went on, if it did.
pub(super) fn note(draws: usize, most: usize) -> Option<String> {
    let first = most / MOST_MULTIPLE;
    (draws > first).then(|| {
        format!(
            "{} in each chain gave too few effective draws, so the run went on to {}.",
            counted(first, "draw"),
            grouped(draws)
        )
    })
}
