//! A bell fitted to draws, in the coordinates that warmup found.
//!
//! Centring takes the funnels and curved ridges out of the posterior, and the metric its scales and
//! strong correlations. What is left is near a standard normal, and is fitted with shrinkage towards
//! one, so that the fit's own noise stays small in many dimensions.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};

use crate::adaptation::Adaptation;
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::metric::Metric;
use crate::vector::{dot, mean, variance};

/// Beyond this many dimensions, correlations are left to the metric.
const MOST_CORRELATED: usize = 500;
/// Draws are fitted as if they lay within this many robust standard deviations of their median.
const CLIP: f64 = 4.0;

/// A draw in whitened coordinates.
pub(super) struct Whitened {
    position: Vec<f64>,
    log_density: f64,
}

/// Each chain's draws in whitened coordinates. From now on `density` is in the sampler's.
pub(super) fn whiten(
    density: &mut Density,
    chains: Vec<Vec<Vec<f64>>>,
    adaptation: &Adaptation,
) -> Result<Vec<Vec<Whitened>>, Halt> {
    density.set_centring(adaptation.centring.as_ref());
    density.set_warps(&adaptation.warps);
    let (inverse, log_determinant) = adaptation.metric.inverse_factor();
    let length = chains.iter().map(Vec::len).min().unwrap_or(0);
    let mut declared = Point::new(density.target.dimension());
    let mut one = |position: Vec<f64>| {
        declared.position = position;
        density.evaluate_declared(&mut declared)?;
        let point = density.standardise(&declared).0;
        let position = inverse(&point.position);
        Ok(Whitened { position, log_density: point.log_density + log_determinant })
    };
    chains.into_iter().map(|chain| chain.into_iter().take(length).map(&mut one).collect()).collect()
}

/// The affine map from standard coordinates, in which the draws have mean zero and unit covariance,
/// to the sampler's.
pub(super) struct Proposal<'a> {
    metric: &'a Metric,
    centre: Vec<f64>,
    scales: Vec<f64>,
    /// The Cholesky factor of the correlations.
    factor: Option<DMatrix<f64>>,
    /// Of the map to whitened coordinates.
    log_determinant: f64,
    /// Of the map from there on.
    metric_log_determinant: f64,
}

impl<'a> Proposal<'a> {
    pub fn fit(draws: &[&Whitened], metric: &'a Metric) -> Self {
        let (count, dimension) = (draws.len() as f64, metric.scales().len());
        let column = |i: usize| clipped(draws.iter().map(|draw| draw.position[i]).collect());
        let moments = |i| {
            let column = column(i);
            (mean(&column), 0.5 * variance(&column).max(f64::MIN_POSITIVE).ln())
        };
        let (centre, log_scales): (Vec<f64>, Vec<f64>) = (0..dimension).map(moments).unzip();

        // A chain's squares and products are worth about half as many independent ones. So the noise
        // in a log scale has a variance of 1 / count, and that in a correlation twice as much.
        let factor = (2..=MOST_CORRELATED).contains(&dimension).then(|| {
            let standardised = (0..dimension).flat_map(|i| {
                let (centre, scale) = (centre[i], log_scales[i].exp() * count.sqrt());
                column(i).into_iter().map(move |x| (x - centre) / scale)
            });
            let columns = DMatrix::from_iterator(draws.len(), dimension, standardised);
            shrunk_correlations(columns.tr_mul(&columns), 2.0 / count)
        });
        let factor = factor.flatten();
        let common = mean(&log_scales);
        let kept = (1.0 - 1.0 / count / variance(&log_scales)).max(0.0);
        let scales: Vec<f64> =
            log_scales.iter().map(|log| (common + kept * (log - common)).exp()).collect();
        let diagonal = factor.iter().flat_map(|factor| (0..dimension).map(|i| factor[(i, i)]));
        let log_determinant = scales.iter().copied().chain(diagonal).map(f64::ln).sum();
        let metric_log_determinant = metric.inverse_factor().1;
        Self { metric, centre, scales, factor, log_determinant, metric_log_determinant }
    }

    /// A draw's squared radius and log density in standard coordinates.
    pub fn standardise(&self, draw: &Whitened) -> (f64, f64) {
        let scaled = (draw.position.iter().zip(&self.centre).zip(&self.scales))
            .map(|((x, centre), scale)| (x - centre) / scale);
        let mut standard = DVector::from_iterator(self.scales.len(), scaled);
        if let Some(factor) = &self.factor {
            factor.solve_lower_triangular_mut(&mut standard);
        }
        (standard.norm_squared(), draw.log_density + self.log_determinant)
    }

    /// The same for a point in standard coordinates.
    pub fn evaluate(&self, density: &mut Density, standard: Vec<f64>) -> Result<(f64, f64), Halt> {
        let (dimension, squared_radius) = (standard.len(), dot(&standard, &standard));
        let mut whitened = DVector::from_vec(standard);
        if let Some(factor) = &self.factor {
            whitened = factor * whitened;
        }
        for ((x, centre), scale) in whitened.iter_mut().zip(&self.centre).zip(&self.scales) {
            *x = centre + scale * *x;
        }
        let (mut point, origin) = (Point::new(dimension), vec![0.0; dimension]);
        let Point { position, gradient: scratch, .. } = &mut point;
        self.metric.drift(&origin, 1.0, whitened.as_slice(), position, scratch);
        density.evaluate(&mut point)?;
        Ok((squared_radius, point.log_density + self.metric_log_determinant + self.log_determinant))
    }
}

/// The log density of a standard normal.
pub(super) fn log_normal(dimension: usize, squared_radius: f64) -> f64 {
    -0.5 * (squared_radius + dimension as f64 * TAU.ln())
}

/// Draws with their outliers pulled in, since a heavy tail's variance says nothing of its bulk.
fn clipped(mut draws: Vec<f64>) -> Vec<f64> {
    if draws.is_empty() {
        return draws;
    }
    let mut order = draws.clone();
    let [low, median, high] = [0.16, 0.5, 0.84].map(|probability| {
        let place = (probability * order.len() as f64) as usize;
        *order.select_nth_unstable_by(place, f64::total_cmp).1
    });
    let reach = CLIP * 0.5 * (high - low);
    draws.iter_mut().for_each(|x| *x = x.max(median - reach).min(median + reach));
    draws
}

/// The Cholesky factor of the correlations, shrunk towards none by the share of their mean square
/// that is `noise`. There is none if nothing is left.
fn shrunk_correlations(mut correlations: DMatrix<f64>, noise: f64) -> Option<DMatrix<f64>> {
    let dimension = correlations.nrows();
    correlations.fill_diagonal(0.0);
    let kept = 1.0 - noise * (dimension * (dimension - 1)) as f64 / correlations.norm_squared();
    (kept > 0.0).then_some(())?;
    correlations *= kept;
    correlations.fill_diagonal(1.0);
    Some(correlations.cholesky()?.unpack())
}
