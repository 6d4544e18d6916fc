//! Elementwise operations and guards.

use std::ops::Range;

use super::{Lanes, Translator, vectors};
use crate::kernels::instruction::{KernelOp, OVERRUN, Operand, Slot};
use crate::kernels::native::ssa::{Binary, LANES, Op, Value};
use crate::kernels::x86::Avx2;
use crate::kernels::{Memory, elementwise};

/// The most lanes for which a transcendental function is called on registers.
const MAX_APPLIED: u32 = 32;

/// Whether an operation on this many lanes can be translated.
pub fn translates(op: KernelOp, lanes: u32) -> bool {
    formula(op).is_some() || lanes <= MAX_APPLIED && on_registers(op).is_some()
}

impl Translator<'_> {
    pub(super) fn map(&mut self, op: KernelOp, to: Slot, lanes: u32, operands: &[Operand]) -> bool {
        if let Some(address) = on_registers(op) {
            vectors(lanes).for_each(|lanes| self.apply(address, to, lanes, operands));
            return true;
        }
        let Some(formula) = formula(op) else { return false };
        let mut x = Vec::new();
        for lanes in vectors(lanes) {
            x.clear();
            x.extend(operands.iter().map(|&operand| self.read(operand, &lanes)));
            let value = formula(&mut Lanes(self.function(), lanes.len()), &x);
            self.slots.write(to + lanes.start, lanes.len(), value);
        }
        true
    }

    fn apply(&mut self, address: usize, to: Slot, lanes: Range<usize>, operands: &[Operand]) {
        // The spare lanes repeat the last, so that they take no slower path than it does.
        let padded: [usize; LANES] = std::array::from_fn(|i| (lanes.start + i).min(lanes.end - 1));
        let read = |&operand| self.slots.read(&padded.map(|lane| self.code.slot(operand, lane)));
        let arguments: Vec<Value> = operands.iter().map(read).collect();
        let value = self.function().push(Op::Apply(address), lanes.len(), &arguments);
        self.slots.pass(40);
        self.slots.write(to + lanes.start, lanes.len(), value);
    }

    pub(super) fn guard(&mut self, instruction: u32, lanes: u32, operands: [Operand; 3]) {
        for lanes in vectors(lanes) {
            let [x, low, high] = operands.map(|operand| self.read(operand, &lanes));
            let f = &mut Lanes(self.function(), lanes.len());
            let (above, below) =
                (f.of(Binary::LessEqual, low, x), f.of(Binary::LessEqual, x, high));
            let within = f.of(Binary::And, above, below);
            self.function().push(Op::Require { instruction }, lanes.len(), &[within]);
        }
    }
}

impl Lanes<'_> {
    fn with(&mut self, op: Binary, a: Value, b: f64) -> Value {
        let b = self.constant(b);
        self.of(op, a, b)
    }

    fn select(&mut self, mask: Value, yes: Value, no: Value) -> Value {
        self.0.push(Op::Blend, self.1, &[no, yes, mask])
    }

    /// One where the comparison holds, else zero.
    fn truth(&mut self, comparison: Binary, x: &[Value]) -> Value {
        let mask = self.of(comparison, x[0], x[1]);
        self.with(Binary::And, mask, 1.0)
    }
}

/// The steps of an operation that takes only a few, as `elementwise.rs` has them.
fn formula(op: KernelOp) -> Option<fn(&mut Lanes, &[Value]) -> Value> {
    Some(match op {
        KernelOp::Div => |f, x| f.of(Binary::Div, x[0], x[1]),
        KernelOp::Sqrt => |f, x| f.0.push(Op::Sqrt, f.1, x),
        KernelOp::Abs => |f, x| f.with(Binary::And, x[0], f64::from_bits(u64::MAX >> 1)),
        KernelOp::Max => |f, x| f.of(Binary::Max, x[0], x[1]),
        KernelOp::Less => |f, x| f.truth(Binary::Less, x),
        KernelOp::LessEqual => |f, x| f.truth(Binary::LessEqual, x),
        KernelOp::Equal => |f, x| f.truth(Binary::Equal, x),
        KernelOp::LogSumExpShift => |f, x| {
            let larger = f.of(Binary::Max, x[0], x[1]);
            let raised = f.with(Binary::Max, larger, f64::MIN);
            f.with(Binary::Min, raised, f64::MAX)
        },
        KernelOp::Select => |f, x| {
            let is_zero = f.with(Binary::Equal, x[0], 0.0);
            f.select(is_zero, x[2], x[1])
        },
        KernelOp::Softmax2FromExp => |f, x| {
            let (is_less, one) = (f.of(Binary::Less, x[0], x[1]), f.constant(1.0));
            let (above, below) = (f.select(is_less, x[2], one), f.of(Binary::Add, x[2], one));
            f.of(Binary::Div, above, below)
        },
        _ => return None,
    })
}

/// The address of a function that takes an operation's operands in registers, and returns its result in one.
fn on_registers(op: KernelOp) -> Option<usize> {
    macro_rules! address {
        ($op:expr, $($x:ident),+) => {{
            #[expect(improper_ctypes_definitions, reason = "System V passes it in a register, given AVX")]
            #[target_feature(enable = "avx2,fma")]
            extern "sysv64" fn apply($($x: Avx2),+) -> Avx2 {
                on_vectors($op, [$($x),+])
            }
            Some(apply as *const () as usize)
        }};
    }
    match op {
        KernelOp::Exp => address!(KernelOp::Exp, a),
        KernelOp::Log => address!(KernelOp::Log, a),
        KernelOp::Log1p => address!(KernelOp::Log1p, a),
        KernelOp::ExpNegAbsDiff => address!(KernelOp::ExpNegAbsDiff, a, b),
        _ => None,
    }
}

/// The interpreter's kernel on one vector. Once it is inlined, its memory is optimised away.
#[inline(always)]
fn on_vectors<const N: usize>(op: KernelOp, operands: [Avx2; N]) -> Avx2 {
    // Two operands, the result, and its overrun.
    let mut vectors = [operands[0]; 3 + OVERRUN / LANES];
    vectors[1] = operands[N - 1];
    let (memory, at) = (Memory::of_slots(vectors.as_mut_ptr().cast()), |i| Slot::FIRST + i * LANES);
    elementwise::map::<Avx2>(
        memory,
        op,
        at(2),
        LANES,
        &[Operand::Run(at(0)), Operand::Run(at(1))][..N],
    );
    vectors[2]
}
