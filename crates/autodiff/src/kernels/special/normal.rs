//! The error function, and the normal's CDF and quantile.

use std::f64::consts::SQRT_2;

use super::incomplete::hazard;
use super::{Rational, odd, only_where, rational};
use crate::kernels::math::{
    exp_without_overflow, expm1_of_small, expm1_without_overflow, log_near_one, log_of_normal,
    polynomial, reduce, scale_down,
};
use crate::kernels::vector::Vector;
use crate::special::normal::{FAR_LEFT, LN_SQRT_2PI};

/// `Phi(-t) exp(t^2 / 2)`, for `t` from zero up.
#[rustfmt::skip]
const SCALED_TAIL: Rational<11, 12> = (
    [0.5, 0.8566684098330862, 0.7251951861336822, 0.3930354860810957, 0.14980100143002967,
     0.041797855578937004, 0.008641125534995672, 0.0013096468501738064, 0.00013994305852040647,
     9.603424235923278e-06, 3.2643387324260984e-07],
    [1.0, 2.511221380469039, 2.9540551405016204, 2.1534167905625865, 1.0836406988455964,
     0.39646212658407204, 0.10800634002694656, 0.022009238320928423, 0.00330687003915303,
     0.00035160347570204435, 2.4072214723041928e-05, 8.182483764672378e-07],
);
/// Up to here the powers in [`SCALED_TAIL`] do not overflow.
const FARTHEST: f64 = 1e25;
/// `erf(x) / x`, in `x^2`, for `|x| <= 1 / 2`.
#[rustfmt::skip]
const ERF: [f64; 9] = [
    std::f64::consts::FRAC_2_SQRT_PI, -0.37612638903183465, 0.11283791670924707, -0.026866170632682117,
    0.005223977369799816, -0.0008548297479645846, 0.00012053322205509779, -1.4845531998644718e-05,
    1.4722699274400109e-06,
];
/// The asymptotic series of `t (phi(t) / Phi(-t) - t)`, in `1 / t^2`.
const HAZARD: [f64; 8] = [1.0, -2.0, 10.0, -74.0, 706.0, -8162.0, 110_410.0, -1_708_394.0];
/// The quantile of `1 / 2 + q` over `q`, in `0.425^2 - q^2`. The ranges are those of Wichura (1988).
#[rustfmt::skip]
const CENTRAL_QUANTILE: Rational<8, 8> = (
    [3.3871328727963665, 133.12869485288303, 1971.1664023877606, 13726.766382372423,
     45897.445470737846, 67215.62768531607, 33397.21305121422, 2505.837872081608],
    [1.0, 42.30950060712616, 687.0501556899949, 5392.414495028615, 21203.425494668136,
     39281.188969631185, 28703.069118814485, 5220.393209452381],
);
/// The quantile of `1 - p`, in `sqrt(-ln(p)) - 1.6`, for `p` from `exp(-750)` to 0.075.
#[rustfmt::skip]
const TAIL_QUANTILE: Rational<11, 11> = (
    [1.4234371107496837, 4.829703251743982, 6.452194774518798, 4.564810043579786,
     1.9106068328596812, 0.4939697547122735, 0.07880715756543154, 0.007428346067129503,
     0.00037771268099207164, 8.830604640621132e-06, 6.75004472219872e-08],
    [1.0, 2.1932507863167157, 1.9879628432478236, 0.9722535497308304, 0.2803589283746754,
     0.048519100583507745, 0.004857488875809971, 0.00025738002885238, 6.16792480581495e-06,
     4.772974180336099e-08, 5.71862544309175e-16],
);

/// `erfc(x)` for `x` from zero up.
#[inline(always)]
fn erfc_of_positive<V: Vector>(x: V) -> V {
    // The square of the upper half of the digits is exact, and the rest joins the reduced argument.
    let x = V::splat(27.3).min(x);
    let high = x.and_bits(u64::MAX << 27);
    let (rounded, r) = reduce((high * high).negated());
    let exp = scale_down(rounded, expm1_of_small((high - x).mul_add(high + x, r)));
    (exp + exp) * rational(x * V::splat(SQRT_2), &SCALED_TAIL)
}

#[inline(always)]
pub fn erfc<V: Vector>(x: V) -> V {
    let tail = erfc_of_positive(x.abs());
    V::select(x.less(V::splat(0.0)), V::splat(2.0) - tail, tail)
}

#[inline(always)]
pub fn erf<V: Vector>(x: V) -> V {
    branch!(
        x.abs().less(V::splat(0.5)),
        x * polynomial(x * x, &ERF),
        odd(x, V::splat(1.0) - erfc_of_positive(x.abs())),
    )
}

/// The log CDF, or if `scaled` that plus `min(z, 0)^2 / 2`.
#[inline(always)]
pub fn lcdf<V: Vector>(z: V, scaled: bool) -> V {
    let (zero, t, exponent) = (V::splat(0.0), z.abs(), V::splat(-0.5) * z * z);
    let (is_left, scaled_tail) = (z.less(zero), rational(t, &SCALED_TAIL));
    let tail = if V::all(is_left) { zero } else { scaled_tail * exp_without_overflow(exponent) };
    // The scaled tail is at most a half, and so never near one.
    let log = log_near_one(V::select(is_left, scaled_tail, V::splat(1.0) - tail), tail.negated());
    let result = if scaled { log } else { log + V::select(is_left, exponent, zero) };
    only_where(t.less(V::splat(FARTHEST)), result)
}

/// The derivative of [`lcdf`], given its `result`.
#[inline(always)]
pub fn lcdf_partial<V: Vector>(z: V, result: V, scaled: bool) -> V {
    let zero = V::splat(0.0);
    let (left, rest) = if scaled { (z.min(zero), z.max(zero)) } else { (zero, z) };
    let log_ratio = (V::splat(-0.5) * rest).mul_add(rest, V::splat(-LN_SQRT_2PI) - result);
    let derivative = branch!(
        z.less(V::splat(FAR_LEFT)),
        {
            let u = V::splat(-1.0) / z;
            u.mul_add(polynomial(u * u, &HAZARD), left - z)
        },
        exp_without_overflow(log_ratio) + left,
    );
    only_where(z.abs().less(V::splat(FARTHEST)), derivative)
}

/// `ln(Phi(high) - Phi(low))`.
#[inline(always)]
pub fn log_interval<V: Vector>(low: V, high: V) -> V {
    // In the mirror image whose middle is left of zero, `far` is negative.
    let (zero, half) = (V::splat(0.0), V::splat(0.5));
    let (near, far) = (high.min(low.negated()), low.min(high.negated()));
    let is_left = near.less(zero);
    // With both ends on the left, the nearer one's exponential is taken out.
    let (exponent, taken) = (V::splat(-0.5) * near * near, near.min(zero));
    let far_tail = rational(far.abs(), &SCALED_TAIL)
        * exp_without_overflow(half * (taken - far) * (taken + far));
    let near_tail = rational(near.abs(), &SCALED_TAIL)
        * exp_without_overflow(V::select(is_left, zero, exponent));
    let whole = V::select(is_left, near_tail, V::splat(1.0) - near_tail);
    let less_one = V::select(is_left, V::splat(-1.0), (near_tail + far_tail).negated());
    let log = log_near_one(whole - far_tail, less_one) + V::select(is_left, exponent, zero);
    // In a narrow interval the two ends cancel.
    let is_ordered = V::both(low.less(high), far_tail.less(whole * V::splat(0.999)));
    only_where(V::both(is_ordered, V::splat(-FARTHEST).less(far)), log)
}

#[inline(always)]
pub fn log_interval_partial<V: Vector>(argument: u8, low: V, high: V, result: V) -> V {
    let (z, sign) = if argument == 0 { (low, -1.0) } else { (high, 1.0) };
    V::splat(sign) * hazard((V::splat(-0.5) * z).mul_add(z, V::splat(-LN_SQRT_2PI)), result)
}

/// The quantile of the probability `x`, or with `is_log` of `exp(x)`.
#[inline(always)]
pub fn quantile<V: Vector>(x: V, is_log: bool) -> V {
    let (zero, half) = (V::splat(0.0), V::splat(0.5));
    let (q, complement, is_inside) = if is_log {
        let expm1 = expm1_without_overflow(x);
        (expm1 + half, expm1.negated(), x.between(-750.0, -1e-300))
    } else {
        (x - half, V::splat(1.0) - x, x.between(1e-300, 1.0))
    };
    let z = branch!(
        q.abs().less(V::splat(0.425)),
        q * rational(q.negated().mul_add(q, V::splat(0.180_625)), &CENTRAL_QUANTILE),
        {
            let log = log_of_normal(V::select(q.less(zero), x, complement));
            let log = if is_log { V::select(q.less(zero), x, log) } else { log };
            odd(q, rational(log.negated().sqrt() - V::splat(1.6), &TAIL_QUANTILE))
        },
    );
    only_where(is_inside, z)
}
