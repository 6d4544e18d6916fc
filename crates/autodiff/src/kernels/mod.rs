//! The kernels: written once over a vector type, and chosen for the processor at run time.
//!
//! All of the crate's `unsafe` is here. Kernels check no bounds. They rely on what
//! [`instruction`] promises, which [`Program::new`] verifies once.

mod elementwise;
pub mod instruction;
pub mod lanes;
mod linear;
mod math;
#[cfg(target_arch = "x86_64")]
mod native;
pub mod registers;
mod sources;
mod special;
mod sum_log;
#[cfg(test)]
pub mod tests;
pub mod tiles;
mod vector;
mod verify;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

use instruction::{Code, Instruction, OVERRUN, Operand, Slot, Stream};
use vector::{Portable, Vector, WIDEST};

use crate::graph::{Failure, Scratch};
use crate::settings::{Kernels, Settings};

/// Code that is known to stay within its arena, on kernels that the processor has.
#[derive(Debug)]
pub struct Program {
    code: Code,
    kernels: Kernels,
    #[cfg(target_arch = "x86_64")]
    machine_code: Option<native::MachineCode>,
}

/// The memory in which one thread runs one [`Tape`](crate::Tape).
#[derive(Debug)]
pub struct Arena {
    numbers: Vec<f64>,
    /// Where slot zero is.
    origin: usize,
    scratch: Vec<Scratch>,
}

impl Arena {
    /// The slots from `first` on.
    #[inline]
    pub(crate) fn slots(&mut self, first: Slot, count: usize) -> &mut [f64] {
        &mut self.numbers[self.origin.wrapping_add_signed(first.0 as isize)..][..count]
    }
}

impl Program {
    pub fn new(mut code: Code, settings: Settings) -> Self {
        code.weights.reserve(WIDEST + OVERRUN);
        code.first_weight = code.weights.as_ptr().align_offset(8 * WIDEST).min(WIDEST);
        code.weights.splice(..0, std::iter::repeat_n(0.0, code.first_weight));
        code.weights.extend([0.0; OVERRUN]);
        code.indexes.extend([Slot::ONE; OVERRUN]);
        assert!(
            verify::stays_in_bounds(&code),
            "a bug in the scheduler: an instruction leaves the arena"
        );
        Self {
            #[cfg(target_arch = "x86_64")]
            machine_code: settings
                .generates_code()
                .then(|| native::MachineCode::new(&mut code, settings.kernels()))
                .flatten(),
            code,
            kernels: settings.kernels(),
        }
    }

    pub fn arena(&self) -> Arena {
        let Code { constants, presets, slots, blocks, .. } = &self.code;
        let mut numbers = vec![0.0; constants.len() + WIDEST + slots + OVERRUN];
        let origin = constants.len()
            + numbers[constants.len()..].as_ptr().align_offset(8 * WIDEST).min(WIDEST);
        numbers[..origin]
            .iter_mut()
            .rev()
            .zip(constants)
            .for_each(|(slot, &constant)| *slot = constant);
        for (first, preset) in presets {
            numbers[origin + first.0 as usize..][..preset.len()].copy_from_slice(preset);
        }
        Arena { numbers, origin, scratch: (0..*blocks).map(|_| Scratch::default()).collect() }
    }

    #[inline]
    pub fn run(&self, arena: &mut Arena) -> Result<(), Failure> {
        let code = &self.code;
        assert!(
            arena.origin >= code.constants.len()
                && arena.numbers.len() >= arena.origin + code.slots + OVERRUN,
            "the arena was made for another tape"
        );
        // SAFETY: the code was verified, the arena is large enough for it, and `Settings` holds only
        // kernels that the processor has.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if let Some(machine_code) = &self.machine_code {
                return machine_code.run(self, arena);
            }
            self.interpret(0..code.instructions.len(), arena)
        }
    }

    /// Runs some of the instructions on the kernels.
    ///
    /// # Safety
    /// The arena must be large enough for the code.
    #[inline]
    unsafe fn interpret(&self, part: Range<usize>, arena: &mut Arena) -> Result<(), Failure> {
        let code = &self.code;
        // SAFETY: as in `Program::run`.
        unsafe {
            match self.kernels {
                #[cfg(target_arch = "x86_64")]
                Kernels::Avx512 => run_avx512(code, part, arena),
                #[cfg(target_arch = "x86_64")]
                Kernels::Avx2 => run_avx2(code, part, arena),
                _ => run_portable(code, part, arena),
            }
        }
    }
}

/// Inlined, it would be compiled again in each crate that runs a tape.
#[inline(never)]
unsafe fn run_portable(code: &Code, part: Range<usize>, arena: &mut Arena) -> Result<(), Failure> {
    // SAFETY: the caller's promise is passed on.
    unsafe { run::<Portable<2>>(code, part, arena) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
unsafe fn run_avx2(code: &Code, part: Range<usize>, arena: &mut Arena) -> Result<(), Failure> {
    // SAFETY: the caller's promise is passed on.
    unsafe { run::<x86::Avx2>(code, part, arena) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx2,fma")]
unsafe fn run_avx512(code: &Code, part: Range<usize>, arena: &mut Arena) -> Result<(), Failure> {
    // SAFETY: the caller's promise is passed on.
    unsafe { run::<x86::Avx512>(code, part, arena) }
}

/// The arrays of verified code and its arena. One exists only while [`run`] does, and is handed only
/// the slots, places and lanes of that code's instructions, so its methods stay in bounds.
#[derive(Clone, Copy)]
struct Memory {
    slots: *mut f64,
    weights: *const f64,
    indexes: *const Slot,
}

impl Memory {
    /// For kernels that read no weights and gather nothing.
    #[inline(always)]
    fn of_slots(slots: *mut f64) -> Self {
        Self { slots, weights: std::ptr::null(), indexes: std::ptr::null() }
    }

    #[inline(always)]
    fn at(self, slot: Slot) -> *mut f64 {
        self.slots.wrapping_offset(slot.0 as isize)
    }

    #[inline(always)]
    fn get(self, slot: Slot) -> f64 {
        // SAFETY: see the type.
        unsafe { *self.at(slot) }
    }

    #[inline(always)]
    fn set(self, slot: Slot, x: f64) {
        // SAFETY: see the type.
        unsafe { *self.at(slot) = x }
    }

    #[inline(always)]
    fn stream(self, stream: Stream) -> *const f64 {
        match stream {
            Stream::Arena(slot) => self.at(slot),
            Stream::Weights(place) => self.weights.wrapping_add(place as usize),
        }
    }

    #[inline(always)]
    fn load<V: Vector>(self, from: *const f64, lane: usize) -> V {
        // SAFETY: see the type.
        unsafe { V::load(from.add(lane)) }
    }

    #[inline(always)]
    fn store<V: Vector>(self, to: Slot, lane: usize, x: V) {
        // SAFETY: see the type.
        unsafe { x.store(self.at(to).add(lane)) }
    }

    #[inline(always)]
    fn listed(self, place: u32, lane: usize) -> f64 {
        // SAFETY: see the type.
        self.get(unsafe { *self.indexes.add(place as usize + lane) })
    }

    #[inline(always)]
    fn gather<V: Vector>(self, place: u32, lane: usize) -> V {
        V::from_fn(
            #[inline(always)]
            |i| self.listed(place, lane + i),
        )
    }

    #[inline(always)]
    fn read<V: Vector>(self, operand: Operand, lane: usize) -> V {
        match operand {
            Operand::Run(slot) => self.load(self.at(slot), lane),
            Operand::Splat(slot) => V::splat(self.get(slot)),
            Operand::Gather(place) => self.gather(place, lane),
        }
    }

    #[inline(always)]
    fn read_one(self, operand: Operand, lane: usize) -> f64 {
        match operand {
            Operand::Run(slot) => self.get(slot + lane),
            Operand::Splat(slot) => self.get(slot),
            Operand::Gather(place) => self.listed(place, lane),
        }
    }
}

/// # Safety
/// The code must be verified, the arena large enough for it, and the processor able to run `V`.
#[inline(always)]
unsafe fn run<V: Vector>(
    code: &Code,
    part: Range<usize>,
    arena: &mut Arena,
) -> Result<(), Failure> {
    let slots = arena.numbers.as_mut_ptr().wrapping_add(arena.origin);
    let memory = Memory {
        slots,
        weights: code.weights[code.first_weight..].as_ptr(),
        indexes: code.indexes.as_ptr(),
    };
    for instruction in &code.instructions[part] {
        match *instruction {
            Instruction::Map { op, to, lanes, ref operands } => {
                elementwise::map::<V>(memory, op, to, lanes as usize, operands)
            }
            Instruction::Copy { to, lanes, from } => {
                elementwise::copy::<V>(memory, to, lanes as usize, from)
            }
            Instruction::Sums { to, lanes, ref terms } => {
                linear::sums::<V>(memory, to, lanes as usize, terms)
            }
            Instruction::Totals { to, ref segments } => linear::totals::<V>(memory, to, segments),
            Instruction::Steps { to, ref steps } => linear::steps::<V>(memory, to, steps),
            Instruction::SumLog { to, ref runs, plus_one } => {
                memory.set(to, sum_log::sum_log::<V>(memory, runs, plus_one));
            }
            Instruction::Guard { site, lanes, operands } => {
                if !elementwise::all_within::<V>(memory, lanes as usize, operands) {
                    return Err(Failure { site, reason: None });
                }
            }
            Instruction::Block { ref block, site, from, inputs, to, outputs, scratch } => {
                // SAFETY: both ranges were verified to lie in the arena, the inputs before the outputs.
                let (inputs, outputs) = unsafe {
                    let inputs = std::slice::from_raw_parts(memory.at(from), inputs as usize);
                    (inputs, std::slice::from_raw_parts_mut(memory.at(to), outputs as usize))
                };
                let result = block.evaluate(inputs, outputs, &mut arena.scratch[scratch as usize]);
                result.map_err(|reason| Failure { site, reason: Some(reason) })?;
            }
        }
    }
    Ok(())
}
