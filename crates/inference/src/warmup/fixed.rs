//! A warmup that adapts nothing: the chains only forget their starts, with the caller's step size and metric.

use super::pooling::Warmup;
use super::schedule::Schedule;
use crate::adaptation::Adaptation;
use crate::chains::{Chains, Outcome};
use crate::search::in_the_box;

pub(super) fn run(chains: &mut Chains, length: usize) -> Outcome<Adaptation> {
    let (settings, starts) = (chains.settings, chains.each(in_the_box)?);
    let schedule = Schedule::new(settings.sampler, chains.dimension(), Some(0), settings.chains);
    let given = Warmup::new(chains, starts, schedule)?.adaptation(settings, length);
    chains.each(|chain| {
        (0..length).try_for_each(|transition| {
            let made = chain.transition(given.tuning(transition, settings.max_depth), true)?;
            chain.record(&made, true, length)
        })
    })?;
    Ok(given)
}
