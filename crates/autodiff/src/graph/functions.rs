//! Comparisons and elementary functions of a [`Real`].

use super::{Op, Real};

impl Real {
    /// One if `self < other`, else zero.
    pub fn less(self, other: impl Into<Real>) -> Real {
        Self::apply(Op::Less, [self, other.into()])
    }

    /// One if `self <= other`, else zero.
    pub fn less_equal(self, other: impl Into<Real>) -> Real {
        Self::apply(Op::LessEqual, [self, other.into()])
    }

    /// One if `self > other`, else zero.
    pub fn greater(self, other: impl Into<Real>) -> Real {
        other.into().less(self)
    }

    /// One if `self >= other`, else zero.
    pub fn greater_equal(self, other: impl Into<Real>) -> Real {
        other.into().less_equal(self)
    }

    /// One if the two are equal as numbers, else zero.
    pub fn equals(self, other: impl Into<Real>) -> Real {
        Self::apply(Op::Equal, [self, other.into()])
    }

    /// `self * self`.
    pub fn square(self) -> Real {
        self * self
    }

    /// `1 / self`.
    pub fn recip(self) -> Real {
        1.0 / self
    }

    /// The square root.
    pub fn sqrt(self) -> Real {
        Self::apply(Op::Sqrt, [self])
    }

    /// `e` to this power.
    pub fn exp(self) -> Real {
        Self::apply(Op::Exp, [self])
    }

    /// The natural logarithm.
    pub fn ln(self) -> Real {
        Self::apply(Op::Log, [self])
    }

    /// `ln(1 + self)`.
    pub fn ln_1p(self) -> Real {
        Self::apply(Op::Log1p, [self])
    }

    /// The absolute value.
    pub fn abs(self) -> Real {
        Self::apply(Op::Abs, [self])
    }

    /// `self` to the power `exponent`.
    pub fn pow(self, exponent: impl Into<Real>) -> Real {
        let exponent = exponent.into();
        match (self.known(), exponent.known()) {
            (None, Some(0.0)) => Real::ONE,
            (None, Some(1.0)) => self,
            (None, Some(2.0)) => self.square(),
            (None, Some(3.0)) => self.square() * self,
            (None, Some(4.0)) => self.square().square(),
            (None, Some(0.5)) => self.sqrt(),
            (None, Some(-1.0)) => self.recip(),
            (None, Some(-2.0)) => self.square().recip(),
            _ => Self::apply(Op::Pow, [self, exponent]),
        }
    }

    /// `ln(exp(self) + exp(other))`, without overflow.
    pub fn ln_add_exp(self, other: impl Into<Real>) -> Real {
        Self::apply(Op::LogSumExp, [self, other.into()])
    }

    /// `ln(1 + exp(self))`, without overflow.
    pub fn softplus(self) -> Real {
        self.ln_add_exp(0.0)
    }

    /// The logistic function, `1 / (1 + exp(-self))`.
    pub fn inv_logit(self) -> Real {
        Self::apply(Op::Softmax2, [self, Real::ZERO])
    }

    /// A finite number near the largest of `xs`, with no derivative: what to subtract before `exp`
    /// in an expression that does not depend on the shift.
    pub fn log_sum_exp_shift(xs: &[Real]) -> Real {
        let mut level = xs.to_vec();
        loop {
            // Pairing each with the one half a list away keeps the operands of a batch contiguous.
            let half = level.len().div_ceil(2);
            for i in 0..half {
                level[i] = Self::apply(
                    Op::LogSumExpShift,
                    [level[i], level[(i + half).min(level.len() - 1)]],
                );
            }
            level.truncate(half);
            if half <= 1 {
                return level.first().copied().unwrap_or_default();
            }
        }
    }

    /// The logarithm of the sum of the exponentials of `xs`, without overflow.
    pub fn log_sum_exp(xs: &[Real]) -> Real {
        match *xs {
            [only] => only,
            [a, b] => a.ln_add_exp(b),
            _ => {
                let shift = Self::log_sum_exp_shift(xs);
                shift + xs.iter().map(|&x| (x - shift).exp()).sum::<Real>().ln()
            }
        }
    }
}
