//! The gamma function's relatives: a rational function below ten, and Stirling's series from there up.
//!
//! The building blocks among them leave it to the caller to check their arguments.

use std::f64::consts::TAU;

use super::elementary::unless_nearly_round;
use super::{Rational, only_where, rational};
use crate::kernels::math::{
    MODERATE, exp_of_moderate, log_less_linear_factors, log_near_one, log_of_normal, log_of_parts,
    parts_near_one, polynomial,
};
use crate::kernels::vector::Vector;
use crate::special::gamma::{ASYMPTOTIC, BERNOULLI, bernoulli_over, stirling_coefficients};
use crate::special::normal::LN_SQRT_2PI;

/// `lgamma(1 + y) / (y (y - 1))`, for `y` from 0 to 9.
#[rustfmt::skip]
const LGAMMA: Rational<11, 11> = (
    [0.5772156649015329, 1.930716122674245, 2.5966974623315795, 1.8092435657727555,
     0.7034437089071218, 0.15388951178225144, 0.018290385049640895, 0.0010891263480986403,
     2.7795482095153292e-05, 2.1526353550388955e-07, 9.390684544771212e-11],
    [1.0, 3.769765138941651, 5.831101718932046, 4.796344375926336, 2.2785887662069593,
     0.6379421984387239, 0.10350178177473618, 0.00925420776786606, 0.0004149774953427192,
     7.830041635746316e-06, 4.163261333025522e-08],
);
/// `x digamma(x) / (x - ROOT)`, for `x` from 0 to 10.
#[rustfmt::skip]
const DIGAMMA: Rational<10, 10> = (
    [0.6841666717870696, 2.4806423017981847, 2.923341387927723, 1.5864829224414934,
     0.4453250837296292, 0.06650544474636638, 0.0051289118240296005, 0.00018618654734372595,
     2.6051674852131857e-06, 8.542662708161496e-09],
    [1.0, 2.364404191787936, 2.072370370702695, 0.8865405072212322, 0.20178094155809045,
     0.024725699312929724, 0.0015646168624583229, 4.603008679102446e-05, 5.046418564414367e-07,
     1.1696811763284885e-09],
);
/// The positive zero of `digamma`, in two parts.
const ROOT: [f64; 2] = [1.461_632_144_968_362_2, 9.549_995_429_965_697e-17];
/// `trigamma(1 + x)`, for `x` from 0 to 10.
#[rustfmt::skip]
const TRIGAMMA: Rational<8, 9> = (
    [1.6449340668482264, 5.096630290636233, 6.890587709702271, 5.2504415723233295,
     2.436088557385475, 0.6902723118733239, 0.11115924074596943, 0.007906507226401913],
    [1.0, 4.559905620610803, 8.879474479228318, 9.690081026561918, 6.52136595828762,
     2.7901585432154774, 0.7465108079765538, 0.11511249435485195, 0.007906507226469685],
);

/// Whether `x` is positive, and far enough from overflow and underflow to be squared.
#[inline(always)]
pub fn is_ordinary<V: Vector>(x: V) -> V::Mask {
    x.between(1e-140, 1e140)
}

#[inline(always)]
pub fn are_shapes<V: Vector>(a: V, b: V) -> V::Mask {
    V::both(is_ordinary(a), is_ordinary(b))
}

/// Whether a difference between `x + n` and `x` keeps its digits here.
#[inline(always)]
pub fn is_step<V: Vector>(x: V, n: V) -> V::Mask {
    let n = V::select(n.equal(V::splat(0.0)), V::splat(1.0), n);
    V::both(is_ordinary(x), n.between(0.01, 1e140))
}

#[inline(always)]
fn is_small<V: Vector>(x: V) -> V::Mask {
    x.less(V::splat(ASYMPTOTIC))
}

/// What Stirling's formula leaves out of `lgamma(1 / u)`.
#[inline(always)]
fn stirling_remainder<V: Vector>(u: V) -> V {
    u * polynomial(u * u, &stirling_coefficients())
}

/// `ln(x) - 1 / (2 x) - digamma(x)` for large `x = 1 / u`.
#[inline(always)]
fn digamma_remainder<V: Vector>(u: V) -> V {
    u * u * polynomial(u * u, &bernoulli_over(|k| k))
}

/// `ln(1 + t)` and `ln(1 + t) - t`, given a `1 + t` that has its own digits near zero.
#[inline(always)]
fn log_and_less_linear<V: Vector>(t: V, one_more: V) -> (V, V) {
    let (k, f) = parts_near_one(one_more, t);
    let (log, (first, second)) = (log_of_parts(k, f), log_less_linear_factors(f));
    (log, V::select(k.equal(V::splat(0.0)), first * second, log - t))
}

#[inline(always)]
fn lgamma_of_small<V: Vector>(x: V, log: V) -> V {
    let (one, is_below_one) = (V::splat(1.0), x.less(V::splat(1.0)));
    let y = V::select(is_below_one, x, x - one);
    let step_down = V::select(is_below_one, log.negated(), V::splat(0.0));
    (y * (y - one)).mul_add(rational(y, &LGAMMA), step_down)
}

#[inline(always)]
pub fn lgamma<V: Vector>(x: V) -> V {
    let (one, log) = (V::splat(1.0), log_of_normal(x));
    branch!(is_small(x), lgamma_of_small(x, log), {
        let rest = stirling_remainder(one / x) + V::splat(LN_SQRT_2PI - 0.5);
        (x - V::splat(0.5)).mul_add(log - one, rest)
    })
}

/// The gamma function, where its logarithm is small enough to pass on few errors.
#[inline(always)]
pub fn tgamma<V: Vector>(x: V) -> V {
    let gamma = exp_of_moderate(lgamma_of_small(x, log_of_normal(x)));
    only_where(x.between(1e-3, 8.0), unless_nearly_round(gamma))
}

#[inline(always)]
fn digamma_of_small<V: Vector>(x: V) -> V {
    let from_root = x - V::splat(ROOT[0]) - V::splat(ROOT[1]);
    from_root * polynomial(x, &DIGAMMA.0) / (x * polynomial(x, &DIGAMMA.1))
}

#[inline(always)]
pub fn digamma<V: Vector>(x: V) -> V {
    branch!(is_small(x), digamma_of_small(x), {
        let u = V::splat(1.0) / x;
        log_of_normal(x) - u.mul_add(V::splat(0.5), digamma_remainder(u))
    })
}

#[inline(always)]
pub fn trigamma<V: Vector>(x: V) -> V {
    let u = V::splat(1.0) / x;
    branch!(
        is_small(x),
        u.mul_add(u, rational(x, &TRIGAMMA)),
        (u * u).mul_add(u.mul_add(polynomial(u * u, &BERNOULLI), V::splat(0.5)), u),
    )
}

/// `lgamma(x + n) - lgamma(x)`, or if `scaled` that less `n ln(x)`.
#[inline(always)]
pub fn log_rising<V: Vector>(x: V, n: V, scaled: bool) -> V {
    let (one, log) = (V::splat(1.0), log_of_normal(x));
    branch!(
        is_small(x),
        {
            let rising = lgamma(x + n) - lgamma_of_small(x, log);
            if scaled { rising - n * log } else { rising }
        },
        {
            let (u, v) = (one / (x + n), one / x);
            let (log1p, less_linear) = log_and_less_linear(n * v, n * v + one);
            let remainders = stirling_remainder(u) - stirling_remainder(v);
            let ratio = x.mul_add(less_linear, (n - V::splat(0.5)).mul_add(log1p, remainders));
            if scaled { ratio } else { n.mul_add(log, ratio) }
        },
    )
}

/// `digamma(x + n) - digamma(x)`, or if `scaled` that less `n / x`.
#[inline(always)]
fn digamma_change<V: Vector>(x: V, n: V, scaled: bool) -> V {
    let one = V::splat(1.0);
    branch!(
        is_small(x),
        {
            let change = digamma(x + n) - digamma_of_small(x);
            if scaled { change - n / x } else { change }
        },
        {
            let (u, v) = (one / (x + n), one / x);
            let (log1p, less_linear) = log_and_less_linear(n * v, n * v + one);
            let remainders = digamma_remainder(v) - digamma_remainder(u);
            (n * v * u).mul_add(V::splat(0.5), remainders)
                + if scaled { less_linear } else { log1p }
        },
    )
}

/// `ln(x) - digamma(a)`, given an `x - a` that has its own digits.
#[inline(always)]
pub fn log_less_digamma<V: Vector>(x: V, a: V, difference: V) -> V {
    let (one, u) = (V::splat(1.0), V::splat(1.0) / a);
    let log = log_near_one(
        x * V::select(is_small(a), one, u),
        V::select(is_small(a), x - one, difference * u),
    );
    log - branch!(
        is_small(a),
        digamma_of_small(a),
        u.mul_add(V::splat(-0.5), digamma_remainder(u).negated()),
    )
}

#[inline(always)]
pub fn log_rising_partial<V: Vector>(argument: u8, x: V, n: V, scaled: bool) -> V {
    let derivative = if argument == 0 {
        digamma_change(x, n, scaled)
    } else {
        let base = if scaled { x } else { V::splat(1.0) };
        log_less_digamma(base, x + n, base - x - n).negated()
    };
    only_where(is_step(x, n), derivative)
}

#[inline(always)]
pub fn lbeta<V: Vector>(a: V, b: V) -> V {
    lgamma(a.min(b)) - log_rising(a.max(b), a.min(b), false)
}

#[inline(always)]
pub fn lbeta_partial<V: Vector>(argument: u8, a: V, b: V) -> V {
    let (own, other) = if argument == 0 { (a, b) } else { (b, a) };
    let is_accurate = V::both(is_ordinary(own), other.between(1e-3, 1e140));
    only_where(is_accurate, digamma_change(own, other, false).negated())
}

/// `a ln(x) - x - lgamma(a)`.
#[inline(always)]
pub fn gamma_kernel<V: Vector>(a: V, x: V) -> V {
    let kernel = branch!(
        is_small(a),
        a.mul_add(log_of_normal(x), x.negated()) - lgamma_of_small(a, log_of_normal(a)),
        {
            let u = V::splat(1.0) / a;
            let height = V::splat(0.5) * log_of_normal(a * V::splat(1.0 / TAU));
            a.mul_add(log_and_less_linear((x - a) * u, x * u).1, height - stirling_remainder(u))
        },
    );
    only_where(are_shapes(a, x), kernel)
}

#[inline(always)]
pub fn gamma_kernel_partial<V: Vector>(argument: u8, a: V, x: V) -> V {
    let derivative = if argument == 0 { log_less_digamma(x, a, x - a) } else { (a - x) / x };
    only_where(are_shapes(a, x), derivative)
}

/// A probability and its complement, each with its own digits. All are NaN next to zero and one.
pub struct Split<V> {
    pub x: V,
    pub y: V,
    ln_x: V,
    ln_y: V,
}

impl<V: Vector> Split<V> {
    /// From the log odds.
    #[inline(always)]
    pub fn new(z: V) -> Self {
        let (one, distance) = (V::splat(1.0), z.abs());
        let is_moderate = distance.less(V::splat(0.5 * MODERATE));
        let odds = only_where(is_moderate, exp_of_moderate(distance.negated()));
        let most = one / (one + odds);
        let ln_most = only_where(is_moderate, log_near_one(one + odds, odds).negated());
        let (least, ln_least, is_left) = (odds * most, ln_most - distance, z.less(V::splat(0.0)));
        Self {
            x: V::select(is_left, least, most),
            y: V::select(is_left, most, least),
            ln_x: V::select(is_left, ln_least, ln_most),
            ln_y: V::select(is_left, ln_most, ln_least),
        }
    }

    /// How far `a` is above its share `x` of `a + b`.
    #[inline(always)]
    pub fn surplus(&self, a: V, b: V) -> V {
        a * self.y - b * self.x
    }
}

/// `a ln(x) + b ln(y) - lbeta(a, b)`.
#[inline(always)]
pub fn beta_kernel<V: Vector>(a: V, b: V, p: &Split<V>) -> V {
    V::apart(
        #[inline(always)]
        || {
            let kernel =
                branch!(is_small(a.min(b)), a.mul_add(p.ln_x, b * p.ln_y) - lbeta(a, b), {
                    let (one, n, surplus) = (V::splat(1.0), a + b, p.surplus(a, b));
                    let (u, v) = (one / a, one / b);
                    let deviance = a * log_and_less_linear(surplus.negated() * u, p.x * n * u).1
                        + b * log_and_less_linear(surplus * v, p.y * n * v).1;
                    let remainders =
                        stirling_remainder(one / n) - stirling_remainder(u) - stirling_remainder(v);
                    deviance - V::splat(0.5) * log_of_normal((u + v) * V::splat(TAU)) + remainders
                });
            only_where(V::both(are_shapes(a, b), p.x.equal(p.x)), kernel)
        },
    )
}

#[inline(always)]
pub fn beta_kernel_partial<V: Vector>(argument: u8, a: V, b: V, p: &Split<V>) -> V {
    match argument {
        2 => only_where(are_shapes(a, b), p.surplus(a, b)),
        _ => (if argument == 0 { p.ln_x } else { p.ln_y }) - lbeta_partial(argument, a, b),
    }
}
