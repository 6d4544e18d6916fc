//! The series and continued fractions of the incomplete functions, with their derivatives in a shape.
//!
//! Each is kept as a numerator and a denominator, so that a term costs no division. A caller that does
//! not read the derivative does not pay for it.

use std::ops::{Add, Mul, Sub};

use crate::kernels::math::MANTISSA;
use crate::kernels::vector::Vector;

/// How many terms are taken between two tests of convergence.
const STRIDE: u32 = 6;
/// A lane that needs more terms than this is left to the definition, which integrates.
const MAX_TERMS: u32 = 300;

/// Lanes with their derivatives in one direction.
#[derive(Clone, Copy)]
pub struct Dual<V> {
    pub value: V,
    pub derivative: V,
}

impl<V: Vector> Dual<V> {
    #[inline(always)]
    pub fn new(value: V, derivative: V) -> Self {
        Self { value, derivative }
    }

    #[inline(always)]
    pub fn constant(x: f64) -> Self {
        Self::new(V::splat(x), V::splat(0.0))
    }

    #[inline(always)]
    pub fn select(mask: V::Mask, yes: Self, no: Self) -> Self {
        Self::new(
            V::select(mask, yes.value, no.value),
            V::select(mask, yes.derivative, no.derivative),
        )
    }

    #[inline(always)]
    pub fn plus(self, constant: V) -> Self {
        Self::new(self.value + constant, self.derivative)
    }

    #[inline(always)]
    pub fn times(self, constant: V) -> Self {
        Self::new(self.value * constant, self.derivative * constant)
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        let inverse = V::splat(1.0) / self.value;
        Self::new(inverse, (self.derivative * inverse * inverse).negated())
    }

    #[inline(always)]
    pub fn mul_add(self, b: Self, c: Self) -> Self {
        let rest = self.value.mul_add(b.derivative, c.derivative);
        Self::new(self.value.mul_add(b.value, c.value), self.derivative.mul_add(b.value, rest))
    }
}

impl<V: Vector> Add for Dual<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.value + other.value, self.derivative + other.derivative)
    }
}

impl<V: Vector> Sub for Dual<V> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.value - other.value, self.derivative - other.derivative)
    }
}

impl<V: Vector> Mul for Dual<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let derivative = self.derivative.mul_add(other.value, self.value * other.derivative);
        Self::new(self.value * other.value, derivative)
    }
}

/// `1 + x / (a + 1) + x^2 / ((a + 1) (a + 2)) + ...` in the lanes of `active`, and its derivative in `a`.
#[inline(always)]
pub fn gamma_series<V: Vector>(a: V, x: V, mut active: V::Mask) -> Dual<V> {
    let (zero, one) = (V::splat(0.0), V::splat(1.0));
    // A power of two keeps the factors near one, and rounds nothing.
    let unit = one / (a + one).and_bits(!MANTISSA);
    let (mut factor, mut power, x) = (Dual::new(a * unit, unit), one, x * unit);
    let (mut above, mut below) = (Dual::constant(1.0), Dual::constant(1.0));
    for _ in 0..MAX_TERMS / STRIDE {
        // A lane that has finished multiplies by one and adds zero.
        factor = Dual::select(active, factor, Dual::constant(1.0));
        power = V::select(active, power, zero);
        for _ in 0..STRIDE {
            (factor, power) = (factor.plus(factor.derivative), power * x);
            let derivative = (above * factor).derivative;
            above = Dual::new(above.value.mul_add(factor.value, power), derivative);
            below = below * factor;
        }
        active = (above.value * V::splat(3e-17)).less(power);
        if !V::any(active) {
            break;
        }
    }
    let inverse = one / below.value;
    let sum = above.value * inverse;
    let derivative = (above.derivative - sum * below.derivative) * inverse;
    Dual::new(V::select(active, V::splat(f64::NAN), sum), derivative)
}

/// `first + a(1) / (b(1) + a(2) / (b(2) + ...))` in the lanes of `active`, where `term` gives `a` and
/// `b`. With `DERIVATIVE` it goes on until that has converged too.
#[inline(always)]
pub fn continued_fraction<V: Vector, const DERIVATIVE: bool>(
    first: Dual<V>,
    mut active: V::Mask,
    mut term: impl FnMut(V) -> (Dual<V>, Dual<V>),
) -> Dual<V> {
    // Wallis's recurrence. Each list has the one before last, and the last.
    let (zero, one) = (Dual::constant(0.0), Dual::constant(1.0));
    let (mut above, mut below, mut result, mut n) = ([one, first], [zero, one], first, zero.value);
    for _ in 0..MAX_TERMS / STRIDE {
        for _ in 0..STRIDE {
            n = n + one.value;
            let (a, b) = term(n);
            above = [above[1], above[1].mul_add(b, above[0] * a)];
            below = [below[1], below[1].mul_add(b, below[0] * a)];
        }
        let inverse = below[1].recip();
        (above, below) = ([above[0] * inverse, above[1] * inverse], [below[0] * inverse, one]);
        let change = above[1] - result;
        result = Dual::select(active, above[1], result);
        let mut excess = change.value.abs() - result.value.abs() * V::splat(4e-15);
        if DERIVATIVE {
            excess =
                excess.max(change.derivative.abs() - result.derivative.abs() * V::splat(1e-13));
        }
        active = V::both(active, zero.value.less(excess));
        if !V::any(active) {
            break;
        }
    }
    Dual::new(V::select(active, V::splat(f64::NAN), result.value), result.derivative)
}
