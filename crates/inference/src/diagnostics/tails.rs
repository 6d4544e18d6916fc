//! Whether a quantity's tails are too heavy for its mean to have a standard error.

use super::moments::{squares_about, sum};
use crate::psis;

/// A Pareto tail of a greater shape has no variance.
const FINITE_VARIANCE: f64 = 0.5;
/// The shape must also be this many standard errors above an exponential tail's, which is zero.
const STANDARD_ERRORS: f64 = 4.0;
/// The fewest different values to which a tail is fitted.
const SHORTEST_TAIL: usize = 20;
/// An infinite variance shows as a sum of squares that a few draws dominate, however many there
/// are. A skewed quantity that meets a bound or a second mode can have as great a shape, but then
/// more draws than this share the sum.
const FEW_DRAWS: f64 = 50.0;

/// Whether `draws`, of order one and with this `mean`, owe their variance to a few among them.
pub(super) fn few_dominate(draws: &[f64], mean: f64) -> bool {
    let squares = squares_about(draws, mean);
    squares.powi(2) < FEW_DRAWS * sum(draws, |x| (x - mean).powi(4))
}

/// Whether all are whole numbers, and not just too large to have a fraction.
pub(super) fn are_counts(draws: &[f64]) -> bool {
    draws.iter().all(|&x| x == f64::from(x as i32))
}

/// Whether the Pareto shape of the tail at the start of `draws`, which come in order from the most
/// extreme, rules out a variance. `r_eff` is the effective sample size over the number of draws.
pub(super) fn is_heavy(draws: impl ExactSizeIterator<Item = f64>, r_eff: f64) -> bool {
    let r_eff = r_eff.min(1.0);
    let length = psis::tail_length(draws.len(), r_eff);
    let tail: Vec<f64> = draws.take(length + 1).collect();
    let cutoff = tail[tail.len() - 1];
    let mut excesses: Vec<f64> = tail.iter().rev().map(|x| (x - cutoff).abs()).collect();
    excesses.retain(|&excess| excess > 0.0);
    if excesses.chunk_by(|a, b| a == b).count() < SHORTEST_TAIL {
        return false;
    }
    let standard_error = (excesses.len() as f64 * r_eff).sqrt().recip();
    let limit = FINITE_VARIANCE.max(STANDARD_ERRORS * standard_error);
    psis::fit(&excesses).is_some_and(|(shape, _)| shape > limit)
}
