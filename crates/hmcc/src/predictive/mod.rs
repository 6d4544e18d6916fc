//! What a stored run predicts: leave-one-out scores, replicated outcomes, and new rows.

mod checks;
mod columns;
mod compare;
mod likelihood;
mod loo;
mod predict;
mod replicate;
mod text;

use std::sync::atomic::AtomicBool;

pub use checks::ReplicateCheck;
pub use compare::{Comparison, Ranked, compare};
pub use likelihood::{LogLikelihood, Origin, log_likelihood};
pub use loo::{Loo, PointwiseLoo, loo};
pub use predict::{PredictOptions, Predicted, PredictedRow, Prediction, predict};
pub use replicate::{Replicated, observed, replicate};

use crate::{Error, StoredRun, SummaryOptions, Trust};

/// How far a run's draws can be believed, and a sentence that says so unless they are sound.
fn trust(
    run: &StoredRun,
    threads: usize,
    cancel: &AtomicBool,
) -> Result<(Trust, Option<String>), Error> {
    let options = SummaryOptions { threads, ..SummaryOptions::default() };
    let (trust, folder) = (run.summarise(&options, cancel)?.0.verdict.trust, run.folder.display());
    let note = match trust {
        Trust::Sound => None,
        Trust::Caution => {
            Some(format!("The run in {folder} has cautions; `hmcc summary` gives them."))
        }
        Trust::Untrusted => Some(format!(
            "Do not trust these numbers, since the draws in {folder} must not be trusted; \
             `hmcc summary` says why."
        )),
    };
    Ok((trust, note))
}
