//! The gamma function and its relatives.

use std::f64::consts::{PI, TAU};

use super::numerics::{chain, log1p_minus, offset, polynomial};
use crate::dual::Scalar;

/// From here up, the asymptotic series below are exact to rounding.
pub const ASYMPTOTIC: f64 = 10.0;

/// The Bernoulli numbers B2, B4, ...
pub const BERNOULLI: [f64; 7] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];

/// The Bernoulli numbers, each divided by a function of its index.
#[inline(always)]
pub fn bernoulli_over(divisor: impl Fn(f64) -> f64) -> [f64; 7] {
    std::array::from_fn(|i| BERNOULLI[i] / divisor(2.0 * (i + 1) as f64))
}

#[inline(always)]
pub fn stirling_coefficients() -> [f64; 7] {
    bernoulli_over(|k| k * (k - 1.0))
}

/// What Stirling's formula leaves out of `lgamma(x)`, for large `x`.
fn stirling_remainder<S: Scalar>(x: S) -> S {
    let u = x.recip();
    u * polynomial(u * u, &stirling_coefficients())
}

pub fn lgamma<S: Scalar>(x: S) -> S {
    chain(x, libm::lgamma, digamma)
}

pub fn tgamma<S: Scalar>(x: S) -> S {
    let value = libm::tgamma(x.re());
    if x.is_constant() { S::from(value) } else { offset(lgamma(x)).exp() * value }
}

pub fn digamma<S: Scalar>(mut x: S) -> S {
    if x.re() <= 0.0 {
        let turn = (x - x.re().round()) * PI;
        return if turn.re() == 0.0 {
            S::from(f64::NAN)
        } else {
            digamma(-x + 1.0) - turn.cos() / turn.sin() * PI
        };
    }
    let mut sum = S::zero();
    while x.re() < ASYMPTOTIC {
        sum -= S::one() / x;
        x += 1.0;
    }
    let u = x.recip();
    sum + x.ln() - u * 0.5 - u * u * polynomial(u * u, &bernoulli_over(|k| k))
}

pub fn trigamma<S: Scalar>(mut x: S) -> S {
    if x.re() <= 0.0 {
        let sine = ((x - x.re().round()) * PI).sin();
        return S::from(PI * PI) / (sine * sine) - trigamma(-x + 1.0);
    }
    let mut sum = S::zero();
    while x.re() < 2.0 * ASYMPTOTIC {
        sum += (S::one() / x).powi(2);
        x += 1.0;
    }
    let u = x.recip();
    sum + u + u * u * (u * polynomial(u * u, &BERNOULLI) + 0.5)
}

/// `lgamma(x + n) - lgamma(x) - n ln(x)` for positive `x`, with its digits where `x` is huge or `n` tiny.
pub fn log_gamma_ratio<S: Scalar>(x: S, n: S) -> S {
    let (base, count) = (x.re(), n.re());
    if n.is_constant() && (0.0..=16.0).contains(&count) && count.fract() == 0.0 && base > 1e-9 {
        let u = x.recip();
        return (1..count as u32)
            .fold(S::zero(), |excess, j| excess + (excess + 1.0) * u * f64::from(j))
            .ln_1p();
    }
    if base.min(base + count) >= ASYMPTOTIC {
        let t = n / x;
        return x * log1p_minus(t) + (n - 0.5) * t.ln_1p() + stirling_change(x, n);
    }
    if count.abs() < 0.01 && base.min(base + count) > 0.0 {
        let shift = ASYMPTOTIC + 1.0;
        let steps: S = (0..shift as u32).map(|j| (n / (x + f64::from(j))).ln_1p()).sum();
        return log_gamma_ratio(x + shift, n) + n * ((x + shift).ln() - x.ln()) - steps;
    }
    lgamma(x + n) - lgamma(x) - n * x.ln()
}

/// `stirling_remainder(x + n) - stirling_remainder(x)`, by divided differences.
fn stirling_change<S: Scalar>(x: S, n: S) -> S {
    let (u, v) = ((x + n).recip(), x.recip());
    let (mut at_v, mut divided) = (S::zero(), S::zero());
    for c in stirling_coefficients().into_iter().rev() {
        divided = divided * u * u + at_v;
        at_v = at_v * v * v + c;
    }
    -n * u * v * (at_v + u * (u + v) * divided)
}

/// `lgamma(x + n) - lgamma(x)`.
pub fn log_rising<S: Scalar>(x: S, n: S) -> S {
    if n.re() > x.re().max(1.0) {
        lgamma(x + n) - lgamma(x)
    } else {
        log_gamma_ratio(x, n) + n * x.ln()
    }
}

/// `x (x + 1) ... (x + n - 1)`.
pub fn rising_factorial<S: Scalar>(x: S, n: f64) -> S {
    // This many factors overflow, unless one of them is zero.
    const ENOUGH: f64 = 400.0;
    let product: S = (0..n.min(ENOUGH) as u32).map(|j| x + f64::from(j)).product();
    if x.re().is_nan() || (n <= ENOUGH && product.re().is_finite()) {
        return product;
    }
    let negative_factors = (-x.re()).ceil().max(0.0).min(n);
    let vanishes = x.re() == -negative_factors && negative_factors < n;
    S::from(if vanishes { 0.0 } else { f64::INFINITY * (1.0 - 2.0 * (negative_factors % 2.0)) })
}

pub fn lbeta<S: Scalar>(a: S, b: S) -> S {
    let (small, large) = if a.re() < b.re() { (a, b) } else { (b, a) };
    if small.re() == 0.0 {
        S::from(f64::INFINITY)
    } else if large.re() == f64::INFINITY && small.re() > 0.0 {
        S::from(f64::NEG_INFINITY)
    } else if large.re() < ASYMPTOTIC {
        lgamma(a) + lgamma(b) - lgamma(a + b)
    } else {
        lgamma(small) - log_rising(large, small)
    }
}

/// `a (ln(1 + t) - t)` for `t = change / a`, given a logarithm of `1 + t` that keeps its digits where
/// `t` is near -1.
fn deviance<S: Scalar>(a: S, change: S, logarithm: impl FnOnce() -> S) -> S {
    let t = change / a;
    if t.re().abs() < 0.5 { a * log1p_minus(t) } else { a * logarithm() - change }
}

/// `a ln(x) - x - lgamma(a)`, whose terms nearly cancel for large `a` (Loader, 2000).
pub fn gamma_kernel<S: Scalar>(a: S, x: S) -> S {
    if x.re() == f64::INFINITY {
        return S::from(f64::NEG_INFINITY);
    }
    if a.re() < ASYMPTOTIC || x.re() > 10.0 * a.re() {
        return a * x.ln() - x - lgamma(a);
    }
    deviance(a, x - a, || x.ln() - a.ln()) + (a / TAU).ln() * 0.5 - stirling_remainder(a)
}

/// A probability and its complement, each with its own digits.
#[derive(Clone, Copy)]
pub struct Split<S> {
    pub x: S,
    pub y: S,
    pub ln_x: S,
    pub ln_y: S,
}

impl<S: Scalar> Split<S> {
    pub fn from_log_odds(z: S) -> Self {
        if z.re() > 0.0 {
            return Self::from_log_odds(-z).swapped();
        }
        let odds = z.exp();
        let (y, ln_y) = ((odds + 1.0).recip(), -odds.ln_1p());
        Self { x: odds * y, y, ln_x: z + ln_y, ln_y }
    }

    pub fn swapped(self) -> Self {
        Self { x: self.y, y: self.x, ln_x: self.ln_y, ln_y: self.ln_x }
    }

    /// How far `a` is above its share `x` of `a + b`.
    pub fn surplus(self, a: S, b: S) -> S {
        a * self.y - b * self.x
    }
}

/// `a ln(x) + b ln(y) - lbeta(a, b)`, whose terms nearly cancel for large `a` and `b`.
pub fn beta_kernel<S: Scalar>(a: S, b: S, p: Split<S>) -> S {
    if a.re().min(b.re()) < ASYMPTOTIC {
        return a * p.ln_x + b * p.ln_y - lbeta(a, b);
    }
    let (surplus, n) = (p.surplus(a, b), a + b);
    let deviances = deviance(a, -surplus, || p.ln_x + (b / a).ln_1p())
        + deviance(b, surplus, || p.ln_y + (a / b).ln_1p());
    let remainders = stirling_remainder(n) - stirling_remainder(a) - stirling_remainder(b);
    deviances - ((a.recip() + b.recip()) * TAU).ln() * 0.5 + remainders
}
