//! Going on from where chains stopped.
//!
//! After warmup a transition depends only on the chain's point, the adaptation and the iteration.
//! So chains that stop between transitions and go on make the draws of an unbroken run.

use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::density::{Point, Signals};
use crate::driver::Team;
use crate::error::Halt;
use crate::settings::require;
use crate::{Adaptation, ChainReport, Error, Gradients, Report, Settings, Sink, Target};

/// All that a chain carries from one transition after warmup to the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChainState {
    /// Its counts so far.
    pub report: ChainReport,
    /// Its evaluations so far.
    pub gradients: Gradients,
    position: Position,
    /// The target's log density there, by which another target is told apart.
    log_density: f64,
    divergent_positions: Vec<Vec<f64>>,
    /// Saves an evaluation, unless the state has been stored.
    #[serde(skip)]
    point: Option<Point>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Position {
    Sampler(Vec<f64>),
    Target(Vec<f64>),
}

impl ChainState {
    /// The state of a chain of which only a draw is left. Under a centring, rounding on the way
    /// back to the sampler's coordinates makes later draws differ from an unbroken run's.
    pub fn at(
        position: Vec<f64>,
        log_density: f64,
        report: ChainReport,
        gradients: Gradients,
    ) -> Self {
        let (position, divergent_positions) = (Position::Target(position), Vec::new());
        Self { report, gradients, position, log_density, divergent_positions, point: None }
    }

    pub(crate) fn of(chain: &mut Chain, warmup: u64) -> Self {
        Self {
            report: chain.report.clone(),
            gradients: Gradients { warmup, sampling: chain.density.evaluations - warmup },
            position: Position::Sampler(chain.point.position.clone()),
            log_density: chain.density.declared(&chain.point).1,
            divergent_positions: chain.brinks.clone(),
            point: Some(chain.point.clone()),
        }
    }

    fn fits(&self, chain: &Chain, adaptation: &Adaptation) -> bool {
        // Far above any real count, and far below an overflow.
        const MOST: u64 = 1 << 48;
        let (Position::Sampler(position) | Position::Target(position)) = &self.position;
        let ChainReport { warmup, draws, divergences, depth_limited, refined, .. } = self.report;
        let counts = [warmup, draws, divergences, depth_limited, refined].map(|count| count as u64);
        let mut positions = self.divergent_positions.iter().chain([position]);
        (self.report.chain, warmup) == (chain.report.chain, adaptation.warmup)
            && positions.all(|position| position.len() == chain.point.position.len())
            && counts.iter().all(|&count| count < MOST)
            && self.gradients.warmup.max(self.gradients.sampling) < MOST
    }

    /// Puts a chain in this state, and tells whether the target has the same density there.
    fn restore(&self, chain: &mut Chain, adaptation: &Adaptation) -> Result<bool, Halt> {
        let Chain { density, point, .. } = chain;
        density.set_centring(adaptation.centring.as_ref());
        match (&self.point, &self.position) {
            (Some(known), _) => point.copy_from(known),
            (None, Position::Sampler(position)) => {
                point.position.copy_from_slice(position);
                density.evaluate(point)?;
            }
            (None, Position::Target(position)) => {
                point.position.copy_from_slice(position);
                density.evaluate_declared(point)?;
                *point = density.standardise(point).0;
                density.evaluate(point)?;
            }
        }
        // Other kernels, or another version's solver, may move the density a little.
        let gap = (density.declared(point).1 - self.log_density).abs();
        let agrees = point.position.is_empty() || gap <= 1e-3 + 1e-6 * self.log_density.abs();
        Ok(agrees)
    }

    /// Evaluations that only restore a state were counted when the chain first came there.
    fn restore_counts(&self, chain: &mut Chain) {
        chain.density.evaluations = self.gradients.warmup + self.gradients.sampling;
        chain.report = self.report.clone();
        chain.brinks = self.divergent_positions.clone();
    }
}

/// Goes on from the [`Report::states`] of an earlier call, until each chain has made
/// `settings.draws` transitions after warmup in all. The report covers the earlier calls too.
///
/// # Errors
/// As for [`sample`](crate::sample), and if the adaptation or a state is not of these targets.
pub fn resume<T: Target, S: Sink>(
    settings: &Settings,
    adaptation: &Adaptation,
    states: &[ChainState],
    targets: &mut [T],
    sinks: &mut [S],
    cancel: &AtomicBool,
) -> Result<Report, Error> {
    let signals = Signals { cancelled: cancel, failed: &AtomicBool::new(false) };
    let mut team = Team::new(settings, targets, sinks, signals)?;
    let fits = team.chains.iter_mut().all(|chain| adaptation.fits(chain.density.target));
    require(fits, "the adaptation", "of this target")?;
    let fits = states.len() == team.chains.len()
        && states.iter().zip(&team.chains).all(|(state, chain)| state.fits(chain, adaptation));
    require(fits, "each state", "of its chain")?;

    let mut each: Vec<&ChainState> = states.iter().collect();
    let restored = team.each(&mut each, |chain, state| state.restore(chain, adaptation));
    states.iter().zip(&mut team.chains).for_each(|(state, chain)| state.restore_counts(chain));
    let agree = !restored.as_ref().is_ok_and(|agree| agree.contains(&false));
    require(agree, "each state", "of this target")?;
    let warmup = states.iter().map(|state| state.gradients.warmup).collect();
    team.sample(restored.map(|_| adaptation.clone()), warmup, |_, _| Ok(()))
}

impl Adaptation {
    /// Whether it has the sizes of this target, as one that was read from a file may not.
    pub fn fits(&self, target: &mut dyn Target) -> bool {
        let elements = target.hierarchy().map(|hierarchy| hierarchy.coordinates().len());
        let centring_fits = self.centring.as_ref().is_none_or(|centring| {
            let lists = [&centring.precision, &centring.centre, &centring.influence];
            lists.iter().all(|list| Some(list.len()) == elements)
        });
        centring_fits && self.step_size > 0.0 && self.metric.fits(target.dimension())
    }
}
