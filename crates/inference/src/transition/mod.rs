//! The transitions: each sampler's way from one state of a chain to the next.
//!
//! A transition depends only on the state, the [`Kernel`] and its random stream.

mod hmc;
mod leapfrog;
mod metropolis;
mod nuts;
mod riemannian;
mod trail;

use crate::density::{Density, Point};
use crate::error::Halt;
use crate::{Metric, Sampler, Statistics, Stream};
use hmc::Euclidean;
use metropolis::Metropolis;
use nuts::Nuts;
use riemannian::Riemannian;
pub(crate) use riemannian::Survey;
pub use trail::Move;
pub(crate) use trail::Trail;

/// The energy error at which a trajectory has diverged.
const DIVERGENCE: f64 = 1000.0;

/// What fixes the transition kernel.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'a> {
    pub metric: &'a Metric,
    pub step_size: f64,
    /// The length of a trajectory, where that is fixed.
    pub steps: u32,
    /// The most doublings of a trajectory of NUTS.
    pub max_depth: u32,
    /// Whether NUTS refines its steps.
    pub refine: bool,
}

/// How a transition went.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Transition {
    pub statistics: Statistics,
    /// The acceptance statistic on which the step size is tuned. It counts refined steps as
    /// rejected, since refinement would hide any excess.
    pub plain_acceptance: f64,
    pub refined: bool,
    /// Whether a trajectory of some length ended at a step that could not be reversed.
    pub broken: bool,
    /// Whether a limit ended the trajectory before it turned.
    pub cut_off: bool,
    /// Whether the equations of an implicit step had no reversible solution.
    pub unsolved: bool,
}

/// A sampler with its working memory.
pub(crate) enum Mover {
    Nuts(Box<Nuts>),
    Hmc(Box<Euclidean>),
    Metropolis(Metropolis),
    Riemannian(Box<Riemannian>),
}

impl Mover {
    pub fn new(sampler: Sampler, dimension: usize, max_depth: u32) -> Self {
        match sampler {
            Sampler::Nuts => Self::Nuts(Nuts::new(dimension, max_depth).into()),
            Sampler::Hmc => Self::Hmc(Euclidean::new(dimension).into()),
            Sampler::Metropolis => Self::Metropolis(Metropolis::new(dimension)),
            Sampler::Riemannian => Self::Riemannian(Riemannian::new(dimension).into()),
        }
    }

    /// Replaces `point` by the next state of the chain.
    pub fn transition(
        &mut self,
        density: &mut Density,
        kernel: Kernel,
        point: &mut Point,
        rng: &mut Stream,
        trail: &mut Trail,
    ) -> Result<Transition, Halt> {
        match self {
            Self::Nuts(nuts) => nuts.transition(density, kernel, point, rng, trail),
            Self::Hmc(flow) => hmc::transition(&mut **flow, density, kernel, point, rng, trail),
            Self::Metropolis(walk) => walk.transition(density, kernel, point, rng, trail),
            Self::Riemannian(flow) => {
                hmc::transition(&mut **flow, density, kernel, point, rng, trail)
            }
        }
    }

    /// The size of the error of one step from `point`. It is near 1 for a step that is about as long
    /// as can be accepted.
    pub fn probe(
        &mut self,
        density: &mut Density,
        metric: &Metric,
        step_size: f64,
        point: &Point,
        rng: &mut Stream,
    ) -> Result<f64, Halt> {
        match self {
            Self::Nuts(nuts) => nuts.probe(density, metric, step_size, point, rng),
            Self::Hmc(flow) => hmc::probe(&mut **flow, density, metric, step_size, point, rng),
            Self::Metropolis(walk) => walk.probe(density, metric, step_size, point, rng),
            Self::Riemannian(flow) => {
                hmc::probe(&mut **flow, density, metric, step_size, point, rng)
            }
        }
    }

    /// After a divergent transition, the last sound point of its trajectory.
    pub fn brink(&self) -> &Point {
        use hmc::Flow;
        match self {
            Self::Nuts(nuts) => nuts.brink(),
            Self::Hmc(flow) => flow.previous(),
            Self::Metropolis(_) => unreachable!("a random walk has no trajectory to diverge"),
            Self::Riemannian(flow) => flow.previous(),
        }
    }

    /// Plants a bias, which the invariance tests must detect.
    #[cfg(test)]
    pub fn skip_reversibility_check(&mut self) {
        let Self::Nuts(nuts) = self else { panic!("only NUTS has this bias to plant") };
        nuts.skip_reversibility_check();
    }
}

/// The Metropolis probability of accepting a move that raises the energy by `error`.
fn acceptance(error: f64) -> f64 {
    if error.is_nan() { 0.0 } else { (-error).min(0.0).exp() }
}
