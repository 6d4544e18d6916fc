//! Leave-one-out cross-validation by Pareto-smoothed importance sampling.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::json::{number, numbers};
use hmcc_compiler::analysis::Outcomes;
use hmcc_inference::psis;
use serde::Serialize;

use super::likelihood::{LOG_LIK, LogLikelihood, Origin, log_likelihood};
use super::{summary, trust_note};
use crate::folder::stored::StoredRun;
use crate::summary::Summary;
use crate::summary::finding::Trust;
use crate::summary::rows::Row;

/// The most of `p_loo` that unreliable observations may account for. An observation's part is how
/// far leaving it out lowers its score, and its Pareto k says that this may be much too little. So
/// they are harmless only if it is small: one that has a parameter to itself shows about 0.8.
pub(super) const MOST_UNRELIABLE_P_LOO: f64 = 0.5;

/// How well a model predicts each observation from the others.
#[derive(Clone, Debug, Serialize)]
pub struct Loo {
    /// The run's folder.
    pub run: String,
    /// The model's file.
    pub model: String,
    /// Where the pointwise terms come from.
    pub origins: Vec<Origin>,
    /// How many observations there are.
    pub observations: usize,
    /// How many draws were used, over all chains.
    pub draws: usize,
    /// The draws' effective sample size over their number, which sets the length of the tails.
    pub r_eff: f64,
    /// The expected log predictive density, summed over the observations. Higher is better.
    pub elpd_loo: f64,
    /// Its standard error.
    pub se: f64,
    /// The effective number of parameters.
    pub p_loo: f64,
    /// The Pareto k above which an observation's estimate is unreliable.
    #[serde(serialize_with = "number")]
    pub k_threshold: f64,
    /// How many observations are above it.
    pub unreliable: usize,
    /// Their part of `p_loo`.
    pub unreliable_p_loo: f64,
    /// The figures of each observation.
    pub pointwise: PointwiseLoo,
    /// The worse of the verdicts on the draws and on the observations. Unreliable observations call
    /// for caution, and for distrust if their part of `p_loo` is over 0.5.
    pub trust: Trust,
    /// What a user should know, a sentence each.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(super) outcomes: Outcomes,
}

/// The leave-one-out figures of each observation.
#[derive(Clone, Debug, Serialize)]
pub struct PointwiseLoo {
    /// Their names, as in `y[3]`.
    pub names: Vec<String>,
    /// The log predictive density of each, given the others.
    pub elpd_loo: Vec<f64>,
    /// The shape of the tail of each one's importance ratios.
    #[serde(serialize_with = "numbers")]
    pub pareto_k: Vec<f64>,
}

/// Estimates how well a run's model predicts each observation when that is left out.
///
/// It fails, and names the line, for a model whose observations cannot be taken apart.
pub fn loo(run: &StoredRun, threads: usize, cancel: &AtomicBool) -> Result<Loo, Error> {
    if run.manifest.prior_only {
        let problem =
            "this run has draws of the prior alone, and leave-one-out needs the posterior";
        return Err(Error::content(&run.folder, problem));
    }
    let LogLikelihood { origins, draws, notes, outcomes } = log_likelihood(run, threads, cancel)?;
    let summary = summary(run, threads, cancel)?;
    let (count, r_eff) = (draws.chains().len() * draws.length(), efficiency(run, &summary));
    let names: Vec<String> =
        draws.names().iter().map(|name| run.manifest.coding.spell(name)).collect();
    let each = draws.map_columns(
        threads,
        cancel,
        || (),
        |(), index, chains| {
            let terms = chains.concat();
            match terms.iter().find(|term| !term.is_finite()) {
                None => Ok(psis::leave_out(&terms, r_eff)),
                Some(term) => {
                    let (name, term) = (&names[index], term.to_string().to_lowercase());
                    let problem = format!("the log likelihood of `{name}` is {term} at some draws");
                    Err(Error::content(&run.folder, problem))
                }
            }
        },
    )?;
    let (elpd, pareto_k): (Vec<f64>, Vec<f64>) =
        each.iter().map(|one| (one.elpd, one.pareto_k)).unzip();
    let k_threshold = psis::k_threshold(count);
    let unreliable = || each.iter().filter(|one| one.pareto_k > k_threshold);
    let unreliable_p_loo = unreliable().fold(0.0, |sum, one| sum + one.lpd - one.elpd);
    let own = match unreliable().count() {
        0 => Trust::Sound,
        _ if unreliable_p_loo <= MOST_UNRELIABLE_P_LOO => Trust::Caution,
        _ => Trust::Untrusted,
    };
    Ok(Loo {
        run: run.folder.to_string_lossy().into_owned(),
        model: run.manifest.model().to_owned(),
        origins,
        observations: names.len(),
        draws: count,
        r_eff,
        elpd_loo: elpd.iter().sum(),
        se: standard_error(&elpd),
        p_loo: each.iter().map(|one| one.lpd - one.elpd).sum(),
        k_threshold,
        unreliable: unreliable().count(),
        unreliable_p_loo,
        pointwise: PointwiseLoo { names, elpd_loo: elpd, pareto_k },
        trust: own.max(summary.verdict.trust),
        notes: notes.into_iter().chain(trust_note(run, summary.verdict.trust)).collect(),
        outcomes,
    })
}

/// The standard error of the sum of some terms, with their variance taken over `n` as in ArviZ.
pub(super) fn standard_error(terms: &[f64]) -> f64 {
    let mean = terms.iter().sum::<f64>() / terms.len() as f64;
    terms.iter().map(|term| (term - mean).powi(2)).sum::<f64>().sqrt()
}

/// As in ArviZ: the mean relative efficiency of the outputs but `log_lik`, and one for one chain.
fn efficiency(run: &StoredRun, summary: &Summary) -> f64 {
    let variables = &run.manifest.variables.0;
    let counts = |row: &&Row| row.variable.is_some_and(|at| variables[at].name != LOG_LIK);
    let draws = (summary.chains.len() * summary.draws) as f64;
    let relative =
        |row: &Row| if row.statistics.constant { 1.0 } else { row.statistics.ess_mean / draws };
    let mut each: Vec<f64> = summary.rows.iter().filter(counts).map(relative).collect();
    each.retain(|one| one.is_finite());
    if each.is_empty() || run.chains().len() < 2 {
        return 1.0;
    }
    each.iter().sum::<f64>() / each.len() as f64
}
