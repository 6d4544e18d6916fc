//! The transitions: each sampler's way from one state of a chain to the next.
//!
//! A transition depends only on the state, the [`Tuning`] and its random stream.

mod hmc;
mod leapfrog;
mod metropolis;
mod nuts;
mod riemannian;
mod trail;

use crate::density::{Density, Point};
use crate::error::Halt;
use crate::metric::Metric;
use crate::random::Stream;
use crate::sampler::Sampler;
use crate::sink::Statistics;
use hmc::Euclidean;
use metropolis::Metropolis;
pub(crate) use nuts::Nuts;
use riemannian::Riemannian;
pub(crate) use riemannian::Survey;
pub(crate) use trail::Trail;

/// The energy error at which a trajectory has diverged.
const DIVERGENCE: f64 = 1000.0;

/// The values that warmup tunes, as one transition takes them.
#[derive(Clone, Copy)]
pub(crate) struct Tuning<'a> {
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
    /// Whether the trajectory ended at a step that could not be reversed.
    pub irreversible: bool,
    /// Whether a limit ended the trajectory before it turned.
    pub cut_off: bool,
    /// Whether the equations of an implicit step had no reversible solution.
    pub unsolved: bool,
}

/// All that a transition works with.
pub(crate) struct Context<'c, 'a> {
    pub density: &'c mut Density<'a>,
    pub tuning: Tuning<'c>,
    /// The chain's state.
    pub point: &'c mut Point,
    pub rng: &'c mut Stream,
    pub trail: &'c mut Trail,
}

/// A sampler with its working memory.
pub(crate) trait Kernel: Send {
    /// Replaces the point by the next state of the chain.
    fn transition(&mut self, context: Context) -> Result<Transition, Halt>;

    /// The size of the error of one step from the point, which stays. It is near 1 for a step that
    /// is about as long as can be accepted.
    fn probe(&mut self, context: Context) -> Result<f64, Halt>;

    /// After a divergent transition, the last sound point of its trajectory.
    fn last_sound_point(&self) -> &Point;
}

pub(crate) fn kernel(sampler: Sampler, dimension: usize, max_depth: u32) -> Box<dyn Kernel> {
    match sampler {
        Sampler::Nuts => Box::new(Nuts::new(dimension, max_depth)),
        Sampler::Hmc => Box::new(Euclidean::new(dimension)),
        Sampler::Metropolis => Box::new(Metropolis::new(dimension)),
        Sampler::Riemannian => Box::new(Riemannian::new(dimension)),
    }
}

/// The Metropolis probability of accepting a move that raises the energy by `error`.
fn acceptance(error: f64) -> f64 {
    if error.is_nan() { 0.0 } else { (-error).min(0.0).exp() }
}
