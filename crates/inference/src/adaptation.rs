//! What warmup hands on to the transitions that count.

use serde::{Deserialize, Serialize};

use crate::centring::Centring;
use crate::metric::Metric;
use crate::regions::Region;
use crate::search::SearchReport;
use crate::shelf::Shelf;
use crate::target::Target;
use crate::tempering::Ladder;
use crate::transition::Tuning;
use crate::warp::Warp;

/// What warmup settled on. It fixes the kernel of every kept draw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adaptation {
    /// How many warmup transitions each chain made.
    pub warmup: usize,
    /// The step size, before any jitter or refinement.
    pub step_size: f64,
    /// The steps of a trajectory, for a sampler that has a fixed number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<u32>,
    /// Whether every fourth transition takes shorter steps, because curvature varies.
    #[serde(default)]
    pub varies_step_size: bool,
    /// The most doublings in three transitions of every four, if the target is nearly normal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usual_depth: Option<u32>,
    /// The metric, in the coordinates that `centring` and `warps` give.
    pub metric: Metric,
    /// The map over the target's hierarchy or latent block, unless it is sampled as declared.
    pub centring: Option<Centring>,
    /// The changes of single coordinates that come before that map, in ascending order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warps: Vec<Warp>,
    /// The coordinates that are also proposed afresh, since their tails are level.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shelves: Vec<Shelf>,
    /// The tempered densities by which each chain is helped, if they disagreed without.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ladder: Option<Ladder>,
    /// The separate regions between which the chains jump, if there are several. Each then has an
    /// adaptation of its own, and the step size and the metric above are only the first one's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Region>,
    /// What the search for modes could not settle.
    #[serde(default)]
    pub search: SearchReport,
}

impl Adaptation {
    /// Whether it has the sizes of this target, as one that was read from a file may not.
    pub fn fits(&self, target: &mut dyn Target) -> bool {
        let elements = target.hierarchy().map(|hierarchy| hierarchy.coordinates().len());
        let centring_fits = self.centring.as_ref().is_none_or(|centring| {
            if let Some(map) = &centring.block {
                let is_alone = centring.influence.is_empty();
                return is_alone && target.latent_block().is_some_and(|block| block.set_map(map));
            }
            let lists = [&centring.precision, &centring.centre, &centring.influence];
            lists.iter().all(|list| Some(list.len()) == elements)
        });
        let runaway = self.search.runaway.as_ref();
        centring_fits
            && self.warps.iter().all(|warp| warp.fits(target.dimension()))
            && self.warps.is_sorted_by(|a, b| a.coordinate < b.coordinate)
            && self.shelves.iter().all(|shelf| shelf.fits(target.dimension()))
            && self.ladder.as_ref().is_none_or(|ladder| ladder.fits(target.dimension()))
            && (self.regions.is_empty() || (self.warps.is_empty() && self.ladder.is_none()))
            && self.step_size > 0.0
            && self.usual_depth != Some(0)
            && self.metric.fits(target.dimension())
            && self.search.level.iter().all(|&coordinate| coordinate < target.dimension())
            && runaway.is_none_or(|position| position.len() == target.dimension())
            && (self.regions.is_empty() || (self.regions.len() > 1 && self.centring.is_none()))
            && self.regions.iter().all(|region| region.fits(target))
    }

    /// The tuning of a transition after warmup.
    pub(crate) fn tuning(&self, draw: usize, max_depth: u32) -> Tuning<'_> {
        let parts = self.parts_at(draw);
        let step_size = self.step_size / f64::from(parts);
        let steps = self.steps.unwrap_or(1).saturating_mul(parts);
        let usual_depth = self.usual_depth.filter(|_| draw % 4 != 3);
        let max_depth = usual_depth.map_or(max_depth, |usual| usual.min(max_depth));
        Tuning { metric: &self.metric, step_size, steps, max_depth, refine: true }
    }

    /// Into how many parts a transition after warmup cuts its steps.
    ///
    /// Refinement carries a chain into a narrow tail only rarely, and then out of it as rarely, since
    /// many steps at its edge are irreversible; and so do Riemannian steps that often cannot be solved.
    /// Occasional short steps pass freely. The choice does not depend on the state, so each
    /// transition still leaves the target invariant.
    fn parts_at(&self, draw: usize) -> u32 {
        if self.varies_step_size && draw % 4 == 3 { 3 } else { 1 }
    }
}
