//! Warmup among regions whose pilots have tuned the kernels. The chains only forget their starts.

use std::mem::take;

use crate::adaptation::Adaptation;
use crate::chains::{Chains, Outcome};
use crate::constants::{FEW_IRREVERSIBLE, LONGEST_STAY, NEGLIGIBLE, SHORTEST};
use crate::density::Point;
use crate::regions::{Atlas, Region};

/// What one chain did.
struct Tally {
    /// The region in which it ended.
    region: usize,
    visits: Vec<usize>,
    jumps: Vec<usize>,
    irreversible: usize,
}

/// There is no adaptation if the chains had better warm up on their own, without jumps: because some region is cut
/// off, or because the regions hold spikes that tempering may cross.
pub(super) fn run(
    chains: &mut Chains,
    starts: Vec<Point>,
    regions: Vec<Region>,
    may_temper: bool,
) -> Outcome<Option<Adaptation>> {
    let fixed_length = chains.settings.warmup;
    let length = fixed_length.unwrap_or(SHORTEST);
    let tallies = chains.each_with(starts, |chain, start| {
        let (atlas, mut irreversible) = (Atlas::new(&regions), 0);
        chain.point = start;
        for _ in 0..length {
            let made = atlas.transition(chain, true)?;
            chain.record(&made, true, length)?;
            irreversible += usize::from(made.irreversible);
        }
        let region = atlas.region_of(&mut chain.density, &chain.point.position);
        let (visits, jumps) = (take(&mut chain.report.visits), take(&mut chain.report.jumps));
        Ok(Tally { region, visits, jumps, irreversible })
    })?;

    let total = |count: &dyn Fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    let main = (0..regions.len()).max_by_key(|&region| total(&|one| one.visits[region]));
    let is_cut_off = |region: usize| {
        Some(region) != main
            && total(&|one| one.visits[region]) >= LONGEST_STAY
            && total(&|one| one.jumps[region]) == 0
    };
    let irreversible = total(&|one| one.irreversible) as f64 / (length * tallies.len()) as f64;
    let prefers_tempering =
        may_temper && irreversible > FEW_IRREVERSIBLE && regions.len() <= tallies.len();
    if fixed_length.is_none() && (prefers_tempering || (0..regions.len()).any(is_cut_off)) {
        return Ok(None);
    }

    // A negligible region was kept only so that a chain which the caller started there could leave.
    let is_needed = |(index, region): &(usize, Region)| {
        region.most_share >= (-NEGLIGIBLE).exp() || tallies.iter().any(|one| one.region == *index)
    };
    let regions: Vec<Region> =
        regions.into_iter().enumerate().filter(is_needed).map(|(_, region)| region).collect();
    let adaptation = Adaptation { warmup: length, ..regions[0].adaptation.clone() };
    if regions.len() > 1 {
        return Ok(Some(Adaptation { centring: None, regions, ..adaptation }));
    }
    chains.each(|chain| {
        chain.density.set_centring(adaptation.centring.as_ref());
        chain.point = chain.density.standardise(&chain.point).0;
        chain.density.evaluate(&mut chain.point)
    })?;
    Ok(Some(adaptation))
}
