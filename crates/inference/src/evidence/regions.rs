//! The integral as a sum over the regions of a run.
//!
//! Each point belongs to the region of its greatest membership. That divides the space into cells, and
//! each is integrated from the draws in it, in its region's coordinates. So the sum does not depend on
//! how long the chains spent in each. Only the cells with too few draws for that count by their share.

use std::sync::atomic::AtomicBool;

use super::{Integral, Posterior};
use crate::block::LatentBlock;
use crate::centring::Hierarchy;
use crate::density::Density;
use crate::diagnostics::Summariser;
use crate::error::{Fault, Stopped};
use crate::psis::log_sum_exp;
use crate::regions::{Atlas, Region};
use crate::target::Target;

/// The fewest draws from which a cell is integrated. Half of them fit the proposal.
const FEWEST_DRAWS: usize = 500;

type Estimator = fn(&mut dyn Target, Posterior, u64, &AtomicBool) -> Result<Integral, Stopped>;

pub(super) fn sum(
    estimate: Estimator,
    target: &mut dyn Target,
    posterior: Posterior,
    seed: u64,
    cancel: &AtomicBool,
) -> Result<Integral, Stopped> {
    if posterior.adaptation.regions.is_empty() {
        return estimate(target, posterior, seed, cancel);
    }
    let Posterior { mut chains, adaptation } = posterior;
    let length = chains.iter().map(Vec::len).min().unwrap_or(0);
    chains.iter_mut().for_each(|chain| chain.truncate(length));
    let (regions, atlas) = (&adaptation.regions, &Atlas::new(&adaptation.regions));
    let density = &mut Density::new(target, cancel);
    let (mut cells, mut labels, count) =
        (vec![Vec::new(); regions.len()], Vec::new(), chains.len());
    for position in chains.into_iter().flatten() {
        labels.push(atlas.region_of(density, &position));
        cells[labels[labels.len() - 1]].push(position);
    }
    let fewest = FEWEST_DRAWS.min(cells.iter().map(Vec::len).max().unwrap_or(0));
    let is_integrated: Vec<bool> = cells.iter().map(|cell| cell.len() >= fewest).collect();
    let mut parts = Vec::new();
    for (index, draws) in cells.into_iter().enumerate().filter(|&(index, _)| is_integrated[index]) {
        let (region, density) = (&regions[index], density.reborrow());
        let pieces = draws.chunks_exact((draws.len() / count).max(1));
        let (chains, adaptation) = (pieces.map(<[_]>::to_vec).collect(), region.adaptation.clone());
        let (cell, seed) =
            (&mut Cell { density, atlas, region, index }, seed ^ (index as u64) << 48);
        parts.push(estimate(cell, Posterior { chains, adaptation }, seed, cancel)?);
    }
    let covered: Vec<f64> = labels.iter().map(|&label| f64::from(is_integrated[label])).collect();
    let covered =
        Summariser::new(&[]).summarise(&covered.chunks(length.max(1)).collect::<Vec<_>>());
    let share_error = if covered.mean < 1.0 { covered.mcse / covered.mean } else { 0.0 };

    let log_sum = log_sum_exp(&parts.iter().map(|part| part.log_value).collect::<Vec<_>>());
    let mut total = Integral { log_value: log_sum - covered.mean.ln(), ..Integral::default() };
    total.standard_error = share_error;
    for part in parts {
        let weight = (part.log_value - log_sum).exp();
        total.standard_error = total.standard_error.hypot(weight * part.standard_error);
        total.proposals += part.proposals;
        total.effective += part.effective;
        total.mattered += weight * part.mattered;
        total.doubts.extend(part.doubts);
    }
    Ok(total)
}

/// The target within one cell.
struct Cell<'a> {
    density: Density<'a>,
    atlas: &'a Atlas<'a>,
    region: &'a Region,
    index: usize,
}

impl Target for Cell<'_> {
    fn dimension(&self) -> usize {
        self.density.target.dimension()
    }

    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        let is_inside = self.atlas.region_of(&mut self.density, position) == self.index;
        // That left the hierarchy with another region's centring.
        self.density.set_centring(self.region.adaptation.centring.as_ref());
        if is_inside {
            self.density.target.log_density(position, gradient)
        } else {
            Ok(f64::NEG_INFINITY)
        }
    }

    fn hierarchy(&mut self) -> Option<&mut dyn Hierarchy> {
        self.density.target.hierarchy()
    }

    fn latent_block(&mut self) -> Option<&mut dyn LatentBlock> {
        self.density.target.latent_block()
    }
}
