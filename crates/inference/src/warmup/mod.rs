//! Warmup: the search finds the mass, and the chains agree on coordinates, a metric and a step size.

mod adapter;
mod burn_in;
mod comparison;
mod efficiency;
mod fisher;
mod fixed;
mod ladder;
mod memory;
mod pooling;
mod rank;
mod recentring;
mod schedule;
mod shelves;
mod step_size;
mod trajectory_length;
mod warping;
mod widening;
mod window;

use crate::adaptation::Adaptation;
use crate::chains::{Chains, Outcome};
use crate::constants::TEMPERING_LIMITS;
use crate::density::Point;
use crate::regions::{Region, Survey};
use crate::sampler::Sampler;
use crate::search::{Search, SearchReport, in_the_box};
pub(crate) use fisher::estimate as estimate_metric;
pub use memory::memory_bound;
pub(crate) use pooling::Warmup;
pub(crate) use schedule::Schedule;
pub(crate) use window::{Window, moments};

pub(crate) fn run(chains: &mut Chains) -> Outcome<Adaptation> {
    let (settings, dimension) = (chains.settings, chains.dimension());
    let length = if dimension == 0 { Some(0) } else { settings.warmup };
    if settings.fixed_kernel {
        return fixed::run(chains, length.unwrap_or(0));
    }
    let (starts, regions, mut search) = if length == Some(0) || settings.starts == Some(0) {
        (chains.each(in_the_box)?, None, SearchReport::default())
    } else {
        explore(chains)?
    };
    let (may_temper, had_regions) = (may_temper(chains, &search), regions.is_some());
    if let Some(regions) = regions {
        let unreached = regions.len().saturating_sub(settings.chains);
        if let Some(adaptation) = burn_in::run(chains, starts.clone(), regions, may_temper)? {
            return Ok(Adaptation { search, ..adaptation });
        }
        search.unreached = unreached;
    }
    let schedule = Schedule::new(settings.sampler, dimension, length, settings.chains);
    let mut warmup = Warmup::new(chains, starts, schedule)?.thorough(settings);
    while !warmup.round(chains)? {}
    let mut adaptation = warmup.adaptation(settings, chains.all[0].report.warmup);
    if may_temper && (had_regions || warmup.has_disagreed) {
        let mut windows = Vec::new();
        warmup.refresh(chains, &mut windows);
        adaptation = ladder::tune(chains, adaptation, &windows)?;
    }
    Ok(Adaptation { search, ..adaptation })
}

/// Tempering is for NUTS with a warmup of its own choosing, on a proper target that is cheap.
fn may_temper(chains: &Chains, search: &SearchReport) -> bool {
    let (settings, target) = (chains.settings, &chains.all[0].density.target);
    let [operations, dimension] = TEMPERING_LIMITS;
    (settings.sampler, settings.warmup) == (Sampler::Nuts, None)
        && settings.starts != Some(0)
        && (search.runaway.is_none() && search.level.is_empty())
        && (target.operations() <= operations && target.work() == 0)
        && target.dimension() <= dimension
}

/// Each chain's start, and the regions if the chains are to jump between several.
fn explore(chains: &mut Chains) -> Outcome<(Vec<Point>, Option<Vec<Region>>, SearchReport)> {
    let (settings, mut search) = (chains.settings, Search::run(chains)?);
    search.try_plateaus(chains)?;
    let Search { peaks, given, mut report, .. } = search;
    let wanted = given.iter().filter(|start| start.is_none()).count();
    let (mut positions, mut regions) = (Vec::new(), None);
    if peaks.len() > 1 {
        let survey = Survey::run(chains, &peaks, &mut report)?;
        regions = chains.explore(|density| survey.regions(density, settings))?;
        let unreached;
        (positions, unreached) = survey.starts(settings.first_chain, wanted);
        report.unreached = if regions.is_none() && survey.len() > 1 { unreached } else { 0 };
    }
    if let ([], [best, ..]) = (&positions[..], &peaks[..]) {
        positions = best.starts(wanted);
    }
    let mut positions = positions.into_iter();
    let planned: Vec<_> = (given.into_iter())
        .map(|given| given.map(|point| point.position).or_else(|| positions.next()))
        .collect();
    let starts = chains.each_with(planned, |chain, position| match position {
        Some(position) => chain.density.point_at(position),
        None => in_the_box(chain),
    })?;
    Ok((starts, regions, report))
}
