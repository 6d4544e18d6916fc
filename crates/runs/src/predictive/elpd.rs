//! Estimates of log predictive densities, with their errors.

use hmcc_inference::diagnostics::ess_mean;
use hmcc_inference::psis::log_sum_exp;

/// An estimate with a larger Monte Carlo error rests on fewer than four effective draws.
pub(super) const MAX_MCSE: f64 = 0.5;

/// The logarithm of a likelihood's mean over some chains, and its standard error.
pub(super) fn average(chains: &[Vec<f64>]) -> [f64; 2] {
    let (terms, r_eff) = (chains.concat(), relative_efficiency(chains));
    let (count, total) = (terms.len() as f64, log_sum_exp(&terms));
    let squares: f64 = terms.iter().map(|term| (2.0 * (term - total)).exp()).sum();
    [total - count.ln(), ((squares - 1.0 / count).max(0.0) / r_eff).sqrt()]
}

/// The cluster-robust standard error of the sum of some terms, which may be alike within a group.
/// With no groups each term is its own, which gives the loo package's formula.
pub(super) fn standard_error(terms: &[f64], groups: &[Vec<usize>]) -> f64 {
    let mean = terms.iter().sum::<f64>() / terms.len() as f64;
    let deviations: Vec<f64> = match groups {
        [] => terms.iter().map(|term| term - mean).collect(),
        _ => groups.iter().map(|rows| rows.iter().map(|&at| terms[at] - mean).sum()).collect(),
    };
    let count = deviations.len() as f64;
    (deviations.iter().map(|x| x * x).sum::<f64>() * count / (count - 1.0)).sqrt()
}

/// The effective sample size of a likelihood's mean over the number of draws, as in the loo package.
pub(super) fn relative_efficiency(log_likelihood: &[Vec<f64>]) -> f64 {
    let all = || log_likelihood.iter().flatten();
    let peak = all().copied().fold(f64::NEG_INFINITY, f64::max);
    let scaled = |chain: &Vec<f64>| chain.iter().map(|term| (term - peak).exp()).collect();
    let r_eff = ess_mean(&Vec::from_iter(log_likelihood.iter().map(scaled))) / all().count() as f64;
    if r_eff > 0.0 { r_eff } else { 1.0 }
}
