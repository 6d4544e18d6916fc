//! The Hessian as a change of coordinates.

use nalgebra::{DMatrix, DVector};

use crate::climb::longest_step;
use crate::density::{Density, Point};
use crate::error::Halt;

/// The least share of a coordinate's curvature that the others must leave unexplained, for rounding
/// to spare three digits of it.
const LEAST_PIVOT: f64 = 1e-13;
/// The curvature that stands in for none.
const LEAST_CURVATURE: f64 = 1e-100;

/// The negative Hessian with zero for whatever is not finite, and whether all of it was finite.
pub(super) type Information = (DMatrix<f64>, bool);

pub(super) fn information(density: &mut Density, point: &Point) -> Result<Information, Halt> {
    let dimension = point.position.len();
    let mut hessian = DMatrix::zeros(dimension, dimension);
    density.hessian(&point.position, hessian.as_mut_slice())?;
    let is_finite = hessian.iter().all(|x: &f64| x.is_finite());
    Ok((hessian.map(|x| if x.is_finite() { -x } else { 0.0 }), is_finite))
}

/// The map `A = S L⁻ᵀ` from whitened coordinates, where `A Aᵀ` is the inverse of the information.
pub(super) struct Whitening {
    scales: Vec<f64>,
    factor: Option<DMatrix<f64>>,
    /// Whether the information had to be changed to make it positive definite.
    pub is_damped: bool,
}

impl Whitening {
    pub fn diagonal(scales: Vec<f64>) -> Self {
        Self { scales, factor: None, is_damped: false }
    }

    /// Adds to the diagonal, in proportion, as little as will do.
    pub fn new(mut information: DMatrix<f64>) -> Self {
        let scale = |x: &f64| x.abs().max(LEAST_CURVATURE).sqrt().recip();
        let scales: Vec<f64> = information.diagonal().iter().map(scale).collect();
        for (mut column, across) in information.column_iter_mut().zip(&scales) {
            column.iter_mut().zip(&scales).for_each(|(x, down)| *x *= down * across);
        }
        for damping in [0.0, 1e-10, 1e-6, 1e-3, 0.05, 0.5, 2.0, 10.0] {
            let mut damped = information.clone();
            (0..scales.len()).for_each(|i| damped[(i, i)] += damping);
            let factor = damped.cholesky().map(|factor| factor.unpack());
            if factor.as_ref().is_some_and(|l| l.diagonal().iter().all(|x| x * x > LEAST_PIVOT)) {
                return Self { scales, factor, is_damped: damping > 0.0 };
            }
        }
        Self { scales, factor: None, is_damped: true }
    }

    /// Gives every coordinate enough curvature that its own Newton step is not too long.
    pub fn for_climbing(mut information: DMatrix<f64>, point: &Point) -> Self {
        for (i, (&x, slope)) in point.position.iter().zip(&point.gradient).enumerate() {
            information[(i, i)] = information[(i, i)].abs().max(slope.abs() / longest_step(x));
        }
        Self::new(information)
    }

    pub fn scales(&self) -> &[f64] {
        &self.scales
    }

    /// `Aᵀ gradient`.
    pub fn whiten(&self, gradient: &[f64]) -> Vec<f64> {
        let scaled = gradient.iter().zip(&self.scales).map(|(g, scale)| g * scale);
        let mut whitened = DVector::from_iterator(gradient.len(), scaled);
        if let Some(factor) = &self.factor {
            factor.solve_lower_triangular_mut(&mut whitened);
        }
        whitened.data.into()
    }

    /// The length of the Newton step, in standard errors.
    pub fn distance(&self, gradient: &[f64]) -> f64 {
        DVector::from_vec(self.whiten(gradient)).norm()
    }

    /// `A step`.
    pub fn expand(&self, step: &[f64]) -> Vec<f64> {
        let mut expanded = DVector::from_column_slice(step);
        if let Some(factor) = &self.factor {
            factor.tr_solve_lower_triangular_mut(&mut expanded);
        }
        expanded.iter().zip(&self.scales).map(|(x, scale)| x * scale).collect()
    }

    /// `A Aᵀ vector`.
    pub fn solve(&self, vector: &[f64]) -> Vec<f64> {
        self.expand(&self.whiten(vector))
    }
}
