//! A run's score by cross-validation, which starts from Pareto-smoothed importance sampling.

pub mod compare;
pub mod cross_validation;
pub mod likelihood;
pub mod refit;
mod refit_chains;
mod text;

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::json::{number, numbers};
use hmcc_common::message::Message;
use hmcc_compiler::analysis::Outcomes;
use hmcc_inference::psis;
use hmcc_tables::inputs::source::Source;
use serde::Serialize;

use crate::folder::stored::StoredRun;
use crate::predictive::edited::FittedProgram;
use crate::predictive::elpd::{relative_efficiency, standard_error};
use crate::predictive::{trust_in_draws, trust_note};
use crate::summary::finding::Trust;
use cross_validation::CrossValidation;
use likelihood::{LogLikelihood, Origin, Terms};

/// The most of `p_loo` that unreliable observations may account for. An observation's part is how
/// far leaving it out lowers its score, and its Pareto k says that this may be much too little. So
/// they are harmless only if it is small: one that has a parameter to itself shows about 0.8.
const MAX_UNRELIABLE_P_LOO: f64 = 0.5;

/// What a caller may choose about cross-validation.
#[derive(Clone, Debug, Default)]
pub struct LooOptions {
    /// An edited program with the run's density, whose `log_lik` gives the terms.
    pub program: Option<Source>,
    /// The outcomes to score, or one output that holds the terms. If none is named, that is
    /// `log_lik`, or else all the outcomes.
    pub outcomes: Vec<String>,
    /// How many folds to fit without, in place of leaving out one observation at a time.
    pub folds: Option<usize>,
    /// A data variable whose groups stay together. Without `folds`, each is a fold.
    pub by: Option<String>,
    /// The most refits for observations whose Pareto k is too high. By default it is as many as take
    /// five minutes at the run's own pace, up to 200.
    pub refits: Option<usize>,
    /// Seeds the folds and, with the run's seed, the refits.
    pub seed: u64,
    /// The most threads to use. Zero means one.
    pub threads: usize,
}

impl LooOptions {
    fn has_folds(&self) -> bool {
        self.folds.is_some() || self.by.is_some()
    }
}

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
    /// The mean of the observations' `r_eff`.
    pub r_eff: f64,
    /// How many folds there are, unless observations were left out one at a time.
    pub folds: Option<usize>,
    /// The variable whose groups the folds keep together.
    pub by: Option<String>,
    /// How often the model was fitted again.
    pub refits: usize,
    /// The expected log predictive density, summed over the observations. Higher is better.
    #[serde(serialize_with = "number")]
    pub elpd_loo: f64,
    /// Its standard error, in which the groups of `by`, or else the observations, are independent.
    #[serde(serialize_with = "number")]
    pub se: f64,
    /// The effective number of parameters.
    #[serde(serialize_with = "number")]
    pub p_loo: f64,
    /// The Pareto k above which importance sampling is unreliable.
    #[serde(serialize_with = "number")]
    pub k_threshold: f64,
    /// How many observations' estimates are unreliable, even after any refit.
    pub unreliable: usize,
    /// Their part of `p_loo`.
    #[serde(serialize_with = "number")]
    pub unreliable_p_loo: f64,
    /// The figures of each observation.
    pub pointwise: PointwiseLoo,
    /// The worse of the verdicts on the draws and on the observations. Unreliable observations call
    /// for caution, and for distrust if their part of `p_loo` is over 0.5.
    pub trust: Trust,
    /// What to try, if the budget for refits was too small.
    pub advice: Option<Message>,
    /// What a user should know, a sentence each.
    pub notes: Vec<String>,
    /// The verdict on the draws of the run and of its refits.
    #[serde(skip)]
    trust_in_draws: Trust,
    #[serde(skip)]
    outcomes: Outcomes,
    /// The observations of each group of `by`. Without that there are none.
    #[serde(skip)]
    groups: Vec<Vec<usize>>,
}

/// The leave-one-out figures of each observation.
#[derive(Clone, Debug, Serialize)]
pub struct PointwiseLoo {
    /// Their names, as in `y[3]`.
    pub names: Vec<String>,
    /// The log predictive density of each, given the others.
    #[serde(serialize_with = "numbers")]
    pub elpd_loo: Vec<f64>,
    /// The shape of the tail of each one's importance ratios.
    #[serde(serialize_with = "numbers")]
    pub pareto_k: Vec<f64>,
    /// The effective sample size of each one's likelihood over the number of draws.
    pub r_eff: Vec<f64>,
    /// The number of the refit or fold that scored each, from one.
    pub refit: Vec<Option<usize>>,
    /// Whether each one's estimate can be relied on.
    pub reliable: Vec<bool>,
    /// The log predictive density of each, given all the observations.
    #[serde(skip)]
    lpd: Vec<f64>,
}

/// Estimates how well a run's model predicts each observation when that is left out, with the usual
/// options. [`CrossValidation`] takes others.
///
/// It fails, and names the line, for a model whose observations cannot be taken apart.
pub fn loo(run: &StoredRun, threads: usize, cancel: &AtomicBool) -> Result<Loo, Error> {
    let options = LooOptions { threads, ..LooOptions::default() };
    CrossValidation::of_each(std::slice::from_ref(run), &options, cancel)?
        .remove(0)
        .run(&|_| {}, cancel)
}

impl Loo {
    fn by_importance(
        terms: &Terms,
        likelihood: LogLikelihood,
        threads: usize,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        let (run, LogLikelihood { origins, draws, notes, outcomes }) = (terms.run, likelihood);
        let trust = trust_in_draws(run, threads, cancel)?;
        let (count, FittedProgram { inputs, model }) = (draws.count(), &terms.subject);
        let names: Vec<String> =
            draws.names().iter().map(|name| inputs.coding.spell(name)).collect();
        let each = draws.map_columns(
            threads,
            cancel,
            || (),
            |(), index, chains| {
                let terms = chains.concat();
                if let Some(term) = terms.iter().find(|term| !term.is_finite()) {
                    let (name, term) = (&names[index], term.to_string().to_lowercase());
                    let problem = format!("the log likelihood of `{name}` is {term} at some draws");
                    return Err(Error::content(&run.folder, problem));
                }
                let r_eff = relative_efficiency(chains);
                Ok((psis::leave_out(&terms, r_eff), r_eff))
            },
        )?;
        let (k_threshold, (each, r_eff)): (_, (Vec<_>, Vec<f64>)) =
            (psis::k_threshold(count), each.into_iter().unzip());
        let loo = Self {
            run: run.folder.to_string_lossy().into_owned(),
            model: model.program().name().to_owned(),
            origins,
            observations: names.len(),
            draws: count,
            r_eff: r_eff.iter().sum::<f64>() / r_eff.len() as f64,
            folds: None,
            by: None,
            refits: 0,
            elpd_loo: 0.0,
            se: 0.0,
            p_loo: 0.0,
            k_threshold,
            unreliable: 0,
            unreliable_p_loo: 0.0,
            pointwise: PointwiseLoo {
                names,
                elpd_loo: each.iter().map(|one| one.elpd).collect(),
                pareto_k: each.iter().map(|one| one.pareto_k).collect(),
                r_eff,
                refit: vec![None; each.len()],
                reliable: each.iter().map(|one| one.pareto_k <= k_threshold).collect(),
                lpd: each.iter().map(|one| one.lpd).collect(),
            },
            trust,
            advice: None,
            notes: notes.into_iter().chain(trust_note(run, trust)).collect(),
            trust_in_draws: trust,
            outcomes,
            groups: Vec::new(),
        };
        Ok(loo.totalled())
    }

    /// With the totals and the verdict that the pointwise figures give.
    fn totalled(self) -> Self {
        let PointwiseLoo { elpd_loo: elpd, reliable, lpd, .. } = &self.pointwise;
        let unreliable = || (0..elpd.len()).filter(|&at| !reliable[at]);
        let unreliable_p_loo = unreliable().fold(0.0, |sum, at| sum + lpd[at] - elpd[at]);
        let own = match unreliable().count() {
            0 => Trust::Sound,
            _ if unreliable_p_loo <= MAX_UNRELIABLE_P_LOO => Trust::Caution,
            _ => Trust::Untrusted,
        };
        Self {
            elpd_loo: elpd.iter().sum(),
            se: standard_error(elpd, &self.groups),
            p_loo: lpd.iter().zip(elpd).map(|(lpd, elpd)| lpd - elpd).sum(),
            unreliable: unreliable().count(),
            unreliable_p_loo,
            trust: own.max(self.trust_in_draws),
            ..self
        }
    }
}
