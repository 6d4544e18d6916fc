//! What the kernels run.
//!
//! Values live in one flat arena of slots. Slots from zero up are the inputs and then the results, in
//! the order in which they are computed; slots below zero are constants. A kernel works in whole
//! vectors, so it may read and write up to [`OVERRUN`] lanes past the end of its batch. That is
//! harmless: the slots there are computed later, and every array is padded.

use std::ops::{Add, Range};
use std::sync::Arc;

pub use super::vector::WIDEST;
use crate::graph::{Block, Site};
use crate::special::Special;

/// A place in the arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub i32);

impl Slot {
    /// That of the first input.
    pub const FIRST: Self = Self(0);
    /// The slot that holds one.
    pub const ONE: Self = Self(-1);
}

impl Add<usize> for Slot {
    type Output = Self;

    #[inline(always)]
    fn add(self, lanes: usize) -> Self {
        Self(self.0 + lanes as i32)
    }
}

/// What an elementwise kernel computes from the operands `a`, `b`, `c`. Each means what the
/// [recorded](crate::Op) or [lowered](crate::simplify::Lowered) operation of its name does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelOp {
    Div,
    Sqrt,
    Exp,
    Log,
    Log1p,
    Abs,
    Pow,
    LogSumExpShift,
    Less,
    LessEqual,
    Equal,
    Select,
    ExpNegAbsDiff,
    Max,
    Softmax2FromExp,
    Special(Special),
    Partial(Special, u8),
}

pub const OVERRUN: usize = 2 * WIDEST;

/// Where the lanes of one operand are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// All in this slot.
    Splat(Slot),
    /// In the slots from this one on.
    Run(Slot),
    /// In the slots that are listed from this place in [`Code::indexes`] on.
    Gather(u32),
}

/// The factors of a term that differ from lane to lane.
#[derive(Clone, Copy, Debug)]
pub enum Factors {
    None,
    One(Stream),
    Two(Stream, Slot),
    Three(Stream, Slot, Slot),
    Gather(u32),
    OneAndGather(Stream, u32),
}

/// Contiguous lanes.
#[derive(Clone, Copy, Debug)]
pub enum Stream {
    Arena(Slot),
    /// From this place in [`Code::weights`], which threads share.
    Weights(u32),
}

/// A product in each lane: of a weight, of two slots, and of the factors that differ.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub weight: f64,
    pub shared: [Slot; 2],
    pub factors: Factors,
}

/// Consecutive terms of one long sum.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub term: Term,
    pub lanes: u32,
    pub ends_sum: bool,
}

/// One product of a short sum.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The sum's offset, in its first step.
    pub offset: f64,
    pub weight: f64,
    pub factors: [Slot; 2],
    /// Whether the second factor is the result of the sum before, which is still in a register.
    pub chained: bool,
    pub ends_sum: bool,
}

#[derive(Debug)]
pub enum Instruction {
    /// An operation in each lane.
    Map {
        op: KernelOp,
        to: Slot,
        lanes: u32,
        operands: Box<[Operand]>,
    },
    Copy {
        to: Slot,
        lanes: u32,
        from: Operand,
    },
    /// A sum of the same form in each lane.
    Sums {
        to: Slot,
        lanes: u32,
        terms: Box<[Term]>,
    },
    /// Long sums, each across lanes, into one slot after another.
    Totals {
        to: Slot,
        segments: Vec<Segment>,
    },
    /// Short sums that nothing runs beside, such as a recurrence, into one slot after another.
    Steps {
        to: Slot,
        steps: Vec<Step>,
    },
    /// The sum of the logarithms of some operands, each with its number of lanes.
    SumLog {
        to: Slot,
        runs: Box<[(Operand, u32)]>,
        plus_one: bool,
    },
    /// The operands are the value and its two limits.
    Guard {
        site: Site,
        lanes: u32,
        operands: [Operand; 3],
    },
    Block {
        block: Arc<dyn Block>,
        site: Site,
        from: Slot,
        inputs: u32,
        to: Slot,
        outputs: u32,
        scratch: u32,
    },
}

/// Instructions with their tables.
#[derive(Debug, Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    pub weights: Vec<f64>,
    /// Where in `weights` place zero is. It starts a cache line, so that loads do not straddle two.
    pub first_weight: usize,
    pub indexes: Vec<Slot>,
    /// The values of slots -1, -2 and so on.
    pub constants: Vec<f64>,
    /// Runs of slots from zero up that hold the same numbers throughout.
    pub presets: Vec<(Slot, Vec<f64>)>,
    /// How many slots there are from zero up.
    pub slots: usize,
    pub blocks: usize,
    /// The slots that hold results after a run. Machine code may leave any other unwritten.
    pub outputs: Range<i32>,
}
