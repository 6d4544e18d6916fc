//! Effective sample size and R-hat of chains that lie end to end in one slice.

use crate::vector::{dot, mean, variance};

/// Gelman and Rubin's ratio of the spread over all chains to the spread within them.
pub(super) fn potential_scale_reduction(draws: &[f64], length: usize) -> f64 {
    let (means, variances): (Vec<_>, Vec<_>) =
        draws.chunks_exact(length).map(|chain| (mean(chain), variance(chain))).unzip();
    let n = length as f64;
    ((n - 1.0) / n + variance(&means) / mean(&variances)).sqrt()
}

/// The effective sample size, by Geyer's initial monotone sequence. Centres each chain in place.
pub(super) fn effective_size(draws: &mut [f64], length: usize) -> f64 {
    let (total, n) = (draws.len() as f64, length as f64);
    let centre = |chain: &mut [f64]| {
        let centre = mean(chain);
        chain.iter_mut().for_each(|x| *x -= centre);
        centre
    };
    let means: Vec<f64> = draws.chunks_exact_mut(length).map(centre).collect();
    let autocovariance = |lag: usize| {
        draws
            .chunks_exact(length)
            .map(|chain| dot(&chain[lag..], &chain[..length - lag]))
            .sum::<f64>()
            / total
    };
    let spread = autocovariance(0);
    let (within, overall) = (spread * n / (n - 1.0), spread + variance(&means));
    if !overall.is_normal() {
        return f64::NAN;
    }
    let correlation =
        |lag| if lag == 0 { 1.0 } else { 1.0 - (within - autocovariance(lag)) / overall };

    let (mut time, mut least) = (-1.0, f64::INFINITY);
    for pair in 0..length / 2 {
        let even = correlation(2 * pair);
        let sum = even + correlation(2 * pair + 1);
        if sum <= 0.0 || pair + 1 == length / 2 {
            time += even.max(0.0);
            break;
        }
        least = least.min(sum);
        time += 2.0 * least;
    }
    total / time.max(1.0 / total.log10())
}
