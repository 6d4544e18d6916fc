//! Where a chain stopped, so that it can go on.
//!
//! After warmup a transition depends only on the chain's point, the adaptation and the iteration.
//! So chains that stop between transitions and go on make the draws of an unbroken run.

use serde::{Deserialize, Serialize};

use crate::adaptation::Adaptation;
use crate::chain::Chain;
use crate::counts::{ChainReport, Gradients};
use crate::density::Point;
use crate::error::Halt;

/// All that a chain carries from one transition after warmup to the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChainState {
    /// Its counts so far.
    pub report: ChainReport,
    /// Its evaluations so far.
    pub gradients: Gradients,
    position: Position,
    /// The positions of its tempered replicas, in the sampler's coordinates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replicas: Vec<Vec<f64>>,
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
        let replicas = Vec::new();
        Self {
            report,
            gradients,
            position,
            replicas,
            log_density,
            divergent_positions,
            point: None,
        }
    }

    pub(crate) fn of(chain: &mut Chain, warmup: u64) -> Self {
        Self {
            report: chain.report.clone(),
            gradients: Gradients { warmup, sampling: chain.density.evaluations - warmup },
            position: Position::Sampler(chain.point.position.clone()),
            replicas: chain.replicas.iter().map(|replica| replica.position.clone()).collect(),
            log_density: chain.density.declared(&chain.point).1,
            divergent_positions: chain.divergent_positions.clone(),
            point: Some(chain.point.clone()),
        }
    }

    pub(crate) fn fits(&self, chain: &Chain, adaptation: &Adaptation) -> bool {
        // Far above any real count, and far below an overflow.
        const MOST: u64 = 1 << 48;
        let (Position::Sampler(position) | Position::Target(position)) = &self.position;
        let ChainReport { warmup, draws, divergences, depth_limited, refined, .. } = self.report;
        let counts = [warmup, draws, divergences, depth_limited, refined].map(|count| count as u64);
        let mut positions = self.divergent_positions.iter().chain(&self.replicas).chain([position]);
        (self.report.chain, warmup) == (chain.report.chain, adaptation.warmup)
            && positions.all(|position| position.len() == chain.point.position.len())
            && counts.iter().all(|&count| count < MOST)
            && [&self.report.visits, &self.report.jumps].iter().all(|counts| {
                counts.len() <= adaptation.regions.len()
                    && counts.iter().all(|&n| (n as u64) < MOST)
            })
            && self.gradients.warmup.max(self.gradients.sampling) < MOST
    }

    /// Puts a chain in this state, and tells whether the target has the same density there.
    pub(crate) fn restore(&self, chain: &mut Chain, adaptation: &Adaptation) -> Result<bool, Halt> {
        let Chain { density, point, replicas, .. } = chain;
        density.set_centring(adaptation.centring.as_ref());
        density.set_warps(&adaptation.warps);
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
        *replicas =
            vec![point.clone(); adaptation.ladder.as_ref().map_or(0, |all| all.rungs.len())];
        for (replica, position) in replicas.iter_mut().zip(&self.replicas) {
            replica.position.copy_from_slice(position);
            density.evaluate(replica)?;
        }
        // Other kernels, or another version's solver, may move the density a little.
        let gap = (density.declared(point).1 - self.log_density).abs();
        Ok(point.position.is_empty() || gap <= 1e-3 + 1e-6 * self.log_density.abs())
    }

    /// Evaluations that only restore a state were counted when the chain first came there.
    pub(crate) fn restore_counts(&self, chain: &mut Chain) {
        chain.density.evaluations = self.gradients.warmup + self.gradients.sampling;
        chain.report = self.report.clone();
        chain.divergent_positions = self.divergent_positions.clone();
    }
}
