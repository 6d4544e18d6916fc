//! Exponentials and logarithms on vectors: a few units in the last place, with libm's answers for
//! zeros, subnormals, infinities and NaN.
//!
//! A shortcut that is taken when all lanes are ordinary gives the same bits as the long way, so no
//! lane depends on its neighbours.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::vector::Vector;

/// `ln 2` in two parts, the first short enough that its product with an exponent is exact.
const LN_2: [f64; 2] = [0.693_146_705_627_441_4, 4.749_325_039_031_672_6e-7];
/// Adding this rounds to a whole number, and leaves that plus the exponent's bias in the low bits.
pub const ROUND: f64 = (3u64 << 51) as f64 + 1023.0;
pub const MANTISSA: u64 = (1 << 52) - 1;
/// Up to this size of argument, no step of an exponential is near overflow or underflow.
pub const MODERATE: f64 = 600.0;

/// Chebyshev fit of `(exp(r) - 1 - r) / r^2` for `|r| <= ln(2) / 2`.
const EXP: [f64; 10] = [
    0.500_000_000_000_000_1,
    0.166_666_666_666_666_69,
    0.041_666_666_666_624_13,
    0.008_333_333_333_330_062,
    0.001_388_888_891_721_371_7,
    0.000_198_412_698_630_536_18,
    2.480_152_129_595_437_6e-5,
    2.755_726_845_999_706_4e-6,
    2.762_008_844_540_974_6e-7,
    2.510_038_549_551_032e-8,
];

/// Chebyshev fit of `(2 atanh(s) / s - 2) / s^2`, in `s^2`, for `|s| <= 3 - 2 sqrt(2)`.
const ATANH: [f64; 7] = [
    0.666_666_666_666_667,
    0.399_999_999_998_994_44,
    0.285_714_286_260_032_7,
    0.222_222_111_302_598_78,
    0.181_828_894_556_749_47,
    0.153_317_106_182_107_73,
    0.146_165_854_248_886_23,
];

/// A polynomial from its lowest coefficient, as two interleaved Horner chains for a shorter wait.
#[inline(always)]
pub fn polynomial<V: Vector, const N: usize>(x: V, coefficients: &[f64; N]) -> V {
    let square = x * x;
    let mut chains = [V::splat(coefficients[(N - 1) & !1]), V::splat(coefficients[(N & !1) - 1])];
    for i in (0..N - 2).rev() {
        chains[i % 2] = chains[i % 2].mul_add(square, V::splat(coefficients[i]));
    }
    chains[1].mul_add(x, chains[0])
}

/// Writes `exp(x)` as `2^k exp(r)`, and returns `k + ROUND` and `r`.
#[inline(always)]
pub fn reduce<V: Vector>(x: V) -> (V, V) {
    let rounded = x.mul_add(V::splat(LOG2_E), V::splat(ROUND));
    let k = rounded - V::splat(ROUND);
    (rounded, k.mul_add(V::splat(-LN_2[1]), k.mul_add(V::splat(-LN_2[0]), x)))
}

/// `exp(r) - 1` for `|r| <= ln(2) / 2`.
#[inline(always)]
pub fn expm1_of_small<V: Vector>(r: V) -> V {
    (r * r).mul_add(polynomial(r, &EXP), r)
}

/// `exp(x)` for `|x|` up to [`MODERATE`].
#[inline(always)]
pub fn exp_of_moderate<V: Vector>(x: V) -> V {
    let (rounded, r) = reduce(x);
    let scale = rounded.shift_left_52();
    expm1_of_small(r).mul_add(scale, scale)
}

#[inline(always)]
pub fn exp<V: Vector>(x: V) -> V {
    if V::all(x.abs().less(V::splat(MODERATE))) {
        return exp_of_moderate(x);
    }
    let (rounded, r) = reduce(V::splat(710.0).min(V::splat(-746.0).max(x)));
    // Scaling in two halves reaches the subnormals and infinity.
    let half = (rounded - V::splat(ROUND)).mul_add(V::splat(0.5), V::splat(ROUND));
    let (first, second) =
        (half.shift_left_52(), (rounded - half + V::splat(ROUND)).shift_left_52());
    expm1_of_small(r).mul_add(first, first) * second
}

/// `2^k (1 + p)` down to the subnormals, given `k + ROUND`, where `k` is below 950.
#[inline(always)]
pub fn scale_down<V: Vector>(rounded: V, p: V) -> V {
    let scale = rounded.add_bits(64).shift_left_52();
    p.mul_add(scale, scale) * V::splat(1.0 / (1u128 << 64) as f64)
}

/// `exp(x)` for `x` below [`MODERATE`].
#[inline(always)]
pub fn exp_without_overflow<V: Vector>(x: V) -> V {
    let (rounded, r) = reduce(V::splat(-746.0).max(x));
    scale_down(rounded, expm1_of_small(r))
}

/// `exp(-|a - b|)`, which is one where both are the same infinity.
#[inline(always)]
pub fn exp_neg_abs_diff<V: Vector>(a: V, b: V) -> V {
    let distance = (a - b).abs();
    if V::all(distance.less(V::splat(MODERATE))) {
        return exp_of_moderate(distance.negated());
    }
    exp_without_overflow(V::select(a.equal(b), V::splat(0.0), distance.negated()))
}

/// `exp(x) - 1` for `x` below [`MODERATE`].
#[inline(always)]
pub fn expm1_without_overflow<V: Vector>(x: V) -> V {
    let (rounded, r) = reduce(V::splat(-40.0).max(x));
    let scale = rounded.shift_left_52();
    expm1_of_small(r).mul_add(scale, scale - V::splat(1.0))
}

#[inline(always)]
pub fn tanh<V: Vector>(x: V) -> V {
    let expm1 = expm1_without_overflow(x.abs() * V::splat(-2.0));
    V::select(x.less(V::splat(0.0)), expm1, expm1.abs()) / (expm1 + V::splat(2.0))
}

/// Writes a positive normal number as `2^k m`, with `m` from `least` to twice that.
#[inline(always)]
pub fn split<V: Vector>(x: V, least: f64) -> (V, V) {
    let shifted = x.add_bits(1f64.to_bits() - least.to_bits());
    let two_to_52 = (1u64 << 52) as f64;
    let k = shifted.shift_right_52().add_bits(two_to_52.to_bits()) - V::splat(two_to_52 + 1023.0);
    (k, shifted.and_bits(MANTISSA).add_bits(least.to_bits()))
}

/// Two factors of `ln(1 + f) - f`, through `ln(1 + f) = 2 atanh(f / (2 + f))`.
#[inline(always)]
pub fn log_less_linear_factors<V: Vector>(f: V) -> (V, V) {
    let s = f / (f + V::splat(2.0));
    let square = s * s;
    (s, square.mul_add(polynomial(square, &ATANH), V::splat(0.0) - f))
}

/// `k ln(2) + ln(1 + f)`, for `1 + f` within a factor `sqrt(2)` of one.
#[inline(always)]
pub fn log_of_parts<V: Vector>(k: V, f: V) -> V {
    let (s, small) = log_less_linear_factors(f);
    k.mul_add(V::splat(LN_2[0]), s.mul_add(small, k.mul_add(V::splat(LN_2[1]), f)))
}

/// The `k` and `f` of a positive normal `x`, given an `x - 1` that has its own digits near zero.
#[inline(always)]
pub fn parts_near_one<V: Vector>(x: V, less_one: V) -> (V, V) {
    let (k, m) = split(x, FRAC_1_SQRT_2);
    (k, V::select(k.equal(V::splat(0.0)), less_one, m - V::splat(1.0)))
}

/// The logarithm of a positive normal `x`, given an `x - 1` that has its own digits near zero.
#[inline(always)]
pub fn log_near_one<V: Vector>(x: V, less_one: V) -> V {
    let (k, f) = parts_near_one(x, less_one);
    log_of_parts(k, f)
}

/// The logarithm of a positive normal number.
#[inline(always)]
pub fn log_of_normal<V: Vector>(x: V) -> V {
    let (k, m) = split(x, FRAC_1_SQRT_2);
    log_of_parts(k, m - V::splat(1.0))
}

/// The exponent `k` where `x` is positive and finite, and otherwise the logarithm of `x`, which
/// then passes through [`log_of_parts`].
#[inline(always)]
fn or_special<V: Vector>(k: V, x: V) -> V {
    let zero = V::splat(0.0);
    let not_positive = V::select(x.equal(zero), V::splat(f64::NEG_INFINITY), V::splat(f64::NAN));
    V::select(x.less_equal(zero), not_positive, V::select(x.less(V::splat(f64::INFINITY)), k, x))
}

#[inline(always)]
pub fn log<V: Vector>(x: V) -> V {
    let (mut k, mut m) = split(x, FRAC_1_SQRT_2);
    if !V::all(x.between(f64::MIN_POSITIVE, f64::INFINITY)) {
        let subnormal = x.less(V::splat(f64::MIN_POSITIVE));
        (k, m) = split(V::select(subnormal, x * V::splat((1u64 << 54) as f64), x), FRAC_1_SQRT_2);
        k = or_special(V::select(subnormal, k - V::splat(54.0), k), x);
    }
    log_of_parts(k, m - V::splat(1.0))
}

#[inline(always)]
pub fn log1p<V: Vector>(x: V) -> V {
    let sum = x + V::splat(1.0);
    let (mut k, f) = parts_near_one(sum, x);
    if !V::all(sum.between(0.0, f64::INFINITY)) {
        k = or_special(k, sum);
    }
    log_of_parts(k, f)
}
