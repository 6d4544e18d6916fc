//! Powers, and the trigonometric and hyperbolic functions.

use std::f64::consts::{
    FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, LOG10_E, PI, SQRT_2,
};

use super::{odd, only_where};
use crate::kernels::math::{
    MODERATE, ROUND, exp_of_moderate, expm1_of_small, expm1_without_overflow, log_near_one,
    log_of_parts, polynomial, reduce, scale_down, split,
};
use crate::kernels::vector::Vector;
use crate::special::Special;

/// `(sin(r) / r - 1) / r^2`, in `r^2`, for `|r| <= pi / 4`.
#[rustfmt::skip]
const SIN: [f64; 6] = [
    -0.16666666666666666, 0.008333333333330861, -0.00019841269836633066, 2.755731603979413e-06,
    -2.50511191498489e-08, 1.5917237147427094e-10,
];
/// `(cos(r) - 1) / r^2`, likewise.
#[rustfmt::skip]
const COS: [f64; 7] = [
    -0.5, 0.04166666666666664, -0.0013888888888880452, 2.4801587293452943e-05,
    -2.755731548581983e-07, 2.087587437015964e-09, -1.1367289173038288e-11,
];
/// `(atan(t) / t - 1) / t^2`, in `t^2`, for `|t| <= tan(pi / 8)`.
#[rustfmt::skip]
const ATAN: [f64; 11] = [
    -0.3333333333333333, 0.19999999999995374, -0.14285714284636875, 0.11111111012924477,
    -0.09090904485277428, 0.07692181072308409, -0.06664482081667776, 0.05857897478105904,
    -0.05084151139520454, 0.03919458880128048, -0.01913198486208895,
];
/// `pi / 2` in three parts. The products of the first two with a whole number below 2^20 are exact.
const QUARTER_TURN: [f64; 3] =
    [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_795_950_6e-21];

#[inline(always)]
pub fn expm1<V: Vector>(x: V) -> V {
    only_where(x.less(V::splat(MODERATE)), expm1_without_overflow(x))
}

#[inline(always)]
pub fn log1m_exp<V: Vector>(x: V) -> V {
    let (rounded, r) = reduce(V::splat(-746.0).max(x));
    let p = expm1_of_small(r);
    let exp = scale_down(rounded, p);
    let rest = V::select(rounded.equal(V::splat(ROUND)), p.negated(), V::splat(1.0) - exp);
    only_where(x.less(V::splat(-1e-300)), log_near_one(rest, exp.negated()))
}

/// Programs count on `log10(1000)` and `4 ^ 1.5` being exact. So a result within 64 units in the last
/// place of a number with few digits is left to libm.
#[inline(always)]
pub fn unless_nearly_round<V: Vector>(result: V) -> V {
    let low_bits = result.add_bits(64).and_bits((1 << 20) - 128).add_bits(1f64.to_bits());
    only_where(V::splat(1.0).less(low_bits), result)
}

#[inline(always)]
pub fn log_to_base<V: Vector>(x: V, is_two: bool) -> V {
    let log = log_near_one(x, x - V::splat(1.0)) * V::splat(if is_two { LOG2_E } else { LOG10_E });
    only_where(x.between(f64::MIN_POSITIVE, f64::INFINITY), unless_nearly_round(log))
}

/// For `x = 2^k m`, this is `2^(k y) m^y`. The product `k y` is exact, so the error grows only with
/// `y ln(m)`.
#[inline(always)]
pub fn pow<V: Vector>(x: V, y: V) -> V {
    let (zero, one, round) = (V::splat(0.0), V::splat(1.0), V::splat(ROUND));
    let (k, m) = split(x, FRAC_1_SQRT_2);
    let (of_mantissa, high) = (y * log_of_parts(zero, m - one), y.and_bits(u64::MAX << 12));
    let rounded = k * high + round;
    let fraction = k.mul_add(y - high, k * high - (rounded - round));
    let result =
        exp_of_moderate(fraction.mul_add(V::splat(LN_2), of_mantissa)) * rounded.shift_left_52();
    // A whole power of a whole number may be exact with all its digits.
    let off_whole = (x - (x + round - round)).abs() + (y - (y + round - round)).abs();
    let in_range = V::both(x.between(1e-300, 1e300), (k * y).abs().less(V::splat(900.0)));
    let is_accurate = V::both(of_mantissa.abs().less(V::splat(8.0)), zero.less(off_whole));
    only_where(V::both(in_range, is_accurate), unless_nearly_round(result))
}

#[inline(always)]
pub fn hypot<V: Vector>(x: V, y: V) -> V {
    let square = x.mul_add(x, y * y);
    only_where(square.between(1e-280, 1e300), square.sqrt())
}

/// The sine, cosine or tangent.
#[inline(always)]
pub fn circular<V: Vector>(function: Special, x: V) -> V {
    // The low bits of this count quarter turns.
    let whole = V::splat((3u64 << 51) as f64);
    let turns = x.mul_add(V::splat(FRAC_2_PI), whole);
    let mut r = x;
    for part in QUARTER_TURN {
        r = (turns - whole).mul_add(V::splat(-part), r);
    }
    let square = r * r;
    let sin = (r * square).mul_add(polynomial(square, &SIN), r);
    let cos = square.mul_add(polynomial(square, &COS), V::splat(1.0));
    let turns = turns.add_bits(u64::from(function == Special::Cos));
    let is_even = turns.and_bits(1).shift_left_52().equal(V::splat(0.0));
    let result = if function == Special::Tan {
        V::select(is_even, sin, cos) / V::select(is_even, cos, sin.negated())
    } else {
        let in_first_half = turns.and_bits(2).shift_left_52().equal(V::splat(0.0));
        let wave = V::select(is_even, sin, cos);
        V::select(in_first_half, wave, wave.negated())
    };
    only_where(x.abs().less(V::splat(1e6)), result)
}

#[inline(always)]
pub fn atan2<V: Vector>(y: V, x: V) -> V {
    let (zero, across, up) = (V::splat(0.0), x.abs(), y.abs());
    let (short, long) = (across.min(up), across.max(up));
    let is_turned = (long * V::splat(SQRT_2 - 1.0)).less(short);
    let t = V::select(is_turned, short - long, short) / V::select(is_turned, short + long, long);
    let square = t * t;
    let angle = (t * square).mul_add(polynomial(square, &ATAN), t)
        + V::select(is_turned, V::splat(FRAC_PI_4), zero);
    let angle = V::select(across.less(up), V::splat(FRAC_PI_2) - angle, angle);
    let angle = V::select(x.less(zero), V::splat(PI) - angle, angle);
    // On the axis, the sign of zero decides.
    only_where(V::both(up.between(0.0, 1e300), across.less(V::splat(1e300))), odd(y, angle))
}

#[inline(always)]
pub fn atan2_partial<V: Vector>(argument: u8, y: V, x: V) -> V {
    let square = x.mul_add(x, y * y);
    only_where(square.between(1e-280, 1e300), if argument == 0 { x } else { y.negated() } / square)
}

/// The inverse sine, cosine or tangent.
#[inline(always)]
pub fn inverse_circular<V: Vector>(function: Special, x: V) -> V {
    let one = V::splat(1.0);
    let other = if function == Special::Atan { one } else { ((one - x) * (one + x)).sqrt() };
    let (y, x) = if function == Special::Acos { (other, x) } else { (x, other) };
    atan2(y, x)
}

/// The hyperbolic sine or cosine.
#[inline(always)]
pub fn hyperbolic<V: Vector>(function: Special, x: V) -> V {
    let (one, half) = (V::splat(1.0), V::splat(0.5));
    let expm1 = expm1_without_overflow(x.abs());
    let share = expm1 / (expm1 + one);
    let result = match function {
        Special::Sinh => odd(x, half * (expm1 + share)),
        _ => (half * expm1).mul_add(share, one),
    };
    only_where(x.abs().less(V::splat(MODERATE)), result)
}

/// The inverse hyperbolic sine, cosine or tangent.
#[inline(always)]
pub fn inverse_hyperbolic<V: Vector>(function: Special, x: V) -> V {
    let (one, a) = (V::splat(1.0), x.abs());
    let (less_one, weight, low, high) = match function {
        Special::Asinh => (a + a * a / (one + a.mul_add(a, one).sqrt()), 1.0, -1e150, 1e150),
        Special::Acosh => ((x - one) + ((x - one) * (x + one)).sqrt(), 1.0, 1.0, 1e150),
        _ => ((a + a) / (one - a), 0.5, -1.0, 1.0),
    };
    let log = log_near_one(less_one + one, less_one);
    only_where(x.between(low, high), odd(x, log * V::splat(weight)))
}

/// The derivative of the inverse hyperbolic sine or cosine.
#[inline(always)]
pub fn inverse_hyperbolic_partial<V: Vector>(function: Special, x: V) -> V {
    let one = V::splat(1.0);
    let (square, low) = match function {
        Special::Asinh => (x.mul_add(x, one), -1e150),
        _ => ((x - one) * (x + one), 1.0),
    };
    only_where(x.between(low, 1e150), one / square.sqrt())
}
