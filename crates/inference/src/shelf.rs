//! Long level stretches in the tail of a scale, as under an `inv_gamma(0.001, 0.001)` prior.
//!
//! Such a shelf may hold a few percent of the mass. Trajectories reach it so seldom, and then stay so long, that
//! a whole run may miss it. So before each transition the coordinate is proposed afresh from a Cauchy
//! distribution about its bulk, which Metropolis and Hastings accept. Any location and scale are valid.

use rand::RngExt;
use rand_distr::Cauchy;
use serde::{Deserialize, Serialize};

use crate::constants::{SHELF_DEPTH, SHELF_DISTANCES, SHELF_SLOPE};
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::random::Stream;

/// The proposal for one of the sampler's coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shelf {
    /// Which coordinate.
    pub coordinate: usize,
    /// The centre of its bulk.
    pub location: f64,
    /// The Cauchy's scale.
    pub scale: f64,
}

impl Shelf {
    /// Whether the density is level, and not far down, on either side of a point.
    pub(crate) fn is_beside(&self, density: &mut Density, point: &Point) -> Result<bool, Halt> {
        for side in [-self.scale, self.scale] {
            let [near, far] = SHELF_DISTANCES.map(|distance| self.location + side * distance);
            let height = self.moved(density, point, near)?.log_density;
            if height > point.log_density - SHELF_DEPTH
                && self.moved(density, point, far)?.log_density > height - SHELF_SLOPE
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(crate) fn propose(
        &self,
        density: &mut Density,
        point: &mut Point,
        rng: &mut Stream,
    ) -> Result<(), Halt> {
        let value =
            rng.sample(Cauchy::new(self.location, self.scale).expect("the scale is positive"));
        let proposal = self.moved(density, point, value)?;
        let log_weight = |point: &Point| {
            let distance = (point.position[self.coordinate] - self.location) / self.scale;
            point.log_density + distance.powi(2).ln_1p()
        };
        if proposal.is_finite()
            && rng.random::<f64>().ln() < log_weight(&proposal) - log_weight(point)
        {
            *point = proposal;
        }
        Ok(())
    }

    fn moved(&self, density: &mut Density, point: &Point, value: f64) -> Result<Point, Halt> {
        let mut moved = point.clone();
        moved.position[self.coordinate] = value;
        // It may lie where no trajectory would go.
        density.target.set_searching(true);
        let outcome = density.evaluate(&mut moved);
        density.target.set_searching(false);
        outcome.map(|()| moved)
    }

    /// Whether it suits a target of this dimension, as one that was read from a file may not.
    pub(crate) fn fits(&self, dimension: usize) -> bool {
        self.coordinate < dimension && self.scale > 0.0
    }
}
