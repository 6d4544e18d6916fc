//! Separate regions of a posterior, and the chains' jumps between them.
//!
//! Each peak of the [search](crate::search) gets a pilot chain, which learns its centre and its shape.
//! Pilots that overlap are merged, and those in negligible mass are dropped. Usually one is left, and
//! the chains simply start there. If several are, each transition also proposes to jump.

mod chart;
mod jump;
mod pilot;
mod survey;
mod wall;

use serde::{Deserialize, Serialize};

use crate::adaptation::Adaptation;
use crate::target::Target;
pub(crate) use chart::Shape;
pub(crate) use jump::Atlas;
pub(crate) use survey::Survey;
pub(crate) use wall::Wall;

/// One of several parts of the posterior that a trajectory seldom leaves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    /// The mean of its pilot chain's draws, in the target's coordinates.
    pub position: Vec<f64>,
    /// Their standard deviations.
    pub deviations: Vec<f64>,
    /// A bound on its share of the mass, from how readily its pilot chain would jump out of it.
    pub most_share: f64,
    /// The chance that a jump out of it is accepted.
    pub exit_rate: f64,
    /// The kernel of the transitions within it.
    pub adaptation: Adaptation,
    pub(crate) shape: Shape,
}

impl Region {
    /// A bound on its share, once the chains have made this many jumps into it in this many transitions.
    /// As many jumps go out as in, and the 3 allows for the luck of a small count.
    pub fn most_share_after(&self, jumps: usize, transitions: usize) -> f64 {
        self.most_share.min((jumps + 3) as f64 / (transitions as f64 * self.exit_rate))
    }

    /// Whether it has the sizes of this target, as one that was read from a file may not.
    pub(crate) fn fits(&self, target: &mut dyn Target) -> bool {
        let dimension = target.dimension();
        self.position.len() == dimension
            && self.deviations.len() == dimension
            && self.shape.fits(dimension)
            && self.adaptation.regions.is_empty()
            && self.adaptation.fits(target)
    }
}
