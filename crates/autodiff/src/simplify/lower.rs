//! Lowering: after differentiation, operations are split into the steps that kernels run.
//!
//! A log-sum-exp and the softmaxes that are its derivatives then have one exponential between them,
//! and quotients with one divisor have one division.

use super::builder::Builder;
use crate::graph::{Graph, Interval, Op, Operation, Real};
use crate::settings::Optimisation;

/// An operation of a graph that has been lowered, which can no longer be differentiated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lowered {
    /// One that is kept as it was recorded. It is no addition, subtraction, log-sum-exp or softmax.
    Recorded(Op),
    /// `exp(-|a - b|)`, which is one where both are the same infinity.
    ExpNegAbsDiff,
    /// The larger of `a` and `b`.
    Max,
    /// `Softmax2(a, b)`, given `c = ExpNegAbsDiff(a, b)`.
    Softmax2FromExp,
    /// The sum of `Log`, or with `plus_one` of `Log1p`, over any number of operands.
    SumLog { plus_one: bool },
    /// The same over the rows of the array `a`.
    TotalLog { plus_one: bool },
    /// The array of `b` rows that `a` is, kept whole so that it can be indexed.
    Store,
    /// A [`Op::Scatter`] with one part, which is added up while its rows are computed.
    Reduce,
    /// The outputs of the tape's routine of this number, whose operands are whole arrays.
    Routine(u32),
}

impl From<Op> for Lowered {
    #[inline]
    fn from(op: Op) -> Self {
        Self::Recorded(op)
    }
}

impl Operation for Lowered {
    #[inline]
    fn recorded(self) -> Option<Op> {
        if let Self::Recorded(op) = self { Some(op) } else { None }
    }

    fn is_structural(self) -> bool {
        match self {
            Self::Recorded(op) => op.is_structural(),
            _ => matches!(
                self,
                Self::TotalLog { .. } | Self::Store | Self::Reduce | Self::Routine(_)
            ),
        }
    }

    fn is_always_shared(self) -> bool {
        self == Self::Store
    }

    fn tables(self, x: &[Real], columns: &mut Vec<u32>, indexes: &mut Vec<u32>) {
        let op = if self == Self::Reduce { Some(Op::Scatter) } else { self.recorded() };
        op.into_iter().for_each(|op| op.tables(x, columns, indexes));
    }

    fn range(self, x: &[Real], range: impl Fn(Real) -> Option<Interval>) -> Option<Interval> {
        match self {
            Self::Recorded(op) => op.range(x, range),
            Self::Max => Op::LogSumExpShift.range(x, range),
            Self::ExpNegAbsDiff | Self::Softmax2FromExp => Op::Softmax2.range(x, range),
            Self::Store => range(x[0]),
            Self::Reduce => Op::Scatter.range(x, range),
            Self::SumLog { .. } | Self::TotalLog { .. } | Self::Routine(_) => None,
        }
    }
}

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

impl Builder<Lowered> {
    /// Like [`Builder::apply`]. `divisions` counts the quotients that divide by the last operand.
    pub fn lower(&mut self, op: Op, x: &[Real], divisions: u8) -> Real {
        match (op, x) {
            (Op::LogSumExp | Op::Softmax2, &[a, b]) if a.node().or(b.node()).is_some() => {
                // The symmetric steps take their operands in one order, so that they can be shared.
                let swaps = b.node().is_some_and(|b| a.node().is_none_or(|a| b < a));
                let sorted = if swaps { [b, a] } else { [a, b] };
                let ratio = self.node(Lowered::ExpNegAbsDiff, &sorted);
                if op == Op::Softmax2 {
                    return self.node(Lowered::Softmax2FromExp, &[a, b, ratio]);
                }
                let terms = [self.node(Lowered::Max, &sorted), self.apply(Op::Log1p, &[ratio])];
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
