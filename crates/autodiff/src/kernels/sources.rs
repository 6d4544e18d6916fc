//! The operands of an elementwise instruction in one form, so that a kernel's loop need not ask of
//! which kind each one is.

use std::mem::MaybeUninit;

use super::Memory;
use super::instruction::{Operand, Slot};
use super::vector::{Pair, Vector, WIDEST};

/// The most operands of an elementwise operation.
pub const MAX_OPERANDS: usize = 4;

/// How many lanes are gathered at a time.
const CHUNK: usize = 8 * WIDEST;

/// Some lanes of an instruction. Whole vectors can be read that begin at any multiple of their width
/// below `lanes`.
pub struct Sources {
    pub memory: Memory,
    pub to: Slot,
    pub lanes: usize,
    pub operands: usize,
    /// Each operand's first lane, and a mask for a lane's number that is zero if all are the same.
    starts: [(*mut f64, usize); MAX_OPERANDS],
}

/// Whether a long chain of steps is worth compiling for twice `V` too. It waits less so on AVX2.
pub const fn doubles<V: Vector>() -> bool {
    V::LANES == WIDEST
}

impl Sources {
    /// How many of the lanes fill vectors of twice `V`, if it [`doubles`].
    #[inline(always)]
    pub fn doubled_lanes<V: Vector>(&self) -> usize {
        if doubles::<V>() { self.lanes - self.lanes % (2 * V::LANES) } else { 0 }
    }

    #[inline(always)]
    pub fn read<V: Vector>(&self, operand: usize, lane: usize) -> V {
        let (start, mask) = self.starts[operand];
        self.memory.load(start, lane & mask)
    }

    #[inline(always)]
    pub fn read_one(&self, operand: usize, lane: usize) -> f64 {
        let (start, mask) = self.starts[operand];
        // SAFETY: see the type, and `in_chunks`.
        unsafe { *start.add(lane & mask) }
    }
}

/// Calls `kernel` with all the lanes of an instruction, or with a chunk at a time if some operand
/// must be gathered. The kernel may read vectors of the type `V`, and pairs of them that do not
/// overrun.
#[inline(always)]
pub fn in_chunks<V: Vector>(
    memory: Memory,
    to: Slot,
    lanes: usize,
    operands: &[Operand],
    kernel: impl Fn(&Sources),
) {
    #[repr(align(64))]
    struct Buffers([[f64; CHUNK]; MAX_OPERANDS]);
    assert!(operands.len() <= MAX_OPERANDS && CHUNK.is_multiple_of(2 * V::LANES));
    let mut buffers = MaybeUninit::<Buffers>::uninit();
    // SAFETY: this only takes an address.
    let buffers = unsafe { &raw mut (*buffers.as_mut_ptr()).0 }.cast::<f64>();
    let gathers = operands.iter().any(|operand| matches!(operand, Operand::Gather(_)));
    let mut first = 0;
    while first < lanes {
        let count = if gathers { CHUNK.min(lanes - first) } else { lanes };
        let mut starts = [(std::ptr::null_mut(), 0); MAX_OPERANDS];
        for (i, &operand) in operands.iter().enumerate() {
            let buffer = buffers.wrapping_add(i * CHUNK);
            // SAFETY: the vectors that are stored lie within this operand's `CHUNK` numbers.
            starts[i] = unsafe {
                match operand {
                    Operand::Run(slot) if lanes > 1 => (memory.at(slot + first), usize::MAX),
                    Operand::Gather(place) if lanes > 1 => {
                        for lane in (0..count).step_by(V::LANES) {
                            memory.gather::<V>(place, first + lane).store(buffer.add(lane));
                        }
                        (buffer, usize::MAX)
                    }
                    _ => {
                        Pair::<V>::splat(memory.read_one(operand, 0)).store(buffer);
                        (buffer, 0)
                    }
                }
            };
        }
        kernel(&Sources { memory, to: to + first, lanes: count, operands: operands.len(), starts });
        first += count;
    }
}
