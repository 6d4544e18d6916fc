//! Whether two places lie on one hill.

use crate::constants::{SCALE_CONTRAST, VALLEY};
use crate::density::{Density, Point};
use crate::error::Halt;

/// A point of the target, and the scale of each coordinate around it.
#[derive(Clone)]
pub(crate) struct Place {
    pub point: Point,
    pub scales: Vec<f64>,
    /// Whether a climb levelled off here.
    pub is_mode: bool,
}

impl Place {
    /// How far away a position is, in this place's scales.
    pub fn distance(&self, position: &[f64]) -> f64 {
        let offsets = self.point.position.iter().zip(position).map(|(a, b)| b - a);
        offsets.zip(&self.scales).map(|(x, scale)| (x / scale).powi(2)).sum::<f64>().sqrt()
    }

    /// Whether two modes differ so much in scale that one kernel cannot serve both.
    pub fn contrasts_with(&self, other: &Place) -> bool {
        let differ = |(a, b): (&f64, &f64)| a.max(*b) > SCALE_CONTRAST * a.min(*b);
        self.is_mode && other.is_mode && self.scales.iter().zip(&other.scales).any(differ)
    }

    pub fn is_apart_from(&self, density: &mut Density, other: &Place) -> Result<bool, Halt> {
        Ok(self.contrasts_with(other) || self.has_valley_toward(density, other)?)
    }

    /// Whether the density on the line to another place falls well below the lower end. On a log-concave
    /// target it never does.
    ///
    /// The line is tried in its middle, and ever nearer to each end until that is within a few of its
    /// scales. So a narrow spike shows on the flank of a wide peak.
    fn has_valley_toward(&self, density: &mut Density, other: &Place) -> Result<bool, Halt> {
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
