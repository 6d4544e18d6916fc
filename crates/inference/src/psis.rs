//! Pareto-smoothed importance sampling (Vehtari et al., arXiv:1507.02646).
//!
//! The largest importance ratios are replaced by the quantiles of a generalised Pareto distribution
//! fitted to them. Its shape `k` tells how far the weighted draws can be trusted.

/// The fewest ratios to which a tail is fitted.
const SHORTEST_TAIL: usize = 5;

/// The Pareto `k` above which an estimate from this many draws is unreliable.
pub fn k_threshold(draws: usize) -> f64 {
    (1.0 - 1.0 / (draws as f64).log10()).min(0.7)
}

/// `log(sum(exp(xs)))`, without overflow.
pub fn log_sum_exp(xs: &[f64]) -> f64 {
    let peak = xs.iter().copied().fold(f64::NEG_INFINITY, f64::max).clamp(f64::MIN, f64::MAX);
    peak + xs.iter().map(|x| (x - peak).exp()).sum::<f64>().ln()
}

/// Smooths log importance ratios in place, and returns the shape of their tail. That is infinite if
/// no tail could be fitted, and minus infinity if the largest ratios are all equal, so that there is
/// none. Any ratio may be minus infinity. `r_eff` is the draws' effective sample size over their
/// number: one for independent draws.
pub fn smooth(log_ratios: &mut [f64], r_eff: f64) -> f64 {
    smooth_tail(log_ratios, r_eff).unwrap_or(f64::INFINITY)
}

/// How many of the most extreme draws make up a tail.
pub(crate) fn tail_length(draws: usize, r_eff: f64) -> usize {
    (draws as f64 / 5.0).min(3.0 * (draws as f64 / r_eff).sqrt()).ceil() as usize
}

fn smooth_tail(log_weights: &mut [f64], r_eff: f64) -> Option<f64> {
    let length = tail_length(log_weights.len(), r_eff);
    if length < SHORTEST_TAIL || log_weights.iter().any(|x| x.is_nan()) {
        return None;
    }
    let mut ranked: Vec<(f64, usize)> = log_weights.iter().copied().zip(0..).collect();
    let ascending = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0);
    let (_, &mut (cutoff, _), tail) =
        ranked.select_nth_unstable_by(log_weights.len() - length - 1, ascending);
    tail.sort_unstable_by(ascending);
    let peak = Some(tail[length - 1].0).filter(|peak| peak.is_finite())?;
    // Differences this small are rounding, as between the ratios of an exact proposal.
    if peak - cutoff <= 1e-12 * peak.abs().max(1.0) {
        return Some(f64::NEG_INFINITY);
    }
    let cutoff = (cutoff - peak).max(f64::MIN_POSITIVE.ln());
    let tail = &tail[tail.partition_point(|&(x, _)| x - peak <= cutoff)..];
    if tail.len() < SHORTEST_TAIL {
        return None;
    }
    let excesses: Vec<f64> = tail.iter().map(|&(x, _)| (x - peak).exp() - cutoff.exp()).collect();
    let (k, scale) = fit(&excesses)?;
    for (rank, &(_, draw)) in tail.iter().enumerate() {
        let log_survival = (-(rank as f64 + 0.5) / tail.len() as f64).ln_1p();
        let quantile = if k == 0.0 { -log_survival } else { (-k * log_survival).exp_m1() / k };
        log_weights[draw] = peak + (scale * quantile + cutoff.exp()).ln().min(0.0);
    }
    Some(k)
}

/// The shape and scale of a generalised Pareto distribution, from a sorted sample, by the posterior
/// mean over a grid (Zhang and Stephens, 2009). The shape is then drawn toward one half.
pub(crate) fn fit(sample: &[f64]) -> Option<(f64, f64)> {
    const PRIOR_DRAWS: f64 = 10.0;
    let n = sample.len() as f64;
    let (quartile, largest) = (sample[(n / 4.0 + 0.5) as usize - 1], sample[sample.len() - 1]);
    let shape = |theta: f64| sum_ln_1p(sample, -theta) / n;
    let points = 30 + n.sqrt() as usize;
    let grid: Vec<f64> = (0..points)
        .map(|j| (1.0 - (points as f64 / (j as f64 + 0.5)).sqrt()) / (3.0 * quartile))
        .map(|offset| 1.0 / largest + offset)
        .collect();
    let profile = |&theta: &f64| {
        let k = shape(theta);
        n * ((-theta / k).ln() - k - 1.0)
    };
    let likelihoods: Vec<f64> = grid.iter().map(profile).collect();
    let total = log_sum_exp(&likelihoods);
    let theta: f64 = grid.iter().zip(likelihoods).map(|(theta, l)| theta * (l - total).exp()).sum();
    let k = shape(theta);
    let (shrunk, scale) = ((n * k + 0.5 * PRIOR_DRAWS) / (n + PRIOR_DRAWS), -k / theta);
    (shrunk.is_finite() && scale > 0.0).then_some((shrunk, scale))
}

/// The sum of `ln(1 + factor * x)` over an ascending sample of positive numbers.
///
/// One logarithm serves the product of many terms. Those all lie on one side of 1, so a product
/// that ends in range has never left it.
fn sum_ln_1p(sample: &[f64], factor: f64) -> f64 {
    /// Below this, adding 1 would lose more than three digits of the largest term.
    const SMALL: f64 = 1e-3;
    let part = |part: &[f64]| {
        let product: f64 = part.iter().map(|x| 1.0 + factor * x).product();
        match product.is_normal() && (factor * sample[sample.len() - 1]).abs() > SMALL {
            true => product.ln(),
            false => part.iter().map(|x| (factor * x).ln_1p()).sum(),
        }
    };
    sample.chunks(24).map(part).sum()
}

/// What the draws say of one observation when it is left out (Vehtari et al., arXiv:1507.04544).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeftOut {
    /// Its log predictive density given the other observations.
    pub elpd: f64,
    /// Its log predictive density given all the observations.
    pub lpd: f64,
    /// The shape of the tail of its importance ratios: infinite if none could be fitted, and minus
    /// infinity if they have none.
    pub pareto_k: f64,
}

/// Leaves out one observation, given its log likelihood at each posterior draw.
pub fn leave_out(log_likelihood: &[f64], r_eff: f64) -> LeftOut {
    let mut weights: Vec<f64> = log_likelihood.iter().map(|x| -x).collect();
    let pareto_k = smooth(&mut weights, r_eff);
    let total = log_sum_exp(&weights);
    // A weight that was not smoothed cancels its likelihood, so those terms need only be counted.
    weights.iter_mut().zip(log_likelihood).for_each(|(weight, x)| *weight += x);
    weights.retain(|&term| term != 0.0);
    weights.push(((log_likelihood.len() - weights.len()) as f64).ln());
    let lpd = log_sum_exp(log_likelihood) - (log_likelihood.len() as f64).ln();
    LeftOut { elpd: log_sum_exp(&weights) - total, lpd, pareto_k }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The logarithms of evenly spaced quantiles of a Pareto distribution of shape `k`.
    fn pareto(k: f64, draws: usize) -> Vec<f64> {
        (0..draws).map(|i| -k * ((i as f64 + 0.5) / draws as f64).ln()).collect()
    }

    fn smoothed(ratios: &[f64]) -> (f64, Vec<f64>) {
        let mut weights = ratios.to_vec();
        (smooth(&mut weights, 1.0), weights)
    }

    #[test]
    fn the_shape_of_a_pareto_tail_is_found_and_its_quantiles_stay() {
        for k in [0.2, 0.5, 0.9] {
            let ratios: Vec<f64> = pareto(k, 100_000).iter().map(|x| x - 800.0).collect();
            let (found, weights) = smoothed(&ratios);
            assert!((found - k).abs() < 0.01, "{k}: {found}");
            assert!(weights.iter().zip(ratios).all(|(a, b)| (a - b).abs() < 0.05));
        }
    }

    #[test]
    fn an_outlier_is_pulled_in_and_the_body_is_left_alone() {
        let mut ratios = pareto(0.2, 1000);
        (ratios[0], ratios[999]) = (10.0, f64::NEG_INFINITY);
        let weights = smoothed(&ratios).1;
        assert!(weights[0] < 5.0 && weights[0] > weights[1]);
        assert_eq!(weights[95..], ratios[95..]);
    }

    #[test]
    fn products_give_the_sum_of_logarithms_at_any_scale() {
        let sample: Vec<f64> = (1..=190).map(|i| (f64::from(i) / 190.0).powi(3)).collect();
        for factor in [-0.999, -2e-3, -1e-12, 1e-4, 2e-3, 0.7, 1e9, 1e200] {
            let plain: f64 = sample.iter().map(|x| (factor * x).ln_1p()).sum();
            assert!((sum_ln_1p(&sample, factor) / plain - 1.0).abs() < 1e-12, "{factor}");
        }
    }

    #[test]
    fn ratios_without_a_tail_are_kept() {
        assert_eq!(smoothed(&[2.0; 100]).0, f64::NEG_INFINITY);
        for ratios in [vec![], pareto(0.5, 20), vec![f64::NEG_INFINITY; 100]] {
            assert_eq!(smoothed(&ratios), (f64::INFINITY, ratios));
        }
    }
}
