//! A change of one coordinate that takes the skew out of a logarithm.
//!
//! A scale that may well be zero has a logarithm with a long tail on one side and a wall on the other,
//! and so does a probability's logit. No one step size suits both. The quantity `x` itself is nearer to
//! normal, so the sampler moves in a `v` that is linear in `x` where its mass is, and logarithmic
//! below a knee and above a top:
//!
//! ```text
//! x = top sinh(softplus(v) knee / top)
//! ```
//!
//! The tails thus stay as light as the logarithm's. Any knee and top give a valid change of
//! coordinates, and warmup chooses them for efficiency alone.

use serde::{Deserialize, Serialize};

use crate::density::Point;

/// Beyond this, an exponential's share in a sum with one is lost to rounding.
const FAR: f64 = 37.0;

/// The map from one of the sampler's coordinates to `u`, which is `log x` or `-log x`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warp {
    /// Which coordinate.
    pub coordinate: usize,
    /// Whether `u` is `-log x`, so that its long tail is the upper one.
    pub is_reflected: bool,
    /// The logarithm of the knee.
    pub log_knee: f64,
    /// The top over the knee.
    pub range: f64,
}

/// A [`Warp`] at one point.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Warped {
    /// `u`.
    pub value: f64,
    /// `du/dv`.
    pub derivative: f64,
    /// The derivative of the log Jacobian in `v`.
    log_jacobian_derivative: f64,
}

impl Warped {
    /// The gradient in `v`, that of the log Jacobian included, from the gradient in `u`.
    pub fn pull_back(&self, gradient: f64) -> f64 {
        self.derivative * gradient + self.log_jacobian_derivative
    }

    pub fn log_jacobian(&self) -> f64 {
        self.derivative.abs().ln()
    }
}

impl Warp {
    fn sign(&self) -> f64 {
        if self.is_reflected { -1.0 } else { 1.0 }
    }

    pub(crate) fn at(&self, v: f64) -> Warped {
        let (sign, range) = (self.sign(), self.range);
        if v < -FAR {
            let value = sign * (self.log_knee + v);
            return Warped { value, derivative: sign, log_jacobian_derivative: 0.0 };
        }
        let small = (-v.abs()).exp();
        let sigmoid = if v > 0.0 { 1.0 } else { small } / (1.0 + small);
        let t = (v.max(0.0) + small.ln_1p()) / range;
        // 1 - exp(-2t), from which the hyperbolic functions follow without overflow.
        let gap = -(-2.0 * t).exp_m1();
        let rate = sigmoid / (range * gap);
        Warped {
            value: sign * (self.log_knee + t + (0.5 * range * gap).ln()),
            derivative: sign * rate * (2.0 - gap),
            log_jacobian_derivative: 1.0 - sigmoid - rate * 4.0 * (1.0 - gap) / (2.0 - gap),
        }
    }

    /// The `v` of a `u`.
    pub(crate) fn inverse(&self, u: f64) -> f64 {
        let above_knee = self.sign() * u - self.log_knee;
        let above_top = above_knee - self.range.ln();
        if above_knee < -FAR {
            return above_knee;
        }
        let t = if above_top > FAR { above_top + 2f64.ln() } else { above_top.exp().asinh() };
        self.range * t + (-(-self.range * t).exp_m1()).ln()
    }

    /// Moves a point from `u` to `v`.
    pub(crate) fn standardise(&self, point: &mut Point) {
        let v = self.inverse(point.position[self.coordinate]);
        let (warped, gradient) = (self.at(v), &mut point.gradient[self.coordinate]);
        (point.position[self.coordinate], *gradient) = (v, warped.pull_back(*gradient));
        point.log_density += warped.log_jacobian();
    }

    /// Whether it is a map for a target of this dimension, as one that was read from a file may not be.
    pub(crate) fn fits(&self, dimension: usize) -> bool {
        self.coordinate < dimension && self.log_knee.is_finite() && self.range >= 1.0
    }
}
