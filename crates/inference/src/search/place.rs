//! Whether two places lie on one hill.

use crate::constants::VALLEY;
use crate::density::{Density, Point};
use crate::error::Halt;

/// A point of the target, and the scale of each coordinate around it.
#[derive(Clone)]
pub(crate) struct Place {
    pub point: Point,
    pub scales: Vec<f64>,
}

impl Place {
    /// How far away a position is, in this place's scales.
    pub fn distance(&self, position: &[f64]) -> f64 {
        let offsets = self.point.position.iter().zip(position).map(|(a, b)| b - a);
        offsets.zip(&self.scales).map(|(x, scale)| (x / scale).powi(2)).sum::<f64>().sqrt()
    }

    /// Whether the density on the line to another place falls well below the lower end. On a log-concave
    /// target it never does.
    ///
    /// The line is tried in its middle, and ever nearer to each end until that is within a few of its
    /// scales. So a narrow spike shows on the flank of a wide peak.
    pub fn has_valley_toward(&self, density: &mut Density, other: &Place) -> Result<bool, Halt> {
        let floor = self.point.log_density.min(other.point.log_density) - VALLEY;
        for (from, to, first) in [(self, other, 0.5), (other, self, 0.2)] {
            let distance = from.distance(&to.point.position);
            let shares = std::iter::successors(Some(first), |share| Some(0.3 * share)).take(6);
            for share in shares.take_while(|share| share * distance > 1.0) {
                let ends = from.point.position.iter().zip(&to.point.position);
                let between = ends.map(|(a, b)| a + share * (b - a)).collect();
                if density.point_at(between)?.log_density < floor {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
