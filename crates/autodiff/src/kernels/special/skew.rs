//! The log CDF of the skew normal, by Gauss rules for Owen's integral.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, PI};

use super::incomplete::{NEARLY_CERTAIN, hazard};
use super::normal::{erf, erfc, lcdf};
use super::only_where;
use crate::kernels::math::{exp_of_moderate, exp_without_overflow, log_near_one};
use crate::kernels::vector::Vector;
use crate::special::normal::LN_SQRT_2PI;

/// The 24-point Gauss-Legendre rule for an even function on `[0, 1]`: each node's square, and its weight.
const LEGENDRE: [[f64; 2]; 12] = [
    [0.004103285523211335, 0.12793819534675216],
    [0.036526421504397714, 0.1258374563468283],
    [0.09925189003013939, 0.12167047292780339],
    [0.1881768072585077, 0.1155056680537256],
    [0.2974845814519667, 0.10744427011596563],
    [0.4200253816810056, 0.09761865210411388],
    [0.5477838189598087, 0.08619016153195327],
    [0.6724032570011449, 0.0733464814110803],
    [0.78573248651449, 0.05929858491543678],
    [0.8803591349359289, 0.04427743881741981],
    [0.9500957578259143, 0.028531388628933663],
    [0.9903976028453998, 0.0123412297999872],
];
/// The nodes and weights of the 32-point Gauss-Laguerre rule, less those too light to count.
const LAGUERRE: [[f64; 2]; 21] = [
    [0.04448936583326702, 0.10921834195238497],
    [0.23452610951961853, 0.21044310793881324],
    [0.5768846293018864, 0.235213229669848],
    [1.0724487538178176, 0.19590333597288104],
    [1.7224087764446454, 0.12998378628607177],
    [2.5283367064257947, 0.07057862386571744],
    [3.4922132730219944, 0.03176091250917507],
    [4.616456769749767, 0.011918214834838558],
    [5.903958504174244, 0.0037388162946115247],
    [7.358126733186241, 0.0009808033066149551],
    [8.982940924212595, 0.0002148649188013642],
    [10.783018632539973, 3.920341967987947e-05],
    [12.763697986742725, 5.9345416128686326e-06],
    [14.931139755522556, 7.416404578667552e-07],
    [17.292454336715316, 7.604567879120781e-08],
    [19.855860940336054, 6.350602226625806e-09],
    [22.630889013196775, 4.281382971040929e-10],
    [25.628636022459247, 2.3058994918913362e-11],
    [28.862101816323474, 9.799379288727094e-13],
    [32.346629153964734, 3.2378016577292665e-14],
    [36.10049480575197, 8.171823443420719e-16],
];
/// The `alpha h` from which the short tail is integrated itself. Below it, a difference loses under
/// three digits.
const STEEP: f64 = 2.7;

/// The probability below `-h`, for `h` and `alpha` from zero up. That is the integral of
/// `exp(-h^2 (1 + x^2) / 2) / (pi (1 + x^2))` from `alpha` up. `normal_tail` is `Phi(-h)`.
#[inline(always)]
fn short_tail<V: Vector>(h: V, alpha: V, normal_tail: V) -> V {
    let (one, half, k) = (V::splat(1.0), V::splat(0.5), alpha * h);
    let mut sum = V::splat(0.0);
    branch!(
        k.less(V::splat(STEEP)),
        {
            // Owen's identity trades T(h, alpha) for T(k, 1 / alpha), whose range is the shorter.
            let is_traded = one.less(alpha);
            let (height, reach) = (h.max(k), V::select(is_traded, one / alpha, alpha));
            let exponent = V::splat(-0.5) * h.min(k) * h.min(k);
            for [square, weight] in LEGENDRE {
                let weight = V::splat(weight) / (reach * reach).mul_add(V::splat(square), one);
                sum = weight.mul_add(exp_of_moderate(exponent * V::splat(square)), sum);
            }
            let gaussian = exp_without_overflow(V::splat(-0.5) * height * height);
            let twice_t = sum * reach * gaussian * V::splat(FRAC_1_PI);
            let root_half = V::splat(FRAC_1_SQRT_2);
            branch!(
                is_traded,
                twice_t - half * erfc(k * root_half) * erf(h * root_half),
                normal_tail - twice_t,
            )
        },
        {
            sum = V::splat(0.0);
            for [node, weight] in LAGUERRE {
                let square = k.mul_add(k, V::splat(2.0 * node));
                sum = sum + V::splat(weight) / (h.mul_add(h, square) * square.sqrt());
            }
            let gaussian = exp_without_overflow(V::splat(-0.5) * h.mul_add(h, k * k));
            sum * h * gaussian * V::splat(FRAC_1_PI)
        },
    )
}

#[inline(always)]
pub fn skew_lcdf<V: Vector>(z: V, alpha: V) -> V {
    let (zero, one, h) = (V::splat(0.0), V::splat(1.0), z.abs());
    let (is_left, both_tails) = (z.less_equal(zero), erfc(h * V::splat(FRAC_1_SQRT_2)));
    let short = short_tail(h, alpha.abs(), V::splat(0.5) * both_tails);
    let is_short = zero.less(V::select(is_left, alpha, alpha.negated()));
    let outer = V::select(is_short, short, both_tails - short);
    let (cdf, less_one) =
        (V::select(is_left, outer, one - outer), V::select(is_left, outer - one, outer.negated()));
    let least = V::select(is_left, V::splat(1e-290), V::splat(-1.0));
    let is_accurate = V::both(least.less(outer), outer.less(V::splat(1.0 + NEARLY_CERTAIN)));
    let is_ordinary = V::both(h.less(V::splat(1e25)), alpha.abs().less(V::splat(1e25)));
    only_where(V::both(is_accurate, is_ordinary), log_near_one(cdf, less_one))
}

#[inline(always)]
pub fn skew_lcdf_partial<V: Vector>(argument: u8, z: V, alpha: V, result: V) -> V {
    // Under a huge shape, a result that is a complement has too few digits to divide by.
    let result = only_where(alpha.abs().less(V::splat(1e3)), result);
    let exponent = V::splat(-0.5) * z * z;
    if argument == 0 {
        return hazard(exponent + lcdf(alpha * z, false) + V::splat(LN_2 - LN_SQRT_2PI), result);
    }
    let spread = alpha.mul_add(alpha, V::splat(1.0));
    hazard(exponent * spread, result) / (spread * V::splat(-PI))
}
