//! Whether draws have the posterior's spread, by Stein's identity.
//!
//! Under a smooth density, a coordinate's covariance with its own gradient is minus one. If the draws
//! cover only a sliver of its range, the gradient hardly changes among them and the covariance is near
//! zero. Pareto k can miss that, since the ratios are then large only where no proposal falls.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::Model;
use hmcc_inference::approximate::{Proposals, Weights};
use hmcc_inference::{Stopped, Target};

use crate::sampling;
use crate::sampling::target::ModelTarget;

const DRAWS: usize = 1000;
/// A covariance may fall short by this much, as smoothed weights make it do, and by four standard errors.
const SHORTFALL: f64 = 0.25;

/// The coordinates in which the weighted proposals are too narrow.
pub(super) fn narrow_coordinates(
    model: &Model,
    proposals: &Proposals,
    weights: &Weights,
    cancel: &AtomicBool,
) -> Result<Vec<usize>, Error> {
    let (chosen, count) = (weights.resample(DRAWS, proposals.seed), DRAWS as f64);
    let mut means = vec![0.0; model.dimension()];
    for &index in &chosen {
        means.iter_mut().zip(proposals.draw(index).0).for_each(|(mean, x)| *mean += x / count);
    }
    let mut target = ModelTarget::new(model).with_cancel(cancel);
    let (mut gradient, mut moments) = (vec![0.0; means.len()], vec![[0.0; 2]; means.len()]);
    for &index in &chosen {
        Error::unless_cancelled(cancel)?;
        let position = proposals.draw(index).0;
        let evaluated = target.log_density(&position, &mut gradient);
        evaluated.map_err(|fault| sampling::stopped(Stopped::Fault(fault)))?;
        for (i, [mean, square]) in moments.iter_mut().enumerate() {
            let product = (means[i] - position[i]) * gradient[i];
            *mean += product / count;
            *square += product * product / count;
        }
    }
    let is_narrow = |&i: &usize| {
        let [mean, square] = moments[i];
        // The variance is 2 under a normal, and draws that are too narrow understate it.
        let variance = (square - mean * mean).max(2.0);
        let error = (variance * (count.recip() + weights.effective_draws.recip())).sqrt();
        mean < 1.0 - SHORTFALL - 4.0 * error
    };
    Ok((0..means.len()).filter(is_narrow).collect())
}
