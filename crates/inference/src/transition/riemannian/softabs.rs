//! The SoftAbs metric (Betancourt, arXiv:1212.4693), in the coordinates that warmup has whitened.
//!
//! The metric has the eigenvectors of the Hessian of minus the log density, and `λ coth λ` for each
//! eigenvalue `λ`. That is `|λ|` where curvature is great, and never less than 1. The paper's `α`,
//! which sets that floor, is here the scale of the whitening.

use nalgebra::{DMatrix, DMatrixView, DVector};

use crate::density::{Density, Point};
use crate::error::Halt;

pub(super) type Vector = DVector<f64>;
pub(super) type Matrix = DMatrix<f64>;

/// The metric at one position.
#[derive(Clone)]
pub(super) struct SoftAbs {
    /// The eigenvectors, as columns.
    axes: Matrix,
    /// The Hessian's eigenvalues.
    curvatures: Vector,
    /// The metric's.
    masses: Vector,
}

impl SoftAbs {
    /// The metric at a position, unless the Hessian there is not finite. `factor` takes whitened
    /// steps to the target's coordinates.
    pub fn at(
        density: &mut Density,
        factor: &Matrix,
        position: &[f64],
    ) -> Result<Option<Self>, Halt> {
        let mut hessian = Matrix::zeros(position.len(), position.len());
        density.hessian(position, hessian.as_mut_slice())?;
        let whitened = -(factor.transpose() * hessian * factor);
        if !whitened.iter().all(|x| x.is_finite()) {
            return Ok(None);
        }
        Ok(whitened.try_symmetric_eigen(f64::EPSILON, 100 * position.len()).map(|eigen| SoftAbs {
            masses: eigen.eigenvalues.map(soft_abs),
            curvatures: eigen.eigenvalues,
            axes: eigen.eigenvectors,
        }))
    }

    /// A momentum with the metric as its covariance, from standard normal noise.
    pub fn momentum(&self, noise: Vector) -> Vector {
        &self.axes * noise.zip_map(&self.masses, |noise, mass| noise * mass.sqrt())
    }

    pub fn velocity(&self, momentum: &Vector) -> Vector {
        &self.axes * self.axes.tr_mul(momentum).component_div(&self.masses)
    }

    /// The variance of the velocity in each of the target's coordinates, if `factor` were wider.
    pub fn velocity_variances(&self, factor: &Matrix, width: f64) -> Vector {
        let inverse_mass = |curvature: f64| width.powi(2) / soft_abs(width.powi(2) * curvature);
        (factor * &self.axes).map(|x| x * x) * self.curvatures.map(inverse_mass)
    }

    /// The Hessian's eigenvalues, from the least.
    pub fn sorted_curvatures(&self) -> Vec<f64> {
        let mut curvatures = self.curvatures.as_slice().to_vec();
        curvatures.sort_by(f64::total_cmp);
        curvatures
    }

    /// Minus the log density of a momentum, less its constant.
    pub fn kinetic_energy(&self, momentum: &Vector) -> f64 {
        0.5 * (self.momentum_size(momentum).powi(2) + self.masses.map(f64::ln).sum())
    }

    /// The size of a momentum, in its standard deviations.
    pub fn momentum_size(&self, momentum: &Vector) -> f64 {
        self.axes.tr_mul(momentum).zip_fold(&self.masses, 0.0, |sum, p, m| sum + p * p / m).sqrt()
    }

    /// The length of a step, as the metric measures it.
    pub fn step_length(&self, step: &Vector) -> f64 {
        self.axes.tr_mul(step).zip_fold(&self.masses, 0.0, |sum, x, m| sum + x * x * m).sqrt()
    }
}

/// The force at one position, as a function of the momentum.
pub(super) struct Force {
    pub metric: SoftAbs,
    gradient: Vector,
    /// The log density's third derivatives in the target's coordinates, `d²` to a column.
    third: Matrix,
    /// The metric's axes in the target's coordinates.
    axes: Matrix,
    /// The divided differences of `λ coth λ` between each two eigenvalues.
    slopes: Matrix,
}

impl Force {
    pub fn at(
        density: &mut Density,
        factor: &Matrix,
        point: &Point,
        metric: SoftAbs,
    ) -> Result<Self, Halt> {
        let size = point.position.len();
        let mut third = Matrix::zeros(size * size, size);
        density.third_derivatives(&point.position, third.as_mut_slice())?;
        let SoftAbs { axes, curvatures, masses } = &metric;
        let slopes = Matrix::from_fn(size, size, |i, j| {
            let (a, b) = (curvatures[i], curvatures[j]);
            if (a - b).abs() > 1e-5 * masses[i] {
                (masses[i] - masses[j]) / (a - b)
            } else {
                soft_sign(a.midpoint(b))
            }
        });
        let gradient = Vector::from_column_slice(&point.gradient);
        Ok(Force { gradient, third, axes: factor * axes, slopes, metric })
    }

    /// Minus the Hamiltonian's derivative in the whitened position.
    ///
    /// The kinetic energy changes by half the trace of `W dH` as the Hessian changes by `dH`. Along
    /// the axes, `W` is `slopes` times, element by element, the inverse metric less the velocity's
    /// outer product.
    pub fn on(&self, factor: &Matrix, momentum: &Vector) -> Vector {
        let SoftAbs { axes, masses, .. } = &self.metric;
        let velocity = axes.tr_mul(momentum).component_div(masses);
        let weights = self.slopes.map_with_location(|i, j, slope| {
            0.5 * slope * (f64::from(i == j) / masses[i] - velocity[i] * velocity[j])
        });
        let weights = &self.axes * weights * self.axes.transpose();
        let bend =
            self.third.tr_mul(&DMatrixView::from_slice(weights.as_slice(), weights.len(), 1));
        factor.tr_mul(&(&self.gradient + bend.column(0)))
    }
}

/// `x coth x`.
fn soft_abs(x: f64) -> f64 {
    if x == 0.0 { 1.0 } else { x / x.tanh() }
}

/// The slope of [`soft_abs`]. Near zero its two terms cancel, and a series takes over.
fn soft_sign(x: f64) -> f64 {
    if x.abs() < 1e-2 {
        x * (2.0 / 3.0 - x * x * (4.0 / 45.0))
    } else {
        x.tanh().recip() - x / x.sinh().powi(2)
    }
}
