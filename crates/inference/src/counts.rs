//! The counts of a chain's transitions and evaluations.

use serde::{Deserialize, Serialize};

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
    /// Transitions after warmup whose trajectory ended at a refined step that could not be reversed.
    pub irreversible: usize,
    /// Riemannian transitions after warmup that were rejected because a fixed-point iteration did
    /// not converge or did not reverse.
    pub unsolved: usize,
    /// For each of several [regions](crate::Adaptation::regions), the transitions after warmup made in it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub visits: Vec<usize>,
    /// For each of them, the jumps into it after warmup.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jumps: Vec<usize>,
}

/// Evaluations of the log density, those of the search, the pilot chains and refined steps included. A Hessian
/// counts as one for each dimension, and the third derivatives as one for each pair of dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gradients {
    /// Up to the end of warmup.
    pub warmup: u64,
    /// After warmup.
    pub sampling: u64,
}
