//! The bounds check that lets the kernels have none.

use super::instruction::{Code, Factors, Instruction, OVERRUN, Operand, Slot, Stream, Term};

/// Whether every lane of every instruction, and the overrun after it, lies within its array.
pub fn stays_in_bounds(code: &Code) -> bool {
    let slots = -(code.constants.len() as i64)..=code.slots as i64;
    let run = |first: Slot, lanes: u32| {
        slots.contains(&first.0.into()) && slots.contains(&(i64::from(first.0) + i64::from(lanes)))
    };
    let table =
        |place: u32, lanes: u32, length: usize| place as usize + lanes as usize + OVERRUN <= length;
    let operand = |operand: &Operand, lanes| match *operand {
        Operand::Splat(slot) => run(slot, 1),
        Operand::Run(slot) => run(slot, lanes),
        Operand::Gather(place) => table(place, lanes, code.indexes.len()),
    };
    let stream = |stream, lanes| match stream {
        Stream::Arena(slot) => run(slot, lanes),
        Stream::Weights(place) => table(place, lanes, code.weights.len() - code.first_weight),
    };
    let term = |term: &Term, lanes| {
        term.shared.iter().all(|&slot| run(slot, 1))
            && match term.factors {
                Factors::None => true,
                Factors::One(a) => stream(a, lanes),
                Factors::Two(a, b) => stream(a, lanes) && run(b, lanes),
                Factors::Three(a, b, c) => stream(a, lanes) && run(b, lanes) && run(c, lanes),
                Factors::Gather(place) => operand(&Operand::Gather(place), lanes),
                Factors::OneAndGather(a, place) => {
                    stream(a, lanes) && operand(&Operand::Gather(place), lanes)
                }
            }
    };
    let instruction = |instruction: &Instruction| match *instruction {
        Instruction::Map { to, lanes, ref operands, .. } => {
            run(to, lanes) && operands.iter().all(|x| operand(x, lanes))
        }
        Instruction::Copy { to, lanes, from } => run(to, lanes) && operand(&from, lanes),
        Instruction::Sums { to, lanes, ref terms } => {
            run(to, lanes) && terms.iter().all(|x| term(x, lanes))
        }
        Instruction::Totals { to, ref segments } => {
            run(to, segments.iter().filter(|x| x.ends_sum).count() as u32)
                && segments.iter().all(|x| term(&x.term, x.lanes))
        }
        Instruction::Steps { to, ref steps } => {
            run(to, steps.iter().filter(|x| x.ends_sum).count() as u32)
                && steps.iter().flat_map(|x| x.factors).all(|x| run(x, 1))
        }
        Instruction::SumLog { to, ref runs, .. } => {
            run(to, 1) && runs.iter().all(|(x, lanes)| operand(x, *lanes))
        }
        Instruction::Guard { lanes, operands, .. } => operands.iter().all(|x| operand(x, lanes)),
        Instruction::Block { from, inputs, to, outputs, .. } => {
            run(from, inputs) && run(to, outputs) && from + inputs as usize <= to
        }
    };
    code.indexes.iter().all(|&slot| run(slot, 1)) && code.instructions.iter().all(instruction)
}
