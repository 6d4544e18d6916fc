//! Importance sampling from a proposal that is fitted to a run.

use std::f64::consts::{LN_2, PI};
use std::sync::atomic::AtomicBool;

use rand::RngExt;

use super::proposal::{Proposal, log_normal, whiten};
use super::weights::average;
use super::{Doubt, Integral, Posterior, normal};
use crate::density::Density;
use crate::error::Stopped;
use crate::psis::log_sum_exp;
use crate::random::{Purpose, stream};
use crate::target::Target;

/// The degrees of freedom of the proposal's heavy-tailed half.
const FREEDOM: usize = 4;
/// Fewer of the run's draws than this may outweigh every proposal by chance.
const FEWEST_MISSED: usize = 20;

/// Averages the weights of as many proposals as the run has draws.
///
/// Half of the proposal is normal, for a posterior that is nearly so, and half is Student's t, which
/// bounds the weights under exponential tails.
///
/// # Errors
/// If `cancel` is raised or the target fails.
pub fn importance(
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
    let log_weight =
        |(squared_radius, log_density)| log_density - log_mixture(dimension, squared_radius);
    let density = &mut Density::new(target, cancel);
    let chains = whiten(density, posterior.chains, &posterior.adaptation)?;
    let draws: Vec<_> = chains.iter().flatten().collect();
    let proposal = Proposal::fit(&draws, &posterior.adaptation.metric);
    let mut rng = stream(seed, 0, 0, Purpose::Proposal);
    let propose = |_| {
        let chi_square: f64 = (0..FREEDOM).map(|_| normal(&mut rng).powi(2)).sum();
        let spread = if rng.random() { 1.0 } else { (FREEDOM as f64 / chi_square).sqrt() };
        let standard = (0..dimension).map(|_| spread * normal(&mut rng)).collect();
        proposal.evaluate(density, standard).map(log_weight)
    };
    let logs = (0..proposals).map(propose).collect::<Result<Vec<_>, _>>()?;
    let mut integral = average(&logs);

    // Weights cannot show mass that no proposal reached, but the run's draws can.
    let largest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let beyond =
        draws.iter().filter(|draw| log_weight(proposal.standardise(draw)) > largest).count();
    let missed = beyond as f64 / draws.len() as f64;
    if beyond >= FEWEST_MISSED && missed > integral.standard_error {
        integral.doubts.push(Doubt::Missed(missed));
    }
    Ok(integral)
}

fn log_mixture(dimension: usize, squared_radius: f64) -> f64 {
    let (d, freedom) = (dimension as f64, FREEDOM as f64);
    let student = libm::lgamma(0.5 * (freedom + d))
        - libm::lgamma(0.5 * freedom)
        - 0.5 * d * (freedom * PI).ln()
        - 0.5 * (freedom + d) * (squared_radius / freedom).ln_1p();
    log_sum_exp(&[log_normal(dimension, squared_radius), student]) - LN_2
}
