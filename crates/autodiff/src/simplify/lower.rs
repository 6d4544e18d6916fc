//! Lowering: after differentiation, operations are split into the parts that kernels run.
//!
//! A log-sum-exp and the shares that are its slopes then have one exponential between them, and
//! quotients with one divisor have one division.

use super::builder::Builder;
use crate::{Graph, Op, Optimisation, Real};

/// How many live quotients each node is the divisor of, up to 255.
pub fn divisions(graph: &Graph, uses: &[u32]) -> Vec<u8> {
    let mut counts = vec![0u8; graph.nodes()];
    for node in (0..graph.nodes()).filter(|&node| uses[node] > 0 && graph.op(node) == Op::Div) {
        if let Some(divisor) = graph.operands(node)[1].node() {
            counts[divisor] = counts[divisor].saturating_add(1);
        }
    }
    counts
}

impl Builder {
    /// Like [`Builder::apply`]. `divisions` counts the quotients that divide by the last operand.
    pub fn lower(&mut self, op: Op, x: &[Real], divisions: u8) -> Real {
        match (op, x) {
            (Op::LogSumExp | Op::Softmax2, &[a, b]) => {
                let either_way = if b.node().is_some_and(|b| a.node().is_none_or(|a| b < a)) {
                    [b, a]
                } else {
                    [a, b]
                };
                let decay = self.apply(Op::Decay, &either_way);
                if op == Op::Softmax2 {
                    return self.apply(Op::Portion, &[a, b, decay]);
                }
                let terms = [self.apply(Op::Max, &either_way), self.apply(Op::Log1p, &[decay])];
                self.sum_of(terms.map(|term| (1.0, term)))
            }
            (Op::Div, &[a, b]) if divisions > 1 && self.settings.uses(Optimisation::Factors) => {
                let inverse = self.apply(Op::Div, &[Real::ONE, b]);
                self.apply(Op::Mul, &[a, inverse])
            }
            _ => self.apply(op, x),
        }
    }
}
