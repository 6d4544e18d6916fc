//! Bessel functions, and the von Mises CDF, which is an incomplete one.

use std::f64::consts::{LN_2, PI, TAU};

use super::elementary::{asinh, hypot};
use super::gamma::lgamma;
use super::numerics::{NEGLIGIBLE, decaying_integral, offset, polynomial, softplus};
use crate::dual::Scalar;

/// The largest order of `J` and `Y`, whose cost grows with it.
pub const MAX_BESSEL_ORDER: f64 = 1e5;

/// A function of whole order whose derivative is `lower * f(n - 1) + upper * f(n + 1)`, by its Taylor series.
fn by_recurrence<S: Scalar>(n: f64, x: S, [lower, upper]: [f64; 2], f: fn(f64, f64) -> f64) -> S {
    fn derivative(k: usize, n: f64, weights: [f64; 2], f: &impl Fn(f64) -> f64) -> f64 {
        let neighbour = |n| derivative(k - 1, n, weights, f);
        if k == 0 {
            f(n)
        } else {
            weights[0] * neighbour(n - 1.0) + weights[1] * neighbour(n + 1.0)
        }
    }
    let coefficient = |k| derivative(k, n, [lower, upper], &|n| f(n, x.re()));
    (1..=S::NDERIV).rev().fold(S::zero(), |sum, k| (sum + coefficient(k)) * offset(x) / k as f64)
        + coefficient(0)
}

/// `J` if `first_kind`, else `Y`.
pub fn ordinary<S: Scalar>(n: f64, x: S, first_kind: bool) -> S {
    if n.is_nan() || n.abs() > MAX_BESSEL_ORDER {
        return S::from(f64::NAN);
    }
    by_recurrence(
        n,
        x,
        [0.5, -0.5],
        if first_kind { |n, x| libm::jn(n as i32, x) } else { |n, x| libm::yn(n as i32, x) },
    )
}

/// `I` of whole order.
pub fn modified_first<S: Scalar>(n: f64, x: S) -> S {
    by_recurrence(n, x, [0.5, 0.5], |n, x| {
        log_modified_first(n.abs(), x.abs(), false).exp()
            * if x < 0.0 && n % 2.0 != 0.0 { -1.0 } else { 1.0 }
    })
}

/// `K` of whole order: half the integral of `exp(n t - x cosh(t))` over the line.
pub fn modified_second<S: Scalar>(n: f64, x: S) -> S {
    by_recurrence(n, x, [-0.5, -0.5], |n, x| {
        if x.is_nan() || x <= 0.0 {
            return if x == 0.0 { f64::INFINITY } else { f64::NAN };
        }
        let (n, r) = (n.abs(), n.hypot(x));
        let height = n * libm::asinh(n / x) - r;
        if height.abs() > 800.0 {
            return height.exp();
        }
        let from_peak = |s: f64| {
            (n * s - 0.5 * ((r + n) * s.exp_m1() + x * (x / (r + n) * (-s).exp_m1()))).exp()
        };
        let side =
            |sign: f64| decaying_integral(r.max(1.0).powf(-0.5), 709.0, |s| from_peak(sign * s));
        (height + (side(1.0) + side(-1.0)).ln() - LN_2).exp()
    })
}

/// `ln I(v, x)` for `v` and `x` from zero up, less `x` if `scaled`.
pub fn log_modified_first<S: Scalar>(v: S, x: S, scaled: bool) -> S {
    if !(v.re() >= 0.0 && x.re() >= 0.0) {
        return S::from(f64::NAN);
    }
    if x.re() == f64::INFINITY {
        return S::from(if scaled { f64::NEG_INFINITY } else { f64::INFINITY });
    }
    let r = hypot(v, x);
    if r.re() > 300.0 {
        // Debye's uniform expansion (DLMF 10.41.3), in powers of `1 / r` so that it holds at order zero.
        let q = (v / r).powi(2);
        let terms = [
            polynomial(q, &[4465125.0, -94121676.0, 349922430.0, -446185740.0, 185910725.0])
                / 39813120.0,
            polynomial(q, &[30375.0, -369603.0, 765765.0, -425425.0]) / 414720.0,
            polynomial(q, &[81.0, -462.0, 385.0]) / 1152.0,
            polynomial(q, &[3.0, -5.0]) / 24.0,
        ];
        let series = terms.into_iter().fold(S::zero(), |sum, term| (sum + term) / r);
        let lead = if scaled { v * (v / (r + x)) } else { r };
        return lead - v * asinh(v / x) - (r.ln() + TAU.ln()) * 0.5 + series.ln_1p();
    }
    let (mut term, mut sum, mut k) = (S::one(), S::zero(), 1.0);
    while term.re() > NEGLIGIBLE * sum.re() {
        term *= x * x * 0.25 / ((v + k) * k);
        sum += term;
        k += 1.0;
    }
    let power = if v.re() == 0.0 && x.re() == 0.0 { S::zero() } else { v * (x.ln() - LN_2) };
    power - lgamma(v + 1.0) + sum.ln_1p() - if scaled { x } else { S::zero() }
}

/// The log probability of the arc from `start`, of a length up to two pi, under a von Mises about zero.
pub fn von_mises_arc<S: Scalar>(start: S, length: S, kappa: S) -> S {
    if !(start.re().is_finite()
        && length.re().is_finite()
        && (0.0..f64::INFINITY).contains(&kappa.re()))
    {
        return S::from(f64::NAN);
    }
    if length.re() <= 0.0 || length.re() >= TAU {
        return S::from(if length.re() <= 0.0 { f64::NEG_INFINITY } else { 0.0 });
    }
    -softplus(
        log_arc_mass(start + length, -length + TAU, kappa) - log_arc_mass(start, length, kappa),
    )
}

/// The log integral of `exp(kappa (cos(t) - 1))` over an arc, in pieces that each fall from one end.
fn log_arc_mass<S: Scalar>(start: S, length: S, kappa: S) -> S {
    let mut from = offset(start) + libm::remainder(start.re(), TAU);
    let (mut left, mut total) = (length, None);
    for _ in 0..4 {
        if from.re() >= PI {
            from -= TAU;
        }
        let end = if from.re() < 0.0 { 0.0 } else { PI };
        let last = left.re() <= end - from.re();
        let width = if last { left } else { -from + end };
        let top = if from.re() < 0.0 { -(from + width) } else { from };
        let integrand = |u: S| (kappa * (top + u * 0.5).sin() * (u * 0.5).sin() * -2.0).exp();
        let scale = 1.0 / (1.0 + kappa.re() * top.re().sin().abs() + kappa.re().sqrt());
        let piece = kappa * (top * 0.5).sin().powi(2) * -2.0
            + decaying_integral(scale, width, integrand).ln();
        total = Some(total.map_or(piece, |total: S| {
            if total.re() > piece.re() {
                total + softplus(piece - total)
            } else {
                piece + softplus(total - piece)
            }
        }));
        if last {
            break;
        }
        (from, left) = (S::from(end), left - width);
    }
    total.unwrap_or_else(S::zero)
}
