//! What a stored run predicts: leave-one-out scores, replicated outcomes, and new rows.

pub mod covariates;
mod edited;
mod elpd;
pub mod loo;
pub mod predict;
pub mod quantiles;
pub mod replicate;

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;

use crate::folder::chain_files::binary::StoredDraw;
use crate::folder::stored::StoredRun;
use crate::folder::stored::chain::StoredChain;
use crate::summary::SummaryOptions;
use crate::summary::finding::Trust;

/// The verdict on a run's draws.
fn trust_in_draws(run: &StoredRun, threads: usize, cancel: &AtomicBool) -> Result<Trust, Error> {
    let options = SummaryOptions { threads, ..SummaryOptions::default() };
    Ok(run.summarise(&options, cancel)?.0.verdict.trust)
}

/// Up to `count` of a run's draws, evenly spread over its chains.
pub(crate) fn spread_draws(
    run: &StoredRun,
    count: usize,
) -> Result<Vec<(&StoredChain, StoredDraw)>, Error> {
    let mut stored = 0;
    for chain in run.chains() {
        stored += chain.draws()?.count();
    }
    let (wanted, mut seen, mut chosen) = (count.min(stored), 0, Vec::new());
    for chain in run.chains() {
        for draw in chain.draws()? {
            seen += 1;
            let is_chosen = seen * wanted / stored.max(1) > (seen - 1) * wanted / stored.max(1);
            chosen.extend(Some((chain, draw?)).filter(|_| is_chosen));
        }
    }
    Ok(chosen)
}

/// A sentence on how far a run's draws can be believed, unless they are sound.
pub(crate) fn trust_note(run: &StoredRun, trust: Trust) -> Option<String> {
    let folder = run.folder.display();
    match trust {
        Trust::Sound => None,
        Trust::Caution => {
            Some(format!("The run in {folder} has cautions; `hmcc summary` gives them."))
        }
        Trust::Untrusted => Some(format!(
            "Do not trust these numbers, since the draws in {folder} must not be trusted; \
             `hmcc summary` says why."
        )),
    }
}
