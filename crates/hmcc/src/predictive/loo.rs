//! Leave-one-out cross-validation by Pareto-smoothed importance sampling.

use std::sync::atomic::AtomicBool;

use hmcc_compiler::analysis::Outcomes;
use hmcc_inference::diagnostics::relative_efficiency;
use hmcc_inference::psis;
use serde::Serialize;

use super::likelihood::LOG_LIK;
use super::{LogLikelihood, Origin, log_likelihood, trust};
use crate::json::{number, numbers};
use crate::{Error, StoredRun, Trust, parallel};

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
    /// The figures of each observation.
    pub pointwise: PointwiseLoo,
    /// The worse of the verdict on the draws, and a caution if any observation is unreliable.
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
    let LogLikelihood { origins, draws, outcomes } = log_likelihood(run, threads, cancel)?;
    let (count, r_eff) = (draws.chains().len() * draws.length(), efficiency(run, threads, cancel)?);
    let names: Vec<String> =
        draws.names().iter().map(|name| run.manifest.coding.spell(name)).collect();
    let each = parallel::map(
        threads,
        names.len(),
        || (),
        |(), index| {
            Error::unless_cancelled(cancel)?;
            let terms = draws.column(index)?.concat();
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
    let unreliable = pareto_k.iter().filter(|&&k| k > k_threshold).count();
    let (trust, note) = trust(run, threads, cancel)?;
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
        unreliable,
        pointwise: PointwiseLoo { names, elpd_loo: elpd, pareto_k },
        trust: if unreliable > 0 { trust.max(Trust::Caution) } else { trust },
        notes: note.into_iter().collect(),
        outcomes,
    })
}

/// The standard error of the sum of some terms, with their variance taken over `n` as in ArviZ.
pub(super) fn standard_error(terms: &[f64]) -> f64 {
    let mean = terms.iter().sum::<f64>() / terms.len() as f64;
    terms.iter().map(|term| (term - mean).powi(2)).sum::<f64>().sqrt()
}

/// As in ArviZ: the mean relative efficiency of the outputs but `log_lik`, and one for one chain.
fn efficiency(run: &StoredRun, threads: usize, cancel: &AtomicBool) -> Result<f64, Error> {
    if run.chains().len() < 2 {
        return Ok(1.0);
    }
    let variables = run.manifest.variables.ranges().filter(|(one, _)| one.name != LOG_LIK);
    let draws = run.draws(&variables.map(|(_, at)| at).collect::<Vec<_>>(), threads, cancel)?;
    let mut each = parallel::map(
        threads,
        draws.names().len(),
        || (),
        |(), index| {
            Error::unless_cancelled(cancel)?;
            Ok::<_, Error>(relative_efficiency(&draws.column(index)?))
        },
    )?;
    each.retain(|one| one.is_finite());
    Ok(if each.is_empty() { 1.0 } else { each.iter().sum::<f64>() / each.len() as f64 })
}
