//! What a run did.

use serde::{Deserialize, Serialize};

use crate::{Adaptation, ChainState};

/// What a run did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// Each chain's counts.
    pub chains: Vec<ChainReport>,
    /// What warmup settled on, for all the chains; `None` if it was cancelled.
    pub adaptation: Option<Adaptation>,
    /// The evaluations of the log density, over all chains.
    pub gradients: Gradients,
    /// The last sound position of each chain's first few divergent trajectories after warmup.
    pub divergent_positions: Vec<Vec<f64>>,
    /// Where each chain stopped, for [`resume`](crate::resume). A cancelled run has none, since
    /// its chains stopped within a transition.
    pub states: Vec<ChainState>,
    /// Whether the caller's flag cut the run short.
    pub cancelled: bool,
}

/// What one chain did. The counts cover every transition, whatever thinning kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChainReport {
    /// The chain's number.
    pub chain: usize,
    /// Warmup transitions made.
    pub warmup: usize,
    /// Transitions made after warmup.
    pub draws: usize,
    /// Divergent transitions after warmup.
    pub divergences: usize,
    /// Transitions after warmup that reached the depth limit.
    pub depth_limited: usize,
    /// Transitions after warmup in which some step was refined.
    pub refined: usize,
    /// Riemannian transitions after warmup that were rejected because a fixed-point iteration did
    /// not converge or did not reverse.
    pub unsolved: usize,
    /// How often warmup moved the chain out of a region of negligible mass.
    pub restarts: usize,
}

/// Evaluations of the log density, those for starts, searches and refined steps included. A Hessian
/// counts as one for each dimension, and the third derivatives as one for each pair of dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gradients {
    /// Up to the end of warmup.
    pub warmup: u64,
    /// After warmup.
    pub sampling: u64,
}
