//! `lgamma` and `digamma` on vectors: Stirling's series, after ten steps up where the argument is
//! small.

use super::math::{log, polynomial};
use super::vector::Vector;
use crate::Interval;
use crate::special::gamma::{ASYMPTOTIC, bernoulli_over, stirling_coefficients};

/// The arguments that these functions take.
pub const DOMAIN: Interval = Interval::new(1e-300, 1e300);

/// Their error is up to 1e-14 even where they vanish, so smaller results are computed again.
pub const NEAR_ZERO: f64 = 0.01;

const LN_SQRT_2PI: f64 = 0.918_938_533_204_672_8;

/// An argument that is large enough for the series, the product of the steps that led up to it,
/// and that product's slope.
#[inline(always)]
fn step_up<V: Vector>(x: V) -> [V; 3] {
    // The factors pair up: `(x + k)(x + 9 - k) = x (x + 9) + k (9 - k)`.
    let pair = x * (x + V::splat(9.0));
    let (mut product, mut slope) = (pair, V::splat(1.0));
    for rest in [8.0, 14.0, 18.0, 20.0] {
        let factor = pair + V::splat(rest);
        (product, slope) = (product * factor, slope.mul_add(factor, product));
    }
    let small = x.less(V::splat(ASYMPTOTIC));
    [
        V::select(small, x + V::splat(10.0), x),
        V::select(small, product, V::splat(1.0)),
        V::select(small, slope * (x + x + V::splat(9.0)), V::splat(0.0)),
    ]
}

#[inline(always)]
pub fn lgamma<V: Vector>(x: V) -> V {
    let [x, steps, _] = step_up(x);
    let u = V::splat(1.0) / x;
    let remainder =
        u.mul_add(polynomial(u * u, &stirling_coefficients()), V::splat(LN_SQRT_2PI - 0.5));
    (x - V::splat(0.5)).mul_add(log(x) - V::splat(1.0), remainder - log(steps))
}

#[inline(always)]
pub fn digamma<V: Vector>(x: V) -> V {
    let [x, steps, slope] = step_up(x);
    let u = V::splat(1.0) / x;
    let series = u.mul_add(polynomial(u * u, &bernoulli_over(|k| k)), V::splat(0.5));
    log(x) - u.mul_add(series, slope / steps)
}
