//! The tools that the special functions share: chain rules, stable logarithms, continued fractions,
//! quadrature and root finding. Every loop here has a bound, whatever the input.

use std::f64::consts::LN_2;

use num_dual::Dual64;

use crate::dual::Scalar;

/// The relative size at which a term no longer counts.
pub const NEGLIGIBLE: f64 = 1e-17;

/// The derivatives that `x` carries, on a value of zero.
pub fn offset<S: Scalar>(x: S) -> S {
    if x.is_constant() { S::zero() } else { x - x.re() }
}

/// `x` or `-x`, whichever is not negative. At zero it keeps the derivative of `x`.
pub fn magnitude<S: Scalar>(x: S) -> S {
    if x.re() < 0.0 { -x } else { x }
}

/// A function of `x`, from its values on floats and its derivative on dual numbers.
///
/// The function's change is the integral of its derivative across the offset of `x`. That derivative is a
/// polynomial in the offset, so a Gauss rule of one or two points is exact.
pub fn chain<S: Scalar>(x: S, value: impl Fn(f64) -> f64, derivative: impl Fn(S) -> S) -> S {
    const { assert!(S::NDERIV <= 4) };
    let (at, step) = (x.re(), offset(x));
    if x.is_constant() || !at.is_finite() {
        return S::from(value(at));
    }
    let spread = (1.0f64 / 12.0).sqrt();
    let mean = match S::NDERIV {
        1 => S::from(derivative(S::from(at)).re()),
        _ => {
            (derivative(step * (0.5 - spread) + at) + derivative(step * (0.5 + spread) + at)) * 0.5
        }
    };
    step * mean + value(at)
}

/// Gives a root of `residual` its derivatives, one order at each step. `derivative` is the residual's there.
pub fn implicit<S: Scalar>(root: f64, derivative: f64, residual: impl Fn(S) -> S) -> S {
    let steps = if root.is_finite() { S::NDERIV } else { 0 };
    (0..steps).fold(S::from(root), |x, _| x - offset(residual(x)) / derivative)
}

/// The root of a monotone function that bends one way, by Newton's method, and the derivative there.
pub fn newton(start: f64, residual: impl Fn(Dual64) -> Dual64) -> (f64, f64) {
    let mut x = start;
    for _ in 0..1000 {
        let at = residual(Dual64::new(x, 1.0));
        let step = at.re / at.eps;
        if !step.is_finite() {
            break;
        }
        x -= step;
        if at.re.abs() < 1e-9 || step.abs() < 1e-15 * x.abs() {
            break;
        }
    }
    (x, residual(Dual64::new(x, 1.0)).eps)
}

/// The polynomial with these coefficients, the constant first.
pub fn polynomial<S: Scalar>(x: S, coefficients: &[f64]) -> S {
    coefficients.iter().rev().fold(S::zero(), |sum, &c| sum * x + c)
}

/// `ln(1 + t) - t`.
pub fn log1p_minus<S: Scalar>(t: S) -> S {
    if t.re().abs() > 0.25 {
        return t.ln_1p() - t;
    }
    let r = t / (t + 2.0);
    let odd_powers =
        (1..=10).rev().fold(S::zero(), |sum, k| (sum + 2.0 / f64::from(2 * k + 1)) * (r * r));
    r * (odd_powers - t)
}

/// `ln(1 - exp(x))` (Maechler, 2012).
pub fn log1m_exp<S: Scalar>(x: S) -> S {
    match x.re() {
        0.0 => S::from(f64::NEG_INFINITY),
        f64::NEG_INFINITY => S::zero(),
        near if near > -LN_2 => (-x.exp_m1()).ln(),
        _ => (-x.exp()).ln_1p(),
    }
}

/// `ln(1 + exp(x))`.
pub fn softplus<S: Scalar>(x: S) -> S {
    if x.re() > 0.0 { x + (-x).exp().ln_1p() } else { x.exp().ln_1p() }
}

/// `first + a(1) / (b(1) + a(2) / (b(2) + ...))` by Steed's method, where `term` gives `a` and `b`.
pub fn continued_fraction<S: Scalar>(first: S, term: impl Fn(f64) -> (S, S)) -> S {
    // A numerator of zero ends the value but not its derivatives, so no one step counts for much.
    let least_ratio = if S::NDERIV == 0 { 0.0 } else { 0.05 };
    let (a, b) = term(1.0);
    let mut inverse = S::one() / b;
    let mut step = a * inverse;
    let mut sum = first + step;
    let mut size = (step.re() / sum.re()).abs().max(least_ratio);
    for n in 2..2000 {
        if size < NEGLIGIBLE || sum.re().is_nan() {
            break;
        }
        let (a, b) = term(n.into());
        let carried = a * inverse;
        inverse = S::one() / (b + carried);
        let ratio = -carried * inverse;
        step *= ratio;
        sum += step;
        size *= ratio.re().abs().max(least_ratio);
    }
    sum
}

/// The 15-point Kronrod rule on `[-1, 1]`: each node from zero up, its weight, and its weight in the
/// 7-point Gauss rule.
pub const KRONROD: [[f64; 3]; 8] = [
    [0.0, 0.20948214108472782, 0.4179591836734694],
    [0.20778495500789848, 0.20443294007529889, 0.0],
    [0.4058451513773972, 0.19035057806478542, 0.3818300505051189],
    [0.5860872354676911, 0.1690047266392679, 0.0],
    [0.7415311855993945, 0.14065325971552592, 0.27970539148927664],
    [0.8648644233597691, 0.10479001032225019, 0.0],
    [0.9491079123427585, 0.06309209262997856, 0.1294849661688697],
    [0.9914553711208126, 0.022935322010529224, 0.0],
];

/// The integral from zero to `limit` of a positive function that peaks near zero and starts to
/// change on the given scale. Panels widen while the rule keeps its accuracy.
pub fn decaying_integral<S: Scalar>(scale: f64, limit: S, integrand: impl Fn(S) -> S) -> S {
    let (mut total, mut start, mut width) = (S::zero(), 0.0, scale);
    // An integrand that is mostly rounding noise would be refined for ever.
    let mut refinements = 100;
    for _ in 0..1200 {
        let last = start + width >= limit.re();
        let half = if last { (limit - start) * 0.5 } else { S::from(0.5 * width) };
        let (mut fine, mut coarse) = (S::zero(), 0.0);
        for [node, kronrod, gauss] in KRONROD {
            let at = |node: f64| integrand(half * (1.0 + node) + start);
            let pair = if node == 0.0 { at(0.0) } else { at(-node) + at(node) };
            fine += pair * kronrod;
            coarse += pair.re() * gauss;
        }
        let (panel, error) = (fine * half, (fine.re() - coarse).abs() * half.re());
        if error > 1e-10 * (total + panel).re() && refinements > 0 {
            refinements -= 1;
            width = half.re();
            continue;
        }
        total += panel;
        start += width;
        if last
            || !total.re().is_finite()
            || width * integrand(S::from(start)).re() <= NEGLIGIBLE * total.re()
        {
            break;
        }
        if error < 1e-12 * total.re() || refinements == 0 {
            width *= 2.0;
        }
    }
    total
}
