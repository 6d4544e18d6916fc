//! The integral of a target's density, with a standard error.
//!
//! [`bridge`] and [`importance`] start from a run's draws, and work in the coordinates that its
//! warmup found, region by region. [`uniform`] needs only a box.

mod bridge;
mod importance;
mod proposal;
mod regions;
#[cfg(test)]
mod tests;
mod uniform;
mod weights;

use crate::adaptation::Adaptation;

pub use bridge::{bridge, solve as bridge_of_ratios};
pub use importance::importance;
pub use uniform::uniform;

/// The draws of a run, and what its warmup settled on.
#[derive(Clone, Debug)]
pub struct Posterior {
    /// Each chain's positions, in the target's coordinates. Chains are cut to the shortest one's length.
    pub chains: Vec<Vec<Vec<f64>>>,
    /// The centring and the metric, which must be of this target.
    pub adaptation: Adaptation,
}

impl Posterior {
    /// How many draws there are in all.
    fn draws(&self) -> usize {
        self.chains.iter().map(Vec::len).sum()
    }
}

/// An estimate of the integral of a density.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Integral {
    /// The logarithm of the integral.
    pub log_value: f64,
    /// The standard error of that logarithm.
    pub standard_error: f64,
    /// How many points were proposed.
    pub proposals: usize,
    /// How many equal weights would serve as well as theirs.
    pub effective: f64,
    /// The least share of those points that holds 99% of their weight.
    pub mattered: f64,
    /// Why the estimate or its error must not be trusted, if it must not.
    pub doubts: Vec<Doubt>,
}

/// A reason to distrust an [`Integral`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// The estimate rests on only this many effective draws.
    FewEffective(f64),
    /// The weights have a tail with this Pareto shape, so their variance means nothing.
    HeavyTail(f64),
    /// About this share of the integral lies where no point was proposed.
    Missed(f64),
}

/// Under this many effective draws, a standard error is itself too noisy to go by.
const FEWEST_EFFECTIVE: f64 = 100.0;

/// A standard normal number.
fn normal(rng: &mut crate::random::Stream) -> f64 {
    rand::RngExt::sample(rng, rand_distr::StandardNormal)
}
