//! The elementary functions whose dual forms in num-dual overflow or lose digits, and Lambert's W.

use std::f64::consts::E;

use super::numerics::{chain, implicit, offset, polynomial};
use crate::dual::Scalar;

pub fn tanh<S: Scalar>(x: S) -> S {
    chain(x, f64::tanh, |x| if x.re().abs() > 350.0 { S::zero() } else { x.cosh().recip().powi(2) })
}

pub fn asinh<S: Scalar>(x: S) -> S {
    chain(x, libm::asinh, |x| hypot(x, S::one()).recip())
}

pub fn acosh<S: Scalar>(x: S) -> S {
    chain(x, libm::acosh, |x| ((x - 1.0).sqrt() * (x + 1.0).sqrt()).recip())
}

pub fn atanh<S: Scalar>(x: S) -> S {
    chain(x, libm::atanh, |x| -((x - 1.0) * (x + 1.0)).recip())
}

pub fn hypot<S: Scalar>(x: S, y: S) -> S {
    let length = libm::hypot(x.re(), y.re());
    if S::NDERIV == 0 || !length.is_normal() {
        return S::from(length);
    }
    let (x, y) = (x / length, y / length);
    offset((x * x + y * y).sqrt()) * length + length
}

pub fn atan2<S: Scalar>(y: S, x: S) -> S {
    let angle = libm::atan2(y.re(), x.re());
    if S::NDERIV == 0 {
        return S::from(angle);
    }
    // Turned onto the positive axis, the point is far from the arctangent's poles.
    let length = libm::hypot(x.re(), y.re());
    let (x, y) = (x / length, y / length);
    offset(((y * x.re() - x * y.re()) / (x * x.re() + y * y.re())).atan()) + angle
}

pub fn fmod<S: Scalar>(x: S, y: S) -> S {
    let remainder = x.re() % y.re();
    let quotient = ((x.re() - remainder) / y.re()).round();
    offset(x) + remainder - if y.is_constant() { S::zero() } else { offset(y) * quotient }
}

/// The `w` with `w exp(w) = x`, on the branch above -1 or the one below.
pub fn lambert_w<S: Scalar>(x: S, upper: bool) -> S {
    let w = lambert_value(x.re(), upper);
    implicit(w, 1.0 + w, |w: S| w - x * (-w).exp())
}

fn lambert_value(x: f64, upper: bool) -> f64 {
    if x < -1.0 / E || (x > 0.0 && !upper) {
        return f64::NAN;
    }
    if x == 0.0 || x == f64::INFINITY {
        return if upper { x } else { f64::NEG_INFINITY };
    }
    let p = (2.0 * (E * x + 1.0)).max(0.0).sqrt() * if upper { 1.0 } else { -1.0 };
    let near_branch_point = polynomial(p, &[-1.0, 1.0, -1.0 / 3.0, 11.0 / 72.0]);
    let start = match x {
        _ if p.abs() < 1e-3 => return near_branch_point,
        ..-0.25 => near_branch_point,
        _ if upper => x.ln_1p(),
        _ => (-x).ln() - (-(-x).ln()).ln(),
    };
    // The iteration of Iacono and Boyd (2017), which converges quadratically.
    (0..6).fold(start, |w, _| w / (1.0 + w) * (1.0 + (x / w).ln()))
}
