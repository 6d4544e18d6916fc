//! A sum of logarithms as the logarithm of a product.

use std::f64::consts::LN_2;

use super::instruction::Operand;
use super::vector::Vector;
use super::{Memory, math};

/// With every factor from the reciprocal of this up to it, a product of eight cannot overflow.
const SAFE: f64 = 1e36;

/// A running product in each lane, with its exponent apart.
struct Product<V> {
    exponent: V,
    mantissa: V,
    least: V,
    most: V,
    /// Zero, until a factor is not a number.
    poison: V,
}

impl<V: Vector> Product<V> {
    #[inline(always)]
    fn multiply(&mut self, lanes: usize, factor: impl Fn(usize) -> V) {
        let (one, mut lane) = (V::splat(1.0), 0);
        while lane < lanes {
            let mut products = [one; 2];
            let whole = lane + 8 * V::LANES <= lanes;
            for i in 0..8 {
                if whole || lane < lanes {
                    let x =
                        if whole { factor(lane) } else { factor(lane).first(lanes - lane, one) };
                    (self.least, self.most) = (self.least.min(x), self.most.max(x));
                    products[i % 2] = products[i % 2] * x;
                    lane += V::LANES;
                }
            }
            let product = products[0] * products[1];
            self.poison = product.mul_add(V::splat(0.0), self.poison);
            let (exponent, mantissa) = math::split(self.mantissa * product, 1.0);
            (self.exponent, self.mantissa) = (self.exponent + exponent, mantissa);
        }
    }

    #[inline(always)]
    fn is_safe(&self) -> bool {
        let safe = V::bits(V::splat(1.0 / SAFE).less(self.least))
            & V::bits(self.most.less(V::splat(SAFE)))
            & V::bits(self.poison.equal(V::splat(0.0)));
        safe == (1 << V::LANES) - 1
    }
}

/// The sum of the logarithms of these operands' lanes, or of one plus each.
#[inline(always)]
pub(super) fn sum_log<V: Vector>(memory: Memory, runs: &[(Operand, u32)], plus_one: bool) -> f64 {
    let (zero, one, shift) = (V::splat(0.0), V::splat(1.0), V::splat(f64::from(plus_one)));
    let mut product =
        Product { exponent: zero, mantissa: one, least: one, most: one, poison: zero };
    for &(operand, lanes) in runs {
        match operand {
            Operand::Run(slot) => product.multiply(
                lanes as usize,
                #[inline(always)]
                |lane| memory.load::<V>(memory.at(slot), lane) + shift,
            ),
            _ => product.multiply(
                lanes as usize,
                #[inline(always)]
                |lane| memory.read::<V>(operand, lane) + shift,
            ),
        }
    }
    if product.is_safe() {
        return product.exponent.mul_add(V::splat(LN_2), math::log(product.mantissa)).sum();
    }
    let mut total = zero;
    for &(operand, lanes) in runs {
        for lane in (0..lanes as usize).step_by(V::LANES) {
            let log = math::log(memory.read::<V>(operand, lane) + shift);
            total = total + log.first(lanes as usize - lane, zero);
        }
    }
    total.sum()
}
