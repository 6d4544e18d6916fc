//! The integral over a box, from points spread evenly in it.

use std::sync::atomic::AtomicBool;

use rand::RngExt;

use super::weights::{Weights, average};
use super::{Doubt, Integral};
use crate::density::{Density, Point};
use crate::error::Stopped;
use crate::random::{Purpose, stream};
use crate::target::Target;

/// Integrates over the box in which every coordinate is between `low` and `high`.
///
/// As many points again are drawn beyond the box's faces. They do not enter the estimate, but tell
/// whether the box cuts off more than a standard error.
///
/// # Errors
/// If `cancel` is raised or the target fails.
pub fn uniform(
    target: &mut dyn Target,
    [low, high]: [f64; 2],
    proposals: usize,
    seed: u64,
    cancel: &AtomicBool,
) -> Result<Integral, Stopped> {
    let (dimension, width) = (target.dimension(), high - low);
    let log_volume = dimension as f64 * width.ln();
    let density = &mut Density::new(target, cancel);
    let mut rng = stream(seed, 0, 0, Purpose::Proposal);
    let (mut point, mut inside, mut outside) = (Point::new(dimension), Vec::new(), Vec::new());
    for _ in 0..proposals {
        point.position.fill_with(|| low + width * rng.random::<f64>());
        density.evaluate(&mut point)?;
        inside.push(point.log_density + log_volume);
        if dimension == 0 {
            continue;
        }
        // The distance from one face has the heavy-tailed density `u² / (width / 2)`.
        let u = 1.0 - rng.random::<f64>();
        let distance = 0.5 * width * (1.0 / u - 1.0);
        point.position[rng.random_range(0..dimension)] =
            if rng.random() { high + distance } else { low - distance };
        density.evaluate(&mut point)?;
        outside.push(point.log_density + log_volume + (dimension as f64 / (u * u)).ln());
    }
    let mut integral = average(&inside);
    let missed = 1.0 / (1.0 + (integral.log_value - Weights::new(&outside).log_mean()).exp());
    if missed > integral.standard_error.min(0.5) {
        integral.doubts.push(Doubt::Missed(missed));
    }
    Ok(integral)
}
