//! Integrals over one variable, by the double exponential rules of Takahasi and Mori, 1974.
//!
//! The rules need a smooth function, so a range is split where the function branches on the variable.

use std::f64::consts::FRAC_PI_2;

use super::problem::Problem;
use super::switches::{Inputs, Switch, Switching};
use super::system::{Evaluator, System, all_finite};
use crate::graph::Real;
use crate::linalg::slices::add_multiple;

/// The rules for a finite and an infinite range sum over `t` up to this far from zero, where their
/// nodes leave the floating-point range.
const LARGEST_T: [f64; 2] = [6.0, 6.75];
/// Past this `t`, a function that falls to zero is taken to have overflowed on the way.
const EXTREME_T: f64 = 5.0;
/// The spacing in `t` is halved at least and at most this often.
const LEAST_LEVELS: i32 = 3;
const MOST_LEVELS: i32 = 14;
/// A function that is zero at every node may have a narrow peak between them, and is searched this far.
const LEVELS_FOR_ZERO: i32 = 9;
/// A function that branches more often than this is integrated in one piece.
const MOST_SWITCHES: usize = 1000;

/// The integral from `lower` to `upper`, which are in order and may be infinite. Its error, and that
/// of each derivative, is held to `tolerance` times the integral of the absolute value.
///
/// The inputs of `system` are `parameters`, in which it is differentiated, then the nearer limit
/// less the variable, then the variable. As in Stan, a range is split at zero, which is then a limit.
pub fn integrate(
    mut system: System,
    lower: Real,
    upper: Real,
    parameters: &[Real],
    tolerance: f64,
) -> Result<Real, String> {
    let inputs = [parameters, &[lower, upper]].concat();
    let varied =
        (0..inputs.len()).filter(|&i| i < parameters.len() || inputs[i].node().is_some()).collect();
    let parameters = parameters.len();
    let layout = Inputs { parameters: 0..parameters, state: parameters..parameters + 1 };
    let switching = Switching::new(&mut system, layout, [lower, upper], MOST_SWITCHES).ok();
    Ok(Integral { system, switching, parameters, varied, tolerance }.apply(&inputs)?[0])
}

/// The inputs are the parameters and then the limits.
#[derive(Debug)]
struct Integral {
    system: System,
    /// Where the switches cannot be found, the estimate of the error must show them.
    switching: Option<Switching>,
    parameters: usize,
    varied: Vec<usize>,
    tolerance: f64,
}

/// The progress of one integral: that of the function, or of one of its derivatives.
#[derive(Clone, Copy, Default)]
struct Estimate {
    sum: f64,
    absolute_sum: f64,
    /// The estimate at twice the spacing.
    coarser: f64,
    /// On each side, the size of the outermost term, and of those at whole `t`.
    edges: [f64; 2],
    whole: [[f64; 7]; 2],
}

impl Estimate {
    /// The integral beyond the term at `outermost`. The terms fall ever faster, so the rate at which
    /// they have fallen so far bounds it.
    fn tail(&self, side: usize, outermost: f64) -> f64 {
        let (edge, inner) = (self.edges[side], (outermost - 0.5).max(0.0).floor());
        let rate = (self.whole[side][inner as usize] / edge).ln() / (outermost - inner);
        edge / rate.max(1.0)
    }
}

/// A range over which the function is smooth.
#[derive(Clone, Copy)]
struct Piece {
    limits: [f64; 2],
    /// The part of it in which the function surely has its form.
    inside: [f64; 2],
    /// The range that it was cut from, to whose limits the integrand's complement refers.
    whole: [f64; 2],
}

/// A range in pieces between the switches that lie within it.
fn pieces(whole: [f64; 2], switches: &[Switch]) -> impl Iterator<Item = Piece> {
    let within =
        move |one: &&Switch| one.is_crossing() && whole[0] < one.before && one.after < whole[1];
    let cuts = switches.iter().filter(within).map(|one| [one.before, one.time, one.after]);
    let mut from = [whole[0]; 3];
    cuts.chain([[whole[1]; 3]]).map(move |to| {
        let from = std::mem::replace(&mut from, to);
        Piece { limits: [from[1], to[1]], inside: [from[2], to[0]], whole }
    })
}

/// How far the sum goes on one side of zero.
#[derive(Clone, Copy)]
struct Side {
    outermost: f64,
    /// The nearest `t` at which the function failed. Far out that is usual and does no harm.
    failure: f64,
}

impl Problem for Integral {
    type Memory = Vec<Estimate>;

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
        estimates: &mut Vec<Estimate>,
    ) -> Result<(), String> {
        inputs.clone_into(&mut evaluator.inputs);
        let (lower, upper) = (inputs[self.parameters], inputs[self.parameters + 1]);
        solution[0] = 0.0;
        partials.fill(0.0);
        let switches = (self.switching.as_ref())
            .and_then(|all| all.find(&self.system, &mut evaluator.inputs, [lower, upper]).ok())
            .map(|(switches, _)| switches)
            .unwrap_or_default();
        let middle = 0f64.max(lower).min(upper);
        let halves = [[lower, middle], [middle, upper]].into_iter().filter(|[a, b]| a < b);
        for piece in halves.flat_map(|half| pieces(half, &switches)) {
            estimates.clear();
            estimates.resize(
                if partials.is_empty() { 1 } else { 1 + self.system.entries.len() },
                Estimate::default(),
            );
            self.refine(piece, evaluator, estimates)?;
            solution[0] += estimates[0].coarser;
            self.system
                .entries
                .iter()
                .zip(&estimates[1..])
                .for_each(|(&(_, input), estimate)| partials[input] += estimate.coarser);
        }
        let mut value =
            |x, complement| self.at(evaluator, x, complement, false).map_or(f64::NAN, |all| all[0]);
        // A jump that moves with a parameter adds its height times its speed to that derivative.
        for switch in switches.iter().filter(|one| lower < one.before && one.after < upper) {
            if let Some(gradient) = switch.movement().filter(|_| !partials.is_empty()) {
                let half = if switch.time < middle { [lower, middle] } else { [middle, upper] };
                let complement = complement_in(half, switch.time);
                let jump = value(switch.before, complement) - value(switch.after, complement);
                add_multiple(partials, jump, gradient);
            }
        }
        for (partial, &input) in partials.iter_mut().zip(&self.varied).skip(self.parameters) {
            if inputs[input].is_finite() {
                let value = value(inputs[input], 0.0);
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
        with_jacobian: bool,
    ) -> Option<&'a [f64]> {
        evaluator.inputs[self.parameters..].copy_from_slice(&[complement, x]);
        // Where the function has underflowed, its derivatives count as zero whatever they are.
        self.system
            .evaluate(evaluator, with_jacobian)
            .filter(|results| results[0] == 0.0 || all_finite(results))
    }

    /// Halves the spacing until every estimate has settled on its `coarser`.
    fn refine(
        &self,
        piece: Piece,
        evaluator: &mut Evaluator,
        estimates: &mut [Estimate],
    ) -> Result<(), String> {
        let mut sides = [Side { outermost: 0.0, failure: f64::INFINITY }; 2];
        let largest_t =
            LARGEST_T[usize::from(piece.limits.iter().any(|limit| limit.is_infinite()))];
        for level in 0..=MOST_LEVELS {
            let spacing = 0.5f64.powi(level);
            for (side, Side { outermost, failure }) in sides.iter_mut().enumerate() {
                let (first, stride) = if level == 0 { (side, 1) } else { (1, 2) };
                for t in (first..)
                    .step_by(stride)
                    .map(|k| k as f64 * spacing)
                    .take_while(|&t| t <= largest_t)
                {
                    if t >= *failure {
                        break;
                    }
                    let (x, complement, weight) = piece.node(t, side);
                    if x < piece.inside[0] || x > piece.inside[1] {
                        break;
                    }
                    let Some(results) = self.at(evaluator, x, complement, estimates.len() > 1)
                    else {
                        if t <= *outermost {
                            return Err(self.failure(evaluator));
                        }
                        *failure = t;
                        break;
                    };
                    let is_edge = t >= *outermost && (t <= EXTREME_T || results[0] != 0.0);
                    for (estimate, &result) in estimates.iter_mut().zip(results) {
                        let term = if result.is_finite() { weight * result } else { 0.0 };
                        (estimate.sum, estimate.absolute_sum) =
                            (estimate.sum + term, estimate.absolute_sum + term.abs());
                        if is_edge {
                            estimate.edges[side] = term.abs();
                        }
                        if level == 0 {
                            estimate.whole[side][t as usize] = term.abs();
                        }
                    }
                    if is_edge {
                        *outermost = t;
                    }
                }
            }
            let mut settled = level
                >= if estimates[0].absolute_sum > 0.0 { LEAST_LEVELS } else { LEVELS_FOR_ZERO };
            for estimate in estimates.iter_mut() {
                let tails =
                    estimate.tail(0, sides[0].outermost) + estimate.tail(1, sides[1].outermost);
                let error = (estimate.sum * spacing - estimate.coarser).abs() + tails;
                settled &= error.is_finite()
                    && error
                        <= self.tolerance * estimate.absolute_sum * spacing + f64::MIN_POSITIVE;
                estimate.coarser = estimate.sum * spacing;
            }
            if settled {
                return Ok(());
            }
        }
        let cut_short = (0..2).find(|&side| {
            sides[side].failure.is_finite()
                && 2.0 * estimates[0].tail(side, sides[side].outermost)
                    > self.tolerance * estimates[0].absolute_sum * 0.5f64.powi(MOST_LEVELS)
        });
        let Some(side) = cut_short else {
            let [lower, upper] = piece.limits;
            return Err(format!(
                "the integral from {lower} to {upper} does not settle to a relative error of {:e}",
                self.tolerance
            ));
        };
        let (x, complement, _) = piece.node(sides[side].failure, side);
        evaluator.inputs[self.parameters..].copy_from_slice(&[complement, x]);
        Err(self.failure(evaluator))
    }

    fn failure(&self, evaluator: &Evaluator) -> String {
        let reason = self.system.fault(&evaluator.inputs).unwrap_or_default();
        format!("the integrand fails at {}: {reason}", evaluator.inputs[self.parameters + 1])
    }
}

/// The limit that is nearer to `x`, less `x`.
fn complement_in([lower, upper]: [f64; 2], x: f64) -> f64 {
    if x - lower < upper - x { lower - x } else { upper - x }
}

impl Piece {
    /// The variable, the nearer finite limit less the variable, and the weight, at `t` toward the
    /// limit `side`. At least one limit is finite.
    fn node(&self, t: f64, side: usize) -> (f64, f64, f64) {
        let limits = self.limits;
        let (u, speed) = (FRAC_PI_2 * t.sinh(), FRAC_PI_2 * t.cosh());
        let (near, distance, weight) = match limits.iter().position(|limit| limit.is_infinite()) {
            Some(open) => {
                let distance = if side == open { u } else { -u }.exp();
                (1 - open, distance, distance * speed)
            }
            None => {
                let fraction = (1.0 + (2.0 * u).exp()).recip();
                let distance = (limits[1] - limits[0]) * fraction;
                (side, distance, 2.0 * speed * distance * (1.0 - fraction))
            }
        };
        let complement = if near == 0 { -distance } else { distance };
        let x = limits[near] - complement;
        let is_own_limit = limits[near] == self.whole[near];
        (x, if is_own_limit { complement } else { complement_in(self.whole, x) }, weight)
    }
}
