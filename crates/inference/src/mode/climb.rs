//! One round of L-BFGS. The `lbfgs` crate gives the directions. The line search is here, since it
//! must take a rejected point for a step that is too long.

use lbfgs::Lbfgs;

use super::ARRIVED;
use super::curvature::Whitening;
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::vector::{add_scaled, dot};

const REMEMBERED_STEPS: usize = 20;
const MOST_TRIALS: usize = 30;

/// How far a coordinate may move in one step. A longer leap could land on the plateau that lies
/// beside any bound.
pub(super) fn reach(x: f64) -> f64 {
    1.0 + x.abs()
}

/// Moves `point` uphill, and returns each coordinate's scale as the steps showed it.
pub(super) fn climb(
    density: &mut Density,
    point: &mut Point,
    whitening: &Whitening,
    steps: usize,
) -> Result<Vec<f64>, Halt> {
    let dimension = point.position.len();
    let mut memory =
        Lbfgs::new(dimension.max(1), REMEMBERED_STEPS).with_sy_epsilon(f64::MIN_POSITIVE);
    let (mut whitened, mut squares) = (vec![0.0; dimension], vec![[0.0; 2]; dimension]);
    for _ in 0..if dimension == 0 { 0 } else { steps } {
        let mut ascent = whitening.whiten(&point.gradient);
        let descent: Vec<f64> = ascent.iter().map(|slope| -slope).collect();
        memory.update_hessian(&descent, &whitened);
        memory.apply_hessian(&mut ascent);
        let Some((length, next)) = line_search(density, point, &whitening.expand(&ascent))? else {
            break;
        };
        add_scaled(&mut whitened, length, &ascent);
        for (i, [moved, turned]) in squares.iter_mut().enumerate() {
            *moved += (next.position[i] - point.position[i]).powi(2);
            *turned += (next.gradient[i] - point.gradient[i]).powi(2);
        }
        *point = next;
    }
    let scale = |([moved, turned], &old): ([f64; 2], &f64)| {
        Some((moved / turned).powf(0.25)).filter(|scale| scale.is_normal()).unwrap_or(old)
    };
    Ok(squares.into_iter().zip(whitening.scales()).map(scale).collect())
}

/// A step that meets the weak Wolfe conditions, or else the longest found that gains.
fn line_search(
    density: &mut Density,
    from: &Point,
    direction: &[f64],
) -> Result<Option<(f64, Point)>, Halt> {
    let slope = dot(&from.gradient, direction);
    if !(slope > 0.01 * ARRIVED && slope.is_finite()) {
        return Ok(None);
    }
    let limits = from.position.iter().zip(direction).map(|(&x, d)| reach(x) / d.abs());
    let longest = limits.fold(f64::INFINITY, f64::min);
    let rounding = 16.0 * f64::EPSILON * from.log_density.abs();
    let (mut length, mut too_long, mut best) = (longest.min(1.0), None, None);
    for _ in 0..MOST_TRIALS {
        let mut trial = from.clone();
        add_scaled(&mut trial.position, length, direction);
        if trial.position == from.position {
            break;
        }
        density.evaluate(&mut trial)?;
        let (gain, left) = (trial.log_density - from.log_density, dot(&trial.gradient, direction));
        // Where rounding hides the gain, the slope still tells (Hager and Zhang, SIAM J. Optim. 16).
        let gains = if length * slope > rounding {
            gain >= 1e-4 * length * slope
        } else {
            gain >= -rounding && left >= -0.8 * slope
        };
        if trial.is_finite() && gains {
            best = Some((length, trial));
            if left <= 0.9 * slope || length >= longest {
                break;
            }
        } else {
            too_long = Some(length);
        }
        length = match (&best, too_long) {
            (Some((short, _)), Some(long)) => short.midpoint(long),
            (None, _) => 0.2 * length,
            (_, None) => longest.min(4.0 * length),
        };
    }
    Ok(best)
}
