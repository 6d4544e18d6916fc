//! Climbing the density by L-BFGS, towards the mass in warmup and to the top for a mode.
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

/// How far a coordinate may move in one step towards a mode. A longer leap could land on the plateau
/// that lies beside any bound.
pub(crate) fn reach(x: f64) -> f64 {
    1.0 + x.abs()
}

/// Multiplies a vector by a guess at the inverse of the negative Hessian.
type Preconditioner<'a> = &'a dyn Fn(&[f64]) -> Vec<f64>;

pub(crate) struct Climb<'a> {
    /// Only a climb to the mode has one.
    preconditioner: Option<Preconditioner<'a>>,
    /// From the newest to the oldest.
    secants: VecDeque<Secant>,
}

/// A step, and the fall in the gradient over it.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
}

impl<'a> Climb<'a> {
    /// A climb that leaps as far as the slope holds, and takes only gains that it can measure.
    pub fn rough() -> Self {
        Self { preconditioner: None, secants: VecDeque::new() }
    }

    /// A climb that keeps each step within [`reach`], and goes on until it has [`ARRIVED`].
    pub fn to_the_mode(preconditioner: Preconditioner<'a>) -> Self {
        Self { preconditioner: Some(preconditioner), secants: VecDeque::new() }
    }

    /// The next point up from `point`, if one can be found.
    pub fn step(&mut self, density: &mut Density, point: &Point) -> Result<Option<Point>, Halt> {
        let direction = self.ascent(&point.gradient);
        let Some(next) = self.line_search(density, point, &direction)? else { return Ok(None) };
        let difference = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect();
        let secant = Secant {
            step: difference(&next.position, &point.position),
            change: difference(&point.gradient, &next.gradient),
        };
        if dot(&secant.step, &secant.change) > 0.0 {
            self.secants.truncate(REMEMBERED_STEPS - 1);
            self.secants.push_front(secant);
        }
        Ok(Some(next))
    }

    /// The two-loop recursion (Nocedal and Wright, Numerical Optimization, algorithm 7.4).
    fn ascent(&self, gradient: &[f64]) -> Vec<f64> {
        let precondition = self.preconditioner.unwrap_or(&<[f64]>::to_vec);
        let (mut residual, mut weights) = (gradient.to_vec(), Vec::new());
        for Secant { step, change } in &self.secants {
            let weight = dot(step, &residual) / dot(step, change);
            add_scaled(&mut residual, -weight, change);
            weights.push(weight);
        }
        let scale = match self.secants.front() {
            Some(Secant { step, change }) => dot(step, change) / dot(change, &precondition(change)),
            None if self.preconditioner.is_some() => 1.0,
            None => 1.0 / gradient.iter().fold(1.0, |most, g| g.abs().max(most)),
        };
        let mut direction = precondition(&residual);
        direction.iter_mut().for_each(|x| *x *= scale);
        for (Secant { step, change }, weight) in self.secants.iter().zip(weights).rev() {
            let correction = weight - dot(change, &direction) / dot(step, change);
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
        let (mut least_slope, mut rounding, mut longest) = (0.0, 0.0, f64::INFINITY);
        if self.preconditioner.is_some() {
            least_slope = 0.01 * ARRIVED;
            rounding = 16.0 * f64::EPSILON * from.log_density.abs();
            let limits = from.position.iter().zip(direction).map(|(&x, d)| reach(x) / d.abs());
            longest = limits.fold(longest, f64::min);
        }
        let slope = dot(&from.gradient, direction);
        if !(slope > least_slope && slope.is_finite()) {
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
