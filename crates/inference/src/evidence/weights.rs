//! What a set of independent weights says of their mean.

use super::{Doubt, FEWEST_EFFECTIVE, Integral};
use crate::psis;
use crate::vector::{mean, variance};

/// Bounded weights often fit a steep Pareto tail. It matters only if the largest is this many times
/// their mean.
const OUTLYING: f64 = 20.0;

/// Weights, as multiples of the largest.
pub(super) struct Weights {
    pub relative: Vec<f64>,
    pub log_largest: f64,
}

impl Weights {
    pub fn new(logs: &[f64]) -> Self {
        let log_largest = logs.iter().copied().fold(f64::MIN, f64::max);
        Self { relative: logs.iter().map(|log| (log - log_largest).exp()).collect(), log_largest }
    }

    pub fn log_mean(&self) -> f64 {
        self.log_largest + mean(&self.relative).ln()
    }

    /// Kish's effective sample size.
    pub fn effective(&self) -> f64 {
        let squares: f64 = self.relative.iter().map(|weight| weight * weight).sum();
        if squares > 0.0 { self.relative.iter().sum::<f64>().powi(2) / squares } else { 0.0 }
    }

    /// The standard error of [`Self::log_mean`].
    pub fn standard_error(&self) -> f64 {
        (variance(&self.relative) / self.relative.len() as f64).sqrt() / mean(&self.relative)
    }

    /// The least share of the weights that holds 99% of their sum.
    pub fn mattered(&self) -> f64 {
        let mut sorted = self.relative.clone();
        sorted.sort_unstable_by(|a, b| b.total_cmp(a));
        let mut left = 0.99 * sorted.iter().sum::<f64>();
        let needed = sorted.iter().take_while(|&&weight| {
            let is_needed = left > 0.0;
            left -= weight;
            is_needed
        });
        needed.count() as f64 / sorted.len() as f64
    }
}

/// The mean of the weights with these logarithms. They are not smoothed, since that would bias it.
pub(super) fn average(logs: &[f64]) -> Integral {
    let weights = Weights::new(logs);
    let (effective, mut doubts) = (weights.effective(), Vec::new());
    if effective < FEWEST_EFFECTIVE {
        doubts.push(Doubt::FewEffective(effective));
    } else if mean(&weights.relative) * OUTLYING < 1.0 {
        let shape = psis::smooth(&mut logs.to_vec(), 1.0);
        if shape > psis::k_threshold(logs.len()) {
            doubts.push(Doubt::HeavyTail(shape));
        }
    }
    Integral {
        log_value: weights.log_mean(),
        standard_error: weights.standard_error(),
        proposals: logs.len(),
        effective,
        mattered: weights.mattered(),
        doubts,
    }
}
