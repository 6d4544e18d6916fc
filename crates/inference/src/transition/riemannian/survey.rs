//! What warmup learns from the curvature at some of its draws.

use super::softabs::{Matrix, SoftAbs, Vector};
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::metric::Metric;

pub(crate) struct Survey {
    factor: Matrix,
    metrics: Vec<SoftAbs>,
}

impl Survey {
    /// Looks at those of the points that have a finite Hessian.
    pub fn new<'p>(
        density: &mut Density,
        metric: &Metric,
        points: impl Iterator<Item = &'p Point>,
    ) -> Result<Self, Halt> {
        let (factor, mut metrics) = (metric.factor(), Vec::new());
        for point in points {
            metrics.extend(SoftAbs::at(density, &factor, &point.position)?);
        }
        Ok(Survey { factor, metrics })
    }

    /// How far the whitening may be widened. As an eigenvalue passes through zero the metric dips to
    /// its floor, and only tiny steps can follow a deep dip. So the floor must be no lower than the
    /// usual size of any eigenvalue that changes sign.
    pub fn widest(&self) -> f64 {
        let spectra: Vec<Vec<f64>> = self.metrics.iter().map(SoftAbs::sorted_curvatures).collect();
        let widest = |rank: usize| {
            let values = spectra.iter().map(|spectrum| spectrum[rank]);
            let negative = values.clone().filter(|&value| value < 0.0).count();
            let changes_sign = 20 * negative.min(spectra.len() - negative) > spectra.len();
            let mean_square = values.map(|value| value * value).sum::<f64>() / spectra.len() as f64;
            changes_sign.then(|| mean_square.powf(-0.25).max(1e-3))
        };
        (0..self.factor.nrows()).filter_map(widest).fold(f64::INFINITY, f64::min)
    }

    /// The mean variance of each coordinate's velocity, once the whitening is widened.
    pub fn velocity_variances(&self, width: f64) -> Vec<f64> {
        let each = self.metrics.iter().map(|metric| metric.velocity_variances(&self.factor, width));
        let total = each.fold(Vector::zeros(self.factor.nrows()), |total, one| total + one);
        (total / self.metrics.len() as f64).data.into()
    }
}
