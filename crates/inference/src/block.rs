//! Coordinates in which a latent Gaussian block is standard.
//!
//! Given the hyperparameters `θ`, the block `u` is nearly normal, with a mean `m(θ)` and a precision
//! `L(θ) L(θ)ᵀ`. It is sampled as `z`, where `u = m + L⁻ᵀ z`. Any fit gives a valid change of
//! coordinates, and warmup chooses one for efficiency alone.

use serde::{Deserialize, Serialize};

/// The latent Gaussian block of a [`Target`](crate::Target), and the maps over it.
pub trait LatentBlock {
    /// About how many arithmetic operations it takes to find the block and fit it. The methods that
    /// follow are called only if that may pay.
    fn analysis_operations(&self) -> usize;

    /// About how many operations a map adds to a gradient, if there is such a map.
    fn operations(&self, coupling: Coupling) -> Option<usize>;

    /// Fits each of these maps near some of the target's positions, where it can.
    fn fit(&self, couplings: &[Coupling], draws: &[&[f64]]) -> Vec<BlockMap>;

    /// Fixes the map for the calls that follow, and tells whether it is one of this block's.
    fn set_map(&mut self, map: &BlockMap) -> bool;

    /// Turns the sampler's position into the target's, and returns the log Jacobian. That is not finite
    /// where the map is undefined.
    fn expand(&mut self, position: &mut [f64]) -> f64;

    /// Turns the target's gradient at the last expanded position into the sampler's, Jacobian included.
    fn pull_back(&mut self, gradient: &mut [f64]);

    /// Undoes [`expand`](Self::expand), and returns the same log Jacobian.
    fn standardise(&mut self, position: &mut [f64]) -> f64;
}

/// Which of a block's coordinates a map treats together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coupling {
    /// All of them.
    Joint,
    /// Only small sets, such as one group's effects, which is cheaper.
    Grouped,
    /// All of them, at fixed hyperparameters. That is a sparse metric, which needs no factoring at each step.
    Fixed,
}

/// One map over a [`LatentBlock`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockMap {
    /// What it treats together.
    pub coupling: Coupling,
    /// Its fit, which only the block can read.
    pub coefficients: Vec<f64>,
}
