//! Pathfinder (Zhang, Carpenter, Gelman and Vehtari, arXiv:2108.03782).
//!
//! At each point of an L-BFGS climb, the last few steps give a normal. The one with the highest
//! evidence lower bound (ELBO) is kept, which in a funnel lies well short of the top.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;

use nalgebra::DVector;

use super::{Ascent, Normal};
use crate::density::{Density, Point};
use crate::error::{Halt, Stopped};
use crate::random::Stream;
use crate::target::Target;

/// The best normal of one path.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// The approximation.
    pub normal: Normal,
    /// Its evidence lower bound.
    pub elbo: f64,
}

/// The best normal on the climb from `start`, each judged by `elbo_draws` draws. There is none if the
/// density curves down along no step.
///
/// # Errors
/// If `cancel` is raised or the target fails.
pub fn pathfinder(
    target: &mut dyn Target,
    start: &[f64],
    ascent: Ascent,
    (elbo_draws, rng): (usize, &Stream),
    cancel: &AtomicBool,
) -> Result<Option<Fitted>, Stopped> {
    let (mut variances, mut secants) = (DVector::repeat(start.len(), 1.0), VecDeque::new());
    let (mut last, mut best) = (None::<Point>, None::<Fitted>);
    let visit = &mut |density: &mut Density, point: &Point| {
        // A trial step or a draw may land where a solver takes very long to fail.
        let work = density.target.work();
        density.expect_work(work);
        let Some(last) = last.replace(point.clone()) else { return Ok(()) };
        let of = DVector::from_column_slice;
        let step = of(&point.position) - of(&last.position);
        let change = of(&last.gradient) - of(&point.gradient);
        if let Some(updated) = diagonal_update(&variances, &step, &change) {
            variances = updated;
            secants.push_back([step, change]);
            secants.drain(..secants.len().saturating_sub(ascent.history.max(1)));
        }
        let here = [&point.position[..], &point.gradient];
        if let Some(normal) = Normal::from_secants(here, &variances, secants.iter()) {
            // The same random numbers at each point make the comparison less noisy.
            let elbo = density.explore(|density| {
                density.expect_work(work);
                elbo(density, &normal, elbo_draws, &mut rng.clone())
            })?;
            density.expect_work(work);
            if elbo.is_finite() && best.as_ref().is_none_or(|best| elbo > best.elbo) {
                best = Some(Fitted { normal, elbo });
            }
        }
        Ok(())
    };
    ascent.run(&mut Density::new(target, cancel), start, visit)?;
    Ok(best)
}

/// The diagonal of BFGS's update of the rescaled variances (Gilbert and Lemaréchal, 1989), unless the
/// density does not curve down along the step.
fn diagonal_update(
    variances: &DVector<f64>,
    step: &DVector<f64>,
    change: &DVector<f64>,
) -> Option<DVector<f64>> {
    let curvature = step.dot(change);
    let scale = change.component_mul(variances).dot(change) / curvature;
    let length = step.component_div(variances).dot(step);
    let updated = variances.zip_zip_map(step, change, |variance, step, change| {
        let kept = 1.0 - step * step / (variance * length);
        (scale * kept / variance + change * change / curvature).recip()
    });
    (curvature > 0.0 && updated.iter().all(|x| *x > 0.0 && x.is_finite())).then_some(updated)
}

/// The mean log importance ratio. Where the target rejects some draws, it is that of the normal cut to
/// what it accepts, which is a lower bound too.
fn elbo(
    density: &mut Density,
    normal: &Normal,
    draws: usize,
    rng: &mut Stream,
) -> Result<f64, Halt> {
    let (mut total, mut accepted) = (0.0, 0.0);
    for _ in 0..draws {
        let (position, log_proposal) = normal.draw(rng);
        let log_density = density.point_at(position)?.log_density;
        if log_density.is_finite() {
            (total, accepted) = (total + log_density - log_proposal, accepted + 1.0);
        }
    }
    Ok(total / accepted + (accepted / draws as f64).ln())
}
