//! Distribution statements and their truncation.

use hmcc_autodiff::{Real, Special};
use hmcc_parser::Span;

use super::Tracer;
use crate::stop::Result;
use crate::typed::{Callee, Expr, Tilde, Truncation};
use crate::value::{Value, show};

impl<'p> Tracer<'p> {
    pub(super) fn tilde(&mut self, tilde: &'p Tilde, span: Span) -> Result<()> {
        let arguments = self.evaluate_all(&tilde.arguments)?;
        let mut terms = self
            .terms(tilde.density, &arguments, span)
            .map_err(|stop| self.blame_arguments(stop, &tilde.arguments, &arguments))?;
        if let Some(truncation) = &tilde.truncation {
            let masses = self.log_masses(truncation, &arguments, span)?;
            if terms.len() == masses.len() {
                terms.iter_mut().zip(masses).for_each(|(term, mass)| *term -= mass);
            } else if let [mass] = masses[..] {
                terms.iter_mut().for_each(|term| *term -= mass);
            }
        }
        let total = match tilde.density {
            Callee::Builtin(builtin) => self.total(&builtin.name, &arguments, terms, span),
            Callee::User(_) => terms[0],
        };
        self.add_to_target(total);
        Ok(())
    }

    /// The log probability between the bounds, for each term or for all alike. An outcome beyond
    /// the bounds rejects the point.
    fn log_masses(
        &mut self,
        truncation: &'p Truncation,
        arguments: &[Value],
        span: Span,
    ) -> Result<Vec<Real>> {
        let mut bound =
            |bound: &'p Option<Expr>| bound.as_ref().map(|bound| self.evaluate(bound)).transpose();
        let (lower, upper) = (bound(&truncation.lower)?, bound(&truncation.upper)?);
        self.enter_truncation(&lower, &upper);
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
        let mut masses = match (&lower, &upper) {
            (None, _) => at(below, &upper)?.unwrap_or_default(),
            (_, None) => at(above, &lower)?.unwrap_or_default(),
            _ => {
                let (to_lower, to_upper) =
                    at(below, &lower)?.zip(at(below, &upper)?).unwrap_or_default();
                let tails = at(above, &lower)?.zip(at(above, &upper)?);
                let mass = |i: usize| {
                    let from_left = || log_difference(to_upper[i], to_lower[i]);
                    let Some((from_lower, from_upper)) = &tails else { return from_left() };
                    // Far to the right both CDFs round to one, while their complements keep their digits.
                    to_lower[i]
                        .greater(from_lower[i])
                        .branch(|| log_difference(from_lower[i], from_upper[i]), from_left)
                };
                (0..to_lower.len()).map(mass).collect()
            }
        };
        // A user's density is one term for all the outcomes, each of which has this mass.
        if matches!(below.or(above), Some(Callee::User(_)))
            && arguments[1..].iter().all(Value::is_scalar)
        {
            masses[0] *= outcomes.len() as f64;
        }
        Ok(masses)
    }
}

/// `log(exp(a) - exp(b))`.
fn log_difference(a: Real, b: Real) -> Real {
    b.equals(f64::NEG_INFINITY).branch(|| a, || a + (-Real::special(Special::Expm1, &[b - a])).ln())
}
