//! How much work an effective draw will take in some coordinates, predicted from draws with gradients.
//!
//! The draws may have been made in other coordinates, so no candidate needs a run of its own. What a
//! metric cannot remove shows in three ways. Gradients stay larger than a standard normal's, which shortens
//! the steps. And some coordinate stays wider than one, so that trajectories are longer and still cross
//! only part of it. And the log density ranges wider than one fresh momentum can carry a chain.

use super::window::{Window, moments};
use crate::constants::{DRAW_OPERATIONS, LEAST_WIDTH, NEARLY_NORMAL};
use crate::metric::Metric;
use crate::vector::{dot, variance};

/// The most gradients that are examined, and how many others each is paired with.
const GRADIENTS: usize = 256;
const PARTNERS: usize = 8;

/// How far the draws are from a standard normal under a metric.
#[derive(Clone, Copy, Debug)]
pub(super) struct Misfit {
    dimension: usize,
    /// The root mean square of the curvature over all directions.
    stiffness: f64,
    /// The greatest variance of a coordinate.
    width: f64,
    /// The variance of the log density, over that of a normal's.
    energy_range: f64,
}

impl Misfit {
    /// The least that a few draws can show.
    pub fn none(dimension: usize) -> Self {
        Self { dimension, stiffness: 1.0, width: LEAST_WIDTH, energy_range: 1.0 }
    }

    pub fn new(windows: &[Window], metric: &Metric) -> Self {
        let points = Vec::from_iter(windows.iter().flat_map(|window| &window.points));
        let dimension = metric.scales().len();
        let mut scratch = vec![0.0; dimension];
        let forces =
            Vec::from_iter(points.iter().step_by(points.len().div_ceil(GRADIENTS)).map(|point| {
                let mut force = vec![0.0; dimension];
                metric.whiten(&point.gradient, &mut force, &mut scratch);
                force
            }));
        // Gradients have the mean curvature as their covariance, so the product of two that are far apart has
        // the sum of its squared eigenvalues as its variance.
        let count = forces.len();
        let partner = |a: usize, k: usize| (a + count / 4 + k * count / (2 * PARTNERS)) % count;
        let squares = |a: usize| {
            (0..PARTNERS).map(|k| dot(&forces[a], &forces[partner(a, k)]).powi(2)).sum::<f64>()
        };
        let stiffness =
            ((0..count).map(squares).sum::<f64>() / (count * PARTNERS * dimension) as f64).sqrt();
        let squares = moments(points.iter().map(|point| &point.position)).1;
        let widths = squares
            .iter()
            .zip(metric.inverse_diagonal())
            .map(|(sum, unit)| sum / points.len() as f64 / unit);
        let stiffness = if stiffness.is_nan() { f64::INFINITY } else { stiffness.max(1.0) };
        let energy_range = variance(&Vec::from_iter(points.iter().map(|point| point.log_density)));
        let energy_range = (2.0 * energy_range / dimension as f64).max(1.0);
        Self { dimension, stiffness, width: widths.fold(LEAST_WIDTH, f64::max), energy_range }
    }

    /// Whether no coordinate is slow.
    pub fn is_slight(self) -> bool {
        self.width < NEARLY_NORMAL[0] && self.energy_range < NEARLY_NORMAL[1]
    }

    /// The operations of an effective draw, if a step takes so many beside the tree's own. The powers
    /// are those that mixed models show, whose curvature varies.
    pub fn work(self, operations: usize) -> f64 {
        let Self { dimension, stiffness, width, energy_range } = self;
        let steps = 3.0 * (dimension as f64).powf(0.25) * stiffness * width.sqrt();
        let step = (operations + super::rank::tree_operations(dimension)) as f64;
        let draws = width.powf(1.5).max(LEAST_WIDTH.powf(1.5) * energy_range);
        (steps * step + (DRAW_OPERATIONS * dimension) as f64) * draws
    }
}
