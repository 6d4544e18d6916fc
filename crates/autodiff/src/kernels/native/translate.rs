//! Turns each short instruction into operations on up to four lanes, and any other into a call.

use std::ops::Range;

use super::slots::Slots;
use super::ssa::{Binary, Function, LANES, Op, Value};
use crate::kernels::instruction::{
    Code, Factors, Instruction, KernelOp, Operand, Segment, Slot, Step, Stream, Term,
};
use crate::kernels::math;
use crate::kernels::x86::Avx2;
use crate::settings::Kernels;

/// The most code, with its constants. More would not stay in the second-level cache, and is then
/// no faster than the interpreter.
const MOST_BYTES: usize = 600_000;

/// The longest batch that is translated, from the most that pays to the least that is worth having.
const LONGEST: [u32; 5] = [2048, 512, 128, 32, 8];

/// The most lanes for which a transcendental function is called on registers.
const MOST_APPLIED: u32 = 4;

/// The terms that are added in one chain.
const CHAIN: usize = 4;

/// The operations of `code`, unless they would be too many to pay.
pub fn translate(code: &Code, kernels: Kernels) -> Option<Function> {
    let sizes: Vec<_> = code.instructions.iter().map(size).collect();
    let bytes = |longest| -> usize {
        sizes
            .iter()
            .flatten()
            .map(|&(lanes, bytes)| if lanes <= longest { bytes } else { 32 })
            .sum()
    };
    // Wider kernels than this code's catch up with it sooner.
    let mut limits = LONGEST.into_iter().skip(if kernels.lanes() > LANES { 2 } else { 0 });
    let longest = limits.find(|&longest| bytes(longest) <= MOST_BYTES)?;
    let mut translator = Translator { code, slots: Slots::new(code), products: Vec::new() };
    for ((number, instruction), size) in (0..).zip(&code.instructions).zip(&sizes) {
        let is_short = size.is_some_and(|(lanes, _)| lanes <= longest);
        if !(is_short && translator.instruction(number, instruction)) {
            translator.call(number, instruction);
        }
    }
    for output in code.outputs.clone() {
        translator.slots.keep(Slot(output));
    }
    Some(translator.slots.function)
}

/// The lanes of an instruction that might be translated, and about how many bytes it becomes.
fn size(instruction: &Instruction) -> Option<(u32, usize)> {
    const OPERATION: usize = 8;
    let vectors = |lanes: u32, each: usize| (lanes as usize).div_ceil(LANES) * each;
    let operand = |x: Operand| OPERATION * if matches!(x, Operand::Gather(_)) { 5 } else { 1 };
    let all = |operands: &[Operand]| operands.iter().copied().map(operand).sum();
    let term = |term: &Term| {
        let weights = matches!(term.factors.stream(), Some(Stream::Weights(_)));
        let factors: usize = term.factors.operands().map(operand).sum();
        factors + if weights { OPERATION + 8 * LANES } else { 0 }
    };
    let batch = |lanes: u32, each: usize| Some((lanes, vectors(lanes, each + OPERATION)));
    match *instruction {
        Instruction::Map { op, lanes, ref operands, .. } if formula(op).is_some() => {
            batch(lanes, all(operands))
        }
        Instruction::Map { lanes, .. } => Some((lanes, 4 * OPERATION)),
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

/// The ranges of up to four lanes that a batch is cut into.
fn vectors(lanes: u32) -> impl Iterator<Item = Range<usize>> {
    (0..lanes as usize).step_by(LANES).map(move |lane| lane..(lanes as usize).min(lane + LANES))
}

/// A term of a sum: one value or the product of two, with a sign.
#[derive(Clone, Copy)]
struct Product {
    is_negative: bool,
    early: Option<Value>,
    late: Value,
}

impl From<Value> for Product {
    fn from(late: Value) -> Self {
        Self { is_negative: false, early: None, late }
    }
}

/// Up to four factors of a term.
#[derive(Default)]
struct Values([Option<Value>; 4], usize);

impl Values {
    fn push(&mut self, value: Value) {
        self.0[self.1] = Some(value);
        self.1 += 1;
    }
}

/// A weight times some slots, which is the same in all lanes.
#[derive(Clone, Copy)]
struct Scale(f64, [Slot; 2]);

impl Scale {
    const ONE: Self = Self(1.0, [Slot::ONE; 2]);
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

    fn map(&mut self, op: KernelOp, to: Slot, lanes: u32, operands: &[Operand]) -> bool {
        if let Some(address) = on_registers(op).filter(|_| lanes <= MOST_APPLIED) {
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

    fn guard(&mut self, instruction: u32, lanes: u32, operands: [Operand; 3]) {
        for lanes in vectors(lanes) {
            let [x, low, high] = operands.map(|operand| self.read(operand, &lanes));
            let f = &mut Lanes(self.function(), lanes.len());
            let (above, below) =
                (f.of(Binary::LessEqual, low, x), f.of(Binary::LessEqual, x, high));
            let within = f.of(Binary::And, above, below);
            self.function().push(Op::Require { instruction }, lanes.len(), &[within]);
        }
    }

    fn sums(&mut self, to: Slot, lanes: u32, terms: &[Term]) {
        // Other vectors fill the waits of a long chain of additions.
        let chain = CHAIN * (lanes as usize).div_ceil(LANES).min(4);
        for lanes in vectors(lanes) {
            for term in terms {
                self.term(Scale(term.weight, term.shared), term.factors, &lanes);
            }
            let sum = self.add_up(0, lanes.len(), chain);
            self.slots.write(to + lanes.start, lanes.len(), sum);
        }
    }

    /// Adds whole vectors of terms in lanes, and the remaining terms one by one.
    fn total(&mut self, to: Slot, segments: &[Segment]) {
        let in_vectors = |segment: &Segment| match segment.term.factors {
            Factors::None | Factors::Gather(_) => 0,
            _ => segment.lanes - segment.lanes % LANES as u32,
        };
        for segment in segments {
            self.segment(&segment.term, 0..in_vectors(segment) as usize, LANES);
        }
        if !self.products.is_empty() {
            let mut sum = self.add_up(0, LANES, CHAIN);
            for (lanes, upper) in [(2, [2, 3, 2, 3]), (1, [1, 1, 2, 3])] {
                let upper = self.function().push(Op::Permute(upper), lanes, &[sum]);
                sum = self.function().binary(Binary::Add, lanes, sum, upper);
            }
            self.products.push(sum.into());
        }
        for segment @ Segment { term, lanes, .. } in segments {
            match term.factors {
                Factors::None => self.term(
                    Scale(term.weight * f64::from(*lanes), term.shared),
                    Factors::None,
                    &(0..1),
                ),
                _ => self.segment(term, in_vectors(segment) as usize..*lanes as usize, 1),
            }
        }
        let sum = self.add_up(0, 1, CHAIN);
        self.slots.write(to, 1, sum);
    }

    /// Appends some lanes of a term, `width` at a time. Several are added up before they are scaled.
    fn segment(&mut self, term: &Term, lanes: Range<usize>, width: usize) {
        let (scale, start) = (Scale(term.weight, term.shared), self.products.len());
        let is_sign = term.weight.abs() == 1.0 && term.shared == Scale::ONE.1;
        let scales_once = !is_sign && lanes.len() > width;
        for lane in lanes.step_by(width) {
            self.term(
                if scales_once { Scale::ONE } else { scale },
                term.factors,
                &(lane..lane + width),
            );
        }
        if scales_once {
            let mut values = Values::default();
            values.push(self.add_up(start, width, CHAIN));
            self.product(scale, values, width);
        }
    }

    fn steps(&mut self, to: Slot, steps: &[Step]) {
        if steps[0].offset != 0.0 {
            self.product(Scale(steps[0].offset, Scale::ONE.1), Values::default(), 1);
        }
        for &Step { weight, factors: [a, b], chained, .. } in steps {
            let factors = [a, if chained { Slot(to.0 - 1) } else { b }];
            self.product(Scale(weight, factors), Values::default(), 1);
        }
        let sum = self.add_up(0, 1, CHAIN);
        self.slots.write(to, 1, sum);
    }

    /// Appends some lanes of a term to the products.
    fn term(&mut self, mut scale: Scale, factors: Factors, lanes: &Range<usize>) {
        let mut values = Values::default();
        if let Some(Stream::Weights(place)) = factors.stream() {
            let weights =
                &self.code.weights[self.code.first_weight + place as usize..][lanes.clone()];
            if weights.iter().all(|&weight| weight == weights[0]) {
                scale.0 *= weights[0];
            } else {
                values.push(self.slots.function.constants(weights));
            }
        }
        for operand in factors.operands() {
            if (lanes.clone()).any(|lane| self.code.slot(operand, lane) != Slot::ONE) {
                values.push(self.read(operand, lanes));
            }
        }
        self.product(scale, values, lanes.len());
    }

    /// Appends a scale times some values to the products.
    fn product(&mut self, Scale(weight, shared): Scale, mut values: Values, lanes: usize) {
        let shared = shared.into_iter().filter(|&slot| slot != Slot::ONE);
        let is_sign = weight.abs() == 1.0 && values.1 + shared.clone().count() > 0;
        let parts = shared.clone().count() + usize::from(!is_sign);
        if parts == 1 || values.1 + parts <= 4 && lanes == 1 {
            if !is_sign {
                values.push(self.function().constant(weight, lanes));
            }
            shared.for_each(|slot| values.push(self.read(Operand::Splat(slot), &(0..lanes))));
        } else if parts > 1 {
            // Every vector of the batch shares this.
            let mut scale = (!is_sign).then(|| self.function().constant(weight, lanes));
            for slot in shared {
                let x = self.read(Operand::Splat(slot), &(0..lanes));
                let function = self.function();
                scale = Some(
                    scale.map_or(x, |y| function.share(Op::Binary(Binary::Mul), lanes, &[y, x])),
                );
            }
            scale.into_iter().for_each(|scale| values.push(scale));
        }
        let (function, values) = (&mut self.slots.function, &mut values.0[..values.1]);
        values.sort_by_key(|x| x.map(|x| function.ready(x)));
        let mut values = values.iter().flatten().copied();
        let late = values.next_back().expect("a product has a factor");
        let early = values.reduce(|a, b| function.share(Op::Binary(Binary::Mul), lanes, &[a, b]));
        self.products.push(Product { is_negative: is_sign && weight < 0.0, early, late });
    }

    /// Takes the products from `start` on and adds them, in chains of about `chain` that do not
    /// wait for each other. The term that is ready last is added last.
    fn add_up(&mut self, start: usize, lanes: usize, chain: usize) -> Value {
        let (function, products) = (&mut self.slots.function, &mut self.products[start..]);
        products.sort_by_key(|product| function.ready(product.late));
        let f = &mut Lanes(function, lanes);
        let Some((&last, rest)) = products.split_last() else { return f.constant(0.0) };
        let mut total = None;
        for chain in rest.chunks(chain) {
            let Some(part) = chain.iter().copied().reduce(|sum, term| f.add(sum, term)) else {
                break;
            };
            total = Some(total.map_or(part, |total| f.add(total, part)));
        }
        let total = total.map_or(last, |total| f.add(total, last));
        self.products.truncate(start);
        let magnitude = f.magnitude(total);
        if !total.is_negative {
            return magnitude;
        }
        let zero = f.constant(0.0);
        f.of(Binary::Sub, zero, magnitude)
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

    /// A product without its sign.
    fn magnitude(&mut self, product: Product) -> Value {
        product.early.map_or(product.late, |early| self.of(Binary::Mul, early, product.late))
    }

    fn add(&mut self, a: Product, b: Product) -> Product {
        // Multiplying first and adding afterwards would take an instruction more.
        let (a, b) = if b.early.is_none() && a.early.is_some() { (b, a) } else { (a, b) };
        let addend = self.magnitude(a);
        let Some(early) = b.early else {
            return match (a.is_negative, b.is_negative) {
                (false, true) => self.of(Binary::Sub, addend, b.late).into(),
                (true, false) => self.of(Binary::Sub, b.late, addend).into(),
                (is_negative, _) => {
                    Product { is_negative, ..self.of(Binary::Add, addend, b.late).into() }
                }
            };
        };
        let op = Op::MulAdd { negate_addend: a.is_negative, negate_product: b.is_negative };
        self.0.push(op, self.1, &[addend, early, b.late]).into()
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
        (|$($x:ident),+| $result:expr) => {{
            #[expect(improper_ctypes_definitions, reason = "System V passes it in a register, given AVX")]
            #[target_feature(enable = "avx2,fma")]
            extern "sysv64" fn apply($($x: Avx2),+) -> Avx2 {
                $result
            }
            Some(apply as *const () as usize)
        }};
    }
    match op {
        KernelOp::Exp => address!(|a| math::exp(a)),
        KernelOp::Log => address!(|a| math::log(a)),
        KernelOp::Log1p => address!(|a| math::log1p(a)),
        _ => None,
    }
}
