//! Choosing between the maps over a latent block and the coordinates that warmup would have otherwise.

use super::efficiency::Misfit;
use super::fisher;
use super::pooling::Warmup;
use super::rank::tree_operations;
use super::window::Window;
use crate::block::{BlockMap, Coupling};
use crate::centring::Centring;
use crate::chain::Chain;
use crate::chains::{Chains, Outcome};
use crate::constants::{
    CHEAP_STEP, COMPARISON_EVALUATIONS, ELEMENT_OPERATIONS, LEAST_GAIN, PLANNED_DRAWS,
    ROOM_FOR_GAIN,
};
use crate::metric::Metric;

impl Warmup {
    /// Fits these maps to the draws that the chains remember.
    pub(super) fn fit_block(&self, chain: &mut Chain, couplings: &[Coupling]) -> Vec<BlockMap> {
        let draws = self.adapters.iter().flat_map(|adapter| adapter.history.draws());
        let draws = Vec::from_iter(draws.map(|draw| &draw.position[..]));
        let block = chain.density.target.latent_block().filter(|_| !couplings.is_empty());
        block.map_or(Vec::new(), |block| block.fit(couplings, &draws))
    }

    /// The operations of a gradient in the present coordinates. The choice of a metric leaves out the
    /// map over elements, which may yet be dropped.
    pub(super) fn operations(&self, chain: &mut Chain) -> usize {
        let (target, map) = (&mut *chain.density.target, self.block_map());
        target.operations()
            + map.and_then(|map| target.latent_block()?.operations(map.coupling)).unwrap_or(0)
    }

    /// The predicted work for an effective draw. All cheap steps count alike, so that the better shape wins.
    pub(super) fn work(&self, chain: &mut Chain, windows: &[Window], metric: &Metric) -> f64 {
        let elements = self.centring.as_ref().map_or(0, |centring| centring.precision.len());
        let step = self.operations(chain) + ELEMENT_OPERATIONS * elements + metric.operations();
        let floor = if self.often_breaks() { CHEAP_STEP } else { CHEAP_STEP / 2 };
        Misfit::new(windows, metric).work(step.max(floor))
    }

    /// Moves to other coordinates if they promise clearly less work, with the windows and the metric, and
    /// tells whether it did. A target that is already easy is never even analysed.
    pub(super) fn compare(
        &mut self,
        chains: &mut Chains,
        windows: &mut Vec<Window>,
        metric: &mut Metric,
    ) -> Outcome<bool> {
        let dimension = chains.dimension();
        let evaluations: u64 = chains.all.iter().map(|chain| chain.density.evaluations).sum();
        let draws: usize = windows.iter().map(|window| window.points.len()).sum();
        let (ideal, chain) = (Misfit::none(dimension), &mut chains.all[0]);
        let (work, operations) =
            (self.work(chain, windows, metric), chain.density.target.operations());
        let Some(block) = chain.density.target.latent_block() else { return Ok(false) };
        let present = self.block_map().map(|map| map.coupling);
        if work < ROOM_FOR_GAIN * ideal.work(operations)
            || (present.is_none()
                && work * PLANNED_DRAWS < 10.0 * block.analysis_operations() as f64)
        {
            return Ok(false);
        }
        let dearest = (operations + tree_operations(dimension)) * evaluations as usize
            / (COMPARISON_EVALUATIONS * draws);
        // Only the joint map holds where the draws have not yet been, so no other is worth a trifle of time.
        let is_cheap =
            block.operations(Coupling::Joint).is_some_and(|own| own <= CHEAP_STEP.min(dearest));
        let may_gain = |&coupling: &Coupling| {
            Some(coupling) != present
                && (coupling == Coupling::Joint || !is_cheap)
                && block.operations(coupling).is_some_and(|own| {
                    own <= dearest && LEAST_GAIN * ideal.work(operations + own) < work
                })
        };
        let couplings = Vec::from_iter(
            [Coupling::Grouped, Coupling::Fixed, Coupling::Joint].into_iter().filter(may_gain),
        );
        let maps =
            self.fit_block(chain, &couplings).into_iter().map(|map| Some(Centring::of_block(map)));
        if present.is_none() {
            self.without_block = self.centring.clone();
        }
        let candidates = Vec::from_iter(maps.chain(present.map(|_| self.without_block.clone())));
        if candidates.is_empty() {
            return Ok(false);
        }

        let (mut best, mut least, mut has_changed) =
            (self.centring.clone(), work / LEAST_GAIN, false);
        for candidate in candidates {
            self.change_coordinates(chains, candidate, windows)?;
            let (choice, chain) = (chains.settings.metric, &mut chains.all[0]);
            let own = fisher::estimate(choice, windows, metric, self.operations(chain));
            let work = self.work(chain, windows, &own);
            if work < least {
                (best, least, has_changed, *metric) = (self.centring.clone(), work, true, own);
            }
        }
        if best != self.centring {
            self.change_coordinates(chains, best, windows)?;
        }
        Ok(has_changed)
    }
}
