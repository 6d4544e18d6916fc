//! The error function and the integrals of the normal density.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, TAU};

use super::numerics::{
    chain, decaying_integral, implicit, log1m_exp, magnitude, newton, polynomial,
};
use crate::dual::Scalar;

/// The logarithm of the square root of two pi.
pub const LN_SQRT_2PI: f64 = 0.9189385332046728;

/// Below this, the asymptotic series for the CDF is exact to rounding.
pub const FAR_LEFT: f64 = -25.0;

fn erf_slope<S: Scalar>(x: S) -> S {
    (-x * x).exp() * FRAC_2_SQRT_PI
}

pub fn erf<S: Scalar>(x: S) -> S {
    chain(x, libm::erf, erf_slope)
}

pub fn erfc<S: Scalar>(x: S) -> S {
    chain(x, libm::erfc, |x| -erf_slope(x))
}

pub fn lcdf<S: Scalar>(z: S) -> S {
    match z.re() {
        f64::NEG_INFINITY => S::from(f64::NEG_INFINITY),
        ..FAR_LEFT => scaled_lcdf(z) - z * z * 0.5,
        ..0.0 => (erfc(-z * FRAC_1_SQRT_2) * 0.5).ln(),
        _ => (erfc(z * FRAC_1_SQRT_2) * -0.5).ln_1p(),
    }
}

/// `lcdf(z) + min(z, 0)^2 / 2`.
pub fn scaled_lcdf<S: Scalar>(z: S) -> S {
    if z.re() < FAR_LEFT {
        let series = [0.0, -1.0, 3.0, -15.0, 105.0, -945.0, 10395.0, -135135.0, 2027025.0];
        polynomial(z.recip().powi(2), &series).ln_1p() - (-z).ln() - LN_SQRT_2PI
    } else if z.re() < 0.0 {
        lcdf(z) + z * z * 0.5
    } else {
        lcdf(z)
    }
}

/// `ln(Phi(high) - Phi(low))`. The mirror image in the left tail keeps its digits.
pub fn log_interval<S: Scalar>(low: S, high: S) -> S {
    let (far, near) = if (low + high).re() > 0.0 { (-high, -low) } else { (low, high) };
    let (beyond, whole) = (lcdf(far), lcdf(near));
    if beyond.re() == f64::NEG_INFINITY { whole } else { whole + log1m_exp(beyond - whole) }
}

/// The `z` with `Phi(z) = p`.
pub fn quantile<S: Scalar>(p: S) -> S {
    let centred = p - 0.5;
    if centred.re().abs() < 0.25 {
        let (root, derivative) =
            newton(centred.re() * TAU.sqrt(), |z| erf(z * FRAC_1_SQRT_2) * 0.5 - centred.re());
        return implicit(root, derivative, |z: S| erf(z * FRAC_1_SQRT_2) * 0.5 - centred);
    }
    if centred.re() < 0.0 { left_quantile(p.ln()) } else { -left_quantile((-p + 1.0).ln()) }
}

/// The `z` with `lcdf(z) = log_p`.
pub fn log_quantile<S: Scalar>(log_p: S) -> S {
    if log_p.re() < -LN_2 { left_quantile(log_p) } else { -left_quantile(log1m_exp(log_p)) }
}

fn left_quantile<S: Scalar>(log_p: S) -> S {
    let t = (-log_p.re()).sqrt() / FRAC_1_SQRT_2;
    if !t.is_finite() {
        return S::from(-t);
    }
    // Abramowitz and Stegun, 26.2.22.
    let start = (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t;
    let (root, derivative) = newton(start, |z| lcdf(z) - log_p.re());
    implicit(root, derivative, |z: S| lcdf(z) - log_p)
}

pub fn owens_t<S: Scalar>(h: S, a: S) -> S {
    let height = (-h * h * 0.5).exp() / TAU;
    if height.re() == 0.0 {
        return S::from(0.0 * a.re().signum());
    }
    let integrand = |x: S| ((h * x).powi(2) * -0.5).exp() / (x * x + 1.0);
    let area = height * decaying_integral(1.0 / h.re().abs().max(1.0), magnitude(a), integrand);
    if a.re() < 0.0 { -area } else { area }
}

/// The log CDF of the skew normal. It integrates the density, since Owen's T cancels in the short tail.
pub fn skew_lcdf<S: Scalar>(z: S, alpha: S) -> S {
    if z.re() > 0.0 {
        return log1m_exp(skew_lcdf(-z, -alpha));
    }
    let start = alpha * z;
    let tilt = lcdf(start);
    let height = tilt - z * z * 0.5 + (LN_2 - LN_SQRT_2PI);
    if z.re() == f64::NEG_INFINITY || height.re() == f64::NEG_INFINITY {
        return S::from(f64::NEG_INFINITY);
    }
    let (steep, scaled_tilt) = (start.re() < 0.0, scaled_lcdf(start));
    let integrand = |u: S| {
        let step = alpha * u;
        let change = if steep {
            scaled_lcdf(start - step) - scaled_tilt + step * (start - step * 0.5)
        } else {
            lcdf(start - step) - tilt
        };
        (change + u * (z - u * 0.5)).exp()
    };
    let tilt_rate =
        if start.re() > 9.0 { 0.0 } else { alpha.re().abs() * (1.0 - start.re().min(0.0)) };
    height
        + decaying_integral(1.0 / (1.0 - z.re() + tilt_rate), f64::INFINITY.into(), integrand).ln()
}
