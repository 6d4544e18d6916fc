//! Turns each short instruction into operations on up to four lanes, and any other into a call.

mod maps;
mod size;
mod sums;

use std::ops::Range;

use super::slots::Slots;
use super::ssa::{Binary, Function, LANES, Op, Value};
use crate::kernels::instruction::{Code, Instruction, Operand, Slot};
use crate::settings::Kernels;
use sums::Product;

/// The operations of `code`, unless they would be too many to pay.
pub fn translate(code: &Code, kernels: Kernels) -> Option<Function> {
    let chosen = size::choose(code, kernels)?;
    let mut translator = Translator { code, slots: Slots::new(code), products: Vec::new() };
    for ((number, instruction), is_chosen) in (0..).zip(&code.instructions).zip(chosen) {
        if !(is_chosen && translator.instruction(number, instruction)) {
            translator.call(number, instruction);
        }
    }
    for output in code.outputs.clone() {
        translator.slots.keep(Slot(output));
    }
    Some(translator.slots.function)
}

/// The ranges of up to four lanes that a batch is cut into.
fn vectors(lanes: u32) -> impl Iterator<Item = Range<usize>> {
    (0..lanes as usize).step_by(LANES).map(move |lane| lane..(lanes as usize).min(lane + LANES))
}

struct Translator<'a> {
    code: &'a Code,
    slots: Slots<'a>,
    /// The terms of the sums under way, the innermost last.
    products: Vec<Product>,
}

impl Translator<'_> {
    /// Translates an instruction, if it is of a kind that can be.
    fn instruction(&mut self, number: u32, instruction: &Instruction) -> bool {
        match *instruction {
            Instruction::Map { op, to, lanes, ref operands } => {
                return self.map(op, to, lanes, operands);
            }
            Instruction::Copy { to, lanes, from } => {
                for lanes in vectors(lanes) {
                    let value = self.read(from, &lanes);
                    self.slots.write(to + lanes.start, lanes.len(), value);
                }
            }
            Instruction::Sums { to, lanes, ref terms } => self.sums(to, lanes, terms),
            Instruction::Totals { to, ref segments } => {
                for (sum, segments) in segments.split_inclusive(|x| x.ends_sum).enumerate() {
                    self.total(to + sum, segments);
                }
            }
            Instruction::Steps { to, ref steps } => {
                for (sum, steps) in steps.split_inclusive(|x| x.ends_sum).enumerate() {
                    self.steps(to + sum, steps);
                }
            }
            Instruction::Guard { lanes, operands, .. } => self.guard(number, lanes, operands),
            _ => return false,
        }
        true
    }

    /// Leaves an instruction to the interpreter.
    fn call(&mut self, number: u32, instruction: &Instruction) {
        let (code, slots, mut ready, mut reads) = (self.code, &mut self.slots, 0, 0);
        let written = instruction.accesses(|operand, lanes| {
            let count = if matches!(operand, Operand::Splat(_)) { 1 } else { lanes as usize };
            (0..count).for_each(|lane| ready = ready.max(slots.keep(code.slot(operand, lane))));
            reads += count;
        });
        if written.is_none() {
            slots.flush();
        }
        slots.pass(30 + reads / 2);
        let function = &mut slots.function;
        let start = match function.nodes.last_mut().map(|node| &mut node.op) {
            Some(Op::Interpret { start, end }) if *end == number => std::mem::replace(start, *end),
            _ => number,
        };
        let node = function.push(Op::Interpret { start, end: number + 1 }, 0, &[]);
        function.delay(node, ready + 60);
        let is_vectors = matches!(
            instruction,
            Instruction::Map { .. } | Instruction::Copy { .. } | Instruction::Sums { .. }
        );
        if let Some(written) = written {
            slots.written(written, if is_vectors { LANES } else { 1 }, node);
        }
    }

    fn function(&mut self) -> &mut Function {
        &mut self.slots.function
    }

    fn read(&mut self, operand: Operand, lanes: &Range<usize>) -> Value {
        let mut slots = [Slot::ONE; LANES];
        slots
            .iter_mut()
            .zip(lanes.clone())
            .for_each(|(x, lane)| *x = self.code.slot(operand, lane));
        self.slots.read(&slots[..lanes.len()])
    }
}

/// Appends operations of one number of lanes.
struct Lanes<'a>(&'a mut Function, usize);

impl Lanes<'_> {
    fn constant(&mut self, number: f64) -> Value {
        self.0.constant(number, self.1)
    }

    fn of(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.0.binary(op, self.1, a, b)
    }
}
