//! Elementary functions on vectors: a few units in the last place, with no branches, and with
//! libm's answers for zeros, subnormals, infinities and NaN.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::vector::Vector;

/// `ln 2` in two parts, the first short enough that its product with an exponent is exact.
const LN_2: [f64; 2] = [0.693_146_705_627_441_4, 4.749_325_039_031_672_6e-7];
/// Adding this rounds to a whole number, and leaves that plus the exponent's bias in the low bits.
const ROUND: f64 = (3u64 << 51) as f64 + 1023.0;
const MANTISSA: u64 = (1 << 52) - 1;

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

/// Writes `exp(x)` as `2^k (1 + p)`, and returns `k + ROUND` and `p`.
#[inline(always)]
fn reduce<V: Vector>(x: V) -> (V, V) {
    let rounded = x.mul_add(V::splat(LOG2_E), V::splat(ROUND));
    let k = rounded - V::splat(ROUND);
    let r = k.mul_add(V::splat(-LN_2[1]), k.mul_add(V::splat(-LN_2[0]), x));
    (rounded, (r * r).mul_add(polynomial(r, &EXP), r))
}

#[inline(always)]
pub fn exp<V: Vector>(x: V) -> V {
    let (rounded, p) = reduce(V::splat(710.0).min(V::splat(-746.0).max(x)));
    // Scaling in two halves reaches the subnormals and infinity.
    let half = (rounded - V::splat(ROUND)).mul_add(V::splat(0.5), V::splat(ROUND));
    let (first, second) =
        (half.shift_left_52(), (rounded - half + V::splat(ROUND)).shift_left_52());
    p.mul_add(first, first) * second
}

/// `exp(x)` for `x <= 0`.
#[inline(always)]
pub fn exp_of_negative<V: Vector>(x: V) -> V {
    let (rounded, p) = reduce(V::splat(-746.0).max(x));
    let scale = rounded.add_bits(64).shift_left_52();
    p.mul_add(scale, scale) * V::splat(1.0 / (1u128 << 64) as f64)
}

#[inline(always)]
pub fn tanh<V: Vector>(x: V) -> V {
    let (rounded, p) = reduce(V::splat(-40.0).max(x.abs() * V::splat(-2.0)));
    let scale = rounded.shift_left_52();
    let expm1 = p.mul_add(scale, scale - V::splat(1.0));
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

/// `k ln(2) + ln(1 + f)`, through `ln(1 + f) = 2 atanh(f / (2 + f))`.
#[inline(always)]
fn log_of_parts<V: Vector>(k: V, f: V) -> V {
    let s = f / (f + V::splat(2.0));
    let square = s * s;
    let small = square.mul_add(polynomial(square, &ATANH), V::splat(0.0) - f);
    k.mul_add(V::splat(LN_2[0]), s.mul_add(small, k.mul_add(V::splat(LN_2[1]), f)))
}

/// `log` where `x` is positive and finite, and otherwise what its logarithm is.
#[inline(always)]
fn or_special<V: Vector>(log: V, x: V) -> V {
    let zero = V::splat(0.0);
    let not_positive = V::select(x.equal(zero), V::splat(f64::NEG_INFINITY), V::splat(f64::NAN));
    V::select(x.less_equal(zero), not_positive, V::select(x.less(V::splat(f64::INFINITY)), log, x))
}

#[inline(always)]
pub fn log<V: Vector>(x: V) -> V {
    let subnormal = x.less(V::splat(f64::MIN_POSITIVE));
    let (k, m) = split(V::select(subnormal, x * V::splat((1u64 << 54) as f64), x), FRAC_1_SQRT_2);
    or_special(log_of_parts(V::select(subnormal, k - V::splat(54.0), k), m - V::splat(1.0)), x)
}

#[inline(always)]
pub fn log1p<V: Vector>(x: V) -> V {
    let sum = x + V::splat(1.0);
    let (k, m) = split(sum, FRAC_1_SQRT_2);
    or_special(log_of_parts(k, V::select(k.equal(V::splat(0.0)), x, m - V::splat(1.0))), sum)
}
