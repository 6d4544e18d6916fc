//! Integrals over one variable, by the double exponential rules of Takahasi and Mori, 1974.
//!
//! The rules need a smooth function, so a range is split where the function branches on the variable.
//! Their nodes crowd toward the limits, so it is also split at a narrow peak.

use std::borrow::Cow;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;
use std::sync::OnceLock;

use super::budget::take_evaluations;
use super::compiled::Form;
use super::problem::{Call, Problem};
use super::switches::{Inputs, Peaks, Switch, Switching};
use super::system::{Evaluator, System};
use crate::graph::{Real, Scratch};

/// The rules for a finite and an infinite range sum over `t` up to this far from zero, where their
/// nodes leave the floating-point range.
const LARGEST_T: [f64; 2] = [6.0, 6.75];
/// Past this `t`, a function that falls to zero is taken to have overflowed on the way.
const EXTREME_T: f64 = 5.0;
/// The spacing in `t` is halved at least and at most this often.
const MIN_LEVELS: i32 = 3;
const MAX_LEVELS: i32 = 14;
/// A function that is zero at every node may have a narrow peak between them, and is searched this far.
const LEVELS_FOR_ZERO: i32 = 9;
/// A function that branches more often than this is integrated in one piece.
const MAX_SWITCHES: usize = 1000;
/// A peak within so many of its widths from a limit is surely met by the first nodes.
const NEAR_A_LIMIT: f64 = 3.0;
/// How many nodes are evaluated at once. On each side of a finite range, a level has a multiple of six.
const MAX_LANES: usize = 12;

/// The error that an integral may have: the greater of two.
#[derive(Clone, Copy, Debug)]
pub struct Accuracy {
    /// A share of the integral of the absolute value.
    pub relative: f64,
    /// An amount, for each piece of the range.
    pub absolute: f64,
}

impl Accuracy {
    /// The square root of the machine epsilon, relatively.
    pub const USUAL: Self = Self { relative: 1.0 / (1 << 26) as f64, absolute: 0.0 };
}

/// The integral from `lower` to `upper`, which are in order and may be infinite. Its error, and that
/// of each derivative, is held to `accuracy`.
///
/// The inputs of `system` are `parameters`, in which it is differentiated, then the nearer limit
/// less the variable, then the variable. As in Stan, a range is split at zero, which is then a limit.
pub fn integrate(
    mut system: System,
    lower: Real,
    upper: Real,
    parameters: &[Real],
    accuracy: Accuracy,
) -> Result<Real, String> {
    let inputs = [parameters, &[lower, upper]].concat();
    let varied =
        (0..inputs.len()).filter(|&i| i < parameters.len() || inputs[i].node().is_some()).collect();
    let parameters = parameters.len();
    let layout = Inputs { parameters: 0..parameters, state: parameters..parameters + 1 };
    let peaks = Peaks::new(&system, layout.clone(), MAX_SWITCHES);
    let switching = Switching::new(&mut system, layout, [lower, upper], MAX_SWITCHES).ok();
    Ok(Integral { system, switching, peaks, parameters, varied, accuracy }.apply(&inputs)?[0])
}

/// The inputs are the parameters and then the limits.
#[derive(Debug)]
struct Integral {
    system: System,
    /// Where the switches cannot be found, the estimate of the error must show them.
    switching: Option<Switching>,
    peaks: Peaks,
    parameters: usize,
    varied: Vec<usize>,
    accuracy: Accuracy,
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
    fn system(&self) -> &System {
        &self.system
    }

    fn size(&self) -> (usize, usize) {
        (1, self.varied.len())
    }

    fn input(&self, _: usize, k: usize) -> usize {
        self.varied[k]
    }

    fn likeness(&self) -> Vec<u64> {
        Vec::new()
    }

    /// The lanes hold the nodes of one integral.
    fn form(&self, _: usize, with_partials: bool) -> Form {
        Form { lanes: self.system.most_lanes().min(MAX_LANES), with_jacobian: with_partials }
    }

    fn solve<'a>(
        &self,
        calls: &mut dyn Iterator<Item = Call<'a, Self>>,
        _: bool,
        evaluator: &mut Evaluator,
        memory: &mut Scratch,
    ) -> Result<(), String> {
        for call in calls {
            call.problem.integrate(call, evaluator, memory.get(Vec::new))?;
        }
        Ok(())
    }
}

impl Integral {
    fn integrate(
        &self,
        Call { inputs, solution, partials, .. }: Call<Self>,
        evaluator: &mut Evaluator,
        estimates: &mut Vec<Estimate>,
    ) -> Result<(), String> {
        let (lower, upper) = (inputs[self.parameters], inputs[self.parameters + 1]);
        solution[0] = 0.0;
        partials.fill(0.0);
        let mut nudged = Cow::from(inputs);
        let switches = (self.switching.as_ref())
            .and_then(|all| all.find(&self.system, &mut nudged, [lower, upper]).ok())
            .map(|(switches, _)| switches)
            .unwrap_or_default();
        (0..evaluator.lanes()).for_each(|lane| evaluator.load(lane, &self.system, &nudged));
        let middle = 0f64.max(lower).min(upper);
        let halves = [[lower, middle], [middle, upper]].into_iter().filter(|[a, b]| a < b);
        let parts =
            |piece: Piece| piece.split(self.peaks.find(&self.system, &nudged, piece.inside));
        for piece in halves.flat_map(|half| pieces(half, &switches)).flat_map(parts) {
            estimates.clear();
            estimates.resize(1 + evaluator.compiled.entries.len(), Estimate::default());
            self.refine(piece, evaluator, estimates)?;
            solution[0] += estimates[0].coarser;
            let derivatives = evaluator.compiled.entries.iter().zip(&estimates[1..]);
            derivatives.for_each(|(&(_, input), estimate)| partials[input] += estimate.coarser);
        }
        let mut value = |x, complement| {
            self.place(evaluator, 0, x, complement);
            let value = take_evaluations(1).then(|| evaluator.run(&self.system)[0]);
            value.filter(|value| value.is_finite()).unwrap_or(f64::NAN)
        };
        // A jump that moves with a parameter adds its height times its speed to that derivative.
        for switch in switches.iter().filter(|one| lower < one.before && one.after < upper) {
            if let Some(gradient) = switch.movement().filter(|_| !partials.is_empty()) {
                let half = if switch.time < middle { [lower, middle] } else { [middle, upper] };
                let complement = complement_in(half, switch.time);
                let jump = value(switch.before, complement) - value(switch.after, complement);
                partials.iter_mut().zip(gradient).for_each(|(x, speed)| *x += jump * speed);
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

    fn place(&self, evaluator: &mut Evaluator, lane: usize, x: f64, complement: f64) {
        let lanes = evaluator.lanes();
        let own = &mut evaluator.inputs()[self.parameters * lanes + lane..];
        (own[0], own[lanes]) = (complement, x);
    }

    /// Adds the terms at `nodes` on one side of zero, as far as the function has a value.
    fn add_terms(
        &self,
        (piece, side): (Piece, usize),
        nodes: &[Node],
        Side { outermost, failure }: &mut Side,
        evaluator: &mut Evaluator,
        estimates: &mut [Estimate],
    ) -> Result<(), String> {
        let (lanes, largest_t) =
            (evaluator.lanes(), LARGEST_T[usize::from(piece.open().is_some())]);
        for nodes in nodes.chunks(lanes) {
            let (mut weights, mut count) = ([0.0; MAX_LANES], 0);
            for node in nodes.iter().take_while(|node| node.t <= largest_t && node.t < *failure) {
                let (x, complement, weight) = piece.locate(node, side);
                if x < piece.inside[0] || x > piece.inside[1] {
                    break;
                }
                self.place(evaluator, count, x, complement);
                weights[count] =
                    if x.is_finite() && complement.is_finite() { weight } else { f64::NAN };
                count += 1;
            }
            if count == 0 {
                break;
            }
            if !take_evaluations(count as u64) {
                return Err("it may evaluate the integrand no more".to_owned());
            }
            let results = evaluator.run(&self.system);
            // Where the function has underflowed, its derivatives count as zero whatever they are.
            let mut zeros = [0.0; MAX_LANES];
            for row in results.chunks_exact(lanes) {
                zeros.iter_mut().zip(row).for_each(|(zero, x)| *zero += 0.0 * x);
            }
            let has_value = |&lane: &usize| {
                !weights[lane].is_nan() && (results[lane] == 0.0 || zeros[lane] == 0.0)
            };
            let valued = (0..count).take_while(has_value).count();
            let is_edge = |&lane: &usize| {
                let t = nodes[lane].t;
                t >= *outermost && (t <= EXTREME_T || results[lane] != 0.0)
            };
            let edge = (0..valued).rfind(is_edge);
            for (estimate, row) in estimates.iter_mut().zip(results.chunks_exact(lanes)) {
                let term = |lane: usize| {
                    if row[lane].is_finite() { weights[lane] * row[lane] } else { 0.0 }
                };
                for term in (0..valued).map(term) {
                    (estimate.sum, estimate.absolute_sum) =
                        (estimate.sum + term, estimate.absolute_sum + term.abs());
                }
                if let Some(lane) = edge {
                    estimate.edges[side] = term(lane).abs();
                }
                for lane in (0..valued).take_while(|&lane| nodes[lane].is_whole) {
                    estimate.whole[side][nodes[lane].t as usize] = term(lane).abs();
                }
            }
            *outermost = edge.map_or(*outermost, |lane| nodes[lane].t);
            if valued < count {
                *failure = nodes[valued].t;
                if *failure <= *outermost {
                    return Err(self.failure(evaluator, piece.locate(&nodes[valued], side)));
                }
            }
            if valued < nodes.len() {
                break;
            }
        }
        Ok(())
    }

    /// Halves the spacing until every estimate has settled on its `coarser`.
    fn refine(
        &self,
        piece: Piece,
        evaluator: &mut Evaluator,
        estimates: &mut [Estimate],
    ) -> Result<(), String> {
        let mut sides = [Side { outermost: 0.0, failure: f64::INFINITY }; 2];
        for level in 0..=MAX_LEVELS {
            let spacing = 0.5f64.powi(level);
            for (side, extent) in sides.iter_mut().enumerate() {
                let nodes = &Node::of_level(level)[if level == 0 { side } else { 0 }..];
                self.add_terms((piece, side), nodes, extent, evaluator, estimates)?;
            }
            let mut settled =
                level >= if estimates[0].absolute_sum > 0.0 { MIN_LEVELS } else { LEVELS_FOR_ZERO };
            for estimate in estimates.iter_mut() {
                let tails =
                    estimate.tail(0, sides[0].outermost) + estimate.tail(1, sides[1].outermost);
                let error = (estimate.sum * spacing - estimate.coarser).abs() + tails;
                settled &= error.is_finite()
                    && error
                        <= (self.accuracy.relative * estimate.absolute_sum * spacing)
                            .max(self.accuracy.absolute)
                            + f64::MIN_POSITIVE;
                estimate.coarser = estimate.sum * spacing;
            }
            if settled {
                return Ok(());
            }
        }
        let cut_short = (0..2).find(|&side| {
            sides[side].failure.is_finite()
                && 2.0 * estimates[0].tail(side, sides[side].outermost)
                    > self.accuracy.relative * estimates[0].absolute_sum * 0.5f64.powi(MAX_LEVELS)
        });
        let Some(side) = cut_short else {
            let [lower, upper] = piece.limits;
            return Err(format!(
                "the integral from {lower} to {upper} does not settle to a relative error of {:e}",
                self.accuracy.relative
            ));
        };
        Err(self.failure(evaluator, piece.locate(&Node::new(sides[side].failure), side)))
    }

    fn failure(&self, evaluator: &mut Evaluator, (x, complement, _): (f64, f64, f64)) -> String {
        let lanes = evaluator.lanes();
        let parameters = evaluator.inputs().iter().step_by(lanes).take(self.parameters).copied();
        let inputs: Vec<f64> = parameters.chain([complement, x]).collect();
        format!("the integrand fails at {x}: {}", self.system.fault(&inputs).unwrap_or_default())
    }
}

/// The limit that is nearer to `x`, less `x`.
fn complement_in([lower, upper]: [f64; 2], x: f64) -> f64 {
    if x - lower < upper - x { lower - x } else { upper - x }
}

/// What the rules need of one `t`, whatever the range.
struct Node {
    t: f64,
    is_whole: bool,
    speed: f64,
    /// In an infinite range, the distance from the finite limit when moving toward it, and away.
    distances: [f64; 2],
    /// In a finite range, the distance from the nearer limit as a fraction of the range.
    fraction: f64,
}

impl Node {
    fn new(t: f64) -> Self {
        let (u, speed) = (FRAC_PI_2 * t.sinh(), FRAC_PI_2 * t.cosh());
        let fraction = (1.0 + (2.0 * u).exp()).recip();
        Self { t, is_whole: t.fract() == 0.0, speed, distances: [(-u).exp(), u.exp()], fraction }
    }

    /// The nodes that are new when the spacing has been halved so often.
    fn of_level(level: i32) -> &'static [Node] {
        static LEVELS: [OnceLock<Vec<Node>>; MAX_LEVELS as usize + 1] =
            [const { OnceLock::new() }; MAX_LEVELS as usize + 1];
        LEVELS[level as usize].get_or_init(|| {
            let multiples = if level == 0 { (0..).step_by(1) } else { (1..).step_by(2) };
            let all = multiples.map(|k| f64::from(k) * 0.5f64.powi(level));
            all.take_while(|&t| t <= LARGEST_T[1]).map(Node::new).collect()
        })
    }
}

impl Piece {
    /// Its parts between the peaks that are far from any limit.
    fn split(mut self, peaks: Vec<Range<f64>>) -> Vec<Self> {
        let mut parts = Vec::new();
        for Range { start, end } in peaks {
            let (top, [lower, upper]) = (start.midpoint(end), self.limits);
            if (top - lower).min(upper - top) > NEAR_A_LIMIT * (end - start) {
                parts.push(Self { limits: [lower, top], inside: [self.inside[0], top], ..self });
                (self.limits[0], self.inside[0]) = (top, top);
            }
        }
        parts.push(self);
        parts
    }

    /// Which limit is infinite. At least one is finite.
    fn open(&self) -> Option<usize> {
        self.limits.iter().position(|limit| limit.is_infinite())
    }

    /// The variable, the nearer finite limit less the variable, and the weight, at a node toward the
    /// limit `side`.
    #[inline]
    fn locate(&self, node: &Node, side: usize) -> (f64, f64, f64) {
        let (limits, &Node { speed, distances, fraction, .. }) = (self.limits, node);
        let (near, distance, weight) = match self.open() {
            Some(open) => {
                let distance = distances[usize::from(side == open)];
                (1 - open, distance, distance * speed)
            }
            None => {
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
