//! The metric, as a linear map from whitened coordinates.

use serde::{Deserialize, Serialize};

/// A factor `A` of the inverse metric `A Aᵀ`, which approximates the target's covariance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    scales: Vec<f64>,
}

impl Metric {
    pub(crate) fn diagonal(scales: Vec<f64>) -> Self {
        Metric { scales }
    }

    /// The diagonal of the inverse metric.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        self.scales.iter().map(|s| s * s).collect()
    }

    /// How many directions correct the diagonal; the dimension, for a dense metric.
    pub fn rank(&self) -> usize {
        0
    }

    /// `position += step A momentum`.
    pub(crate) fn drift(&self, position: &mut [f64], step: f64, momentum: &[f64]) {
        for ((x, scale), p) in position.iter_mut().zip(&self.scales).zip(momentum) {
            *x += step * scale * p;
        }
    }

    /// `force = Aᵀ gradient`.
    pub(crate) fn whiten(&self, gradient: &[f64], force: &mut [f64]) {
        for ((f, scale), g) in force.iter_mut().zip(&self.scales).zip(gradient) {
            *f = scale * g;
        }
    }
}
