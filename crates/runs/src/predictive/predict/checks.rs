//! Statistics of whole replicated data sets, beside those of the outcomes.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::json::number;
use hmcc_compiler::analysis::Observed;
use hmcc_inference::diagnostics::{Summariser, unit};
use serde::Serialize;

use super::Predicted;
use crate::draws::Draws;

const STATISTICS: [&str; 4] = ["mean", "sd", "min", "max"];

/// One statistic of an outcome variable, as observed and over its replicates.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ReplicateCheck {
    /// Such as `mean(y)`.
    pub name: String,
    /// Its value in the data.
    #[serde(serialize_with = "number")]
    pub observed: f64,
    /// Its 5% quantile over the replicates.
    #[serde(serialize_with = "number")]
    pub q5: f64,
    /// Its median.
    #[serde(serialize_with = "number")]
    pub q50: f64,
    /// Its 95% quantile.
    #[serde(serialize_with = "number")]
    pub q95: f64,
}

/// The statistics of one data set so far, by Welford's updates.
#[derive(Clone, Copy, Default)]
struct Running {
    count: f64,
    mean: f64,
    squares: f64,
    extremes: Option<(f64, f64)>,
}

impl Running {
    fn add(&mut self, x: f64) {
        let gap = x - self.mean;
        self.count += 1.0;
        self.mean += gap / self.count;
        self.squares += gap * (x - self.mean);
        let (least, most) = self.extremes.unwrap_or((x, x));
        self.extremes = Some((least.min(x), most.max(x)));
    }

    /// A data set with a NaN has none.
    fn statistics(&self) -> [f64; STATISTICS.len()] {
        let extremes = self.extremes.filter(|_| !self.mean.is_nan());
        let (least, most) = extremes.unwrap_or((f64::NAN, f64::NAN));
        [self.mean, (self.squares / (self.count - 1.0)).sqrt(), least, most]
    }
}

/// The checks of each of the `variables` that is a replicate of several outcomes.
pub fn checks(
    draws: &Draws,
    variables: &[Predicted],
    outcomes: &[Observed],
    cancel: &AtomicBool,
) -> Result<Vec<ReplicateCheck>, Error> {
    let (mut checks, mut summariser) = (Vec::new(), Summariser::new(&[0.05, 0.5, 0.95]));
    for outcome in outcomes.iter().filter(|one| one.values.len() > 1) {
        let Some(variable) = variables.iter().find(|one| one.name == outcome.name) else {
            continue;
        };
        // In this unit the squares stay in range. Outcomes that are all zero do not suggest one.
        let unit =
            if outcome.values.iter().all(|&y| y == 0.0) { 1.0 } else { unit(&outcome.values) };
        let mut observed = Running::default();
        outcome.values.iter().for_each(|&y| observed.add(y / unit));
        let mut replicates = vec![Running::default(); draws.count()];
        draws.visit_columns(variable.columns.clone(), |chains| {
            for (replicates, chain) in replicates.chunks_mut(draws.length().max(1)).zip(chains) {
                replicates.iter_mut().zip(chain).for_each(|(one, y)| one.add(y / unit));
            }
            Error::unless_cancelled(cancel)
        })?;
        for (at, statistic) in STATISTICS.into_iter().enumerate() {
            let values: Vec<f64> =
                replicates.iter().map(|one| one.statistics()[at] * unit).collect();
            let quantiles = summariser.estimate(&[values]).quantiles;
            let [q5, q50, q95] = [0, 1, 2].map(|at| quantiles[at]);
            let (name, observed) =
                (format!("{statistic}({})", outcome.name), observed.statistics()[at] * unit);
            checks.push(ReplicateCheck { name, observed, q5, q50, q95 });
        }
    }
    Ok(checks)
}
