//! Distribution statements and their truncation.

use hmcc_autodiff::Real;
use hmcc_parser::Span;

use super::{Invocation, Tracer};
use crate::library::scalar::math::log_diff_exp;
use crate::stop::Result;
use crate::typed::{Callee, Expr, Tilde, Truncation};
use crate::types::Type;
use crate::value::{Value, show};

/// A [`Truncation`] with its bounds evaluated.
#[derive(Clone, Debug)]
pub struct Truncated {
    pub lower: Option<Value>,
    pub upper: Option<Value>,
    pub lcdf: Option<Callee>,
    pub lccdf: Option<Callee>,
    pub discrete: bool,
}

impl Truncated {
    pub fn substitute(&self, f: &mut impl FnMut(Real) -> Real) -> Self {
        let mut bound = |bound: &Option<Value>| bound.as_ref().map(|bound| bound.substitute(f));
        Self { lower: bound(&self.lower), upper: bound(&self.upper), ..*self }
    }
}

/// The value of a density or a log CDF that has these pointwise terms.
pub fn total(terms: &[Real]) -> Real {
    if let [only] = *terms { only } else { terms.iter().copied().sum() }
}

impl<'p> Tracer<'p> {
    pub(super) fn tilde(&mut self, tilde: &'p Tilde, span: Span) -> Result<()> {
        let (callee, expressions) = (tilde.density, &tilde.arguments[..]);
        let arguments = &self.evaluate_all(expressions)?[..];
        let truncation = tilde.truncation.as_ref().map(|one| self.truncated(one)).transpose()?;
        let (truncation, ty, unseen) = (truncation.as_ref(), &Type::Real, self.watchers.len());
        let total = self
            .perform(&Invocation { callee, expressions, arguments, truncation, ty, span, unseen })
            .map_err(|stop| self.blame_arguments(stop, expressions, arguments))?;
        self.add_to_target(Some(span), total.real());
        Ok(())
    }

    fn truncated(&mut self, truncation: &'p Truncation) -> Result<Truncated> {
        let &Truncation { ref lower, ref upper, lcdf, lccdf, discrete } = truncation;
        let mut bound =
            |bound: &'p Option<Expr>| bound.as_ref().map(|bound| self.evaluate(bound)).transpose();
        Ok(Truncated { lower: bound(lower)?, upper: bound(upper)?, lcdf, lccdf, discrete })
    }

    /// The pointwise terms of a density, truncation included.
    pub fn density(
        &mut self,
        callee: Callee,
        arguments: &[Value],
        truncation: Option<&Truncated>,
        span: Span,
    ) -> Result<Vec<Real>> {
        let mut terms = self.terms(callee, arguments, span)?;
        if let Some(truncation) = truncation {
            let mut masses = self.log_masses(truncation, arguments, span)?;
            // A user's density is one term for all the outcomes, each of which has this mass.
            if matches!(callee, Callee::User(_)) && arguments[1..].iter().all(Value::is_scalar) {
                masses.iter_mut().for_each(|mass| *mass *= arguments[0].reals().len() as f64);
            }
            if terms.len() == masses.len() {
                terms.iter_mut().zip(masses).for_each(|(term, mass)| *term -= mass);
            } else if let [mass] = masses[..] {
                terms.iter_mut().for_each(|term| *term -= mass);
            }
        }
        Ok(terms)
    }

    /// The log probability between the bounds, for each term or for all alike. An outcome beyond
    /// the bounds rejects the point.
    pub fn log_masses(
        &mut self,
        truncation: &Truncated,
        arguments: &[Value],
        span: Span,
    ) -> Result<Vec<Real>> {
        let (lower, upper) = (truncation.lower.clone(), truncation.upper.clone());
        let outcomes = arguments[0].reals();
        self.library(span, |call| {
            for &y in outcomes.iter() {
                let beyond = |side, bound| {
                    format!(
                        "the outcome {} is {side} the truncation bound {}",
                        show(y),
                        show(bound)
                    )
                };
                if let Some(lower) = lower.as_ref().map(Value::real) {
                    call.require_that(lower.less_equal(y), || beyond("below", lower))?;
                }
                if let Some(upper) = upper.as_ref().map(Value::real) {
                    call.require_that(y.less_equal(upper), || beyond("above", upper))?;
                }
            }
            Ok(())
        })?;

        let lower =
            lower.map(
                |lower| if truncation.discrete { Value::int_of(lower.real() - 1.0) } else { lower },
            );
        let mut at = |cdf: Option<Callee>, bound: &Option<Value>| {
            let call = |(cdf, bound): (Callee, Value)| {
                self.terms(cdf, &[&[bound], &arguments[1..]].concat(), span)
            };
            cdf.zip(bound.clone()).map(call).transpose()
        };
        let (below, above) = (truncation.lcdf, truncation.lccdf);
        Ok(match (&lower, &upper) {
            (None, _) => at(below, &upper)?.unwrap_or_default(),
            (_, None) => at(above, &lower)?.unwrap_or_default(),
            _ => {
                let (to_lower, to_upper) =
                    at(below, &lower)?.zip(at(below, &upper)?).unwrap_or_default();
                let tails = at(above, &lower)?.zip(at(above, &upper)?);
                let mass = |i: usize| {
                    let from_left = || log_diff_exp(to_upper[i], to_lower[i]);
                    let Some((from_lower, from_upper)) = &tails else { return from_left() };
                    // Far to the right both CDFs round to one, while their complements keep their digits.
                    to_lower[i]
                        .greater(from_lower[i])
                        .branch(|| log_diff_exp(from_lower[i], from_upper[i]), from_left)
                };
                (0..to_lower.len()).map(mass).collect()
            }
        })
    }
}
