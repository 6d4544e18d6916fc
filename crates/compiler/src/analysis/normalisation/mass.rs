//! The integral of one element's prior over that element, given the other parameters.

use std::f64::consts::{LN_2, TAU};

use hmcc_autodiff::{Interval, Real};

use super::priors::Priors;
use super::{Flaw, NEGLIGIBLE};
use crate::analysis::graph::evaluator::Evaluator;
use crate::analysis::graph::{Element, Term, UNBOUNDED};
use crate::library::family::{Form, Support};
use crate::shape::Structure;
use crate::typed::Callee;
use crate::types::Type;

const NOTHING_BELOW: [f64; 2] = [f64::NEG_INFINITY, 0.0];

fn support(term: Term) -> Support {
    term.call.family().map_or(Support::Other, |family| family.support)
}

impl Priors<'_> {
    /// The logarithm of an element's mass, if that can be known.
    pub fn log_mass(
        &self,
        element: &Element,
        bounds: [Real; 2],
        at: &mut Evaluator,
    ) -> Result<f64, Flaw> {
        let numbers = &element.numbers[..];
        let log_factorial = |n: usize| (1..=n).map(|k| (k as f64).ln()).sum::<f64>();
        let all: Vec<Term> = numbers.iter().flat_map(|&x| self.of(x)).copied().collect();
        let form = |term: &Term| (self.graph.distribution_key(*term), term.call.bounds());
        // Each number has one prior, and all have the same.
        let is_exchangeable = numbers.iter().all(|&x| self.of(x).len() == 1)
            && all
                .iter()
                .all(|term| support(*term) == Support::Interval && form(term) == form(&all[0]));
        let is_own = |term: &Term| {
            Some(support(*term)) == element.structure().map(Support::Structure)
                && term.outcome() == numbers
        };
        let log_mass = match (element.structure(), all.first()) {
            _ if self.graph.is_int(element) => self.of_int(numbers[0], bounds, at)?,
            (None, _) => self.of_number(numbers[0], bounds, at)?,
            // K exchangeable draws fall in each of K! orders with the same probability.
            (_, Some(_)) if element.is_ordered() && is_exchangeable => {
                numbers.len() as f64 * self.of_number(numbers[0], bounds, at)?
                    - log_factorial(numbers.len())
            }
            _ if element.is_ordered()
                && all.iter().all(|&term| support(term) == Support::Interval) =>
            {
                let below = std::iter::once(bounds[0]).chain(numbers.iter().copied());
                numbers
                    .iter()
                    .zip(below)
                    .map(|(&x, below)| self.of_number(x, [below, bounds[1]], at))
                    .sum::<Result<_, _>>()?
            }
            (Some(Structure::Simplex), None) => -log_factorial(numbers.len() - 1),
            (Some(Structure::CorrMatrix | Structure::CholeskyFactorCorr), None) => {
                return Err(Flaw::Flat);
            }
            (Some(Structure::UnitVector), None) => return Err(Flaw::Unread),
            (_, None) => return Err(Flaw::Improper),
            (_, Some(first))
                if all.iter().all(|term| term.node() == first.node()) && is_own(first) =>
            {
                0.0
            }
            _ if all.iter().any(is_own) => return Err(Flaw::Repeated),
            // The coordinates are orthonormal, so each dimension that the type takes away leaves
            // behind the normal's density at zero.
            (Some(Structure::SumToZero), Some(&prior))
                if is_exchangeable && prior.call.truncation.is_none() =>
            {
                let scale = match prior.call.family().and_then(|family| family.form) {
                    Some(Form::StandardNormal) => 1.0,
                    Some(Form::Normal) if at.number(prior.argument(1).real()) == 0.0 => {
                        at.number(prior.argument(2).real())
                    }
                    _ => return Err(Flaw::Constrained),
                };
                -((numbers.len() - element.coordinates.len()) as f64) * (scale * TAU.sqrt()).ln()
            }
            _ => return Err(Flaw::Constrained),
        };
        if log_mass.is_finite() { Ok(log_mass) } else { Err(Flaw::Unread) }
    }

    /// The values of an int are few enough to add up.
    fn of_int(&self, x: Real, bounds: [Real; 2], at: &mut Evaluator) -> Result<f64, Flaw> {
        let [low, high] = bounds.map(|bound| at.number(bound));
        let prior = match self.of(x) {
            [] => return Ok((high - low).ln_1p()),
            [prior] if prior.is_discrete() && prior.outcome().len() == 1 => *prior,
            [_] => return Err(Flaw::Unread),
            _ => return Err(Flaw::Repeated),
        };
        let mut arguments: Vec<_> = prior.arguments().iter().map(|one| at.value(one)).collect();
        let term = |value: i32| {
            arguments[0] = value.into();
            at.terms(prior.call, &arguments).ok()?.first().copied()
        };
        let terms: Vec<Real> = (low as i32..=high as i32).filter_map(term).collect();
        Real::log_sum_exp(&terms).known().ok_or(Flaw::Unread)
    }

    fn of_number(&self, x: Real, bounds: [Real; 2], at: &mut Evaluator) -> Result<f64, Flaw> {
        let [low, high] = bounds.map(|bound| at.number(bound));
        let prior = match self.of(x) {
            [] if (high - low).is_finite() => return Ok((high - low).ln()),
            [] => return Err(Flaw::Improper),
            [prior] => *prior,
            _ => return Err(Flaw::Repeated),
        };
        let [from, to] = prior.call.bounds().map(|bound| at.number(bound));
        let is_one_turn = ((high - low) / TAU - 1.0).abs() < 1e-3 * NEGLIGIBLE;
        match support(prior) {
            Support::Unbounded if bounds == UNBOUNDED => Ok(0.0),
            Support::Circle if is_one_turn && prior.call.truncation.is_none() => Ok(0.0),
            Support::Interval if prior.is_discrete() => Err(Flaw::Unread),
            Support::Interval if low <= from && to <= high => Ok(0.0),
            Support::Interval => Ok(log_between(prior, [low.max(from), high.min(to)], at)
                - log_between(prior, [from, to], at)),
            _ => Err(Flaw::Unread),
        }
    }

    /// Where a number with these bounds lies, but for a share of its prior that cannot matter. The
    /// parameters in `at` are NaN, so that a prior's own parameters narrow it only if they are known.
    pub fn range(&self, x: Real, bounds: [Real; 2], at: &mut Evaluator) -> Interval {
        let mut within = Interval::NUMBER;
        let prior =
            self.of(x).first().copied().filter(|&prior| support(prior) == Support::Interval);
        let domain = prior.map(|prior| [prior.domain().low, prior.domain().high].map(Real::new));
        for [low, high] in
            [Some(bounds), prior.map(|prior| prior.call.bounds()), domain].into_iter().flatten()
        {
            within =
                Interval::new(within.low.max(at.number(low)), within.high.min(at.number(high)));
        }
        let Some(prior) =
            prior.filter(|&prior| self.graph.links(prior).parameters.node().is_none())
        else {
            return within;
        };
        let share = 1e-2 * NEGLIGIBLE / self.graph.model.dimension() as f64;
        let least = share.ln() + log_between(prior, [within.low, within.high], at);
        let ends = [within.low.max(f64::MIN), within.high.min(f64::MAX)];
        // Bisection on the scale of `asinh`, which spans all the numbers in a few dozen steps.
        let [low, high] = [0, 1].map(|side| {
            let (mut outer, mut inner) = (ends[side], ends[1 - side]);
            for _ in 0..32 {
                let middle = (0.5
                    * (outer.asinh().clamp(-700.0, 700.0) + inner.asinh().clamp(-700.0, 700.0)))
                .sinh();
                let is_negligible =
                    log_tails(prior, middle, at).is_some_and(|tails| tails[side] < least);
                *(if is_negligible { &mut outer } else { &mut inner }) = middle;
            }
            outer
        });
        Interval::new(low.max(within.low), high.min(within.high))
    }
}

fn log_between(prior: Term, [low, high]: [f64; 2], at: &mut Evaluator) -> f64 {
    // A CDF rejects a bound that is beyond the support, and so cuts nothing off.
    let [below, from_low] = log_tails(prior, low, at).unwrap_or(NOTHING_BELOW);
    let [above, to_high] =
        log_tails(prior, high, at).map_or(NOTHING_BELOW, |[below, above]| [above, below]);
    let difference = |a: f64, b: f64| a + (-(b - a).exp_m1()).ln();
    if below > -LN_2 { difference(from_low, above) } else { difference(to_high, below) }
}

/// The log probabilities below and above `x`, unless it is infinite or the CDF rejects it.
fn log_tails(prior: Term, x: f64, at: &mut Evaluator) -> Option<[f64; 2]> {
    let mut arguments: Vec<_> = prior.arguments().iter().map(|one| at.value(one)).collect();
    arguments[0] = Some(x).filter(|x| x.abs() < f64::MAX)?.into();
    let mut call = |suffix: &str| {
        let cdf = Callee::Builtin(prior.call.family()?.sibling(suffix)?);
        at.tracer.apply(cdf, &arguments, &Type::Real, prior.call.span).ok()?.real().known()
    };
    let below = call("lcdf").or_else(|| Some(call("cdf")?.ln()))?;
    Some([below, call("lccdf").unwrap_or_else(|| (-below.exp_m1()).ln())])
}
