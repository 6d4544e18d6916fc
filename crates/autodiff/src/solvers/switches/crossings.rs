//! The times at which an ODE's function jumps because its state crosses a threshold.
//!
//! Those are not known beforehand. So after each step the branches are examined along it, and if one has
//! changed, the solve goes back to the first change and begins afresh there. Were that change later by `d`,
//! the earlier right-hand side would act for so long in place of the later. Each sensitivity therefore jumps by
//! their difference times the derivative of the crossing's time.

use num_dual::Dual64;
use rustc_hash::FxHashSet;

use super::branches::{Inputs, ancestors, argument, dependents, is_branch, reads, table};
use crate::graph::{Graph, Op, Real};
use crate::solvers::system::System;
use crate::special::Special;

/// A crossing is placed to within this share of its step.
const RESOLUTION: f64 = 1e-12;
/// A turning point is placed by parabolas, whose points lie these shares of the step apart.
const SPREADS: [f64; 3] = [0.25, 1e-2, 1e-4];

/// The branches that a function takes on its state.
#[derive(Debug)]
pub struct Crossings {
    graph: Graph,
    outputs: Vec<Real>,
    branches: Vec<usize>,
    /// The nodes behind the branches, and those behind the outputs.
    deciding: Vec<usize>,
    live: Vec<usize>,
}

impl Crossings {
    /// There are none if the system is retraced, or if its branches only bend it, as `abs` and `fmax` do.
    pub fn of(system: &System, layout: &Inputs) -> Option<Self> {
        let (graph, outputs) = system.recorded.as_ref()?;
        let of_state = dependents(graph, |node| layout.state.contains(&node));
        let live = ancestors(graph, outputs);
        let is_watched = |&node: &usize| {
            let op = graph.op(node);
            is_branch(op)
                && !matches!(op, Op::Select | Op::Equal)
                && reads(&of_state, graph.operands(node))
        };
        let branches = Vec::from_iter(live.iter().copied().filter(is_watched));
        let selects = live.iter().filter(|&&node| graph.op(node) == Op::Select);
        let choices = FxHashSet::from_iter(selects.map(|&node| &graph.operands(node)[1..]));
        let uses = graph.uses(outputs);
        let only_bends = |&node: &usize| match (graph.op(node), graph.operands(node)) {
            (Op::Less | Op::LessEqual, &[a, b]) => {
                uses[node] == 1 && (choices.contains(&[a, b][..]) || choices.contains(&[b, a][..]))
            }
            (op, _) => op == Op::Abs,
        };
        if branches.iter().all(only_bends) {
            return None;
        }
        let deciding =
            ancestors(graph, &Vec::from_iter(branches.iter().map(|&x| Real::of_node(x))));
        Some(Self { graph: graph.clone(), outputs: outputs.clone(), branches, deciding, live })
    }
}

/// A point of a solve.
#[derive(Clone, Default)]
pub struct Point {
    pub time: f64,
    /// For each equation, its value and then its sensitivities.
    pub state: Vec<f64>,
    /// For each branch, the number that decides it and the way that it goes.
    branches: Vec<[f64; 2]>,
}

/// The vertex of the parabola through what decides a branch at three points.
fn turning_point([a, b, c]: [&Point; 3], branch: usize) -> f64 {
    let slope =
        |a: &Point, b: &Point| (b.branches[branch][0] - a.branches[branch][0]) / (b.time - a.time);
    let (first, second) = (slope(a, b), slope(b, c));
    a.time.midpoint(b.time) - 0.5 * (c.time - a.time) * first / (second - first)
}

/// Follows the branches through one solve.
pub struct Watch<'a> {
    crossings: &'a Crossings,
    /// The input of each sensitivity.
    varied: &'a [usize],
    /// A number for each node.
    values: Vec<Dual64>,
    /// The range into which times are moved, as for the function itself.
    piece: [f64; 2],
    /// The ends of the last step, and of the one before it.
    last: Point,
    earlier: Option<Point>,
    /// Whether the function drives the state back to a branch's threshold from both sides. It then crosses
    /// without end, and is left to the control of the step size.
    is_sliding: Vec<bool>,
}

impl<'a> Watch<'a> {
    /// `inputs` are the system's.
    pub fn new(crossings: &'a Crossings, inputs: &[f64], varied: &'a [usize]) -> Self {
        let values = table(&crossings.graph, inputs);
        let is_sliding = vec![false; crossings.branches.len()];
        Self {
            crossings,
            varied,
            values,
            piece: [0.0; 2],
            last: Point::default(),
            earlier: None,
            is_sliding,
        }
    }

    /// Begins afresh, as the stepper does.
    pub fn start(&mut self, time: f64, state: Vec<f64>, piece: [f64; 2]) {
        self.piece = piece;
        (self.last, self.earlier) = (self.point(time, state), None);
    }

    /// Examines the step that ended at `end`, given the state at any time in it. If a branch changed, this is
    /// the point just after the first change, with the jump of the sensitivities.
    pub fn step(&mut self, end: f64, state_at: &mut dyn FnMut(f64) -> Vec<f64>) -> Option<Point> {
        let (start, length) = (self.last.time, end - self.last.time);
        let mut at = |this: &mut Self, time: f64| this.point(time, state_at(time));
        let earlier = self.earlier.take().unwrap_or_else(|| at(self, start.midpoint(end)));
        let mut points = vec![at(self, end)];
        // A branch may change and change back around the turning point of what decides it.
        for branch in 0..self.is_sliding.len() {
            let mut time = turning_point([&earlier, &self.last, &points[0]], branch);
            for spread in SPREADS.map(|share| share * length) {
                if !(start - spread..end + spread).contains(&time) {
                    break;
                }
                let middle = time.max(start + spread).min(end - spread);
                let near = [-spread, 0.0, spread].map(|offset| at(self, middle + offset));
                time = turning_point(near.each_ref(), branch);
                points.extend(near);
            }
        }
        let resolution = (RESOLUTION * length).max(4.0 * f64::EPSILON * start.abs().max(end.abs()));
        while let Some(after) = (points.iter().filter(|point| self.changed(point).is_some()))
            .min_by(|a, b| a.time.total_cmp(&b.time))
        {
            let (mut before, mut after) = (self.last.clone(), after.clone());
            while after.time - before.time > resolution {
                let middle = at(self, before.time.midpoint(after.time));
                match self.changed(&middle) {
                    Some(_) => after = middle,
                    None => before = middle,
                }
            }
            let branch = self.changed(&after).expect("only such a point is kept");
            if self.cross(branch, &before, &mut after) {
                return Some(after);
            }
            self.is_sliding[branch] = true;
        }
        self.earlier = Some(std::mem::replace(&mut self.last, points.swap_remove(0)));
        None
    }

    /// The first branch that goes another way than at the start of the step.
    fn changed(&self, point: &Point) -> Option<usize> {
        let differs = |&branch: &usize| {
            let difference = point.branches[branch][1] - self.last.branches[branch][1];
            difference.abs() > 0.0 && !self.is_sliding[branch]
        };
        (0..self.is_sliding.len()).find(differs)
    }

    /// Adds the jump to the sensitivities of `after`, unless the state slides along the threshold.
    fn cross(&mut self, branch: usize, before: &Point, after: &mut Point) -> bool {
        let (Crossings { graph, outputs, branches, deciding, live }, varied) =
            (self.crossings, self.varied);
        let (states, time, width) = (outputs.len(), graph.inputs() - 1, 1 + varied.len());
        let [earlier, later] = [before, after].map(|point| {
            self.run(live, point, &|_| 0.0);
            Vec::from_iter(outputs.iter().map(|x| x.image::<Dual64>(&self.values).re))
        });
        let mut derivative = |direction: &dyn Fn(usize) -> f64| {
            self.run(deciding, before, direction);
            argument(graph, branches[branch], &self.values).eps
        };
        let [approach, departure] = [&earlier, &later].map(|rates| {
            derivative(&|input| rates.get(input).map_or(f64::from(input == time), |x| *x))
        });
        if approach * departure < 0.0 {
            return false;
        }
        for (k, &own) in (1..).zip(varied) {
            let direction = |input: usize| match input < states {
                true => before.state[input * width + k],
                false => f64::from(input == own && input != time),
            };
            let delay = -derivative(&direction) / approach;
            for i in (0..states).filter(|_| delay.is_finite()) {
                after.state[i * width + k] += (earlier[i] - later[i]) * delay;
            }
        }
        true
    }

    fn point(&mut self, time: f64, state: Vec<f64>) -> Point {
        let Crossings { graph, branches, deciding, .. } = self.crossings;
        let point = Point { time, state, branches: Vec::new() };
        self.run(deciding, &point, &|_| 0.0);
        let standing = |&branch: &usize| {
            let argument = argument(graph, branch, &self.values).re;
            let way = match graph.op(branch) {
                Op::Abs => argument.signum(),
                Op::Special(Special::Fmod) => argument.trunc(),
                _ => self.values[branch].re,
            };
            [argument, way]
        };
        Point { branches: branches.iter().map(standing).collect(), ..point }
    }

    /// Computes some nodes at a point, with their derivatives in a direction of the inputs.
    fn run(&mut self, nodes: &[usize], point: &Point, direction: &dyn Fn(usize) -> f64) {
        let graph = &self.crossings.graph;
        let inputs = &mut self.values[..graph.inputs()];
        let rows = point.state.chunks_exact(1 + self.varied.len());
        inputs.iter_mut().zip(rows).for_each(|(input, row)| input.re = row[0]);
        inputs[graph.inputs() - 1].re = point.time.max(self.piece[0]).min(self.piece[1]);
        inputs.iter_mut().enumerate().for_each(|(i, input)| input.eps = direction(i));
        if graph.run_dual(nodes.iter().copied(), &mut self.values).is_err() {
            // The solver meets the failure itself.
            self.values[graph.inputs()..].fill(f64::NAN.into());
        }
    }
}
