//! A multivariate normal, as a linear map from standard normals.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::random::Stream;

/// A normal over a target's coordinates: `mean + scales * (shape z)`, for standard normal `z`.
#[derive(Clone, Debug)]
pub struct Normal {
    pub(super) mean: DVector<f64>,
    scales: DVector<f64>,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    /// Multiplies each of some orthonormal directions by its factor.
    LowRank { directions: DMatrix<f64>, factors: DVector<f64> },
    /// The inverse transpose of this Cholesky factor.
    Precision(DMatrix<f64>),
}

impl Normal {
    /// The Laplace approximation at a mode, unless the Hessian there is not negative definite.
    ///
    /// # Panics
    /// Unless the Hessian has a number for each pair of coordinates.
    pub fn laplace(mode: &[f64], hessian: &[f64]) -> Option<Self> {
        let size = mode.len();
        let hessian = DMatrix::from_column_slice(size, size, hessian);
        let scales = hessian.diagonal().map(|x| (-x).sqrt().recip());
        let precision = hessian.map_with_location(|i, j, x| -x * scales[i] * scales[j]);
        let factor = precision.iter().all(|x| x.is_finite()).then(|| precision.cholesky())??;
        let (mean, shape) = (DVector::from_column_slice(mode), Shape::Precision(factor.unpack()));
        Some(Self { mean, scales, shape })
    }

    /// The normal at which a Newton step from `position` would end, if the covariance were the one that
    /// BFGS makes of some `variances` and `secants`: steps with the fall in the gradient, oldest first.
    ///
    /// In units of the variances the updates act only within the span of the secants, so they are made there.
    pub(super) fn from_secants<'a>(
        [position, gradient]: [&[f64]; 2],
        variances: &DVector<f64>,
        secants: impl Iterator<Item = &'a [DVector<f64>; 2]>,
    ) -> Option<Self> {
        let scales = variances.map(f64::sqrt);
        let scaled = |[step, change]: &[DVector<f64>; 2]| {
            let (step, change) = (step.component_div(&scales), change.component_mul(&scales));
            [&step / step.norm(), change / step.norm()]
        };
        let columns: Vec<DVector<f64>> = secants.flat_map(scaled).collect();
        if columns.is_empty() || !columns.iter().flatten().all(|x| x.is_finite()) {
            return None;
        }
        let (basis, within) = DMatrix::from_columns(&columns).qr().unpack();
        let identity = DMatrix::identity(basis.ncols(), basis.ncols());
        let covariance = (0..columns.len() / 2).fold(identity.clone(), |covariance, k| {
            let (step, change) = (within.column(2 * k), within.column(2 * k + 1));
            let weighted = step / step.dot(&change);
            let projection = &identity - &weighted * change.transpose();
            &projection * covariance * projection.transpose() + weighted * step.transpose()
        });
        let eigen = covariance.try_symmetric_eigen(f64::EPSILON, 10_000)?;
        let (directions, factors) = (basis * eigen.eigenvectors, eigen.eigenvalues.map(f64::sqrt));
        let force = DVector::from_column_slice(gradient).component_mul(&scales);
        let step = stretched(force, &directions, &eigen.eigenvalues).component_mul(&scales);
        let mean = DVector::from_column_slice(position) + step;
        let is_sound = factors.iter().all(|x| x.is_normal()) && mean.iter().all(|x| x.is_finite());
        is_sound.then_some(Self { mean, scales, shape: Shape::LowRank { directions, factors } })
    }

    /// Its mean.
    pub fn mean(&self) -> &[f64] {
        self.mean.as_slice()
    }

    /// A draw, and the log density there.
    pub(super) fn draw(&self, rng: &mut Stream) -> (Vec<f64>, f64) {
        let mut z = DVector::from_fn(self.mean.len(), |_, _| rng.sample(StandardNormal));
        let log_density = self.log_density_of(&z);
        match &self.shape {
            Shape::LowRank { directions, factors } => z = stretched(z, directions, factors),
            Shape::Precision(factor) => _ = factor.tr_solve_lower_triangular_mut(&mut z),
        }
        ((z.component_mul(&self.scales) + &self.mean).data.into(), log_density)
    }

    pub(super) fn log_density(&self, position: &[f64]) -> f64 {
        let scaled =
            (DVector::from_column_slice(position) - &self.mean).component_div(&self.scales);
        self.log_density_of(&match &self.shape {
            Shape::LowRank { directions, factors } => {
                stretched(scaled, directions, &factors.map(f64::recip))
            }
            Shape::Precision(factor) => factor.tr_mul(&scaled),
        })
    }

    /// The log density at the image of `z`.
    fn log_density_of(&self, z: &DVector<f64>) -> f64 {
        let log_product = |all: &DVector<f64>| all.iter().map(|x| x.ln()).sum::<f64>();
        let log_volume = match &self.shape {
            Shape::LowRank { factors, .. } => log_product(factors),
            Shape::Precision(factor) => -log_product(&factor.diagonal()),
        };
        -0.5 * (z.norm_squared() + z.len() as f64 * TAU.ln())
            - log_volume
            - log_product(&self.scales)
    }
}

fn stretched(x: DVector<f64>, directions: &DMatrix<f64>, factors: &DVector<f64>) -> DVector<f64> {
    directions * directions.tr_mul(&x).component_mul(&factors.add_scalar(-1.0)) + x
}
