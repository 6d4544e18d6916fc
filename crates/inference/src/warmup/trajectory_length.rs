//! How far a trajectory should go.
//!
//! A coordinate with a normal density swings like a pendulum, and a quarter of a period takes it
//! to an independent value. That time is `π/2` of its spread over its typical speed.

use std::f64::consts::FRAC_PI_2;

use super::window::Window;
use crate::chain::Chain;
use crate::constants::ENOUGH_TIME;
use crate::error::Halt;
use crate::metric::Metric;
use crate::sampler::Sampler;
use crate::settings::{MetricChoice, Settings};
use crate::transition::Survey;

/// The time of a trajectory under a metric that fits a normal target exactly.
pub(super) const LEAST_TIME: f64 = FRAC_PI_2;
/// Speeds vary under a Riemannian metric, and their mean square overstates the usual one.
const RIEMANNIAN_TIME: f64 = 1.3 * LEAST_TIME;
/// The points of each chain at which the Riemannian metric is looked at.
const PROBES: usize = 15;
/// Unless the caller asks for more, a Riemannian trajectory has at most two to the this many steps.
const RIEMANNIAN_DEPTH: u32 = 8;

/// The steps of a trajectory, if the sampler fixes them: the caller's number, or as many as fill `time`.
pub(super) fn steps(settings: &Settings, time: f64, step_size: f64, max_depth: u32) -> Option<u32> {
    let own_depth =
        if settings.sampler == Sampler::Riemannian { RIEMANNIAN_DEPTH } else { u32::MAX };
    let most = 1 << max_depth.min(settings.max_depth).min(own_depth);
    let filling = ((time / step_size).round() as u32).clamp(1, most);
    settings.sampler.has_fixed_steps().then(|| settings.steps.unwrap_or(filling))
}

/// The time that suits the slowest coordinate.
///
/// A Riemannian metric is nowhere lighter than `metric`. So that is first widened to the widest
/// coordinate, such as the mouth of a funnel, as far as the curvature allows.
pub(super) fn fit(chain: &mut Chain, metric: &mut Metric, windows: &[Window]) -> Result<f64, Halt> {
    if !chain.settings.sampler.has_fixed_steps() {
        return Ok(LEAST_TIME);
    }
    let dimension = metric.scales().len();
    let spreads: Vec<f64> = (0..dimension).map(|i| spread(windows, i)).collect();
    let slowest = |variances: Vec<f64>| {
        let ratios =
            spreads.iter().zip(variances).map(|(spread, variance)| spread / variance.sqrt());
        ratios.filter(|ratio| ratio.is_finite()).fold(1.0, f64::max)
    };
    let width = slowest(metric.inverse_diagonal());
    // Beyond about ten coordinates, the greatest spread is inflated by noise. That matters, since
    // half a period only mirrors the draw.
    let draws: usize = windows.iter().map(|window| window.points.len()).sum();
    let noise = 2.5 * (2.0 * (0.1 * dimension as f64).ln().max(0.0) / draws as f64).sqrt();
    let discounted = |ratio: f64| (ratio / (1.0 + noise)).max(1.0);
    if chain.settings.sampler != Sampler::Riemannian {
        return Ok(LEAST_TIME * discounted(width));
    }
    let points = windows.iter().flat_map(|Window { points, .. }| {
        points.iter().step_by(points.len().div_ceil(PROBES).max(1)).map(|point| &**point)
    });
    let survey = Survey::new(&mut chain.density, metric, points)?;
    let is_unit = chain.settings.metric == MetricChoice::Unit;
    // A funnel widens exponentially, and must be followed far beyond the few draws of warmup.
    let width = if is_unit { 1.0 } else { width.powi(3).min(1e3).min(survey.widest()) };
    metric.widen(std::iter::repeat(width));
    Ok(RIEMANNIAN_TIME * discounted(slowest(survey.velocity_variances(width))))
}

/// A coordinate's standard deviation if it were normal, from the 95% quantile of its distance from
/// each chain's median. Neither a heavy tail nor separate modes inflate that.
fn spread(windows: &[Window], coordinate: usize) -> f64 {
    let quantile = |values: &mut [f64], p: f64| {
        *values.select_nth_unstable_by((p * values.len() as f64) as usize, f64::total_cmp).1
    };
    let mut distances = Vec::new();
    for Window { points, .. } in windows.iter().filter(|window| !window.points.is_empty()) {
        let mut values: Vec<f64> = points.iter().map(|point| point.position[coordinate]).collect();
        let median = quantile(&mut values, 0.5);
        distances.extend(values.iter().map(|x| (x - median).abs()));
    }
    if distances.is_empty() { 0.0 } else { quantile(&mut distances, 0.95) / 1.96 }
}

/// The doublings of NUTS that suffice on a target that is nearly normal. Under three, little is left to save.
pub(super) fn usual_depth(step_size: f64) -> u32 {
    ((ENOUGH_TIME / step_size + 1.0).log2().ceil() as u32).max(3)
}
