//! The log normalising constant of a model, and Bayes factors.

pub mod factor;
mod words;

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::json::number;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::grouped;
use hmcc_compiler::analysis::{Normalisation, Unnormalised};
use hmcc_compiler::{Model, Options, Printer, interruptible};
use hmcc_inference::Settings;
use hmcc_inference::evidence::{Integral, Posterior, bridge, importance, uniform};
use hmcc_tables::inputs::Inputs;
use serde::Serialize;

use crate::folder::stored::StoredRun;
use crate::run::{Run, RunOptions};
use crate::sampling::init::try_gradient;
use crate::sampling::target::ModelTarget;
use crate::sampling::{sharing_gradients, stopped};
use crate::summary::SummaryOptions;
use crate::summary::finding::{Finding, Trust};
use crate::summary::selection::Show;
use crate::summary::verdict::Verdict;

/// The most numbers that the draws may hold, since they are kept in memory: 4 GB.
const MAX_NUMBERS: usize = 500_000_000;
/// The priors' masses are checked at this many draws of each of this many chains.
const CHECKED_DRAWS: usize = 2;
const CHECKED_CHAINS: usize = 3;

/// How the density is integrated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum EvidenceMethod {
    /// Iterated bridge sampling between a run and a normal distribution fitted to it.
    #[default]
    Bridge,
    /// Importance sampling from a heavy-tailed distribution fitted to a run.
    Importance,
    /// Points spread evenly over a box in unconstrained coordinates.
    Uniform {
        /// The least value of every coordinate.
        low: f64,
        /// The greatest.
        high: f64,
    },
}

/// What a caller may choose about [`evidence`].
#[derive(Clone, Debug, Default)]
pub struct EvidenceOptions {
    /// The method.
    pub method: EvidenceMethod,
    /// The settings of the run. Their seed also seeds the proposals, of which there are as many as
    /// draws in all.
    pub settings: Settings,
    /// The compiler's kernels and optimisations.
    pub compiler: hmcc_compiler::Settings,
    /// Where the program's `print` writes.
    pub printer: Printer,
}

/// The integral of a model's density, and whether that is the probability of its data.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    /// The name by which the model's file was given.
    pub model: String,
    /// Where the data came from.
    pub data: Vec<String>,
    /// The method.
    #[serde(flatten)]
    pub method: EvidenceMethod,
    /// The seed of the proposals.
    pub seed: u64,
    /// The logarithm of the integral.
    #[serde(serialize_with = "number")]
    pub log_evidence: f64,
    /// Its Monte Carlo standard error.
    #[serde(serialize_with = "number")]
    pub standard_error: f64,
    /// Whether the priors integrate to one. If not, this is only the integral of the density as written.
    pub is_evidence: bool,
    /// Why they do not.
    pub unnormalised: Vec<Unnormalised>,
    /// How many posterior draws were used.
    pub draws: usize,
    /// How many points were proposed.
    pub proposals: usize,
    /// How many equal weights would serve as well as theirs.
    #[serde(serialize_with = "number")]
    pub effective_proposals: f64,
    /// The least share of the proposals that holds 99% of their weight.
    #[serde(serialize_with = "number")]
    pub share_that_mattered: f64,
    /// The worst of the findings.
    pub trust: Trust,
    /// The trouble with the weights, the chains and the likelihood, worst first.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    normalisation: Normalisation,
}

/// Integrates a model's density. Unless the method is uniform, that takes a run, which is kept in
/// memory.
pub fn evidence(
    inputs: &Inputs,
    options: &EvidenceOptions,
    cancel: &AtomicBool,
) -> Result<Evidence, Error> {
    let EvidenceOptions { method, ref settings, compiler, ref printer } = *options;
    settings.validate().map_err(Error::setting)?;
    let (seed, printer) = (settings.seed, printer.clone());
    let compiling = Options { settings: compiler, seed, printer, ..Options::default() };
    let model = interruptible(cancel, || inputs.compile(&compiling))??;
    if matches!(method, EvidenceMethod::Uniform { .. }) || model.dimension() == 0 {
        return without_draws(&model, &inputs.origins, options, cancel);
    }
    require_room(settings.chains.saturating_mul(settings.draws), model.dimension())?;
    let keep = vec!["lp__".to_owned()];
    let run = RunOptions { settings: settings.clone(), compiler, keep, ..RunOptions::default() };
    let fit = Run::with_cancel(inputs, run, cancel)?.sample(&|_, _| {}, cancel)?;
    if !fit.stored.finished() {
        return Err(Error::Cancelled);
    }
    from_draws(&model, &fit.stored, fit.summary()?.verdict, options, cancel)
}

/// Integrates the density of a stored run's model, from that run's draws. Of the options' settings
/// it reads the seed and the threads, and for the uniform method the number of draws.
pub fn evidence_of_run(
    run: &StoredRun,
    options: &EvidenceOptions,
    cancel: &AtomicBool,
) -> Result<Evidence, Error> {
    if run.manifest.prior_only {
        let why = message![
            "this run left out the observations (",
            Setting::PriorOnly,
            "), so it says nothing of them"
        ];
        return Err(Error::content(&run.folder, why));
    }
    let model = interruptible(cancel, || run.model())??;
    if matches!(options.method, EvidenceMethod::Uniform { .. }) || model.dimension() == 0 {
        return without_draws(&model, &run.manifest.data, options, cancel);
    }
    require_room(run.chains().len().saturating_mul(run.manifest.kept_draws()), model.dimension())?;
    let (show, threads) = (Show::Named(vec!["lp__".to_owned()]), options.settings.threads);
    let verdict_only = SummaryOptions { show, threads, ..SummaryOptions::default() };
    let verdict = run.summarise(&verdict_only, cancel)?.0.verdict;
    from_draws(&model, run, verdict, options, cancel)
}

fn require_room(draws: usize, dimension: usize) -> Result<(), Error> {
    // Each draw also has a few numbers of its own.
    let most = MAX_NUMBERS / (dimension + 10);
    if draws > most {
        let (draws, most) = (grouped(draws), grouped(most));
        return Err(Error::setting(format!(
            "{draws} draws of this model are too many to hold in memory; the most is {most}"
        )));
    }
    Ok(())
}

fn without_draws(
    model: &Model,
    data: &[String],
    options: &EvidenceOptions,
    cancel: &AtomicBool,
) -> Result<Evidence, Error> {
    let (Settings { chains, draws, seed, .. }, (point, log_density)) =
        (&options.settings, interruptible(cancel, || try_gradient(model))??);
    let integral = match options.method {
        EvidenceMethod::Uniform { low, high } if !(low < high && (high - low).is_finite()) => {
            return Err(Error::setting("the box must be finite, with LOW below HIGH"));
        }
        EvidenceMethod::Uniform { low, high } if model.dimension() > 0 => {
            let proposals = chains.saturating_mul(*draws);
            require_room(proposals, 0)?;
            let mut target = ModelTarget::new(model).with_cancel(cancel);
            let integrate = || uniform(&mut target, [low, high], proposals, *seed, cancel);
            sharing_gradients(model, options.settings.threads, integrate).map_err(stopped)?
        }
        _ => Integral { log_value: log_density, ..Integral::default() },
    };
    let evidence = || Evidence::new(model, data, options, integral, &[point], Vec::new());
    Ok(interruptible(cancel, evidence)?)
}

fn from_draws(
    model: &Model,
    run: &StoredRun,
    verdict: Verdict,
    options: &EvidenceOptions,
    cancel: &AtomicBool,
) -> Result<Evidence, Error> {
    let mut chains = Vec::new();
    for chain in run.chains() {
        let positions = chain.draws()?.map(|draw| Ok(draw?.position));
        chains.push(positions.collect::<Result<Vec<_>, Error>>()?);
    }
    let longest = chains.iter().map(Vec::len).max().unwrap_or(0);
    chains.retain(|chain| 2 * chain.len() > longest);
    // Any chain's coordinates are valid for the draws of all.
    let adaptation = run.chains().iter().find_map(|chain| chain.adaptation().transpose());
    let Some(mut adaptation) = adaptation.transpose()?.filter(|_| longest > 0) else {
        return Err(Error::content(&run.folder, "the run has no draws after warmup"));
    };
    let recentres = adaptation.centring.is_some() || !adaptation.regions.is_empty();
    let hierarchy = interruptible(cancel, || recentres.then(|| model.hierarchy()))?.flatten();
    if crate::sampling::has_outgrown(hierarchy.as_ref(), &adaptation) {
        adaptation.centring = None;
    }
    let target = ModelTarget::new(model).with_hierarchy(hierarchy).with_cancel(cancel);
    let mut target = target.with_latent_block(Some(model.latent_block()));
    if !adaptation.fits(&mut target) {
        return Err(Error::content(&run.folder, "its adaptation is not of its model"));
    }
    let spread = |chain: &Vec<Vec<f64>>| -> Vec<_> {
        chain.iter().rev().step_by(chain.len().div_ceil(CHECKED_DRAWS)).cloned().collect()
    };
    let points: Vec<Vec<f64>> = chains.iter().take(CHECKED_CHAINS).flat_map(spread).collect();
    let draws = chains.len() * chains.iter().map(Vec::len).min().unwrap_or(0);
    let estimate = if options.method == EvidenceMethod::Bridge { bridge } else { importance };
    let posterior = Posterior { chains, adaptation };
    let integrate = || estimate(&mut target, posterior, options.settings.seed, cancel);
    let integral =
        sharing_gradients(model, options.settings.threads, integrate).map_err(stopped)?;
    let findings = words::of_chains(verdict);
    let evidence =
        || Evidence::new(model, &run.manifest.data, options, integral, &points, findings);
    Ok(Evidence { draws, ..interruptible(cancel, evidence)? })
}

impl Evidence {
    fn new(
        model: &Model,
        data: &[String],
        options: &EvidenceOptions,
        integral: Integral,
        points: &[Vec<f64>],
        mut findings: Vec<Finding>,
    ) -> Self {
        let normalisation = model.normalisation(points);
        let is_evidence = normalisation.unnormalised.is_empty();
        findings
            .extend(integral.doubts.iter().map(|&doubt| words::of_doubt(doubt, options.method)));
        if is_evidence {
            findings.extend(words::of_hand_terms(model.program(), &normalisation.by_hand));
        }
        Self {
            model: model.program().name().to_owned(),
            data: data.to_vec(),
            method: options.method,
            seed: options.settings.seed,
            log_evidence: integral.log_value,
            standard_error: integral.standard_error,
            is_evidence,
            unnormalised: normalisation.unnormalised.clone(),
            draws: 0,
            proposals: integral.proposals,
            effective_proposals: integral.effective,
            share_that_mattered: integral.mattered,
            trust: Finding::sort(&mut findings),
            findings,
            normalisation,
        }
    }
}
