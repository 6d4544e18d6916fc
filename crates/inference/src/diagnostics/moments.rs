//! Means and variances of numbers of any size.

use crate::vector::vectorised;

const LANES: usize = 8;

/// The sum of `term` over the values, in lanes so that it vectorises.
#[inline(always)]
pub(super) fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(lane, &x)| *lane += term(x));
    }
    lanes.iter().sum::<f64>() + rest.iter().map(|&x| term(x)).sum::<f64>()
}

pub(super) fn mean(values: &[f64]) -> f64 {
    total(values) / values.len() as f64
}

/// The sample variance.
pub(super) fn variance(values: &[f64]) -> f64 {
    squares_about(values, mean(values)) / (values.len() as f64 - 1.0)
}

vectorised! {
    fn total(values: &[f64]) -> f64 {
        sum(values, |x| x)
    }
}

vectorised! {
    /// The sum of the squared distances from `centre`.
    pub(super) fn squares_about(values: &[f64], centre: f64) -> f64 {
        sum(values, |x| (x - centre).powi(2))
    }
}

/// A power of two near the largest magnitude among the values. Dividing by it changes no digit,
/// and keeps their sums and powers from overflow and underflow.
pub fn unit(values: &[f64]) -> f64 {
    let exponents = values.iter().map(|x| (x.to_bits() >> 52 & 0x7ff) as i16);
    let largest = f64::from_bits((exponents.fold(0, i16::max) as u64) << 52);
    if largest.is_finite() { largest.max(f64::MIN_POSITIVE) } else { 1.0 }
}

/// The mean and the sample standard deviation.
pub fn mean_and_sd(values: &[f64]) -> [f64; 2] {
    let unit = unit(values);
    let scaled: Vec<f64> = values.iter().map(|x| x / unit).collect();
    [mean(&scaled) * unit, variance(&scaled).sqrt() * unit]
}
