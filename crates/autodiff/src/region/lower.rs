//! Turns a traced path into segments of code on registers.
//!
//! Arithmetic stays as it was written, and a segment's code depends only on the outcomes before it.
//! Here a [`Real`] that is a node stands for the register of that number.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::path::{LONGEST, Path};
use super::tree::{End, Segment};
use crate::graph::{Graph, Interval, Op, Real, terms};
use crate::kernels::instruction::KernelOp;
use crate::kernels::registers::{BlockStep, Factor, Register, Rule, Step};
use crate::reverse::chain;
use crate::simplify::Lowered;

/// The segments of a path from the one of number `first` on. `outputs` are those of a trace that
/// reached its end, and `varies` tells in which inputs they are differentiated.
pub(super) fn segments(
    graph: Graph,
    path: &Path,
    outputs: Option<&[Real]>,
    varies: &[bool],
    first: usize,
) -> Vec<Segment> {
    let (mut start, last) = (graph.inputs(), graph.nodes());
    let mut lowering = Lowering {
        images: (0..last).map(Real::of_node).collect(),
        is_active: varies.to_vec(),
        graph,
        ..Lowering::default()
    };
    let mut segments = Vec::new();
    for index in 0..=path.outcomes.len() {
        let decision = path.decisions.get(index);
        let end = decision.map_or(last, |decision| decision.nodes);
        if end + index > LONGEST || decision.is_none() && outputs.is_none() {
            segments.push(Segment::default());
            break;
        }
        let active = lowering.forward(start..end);
        let steps = std::mem::take(&mut lowering.steps);
        if index >= first {
            let (rules, registers) = lowering.backward(&active);
            let image = |x: &Real| x.image(&lowering.images);
            let ending = match decision {
                Some(one) => End::Decision {
                    on: image(&one.on).index() as Register,
                    is_test: one.is_test,
                    next: Vec::new(),
                },
                None => End::Outputs(
                    (outputs.into_iter().flatten().map(image))
                        .map(|x| (x, lowering.is_active(x)))
                        .collect(),
                ),
            };
            let work = end - start + 1;
            segments.push(Segment { steps: steps.into(), rules, registers, work, end: ending });
        }
        start = end;
    }
    segments
}

type Key = (Lowered, [Real; 4]);

#[derive(Default)]
struct Lowering {
    graph: Graph,
    /// The register or known number that each node has become.
    images: Vec<Real>,
    /// For each register, whether it has a derivative in the inputs that vary.
    is_active: Vec<bool>,
    steps: Vec<Step>,
    computed: FxHashMap<Key, Real>,
    /// While a rule is written, what it has added to `computed`.
    temporary: Option<Vec<Key>>,
}

impl Lowering {
    fn is_active(&self, x: Real) -> bool {
        x.node().is_some_and(|register| self.is_active[register])
    }

    fn operands(&self, node: usize) -> Vec<Real> {
        self.graph.operands(node).iter().map(|x| x.image(&self.images)).collect()
    }

    fn register(&mut self) -> Register {
        self.is_active.push(false);
        self.is_active.len() as Register - 1
    }

    /// Writes the steps of some nodes, and returns those nodes that need a rule.
    fn forward(&mut self, nodes: Range<usize>) -> Vec<usize> {
        let mut active = Vec::new();
        for node in nodes {
            let (op, x, before) = (self.graph.op(node), self.operands(node), self.is_active.len());
            match op {
                Op::Output => continue,
                Op::Guard => {
                    let interval = Interval::new(x[1].number(), x[2].number());
                    let x = self.in_register(x[0]);
                    self.steps.push(Step::Guard(x, interval));
                    continue;
                }
                Op::Block(_) => {
                    for output in self.graph.block_outputs(node) {
                        self.images[output] = Real::of_node(self.register() as usize);
                    }
                    self.steps.push(Step::Block(self.block(node)));
                }
                _ => self.images[node] = self.operation(op, &x),
            }
            let is_flat = matches!(op, Op::LogSumExpShift | Op::Less | Op::LessEqual | Op::Equal);
            let carriers = &x[usize::from(op == Op::Select)..];
            if self.is_active.len() > before
                && !is_flat
                && carriers.iter().any(|&x| self.is_active(x))
            {
                let is_block = matches!(op, Op::Block(_));
                let first = if is_block { before } else { self.is_active.len() - 1 };
                self.is_active[first..].fill(true);
                active.push(node);
            }
        }
        active
    }

    fn block(&self, node: usize) -> Box<BlockStep> {
        let Op::Block(index) = self.graph.op(node) else { unreachable!("not a block") };
        let (inputs, first) = (self.operands(node), self.graph.block_outputs(node).next());
        let wanted = inputs.iter().map(|&x| self.is_active(x)).collect();
        let to = first.map_or(0, |first| self.images[first].index() as Register);
        let block = self.graph.block(index).clone();
        Box::new(BlockStep { block, inputs, wanted, to, scratch: Default::default() })
    }

    fn in_register(&mut self, x: Real) -> Register {
        x.node().map_or_else(
            || self.map(KernelOp::Select, &[Real::ONE, x, x]),
            |register| register as Register,
        )
    }

    fn map(&mut self, op: KernelOp, x: &[Real]) -> Register {
        self.step(|to| Step::Map { op, to, operands: x.into() })
    }

    fn step(&mut self, step: impl FnOnce(Register) -> Step) -> Register {
        let to = self.register();
        self.steps.push(step(to));
        to
    }

    /// The result of an operation, which is in the newest register unless it was there before.
    fn operation(&mut self, op: Op, x: &[Real]) -> Real {
        if op != Op::Sum {
            return self.shared(op.into(), x);
        }
        let (offset, mut terms) = (x[0].number(), terms(x));
        let (scale, first) = terms.next().expect("a sum has a term");
        let a = first.index() as Register;
        let to = self.step(|to| Step::Affine { to, a, scale, offset });
        let add =
            |(weight, b): (f64, Real)| Step::Add { to, a: to, b: b.index() as Register, weight };
        self.steps.extend(terms.map(add));
        Real::of_node(to as usize)
    }

    fn shared(&mut self, op: Lowered, x: &[Real]) -> Real {
        let key = (op, std::array::from_fn(|i| x.get(i).copied().unwrap_or_default()));
        if let Some(&found) = self.computed.get(&key) {
            return found;
        }
        let result = Real::of_node(self.compute(op, x) as usize);
        self.computed.insert(key, result);
        self.temporary.iter_mut().for_each(|keys| keys.push(key));
        result
    }

    fn compute(&mut self, op: Lowered, x: &[Real]) -> Register {
        let register = |i: usize| x[i].index() as Register;
        match op {
            Lowered::Recorded(op @ (Op::Add | Op::Sub | Op::Mul)) => {
                let sign = if op == Op::Sub { -1.0 } else { 1.0 };
                // Adding minus zero changes no number.
                let (a, scale, offset) = match (op, x[0].known(), x[1].known()) {
                    (Op::Mul, None, None) => {
                        return self.step(|to| Step::Mul { to, a: register(0), b: register(1) });
                    }
                    (_, None, None) => {
                        let (a, b) = (register(0), register(1));
                        return self.step(|to| Step::Add { to, a, b, weight: sign });
                    }
                    (Op::Mul, Some(known), _) => (register(1), known, -0.0),
                    (Op::Mul, _, Some(known)) => (register(0), known, -0.0),
                    (_, Some(known), _) => (register(1), sign, known),
                    (_, _, Some(known)) => (register(0), 1.0, sign * known),
                };
                self.step(|to| Step::Affine { to, a, scale, offset })
            }
            Lowered::Recorded(op @ (Op::LogSumExp | Op::Softmax2)) => {
                let sorted = if x[0].node() < x[1].node() { [x[1], x[0]] } else { [x[0], x[1]] };
                let ratio = self.shared(Lowered::ExpNegAbsDiff, &sorted);
                if op == Op::Softmax2 {
                    return self.map(KernelOp::Softmax2FromExp, &[x[0], x[1], ratio]);
                }
                let (a, b) = (self.map(KernelOp::Max, x), self.map(KernelOp::Log1p, &[ratio]));
                self.step(|to| Step::Add { to, a, b, weight: 1.0 })
            }
            op => self.map(crate::tape::kernel(op), x),
        }
    }

    /// The rules of some nodes, last first, and how many registers are needed to run them.
    fn backward(&mut self, nodes: &[usize]) -> (Box<[Rule]>, usize) {
        let (kept, mut rules) = (self.is_active.len(), Vec::new());
        let mut registers = kept;
        for &node in nodes.iter().rev() {
            if let Op::Block(_) = self.graph.op(node) {
                rules.push(Rule::Block(self.block(node)));
                continue;
            }
            self.temporary = Some(Vec::new());
            let edges = self.edges(node);
            let from = self.images[node].index() as Register;
            rules.push(Rule::From { from, length: (self.steps.len() + edges.len()) as u32 });
            rules.extend(self.steps.drain(..).map(Rule::Step));
            for (i, &(to, factor)) in edges.iter().enumerate() {
                let (to, is_last) = (to.index() as Register, i + 1 == edges.len());
                rules.push(Rule::Edge { to, factor, is_last });
            }
            for key in self.temporary.take().into_iter().flatten() {
                self.computed.remove(&key);
            }
            registers = registers.max(self.is_active.len());
            self.is_active.truncate(kept);
        }
        (rules.into(), registers)
    }

    /// The active operands of a node, each with the node's partial derivative in it.
    fn edges(&mut self, node: usize) -> Vec<(Real, Factor)> {
        let (op, x) = (self.graph.op(node), self.operands(node));
        let mut edges = match op {
            Op::Sum => terms(&x).map(|(weight, term)| (term, Factor::Known(weight))).collect(),
            Op::Select => {
                let condition = x[0].index() as Register;
                vec![(x[1], Factor::If(condition)), (x[2], Factor::Unless(condition))]
            }
            _ => {
                let active: Vec<usize> = (0..x.len()).filter(|&i| self.is_active(x[i])).collect();
                active.into_iter().map(|i| (x[i], self.partial(node, i))).collect()
            }
        };
        edges.retain(|&(x, _)| self.is_active(x));
        edges
    }

    fn partial(&mut self, node: usize, operand: usize) -> Factor {
        let (op, x) = (self.graph.op(node), self.graph.operands(node).to_vec());
        let partial = self.graph.extend(|| chain(op, operand, &x, Real::of_node(node), Real::ONE));
        for new in self.images.len()..self.graph.nodes() {
            let image = self.operation(self.graph.op(new), &self.operands(new));
            self.images.push(image);
        }
        let partial = partial.image(&self.images);
        partial.known().map_or_else(|| Factor::In(partial.index() as Register), Factor::Known)
    }
}
