//! The distribution of one term, and draws from it once its arguments are known numbers.

use std::borrow::Cow;

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rand::RngExt;
use rand::distr::Open01;

use super::{FactorGraph, Term};
use crate::library::LIBRARY;
use crate::library::family::Conversion;
use crate::stop::{Result, Stop};
use crate::trace::{Tracer, Truncated, draw};
use crate::typed::Callee;
use crate::types::Type;
use crate::value::Value;

/// How often a draw may fall outside its bounds before something else is done.
pub const ATTEMPTS: usize = 20;

#[derive(Clone, Debug)]
pub struct Distribution {
    pub generator: Callee,
    pub convert: Option<Conversion>,
    /// The outcome, of which only the sizes count unless its total is fixed, and then the parameters.
    pub arguments: Vec<Value>,
    pub truncation: Option<Truncated>,
    pub span: Span,
}

pub fn number(x: Real) -> f64 {
    x.known().unwrap_or(f64::NAN)
}

pub fn uniform(tracer: &mut Tracer) -> f64 {
    number(draw(tracer.next_stream(), &[], |rng, _| rng.sample(Open01)))
}

impl FactorGraph {
    /// The function of a term's distribution with this suffix. A user's takes the same parameters.
    pub(in crate::analysis) fn sibling(&self, term: Term, suffix: &str) -> Option<Callee> {
        let Callee::User(index) = term.call.callee else {
            return term.call.family()?.sibling(suffix).map(Callee::Builtin);
        };
        let (functions, name) = (
            &self.model.program().typed().functions,
            format!("{}_{suffix}", self.family_name(term)),
        );
        let arguments = &functions[index].arguments[usize::from(suffix == "rng")..];
        functions
            .iter()
            .position(|one| one.name == name && one.arguments == arguments)
            .map(Callee::User)
    }

    /// There is none if the term has no generator.
    pub(in crate::analysis) fn distribution(&self, term: Term) -> Option<Distribution> {
        let (family, mut arguments) = (term.call.family(), term.arguments());
        let (generator, convert) = match family.and_then(|family| family.drawn_as) {
            Some((name, convert)) => {
                (Callee::Builtin(LIBRARY.named(&format!("{name}_rng")).next()?), Some(convert))
            }
            None => (self.sibling(term, "rng")?, None),
        };
        if !family.is_some_and(|family| family.has_fixed_total) {
            arguments[0] = arguments[0].substitute(&mut |_| Real::ZERO);
        }
        let truncation = term.call.truncation.clone();
        let is_drawn = truncation.is_none() || arguments[0].is_scalar();
        is_drawn.then_some(Distribution {
            generator,
            convert,
            arguments,
            truncation,
            span: term.call.span,
        })
    }
}

impl Distribution {
    pub fn substitute(&self, f: &mut impl FnMut(Real) -> Real) -> Self {
        Self {
            arguments: self.arguments.iter().map(|one| one.substitute(f)).collect(),
            truncation: self.truncation.as_ref().map(|one| one.substitute(f)),
            ..*self
        }
    }

    /// The arguments of the generator.
    pub fn parameters(&self) -> Cow<'_, [Value]> {
        self.convert.map_or(self.arguments[1..].into(), |convert| convert(&self.arguments).into())
    }

    /// A draw within the truncation and not below `least`, unless a few attempts give none.
    pub fn attempt(&self, tracer: &mut Tracer, least: f64) -> Result<Option<Vec<f64>>> {
        let arguments = self.parameters();
        let [lower, upper] = self.ends();
        let (lower, upper) = (lower.unwrap_or(least).max(least), upper.unwrap_or(f64::INFINITY));
        for _ in 0..ATTEMPTS {
            let drawn = tracer.apply(self.generator, &arguments, &Type::Real, self.span)?;
            let drawn: Vec<f64> = drawn.reals().iter().copied().map(number).collect();
            if drawn.len() != self.arguments[0].reals().len() {
                return Err(Stop::fault(
                    "the generator's draw does not have the size of the outcome",
                ));
            } else if !drawn.iter().any(|&x| x < lower || x > upper) {
                return Ok(Some(drawn));
            }
        }
        Ok(None)
    }

    /// A draw, however little mass the truncation leaves.
    pub fn draw(&self, tracer: &mut Tracer) -> Result<Vec<f64>> {
        self.attempt(tracer, f64::NEG_INFINITY)?.map_or_else(|| Ok(vec![self.invert(tracer)?]), Ok)
    }

    pub fn ends(&self) -> [Option<f64>; 2] {
        let Some(Truncated { lower, upper, .. }) = &self.truncation else { return [None; 2] };
        [lower, upper].map(|bound| bound.as_ref().map(|bound| number(bound.real())))
    }

    /// The log probability between two ends, by the CDFs of the truncation.
    pub fn log_mass(&self, tracer: &mut Tracer, [lower, upper]: [Option<f64>; 2]) -> Result<f64> {
        let Some(truncation) = &self.truncation else { return Ok(0.0) };
        let scalar = |y: f64| if truncation.discrete { Value::Int(y as i32) } else { y.into() };
        let part =
            Truncated { lower: lower.map(scalar), upper: upper.map(scalar), ..truncation.clone() };
        let arguments =
            [&[scalar(lower.or(upper).unwrap_or_default())], &self.arguments[1..]].concat();
        Ok(tracer
            .log_masses(&part, &arguments, self.span)?
            .first()
            .map_or(f64::NAN, |&x| number(x)))
    }

    /// Draws from a truncated distribution by bisection.
    fn invert(&self, tracer: &mut Tracer) -> Result<f64> {
        let is_discrete = self.truncation.as_ref().is_some_and(|one| one.discrete);
        let [lower, upper] = self.ends();
        let wanted = uniform(tracer).ln() + self.log_mass(tracer, [lower, upper])?;
        if !wanted.is_finite() {
            return Err(Stop::reject("the truncation leaves no probability to draw from"));
        }
        // The draw is the last point from which the wanted mass reaches to the upper bound, or, with
        // no lower bound, the first up to which it lies. A user's family may have only that one CDF.
        let (start, sign) = lower.map_or((upper.unwrap_or_default(), -1.0), |lower| (lower, 1.0));
        let mut is_short_of_draw = |distance: f64| {
            let y = Some(start + sign * distance);
            let ends = if lower.is_some() { [y, upper] } else { [None, y] };
            self.log_mass(tracer, ends).is_ok_and(|mass| mass >= wanted)
        };
        let farthest = if is_discrete { f64::from(i32::MAX) } else { f64::MAX / 4.0 };
        let (mut near, mut far) = (0.0, 1.0);
        while far < farthest && is_short_of_draw(far) {
            (near, far) = (far, 2.0 * far);
        }
        loop {
            let middle =
                if is_discrete { (0.5 * (near + far)).floor() } else { 0.5 * (near + far) };
            if middle <= near || far - near <= 1e-13 * far {
                return Ok(start + sign * near);
            }
            *(if is_short_of_draw(middle) { &mut near } else { &mut far }) = middle;
        }
    }
}
