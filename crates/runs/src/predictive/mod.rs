//! What a stored run predicts: leave-one-out scores, replicated outcomes, and new rows.

pub mod checks;
mod columns;
pub mod compare;
pub mod likelihood;
pub mod loo;
pub mod predict;
pub mod replicate;
mod text;

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;

use crate::folder::stored::StoredRun;
use crate::summary::finding::Trust;
use crate::summary::{Summary, SummaryOptions};

fn summary(run: &StoredRun, threads: usize, cancel: &AtomicBool) -> Result<Summary, Error> {
    Ok(run.summarise(&SummaryOptions { threads, ..SummaryOptions::default() }, cancel)?.0)
}

/// A sentence on how far a run's draws can be believed, unless they are sound.
fn trust_note(run: &StoredRun, trust: Trust) -> Option<String> {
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
