//! What a run did.

use serde::{Deserialize, Serialize};

use crate::adaptation::Adaptation;
use crate::counts::{ChainReport, Gradients};
use crate::state::ChainState;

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
