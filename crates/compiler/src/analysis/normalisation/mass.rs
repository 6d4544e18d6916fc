//! The integral of one part's prior over that part, given the other parameters.

use std::f64::consts::{LN_2, TAU};

use hmcc_autodiff::Real;
use hmcc_parser::Span;

use super::priors::{Prior, Priors};
use super::values::Values;
use super::{Flaw, NEGLIGIBLE};
use crate::analysis::families::{self, builtin, has_cdf};
use crate::analysis::space::{Domain, UNBOUNDED};
use crate::shape::Structure;
use crate::trace::Tracer;
use crate::types::Type;
use crate::value::Value;

/// Computes masses from the library's own CDFs.
pub(super) struct Masses<'p>(pub Tracer<'p>);

impl Masses<'_> {
    /// The logarithm of a part's mass, if that can be known.
    pub fn of_part(&mut self, all: &Priors, index: usize, at: &mut Values) -> Result<f64, Flaw> {
        let (part, claims) = (&all.space.parts[index], &all.claims[index][..]);
        let family = |prior: &Prior| all.calls[prior.call].family;
        let log_mass = match (part.domain, claims) {
            (Domain::Whole(structure), _) => Self::of_whole(all, index, structure, at)?,
            (_, [_, _, ..]) => return Err(Flaw::Repeated),
            (Domain::Between(bounds) | Domain::Ranked(_, bounds), []) => {
                let width = at.of(bounds[1]) - at.of(bounds[0]);
                if width.is_finite() { width.ln() } else { return Err(Flaw::Improper) }
            }
            (domain, [prior]) if !has_cdf(family(prior)) => match domain {
                _ if !families::is_unbounded(family(prior)) => return Err(Flaw::Unread),
                Domain::Between(UNBOUNDED) => 0.0,
                Domain::Ranked(..) => return Err(Flaw::Constrained),
                _ => return Err(Flaw::Unread),
            },
            // Of the orders in which like draws can fall, the type keeps one.
            (Domain::Ranked(rank, _), [prior]) if all.is_exchangeable[index] => {
                let bounds = all.space.parts[index - rank].domain.bounds().unwrap_or(UNBOUNDED);
                self.of_number(all, prior, bounds, at)? - (rank as f64 + 1.0).ln()
            }
            (Domain::Between(bounds) | Domain::Ranked(_, bounds), [prior]) => {
                self.of_number(all, prior, bounds, at)?
            }
        };
        if log_mass.is_finite() { Ok(log_mass) } else { Err(Flaw::Unread) }
    }

    fn of_whole(all: &Priors, index: usize, kind: Structure, at: &mut Values) -> Result<f64, Flaw> {
        let (numbers, claims) = (&all.space.parts[index].numbers, &all.claims[index][..]);
        let is_own = |prior: &Prior| {
            prior.outcome == *numbers
                && families::structure(all.calls[prior.call].family) == Some(kind)
        };
        match (kind, claims) {
            (Structure::Simplex, []) => {
                Ok(-(1..numbers.len()).map(|k| (k as f64).ln()).sum::<f64>())
            }
            (Structure::CorrMatrix | Structure::CholeskyFactorCorr, []) => Err(Flaw::Flat),
            (Structure::UnitVector, []) => Err(Flaw::Unread),
            (_, []) => Err(Flaw::Improper),
            (_, [prior]) if is_own(prior) => Ok(0.0),
            _ if claims.iter().any(|prior| is_own(prior)) => Err(Flaw::Repeated),
            // The coordinates are orthonormal, so each dimension that the type takes away leaves
            // behind the normal's density at zero.
            (Structure::SumToZero, [first, ..])
                if all.calls[first.call].truncation.is_none()
                    && all.are_alike(claims.iter().copied())
                    && claims.iter().map(|prior| &prior.outcome[0]).eq(numbers) =>
            {
                let scale = match (all.calls[first.call].family, &at.all(&first.parameters)[..]) {
                    ("std_normal", _) => 1.0,
                    ("normal", &[0.0, scale]) => scale,
                    _ => return Err(Flaw::Constrained),
                };
                let lost = numbers.len() - all.space.parts[index].coordinates;
                Ok(-(lost as f64) * (scale * TAU.sqrt()).ln())
            }
            _ => Err(Flaw::Constrained),
        }
    }

    fn of_number(
        &mut self,
        all: &Priors,
        prior: &Prior,
        bounds: [Real; 2],
        at: &mut Values,
    ) -> Result<f64, Flaw> {
        let call = &all.calls[prior.call];
        let [low, high] = bounds.map(|bound| at.of(bound));
        if call.family == "von_mises" {
            let turns = (high - low) / TAU;
            let is_one_turn = call.truncation.is_none() && (turns - 1.0).abs() < 1e-3 * NEGLIGIBLE;
            return if is_one_turn { Ok(0.0) } else { Err(Flaw::Unread) };
        }
        let [from, to] = call.truncation.unwrap_or(UNBOUNDED).map(|bound| at.of(bound));
        if low <= from && to <= high {
            return Ok(0.0);
        }
        let parameters = at.all(&prior.parameters);
        let mut between = |low, high| self.log_between(call.family, &parameters, low, high);
        Ok(between(low.max(from), high.min(to)) - between(from, to))
    }

    fn log_between(&mut self, family: &str, parameters: &[f64], low: f64, high: f64) -> f64 {
        // A CDF rejects a bound that is beyond the support, and so cuts nothing off.
        let [below, from_low] = self.log_tails(family, parameters, low).unwrap_or(NOTHING_BELOW);
        let [above, to_high] = match self.log_tails(family, parameters, high) {
            Some([to_high, above]) => [above, to_high],
            None => NOTHING_BELOW,
        };
        let difference = |a: f64, b: f64| a + (-(b - a).exp_m1()).ln();
        if below > -LN_2 { difference(from_low, above) } else { difference(to_high, below) }
    }

    /// Whether these parameters are within their domains.
    pub fn accepts(&mut self, family: &str, parameters: &[f64]) -> bool {
        [0.5, f64::MAX].iter().any(|&x| self.log_tails(family, parameters, x).is_some())
    }

    /// The log probabilities below and above `x`, unless it is infinite or the CDF rejects it.
    pub fn log_tails(&mut self, family: &str, parameters: &[f64], x: f64) -> Option<[f64; 2]> {
        x.is_finite().then_some(())?;
        let arguments: Vec<Value> =
            [&[x], parameters].concat().into_iter().map(Value::from).collect();
        let mut call = |suffix: &str| {
            let cdf = builtin(&format!("{family}_{suffix}"))?;
            self.0.apply(cdf, &arguments, &Type::Real, Span::default()).ok()?.real().known()
        };
        let below = call("lcdf").or_else(|| Some(call("cdf")?.ln()))?;
        Some([below, call("lccdf").unwrap_or_else(|| (-below.exp_m1()).ln())])
    }
}

const NOTHING_BELOW: [f64; 2] = [f64::NEG_INFINITY, 0.0];
