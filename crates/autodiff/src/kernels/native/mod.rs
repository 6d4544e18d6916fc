//! Machine code for x86-64 with AVX2 and FMA.
//!
//! Interpreting a short instruction takes longer than its arithmetic. So those instructions become
//! straight-line code, with their slots and weights built in and their results kept in registers.
//! The code calls the interpreter for all others. Sums are added in another order than the
//! interpreter's, and a product keeps the sign of its zero.
//!
//! | file | job |
//! | --- | --- |
//! | `translate/` | instructions to operations on up to four lanes |
//! | `access.rs` | the slots that an instruction reads and writes |
//! | `slots.rs` | what each slot holds, and the cheapest way to read it |
//! | `ssa.rs` | those operations in static single assignment form, and their order |
//! | `registers.rs` | register allocation |
//! | `encode.rs` | the bytes of each machine instruction |
//!
//! The code is as safe as the interpreter: it touches only the slots of verified instructions with
//! their overrun, its own constants, and the slots that it adds to the arena for spills.

mod access;
mod encode;
mod registers;
mod slots;
mod ssa;
#[cfg(test)]
mod tests;
mod translate;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use memmap2::{Mmap, MmapMut};

use super::instruction::{Code, Instruction, OVERRUN};
use super::{Arena, Program};
use crate::graph::Failure;
use crate::settings::Kernels;

/// Displacements are 32 bits of bytes.
const MAX_SLOTS: usize = 1 << 27;

/// Returns zero, or one more than the number of the instruction that failed.
///
/// The convention is System V's on every system. On Windows the Rust compiler saves the difference.
type Entry = unsafe extern "sysv64" fn(slots: *mut f64, pool: *const u8, call: *mut Call) -> u32;

/// A tape's constants, followed by its code. It is never writable and executable at once.
#[derive(Debug)]
pub struct MachineCode {
    memory: Mmap,
    entry: usize,
}

/// What the generated code hands on to the interpreter.
struct Call<'a> {
    program: &'a Program,
    arena: &'a mut Arena,
    /// The interpreter's failure or panic.
    stop: Option<std::thread::Result<Failure>>,
}

impl MachineCode {
    /// Translates verified code, and adds the slots for spills to it. There is no result where
    /// machine code would not pay, or the system refuses to run it.
    pub fn new(code: &mut Code, kernels: Kernels) -> Option<Self> {
        if code.slots.max(code.constants.len()) > MAX_SLOTS {
            return None;
        }
        let function = translate::translate(code, kernels)?;
        let first_spill = (code.slots + OVERRUN).next_multiple_of(ssa::LANES);
        let (assembler, slots) = registers::assemble(&function, first_spill);
        let (bytes, entry) = assembler.finish();
        let start = size_of_val(&function.pool[..]).next_multiple_of(64);
        let mut memory = MmapMut::map_anon(start + bytes.len()).ok()?;
        for (to, number) in memory.chunks_exact_mut(8).zip(&function.pool) {
            to.copy_from_slice(&number.to_ne_bytes());
        }
        memory[start..].copy_from_slice(&bytes);
        let memory = memory.make_exec().ok()?;
        code.slots = slots;
        Some(Self { memory, entry: start + entry })
    }

    /// # Safety
    /// This must be the program's own code, and the arena large enough for the program.
    #[inline]
    pub unsafe fn run(&self, program: &Program, arena: &mut Arena) -> Result<(), Failure> {
        let slots = arena.numbers.as_mut_ptr().wrapping_add(arena.origin);
        let mut call = Call { program, arena, stop: None };
        // SAFETY: `entry` is where the assembler put a function of this type. See the top of the file.
        let status = unsafe {
            let pool = self.memory.as_ptr();
            std::mem::transmute::<*const u8, Entry>(pool.add(self.entry))(slots, pool, &mut call)
        };
        let Some(failed) = status.checked_sub(1) else { return Ok(()) };
        match (call.stop, &program.code.instructions[failed as usize]) {
            (Some(stop), _) => Err(stop.unwrap_or_else(|panic| resume_unwind(panic))),
            (None, &Instruction::Guard { site, .. }) => Err(Failure { site, reason: None }),
            (None, _) => unreachable!("only a guard fails in machine code"),
        }
    }
}

/// Runs the instructions from `start` to `end` for the generated code, and returns as [`Entry`] does.
/// A panic is carried around that code, whose frame cannot be unwound.
///
/// # Safety
/// As for [`MachineCode::run`].
unsafe extern "sysv64" fn interpret(call: &mut Call, start: u32, end: u32) -> u32 {
    let Call { program, arena, stop } = call;
    // SAFETY: the caller's promise is passed on.
    let work = || unsafe { program.interpret(start as usize..end as usize, arena) };
    *stop = Some(match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return 0,
        Ok(Err(failure)) => Ok(failure),
        Err(panic) => Err(panic),
    });
    end
}
