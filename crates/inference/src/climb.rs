//! Climbing the density by L-BFGS, roughly in the search for modes, and to the top for `optimize`.
//!
//! The line search takes a rejected point for a step that is too long.

use std::collections::VecDeque;

use crate::density::{Density, Point};
use crate::error::Halt;
use crate::vector::{add_scaled, dot};

const REMEMBERED_STEPS: usize = 12;
const MOST_TRIALS: usize = 20;
/// The squared distance from the mode, in standard errors, at which a climb has arrived.
pub(crate) const ARRIVED: f64 = 1e-16;

/// How far a coordinate may move in one step. A longer leap could land on the plateau
/// that lies beside any bound.
pub(crate) fn longest_step(x: f64) -> f64 {
    1.0 + x.abs()
}

/// Multiplies a vector by a guess at the inverse of the negative Hessian.
type Preconditioner<'a> = &'a dyn Fn(&[f64]) -> Vec<f64>;

pub(crate) struct Climb {
    /// The coordinates whose steps stay within [`longest_step`].
    restrained: Vec<usize>,
    /// The slope along a step under which the climb has arrived.
    least_slope: f64,
    /// The share of the log density under which a gain is judged by the slope.
    rounding: f64,
    /// How many secants are kept.
    memory: usize,
    /// From the newest to the oldest.
    secants: VecDeque<Secant>,
}

/// A step, the fall in the gradient over it, and their product.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

impl Climb {
    /// A climb that takes only gains that it can measure. In all but these coordinates it leaps as far
    /// as the slope holds.
    pub fn rough(restrained: Vec<usize>) -> Self {
        let (memory, secants) = (REMEMBERED_STEPS, VecDeque::new());
        Self { restrained, least_slope: 0.0, rounding: 0.0, memory, secants }
    }

    /// A climb that restrains every coordinate, and goes on until it has [`ARRIVED`].
    pub fn to_the_mode(dimension: usize) -> Self {
        let (least_slope, rounding) = (0.01 * ARRIVED, 16.0 * f64::EPSILON);
        Self { least_slope, rounding, ..Self::rough((0..dimension).collect()) }
    }

    /// The same with another number of remembered steps.
    pub fn remembering(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    /// The next point up from `point`, if one can be found. If not, the earlier steps are forgotten.
    pub fn step(
        &mut self,
        density: &mut Density,
        point: &Point,
        precondition: Preconditioner,
    ) -> Result<Option<Point>, Halt> {
        let direction = self.ascent(&point.gradient, precondition);
        let Some(next) = self.line_search(density, point, &direction)? else {
            self.secants.clear();
            return Ok(None);
        };
        let difference = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect();
        let step: Vec<f64> = difference(&next.position, &point.position);
        let change: Vec<f64> = difference(&point.gradient, &next.gradient);
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            self.secants.push_front(Secant { step, change, curvature });
            self.secants.truncate(self.memory);
        }
        Ok(Some(next))
    }

    /// The two-loop recursion (Nocedal and Wright, Numerical Optimization, algorithm 7.4).
    pub fn ascent(&self, gradient: &[f64], precondition: Preconditioner) -> Vec<f64> {
        let (mut residual, mut weights) = (gradient.to_vec(), vec![0.0; self.secants.len()]);
        for (Secant { step, change, curvature }, weight) in self.secants.iter().zip(&mut weights) {
            *weight = dot(step, &residual) / curvature;
            add_scaled(&mut residual, -*weight, change);
        }
        let mut direction = precondition(&residual);
        if let Some(Secant { change, curvature, .. }) = self.secants.front() {
            let scale = curvature / dot(change, &precondition(change));
            direction.iter_mut().for_each(|x| *x *= scale);
        }
        for (Secant { step, change, curvature }, weight) in self.secants.iter().zip(weights).rev() {
            let correction = weight - dot(change, &direction) / curvature;
            add_scaled(&mut direction, correction, step);
        }
        direction
    }

    /// A higher point along `direction`. The step shrinks until it gains, or grows while the slope
    /// holds.
    fn line_search(
        &self,
        density: &mut Density,
        from: &Point,
        direction: &[f64],
    ) -> Result<Option<Point>, Halt> {
        let rounding = self.rounding * from.log_density.abs();
        let limit = |&i: &usize| longest_step(from.position[i]) / direction[i].abs();
        let longest = self.restrained.iter().map(limit).fold(f64::INFINITY, f64::min);
        let slope = dot(&from.gradient, direction);
        if !(slope > self.least_slope && slope.is_finite()) {
            return Ok(None);
        }
        let (mut length, mut best) = (longest.min(1.0), None::<Point>);
        for _ in 0..MOST_TRIALS {
            let mut trial = from.clone();
            add_scaled(&mut trial.position, length, direction);
            density.evaluate(&mut trial)?;
            let slope_left = dot(&trial.gradient, direction);
            let gains = if length * slope >= rounding {
                let least = from.log_density + 1e-4 * length * slope;
                trial.log_density > best.as_ref().map_or(least, |best| best.log_density)
            } else {
                // Where rounding hides the gain, the slope tells (Hager and Zhang, SIAM J. Optim. 16).
                trial.position != from.position
                    && trial.log_density >= from.log_density - rounding
                    && slope_left >= -0.8 * slope
            };
            if trial.is_finite() && gains {
                best = Some(trial);
                if !((1.0..longest).contains(&length) && slope_left > 0.8 * slope) {
                    break;
                }
                length = longest.min(4.0 * length);
            } else if best.is_some() {
                break;
            } else {
                length /= 4.0;
            }
        }
        Ok(best)
    }
}
