//! Integrals over one variable, by the double exponential rules of Takahasi and Mori, 1974.

use std::f64::consts::FRAC_PI_2;

use super::problem::Problem;
use super::system::{Evaluator, System, all_finite};
use crate::Real;

/// The rules sum over `t` up to this far from zero, where their weights leave the floating-point range.
const REACH: f64 = 6.0;
/// The spacing in `t` is halved at least and at most this often.
const LEAST_LEVELS: i32 = 3;
const MOST_LEVELS: i32 = 14;
/// A function that is zero at every node may have a narrow peak between them, and is searched this far.
const LEVELS_FOR_ZERO: i32 = 9;

/// The integral from `lower` to `upper`, which are in order and may be infinite. Its error, and that
/// of each derivative, is held to `tolerance` times the integral of the absolute value.
///
/// The inputs of `system` are `parameters`, in which it is differentiated, then the variable, then
/// the nearer limit less the variable. As in Stan, a range is split at zero, which is then a limit.
pub fn integrate(
    system: System,
    lower: Real,
    upper: Real,
    parameters: &[Real],
    tolerance: f64,
) -> Result<Real, String> {
    let inputs = [parameters, &[lower, upper]].concat();
    let varied =
        (0..inputs.len()).filter(|&i| i < parameters.len() || inputs[i].node().is_some()).collect();
    Ok(Integral { system, parameters: parameters.len(), varied, tolerance }.apply(&inputs)?[0])
}

/// The inputs are the parameters and then the limits.
#[derive(Debug)]
struct Integral {
    system: System,
    parameters: usize,
    varied: Vec<usize>,
    tolerance: f64,
}

/// The progress of one integral: that of the function, or of one of its derivatives.
#[derive(Clone, Copy, Default)]
struct Tally {
    sum: f64,
    absolute_sum: f64,
    /// The estimate at twice the spacing.
    coarser: f64,
    /// The outermost term on each side, which stands for what lies beyond.
    edges: [f64; 2],
}

/// How far the sum goes on one side of zero.
#[derive(Clone, Copy)]
struct Side {
    outermost: f64,
    /// The nearest `t` at which the function failed. Far out that is usual and does no harm.
    failure: f64,
}

impl Problem for Integral {
    type Memory = Vec<Tally>;

    fn system(&self) -> &System {
        &self.system
    }

    fn size(&self) -> (usize, usize) {
        (1, self.varied.len())
    }

    fn input(&self, _: usize, k: usize) -> usize {
        self.varied[k]
    }

    fn solve(
        &self,
        inputs: &[f64],
        solution: &mut [f64],
        partials: &mut [f64],
        evaluator: &mut Evaluator,
        tallies: &mut Vec<Tally>,
    ) -> Result<(), String> {
        inputs.clone_into(&mut evaluator.inputs);
        let (lower, upper) = (inputs[self.parameters], inputs[self.parameters + 1]);
        solution[0] = 0.0;
        partials.fill(0.0);
        let middle = 0f64.max(lower).min(upper);
        for limits in [[lower, middle], [middle, upper]].into_iter().filter(|[a, b]| a < b) {
            tallies.clear();
            tallies.resize(
                if partials.is_empty() { 1 } else { 1 + self.system.entries.len() },
                Tally::default(),
            );
            self.refine(limits, evaluator, tallies)?;
            solution[0] += tallies[0].coarser;
            self.system
                .entries
                .iter()
                .zip(&tallies[1..])
                .for_each(|(&(_, input), tally)| partials[input] += tally.coarser);
        }
        for (partial, &input) in partials.iter_mut().zip(&self.varied).skip(self.parameters) {
            if inputs[input].is_finite() {
                let value = self
                    .at(evaluator, inputs[input], 0.0, false)
                    .map_or(f64::NAN, |results| results[0]);
                *partial = if input == self.parameters { -value } else { value };
            }
        }
        Ok(())
    }
}

impl Integral {
    fn at<'a>(
        &self,
        evaluator: &'a mut Evaluator,
        x: f64,
        complement: f64,
        slopes: bool,
    ) -> Option<&'a [f64]> {
        evaluator.inputs[self.parameters..].copy_from_slice(&[x, complement]);
        // Where the function has underflowed, its derivatives count as zero whatever they are.
        self.system
            .evaluate(evaluator, slopes)
            .filter(|results| results[0] == 0.0 || all_finite(results))
    }

    /// Halves the spacing until every tally has settled on its `coarser`.
    fn refine(
        &self,
        limits: [f64; 2],
        evaluator: &mut Evaluator,
        tallies: &mut [Tally],
    ) -> Result<(), String> {
        let mut sides = [Side { outermost: 0.0, failure: f64::INFINITY }; 2];
        for level in 0..=MOST_LEVELS {
            let spacing = 0.5f64.powi(level);
            for (side, Side { outermost, failure }) in sides.iter_mut().enumerate() {
                let (first, stride) = if level == 0 { (side, 1) } else { (1, 2) };
                for t in (first..)
                    .step_by(stride)
                    .map(|k| k as f64 * spacing)
                    .take_while(|&t| t <= REACH)
                {
                    if t >= *failure {
                        break;
                    }
                    let (x, complement, weight) = node(limits, t, side);
                    let Some(results) = self.at(evaluator, x, complement, tallies.len() > 1) else {
                        if t <= *outermost {
                            return Err(self.failure(evaluator));
                        }
                        *failure = t;
                        break;
                    };
                    for (tally, &result) in tallies.iter_mut().zip(results) {
                        let term = if result.is_finite() { weight * result } else { 0.0 };
                        (tally.sum, tally.absolute_sum) =
                            (tally.sum + term, tally.absolute_sum + term.abs());
                        tally.edges[side] =
                            if t >= *outermost { term.abs() } else { tally.edges[side] };
                    }
                    *outermost = outermost.max(t);
                }
            }
            let mut settled =
                level >= if tallies[0].absolute_sum > 0.0 { LEAST_LEVELS } else { LEVELS_FOR_ZERO };
            for tally in tallies.iter_mut() {
                let error =
                    (tally.sum - tally.coarser / spacing).abs() + tally.edges[0] + tally.edges[1];
                settled &= error.is_finite()
                    && error <= self.tolerance * tally.absolute_sum + f64::MIN_POSITIVE;
                tally.coarser = tally.sum * spacing;
            }
            if settled {
                return Ok(());
            }
        }
        let cut_short = (0..2).find(|&side| {
            sides[side].failure.is_finite()
                && tallies[0].edges[side] > self.tolerance * tallies[0].absolute_sum
        });
        let Some(side) = cut_short else {
            let [lower, upper] = limits;
            return Err(format!(
                "the integral from {lower} to {upper} does not settle to a relative error of {:e}",
                self.tolerance
            ));
        };
        let (x, complement, _) = node(limits, sides[side].failure, side);
        evaluator.inputs[self.parameters..].copy_from_slice(&[x, complement]);
        Err(self.failure(evaluator))
    }

    fn failure(&self, evaluator: &Evaluator) -> String {
        let reason = self.system.fault(&evaluator.inputs).unwrap_or_default();
        format!("the integrand fails at {}: {reason}", evaluator.inputs[self.parameters])
    }
}

/// The variable, the nearer finite limit less the variable, and the weight, at `t` toward the
/// limit `side`. At least one limit is finite.
fn node(limits: [f64; 2], t: f64, side: usize) -> (f64, f64, f64) {
    let (u, speed) = (FRAC_PI_2 * t.sinh(), FRAC_PI_2 * t.cosh());
    let (near, distance, weight) = match limits.iter().position(|limit| limit.is_infinite()) {
        Some(open) => {
            let distance = if side == open { u } else { -u }.exp();
            (1 - open, distance, distance * speed)
        }
        None => {
            let share = (1.0 + (2.0 * u).exp()).recip();
            let distance = (limits[1] - limits[0]) * share;
            (side, distance, 2.0 * speed * distance * (1.0 - share))
        }
    };
    let complement = if near == 0 { -distance } else { distance };
    (limits[near] - complement, complement, weight)
}
