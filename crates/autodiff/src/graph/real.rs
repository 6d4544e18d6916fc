//! The number that programs compute with: either known, or a node of the graph being recorded.

use std::fmt;
use std::sync::Arc;

use super::{Block, Interval, Op, recorder};
use crate::arrays;
use crate::special::Special;

/// A known number, or a node of the graph that this thread is recording.
///
/// Arithmetic on known numbers happens at once and needs no graph. A node is stored as a NaN with
/// the node's number in its payload, so a `Real` is as small and nearly as fast as an `f64`.
/// Equality is identity: the same node, or the same bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Real(u64);

const PAYLOAD_BITS: u32 = 50;
const NODE_TAG: u64 = 0x1fff;
/// An element's payload is its array's number and then its row. The least is above every node's.
const ROW_BITS: u32 = 28;
const FIRST_ARRAY: u64 = 1 << (32 - ROW_BITS);

impl Real {
    /// The known number zero.
    pub const ZERO: Self = Self::new(0.0);
    /// The known number one.
    pub const ONE: Self = Self::new(1.0);
    /// The known NaN.
    pub const NAN: Self = Self::new(f64::NAN);

    /// A known number.
    #[inline]
    pub const fn new(x: f64) -> Self {
        Self(if x.is_nan() { f64::NAN.to_bits() } else { x.to_bits() })
    }

    /// The node with this number.
    #[inline]
    pub const fn of_node(node: usize) -> Self {
        Self(NODE_TAG << PAYLOAD_BITS | node as u64)
    }

    /// The first `rows` elements of the array with this number, unless they are too many to number.
    pub(crate) fn of_elements(array: usize, rows: usize) -> Option<impl Iterator<Item = Real>> {
        let first = (array as u64 + FIRST_ARRAY) << ROW_BITS;
        (first >> PAYLOAD_BITS == 0 && rows <= 1 << ROW_BITS)
            .then(|| (0..rows as u64).map(move |row| Self(NODE_TAG << PAYLOAD_BITS | first | row)))
    }

    /// The number of the array and the row, if this is an [element](crate::arrays).
    #[inline]
    pub(crate) fn element(self) -> Option<(usize, u32)> {
        let array = (self.0 >> ROW_BITS).wrapping_sub(NODE_TAG << (PAYLOAD_BITS - ROW_BITS));
        (FIRST_ARRAY..1 << (PAYLOAD_BITS - ROW_BITS))
            .contains(&array)
            .then(|| ((array - FIRST_ARRAY) as usize, self.0 as u32 & ((1 << ROW_BITS) - 1)))
    }

    /// The node's number, unless this is a known number. That of an array's element is beyond the
    /// graph's nodes, until [`Real::scalar`] gives it one.
    #[inline]
    pub fn node(self) -> Option<usize> {
        (self.0 >> PAYLOAD_BITS == NODE_TAG)
            .then_some((self.0 & ((1 << PAYLOAD_BITS) - 1)) as usize)
    }

    /// The number, if it is the same at every point.
    #[inline]
    pub fn known(self) -> Option<f64> {
        (self.0 >> PAYLOAD_BITS != NODE_TAG).then_some(f64::from_bits(self.0))
    }

    /// The number that this is known to be; NaN for a node.
    #[inline]
    pub(crate) fn number(self) -> f64 {
        f64::from_bits(self.0)
    }

    /// The number of the node that this is known to be.
    #[inline]
    pub(crate) fn index(self) -> usize {
        debug_assert!(self.node().is_some() && self.element().is_none());
        self.0 as u32 as usize
    }

    /// The number, if it is known or the graph is being recorded at a point.
    #[inline]
    pub fn value(self) -> Option<f64> {
        self.known().or_else(|| recorder::value(self))
    }

    /// Whether this is proved finite at every point, overflow and underflow aside.
    pub fn is_surely_finite(self) -> bool {
        match self.scalar().node() {
            Some(node) => recorder::range_of(node).is_some(),
            None => self.number().is_finite(),
        }
    }

    /// Whether this is proved positive at every point, underflow aside.
    pub fn is_surely_positive(self) -> bool {
        match self.scalar().node() {
            Some(node) => recorder::range_of(node).is_some_and(|range| range.low > 0.0),
            None => self.number() > 0.0,
        }
    }

    #[inline]
    pub(crate) fn apply<const N: usize>(op: Op, operands: [Real; N]) -> Real {
        if operands.iter().all(|x| x.node().is_none()) {
            Real::new(op.evaluate(&operands.map(Real::number)))
        } else {
            recorder::push(op, &operands)
        }
    }

    /// Applies a special function.
    pub fn special(function: Special, arguments: &[Real]) -> Real {
        Self::apply_to_slice(Op::Special(function), arguments)
    }

    pub(crate) fn apply_to_slice(op: Op, operands: &[Real]) -> Real {
        match *operands {
            [a] => Self::apply(op, [a]),
            [a, b] => Self::apply(op, [a, b]),
            [a, b, c] => Self::apply(op, [a, b, c]),
            _ => match operands.iter().map(|x| x.known()).collect::<Option<Vec<f64>>>() {
                Some(known) => Real::new(op.evaluate(&known)),
                None => recorder::push(op, operands),
            },
        }
    }

    /// Records a node that is not an input or part of a block. A sum's weights may be nodes.
    pub fn operation(op: Op, x: &[Real]) -> Real {
        match op {
            Op::Guard => {
                recorder::push_guard([x[0], x[1], x[2]]);
                Real::ZERO
            }
            Op::Sum => {
                let terms = x[1..].chunks_exact(2).map(|term| (term[0], term[1]));
                Real::dot(terms.chain([(Real::ONE, x[0])]))
            }
            _ => Real::apply_to_slice(op, x),
        }
    }

    /// A known number as it is, or what stands for a node: its copy in another graph, or its value.
    #[inline]
    pub fn image<T: Copy + From<f64>>(self, images: &[T]) -> T {
        self.node().map_or_else(|| self.number().into(), |node| images[node])
    }

    /// Applies a block. It runs now, and may fail now, if the inputs' values are at hand.
    pub fn block(block: impl Block + 'static, inputs: &[Real]) -> Result<Vec<Real>, String> {
        arrays::block(Arc::new(block), inputs)
    }

    /// The sum of products `a * b`, as a single node where one side of each is known.
    pub fn dot(pairs: impl IntoIterator<Item = (Real, Real)>) -> Real {
        let (mut offset, mut operands, mut of_elements) = (0.0, Vec::new(), Vec::new());
        for (a, b) in pairs {
            let term = match (a.known(), b.known()) {
                (Some(a), Some(b)) => {
                    offset += a * b;
                    continue;
                }
                _ if a.element().or(b.element()).is_some() => {
                    of_elements.push(if a.element().is_some() { (b, a) } else { (a, b) });
                    continue;
                }
                (Some(_), None) => [a, b],
                (None, Some(_)) => [b, a],
                // Columns of data may multiply to one number.
                (None, None) => match a * b {
                    product if product.node().is_some() => [Real::ONE, product],
                    product => {
                        offset += product.number();
                        continue;
                    }
                },
            };
            if operands.is_empty() {
                operands.push(Real::ZERO);
            }
            operands.extend(term);
        }
        if !of_elements.is_empty() {
            operands.resize(operands.len().max(1), Real::ZERO);
            for (weight, term) in arrays::products(&of_elements) {
                match term.known() {
                    Some(term) => offset += weight * term,
                    None => operands.extend([weight.into(), term]),
                }
            }
        }
        match operands[..] {
            [] | [_] => Real::new(offset),
            [_, Real::ONE, only] if offset == 0.0 => only,
            _ => {
                operands[0] = Real::new(offset);
                recorder::push(Op::Sum, &operands)
            }
        }
    }

    /// Makes the graph reject every point at which this node is outside `interval`.
    pub fn guard(self, interval: Interval) {
        recorder::push_guard([self, interval.low.into(), interval.high.into()]);
    }

    /// `yes` unless `self` is zero, else `no`. The untaken side may be NaN or have an infinite
    /// derivative; neither reaches the value or the gradient.
    pub fn select(self, yes: impl Into<Real>, no: impl Into<Real>) -> Real {
        let (yes, no) = (yes.into(), no.into());
        match self.known() {
            Some(0.0) => no,
            Some(_) => yes,
            None if yes == no => yes,
            None => recorder::push(Op::Select, &[self, yes, no]),
        }
    }

    /// Like [`Real::select`], but builds only the side that a known condition takes.
    pub fn branch(self, yes: impl FnOnce() -> Real, no: impl FnOnce() -> Real) -> Real {
        match self.known() {
            Some(0.0) => no(),
            Some(_) => yes(),
            None => self.select(yes(), no()),
        }
    }
}

impl From<f64> for Real {
    #[inline]
    fn from(x: f64) -> Self {
        Self::new(x)
    }
}

impl fmt::Debug for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.node() {
            Some(node) => write!(f, "%{node}"),
            None => write!(f, "{:?}", f64::from_bits(self.0)),
        }
    }
}
