//! Speeding up the few coordinates that hold the chains back.
//!
//! A scale in a hierarchy is narrow given the rest and wide overall. The Fisher metric takes the geometric
//! mean of the two, so a trajectory crosses only part of such a coordinate. But among many coordinates the
//! step size answers to the sum of the fourth powers of all frequencies, and a few can be made faster at
//! little cost to it.

use super::window::{Window, moments};
use crate::constants::{LEAST_WIDTH, WIDENING_STIFFNESS};
use crate::density::Point;
use crate::metric::Metric;

/// Scales up the coordinates that range widest under the metric, as far as the step size allows.
pub(super) fn widen(metric: &mut Metric, windows: &[Window]) {
    let draws: usize = windows.iter().map(|window| window.points.len()).sum();
    let variances = |part: fn(&Point) -> &Vec<f64>| {
        let mut all = vec![0.0; metric.scales().len()];
        for window in windows {
            let squares = moments(window.points.iter().map(|point| part(point))).1;
            all.iter_mut().zip(squares).for_each(|(sum, x)| *sum += x / draws as f64);
        }
        all
    };
    let (positions, gradients) = (variances(|p| &p.position), variances(|p| &p.gradient));
    // Each coordinate's variance and its squared frequency, in the metric's units.
    let measured = Vec::from_iter(
        (metric.inverse_diagonal().into_iter().zip(positions).zip(gradients))
            .map(|((unit, position), gradient)| (position / unit, gradient * unit)),
    );
    let room = WIDENING_STIFFNESS * measured.len() as f64;
    // The factor on a variance that brings its width to one, unless its frequency passes a cap.
    let factor = |&(width, frequency): &(f64, f64), cap: f64| {
        if width > LEAST_WIDTH { width.min(cap / frequency).max(1.0) } else { 1.0 }
    };
    let added = |cap: f64| -> f64 {
        measured.iter().map(|one| one.1.powi(2) * (factor(one, cap).powi(2) - 1.0)).sum()
    };
    let caps = std::iter::successors(Some(room.sqrt()), |cap| Some(0.9 * cap));
    if let Some(cap) = caps.take_while(|&cap| cap > 1.0).find(|&cap| added(cap) <= room) {
        metric.widen(measured.iter().map(|one| factor(one, cap).sqrt()));
    }
}
