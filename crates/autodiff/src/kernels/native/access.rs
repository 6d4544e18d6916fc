//! The slots that instructions read and write.

use std::ops::Range;

use crate::kernels::instruction::{Code, Factors, Instruction, Operand, Slot, Stream, Term};

impl Code {
    /// The slot of one lane of an operand.
    pub(super) fn slot(&self, operand: Operand, lane: usize) -> Slot {
        match operand {
            Operand::Splat(slot) => slot,
            Operand::Run(slot) => slot + lane,
            Operand::Gather(place) => self.indexes[place as usize + lane],
        }
    }
}

impl Factors {
    pub(super) fn stream(self) -> Option<Stream> {
        match self {
            Self::None | Self::Gather(_) => None,
            Self::One(a) | Self::Two(a, _) | Self::Three(a, ..) | Self::OneAndGather(a, _) => {
                Some(a)
            }
        }
    }

    /// The factors that are in the arena.
    pub(super) fn operands(self) -> impl Iterator<Item = Operand> {
        let first = match self.stream() {
            Some(Stream::Arena(slot)) => Some(Operand::Run(slot)),
            _ => None,
        };
        let [second, third] = match self {
            Self::None | Self::One(_) => [None, None],
            Self::Two(_, b) => [Some(Operand::Run(b)), None],
            Self::Three(_, b, c) => [Some(Operand::Run(b)), Some(Operand::Run(c))],
            Self::Gather(place) | Self::OneAndGather(_, place) => {
                [Some(Operand::Gather(place)), None]
            }
        };
        [first, second, third].into_iter().flatten()
    }
}

impl Instruction {
    /// Visits each operand with its number of lanes, and returns the slots of the results.
    /// Where there is no answer, the instruction must be taken to read and write any slot.
    pub(super) fn accesses(&self, mut read: impl FnMut(Operand, u32)) -> Option<Range<Slot>> {
        let mut term = |term: &Term, lanes| {
            let shared = term.shared.into_iter().map(Operand::Splat);
            shared.chain(term.factors.operands()).for_each(|operand| read(operand, lanes));
        };
        let (to, results) = match *self {
            Self::Sums { to, lanes, ref terms } => {
                terms.iter().for_each(|x| term(x, lanes));
                (to, lanes as usize)
            }
            Self::Totals { to, ref segments } => {
                segments.iter().for_each(|x| term(&x.term, x.lanes));
                (to, segments.iter().filter(|x| x.ends_sum).count())
            }
            Self::Map { to, lanes, ref operands, .. } => {
                operands.iter().for_each(|&x| read(x, lanes));
                (to, lanes as usize)
            }
            Self::Copy { to, lanes, from } => {
                read(from, lanes);
                (to, lanes as usize)
            }
            Self::SumLog { to, ref runs, .. } => {
                runs.iter().for_each(|&(x, lanes)| read(x, lanes));
                (to, 1)
            }
            _ => return None,
        };
        Some(to..to + results)
    }
}
