//! The branches that a solver's function takes on time, and the nodes that they read.

use std::ops::Range;

use num_dual::Dual64;

use super::enclosure::{Enclosure, has_bounds};
use crate::graph::{Graph, Op, Real};
use crate::special::Special;

/// Whether an operation jumps or bends where its [`argument`] crosses a threshold.
pub fn is_branch(op: Op) -> bool {
    use Special::{Ceil, Floor, Fmod, Round, Trunc};
    let rounds = matches!(op, Op::Special(Floor | Ceil | Round | Trunc | Fmod));
    rounds || matches!(op, Op::Less | Op::LessEqual | Op::Equal | Op::Select | Op::Abs)
}

/// The operands that decide a branch.
fn deciding(graph: &Graph, node: usize) -> &[Real] {
    let operands = graph.operands(node);
    if graph.op(node) == Op::Select { &operands[..1] } else { operands }
}

/// The operation by which a branch's argument comes from its two operands, if it has two.
fn combination(graph: &Graph, branch: usize) -> Option<Op> {
    match graph.op(branch) {
        Op::Less | Op::LessEqual | Op::Equal => Some(Op::Sub),
        Op::Special(Special::Fmod) => Some(Op::Div),
        _ => None,
    }
}

/// The number that decides a branch: a difference, a quotient, or its one operand.
pub fn argument(graph: &Graph, branch: usize, values: &[Dual64]) -> Dual64 {
    let x = |i: usize| graph.operands(branch)[i].image(values);
    combination(graph, branch).map_or(x(0), |op| op.evaluate(&[x(0), x(1)]))
}

/// The nodes among `roots` and all that they read, in order.
pub fn ancestors<'a>(graph: &Graph, roots: impl IntoIterator<Item = &'a Real>) -> Vec<usize> {
    let is_read = graph.ancestors(roots.into_iter().copied());
    (0..graph.nodes()).filter(|&node| is_read[node]).collect()
}

/// Whether each node is a source or depends on one.
pub fn dependents(graph: &Graph, is_source: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut marks = Vec::with_capacity(graph.nodes());
    for node in 0..graph.nodes() {
        marks.push(is_source(node) || reads(&marks, graph.operands(node)));
    }
    marks
}

/// A number for each node, of which only the inputs are filled in.
pub fn table(graph: &Graph, inputs: &[f64]) -> Vec<Dual64> {
    let mut values = Vec::from_iter(inputs.iter().map(|&x| Dual64::from(x)));
    values.resize(graph.nodes(), f64::NAN.into());
    values
}

/// Whether any of the operands is marked.
pub fn reads(marks: &[bool], operands: &[Real]) -> bool {
    operands.iter().filter_map(|x| x.node()).any(|x| marks[x])
}

/// Where a function's inputs are. The time is the last.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// Those that change with time in a way that is not known beforehand.
    pub state: Range<usize>,
    pub parameters: Range<usize>,
}

#[derive(Debug)]
pub struct Branches {
    graph: Graph,
    parameters: Range<usize>,
    /// The branches that depend on time and not on the state.
    pub on_time: Vec<usize>,
    /// Whether any others depend on the state.
    pub on_state: bool,
    /// What they are decided from: the nodes that do not depend on time, and those that do.
    fixed: Vec<usize>,
    timed: Vec<usize>,
}

impl Branches {
    /// The branches among the nodes for which `matters` holds.
    pub fn new(
        graph: Graph,
        inputs: &Inputs,
        matters: impl Fn(usize) -> bool,
    ) -> Result<Self, String> {
        let of_state = dependents(&graph, |node| inputs.state.contains(&node));
        let of_time = dependents(&graph, |node| node + 1 == graph.inputs());
        let branches =
            (0..graph.nodes()).filter(|&node| is_branch(graph.op(node)) && matters(node));
        let (on_state, mut on_time): (Vec<_>, Vec<_>) =
            branches.partition(|&node| reads(&of_state, deciding(&graph, node)));
        on_time.retain(|&node| reads(&of_time, deciding(&graph, node)));
        let read = ancestors(&graph, on_time.iter().flat_map(|&node| deciding(&graph, node)));
        let (timed, fixed): (Vec<_>, _) = read.into_iter().partition(|&node| of_time[node]);
        let mut ops = timed.iter().map(|&node| graph.op(node));
        if let Some(op) = ops.find(|&op| !is_branch(op) && !has_bounds(op)) {
            let what = match op {
                Op::Special(function) => format!("{function:?}").to_lowercase(),
                _ => "a solver or matrix algebra".to_owned(),
            };
            return Err(format!(
                "the function branches on a value that comes from the time through {what}, so the \
                 times at which it switches cannot be found; compare the time itself with them"
            ));
        }
        let on_state = !on_state.is_empty();
        Ok(Self { graph, parameters: inputs.parameters.clone(), on_time, on_state, fixed, timed })
    }

    pub fn read_parameters(&self) -> bool {
        self.fixed.first().is_some_and(|node| self.parameters.contains(node))
    }

    /// Makes room for every node, and fills in those that do not depend on time.
    pub fn start(&self, inputs: &[f64], values: &mut Vec<Dual64>, bounds: &mut Vec<Enclosure>) {
        *values = table(&self.graph, inputs);
        self.run(&self.fixed, values);
        bounds.clear();
        bounds.extend(values.iter().map(|x| Enclosure::from(x.re)));
    }

    /// Fills in the other nodes at `time`, with their derivatives in time.
    pub fn evaluate(&self, time: f64, values: &mut [Dual64]) {
        values[self.graph.inputs() - 1] = Dual64::new(time, 1.0);
        self.run(&self.timed, values);
    }

    fn run(&self, nodes: &[usize], values: &mut [Dual64]) {
        // The outputs of a block that fails stay NaN, and the solver meets the failure itself.
        let _ = self.graph.run_dual(nodes.iter().copied(), values);
    }

    /// Bounds the nodes over a window from `time` on, in which every branch goes as in `values`.
    pub fn enclose(
        &self,
        time: Enclosure,
        window: f64,
        values: &[Dual64],
        bounds: &mut [Enclosure],
    ) {
        let mut x = Vec::new();
        for &node in &self.timed {
            let (op, operands) = (self.graph.op(node), self.graph.operands(node));
            let value = |i: usize| operands[i].image(values).re;
            x.clear();
            x.extend(operands.iter().map(|x| x.image(bounds)));
            bounds[node] = match op {
                Op::Input => time,
                Op::Select => x[if value(0) == 0.0 { 2 } else { 1 }],
                _ if x.iter().all(|x| x.is_constant()) => values[node].re.into(),
                Op::Abs => Enclosure::sum([(value(0).signum(), x[0])]),
                Op::Special(Special::Fmod) => {
                    let quotient = ((value(0) - values[node].re) / value(1)).round();
                    let taken = (quotient != 0.0).then_some((-quotient, x[1]));
                    Enclosure::sum([(1.0, x[0])].into_iter().chain(taken))
                }
                _ if is_branch(op) => values[node].re.into(),
                _ => Enclosure::of(op, &x, window),
            };
        }
    }

    /// A branch's [`argument`].
    pub fn argument(&self, branch: usize, values: &[Dual64]) -> Dual64 {
        argument(&self.graph, branch, values)
    }

    /// Bounds on the [argument](Self::argument).
    pub fn argument_bounds(&self, branch: usize, window: f64, bounds: &[Enclosure]) -> Enclosure {
        let operands = self.graph.operands(branch);
        let x = |i: usize| operands[i].image(bounds);
        match combination(&self.graph, branch) {
            // A number is compared with itself to test for NaN.
            Some(_) if operands[0] == operands[1] && !x(0).is_unknown() && !x(0).is_nan() => {
                0.0.into()
            }
            Some(op) => Enclosure::of(op, &[x(0), x(1)], window),
            None => x(0),
        }
    }

    /// The threshold that is nearest to this argument of a branch, and the distance to the next.
    pub fn threshold(&self, branch: usize, argument: f64) -> (f64, f64) {
        match self.graph.op(branch) {
            Op::Special(Special::Round) if argument.is_finite() => (argument.floor() + 0.5, 1.0),
            Op::Special(_) if argument.is_finite() => (argument.round(), 1.0),
            _ => (0.0, f64::INFINITY),
        }
    }

    /// The derivative of a branch's argument in each parameter.
    pub fn gradient(&self, branch: usize, values: &[Dual64]) -> Vec<f64> {
        let mut gradient = vec![0.0; self.parameters.len()];
        if !self.read_parameters() {
            return gradient;
        }
        let nodes = ancestors(&self.graph, deciding(&self.graph, branch));
        let mut values: Vec<Dual64> = values.iter().map(|x| x.re.into()).collect();
        for &input in nodes.iter().filter(|node| self.parameters.contains(node)) {
            values[input].eps = 1.0;
            self.run(&nodes, &mut values);
            gradient[input - self.parameters.start] = self.argument(branch, &values).eps;
            values[input].eps = 0.0;
        }
        gradient
    }
}
