//! Fitting a model again without some observations, and scoring those.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::analysis::{Pointwise, Sums};
use hmcc_compiler::{Model, interruptible};
use hmcc_inference::evidence::bridge_of_ratios;
use hmcc_inference::{Init, Settings};
use serde::{Deserialize, Serialize};

use super::LooOptions;
use super::likelihood::{Kind, Terms};
use super::refit_chains::{Evaluate, Sampler};
use crate::folder::stored::{StoredRun, same_density};
use crate::predictive::elpd::average;
use crate::predictive::spread_draws;
use crate::sampling::{self, Structure};
use crate::summary::finding::Trust;

/// The scores of some observations under a fit to the others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refit {
    /// The log predictive density of each, or none where it is not finite.
    pub(super) elpd: Vec<Option<f64>>,
    /// Its Monte Carlo standard error, likewise.
    pub(super) mcse: Vec<Option<f64>>,
    pub(super) trust: Trust,
    /// What was wrong with the fit, unless it is sound.
    pub(super) trouble: Option<String>,
}

/// Makes one of the fits that [`CrossValidation::folds`](super::cross_validation::CrossValidation::folds)
/// lists, as another process may.
pub fn refit(
    run: &StoredRun,
    options: &LooOptions,
    fold: &[usize],
    cancel: &AtomicBool,
) -> Result<Refit, Error> {
    let terms = Terms::new(run, options.program.as_ref(), &options.outcomes, cancel)?;
    Refitter::new(&terms, options, cancel)?.refit(fold, cancel)
}

/// What all the refits of a run share.
pub(super) struct Refitter<'a> {
    terms: &'a Terms<'a>,
    /// The model's observations, if its own terms are just those.
    matched: Option<Pointwise>,
    /// That of the whole model. Any such change of coordinates is exact for a refit too.
    structure: Structure,
    settings: Settings,
    /// The mean length of the run's trajectories.
    steps: f64,
    /// Whether a refit that cannot be made is an error, rather than a note.
    is_required: bool,
}

impl<'a> Refitter<'a> {
    pub fn new(terms: &'a Terms, options: &LooOptions, cancel: &AtomicBool) -> Result<Self, Error> {
        let (run, model, own) = (terms.run, &terms.subject.model, &terms.run.manifest.settings);
        let (mut points, mut length) = (Vec::new(), 0);
        for chain in run.chains() {
            if let Some((at, last)) = chain.draws()?.enumerate().last() {
                points.push(last?.position.into_iter().map(Some).collect());
                length = length.max(at + 1);
            }
        }
        let settings = Settings {
            chains: points.len(),
            first_chain: 1,
            draws: length * own.thin,
            warmup: None,
            save_warmup: false,
            seed: own.seed.wrapping_add(options.seed),
            threads: options.threads.max(1),
            init: Init { points, ..own.init.clone() },
            ..own.clone()
        };
        let steps =
            Vec::from_iter(spread_draws(run, 200)?.iter().map(|(_, draw)| draw.statistics[4]));
        Ok(Self {
            matched: interruptible(cancel, || terms.matched())?,
            structure: sampling::prepare(model, &settings, cancel)?,
            steps: steps.iter().sum::<f64>() / steps.len() as f64,
            is_required: options.has_folds(),
            settings,
            terms,
        })
    }

    pub fn refit(&self, fold: &[usize], cancel: &AtomicBool) -> Result<Refit, Error> {
        match self.attempt(fold, cancel) {
            Err(why) if !self.is_required && !matches!(why, Error::Cancelled) => {
                let trouble = Some(why.reason());
                Ok(Refit { elpd: vec![None], mcse: vec![None], trust: Trust::Untrusted, trouble })
            }
            other => other,
        }
    }

    fn attempt(&self, fold: &[usize], cancel: &AtomicBool) -> Result<Refit, Error> {
        let (model, sums) = interruptible(cancel, || self.without(fold))??;
        let evaluator = || -> Evaluate {
            match (&sums, &self.terms.kind) {
                (Some(sums), _) => {
                    let mut evaluate = sums.evaluator();
                    Box::new(move |point| Ok(evaluate(point)?))
                }
                (None, Kind::Own(own)) => {
                    let mut evaluate = self.terms.own_evaluator(own);
                    Box::new(move |point| {
                        let all = evaluate(point, [0, 0]);
                        Ok(fold
                            .iter()
                            .map(|&at| all.get(at).map_or(0.0, |x| x.max(f64::NEG_INFINITY)))
                            .collect())
                    })
                }
                (None, Kind::Found(_)) => unreachable!("observations have their sums"),
            }
        };
        let first = fold.first().map_or(0, |&first| first as u64);
        let settings =
            Settings { seed: self.settings.seed.wrapping_add(1 + first), ..self.settings.clone() };
        let sampler =
            Sampler { model: &model, settings, scored: fold.len(), evaluator: &evaluator, cancel };
        let fit = match sampler.adapted(self.terms.run, &self.structure, self.steps)? {
            Some(fit) if fit.trust == Trust::Sound => fit,
            _ => sampler.warmed_up(&self.structure)?,
        };
        let mut scores = Vec::new();
        fit.draws.visit_columns(0..fold.len(), |chains| {
            scores.push(match fold {
                [_] => self.bridged(&chains.concat(), evaluator(), cancel)?,
                _ => average(chains),
            });
            Ok(())
        })?;
        let finite = |x: f64| x.is_finite().then_some(x);
        let (elpd, mcse) =
            scores.into_iter().map(|[elpd, mcse]| (finite(elpd), finite(mcse))).unzip();
        Ok(Refit { elpd, mcse, trust: fit.trust, trouble: fit.trouble })
    }

    /// The model without a fold, and that fold's terms unless they are an output.
    fn without(&self, fold: &[usize]) -> Result<(Model, Option<Sums>), Error> {
        let pointwise = match (&self.terms.kind, &self.matched) {
            (Kind::Found(pointwise), _) => &**pointwise,
            (_, Some(pointwise)) => pointwise,
            (Kind::Own(own), None) => {
                return Ok((self.terms.subject.model.without_terms(&own.name, fold)?, None));
            }
        };
        let (model, sums) = (pointwise.without(fold)?, pointwise.unseen(fold)?);
        // The two parts must add up to the whole.
        let point = &self.terms.run.points()?[0];
        let density = |model: &Model| model.workspace().log_density(point, &mut point.clone());
        let held: f64 = sums.evaluator()(point)?.iter().sum();
        match (density(&self.terms.subject.model), density(&model)) {
            (Ok(whole), Ok(rest)) if same_density(rest + held, whole) => Ok((model, Some(sums))),
            _ => Err(Error::content(
                &self.terms.run.folder,
                "this model's density is not the sum of its observations and its prior",
            )),
        }
    }

    /// One observation's predictive density is the ratio of the two posteriors' integrals. A bridge
    /// between their draws finds it also for an outlier, which the refit's draws alone hardly reach.
    fn bridged(
        &self,
        refitted: &[f64],
        mut evaluate: Evaluate,
        cancel: &AtomicBool,
    ) -> Result<[f64; 2], Error> {
        let mut chains = Vec::new();
        for chain in self.terms.run.chains() {
            Error::unless_cancelled(cancel)?;
            let terms = chain.draws()?.map(|draw| Ok(evaluate(&draw?.position)?[0]));
            chains.push(terms.collect::<Result<Vec<f64>, Error>>()?);
        }
        chains.retain(|chain| !chain.is_empty());
        let length = chains.iter().map(Vec::len).min().unwrap_or(0);
        chains.iter_mut().for_each(|chain| chain.truncate(length));
        let integral = bridge_of_ratios(&chains, refitted);
        Ok([integral.log_value, integral.standard_error])
    }
}

impl Terms<'_> {
    /// The model's observations, if the terms are an output that has just their log likelihoods.
    /// Leaving those out is more exact than subtracting them.
    pub fn matched(&self) -> Option<Pointwise> {
        let (Kind::Own(own), Ok(points)) = (&self.kind, self.run.points()) else { return None };
        let pointwise = self.subject.model.pointwise(&points[0]).ok()?;
        let agrees = |point: &Vec<f64>| {
            let (own, found) =
                (self.own_evaluator(own)(point, [0, 0]), pointwise.evaluator()(point));
            let near = |(a, b): (&f64, f64)| (a - b).abs() <= 1e-8 * (1.0 + a.abs());
            found.is_ok_and(|found| found.len() == own.len() && own.iter().zip(found).all(near))
        };
        points.iter().all(agrees).then_some(pointwise)
    }
}
