//! How far a trajectory of fixed length should go.
//!
//! A coordinate with a normal density swings like a pendulum, and a quarter of a period takes it
//! to an independent value. That time is `π/2` of its spread over its typical speed.

use std::f64::consts::FRAC_PI_2;

use super::window::Window;
use crate::chain::Chain;
use crate::error::Halt;
use crate::transition::velocity_variances;
use crate::{Metric, MetricChoice, Sampler, Settings};

/// The time of a trajectory under a metric that fits a normal target exactly.
pub(super) const LEAST_TIME: f64 = FRAC_PI_2;
/// The points of each chain at which the Riemannian metric is looked at.
const PROBES: usize = 6;
/// Unless the caller asks for more, a Riemannian trajectory has at most two to the this many steps.
const RIEMANNIAN_DEPTH: u32 = 8;

/// The steps of a trajectory: the caller's number, or as many as fill `time`.
pub(super) fn steps(settings: &Settings, time: f64, step_size: f64, max_depth: u32) -> u32 {
    let is_costly = settings.sampler == Sampler::Riemannian;
    let depth = if is_costly { max_depth.min(RIEMANNIAN_DEPTH) } else { max_depth };
    settings.steps.unwrap_or(((time / step_size).round() as u32).clamp(1, 1 << depth))
}

/// The time that suits the slowest coordinate.
///
/// A Riemannian metric is nowhere lighter than `metric`, so that is first widened to the widest
/// coordinate. Less would slow the mouth of a funnel. More would be of no use, and would make the
/// metric all but singular wherever the curvature changes sign.
pub(super) fn fit(
    chain: &mut Chain,
    metric: &mut Metric,
    windows: &[&Window],
) -> Result<f64, Halt> {
    let spreads: Vec<f64> = (0..metric.scales().len()).map(|i| spread(windows, i)).collect();
    let slowest = |variances: Vec<f64>| {
        let ratios =
            spreads.iter().zip(variances).map(|(spread, variance)| spread / variance.sqrt());
        ratios.filter(|ratio| ratio.is_finite()).fold(1.0, f64::max)
    };
    let width = slowest(metric.inverse_diagonal());
    if chain.settings.sampler != Sampler::Riemannian {
        return Ok(LEAST_TIME * width);
    }
    if chain.settings.metric != MetricChoice::Unit {
        metric.widen(width);
    }
    let points = windows.iter().flat_map(|Window { points, .. }| {
        points.iter().step_by(points.len().div_ceil(PROBES).max(1))
    });
    Ok(LEAST_TIME * slowest(velocity_variances(&mut chain.density, metric, points)?))
}

/// A coordinate's standard deviation if it were normal, from the 95% quantile of its distance from
/// each chain's median. Neither a heavy tail nor separate modes inflate that.
fn spread(windows: &[&Window], coordinate: usize) -> f64 {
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
