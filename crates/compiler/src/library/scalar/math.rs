//! Formulas that functions and densities share. They check no arguments.

use std::f64::consts::PI;

use hmcc_autodiff::{Real, Special};

/// The logarithm of the square root of two pi.
pub const LN_SQRT_2PI: f64 = 0.9189385332046728;

pub fn expm1(x: Real) -> Real {
    Real::special(Special::Expm1, &[x])
}

pub fn tanh(x: Real) -> Real {
    Real::special(Special::Tanh, &[x])
}

pub fn lgamma(x: Real) -> Real {
    Real::special(Special::Lgamma, &[x])
}

pub fn normal_lcdf(z: Real) -> Real {
    Real::special(Special::NormalLcdf, &[z])
}

/// `count * term`, or zero for a count of zero, even where the term is infinite.
pub fn times(count: Real, term: impl FnOnce() -> Real) -> Real {
    count.branch(|| count * term(), || Real::ZERO)
}

/// Like [`times`], which splits a column of counts by whether they are zero. This need not where the term is
/// finite. So it is not for the logarithm of a probability or a mean, which may underflow to zero.
pub fn times_predictor(count: Real, term: impl FnOnce() -> Real) -> Real {
    if !count.is_array() {
        return times(count, term);
    }
    let term = term();
    if count.is_data() && term.is_surely_finite() { count * term } else { times(count, || term) }
}

/// `a ln(b)`, which is zero where both are, provided that one of them is known.
pub fn multiply_log(a: Real, b: Real) -> Real {
    if a.is_data() || b.is_known_to(|b| b == 0.0) { times(a, || b.ln()) } else { a * b.ln() }
}

/// `ln(1 - x)`.
pub fn log1m(x: Real) -> Real {
    (-x).ln_1p()
}

pub fn logit(p: Real) -> Real {
    p.ln() - log1m(p)
}

/// `ln(p)` and `ln(1 - p)`, with no derivative at their poles. A probability that has rounded to zero or
/// one would otherwise spoil the gradient of a result that is still finite.
pub fn log_chances(p: Real) -> [Real; 2] {
    [p.select(p.ln(), f64::NEG_INFINITY), p.equals(1.0).select(f64::NEG_INFINITY, log1m(p))]
}

pub fn log_inv_logit(x: Real) -> Real {
    -(-x).softplus()
}

/// `ln(1 - exp(x))`.
pub fn log1m_exp(x: Real) -> Real {
    Real::special(Special::Log1mExp, &[x])
}

/// `ln(exp(a) - exp(b))`.
pub fn log_diff_exp(a: Real, b: Real) -> Real {
    b.equals(f64::NEG_INFINITY).branch(|| a, || a + log1m_exp(b - a))
}

/// `ln(inv_logit(a) - inv_logit(b))`.
pub fn log_inv_logit_diff(a: Real, b: Real) -> Real {
    log_inv_logit(a) - b.softplus() + log1m_exp(b - a)
}

/// The logarithm of the beta function.
pub fn lbeta(a: Real, b: Real) -> Real {
    Real::special(Special::Lbeta, &[a, b])
}

/// The logarithm of the binomial coefficient.
pub fn lchoose(n: Real, k: Real) -> Real {
    let general = || -n.ln_1p() - lbeta(n - k + 1.0, k + 1.0);
    if k == n {
        Real::ZERO
    } else if k.is_data() && n.is_data() {
        k.branch(|| (n - k).branch(general, || Real::ZERO), || Real::ZERO)
    } else if k.is_known_to(|k| k == 0.0) {
        Real::ZERO
    } else {
        general()
    }
}

/// `lgamma(x + n) - lgamma(x) - n ln(x)`, which falls to zero as `x` grows.
pub fn log_gamma_ratio(x: Real, n: Real) -> Real {
    if matches!(n.known(), Some(0.0 | 1.0)) {
        Real::ZERO
    } else {
        Real::special(Special::LogGammaRatio, &[x, n])
    }
}

/// `lgamma(x + n) - lgamma(x)`.
pub fn log_rising(x: Real, n: Real) -> Real {
    Real::special(Special::LogRising, &[x, n])
}

/// `lgamma(x + k) - lgamma(x) - lgamma(k + 1)` for a count `k`, with its digits where either is huge.
pub fn log_multiset(x: Real, k: Real) -> Real {
    k.branch(|| -k.ln() - lbeta(x, k), || Real::ZERO)
}

/// The logarithm of the multivariate gamma function in `n` dimensions.
pub fn lmgamma(n: usize, x: Real) -> Real {
    let pairs = 0.5 * n as f64 * (n as f64 - 1.0);
    (0..n).map(|j| lgamma(x - 0.5 * j as f64)).sum::<Real>() + 0.5 * pairs * PI.ln()
}
