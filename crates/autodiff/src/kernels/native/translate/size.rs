//! Which instructions are worth translating, given how large their code would be.

use super::maps;
use crate::kernels::instruction::{Code, Instruction, Operand, Stream, Term};
use crate::kernels::native::ssa::LANES;
use crate::settings::Kernels;

/// The longest batch to translate, and the most bytes that code and constants may then take. The
/// first that fits is used. A long batch gains only while its code stays in the second-level cache,
/// and a short one also from the third. Beyond that the interpreter is about as fast.
const LIMITS: [(u32, usize); 4] =
    [(2048, 600_000), (512, 600_000), (128, 600_000), (32, 5_000_000)];

/// The longest batch that wider kernels do not run faster.
const LONGEST_BESIDE_WIDER: u32 = 128;

/// The bytes of a typical machine instruction, and of a call to the interpreter.
const OPERATION: usize = 8;
const CALL: usize = 32;

/// For each instruction, whether to translate it. There is no answer if the code would be too large.
pub fn choose(code: &Code, kernels: Kernels) -> Option<Vec<bool>> {
    let sizes: Vec<_> = code.instructions.iter().map(size).collect();
    let chosen =
        |longest| sizes.iter().map(move |size| size.filter(|&(lanes, _)| lanes <= longest));
    let (longest, _) = LIMITS.into_iter().find(|&(longest, most)| {
        (kernels.lanes() <= LANES || longest <= LONGEST_BESIDE_WIDER)
            && chosen(longest).map(|size| size.map_or(CALL, |(_, bytes)| bytes)).sum::<usize>()
                <= most
    })?;
    Some(chosen(longest).map(|size| size.is_some()).collect())
}

/// The lanes of an instruction that can be translated, and about how many bytes it becomes.
fn size(instruction: &Instruction) -> Option<(u32, usize)> {
    let vectors = |lanes: u32, each: usize| (lanes as usize).div_ceil(LANES) * each;
    let operand = |x: Operand| OPERATION * if matches!(x, Operand::Gather(_)) { 5 } else { 1 };
    let all = |operands: &[Operand]| operands.iter().copied().map(operand).sum();
    let term = |term: &Term| {
        let weights = matches!(term.factors.stream(), Some(Stream::Weights(_)));
        let factors: usize = term.factors.operands().map(operand).sum();
        factors.max(OPERATION) + if weights { 8 * LANES } else { 0 }
    };
    let batch = |lanes: u32, each: usize| Some((lanes, vectors(lanes, each + OPERATION)));
    match *instruction {
        Instruction::Map { op, lanes, ref operands, .. } if maps::translates(op, lanes) => {
            batch(lanes, all(operands))
        }
        Instruction::Guard { lanes, ref operands, .. } => batch(lanes, 2 * all(operands)),
        Instruction::Copy { lanes, from, .. } => batch(lanes, operand(from)),
        Instruction::Sums { lanes, ref terms, .. } => batch(lanes, terms.iter().map(term).sum()),
        Instruction::Totals { ref segments, .. } => Some((
            segments.iter().map(|x| x.lanes).max()?,
            segments.iter().map(|x| 2 * OPERATION + vectors(x.lanes, term(&x.term))).sum(),
        )),
        Instruction::Steps { ref steps, .. } => Some((1, 2 * OPERATION * steps.len())),
        _ => None,
    }
}
