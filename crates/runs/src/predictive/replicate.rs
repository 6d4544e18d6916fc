//! A run's outcomes beside a few replicates of them, for checks and plots.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::analysis::{Censoring, Observed};

use super::spread_draws;
use crate::folder::stored::StoredRun;

/// Outcomes, and data sets that the model simulates in their place.
#[derive(Clone, Debug, PartialEq)]
pub struct Replicated {
    /// The outcomes.
    pub observed: Observed,
    /// Whether each is censored.
    pub censoring: Vec<Censoring>,
    /// For each of the chosen draws, a value for each of them. One that cannot be drawn is NaN.
    pub draws: Vec<Vec<f64>>,
    /// What a user should know of the model's replicates, such as that they are not censored.
    pub notes: Vec<String>,
}

/// The outcomes that a run's model observes, or the reason why they cannot be told.
pub fn observed(run: &StoredRun) -> Result<Vec<Observed>, Error> {
    Ok(run.model()?.observed(&run.points()?[0])?)
}

/// Replicates the outcomes at up to `draws` of a run's draws, evenly spread over its chains. They
/// are the replicates that [`predict`](crate::predictive::predict::predict) gives at those draws.
pub fn replicate(
    run: &StoredRun,
    draws: usize,
    cancel: &AtomicBool,
) -> Result<Vec<Replicated>, Error> {
    replicate_by_size(run, |_| draws, cancel)
}

/// Like [`replicate`], where `draws` chooses how many from the number of outcomes.
pub fn replicate_by_size(
    run: &StoredRun,
    draws: impl FnOnce(usize) -> usize,
    cancel: &AtomicBool,
) -> Result<Vec<Replicated>, Error> {
    let replicates = run.model()?.replicates(&run.points()?[0])?;
    let mut censoring = replicates.censoring().iter().copied();
    let empty = |observed: &Observed| Replicated {
        observed: observed.clone(),
        censoring: censoring.by_ref().take(observed.columns.len()).collect(),
        draws: Vec::new(),
        notes: replicates.notes().to_vec(),
    };
    let mut all: Vec<Replicated> = replicates.observed().iter().map(empty).collect();
    let (draws, mut sample) = (draws(replicates.censoring().len()), replicates.sampler());
    for (chain, draw) in spread_draws(run, draws)? {
        Error::unless_cancelled(cancel)?;
        let mut row = sample(&draw.position, chain.seed(), chain.stream(&draw)).0.into_iter();
        for one in &mut all {
            one.draws.push(row.by_ref().take(one.observed.columns.len()).collect());
        }
    }
    Ok(all)
}
