//! Non-reversible parallel tempering (Syed et al., arXiv:1905.02939).
//!
//! Beside its own state, a chain keeps a replica on each rung of a ladder. The rung at `β` has the density
//! `π^β q^(1-β)`, which leads from a reference `q` that can be drawn from exactly to the target `π`. Neighbours
//! propose to swap, the even pairs and the odd pairs in turn, so that a state which is accepted goes on in the
//! same direction. Fresh draws from `q` thus reach the chain wherever its mass lies. Each step leaves the product
//! of the rungs' densities invariant, whatever the reference and the ladder. Chains share no replica.

use std::mem::swap;

use rand::RngExt;
use rand_distr::StudentT;
use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::constants::{REFERENCE_FREEDOM, REPLICA_DEPTH};
use crate::density::Point;
use crate::error::Halt;
use crate::metric::Metric;
use crate::random::{Purpose, Stream};
use crate::transition::{Transition, Tuning};

/// The tempered densities between a reference and the target, in the sampler's coordinates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ladder {
    pub(crate) reference: Reference,
    /// From the reference towards the target, without either.
    pub rungs: Vec<Rung>,
}

/// An independent Student's t in each coordinate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub locations: Vec<f64>,
    pub scales: Vec<f64>,
}

/// One tempered density, with its kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rung {
    /// The power of the target.
    pub beta: f64,
    /// The step size of its replicas.
    pub step_size: f64,
    /// Their metric.
    pub metric: Metric,
}

impl Rung {
    pub(crate) fn tuning(&self, max_depth: u32) -> Tuning<'_> {
        Tuning {
            metric: &self.metric,
            step_size: self.step_size,
            steps: 1,
            max_depth,
            refine: true,
        }
    }
}

impl Reference {
    fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        let standard = StudentT::new(REFERENCE_FREEDOM).expect("the freedom is positive");
        let one = |(location, scale): (&f64, &f64)| location + scale * rng.sample(standard);
        self.locations.iter().zip(&self.scales).map(one).collect()
    }

    /// Each coordinate's log density, up to a constant, and its derivative.
    fn terms(&self, position: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let power = REFERENCE_FREEDOM + 1.0;
        position.iter().zip(&self.locations).zip(&self.scales).map(move |((x, location), scale)| {
            let z = (x - location) / scale;
            let base = REFERENCE_FREEDOM + z * z;
            (-0.5 * power * base.ln(), -power * z / (base * scale))
        })
    }

    /// Turns a point of the target into one of the density at `beta`.
    pub fn temper(&self, beta: f64, point: &mut Point) {
        point.log_density *= beta;
        for (gradient, (value, derivative)) in
            point.gradient.iter_mut().zip(self.terms(&point.position))
        {
            point.log_density += (1.0 - beta) * value;
            *gradient = beta * *gradient + (1.0 - beta) * derivative;
        }
    }

    /// `log π - log q` at a point of the target.
    fn log_ratio(&self, point: &Point) -> f64 {
        let own: f64 = self.terms(&point.position).map(|term| term.0).sum();
        if point.is_finite() { point.log_density - own } else { f64::NEG_INFINITY }
    }
}

impl Ladder {
    /// Swaps states, and then moves each replica. The chain's own transition is left to the caller. Returns
    /// the chance of a swap across each gap, from the reference's on, and how each replica moved.
    pub(crate) fn advance(&self, chain: &mut Chain) -> Result<(Vec<f64>, Vec<Transition>), Halt> {
        // Replicas go where no chain would.
        chain.density.target.set_searching(true);
        let rng = &mut chain.stream(Purpose::Tempering);
        let outcome = self.swap_states(chain, rng).and_then(|chances| {
            let moves = (0..self.rungs.len()).map(|rung| self.move_replica(chain, rung, rng));
            Ok((chances, moves.collect::<Result<_, Halt>>()?))
        });
        chain.density.target.set_searching(false);
        outcome
    }

    /// Every power, the reference's and the target's too.
    pub(crate) fn betas(&self) -> Vec<f64> {
        [0.0].into_iter().chain(self.rungs.iter().map(|rung| rung.beta)).chain([1.0]).collect()
    }

    fn swap_states(&self, chain: &mut Chain, rng: &mut Stream) -> Result<Vec<f64>, Halt> {
        let mut fresh = Point { position: self.reference.draw(rng), ..chain.point.clone() };
        chain.density.evaluate(&mut fresh)?;
        let (betas, parity) = (self.betas(), chain.iteration() % 2);
        let mut states = Vec::from_iter(
            [&mut fresh].into_iter().chain(&mut chain.replicas).chain([&mut chain.point]),
        );
        let ratios = Vec::from_iter(states.iter().map(|state| self.reference.log_ratio(state)));
        let mut try_gap = |gap: usize| {
            let log_odds = (betas[gap + 1] - betas[gap]) * (ratios[gap] - ratios[gap + 1]);
            let chance = if log_odds.is_nan() { 0.0 } else { log_odds.min(0.0).exp() };
            if gap % 2 == parity && rng.random::<f64>() < chance {
                let [hotter, colder] =
                    states.get_disjoint_mut([gap, gap + 1]).expect("they differ");
                swap(*hotter, *colder);
            }
            chance
        };
        Ok((0..=self.rungs.len()).map(&mut try_gap).collect())
    }

    fn move_replica(
        &self,
        chain: &mut Chain,
        rung: usize,
        rng: &mut Stream,
    ) -> Result<Transition, Halt> {
        let beta = self.rungs[rung].beta;
        let tuning = self.rungs[rung].tuning(chain.settings.max_depth.min(REPLICA_DEPTH));
        self.reference.temper(beta, &mut chain.replicas[rung]);
        chain.density.tempering = Some((beta, self.reference.clone()));
        let made = chain.move_replica(rung, tuning, rng);
        chain.density.tempering = None;
        chain.density.evaluate(&mut chain.replicas[rung])?;
        made
    }

    /// Whether it is a ladder for this dimension, as one that was read from a file may not be.
    pub(crate) fn fits(&self, dimension: usize) -> bool {
        let Reference { locations, scales } = &self.reference;
        [locations, scales].iter().all(|all| all.len() == dimension)
            && self.betas().is_sorted_by(|a, b| a < b)
            && self.rungs.iter().all(|rung| rung.step_size > 0.0 && rung.metric.fits(dimension))
    }
}
