//! Effective sample size and R-hat of chains that lie end to end in one slice.

use rustfft::algorithm::Radix4;
use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftDirection};

use super::moments::{mean, variance};
use crate::vector::{dot, vectorised};

/// Most chains forget within a few lags, which inner products give soonest. From this lag on, a
/// Fourier transform gives all the rest.
const DIRECT_LAGS: usize = 256;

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
    let mut transformed = None;
    let mut autocovariance = |lag: usize| {
        if lag >= DIRECT_LAGS {
            return transformed.get_or_insert_with(|| lagged_products(draws, length))[lag] / total;
        }
        lagged_product(draws, length, lag) / total
    };
    let spread = autocovariance(0);
    let (within, overall) = (spread * n / (n - 1.0), spread + variance(&means));
    if !overall.is_normal() {
        return f64::NAN;
    }
    let mut correlation =
        |lag| if lag == 0 { 1.0 } else { 1.0 - (within - autocovariance(lag)) / overall };

    let (mut time, mut least) = (-1.0, f64::INFINITY);
    let last = length.saturating_sub(3) / 2;
    for pair in 0..=last {
        let even = correlation(2 * pair);
        let sum = even + correlation(2 * pair + 1);
        if sum <= 0.0 || pair == last {
            time += even.max(0.0);
            break;
        }
        least = least.min(sum);
        time += 2.0 * least;
    }
    total / time.max(1.0 / total.log10())
}

vectorised! {
    /// The sum over all chains of the products of draws at one lag.
    fn lagged_product(draws: &[f64], length: usize, lag: usize) -> f64 {
        let mut sum = 0.0;
        for chain in draws.chunks_exact(length) {
            sum += dot(&chain[lag..], &chain[..length - lag]);
        }
        sum
    }
}

/// The sum over all chains of the products of draws at each lag.
fn lagged_products(draws: &[f64], length: usize) -> Vec<f64> {
    let padded = (2 * length).next_power_of_two();
    let transform = Radix4::new(padded, FftDirection::Forward);
    let mut power = vec![Complex64::ZERO; padded];
    for chain in draws.chunks_exact(length) {
        let mut spectrum: Vec<Complex64> = chain.iter().map(Complex64::from).collect();
        spectrum.resize(padded, Complex64::ZERO);
        transform.process(&mut spectrum);
        power
            .iter_mut()
            .zip(spectrum)
            .for_each(|(power, amplitude)| *power += amplitude.norm_sqr());
    }
    // The power is real and even, so the forward transform is also its inverse.
    transform.process(&mut power);
    power[..length].iter().map(|product| product.re / padded as f64).collect()
}
