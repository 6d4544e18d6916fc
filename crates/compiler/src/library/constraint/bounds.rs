//! The constraints that hold number by number: bounds, and offsets with multipliers.

use std::borrow::Cow;

use hmcc_autodiff::{Interval, Real};

use crate::library::Call;
use crate::shape::{Constraint, Shape};
use crate::stop::Result;
use crate::value::{Value, show};

/// The transform of each number of a variable.
pub struct Transforms<'a> {
    affine: bool,
    /// The lower bounds or offsets, and the upper bounds or multipliers.
    parts: [Cow<'a, [Real]>; 2],
}

impl<'a> Transforms<'a> {
    pub fn new(shape: &'a Shape) -> Result<Self> {
        let part = |what, bound: &'a Option<Value>, default: f64| match bound {
            Some(bound) => shape.spread(what, bound),
            None => Ok(vec![default.into()].into()),
        };
        let (lower, upper) = match &shape.constraint {
            Constraint::Affine { offset, multiplier } => {
                let parts = [part("offset", offset, 0.0)?, part("multiplier", multiplier, 1.0)?];
                return Ok(Self { affine: true, parts });
            }
            Constraint::Bounds { lower, upper } => (lower, upper),
            _ => (&None, &None),
        };
        let parts = [
            part("lower bound", lower, f64::NEG_INFINITY)?,
            part("upper bound", upper, f64::INFINITY)?,
        ];
        Ok(Self { affine: false, parts })
    }

    /// Whether these are all known numbers within one known pair of bounds, as most data are.
    pub fn surely_allow(&self, numbers: &[Real]) -> bool {
        let ([lower], [upper]) = (&*self.parts[0], &*self.parts[1]) else { return false };
        let Some((lower, upper)) = lower.known().zip(upper.known()) else { return false };
        numbers.iter().all(|x| x.known().is_some_and(|x| lower <= x && x <= upper))
    }

    pub fn at(&self, place: usize) -> Transform {
        let [a, b] = self.parts.each_ref().map(|part| part[place % part.len()]);
        if self.affine {
            Transform::Affine { offset: a, multiplier: b }
        } else {
            Transform::Bounds { lower: a, upper: b }
        }
    }
}

/// The transform of one number. An infinite bound is no bound.
#[derive(Clone, Copy)]
pub enum Transform {
    Bounds { lower: Real, upper: Real },
    Affine { offset: Real, multiplier: Real },
}

impl Transform {
    /// The constrained number and the log Jacobian.
    pub fn constrain(self, call: &mut Call, u: Real) -> Result<(Real, Real)> {
        self.check(call)?;
        Ok(match self {
            Self::Affine { offset, multiplier } => (offset + multiplier * u, multiplier.ln()),
            Self::Bounds { lower, upper } => {
                let cases = Cases::of(lower, upper);
                let between = || lower + (upper - lower) * u.inv_logit();
                let x = cases.choose(u, || lower + u.exp(), || upper - u.exp(), between);
                (
                    x,
                    cases.choose(
                        Real::ZERO,
                        || u,
                        || u,
                        || (upper - lower).ln() + u - 2.0 * u.softplus(),
                    ),
                )
            }
        })
    }

    pub fn unconstrain(self, call: &mut Call, x: Real) -> Result<Real> {
        self.check(call)?;
        Ok(match self {
            Self::Affine { offset, multiplier } => (x - offset) / multiplier,
            Self::Bounds { lower, upper } => {
                let (above, below) = (|| (x - lower).ln(), || (upper - x).ln());
                Cases::of(lower, upper).choose(x, above, below, || above() - below())
            }
        })
    }

    /// Rejects unless `x` is within the bounds.
    pub fn validate(self, call: &mut Call, x: Real, name: impl Fn() -> String) -> Result<()> {
        let Self::Bounds { lower, upper } = self else { return Ok(()) };
        let message = || {
            let (side, bound) =
                if x.value() > upper.value() { ("most", upper) } else { ("least", lower) };
            let rule = if x == Real::NAN {
                "a number".to_owned()
            } else {
                format!("at {side} {}", show(bound))
            };
            format!("{} is {}, but must be {rule}", name(), show(x))
        };
        let known = Interval::new(
            lower.known().unwrap_or(f64::NEG_INFINITY),
            upper.known().unwrap_or(f64::INFINITY),
        );
        call.require_within(x, known, message)?;
        if lower.known().is_none() {
            call.require_that(lower.less_equal(x), message)?;
        }
        if upper.known().is_none() {
            call.require_that(x.less_equal(upper), message)?;
        }
        Ok(())
    }

    fn check(self, call: &mut Call) -> Result<()> {
        match self {
            Self::Affine { offset, multiplier } => {
                call.require(offset, Interval::FINITE, "the offset")?;
                call.require(multiplier, Interval::POSITIVE_FINITE, "the multiplier")
            }
            Self::Bounds { lower, upper } => {
                call.require_within(upper - lower, Interval::POSITIVE, || {
                    format!(
                        "the lower bound is {}, but must be below the upper bound, {}",
                        show(lower),
                        show(upper)
                    )
                })
            }
        }
    }
}

/// Which bounds are infinite.
#[derive(Clone, Copy)]
struct Cases {
    open_below: Real,
    open_above: Real,
}

impl Cases {
    fn of(lower: Real, upper: Real) -> Self {
        Self {
            open_below: lower.equals(f64::NEG_INFINITY),
            open_above: upper.equals(f64::INFINITY),
        }
    }

    fn choose(
        self,
        free: Real,
        lower: impl Fn() -> Real,
        upper: impl Fn() -> Real,
        both: impl Fn() -> Real,
    ) -> Real {
        self.open_below.branch(
            || self.open_above.branch(|| free, upper),
            || self.open_above.branch(lower, both),
        )
    }
}
