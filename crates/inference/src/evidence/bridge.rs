//! Bridge sampling with the optimal bridge (Meng and Wong, Statistica Sinica 6, 1996).
//!
//! With `w` the ratio of the density to a proposal's, the integral `Z` is the root of
//!
//! ```text
//! E_proposal[ w / (s w + (1 - s) Z) ] = E_posterior[ Z / (s w + (1 - s) Z) ]
//! ```
//!
//! where `s` is the posterior's share of the effective draws. Both sides' terms are bounded, so
//! neither distribution need have the heavier tails.

use std::sync::atomic::AtomicBool;

use super::proposal::{Proposal, log_normal, whiten};
use super::weights::Weights;
use super::{Doubt, FEWEST_EFFECTIVE, Integral, Posterior, normal};
use crate::density::Density;
use crate::diagnostics::Summariser;
use crate::error::Stopped;
use crate::random::{Purpose, stream};
use crate::target::Target;

/// The iteration slows down only where the two sets of draws barely overlap.
const MOST_ITERATIONS: usize = 1000;
const TOLERANCE: f64 = 1e-9;

/// Bridges between a run's draws and as many from a normal distribution.
///
/// The normal is fitted to the first half of each chain, and only the second half enters the
/// estimate, since a proposal that has seen the draws would bias it.
///
/// # Errors
/// If `cancel` is raised or the target fails.
pub fn bridge(
    target: &mut dyn Target,
    posterior: Posterior,
    seed: u64,
    cancel: &AtomicBool,
) -> Result<Integral, Stopped> {
    super::regions::sum(in_one_region, target, posterior, seed, cancel)
}

fn in_one_region(
    target: &mut dyn Target,
    posterior: Posterior,
    seed: u64,
    cancel: &AtomicBool,
) -> Result<Integral, Stopped> {
    let (dimension, proposals) = (target.dimension(), posterior.draws());
    let log_ratio =
        |(squared_radius, log_density)| log_density - log_normal(dimension, squared_radius);
    let density = &mut Density::new(target, cancel);
    let chains = whiten(density, posterior.chains, &posterior.adaptation)?;
    let halves = || chains.iter().map(|chain| chain.split_at(chain.len() / 2));
    let fitted: Vec<_> = halves().flat_map(|(first, _)| first).collect();
    let proposal = Proposal::fit(&fitted, &posterior.adaptation.metric);
    let drawn: Vec<Vec<f64>> = halves()
        .map(|(_, second)| second.iter().map(|x| log_ratio(proposal.standardise(x))).collect())
        .collect();
    let mut rng = stream(seed, 0, 0, Purpose::Proposal);
    let propose = |_| {
        let standard = (0..dimension).map(|_| normal(&mut rng)).collect();
        proposal.evaluate(density, standard).map(log_ratio)
    };
    Ok(solve(&drawn, &(0..proposals).map(propose).collect::<Result<Vec<_>, _>>()?))
}

/// The estimate from the log ratios `w` at each chain's draws and at the proposals.
pub fn solve(chains: &[Vec<f64>], proposed: &[f64]) -> Integral {
    let mut summariser = Summariser::new(&[0.5]);
    let (ratios, mut drawn) = (summariser.summarise(chains), chains.concat());
    // Large ratios are taken relative to their median, so that the tolerance is above their rounding.
    let shift = ratios.quantiles[0];
    drawn.iter_mut().for_each(|ratio| *ratio -= shift);
    let effective = ratios.ess_bulk.min(drawn.len() as f64);
    let log_odds = (effective / proposed.len() as f64).ln();
    let terms = |log_value: f64| {
        let above = proposed.iter().map(|w| -softplus(log_value - (w - shift) - log_odds));
        let below = drawn.iter().map(|w| -softplus(w + log_odds - log_value));
        [Weights::new(&above.collect::<Vec<_>>()), Weights::new(&below.collect::<Vec<_>>())]
    };
    let (mut log_value, mut converged) = (0.0, false);
    for _ in 0..MOST_ITERATIONS {
        let [above, below] = terms(log_value);
        let step = above.log_mean() - below.log_mean() - log_odds;
        log_value += step;
        converged = step.abs() < TOLERANCE;
        if converged || !step.is_finite() {
            break;
        }
    }

    // The two means are independent (Frühwirth-Schnatter, Econometrics Journal 7, 2004), and that
    // over the chains has the error of any other mean of theirs.
    let [above, below] = terms(log_value);
    let length = chains.first().map_or(0, Vec::len).max(1);
    let over_chains = summariser.summarise(&below.relative.chunks(length).collect::<Vec<_>>());
    let standard_error = above.standard_error().hypot(over_chains.mcse / over_chains.mean);
    let overlap = above.effective().min(below.effective());
    let is_sound = converged && standard_error.is_finite() && overlap >= FEWEST_EFFECTIVE;
    Integral {
        log_value: shift + log_value,
        standard_error,
        proposals: proposed.len(),
        effective: above.effective(),
        mattered: above.mattered(),
        doubts: if is_sound { Vec::new() } else { vec![Doubt::FewEffective(overlap)] },
    }
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}
