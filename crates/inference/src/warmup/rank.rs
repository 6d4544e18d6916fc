//! Which directions are worth correcting.

use crate::constants::{LARGEST_FULL_SEARCH, LEAST_GAIN, LOW_RANK_CUTOFF, SUBSPACE};
use crate::metric::Metric;
use crate::settings::MetricChoice;

/// How many directions to examine: all of them when that is cheap, or when there are draws enough.
pub(super) fn search_width(dimension: usize, draws: usize) -> usize {
    if dimension <= LARGEST_FULL_SEARCH && draws >= 3 * dimension / 2 {
        dimension
    } else {
        SUBSPACE
    }
}

/// The indices of the directions to correct, given each one's variance under the diagonal metric.
pub(super) fn choose(
    choice: MetricChoice,
    variances: &[f64],
    dimension: usize,
    operations: usize,
) -> Vec<usize> {
    let mut order: Vec<usize> = (0..variances.len()).collect();
    match choice {
        MetricChoice::Unit | MetricChoice::Diag => order.clear(),
        MetricChoice::Dense => {}
        MetricChoice::LowRank => order.retain(|&j| variances[j].ln().abs() > LOW_RANK_CUTOFF.ln()),
        MetricChoice::Auto => {
            order.sort_by(|&a, &b| variances[a].total_cmp(&variances[b]));
            let ascending: Vec<f64> = order.iter().map(|&j| variances[j]).collect();
            order.drain(cheapest_remainder(&ascending, dimension, operations));
        }
    }
    order
}

/// What a step of NUTS takes beside the gradient and the metric.
pub(super) fn tree_operations(dimension: usize) -> usize {
    10 * dimension + 200
}

/// The run of ascending variances to leave uncorrected, for the least work per effective draw.
///
/// A trajectory must be as long as the widest direction, and the step size that keeps its energy
/// error in check goes as `(Σ variance⁻²)^-¼` (compare Langmore et al., arXiv:1905.09813).
fn cheapest_remainder(
    ascending: &[f64],
    dimension: usize,
    operations: usize,
) -> std::ops::Range<usize> {
    let work = |left: usize, widest: f64, stiffness: f64| {
        let steps = widest.sqrt() * (stiffness + (dimension - left) as f64).powf(0.25);
        let metric = Metric::correction_operations(dimension, ascending.len() - left);
        let doubt = if left < ascending.len() { LEAST_GAIN } else { 1.0 };
        doubt * steps * ((operations + tree_operations(dimension)) as f64 + metric)
    };
    let mut best = (work(0, 1.0, 0.0), 0..0);
    for first in 0..ascending.len() {
        let mut stiffness = 0.0;
        for (last, &variance) in ascending.iter().enumerate().skip(first) {
            stiffness += variance.powi(-2);
            let work = work(last + 1 - first, variance.max(1.0), stiffness);
            if work < best.0 {
                best = (work, first..last + 1);
            }
        }
    }
    best.1
}
