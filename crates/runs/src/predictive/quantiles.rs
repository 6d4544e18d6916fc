//! Where each outcome lies in its predictive distribution: the probability integral transform.
//!
//! Ties and censoring leave a range of probabilities, and a uniform draw picks one from it (Dunn and
//! Smyth, 1996). So the results are uniform under the right model, whatever the kind of outcome.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::analysis::Censoring;
use hmcc_inference::{Purpose, psis, stream};
use rand::RngExt;

use super::replicate::Replicated;
use super::spread_draws;
use crate::folder::stored::StoredRun;

/// The fewest replicates that are weighted to leave an observation out.
const MIN_WEIGHTED: usize = 100;

/// The transforms of one variable's outcomes.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantiles {
    /// One for each outcome. It is NaN for an interval.
    pub values: Vec<f64>,
    /// Whether each is predicted from the other observations alone.
    pub are_left_out: bool,
}

/// The transforms of each of a run's replicated `outcomes`.
pub fn quantiles(
    run: &StoredRun,
    outcomes: &[Replicated],
    cancel: &AtomicBool,
) -> Result<Vec<Quantiles>, Error> {
    let count = outcomes.first().map_or(0, |one| one.draws.len());
    let (mut places, mut terms) = (HashMap::new(), Vec::new());
    if count >= MIN_WEIGHTED
        && let Ok(pointwise) = run.model()?.pointwise(&run.points()?[0])
    {
        let mut evaluate = pointwise.evaluator();
        let rows = spread_draws(run, count)?.into_iter().map(|(_, draw)| evaluate(&draw.position));
        if let Ok(rows) = rows.collect::<Result<Vec<_>, _>>() {
            (places, terms) = (pointwise.names().iter().cloned().zip(0_usize..).collect(), rows);
        }
    }
    let mut rng = stream(run.manifest.settings.seed, 0, 0, Purpose::Output);
    let of_variable = |Replicated { observed, draws, censoring, .. }: &Replicated| {
        Error::unless_cancelled(cancel)?;
        let are_left_out = observed.columns.iter().all(|column| places.contains_key(column));
        let values = (0..observed.values.len()).map(|at| {
            let mut logs = vec![0.0; draws.len()];
            if are_left_out {
                logs = terms.iter().map(|row| -row[places[&observed.columns[at]]]).collect();
                psis::smooth(&mut logs, 1.0);
            }
            let (total, y) = (psis::log_sum_exp(&logs), observed.values[at]);
            let weighted =
                || draws.iter().zip(&logs).map(|(draw, log)| (draw[at], (log - total).exp()));
            let share = |holds: &dyn Fn(f64) -> bool| {
                weighted().filter(|one| holds(one.0)).map(|one| one.1).sum::<f64>()
            };
            // The outcome counts as one more replicate, which keeps the result off 0 and 1.
            let own = 1.0 / draws.len() as f64;
            let (below, through, all) =
                (share(&|x| x < y), share(&|x| x <= y), share(&|x| !x.is_nan()) + own);
            let [low, high] = match censoring[at] {
                Censoring::None => [below, through + own],
                Censoring::Right => [through, all],
                Censoring::Left => [0.0, through + own],
                Censoring::Other => [f64::NAN; 2],
            };
            (low + (high - low) * rng.random::<f64>()) / all
        });
        Ok(Quantiles { values: values.collect(), are_left_out })
    };
    outcomes.iter().map(of_variable).collect()
}
