//! The transforms of constrained vectors. Each gives the vector and its log Jacobian, and each
//! `free_` function is the inverse of its namesake.

use hmcc_autodiff::{Interval, Real};

use crate::library::Call;
use crate::library::vectors::sum_of_squares;
use crate::stop::Result;

/// An increasing vector, whose steps are the exponentials of the coordinates.
pub fn ordered(free: &[Real], positive: bool) -> (Vec<Real>, Real) {
    let (unbounded, steps) = free.split_at(usize::from(!positive).min(free.len()));
    let mut x = unbounded.to_vec();
    for step in steps {
        x.push(x.last().copied().unwrap_or_default() + step.exp());
    }
    (x, steps.iter().copied().sum())
}

pub fn free_ordered(x: &[Real], positive: bool) -> Vec<Real> {
    let first = x.first().map(|&x| if positive { x.ln() } else { x });
    first.into_iter().chain(x.windows(2).map(|pair| (pair[1] - pair[0]).ln())).collect()
}

/// The length of the Helmert contrast of element `k + 1` with all before it.
pub fn contrast_length(k: usize) -> f64 {
    ((k + 1) as f64 * (k + 2) as f64).sqrt()
}

/// The vector with these coordinates in the orthonormal basis of Helmert contrasts.
pub fn sum_to_zero(free: &[Real]) -> Vec<Real> {
    let (mut x, mut later) = (vec![Real::ZERO; free.len() + 1], Real::ZERO);
    for (k, &u) in free.iter().enumerate().rev() {
        let step = u * contrast_length(k).recip();
        x[k + 1] = later - (k + 1) as f64 * step;
        later += step;
    }
    x[0] = later;
    x
}

/// Adding a constant to `x` changes nothing here.
pub fn free_sum_to_zero(x: &[Real]) -> Vec<Real> {
    let mut earlier = Real::ZERO;
    let contrast = |(k, pair): (usize, &[Real])| {
        earlier += pair[0];
        (earlier - (k + 1) as f64 * pair[1]) / contrast_length(k)
    };
    x.windows(2).enumerate().map(contrast).collect()
}

/// The softmax of a vector that sums to zero.
pub fn simplex(free: &[Real]) -> (Vec<Real>, Real) {
    let z = sum_to_zero(free);
    let (log_total, size) = (Real::log_sum_exp(&z), z.len() as f64);
    // Each element is an exponential, so that a model's logarithm of it costs nothing.
    (z.iter().map(|&z| (z - log_total).exp()).collect(), 0.5 * size.ln() - size * log_total)
}

pub fn free_simplex(x: &[Real]) -> Vec<Real> {
    free_sum_to_zero(&x.iter().map(|x| x.ln()).collect::<Vec<_>>())
}

/// The direction of the coordinates. In place of a Jacobian, a normal kernel holds their length.
pub fn unit(call: &mut Call, free: &[Real]) -> Result<(Vec<Real>, Real)> {
    let squared = sum_of_squares(free);
    call.require(
        squared,
        Interval::POSITIVE_FINITE,
        "the squared length of a unit vector's coordinates",
    )?;
    let length = squared.sqrt();
    Ok((free.iter().map(|&u| u / length).collect(), -0.5 * squared))
}
