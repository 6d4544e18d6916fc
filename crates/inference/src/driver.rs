//! A run from its start, or from where its chains stopped.

use std::sync::atomic::AtomicBool;

use crate::adaptation::Adaptation;
use crate::chains::{Chains, Outcome};
use crate::error::Error;
use crate::report::Report;
use crate::settings::{Settings, require};
use crate::sink::Sink;
use crate::state::ChainState;
use crate::target::Target;
use crate::warmup;

/// Warms up and runs one chain for each target, and hands its draws to the matching sink.
///
/// Raising `cancel` stops every chain within one gradient; the report then says so.
///
/// # Errors
/// If a setting is out of range, a chain finds no starting point, or a target or sink fails.
pub fn sample<T: Target, S: Sink>(
    settings: &Settings,
    targets: &mut [T],
    sinks: &mut [S],
    cancel: &AtomicBool,
) -> Result<Report, Error> {
    let failed = AtomicBool::new(false);
    Chains::new(settings, targets, sinks, cancel, &failed)?.on_threads(from_the_start)
}

fn from_the_start(mut chains: Chains) -> Result<Report, Error> {
    let adapted = warmup::run(&mut chains);
    let warmup = chains.all.iter().map(|chain| chain.density.evaluations).collect();
    let adaptation = adapted.as_ref().ok().cloned();
    let outcome = adapted.and_then(|adaptation| {
        chains.each(|chain| {
            chain.sink.adapted(&adaptation)?;
            chain.sample(&adaptation)
        })
    });
    report(chains, adaptation, warmup, outcome)
}

/// Goes on from the [`Report::states`] of an earlier call, until each chain has made
/// `settings.draws` transitions after warmup in all. The report covers the earlier calls too.
///
/// # Errors
/// As for [`sample`], and if the adaptation or a state is not of these targets.
pub fn resume<T: Target, S: Sink>(
    settings: &Settings,
    adaptation: &Adaptation,
    states: &[ChainState],
    targets: &mut [T],
    sinks: &mut [S],
    cancel: &AtomicBool,
) -> Result<Report, Error> {
    let failed = AtomicBool::new(false);
    let chains = Chains::new(settings, targets, sinks, cancel, &failed)?;
    chains.on_threads(|chains| from_states(chains, adaptation, states))
}

fn from_states(
    mut chains: Chains,
    adaptation: &Adaptation,
    states: &[ChainState],
) -> Result<Report, Error> {
    let fits = chains.all.iter_mut().all(|chain| adaptation.fits(chain.density.target));
    require(fits, "the adaptation", "of this target")?;
    let fits = states.len() == chains.all.len()
        && states.iter().zip(&chains.all).all(|(state, chain)| state.fits(chain, adaptation));
    require(fits, "each state", "of its chain")?;

    let restored = chains.each_with(states, |chain, state| state.restore(chain, adaptation));
    states.iter().zip(&mut chains.all).for_each(|(state, chain)| state.restore_counts(chain));
    let agree = !restored.as_ref().is_ok_and(|agree| agree.contains(&false));
    require(agree, "each state", "of this target")?;
    let warmup = states.iter().map(|state| state.gradients.warmup).collect();
    let outcome = restored.and_then(|_| chains.each(|chain| chain.sample(adaptation)));
    report(chains, Some(adaptation.clone()), warmup, outcome)
}

/// `warmup` has each chain's evaluations in warmup.
fn report(
    mut chains: Chains,
    adaptation: Option<Adaptation>,
    warmup: Vec<u64>,
    outcome: Outcome<Vec<()>>,
) -> Result<Report, Error> {
    let mut report = Report { adaptation, ..Report::default() };
    for (chain, warmup) in chains.all.iter_mut().zip(warmup) {
        report.gradients.warmup += warmup;
        report.gradients.sampling += chain.density.evaluations - warmup;
        report.chains.push(chain.report.clone());
        report.divergent_positions.extend_from_slice(&chain.divergent_positions);
        report.states.extend(outcome.is_ok().then(|| ChainState::of(chain, warmup)));
    }
    match outcome {
        Ok(_) => Ok(report),
        Err((chain, halt)) => {
            halt.into_error(chain).map_or(Ok(Report { cancelled: true, ..report }), Err)
        }
    }
}
