//! The operations of a graph, and what each one means.

use std::hash::Hash;

use super::{Interval, Real};
use crate::dual::Scalar;
use crate::special::Special;

/// What a node computes from its operands `a`, `b`, `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The graph's input of the same number as the node.
    Input,
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`.
    Div,
    /// A weighted sum. The operands are a known offset, then pairs of a known weight and a node.
    Sum,
    /// The square root. As in Stan, its derivative at zero is taken to be zero.
    Sqrt,
    /// `e` to the `a`.
    Exp,
    /// The natural logarithm.
    Log,
    /// `log(1 + a)`.
    Log1p,
    /// The absolute value.
    Abs,
    /// `a` to the `b`.
    Pow,
    /// `log(exp(a) + exp(b))`. Softplus is the case `b = 0`.
    LogSumExp,
    /// `exp(a) / (exp(a) + exp(b))`. The logistic function is the case `b = 0`.
    Softmax2,
    /// The larger operand, held within the finite numbers and treated as a constant: the shift
    /// that keeps a softmax from overflowing.
    LogSumExpShift,
    /// One if `a < b`, else zero.
    Less,
    /// One if `a <= b`, else zero.
    LessEqual,
    /// One if `a == b`, else zero.
    Equal,
    /// `b` unless `a` is zero, else `c`.
    Select,
    /// Rejects the point unless `b <= a <= c`, where `b` and `c` are known.
    Guard,
    /// A function from the table of special functions.
    Special(Special),
    /// The partial derivative of a special function in one of its arguments.
    Partial(Special, u8),
    /// The graph's block of this number.
    Block(u32),
    /// One output of the block that is its operand.
    Output,
    /// The graph's array of known numbers of this number. They lie from `a` to `b`.
    Column(u32),
    /// The array whose elements are the operands.
    Pack,
    /// Element `b` of the array `a`, counted from zero.
    Element,
    /// The elements of `a` at the graph's list of indexes of this number.
    Gather(u32),
    /// An array of `a` zeros, to which arrays are added at indexes. The other operands are pairs of
    /// the number of a list of indexes and an array.
    Scatter,
    /// The sum of the `b` elements of `a`.
    Total,
    /// The array of the outputs of the graph's block of this number, at the `b` elements of `a`.
    /// A second array and its length may follow.
    ArrayBlock(u32),
    /// What a pass of a loop takes over from the pass before, while the loop's body is traced.
    State,
}

/// The operations of one stage's graphs. They may hold more than can be recorded.
pub trait Operation: Copy + Eq + Hash + From<Op> {
    /// This operation, if it is one that can be recorded.
    fn recorded(self) -> Option<Op>;

    /// Whether it makes or reads an array as a whole. Any other operation applies row by row.
    fn is_structural(self) -> bool;

    /// Whether equal nodes must be one, whatever the settings.
    fn is_always_shared(self) -> bool {
        false
    }

    /// Appends the numbers of the columns and of the lists of indexes that a node refers to.
    fn tables(self, x: &[Real], columns: &mut Vec<u32>, indexes: &mut Vec<u32>) {
        match self.recorded() {
            Some(Op::Column(number)) => columns.push(number),
            Some(Op::Gather(number)) => indexes.push(number),
            Some(Op::Scatter) => indexes.extend(parts(x).map(|part| part.0)),
            _ => {}
        }
    }

    /// See [`Op::range`].
    fn range(self, x: &[Real], range: impl Fn(Real) -> Option<Interval>) -> Option<Interval>;
}

impl Operation for Op {
    #[inline]
    fn recorded(self) -> Option<Op> {
        Some(self)
    }

    #[inline]
    fn is_structural(self) -> bool {
        use Op::*;
        matches!(
            self,
            Column(_) | Pack | Element | Gather(_) | Scatter | Total | ArrayBlock(_) | State
        )
    }

    #[inline]
    fn range(self, x: &[Real], range: impl Fn(Real) -> Option<Interval>) -> Option<Interval> {
        Op::range(self, x, range)
    }
}

impl Op {
    /// Where the result lies, but for overflow and underflow, given where the operands do. An infinite
    /// end means that it is unbounded. There is no range if it may be NaN, or if no rule is known.
    pub fn range(self, x: &[Real], range: impl Fn(Real) -> Option<Interval>) -> Option<Interval> {
        super::range::of(self, x, range)
    }

    /// The value of an operation that is not an input, a guard or part of a block.
    #[inline]
    pub(crate) fn evaluate<S: Scalar>(self, x: &[S]) -> S {
        let truth = |holds: bool| S::from(f64::from(holds));
        match self {
            Op::Add => x[0] + x[1],
            Op::Sub => x[0] - x[1],
            Op::Mul => x[0] * x[1],
            Op::Div => x[0] / x[1],
            Op::Sum => x[1..].chunks_exact(2).fold(x[0], |sum, term| sum + term[1] * term[0].re()),
            Op::Sqrt if x[0].re() == 0.0 => S::from(0.0),
            Op::Sqrt => x[0].sqrt(),
            Op::Exp => x[0].exp(),
            Op::Log => x[0].ln(),
            Op::Log1p => x[0].ln_1p(),
            Op::Abs if x[0].re() == 0.0 => S::from(0.0),
            Op::Abs => x[0] * x[0].re().signum(),
            Op::Pow => x[0].power(x[1]),
            Op::LogSumExp => {
                let (high, ratio) = larger_and_ratio(x[0], x[1]);
                high + ratio.ln_1p()
            }
            Op::Softmax2 => {
                let ratio = larger_and_ratio(x[0], x[1]).1;
                if x[0].re() < x[1].re() { ratio / (ratio + 1.0) } else { (ratio + 1.0).recip() }
            }
            Op::LogSumExpShift => S::from(x[0].re().max(x[1].re()).clamp(f64::MIN, f64::MAX)),
            Op::Less => truth(x[0].re() < x[1].re()),
            Op::LessEqual => truth(x[0].re() <= x[1].re()),
            Op::Equal => truth(x[0].re() == x[1].re()),
            Op::Select => x[if x[0].re() == 0.0 { 2 } else { 1 }],
            Op::Special(function) => function.evaluate(x),
            Op::Partial(function, argument) => function.partial(argument.into(), x),
            _ => unreachable!("{self:?} has no formula"),
        }
    }
}

/// The larger of two numbers, and `exp` of the smaller less the larger.
fn larger_and_ratio<S: Scalar>(a: S, b: S) -> (S, S) {
    let (high, low) = if a.re() < b.re() { (b, a) } else { (a, b) };
    let ratio = if high.re().is_infinite() && high.re() == low.re() {
        S::from(1.0)
    } else if (low - high).re() == f64::NEG_INFINITY {
        S::from(0.0)
    } else {
        (low - high).exp()
    };
    (high, ratio)
}

/// The number of the indexes, and the array, of each part of a [`Op::Scatter`] with these operands.
pub(crate) fn parts(operands: &[Real]) -> impl ExactSizeIterator<Item = (u32, Real)> + Clone {
    terms(operands).map(|(number, x)| (number as u32, x))
}

/// The weight and the node of each term of a [`Op::Sum`] with these operands.
pub(crate) fn terms(operands: &[Real]) -> impl ExactSizeIterator<Item = (f64, Real)> + Clone {
    operands[1..].chunks_exact(2).map(|term| (term[0].number(), term[1]))
}
