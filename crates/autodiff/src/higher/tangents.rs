//! Forward differentiation as ordinary nodes: each node's change along some directions.
//!
//! Arrays stay arrays. A block's tangent is a block that runs it on dual numbers.

use std::sync::Arc;

use num_dual::Dual64;

use super::differentiated::Differentiated;
use crate::arrays;
use crate::graph::{Block, Graph, Op, Operation, Real, Scratch, apply_block, record, terms};
use crate::reverse::chain;

const UNKNOWN_INPUTS: &str = "a block runs, and so fails, only on known inputs";

impl Differentiated {
    /// A graph from a point and so many directions, end to end, to the Hessian times each direction.
    pub fn products(&self, directions: usize) -> (Graph, Vec<Real>) {
        let (graph, size) = (&self.graph, self.graph.inputs());
        record(size * (1 + directions), |inputs| {
            arrays::allow(graph.policy);
            let table = |first: usize| {
                let mut table = inputs[first * size..][..size].to_vec();
                table.resize(graph.nodes(), Real::ZERO);
                table
            };
            let (mut values, mut all) = (table(0), Vec::from_iter((1..=directions).map(table)));
            for &node in &self.live {
                graph.repeat_for_every_point(node, &mut values);
                self.push_forward(node, &values, &mut all);
            }
            let product = |tangents| self.gradient.iter().map(move |&x| tangent(x, tangents));
            all.iter().map(Vec::as_slice).flat_map(product).collect()
        })
    }

    /// Stores a node's tangent in each direction's table.
    fn push_forward(&self, node: usize, values: &[Real], all: &mut [Vec<Real>]) {
        let (graph, op, operands) = (&self.graph, self.graph.op(node), self.graph.operands(node));
        let moves = |x: Real| tangent(x, &all[0]) != Real::ZERO;
        let is_step = matches!(op, Op::Less | Op::LessEqual | Op::Equal | Op::LogSumExpShift);
        if is_step || !operands.iter().any(|&x| moves(x)) {
            return;
        }
        let x: Vec<Real> = operands.iter().map(|x| x.image(values)).collect();
        let rows = graph.rows(Real::of_node(node));
        let derivative = |(i, &operand): (usize, &Real)| match op {
            _ if !moves(operand) => Real::ZERO,
            // A partial derivative may be handed its function's value, which it does not read.
            Op::Partial(function, _)
                if graph.is(operand.index(), Op::Special(function)) && {
                    graph.operands(operand.index()) == &operands[..operands.len() - 1]
                } =>
            {
                Real::ZERO
            }
            Op::Partial(..) => apply(Tangent::Partial { op, argument: i, rows }, &x, rows),
            _ => chain(op, i, &x, values[node], Real::ONE),
        };
        let has_own_rule = op.is_structural() || matches!(op, Op::Sum | Op::Select | Op::Block(_));
        let derivatives: Vec<Real> = if has_own_rule {
            Vec::new()
        } else {
            operands.iter().enumerate().map(derivative).collect()
        };

        for tangents in all {
            let t: Vec<Real> = operands.iter().map(|&x| tangent(x, tangents)).collect();
            tangents[node] = match op {
                Op::Sum => Real::dot(
                    terms(operands)
                        .map(|(weight, x)| (weight.into(), tangent(x, tangents)))
                        .filter(|term| term.1 != Real::ZERO),
                ),
                Op::Select if self.is_mask[node] => {
                    let passes_through_zero = x[1].equals(x[2]) * t[1].abs().less(f64::INFINITY);
                    x[0].select(t[1], passes_through_zero.select(t[1], t[2]))
                }
                Op::Select => x[0].select(t[1], t[2]),
                Op::Block(index) => {
                    let block = Arc::new(Tangent::Block(graph.block(index).clone()));
                    let outputs = apply_block(block, &[&x[..], &t].concat()).expect(UNKNOWN_INPUTS);
                    tangents[graph.block_outputs(node)].copy_from_slice(&outputs);
                    continue;
                }
                Op::ArrayBlock(number) => {
                    let list = |arrays: &[Real]| -> Vec<Real> {
                        let each = |i: usize| arrays[i].elements(x[i + 1].number() as usize);
                        (0..x.len()).step_by(2).flat_map(each).collect()
                    };
                    let block = Tangent::Block(graph.array_blocks[number as usize].clone());
                    on_list(block, &[list(&x), list(&t)].concat())
                }
                // The other structures are linear in their arrays. The rest of their operands are sizes.
                Op::Pack => Real::pack(&t),
                _ if op.is_structural() => {
                    let is_array = |i: usize| {
                        if op == Op::Scatter { i > 0 && i.is_multiple_of(2) } else { i == 0 }
                    };
                    let moved = (0..x.len()).map(|i| if is_array(i) { t[i] } else { x[i] });
                    arrays::repeat(graph, node, &moved.collect::<Vec<_>>())
                }
                _ => Real::dot(
                    derivatives
                        .iter()
                        .copied()
                        .zip(t)
                        .filter(|&(derivative, t)| derivative != Real::ZERO && t != Real::ZERO),
                ),
            };
        }
    }
}

fn tangent(x: Real, tangents: &[Real]) -> Real {
    x.node().map_or(Real::ZERO, |node| tangents[node])
}

/// Applies a block that has one output for each of the rows of its operands.
fn apply(block: Tangent, x: &[Real], rows: usize) -> Real {
    match rows {
        1 => apply_block(Arc::new(block), x).expect(UNKNOWN_INPUTS)[0],
        _ => on_list(block, &x.iter().flat_map(|x| x.elements(rows)).collect::<Vec<_>>()),
    }
}

fn on_list(block: Tangent, list: &[Real]) -> Real {
    let array = Real::array(list).expect("only the lists within rows have arrays");
    array.through(list.len(), Arc::new(block))
}

/// A derivative that only dual numbers can give.
#[derive(Debug)]
enum Tangent {
    /// From a block's inputs and then their changes, to the changes of its outputs.
    Block(Arc<dyn Block>),
    /// From the rows of each operand of an operation, to each row's derivative in one of them.
    Partial { op: Op, argument: usize, rows: usize },
}

impl Block for Tangent {
    fn outputs(&self) -> usize {
        match self {
            Self::Block(block) => block.outputs(),
            Self::Partial { rows, .. } => *rows,
        }
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], _: &mut Scratch) -> Result<(), String> {
        match *self {
            Self::Block(ref block) => {
                let (x, changes) = inputs.split_at(inputs.len() / 2);
                let mut y = vec![Dual64::from(0.0); block.outputs()];
                if changes.iter().any(|&change| change != 0.0) {
                    let x = Vec::from_iter(x.iter().zip(changes).map(|(&x, &t)| Dual64::new(x, t)));
                    block.evaluate_dual(&x, &mut y)?;
                }
                outputs.iter_mut().zip(y).for_each(|(output, y)| *output = y.eps);
            }
            Self::Partial { op, argument, rows } => {
                let mut x = Vec::new();
                for (row, output) in outputs.iter_mut().enumerate() {
                    let operands = inputs[row..].iter().step_by(rows).enumerate();
                    x.clear();
                    x.extend(operands.map(|(i, &x)| Dual64::new(x, f64::from(i == argument))));
                    *output = op.evaluate(&x).eps;
                }
            }
        }
        Ok(())
    }

    fn evaluate_dual(&self, _: &[Dual64], _: &mut [Dual64]) -> Result<(), String> {
        unreachable!("a tangent is not differentiated again")
    }

    fn pull_back(&self, _: &[Real], _: &[Real], _: &[Real], _: &[bool]) -> Vec<Real> {
        unreachable!("a tangent is not differentiated again")
    }

    fn cost(&self) -> usize {
        match self {
            Self::Block(block) => block.cost().saturating_mul(3),
            Self::Partial { rows, .. } => 400 * rows,
        }
    }
}
