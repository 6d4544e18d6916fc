//! When a Wiener process between boundaries at 0 and 1 is first absorbed at 0, on the log scale.
//!
//! It starts at `w` and has unit variance. Each function has a series of images for short times and a
//! Fourier series for long ones (Feller, An Introduction to Probability Theory, chapter XIV).

use std::cell::Cell;
use std::f64::consts::{PI, TAU};

use super::normal::{LN_SQRT_2PI, lcdf};
use super::numerics::{KRONROD, log1m_exp, magnitude, softplus};
use crate::dual::Scalar;

/// Where the short times end. On either side, six terms reach the last digit.
const SHORT: f64 = 0.25;

fn is_valid<S: Scalar>(t: S, w: S) -> bool {
    t.re() > 0.0 && t.re().is_finite() && w.re() > 0.0 && w.re() < 1.0
}

/// The distance of the `k`th image from the boundary, and its sign.
fn image<S: Scalar>(k: i32, w: S) -> (S, f64) {
    if k % 2 == 0 { (w + f64::from(k), 1.0) } else { (-w + f64::from(k + 1), -1.0) }
}

/// The sum of `k sin(k pi w) weight(k pi) exp(-(k pi)^2 t / 2)`.
fn log_fourier<S: Scalar>(t: S, w: S, weight: impl Fn(f64) -> S) -> S {
    let term = |k: f64| {
        (w * (k * PI)).sin() * weight(k * PI) * (t * (0.5 * PI * PI * (1.0 - k * k))).exp() * k
    };
    (1..=6).fold(S::zero(), |sum, k| sum + term(k.into())).ln() - t * (0.5 * PI * PI)
}

/// The sum over the first images of their sign times the exponential of `log_term`.
fn log_images<S: Scalar>(count: i32, w: S, log_term: impl Fn(S) -> S) -> S {
    let first = log_term(w);
    let relative = |(distance, sign)| (log_term(distance) - first).exp() * sign;
    first + (1..count).fold(S::zero(), |sum: S, k| sum + relative(image(k, w))).ln_1p()
}

/// The density at time `t`, with no drift.
pub fn density<S: Scalar>(t: S, w: S) -> S {
    if !is_valid(t, w) {
        S::from(if w.re() == 0.0 || w.re() == 1.0 { f64::NEG_INFINITY } else { f64::NAN })
    } else if t.re() < SHORT {
        let relative = |(r, sign): (S, f64)| r * ((w * w - r * r) / (t * 2.0)).exp() * sign;
        let sum = (1..6).fold(w, |sum, k| sum + relative(image(k, w)));
        sum.ln() - w * w / (t * 2.0) - t.ln() * 1.5 - LN_SQRT_2PI
    } else {
        log_fourier(t, w, |_| S::from(PI))
    }
}

/// `ln(sinh(x) / x)`.
fn log_sinhc<S: Scalar>(x: S) -> S {
    if x.re().abs() < 0.5 {
        let term = |sum: S, k: i32| (sum + 1.0) * x * x / f64::from(2 * k * (2 * k + 1));
        return (1..=8).rev().fold(S::zero(), term).ln_1p();
    }
    let x = magnitude(x);
    x + log1m_exp(x * -2.0) - (x * 2.0).ln()
}

/// The probability of ever being absorbed at 0, under drift `v`.
fn ever<S: Scalar>(w: S, v: S) -> S {
    (-w).ln_1p() + log_sinhc(v * (-w + 1.0)) - log_sinhc(v) - v * w
}

/// The probability of being absorbed at 0 before time `t`, or else `after` it, under drift `v`.
pub fn tail<S: Scalar>(t: S, w: S, v: S, after: bool) -> S {
    if !is_valid(t, w) || !v.re().is_finite() {
        return S::from(f64::NAN);
    }
    // Each image's share is an inverse Gaussian's CDF, or its complement.
    let speed = magnitude(v);
    let parts = |r: S, sign: f64| {
        let (root, way) = (t.sqrt(), speed * t);
        (lcdf((way - r) / root * sign) - r * speed, lcdf(-(way + r) / root) + r * speed)
    };
    let (is_after, found) = if t.re() >= SHORT {
        let sum = log_fourier(t, w, |frequency| (v * v + frequency * frequency).recip() * TAU);
        (true, sum - v * v * t * 0.5)
    } else if after && speed.re() > 3.0 {
        let later = |r| {
            let (more, less) = parts(r, -1.0);
            more + log1m_exp(less - more)
        };
        (true, log_images(16, w, later))
    } else {
        let earlier = |r| {
            let (one, other) = parts(r, 1.0);
            one + softplus(other - one)
        };
        (false, log_images(6, w, earlier))
    };
    let (found, ever) = (found - v * w, ever(w, v));
    if is_after == after { found } else { ever + log1m_exp(found - ever) }
}

/// The density when the drift is normal with mean `v` and standard deviation `sd_v`.
fn drifting_density<S: Scalar>(t: S, w: S, v: S, sd_v: S) -> S {
    let (variance, spread) = (sd_v * sd_v, sd_v * sd_v * t);
    let exponent = (variance * w * w - v * w * 2.0 - v * v * t) / (spread + 1.0);
    density(t, w) + (exponent - spread.ln_1p()) * 0.5
}

/// See [`Variadic::WienerDensity`](super::Variadic::WienerDensity).
pub fn varying_density<S: Scalar>([t, w, v, sd_v, range_w, range_t]: [S; 6]) -> S {
    let at = |t| mean_over(w - range_w * 0.5, range_w, &|w| drifting_density(t, w, v, sd_v));
    over_delays(t, range_t, &at)
}

/// Likewise for either tail.
pub fn varying_tail<S: Scalar>([t, w, v, sd_v, range_w, range_t]: [S; 6], after: bool) -> S {
    let over_trials = |f: &dyn Fn(S, S) -> S| {
        mean_over(w - range_w * 0.5, range_w, &|w| over_drifts(v, sd_v, &|v| f(w, v)))
    };
    let started = over_delays(t, range_t, &|t| over_trials(&|w, v| tail(t, w, v, after)));
    if !(after && range_t.re() > t.re()) {
        return started;
    }
    let waiting = over_trials(&ever) + (-t / range_t).ln_1p();
    log_add(started, waiting)
}

/// The mean of `f` at `t` less a uniform delay, where it counts as nothing before time zero.
fn over_delays<S: Scalar>(t: S, range: S, f: &dyn Fn(S) -> S) -> S {
    if range.re() > t.re() {
        mean_over(S::zero(), t, f) + (t / range).ln()
    } else {
        mean_over(t - range, range, f)
    }
}

/// The mean of `f` under a normal. A late absorption is likeliest with no drift, so the range reaches that.
fn over_drifts<S: Scalar>(mean: S, sd: S, f: &dyn Fn(S) -> S) -> S {
    if sd.re() == 0.0 && sd.is_constant() {
        return f(mean);
    }
    let still = if sd.re() > 0.0 { (-mean.re() / sd.re()).clamp(-30.0, 30.0) } else { 0.0 };
    let (low, width) = (still.min(0.0) - 7.0, still.abs() + 14.0);
    let weighted = |z: S| f(mean + sd * z) - z * z * 0.5;
    mean_over(low.into(), width.into(), &weighted) + (width.ln() - LN_SQRT_2PI)
}

fn log_add<S: Scalar>(a: S, b: S) -> S {
    let (most, least) = if a.re() > b.re() { (a, b) } else { (b, a) };
    if least.re() == f64::NEG_INFINITY { most } else { most + softplus(least - most) }
}

/// The log of the mean of `exp(f)` over a range, by the Kronrod rule on halves of halves.
fn mean_over<S: Scalar>(low: S, width: S, f: &dyn Fn(S) -> S) -> S {
    if width.re() == 0.0 {
        return f(low + width * 0.5);
    }
    panel(&|share| f(low + width * share), 0.0, 1.0, f64::NEG_INFINITY, &Cell::new(24))
}

/// The log integral over a part of `[0, 1]`, which is halved while it has `splits` left and its error
/// is not small beside `whole`.
fn panel<S: Scalar>(
    f: &dyn Fn(f64) -> S,
    low: f64,
    width: f64,
    whole: f64,
    splits: &Cell<u32>,
) -> S {
    /// For the Gauss rule's error. The Kronrod rule's is far less.
    const TOLERANCE: f64 = 1e-7;
    let half = 0.5 * width;
    let values: [S; 15] = std::array::from_fn(|i| {
        f(low + half * (1.0 + KRONROD[i.div_ceil(2)][0] * if i % 2 == 0 { 1.0 } else { -1.0 }))
    });
    let peak = values.iter().map(|x| x.re()).fold(f64::NEG_INFINITY, f64::max);
    if !peak.is_finite() {
        return values[0];
    }
    let (mut fine, mut coarse) = (S::zero(), 0.0);
    for (i, &value) in values.iter().enumerate() {
        let (term, [_, kronrod, gauss]) = ((value - peak).exp(), KRONROD[i.div_ceil(2)]);
        (fine, coarse) = (fine + term * kronrod, coarse + term.re() * gauss);
    }
    let scale = peak + half.ln();
    let (integral, error) = (fine.ln() + scale, (fine.re() - coarse).abs().ln() + scale);
    let whole = whole.max(integral.re());
    if error > whole + TOLERANCE.ln() && splits.get() > 0 {
        splits.set(splits.get() - 1);
        let [left, right] = [low, low + half].map(|low| panel(f, low, half, whole, splits));
        return log_add(left, right);
    }
    integral
}
