//! Comparing models by their leave-one-out scores on the same outcomes.

use std::path::Path;

use hmcc_common::error::Error;
use serde::Serialize;

use super::Loo;
use crate::predictive::elpd::standard_error;
use crate::summary::finding::Trust;

/// Runs in the order of their scores.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The best comes first.
    pub runs: Vec<Ranked>,
    /// The worst of theirs.
    pub trust: Trust,
}

/// One run of a comparison.
#[derive(Clone, Debug, Serialize)]
pub struct Ranked {
    /// Its own figures.
    #[serde(flatten)]
    pub loo: Loo,
    /// Its `elpd_loo` less that of the best, so zero or negative.
    pub elpd_diff: f64,
    /// The standard error of that difference, from the observations in pairs.
    pub se_diff: f64,
}

pub(super) fn require_same_outcomes(loos: &[&Loo]) -> Result<(), Error> {
    for (at, other) in loos.iter().enumerate() {
        for one in &loos[..at] {
            if let Some(why) = one.outcomes.difference(&other.outcomes) {
                let [ours, theirs] = [one, other].map(|loo| loo.terms());
                let problem = format!(
                    "cannot be compared with {0}, since that needs the same outcomes: {why}\n  \
                     {0}: {ours}\n  {1}: {theirs}",
                    one.run, other.run
                );
                return Err(Error::content(Path::new(&other.run), problem));
            }
        }
    }
    Ok(())
}

/// Ranks runs, unless they were scored on different outcomes or folds.
pub fn compare(mut loos: Vec<Loo>) -> Result<Comparison, Error> {
    require_same_outcomes(&Vec::from_iter(&loos))?;
    let folds = |loo: &Loo| loo.folds.map(|_| loo.pointwise.refit.clone());
    if loos.iter().any(|loo| folds(loo) != folds(&loos[0])) {
        return Err(Error::setting("runs can be compared only on the same folds"));
    }
    loos.sort_by(|a, b| b.elpd_loo.total_cmp(&a.elpd_loo));
    let best = loos.first().ok_or_else(|| Error::setting("there is no run to compare"))?;
    let best = best.pointwise.elpd_loo.clone();
    let trust = loos.iter().map(|one| one.trust).fold(Trust::Sound, Trust::max);
    let ranked = |loo: Loo| {
        let differences: Vec<f64> =
            loo.pointwise.elpd_loo.iter().zip(&best).map(|(a, b)| a - b).collect();
        let se_diff = standard_error(&differences, &loo.groups);
        Ranked { loo, elpd_diff: differences.iter().sum(), se_diff }
    };
    Ok(Comparison { runs: loos.into_iter().map(ranked).collect(), trust })
}
