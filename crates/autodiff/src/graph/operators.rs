//! Arithmetic operators on [`Real`].

use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::{Op, Real};

macro_rules! arithmetic {
    ($op:ident, $method:ident, $assign:ident, $assign_method:ident, $left:pat, $right:pat) => {
        impl<T: Into<Real>> $op<T> for Real {
            type Output = Real;
            #[inline]
            fn $method(self, other: T) -> Real {
                let other = other.into();
                // A node is a NaN, so anything else comes of two known numbers.
                let plain = self.number().$method(other.number());
                if !plain.is_nan() {
                    return Real::new(plain);
                }
                match (Some(self), other) {
                    ($left, x) => x,
                    (_, $right) => self,
                    _ => Real::apply(Op::$op, [self, other]),
                }
            }
        }

        impl $op<Real> for f64 {
            type Output = Real;
            #[inline]
            fn $method(self, other: Real) -> Real {
                Real::new(self).$method(other)
            }
        }

        impl<T: Into<Real>> $assign<T> for Real {
            #[inline]
            fn $assign_method(&mut self, other: T) {
                *self = (*self).$method(other);
            }
        }
    };
}

// The last two arguments are the operation's left and right identities.
arithmetic!(Add, add, AddAssign, add_assign, Some(Real::ZERO), Real::ZERO);
arithmetic!(Sub, sub, SubAssign, sub_assign, None, Real::ZERO);
arithmetic!(Mul, mul, MulAssign, mul_assign, Some(Real::ONE), Real::ONE);
arithmetic!(Div, div, DivAssign, div_assign, None, Real::ONE);

impl Neg for Real {
    type Output = Real;
    #[inline]
    fn neg(self) -> Real {
        self * -1.0
    }
}

impl Sum for Real {
    fn sum<I: Iterator<Item = Real>>(terms: I) -> Real {
        Real::dot(terms.map(|x| (Real::ONE, x)))
    }
}

impl Product for Real {
    fn product<I: Iterator<Item = Real>>(factors: I) -> Real {
        factors.fold(Real::ONE, Mul::mul)
    }
}
