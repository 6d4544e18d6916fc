//! A bound on the memory of a run, which is greatest when the chains pool their draws in warmup.

use super::rank;
use super::window::History;
use crate::constants::PILOTS;
use crate::sampler::Sampler;
use crate::settings::{MetricChoice, Settings};

/// About the most bytes that [`sample`](crate::sample) takes, beside the targets and the sinks, for a
/// target with this many coordinates and this many elements in its [`Hierarchy`](crate::Hierarchy).
pub fn memory_bound(settings: &Settings, dimension: usize, elements: usize) -> f64 {
    let capacity = History::capacity(dimension, settings.chains);
    let draws = settings.warmup.map_or(capacity, |length| length.min(capacity));
    // The pilot chains are gone before the chains start, and there are seldom more than four.
    let (d, chains) = (dimension as f64, settings.chains.max(PILOTS[1]) as f64);
    let pooled = chains * draws as f64;

    // All that follows counts numbers for each coordinate.
    let kernel = match settings.sampler {
        Sampler::Nuts => 27.0 + 3.0 * f64::from(settings.max_depth),
        Sampler::Hmc | Sampler::Metropolis => 9.0,
        Sampler::Riemannian => 2.0 * d * d + 25.0 * d,
    };
    // A draw has a position and a gradient, and under a centring so has its image in a window.
    let history = if elements == 0 { 2.0 } else { 4.0 + 3.0 * elements as f64 / d };
    let directions = match settings.metric {
        MetricChoice::Unit | MetricChoice::Diag => 0.0,
        MetricChoice::Dense => d.min(2.0 * pooled),
        _ => d.min(rank::search_width(dimension, pooled as usize) as f64),
    };
    let metric = if 2.0 * directions < d { directions } else { d };
    // The draws' deviations, and the matrices in which the directions are found.
    let estimate = if directions > 0.0 { 2.0 * pooled + 8.0 * directions } else { 0.0 };
    // The chain's own points, and where its trajectories diverged.
    const STATES: f64 = 56.0;
    8.0 * d * (chains * (STATES + kernel + metric) + pooled * history + estimate)
}
