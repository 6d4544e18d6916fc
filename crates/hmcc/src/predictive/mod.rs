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

use crate::{Error, StoredRun, Summary, SummaryOptions, Trust};

fn summary(run: &StoredRun, threads: usize, cancel: &AtomicBool) -> Result<Summary, Error> {
    Ok(run.summarise(&SummaryOptions { threads, ..SummaryOptions::default() }, cancel)?.0)
}

/// A sentence on how far a run's draws can be believed, unless they are sound.
fn doubt(run: &StoredRun, trust: Trust) -> Option<String> {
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
