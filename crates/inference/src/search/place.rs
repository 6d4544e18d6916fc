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
    fn has_valley_toward(&self, density: &mut Density, other: &Place) -> Result<bool, Halt> {
        for (_, position) in self.line_toward(other) {
            if density.point_at(position)?.log_density < self.floor_toward(other) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// How far along that line the valley is lowest, as a share, if there is one.
    pub fn valley_toward(&self, density: &mut Density, other: &Place) -> Result<Option<f64>, Halt> {
        let (mut bottom, mut lowest) = (None, self.floor_toward(other));
        for (share, position) in self.line_toward(other) {
            let height = density.point_at(position)?.log_density;
            if height < lowest {
                (bottom, lowest) = (Some(share), height);
            }
        }
        Ok(bottom)
    }

    fn floor_toward(&self, other: &Place) -> f64 {
        self.point.log_density.min(other.point.log_density) - VALLEY
    }

    /// The points at which the line is tried, each with its share of the way: in the middle, and ever nearer to
    /// each end until that is within a few of its scales. So a narrow spike shows on the flank of a wide peak.
    fn line_toward(&self, other: &Place) -> impl Iterator<Item = (f64, Vec<f64>)> {
        let nearing = |from: &Place, to: &Place, first: f64| {
            let distance = from.distance(&to.point.position);
            let shares = std::iter::successors(Some(first), |share| Some(0.3 * share)).take(6);
            shares.take_while(move |share| share * distance > 1.0)
        };
        let shares =
            nearing(self, other, 0.5).chain(nearing(other, self, 0.2).map(|share| 1.0 - share));
        shares.map(|share| {
            let ends = self.point.position.iter().zip(&other.point.position);
            (share, ends.map(|(a, b)| a + share * (b - a)).collect())
        })
    }
}
