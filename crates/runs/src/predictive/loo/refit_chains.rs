//! The chains of a refit, and the verdict on them.
//!
//! They start from the run's last draws, with its adaptation. Only where that no longer suits the
//! posterior do they warm up again.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::Model;
use hmcc_inference::diagnostics::Summariser;
use hmcc_inference::{ChainReport, ChainState, Draw, Fault, Gradients, Recorder, Settings, Sink};

use crate::draws::Draws;
use crate::draws::spill::ChainDraws;
use crate::folder::stored::StoredRun;
use crate::sampling::{Structure, Targets};
use crate::summary::finding::Trust;
use crate::summary::limits::{ESS_CAUTION, ESS_UNTRUSTED, RHAT_UNTRUSTED};

/// The transitions in which a chain forgets its start, and shows whether the adaptation suits.
const BURN_IN: usize = 40;
/// How many times longer than the run's a trajectory may be, if the adaptation is to be kept.
const LONGER: f64 = 2.0;
/// How many coordinates are watched for convergence, and how many of the scored terms.
const WATCHED: usize = 100;
/// The share of divergent transitions at which a refit is not trusted.
const MAX_DIVERGENT: f64 = 0.01;

/// The terms that are scored, at a point.
pub(super) type Evaluate<'a> = Box<dyn FnMut(&[f64]) -> Result<Vec<f64>, Error> + Send + 'a>;

pub(super) struct Sampler<'a> {
    pub model: &'a Model,
    pub settings: Settings,
    pub scored: usize,
    pub evaluator: &'a dyn Fn() -> Evaluate<'a>,
    pub cancel: &'a AtomicBool,
}

/// The scored terms and then some coordinates, at each draw of a refit.
pub(super) struct Sampled {
    pub draws: Draws,
    pub trust: Trust,
    pub trouble: Option<String>,
}

struct Scorer<'a> {
    evaluate: Evaluate<'a>,
    stride: usize,
    draws: ChainDraws,
}

impl Sink for Scorer<'_> {
    fn record(&mut self, draw: &Draw) -> Result<(), Fault> {
        let (statistics, terms) = (draw.statistics.values(), (self.evaluate)(draw.position)?);
        let watched = Vec::from_iter(draw.position.iter().step_by(self.stride).copied());
        Ok(self.draws.push([&statistics[..], &terms, &watched])?)
    }
}

impl<'a> Sampler<'a> {
    /// A fit with the run's adaptation, unless that does not suit.
    /// `mean_steps` is the mean length of the run's trajectories.
    pub fn adapted(
        &self,
        run: &StoredRun,
        structure: &Structure,
        mean_steps: f64,
    ) -> Result<Option<Sampled>, Error> {
        let (Some(adaptation), settings) = (run.chains()[0].adaptation()?, &self.settings) else {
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
        let mut targets = Targets::new(self.model, structure, settings.chains, self.cancel);
        let short = Settings { draws: BURN_IN, thin: 1, ..settings.clone() };
        let mut pilots = vec![Recorder::default(); settings.chains];
        // The adaptation of an older release may be of another kind.
        let pilot = targets.resume(&short, &adaptation, &states, &mut pilots);
        Error::unless_cancelled(self.cancel)?;
        let steps: u64 =
            pilots.iter().flat_map(|one| &one.statistics).map(|one| one.n_leapfrog).sum();
        let suits = steps as f64 <= LONGER * mean_steps * (BURN_IN * settings.chains) as f64;
        let Some(pilot) = pilot.ok().filter(|_| suits) else { return Ok(None) };
        let (whole, mut sinks) =
            (Settings { draws: BURN_IN + settings.draws, ..settings.clone() }, self.sinks());
        targets.resume(&whole, &adaptation, &pilot.states, &mut sinks)?;
        self.judged(sinks).map(Some)
    }

    pub fn warmed_up(&self, structure: &Structure) -> Result<Sampled, Error> {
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
            _ if rhat > RHAT_UNTRUSTED || ess < ESS_UNTRUSTED || count >= MAX_DIVERGENT * all => {
                Trust::Untrusted
            }
            _ if count > 0.0 || ess < ESS_CAUTION.min(all / 10.0) => Trust::Caution,
            _ => Trust::Sound,
        };
        let trouble = (trust != Trust::Sound)
            .then(|| format!("R-hat is {rhat:.3}, the lowest ESS is {ess:.0}, and {count} of {all} transitions diverged"));
        Ok(Sampled { draws, trust, trouble })
    }
}
