//! A region's own coordinates, in which its draws are roughly standard normal.

use serde::{Deserialize, Serialize};

use crate::centring::Centring;
use crate::constants::MEMBERSHIP_FREEDOM;
use crate::density::Density;
use crate::metric::Metric;
use crate::vector::dot;

/// A region's mean and covariance, in the coordinates of its centring.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub centre: Vec<f64>,
    pub metric: Metric,
}

impl Shape {
    pub fn fits(&self, dimension: usize) -> bool {
        self.centre.len() == dimension && self.metric.fits(dimension)
    }
}

type Inverse<'a> = Box<dyn Fn(&[f64]) -> Vec<f64> + Sync + 'a>;

/// The map between the target's coordinates and a region's whitened ones.
pub(crate) struct Chart<'a> {
    centring: Option<&'a Centring>,
    shape: &'a Shape,
    inverse: Inverse<'a>,
    log_determinant: f64,
}

/// A position as one region sees it.
pub(crate) struct Whitened {
    pub position: Vec<f64>,
    /// The log Jacobian of the map from here to the target's coordinates.
    pub log_jacobian: f64,
}

impl<'a> Chart<'a> {
    pub fn new(centring: Option<&'a Centring>, shape: &'a Shape) -> Self {
        let (inverse, log_determinant) = shape.metric.inverse_factor();
        Chart { centring, shape, inverse: Box::new(inverse), log_determinant }
    }

    pub fn whiten(&self, density: &mut Density, declared: &[f64]) -> Whitened {
        density.set_centring(self.centring);
        let (mut offset, _, log_jacobian) = density.standardise_position(declared);
        density.set_centring(None);
        offset.iter_mut().zip(&self.shape.centre).for_each(|(x, centre)| *x -= centre);
        Whitened {
            position: (self.inverse)(&offset),
            log_jacobian: self.log_determinant + log_jacobian,
        }
    }

    /// The target's position for a whitened one, and the log Jacobian of that map.
    pub fn declare(&self, density: &mut Density, whitened: &[f64]) -> (Vec<f64>, f64) {
        let (mut position, mut scratch) = (whitened.to_vec(), whitened.to_vec());
        self.shape.metric.drift(&self.shape.centre, 1.0, whitened, &mut position, &mut scratch);
        density.set_centring(self.centring);
        let (declared, log_jacobian) = density.declare_position(position);
        density.set_centring(None);
        (declared, self.log_determinant + log_jacobian)
    }
}

impl Whitened {
    /// The log density, in the target's coordinates and up to a constant, of a Student's t around the
    /// region. It is minus infinity where the map is undefined.
    pub fn log_affinity(&self) -> f64 {
        let (squares, dimension) =
            (dot(&self.position, &self.position), self.position.len() as f64);
        let student =
            -0.5 * (MEMBERSHIP_FREEDOM + dimension) * (squares / MEMBERSHIP_FREEDOM).ln_1p();
        Some(student - self.log_jacobian).filter(|x| x.is_finite()).unwrap_or(f64::NEG_INFINITY)
    }
}
