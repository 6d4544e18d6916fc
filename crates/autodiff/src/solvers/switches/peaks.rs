//! Narrow smooth peaks of a solver's function in time, which would otherwise lie unseen between its nodes.
//!
//! A peak that leaves no trace nearby comes from an operation that levels off: an exponential, a sigmoid, a
//! power or a quotient. Such an operation acts where its [`exponent`] is greatest or passes zero.
//! Bisection finds those places, and the solver stops there. A needless stop changes nothing but the work.

use std::ops::Range;

use num_dual::{Dual64, DualNum};

use super::branches::{Inputs, ancestors, dependents, reads, table};
use crate::graph::{Graph, Op, Real, record_at};
use crate::solvers::budget::take_evaluation;
use crate::solvers::system::System;
use crate::special::Special;

/// An infinite range is searched this far, and times this near to zero count as zero.
const EXTREMES: [f64; 2] = [1e12, 1e-30];
/// Times that differ by less than this share are not told apart.
const RESOLUTION: f64 = 1e-13;
/// The halvings for each node and each turn of a wave. A peak takes under 100, but rounding noise never ends.
const MOST_HALVINGS: usize = 300;
/// Within so many radians, neither a wave nor its square turns twice.
const WIDEST_PHASE: f64 = 1.5;

/// The operands of a node that may level off, or none for any other.
fn levelling(graph: &Graph, node: usize) -> &[Real] {
    use Special::{Atan, Cosh, Erf, Erfc, Expm1, NormalLcdf, StudentLcdf, Tanh};
    let operands = graph.operands(node);
    match graph.op(node) {
        Op::Div => &operands[1..],
        Op::Exp | Op::LogSumExp | Op::Softmax2 | Op::Pow => operands,
        Op::Special(Atan | Cosh | Erf | Erfc | Expm1 | NormalLcdf | StudentLcdf | Tanh) => {
            &operands[..1]
        }
        _ => &[],
    }
}

/// The number on whose scale such a node changes: by much when it changes by one.
fn exponent(graph: &Graph, node: usize, values: &[Dual64]) -> Dual64 {
    let x = |i: usize| graph.operands(node)[i].image::<Dual64>(values);
    let log_size = |x: Dual64| (x * x.re.signum()).ln();
    match graph.op(node) {
        Op::Div => -log_size(x(1)),
        Op::Pow => x(1) * log_size(x(0)),
        Op::LogSumExp | Op::Softmax2 => x(0) - x(1),
        _ => x(0),
    }
}

/// Halves the digits of a range that spans many, and the width of any other.
fn middle(start: f64, end: f64) -> f64 {
    let (near, far) = if start.abs() < end.abs() { (start, end) } else { (end, start) };
    let scale = 1.0 + near.abs();
    if far.abs() > 16.0 * scale {
        (scale * far.abs()).sqrt().copysign(far)
    } else {
        start.midpoint(end)
    }
}

/// Where a system may have peaks.
#[derive(Debug)]
pub struct Peaks {
    layout: Inputs,
    /// There is none if nothing levels off in time, or if the system is retraced.
    compiled: Option<Levelling>,
    /// A range is not searched if a wave turns by more radians in it.
    most: usize,
}

impl Peaks {
    pub fn new(system: &System, layout: Inputs, most: usize) -> Self {
        let compiled = system.recorded.as_ref().and_then(|(graph, outputs)| {
            let is_live = graph.ancestors(outputs.iter().copied());
            Levelling::new(graph, &layout, |node| is_live[node])
        });
        Self { layout, compiled, most }
    }

    /// The peaks within a range that has no switch, in order. Each is a range that holds the top, and is
    /// about as wide as the peak.
    pub fn find(&self, system: &System, inputs: &[f64], range: [f64; 2]) -> Vec<Range<f64>> {
        let traced = system.shape.is_none().then(|| {
            let time = range[usize::from(range[0].is_infinite())];
            let point = [&inputs[..inputs.len() - 1], &[time]].concat();
            Levelling::new(&record_at(&point, &system.trace).0, &self.layout, |_| true)
        });
        let part = traced.as_ref().unwrap_or(&self.compiled).as_ref();
        part.map(|part| part.peaks(inputs, range, self.most)).unwrap_or_default()
    }
}

/// The part of a function that levels off in time, whatever the state.
#[derive(Debug)]
struct Levelling {
    graph: Graph,
    nodes: Vec<usize>,
    /// The sines and cosines that they read, which may bring a peak in each period.
    waves: Vec<usize>,
    /// All that they read: the nodes that do not depend on time, and those that do.
    fixed: Vec<usize>,
    timed: Vec<usize>,
}

/// What holds at one time.
struct Probe {
    time: f64,
    /// Derivatives that turn from positive to negative where an exponent is greatest, or passes zero.
    slopes: Vec<f64>,
    phases: Vec<f64>,
}

impl Probe {
    /// How far the fastest wave turns from here to there.
    fn radians_to(&self, other: &Probe) -> f64 {
        self.phases.iter().zip(&other.phases).fold(0.0, |most, (a, b)| (b - a).abs().max(most))
    }
}

impl Levelling {
    fn new(graph: &Graph, layout: &Inputs, matters: impl Fn(usize) -> bool) -> Option<Self> {
        let of_time = dependents(graph, |node| node + 1 == graph.inputs());
        let is_unknown =
            dependents(graph, |node| layout.state.contains(&node) || graph.can_fail(node));
        let levels_off = |&node: &usize| {
            let operands = levelling(graph, node);
            matters(node) && reads(&of_time, operands) && !reads(&is_unknown, operands)
        };
        let nodes = Vec::from_iter((0..graph.nodes()).filter(levels_off));
        if nodes.is_empty() {
            return None;
        }
        let read = ancestors(graph, nodes.iter().flat_map(|&node| levelling(graph, node)));
        let (timed, fixed): (Vec<_>, _) = read.into_iter().partition(|&node| of_time[node]);
        let is_wave =
            |&node: &usize| matches!(graph.op(node), Op::Special(Special::Sin | Special::Cos));
        let waves = timed.iter().copied().filter(is_wave).collect();
        Some(Self { graph: graph.clone(), nodes, waves, fixed, timed })
    }

    fn peaks(&self, inputs: &[f64], range: [f64; 2], most: usize) -> Vec<Range<f64>> {
        let [far, near] = EXTREMES;
        let resolution = |time: f64| RESOLUTION * time.abs() + near;
        // At a limit itself the function often has no value.
        let [start, end] = range.map(|time| time.clamp(-far, far));
        let (start, end) = (start + resolution(start), end - resolution(end));
        let mut found = Vec::new();
        if start >= end {
            return found;
        }
        let mut values = table(&self.graph, inputs);
        self.run(&self.fixed, &mut values);
        let (mut left, last) = (self.probe(start, &mut values), self.probe(end, &mut values));
        if left.radians_to(&last) >= most as f64 {
            return found;
        }
        let allowance = MOST_HALVINGS * self.nodes.len();
        let (mut ahead, mut halvings) = (vec![last], 0);
        while let Some(right) = ahead.pop() {
            let width = right.time - left.time;
            let turning = left.slopes.iter().zip(&right.slopes);
            let steepest = (turning.filter(|&(&rise, &fall)| rise > 0.0 && fall <= 0.0))
                .fold(0.0, |most, (rise, fall)| rise.max(-fall).max(most));
            let is_steep = steepest * width > 1.0;
            let has_waves = (WIDEST_PHASE..most as f64).contains(&left.radians_to(&right));
            let middle = middle(left.time, right.time);
            let has_room = width > resolution(middle) && left.time < middle && middle < right.time;
            if (has_waves || (is_steep && halvings < allowance)) && has_room && take_evaluation() {
                halvings = if has_waves { 0 } else { halvings + 1 };
                ahead.extend([right, self.probe(middle, &mut values)]);
            } else {
                // What is steep however near one comes is a pole.
                found.extend((steepest > 0.0 && !is_steep).then_some(left.time..right.time));
                left = right;
            }
        }
        found
    }

    fn run(&self, nodes: &[usize], values: &mut [Dual64]) {
        // They hold no guard and no solver.
        let _ = self.graph.run_dual(nodes.iter().copied(), values);
    }

    fn probe(&self, time: f64, values: &mut [Dual64]) -> Probe {
        let graph = &self.graph;
        values[graph.inputs() - 1] = Dual64::new(time, 1.0);
        self.run(&self.timed, values);
        let exponents = self.nodes.iter().map(|&node| exponent(graph, node, values));
        let phase = |&wave: &usize| graph.operands(wave)[0].image::<Dual64>(values).re;
        Probe {
            time,
            slopes: exponents.flat_map(|x| [x.eps, -x.re.signum() * x.eps]).collect(),
            phases: self.waves.iter().map(phase).collect(),
        }
    }
}
