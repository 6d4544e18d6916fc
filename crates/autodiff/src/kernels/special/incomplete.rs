//! The logarithms of the incomplete gamma and beta functions, and of Student's CDF.
//!
//! The tail on the near side of the argument is the density's kernel over a series or a continued
//! fraction, and the other tail is its complement. A derivative in the argument is the density over
//! the result, so only one in a shape sums the series again.

use std::f64::consts::LN_2;

use super::elementary::{expm1, log1m_exp};
use super::gamma::{
    Split, are_shapes, beta_kernel, beta_kernel_partial, gamma_kernel, is_ordinary,
    log_less_digamma, log_rising,
};
use super::only_where;
use super::series::{Dual, continued_fraction, gamma_series};
use crate::kernels::math::{exp, log_near_one, log_of_normal};
use crate::kernels::vector::Vector;
use crate::special::normal::LN_SQRT_2PI;

/// A near tail whose logarithm is above this, as under a tiny shape, leaves its complement too few digits.
pub const NEARLY_CERTAIN: f64 = -0.005;
/// Below this, a log density and a log tail cancel away three digits of their difference.
const REMOTE: f64 = -1000.0;
/// Up to here, a few terms of a continued fraction do not overflow.
const LARGEST: f64 = 1e30;

/// The logarithm of `kernel / divisor`, given the kernel's.
#[inline(always)]
fn near_tail<V: Vector>(kernel: V, divisor: V) -> V {
    let tail = kernel - log_of_normal(divisor);
    only_where(V::both(is_ordinary(divisor), tail.less(V::splat(NEARLY_CERTAIN))), tail)
}

/// A log probability in the lanes of the mask, and that of its complement in the others.
#[inline(always)]
fn or_complement<V: Vector>(mask: V::Mask, log: Dual<V>) -> Dual<V> {
    if V::all(mask) {
        return log;
    }
    let other = log1m_exp(log.value);
    Dual::select(mask, log, Dual::new(other, log.derivative.negated() * exp(log.value - other)))
}

/// A density over a tail, from their logarithms.
#[inline(always)]
pub fn hazard<V: Vector>(log_density: V, log_tail: V) -> V {
    only_where(V::splat(REMOTE).less(log_tail), exp(log_density - log_tail))
}

/// The lanes whose near tail is the one that is asked for, and the divisor of that tail.
#[inline(always)]
fn gamma_divisor<V: Vector, const DERIVATIVE: bool>(a: V, x: V, upper: bool) -> (V::Mask, Dual<V>) {
    let (one, is_valid) =
        (V::splat(1.0), V::both(a.between(1e-30, LARGEST), x.between(1e-140, LARGEST)));
    // The series is the cheaper, so it serves a little way into the upper tail.
    let beyond = only_where(is_valid, x - a - one - a.sqrt());
    let (below, above) = (beyond.less_equal(V::splat(0.0)), V::splat(0.0).less(beyond));
    let (shape, mut divisor) = (Dual::new(a, one), Dual::constant(f64::NAN));
    if V::any(below) {
        divisor = Dual::select(below, shape * gamma_series(a, x, below).recip(), divisor);
    }
    if V::any(above) {
        let first = Dual::new(x - a + one, V::splat(-1.0));
        let fraction = continued_fraction::<V, DERIVATIVE>(
            first,
            above,
            #[inline(always)]
            |n| (Dual::new((a - n) * n, n), first.plus(n + n)),
        );
        divisor = Dual::select(above, fraction, divisor);
    }
    (if upper { above } else { below }, divisor)
}

/// `ln Q(a, x)` if `upper`, else `ln P(a, x)`.
#[inline(always)]
pub fn log_gamma_tail<V: Vector>(a: V, x: V, upper: bool) -> V {
    let (is_near, divisor) = gamma_divisor::<V, false>(a, x, upper);
    let tail = near_tail(gamma_kernel(a, x), divisor.value);
    branch!(is_near, tail, log1m_exp(tail))
}

#[inline(always)]
pub fn log_gamma_tail_in_shape<V: Vector>(a: V, x: V, result: V, upper: bool) -> V {
    let (is_near, divisor) = gamma_divisor::<V, true>(a, x, upper);
    let of_near = log_less_digamma(x, a, x - a) - divisor.derivative / divisor.value;
    let odds_against = expm1(result.negated());
    let derivative = V::select(is_near, of_near, of_near.negated() * odds_against);
    let is_accurate = V::select(is_near, result, V::splat(-1.0) / odds_against.abs())
        .less(V::splat(NEARLY_CERTAIN));
    only_where(V::both(is_accurate, is_ordinary(divisor.value)), derivative)
}

#[inline(always)]
pub fn log_gamma_tail_in_x<V: Vector>(a: V, x: V, result: V, upper: bool) -> V {
    let derivative = hazard(gamma_kernel(a, x), result) / x;
    if upper { derivative.negated() } else { derivative }
}

/// The logarithm of the beta's tail on the near side of its argument.
struct NearBetaTail<V: Vector> {
    is_lower: V::Mask,
    /// With its derivative in one shape.
    log: Dual<V>,
    /// Its derivative in the log odds.
    in_z: V,
}

/// The derivative is in the shape that `argument` numbers.
#[inline(always)]
fn near_beta_tail<V: Vector, const DERIVATIVE: bool>(
    argument: u8,
    a: V,
    b: V,
    z: V,
) -> NearBetaTail<V> {
    V::apart(
        #[inline(always)]
        || {
            let p = Split::new(z);
            let is_lower = (p.x - p.y).less(p.surplus(a, b));
            let is_valid = V::both(are_shapes(a, b), (a + b).less(V::splat(LARGEST)));
            let first = Dual::new(a, V::splat(f64::from(argument == 0)));
            let second = Dual::new(b, V::splat(f64::from(argument == 1)));
            let fraction = beta_fraction::<V, DERIVATIVE>(
                [Dual::select(is_lower, first, second), Dual::select(is_lower, second, first)],
                [V::select(is_lower, p.x, p.y), V::select(is_lower, p.y, p.x)],
                is_valid,
            );
            let log = near_tail(beta_kernel(a, b, &p), only_where(is_valid, fraction.value));
            let derivative = match DERIVATIVE {
                true => {
                    beta_kernel_partial(argument, a, b, &p) - fraction.derivative / fraction.value
                }
                false => V::splat(0.0),
            };
            NearBetaTail {
                is_lower,
                log: Dual::new(log, only_where(log.equal(log), derivative)),
                in_z: V::select(is_lower, fraction.value, fraction.value.negated()),
            }
        },
    )
}

/// The fraction of DiDonato and Morris (1992), which does not cancel where `x` is near one.
#[inline(always)]
fn beta_fraction<V: Vector, const DERIVATIVE: bool>(
    [a, b]: [Dual<V>; 2],
    [x, y]: [V; 2],
    active: V::Mask,
) -> Dual<V> {
    let one = V::splat(1.0);
    let (lead, mut inverse) = ((a.times(y) - b.times(x)).plus(one), a.plus(one).recip());
    continued_fraction::<V, DERIVATIVE>(
        a * inverse * lead,
        active,
        #[inline(always)]
        |m| {
            // `inverse` is that of `a + 2 m - 1`.
            let rest = b.plus(m.negated()).times(x * m) * inverse;
            let numerator = a.plus(m - one) * inverse * (a + b).plus(m - one).times(x) * rest;
            inverse = a.plus(m + m + one).recip();
            (numerator, (a.plus(m) * inverse).mul_add(lead.plus((y + one) * m), rest.plus(m)))
        },
    )
}

/// `ln I(x; a, b)`, where `x` has log odds `z`.
#[inline(always)]
pub fn log_inc_beta<V: Vector>(a: V, b: V, z: V) -> V {
    let near = near_beta_tail::<V, false>(0, a, b, z);
    or_complement(near.is_lower, near.log).value
}

#[inline(always)]
pub fn log_inc_beta_in_shape<V: Vector>(argument: u8, a: V, b: V, z: V) -> V {
    let near = near_beta_tail::<V, true>(argument, a, b, z);
    or_complement(near.is_lower, near.log).derivative
}

#[inline(always)]
pub fn log_inc_beta_in_z<V: Vector>(a: V, b: V, z: V, result: V) -> V {
    hazard(beta_kernel(a, b, &Split::new(z)), result)
}

/// Student's log CDF, with its derivative in `nu`.
#[inline(always)]
fn student<V: Vector, const DERIVATIVE: bool>(t: V, nu: V) -> Dual<V> {
    let (half, odds) = (V::splat(0.5), nu / (t * t));
    let z = only_where(is_ordinary(odds), log_of_normal(odds));
    let near = near_beta_tail::<V, DERIVATIVE>(0, half * nu, half, z);
    let near_log = Dual::new(near.log.value, near.log.derivative.mul_add(half, near.in_z / nu));
    or_complement(
        t.less(V::splat(0.0)),
        or_complement(near.is_lower, near_log).plus(V::splat(-LN_2)),
    )
}

#[inline(always)]
pub fn student_lcdf<V: Vector>(t: V, nu: V) -> V {
    student::<V, false>(t, nu).value
}

#[inline(always)]
pub fn student_lcdf_in_nu<V: Vector>(t: V, nu: V) -> V {
    // The changes through the shape and through the odds cancel more as `nu` grows.
    only_where(nu.less(V::splat(1e4)), student::<V, true>(t, nu).derivative)
}

#[inline(always)]
pub fn student_lcdf_in_t<V: Vector>(t: V, nu: V, result: V) -> V {
    let (one, half, square) = (V::splat(1.0), V::splat(0.5), t * t / nu);
    let height = log_rising(half * nu, half, true) - V::splat(LN_SQRT_2PI);
    let log_density = height - half * (nu + one) * log_near_one(square + one, square);
    only_where(V::both(is_ordinary(nu), square.less(V::splat(1e300))), hazard(log_density, result))
}
