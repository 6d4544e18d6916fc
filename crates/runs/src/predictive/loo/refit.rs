//! Fitting a model again without some observations, and scoring those.
//!
//! The chains start from the run's last draws, with its adaptation. Only where that no longer suits
//! the posterior do they warm up again.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::analysis::{Pointwise, Sums};
use hmcc_compiler::{Model, interruptible};
use hmcc_inference::diagnostics::Summariser;
use hmcc_inference::evidence::bridge_of_ratios;
use hmcc_inference::psis::log_sum_exp;
use hmcc_inference::{
    ChainReport, ChainState, Draw, Fault, Gradients, Init, Recorder, Settings, Sink,
};
use serde::{Deserialize, Serialize};

use super::likelihood::{Kind, Terms};
use super::loo::{LooOptions, relative_efficiency};
use super::spread_draws;
use crate::draws::Draws;
use crate::draws::spill::ChainDraws;
use crate::folder::stored::StoredRun;
use crate::sampling::{self, Structure, Targets};
use crate::summary::finding::Trust;
use crate::summary::limits::{ESS, RHAT};

/// The transitions in which a chain forgets its start, and shows whether the adaptation suits.
const BURN_IN: usize = 40;
/// How many times longer than the run's a trajectory may be, if the adaptation is to be kept.
const LONGER: f64 = 2.0;
/// How many coordinates are watched for convergence, and how many of the scored terms.
const WATCHED: usize = 100;
/// An estimate with a larger Monte Carlo error rests on fewer than four effective draws.
pub(super) const MOST_MCSE: f64 = 0.5;
/// The share of divergent transitions at which a refit is not trusted.
const MOST_DIVERGENT: f64 = 0.01;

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

type Evaluate<'a> = Box<dyn FnMut(&[f64]) -> Result<Vec<f64>, Error> + Send + 'a>;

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
                let trouble = Some(why.to_string().trim_start_matches("error: ").to_owned());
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
        let fit = match sampler.adapted(self)? {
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
            (Ok(whole), Ok(rest)) if (rest + held - whole).abs() <= 1e-3 + 1e-6 * whole.abs() => {
                Ok((model, Some(sums)))
            }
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

/// The logarithm of a likelihood's mean over some chains, and its standard error.
pub(super) fn average(chains: &[Vec<f64>]) -> [f64; 2] {
    let (terms, r_eff) = (chains.concat(), relative_efficiency(chains));
    let (count, total) = (terms.len() as f64, log_sum_exp(&terms));
    let squares: f64 = terms.iter().map(|term| (2.0 * (term - total)).exp()).sum();
    [total - count.ln(), ((squares - 1.0 / count).max(0.0) / r_eff).sqrt()]
}

struct Sampler<'a> {
    model: &'a Model,
    settings: Settings,
    scored: usize,
    evaluator: &'a dyn Fn() -> Evaluate<'a>,
    cancel: &'a AtomicBool,
}

/// The scored terms and then some coordinates, at each draw of a refit.
struct Sampled {
    draws: Draws,
    trust: Trust,
    trouble: Option<String>,
}

struct Scorer<'a> {
    evaluate: Evaluate<'a>,
    stride: usize,
    draws: ChainDraws,
}

impl Sink for Scorer<'_> {
    fn record(&mut self, draw: &Draw) -> Result<(), Fault> {
        let (statistics, terms) = (draw.statistics.values(), (self.evaluate)(draw.position)?);
        let watched = draw.position.iter().step_by(self.stride);
        Ok(self.draws.push(statistics.iter().chain(&terms).chain(watched))?)
    }
}

impl<'a> Sampler<'a> {
    /// A fit with the run's adaptation, unless that does not suit.
    fn adapted(&self, refitter: &Refitter) -> Result<Option<Sampled>, Error> {
        let (Some(adaptation), settings) =
            (refitter.terms.run.chains()[0].adaptation()?, &self.settings)
        else {
            return Ok(None);
        };
        let mut states = Vec::new();
        for (point, chain) in settings.init.points.iter().zip(1..) {
            let point: Vec<f64> = point.iter().flatten().copied().collect();
            let Ok(density) = self.model.workspace().log_density(&point, &mut point.clone()) else {
                return Ok(None);
            };
            let report = ChainReport { chain, warmup: adaptation.warmup, ..ChainReport::default() };
            states.push(ChainState::at(point, density, report, Gradients::default()));
        }
        let mut targets =
            Targets::new(self.model, &refitter.structure, settings.chains, self.cancel);
        let short = Settings { draws: BURN_IN, thin: 1, ..settings.clone() };
        let mut pilots = vec![Recorder::default(); settings.chains];
        // The adaptation of an older release may be of another kind.
        let pilot = targets.resume(&short, &adaptation, &states, &mut pilots);
        Error::unless_cancelled(self.cancel)?;
        let steps: u64 =
            pilots.iter().flat_map(|one| &one.statistics).map(|one| one.n_leapfrog).sum();
        let suits = steps as f64 <= LONGER * refitter.steps * (BURN_IN * settings.chains) as f64;
        let Some(pilot) = pilot.ok().filter(|_| suits) else { return Ok(None) };
        let (whole, mut sinks) =
            (Settings { draws: BURN_IN + settings.draws, ..settings.clone() }, self.sinks());
        targets.resume(&whole, &adaptation, &pilot.states, &mut sinks)?;
        self.judged(sinks).map(Some)
    }

    fn warmed_up(&self, structure: &Structure) -> Result<Sampled, Error> {
        let mut sinks = self.sinks();
        Targets::new(self.model, structure, self.settings.chains, self.cancel)
            .sample(&self.settings, &mut sinks)?;
        self.judged(sinks)
    }

    fn stride(&self) -> usize {
        self.model.dimension().div_ceil(WATCHED).max(1)
    }

    fn width(&self) -> usize {
        self.scored + self.model.dimension().div_ceil(self.stride())
    }

    fn sinks(&self) -> Vec<Scorer<'a>> {
        let Settings { chains, draws, .. } = self.settings;
        let sink = |chain| Scorer {
            evaluate: (self.evaluator)(),
            stride: self.stride(),
            draws: ChainDraws::new(chain, self.width(), chains, draws),
        };
        (1..=chains).map(sink).collect()
    }

    fn judged(&self, sinks: Vec<Scorer>) -> Result<Sampled, Error> {
        Error::unless_cancelled(self.cancel)?;
        let chains = sinks.into_iter().map(|sink| sink.draws).collect();
        let draws = Draws::new(vec![String::new(); self.width()], chains, true);
        let (mut summariser, mut rhat, mut ess) = (Summariser::new(&[]), 1.0_f64, f64::INFINITY);
        let mut watch = |chains: &[Vec<f64>]| {
            let found = summariser.summarise(chains);
            (rhat, ess) = (rhat.max(found.rhat), ess.min(found.ess_bulk));
            Ok(())
        };
        watch(&draws.statistic("lp__")?)?;
        draws.visit_columns(self.scored.saturating_sub(WATCHED)..self.width(), watch)?;
        let divergent = draws.statistic("divergent__")?.concat();
        let (count, all) = (divergent.iter().sum::<f64>(), divergent.len() as f64);
        let trust = match () {
            _ if rhat > RHAT[1] || ess < ESS[1] || count >= MOST_DIVERGENT * all => {
                Trust::Untrusted
            }
            _ if count > 0.0 || ess < ESS[0].min(all / 10.0) => Trust::Caution,
            _ => Trust::Sound,
        };
        let trouble = (trust != Trust::Sound)
            .then(|| format!("R-hat is {rhat:.3}, the lowest ESS is {ess:.0}, and {count} of {all} transitions diverged"));
        Ok(Sampled { draws, trust, trouble })
    }
}
