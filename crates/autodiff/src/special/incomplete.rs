//! The logarithms of the regularised incomplete gamma and beta functions, and what follows from them.
//!
//! Each computes the tail on the near side of its argument, and the other as the complement.

use std::f64::consts::{LN_2, TAU};

use num_dual::Dual64;

use super::gamma::{Split, beta_kernel, gamma_kernel, lbeta, log_gamma_ratio, log_rising};
use super::numerics::{
    NEGLIGIBLE, continued_fraction, decaying_integral, implicit, log1m_exp, log1p_minus, magnitude,
    newton,
};
use crate::dual::Scalar;

/// Above this shape, series and fractions converge slowly near the mean and quadrature takes over.
const LARGE_SHAPE: f64 = 1000.0;

/// Below this shape nearly all the mass is next to zero, and a series in its own right keeps the rest.
const SMALL_SHAPE: f64 = 0.25;

fn are_shapes<S: Scalar>(shapes: &[S]) -> bool {
    shapes.iter().all(|shape| shape.re() > 0.0 && shape.re().is_finite())
}

/// The logarithm of a probability that is one or zero.
fn certainty<S: Scalar>(holds: bool) -> S {
    S::from(if holds { 0.0 } else { f64::NEG_INFINITY })
}

/// `ln Q(a, x)` if `upper`, else `ln P(a, x)`.
pub fn log_gamma_tail<S: Scalar>(a: S, x: S, upper: bool) -> S {
    let (shape, at) = (a.re(), x.re());
    if !are_shapes(&[a]) || at.is_nan() || at < 0.0 {
        return S::from(f64::NAN);
    }
    if at == 0.0 || at == f64::INFINITY {
        return certainty(upper == (at == 0.0));
    }
    let above = at - shape >= 1.0;
    let tail = if shape > LARGE_SHAPE && (at - shape).abs() < 0.2 * shape {
        let (sign, limit) = if above { (1.0, f64::INFINITY) } else { (-1.0, 1.0) };
        let integrand = |u: S| ((a - 1.0) * log1p_minus(u * sign) + (a - x - 1.0) * u * sign).exp();
        gamma_kernel(a, x)
            + decaying_integral(1.0 / ((at - shape).abs() + shape.sqrt()), limit.into(), integrand)
                .ln()
    } else if above {
        gamma_kernel(a, x)
            - continued_fraction(x - a + 1.0, |n| ((a - n) * n, x - a + (2.0 * n + 1.0))).ln()
    } else if shape < SMALL_SHAPE {
        a * x.ln() + small_shape_series(a, 25, |n| -x / n)
    } else {
        let (mut term, mut sum, mut n) = (S::one(), S::zero(), 1.0);
        while term.re() > NEGLIGIBLE {
            term *= x / (a + n);
            sum += term;
            n += 1.0;
        }
        gamma_kernel(a, x) - a.ln() + sum.ln_1p()
    };
    if above == upper { tail } else { log1m_exp(tail) }
}

/// `ln(1 + a sum c(n) / (a + n)) - lgamma(1 + a)`, where `c(n) = c(n - 1) ratio(n)` and `c(0) = 1`.
fn small_shape_series<S: Scalar>(a: S, terms: u32, ratio: impl Fn(f64) -> S) -> S {
    let sum = (1..=terms)
        .rev()
        .map(f64::from)
        .fold(S::zero(), |sum, n| (sum + (a + n).recip()) * ratio(n));
    (a * sum).ln_1p() - log_gamma_ratio(S::one(), a)
}

/// `ln I(x; a, b)`, where `x` has log odds `z`.
pub fn log_inc_beta<S: Scalar>(a: S, b: S, z: S) -> S {
    if !are_shapes(&[a, b]) || z.re().is_nan() {
        return S::from(f64::NAN);
    }
    if z.re().is_infinite() {
        return certainty(z.re() > 0.0);
    }
    let p = Split::from_log_odds(z);
    if p.surplus(a, b).re() > (p.x - p.y).re() {
        near_beta_tail(a, b, p)
    } else {
        log1m_exp(near_beta_tail(b, a, p.swapped()))
    }
}

/// `ln I(x; a, b)` for `x` up to `(a + 1) / (a + b + 2)`.
fn near_beta_tail<S: Scalar>(a: S, b: S, p: Split<S>) -> S {
    let Split { x, y, .. } = p;
    let (surplus, least) = (p.surplus(a, b), a.re().min(b.re()));
    if a.re() < SMALL_SHAPE {
        return a * p.ln_x + log_rising(b, a) + small_shape_series(a, 70, |n| (-b + n) * x / n);
    }
    if least > LARGE_SHAPE && surplus.re() < 0.2 * least {
        let (odds, derivative) = (x / y, (y - x - surplus) / y);
        let integrand = |u: S| {
            ((a - 1.0) * log1p_minus(-u) + (b - 1.0) * log1p_minus(u * odds) + derivative * u).exp()
        };
        let scale =
            1.0 / (derivative.re().abs() + (a.re() + b.re() * odds.re() * odds.re()).sqrt());
        return beta_kernel(a, b, p) - p.ln_y + decaying_integral(scale, S::one(), integrand).ln();
    }
    // The fraction of DiDonato and Morris (1992), which does not cancel where `x` is near one.
    let fraction = continued_fraction(a / (a + 1.0) * (surplus + 1.0), |m| {
        let (middle, rest) = (a + (2.0 * m - 1.0), (b - m) * x * m);
        let numerator = (a + (m - 1.0)) / middle * ((a + b + (m - 1.0)) * x / middle) * rest;
        (numerator, rest / middle + (a + m) / (middle + 2.0) * (surplus + (y + 1.0) * m + 1.0) + m)
    });
    beta_kernel(a, b, p) - fraction.ln()
}

/// The log odds of the `x` with `I(x; a, b) = p`.
pub fn beta_quantile<S: Scalar>(a: S, b: S, p: S) -> S {
    if !are_shapes(&[a, b]) || !(0.0..=1.0).contains(&p.re()) {
        return S::from(f64::NAN);
    }
    if p.re() > 0.5 {
        return -beta_quantile(b, a, -p + 1.0);
    }
    if p.re() == 0.0 {
        return S::from(f64::NEG_INFINITY);
    }
    let mode = a.re().ln() - b.re().ln();
    let (root, derivative) =
        newton(mode, |z| log_inc_beta(a.re().into(), b.re().into(), z) - p.re().ln());
    implicit(root, derivative, |z: S| log_inc_beta(a, b, z) - p.ln())
}

/// The `p` quantile of Student's t. `nu / (nu + t^2)` has a beta distribution.
pub fn student_quantile<S: Scalar>(p: S, nu: S) -> S {
    if p.re() > 0.5 && p.re() <= 1.0 {
        return -student_quantile(-p + 1.0, nu);
    }
    let log_odds = beta_quantile(0.5 * nu.re(), 0.5, 2.0 * p.re());
    let root = -nu.re().sqrt() * (-0.5 * log_odds).exp();
    let derivative = student_lcdf(num_dual::Dual64::new(root, 1.0), nu.re().into()).eps;
    implicit(root, derivative, |t: S| student_lcdf(t, nu) - p.ln())
}

/// The log CDF of Student's t.
pub fn student_lcdf<S: Scalar>(t: S, nu: S) -> S {
    let half = S::from(0.5);
    if t.re().abs() < 1e-4 * nu.re().min(1.0).sqrt() {
        // The incomplete beta function has an infinite derivative at the centre, where the CDF has not.
        let height = log_gamma_ratio(nu * 0.5, half).exp() / TAU.sqrt();
        return (height * t * 2.0 * (-(nu.recip() + 1.0) * t * t / 6.0 + 1.0)).ln_1p() - LN_2;
    }
    let tail = log_inc_beta(nu * 0.5, half, nu.ln() - magnitude(t).ln() * 2.0) - LN_2;
    if t.re() < 0.0 { tail } else { log1m_exp(tail) }
}

/// The log probability that a `beta(a, b)` variable is below an independent `beta(c, d)` one.
pub fn log_beta_order<S: Scalar>([a, b, c, d]: [S; 4]) -> S {
    if !are_shapes(&[a, b, c, d]) {
        return S::from(f64::NAN);
    }
    let by_sum = |[a, b, c, d]: [S; 4]| order_sum([a, b, c, d]).or_else(|| order_sum([d, c, b, a]));
    let direct = |[a, b, c, d]: [S; 4]| {
        let complement = || by_sum([c, d, a, b]).filter(|other| other.re() < -1e-3).map(log1m_exp);
        by_sum([a, b, c, d]).or_else(complement).unwrap_or_else(|| order_integral([a, b, c, d]))
    };
    let result = direct([a, b, c, d]);
    if result.re() > -1e-5 { log1m_exp(direct([c, d, a, b])) } else { result }
}

/// Where `b` is a modest count, the probability is a beta negative binomial CDF of that many terms.
fn order_sum<S: Scalar>([a, b, c, d]: [S; 4]) -> Option<S> {
    if !b.is_constant() || b.re().fract() != 0.0 || b.re() > 5000.0 {
        return None;
    }
    let (few, many) = if a.re() < d.re() { (a, d) } else { (d, a) };
    let mut log_unit = lbeta(c + many, few) - lbeta(c, few);
    let (mut term, mut sum) = (S::one(), S::one());
    for j in (0..b.re() as u32 - 1).map(f64::from) {
        term *= (a + j) / (j + 1.0) * ((d + j) / (a + c + d + j));
        sum += term;
        if sum.re() > 1e50 {
            (log_unit, term, sum) = (log_unit + sum.ln(), term / sum, S::one());
        }
    }
    Some(log_unit + sum.ln())
}

/// One variable's CDF, averaged over the log odds of the other. The integrand is log-concave.
fn order_integral<S: Scalar>([a, b, c, d]: [S; 4]) -> S {
    fn log_integrand<S: Scalar>([a, b, c, d]: [S; 4], z: S) -> S {
        beta_kernel(c, d, Split::from_log_odds(z)) + log_inc_beta(a, b, z)
    }
    let spread = |a: S, b: S| (1.0 / a.re() + 1.0 / b.re()).sqrt();
    // Under the narrower density the CDF has no sharp step.
    let shapes = if spread(c, d) < spread(a, b) { [a, b, c, d] } else { [d, c, b, a] };
    let scale = spread(shapes[2], shapes[3]).min(1.0);
    let derivative = |z: f64| {
        log_integrand(shapes.map(|shape| Dual64::from(shape.re())), Dual64::new(z, 1.0)).eps
    };

    let (mut peak, mut width) = (shapes[2].re().ln() - shapes[3].re().ln(), scale);
    while width < 1e4 && width > 0.0 && derivative(peak + width) > 0.0 {
        (peak, width) = (peak + width, 2.0 * width);
    }
    // Far in a tail the peak is much narrower than either density. Bisect until it is flat.
    let (mut rise, mut fall) = (derivative(peak), derivative(peak + width));
    for _ in 0..60 {
        if (rise - fall) * width < 1.0 {
            break;
        }
        width *= 0.5;
        match derivative(peak + width) {
            middle if middle > 0.0 => (peak, rise) = (peak + width, middle),
            middle => fall = middle,
        }
    }
    let height = log_integrand(shapes, S::from(peak));
    let side = |sign: f64| {
        decaying_integral(width.min(scale), f64::INFINITY.into(), |u: S| {
            (log_integrand(shapes, u * sign + peak) - height).exp()
        })
    };
    height + (side(1.0) + side(-1.0)).ln()
}
