//! Machine code against the interpreter, on instructions that no scheduler has tidied.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use num_dual::Dual64;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::graph::{Block, Failure, Real, Scratch};
use crate::kernels::Program;
use crate::kernels::instruction::{
    Code, Factors, Instruction, KernelOp, Operand, Segment, Slot, Step, Stream, Term,
};
use crate::settings::{Kernels, Optimisation, Settings};
use crate::special::Special;

const INPUTS: usize = 24;
const CONSTANTS: [f64; 6] = [1.0, 0.0, -1.0, 0.5, -0.25, 0.75];

/// Writes code whose numbers stay near one, so that rounding cannot grow.
struct Author {
    rng: SmallRng,
    code: Code,
}

impl Author {
    /// The first of `lanes` slots that hold numbers: mostly recent ones.
    fn slot(&mut self, lanes: u32) -> Slot {
        let (lowest, last) = (-(CONSTANTS.len() as i32), self.code.slots as i32 - lanes as i32);
        let back = *[1, 4, 12, 60, i32::MAX].choose(&mut self.rng).unwrap();
        Slot(self.rng.random_range(last.saturating_sub(back).max(lowest)..=last))
    }

    fn gather(&mut self, lanes: u32) -> u32 {
        let place = self.code.indexes.len() as u32;
        let mut slot = self.slot(1);
        for _ in 0..lanes {
            slot = match self.rng.random_range(0..4) {
                0 => self.slot(1),
                step => Slot((slot.0 + step - 2).clamp(-1, self.code.slots as i32 - 1)),
            };
            self.code.indexes.push(slot);
        }
        place
    }

    fn operand(&mut self, lanes: u32) -> Operand {
        match self.rng.random_range(0..4) {
            0 => Operand::Splat(self.slot(1)),
            1 => Operand::Gather(self.gather(lanes)),
            _ => Operand::Run(self.slot(lanes)),
        }
    }

    fn lanes(&mut self) -> u32 {
        let most = *[3, 5, 9, 20, 1200].choose(&mut self.rng).unwrap();
        self.rng.random_range(1..=most.min(self.code.slots as u32))
    }

    /// One of `count` weights, whose sizes add up to little more than one.
    fn weight(&mut self, count: usize) -> f64 {
        match self.rng.random_range(0..4 * count) {
            0 => 1.0,
            1 => -1.0,
            _ => self.rng.random_range(-1.0..1.0) / count as f64,
        }
    }

    fn term(&mut self, lanes: u32, count: usize) -> Term {
        let stream = if self.rng.random_bool(0.5) {
            Stream::Arena(self.slot(lanes))
        } else {
            let place = self.code.weights.len() as u32;
            let weights = (0..lanes).map(|_| *[1.0, 1.0, 1.0, -0.7].choose(&mut self.rng).unwrap());
            self.code.weights.extend(weights);
            Stream::Weights(place)
        };
        let factors = match self.rng.random_range(0..7) {
            0 => Factors::None,
            1 => Factors::Two(stream, self.slot(lanes)),
            2 => Factors::Three(stream, self.slot(lanes), self.slot(lanes)),
            3 => Factors::Gather(self.gather(lanes)),
            4 => Factors::OneAndGather(stream, self.gather(lanes)),
            _ => Factors::One(stream),
        };
        let shared =
            [0.2, 0.3].map(|p| if self.rng.random_bool(p) { self.slot(1) } else { Slot::ONE });
        Term { weight: self.weight(count), shared, factors }
    }

    fn map(&mut self, to: Slot, lanes: u32) -> Instruction {
        use KernelOp::*;
        let ops = [
            (Abs, 1),
            (Max, 2),
            (LogSumExpShift, 2),
            (Select, 3),
            (Special(self::Special::Tanh), 1),
            (ExpNegAbsDiff, 2),
        ];
        let &(op, arity) = ops.choose(&mut self.rng).unwrap();
        Instruction::Map {
            op,
            to,
            lanes,
            operands: (0..arity).map(|_| self.operand(lanes)).collect(),
        }
    }

    fn instruction(&mut self) {
        let (to, mut lanes) = (Slot::FIRST + self.code.slots, self.lanes());
        let count = *[1, 2, 3, 7, 30].choose(&mut self.rng).unwrap();
        let instruction = match self.rng.random_range(0..10) {
            0 => Instruction::Copy { to, lanes, from: self.operand(lanes) },
            1 | 2 => self.map(to, lanes),
            3 => {
                lanes = lanes.min(8);
                let &op =
                    [KernelOp::Exp, KernelOp::Log, KernelOp::Sqrt].choose(&mut self.rng).unwrap();
                let input = Operand::Run(Slot(self.rng.random_range(0..INPUTS as i32 - 8)));
                Instruction::Map { op, to, lanes, operands: [input].into() }
            }
            4 => {
                lanes = 1;
                let segments = (1..=count).map(|i| {
                    let lanes = self.lanes();
                    Segment {
                        term: self.term(lanes, count * lanes as usize),
                        lanes,
                        ends_sum: i == count,
                    }
                });
                Instruction::Totals { to, segments: segments.collect() }
            }
            5 | 6 => {
                lanes = 1;
                let steps = (1..=count).map(|i| Step {
                    offset: *[0.0, 0.3].choose(&mut self.rng).unwrap(),
                    weight: self.weight(count),
                    factors: [self.slot(1), self.slot(1)],
                    chained: false,
                    ends_sum: i == count,
                });
                Instruction::Steps { to, steps: steps.collect() }
            }
            _ => Instruction::Sums {
                to,
                lanes,
                terms: (0..count).map(|_| self.term(lanes, count)).collect(),
            },
        };
        self.code.instructions.push(instruction);
        self.code.slots += lanes as usize;
    }
}

fn random_code(seed: u64) -> Code {
    let code = Code { constants: CONSTANTS.into(), slots: INPUTS, ..Code::default() };
    let mut author = Author { rng: SmallRng::seed_from_u64(seed), code };
    for _ in 0..author.rng.random_range(1..40) {
        author.instruction();
    }
    let end = author.code.slots as i32;
    author.code.outputs = [0, end - 9][(seed % 2) as usize]..end;
    author.code
}

/// The outputs by machine code for each family of kernels that has it, with the interpreter's.
fn both_ways(code: impl Fn() -> Code, inputs: &[f64]) -> Vec<[Result<Vec<f64>, Failure>; 2]> {
    let run = |settings: Settings| {
        let program = Program::new(code(), settings);
        assert_eq!(program.machine_code.is_some(), settings.generates_code());
        let (mut arena, outputs) = (program.arena(), &program.code.outputs);
        arena.slots(Slot::FIRST, inputs.len()).copy_from_slice(inputs);
        program.run(&mut arena)?;
        Ok(arena.slots(Slot(outputs.start), outputs.len()).to_vec())
    };
    let families = [Kernels::Avx2, Kernels::Avx512].into_iter();
    families
        .filter_map(|kernels| Settings::default().with_kernels(kernels))
        .map(|settings| [run(settings), run(settings.without(Optimisation::MachineCode))])
        .collect()
}

#[test]
fn random_instructions_agree_with_the_interpreter() {
    for seed in 0..1500 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let inputs: Vec<f64> = (0..INPUTS).map(|_| rng.random_range(0.3..0.7)).collect();
        for [got, want] in both_ways(|| random_code(seed), &inputs) {
            for (output, (got, want)) in got.unwrap().into_iter().zip(want.unwrap()).enumerate() {
                let is_close = (got - want).abs() <= 1e-11 * want.abs().max(1.0);
                assert!(is_close, "seed {seed}, output {output}: {got}, expected {want}");
            }
        }
    }
}

const AWKWARD: [f64; 9] =
    [0.0, -0.0, 1.0, -2.5, 5e-324, f64::MAX, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// Code for one instruction on three operands, which have `lanes` inputs each.
fn one_instruction(lanes: u32, instruction: impl Fn(Slot, [Operand; 3]) -> Instruction) -> Code {
    let lanes = lanes as i32;
    let operands = [0, 1, 2].map(|i| Operand::Run(Slot(i * lanes)));
    Code {
        instructions: vec![instruction(Slot(3 * lanes), operands)],
        constants: vec![1.0],
        slots: 4 * lanes as usize,
        outputs: 3 * lanes..4 * lanes,
        ..Code::default()
    }
}

#[test]
fn elementwise_operations_give_the_interpreters_bits() {
    use KernelOp::*;
    let unary = [Sqrt, Abs, Exp, Log, Log1p].map(|op| (op, 1));
    let binary =
        [Div, Max, Less, LessEqual, Equal, LogSumExpShift, ExpNegAbsDiff].map(|op| (op, 2));
    let mut rng = SmallRng::seed_from_u64(1);
    for (op, arity) in unary.into_iter().chain(binary).chain([(Select, 3), (Softmax2FromExp, 3)]) {
        for lanes in (1..=10).cycle().take(300) {
            let inputs: Vec<f64> =
                (0..3 * lanes).map(|_| *AWKWARD.choose(&mut rng).unwrap()).collect();
            let map = |to, x: [Operand; 3]| Instruction::Map {
                op,
                to,
                lanes,
                operands: x[..arity].into(),
            };
            for [got, want] in both_ways(|| one_instruction(lanes, map), &inputs) {
                let bits = |x: Vec<f64>| {
                    Vec::from_iter(x.iter().map(|x| (!x.is_nan()).then(|| x.to_bits())))
                };
                assert_eq!(got.map(bits), want.map(bits), "{op:?} of {inputs:?}");
            }
        }
    }
}

#[test]
fn a_guard_fails_on_any_of_its_lanes_and_no_other() {
    for lanes in 1..=9 {
        let guard = |_, operands| Instruction::Guard { site: 7, lanes, operands };
        let within = [0.0, 0.0, 2.0].map(|x| vec![x; lanes as usize]).concat();
        for (lane, x) in (0..lanes as usize).flat_map(|lane| AWKWARD.map(|x| (lane, x))) {
            let mut inputs = within.clone();
            inputs[lane] = x;
            let want = (!(0.0..=2.0).contains(&x)).then_some(Failure { site: 7, reason: None });
            for [got, _] in both_ways(|| one_instruction(lanes, guard), &inputs) {
                assert_eq!(got.err(), want, "{x} in lane {lane} of {lanes}");
            }
        }
    }
}

/// Fails on a negative number, and panics on zero.
#[derive(Debug)]
struct Touchy;

impl Block for Touchy {
    fn outputs(&self) -> usize {
        1
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], _: &mut Scratch) -> Result<(), String> {
        if inputs[0] == 0.0 {
            resume_unwind(Box::new("zero"));
        }
        outputs[0] = inputs[0];
        if inputs[0] < 0.0 { Err("negative".to_owned()) } else { Ok(()) }
    }

    fn evaluate_dual(&self, _: &[Dual64], _: &mut [Dual64]) -> Result<(), String> {
        unreachable!()
    }

    fn pull_back(&self, _: &[Real], _: &[Real], _: &[Real], _: &[bool]) -> Vec<Real> {
        unreachable!()
    }

    fn cost(&self) -> usize {
        1
    }
}

#[test]
fn a_blocks_failure_and_its_panic_reach_the_caller() {
    let block = |to, _| Instruction::Block {
        block: Arc::new(Touchy),
        site: 3,
        from: Slot::FIRST,
        inputs: 1,
        to,
        outputs: 1,
        scratch: 0,
    };
    let run = |x| both_ways(|| Code { blocks: 1, ..one_instruction(1, block) }, &[x]);
    for ([passed, _], [failed, _]) in run(2.0).into_iter().zip(run(-2.0)) {
        assert_eq!(passed, Ok(vec![2.0]));
        assert_eq!(failed, Err(Failure { site: 3, reason: Some("negative".to_owned()) }));
        let panic = catch_unwind(AssertUnwindSafe(|| run(0.0))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"zero"));
    }
}
