//! The blocks that run a scan: forward, keeping each pass's state, and backward, computing each step again.

use std::sync::Arc;

use num_dual::Dual64;

use super::step::{Form, Step};
use crate::graph::{Block, Failure, Real, Scratch, Site};
use crate::kernels::Arena;
use crate::kernels::lanes::vectorised;
use crate::tape::{Tape, all_finite};

/// Its inputs are the first state and then, for each step, the shared numbers and the arrays. A zero
/// comes last, so that they are always an array.
///
/// Its outputs are the last state, each step's results as arrays, a flag for each guard that is one if
/// that failed, and the state that each pass starts with.
#[derive(Debug)]
pub(super) struct Scan {
    pub states: usize,
    pub steps: Vec<Step>,
    /// The step of each pass, and its row there.
    pub order: Vec<(u32, u32)>,
    pub guards: Vec<Site>,
}

/// One step's memory on one thread, and where its own numbers start among the inputs and the outputs.
struct Memory {
    /// That of the quick tape, which has the inputs in place, and that of the careful one.
    quick: Arena,
    careful: Option<Arena>,
    /// Whether the shared numbers are all finite.
    shared_are_finite: bool,
    first_input: usize,
    first_result: usize,
}

/// A step's forward or backward tape.
type Direction = fn(&Step, Form) -> &Tape;

impl Memory {
    /// Whether the inputs let the quick tape run, of which the first so many are the state.
    fn is_finite(&mut self, step: &Step, direction: Direction, states: usize) -> bool {
        let inputs = direction(step, Form::Quick).inputs(&mut self.quick);
        self.shared_are_finite
            && all_finite(&inputs[..states])
            && all_finite(&inputs[states + step.shared..])
    }

    fn run(&mut self, step: &Step, direction: Direction, form: Form) -> Result<&[f64], Failure> {
        let (quick, tape) = (direction(step, Form::Quick), direction(step, form));
        let outputs = match form {
            Form::Quick => tape.run_in_place(&mut self.quick)?,
            Form::Careful => tape.run(
                self.careful.get_or_insert_with(|| tape.arena()),
                quick.inputs(&mut self.quick),
            )?,
        };
        Ok(&outputs[1..])
    }
}

impl Scan {
    fn inputs(&self) -> usize {
        1 + self.states
            + self.steps.iter().map(|step| step.shared + step.arrays * step.rows).sum::<usize>()
    }

    /// Where the flags start among the outputs.
    fn flags(&self) -> usize {
        self.states + self.steps.iter().map(|step| step.results * step.rows).sum::<usize>()
    }

    fn history(&self) -> usize {
        self.flags() + self.guards.len()
    }

    fn outputs(&self) -> usize {
        self.history() + self.order.len() * self.states
    }

    /// The steps' memory, with the shared numbers in place.
    fn memory<'a>(
        &self,
        inputs: &[f64],
        direction: Direction,
        scratch: &'a mut Scratch,
    ) -> &'a mut [Memory] {
        let all: &mut Vec<Memory> = scratch.get(|| {
            let (mut input, mut result) = (self.states, self.states);
            let memory = |step: &Step| {
                let memory = Memory {
                    quick: direction(step, Form::Quick).arena(),
                    careful: None,
                    shared_are_finite: true,
                    first_input: input,
                    first_result: result,
                };
                (input, result) = (
                    input + step.shared + step.arrays * step.rows,
                    result + step.results * step.rows,
                );
                memory
            };
            self.steps.iter().map(memory).collect()
        });
        for (memory, step) in all.iter_mut().zip(&self.steps) {
            let shared = &inputs[memory.first_input..][..step.shared];
            let own = direction(step, Form::Quick).inputs(&mut memory.quick);
            own[self.states..][..step.shared].copy_from_slice(shared);
            memory.shared_are_finite = all_finite(shared);
        }
        all
    }

    /// Puts a pass's state and rows in place, and returns the room for adjoints.
    #[inline(always)]
    fn load<'a>(
        &self,
        memory: &'a mut Memory,
        step: &Step,
        direction: Direction,
        row: usize,
        state: &[f64],
        inputs: &[f64],
    ) -> &'a mut [f64] {
        let own = direction(step, Form::Quick).inputs(&mut memory.quick);
        let (own_state, rest) = own.split_at_mut(self.states);
        let (rows, rest) = rest[step.shared..].split_at_mut(step.arrays + step.columns.len());
        own_state.copy_from_slice(state);
        let of_arrays = (0..step.arrays)
            .map(|i| inputs[memory.first_input + step.shared + i * step.rows + row]);
        rows.iter_mut()
            .zip(of_arrays.chain(step.columns.iter().map(|column| column[row])))
            .for_each(|(slot, x)| *slot = x);
        rest
    }

    /// The work of [`Backward`].
    #[inline(always)]
    fn backward(&self, inputs: &[f64], passed: &mut [f64], scratch: &mut Scratch) {
        let states = self.states;
        let (inputs, rest) = inputs.split_at(self.inputs());
        let (outputs, adjoints) = rest.split_at(self.outputs());
        passed.fill(0.0);
        if outputs[self.flags()..self.history()].contains(&1.0) {
            return;
        }
        passed[..states].copy_from_slice(&adjoints[..states]);
        let all = self.memory(inputs, Step::backward, scratch);
        for (&(number, row), state) in
            self.order.iter().zip(outputs[self.history()..].chunks_exact(states)).rev()
        {
            let (memory, step, row) =
                (&mut all[number as usize], &self.steps[number as usize], row as usize);
            let (first_input, first_result) = (memory.first_input, memory.first_result);
            let (of_state, of_results) =
                self.load(memory, step, Step::backward, row, state, inputs).split_at_mut(states);
            of_state.copy_from_slice(&passed[..states]);
            of_results
                .iter_mut()
                .zip((first_result + row..).step_by(step.rows))
                .for_each(|(x, place)| *x = adjoints[place]);
            let quick = memory
                .is_finite(step, Step::backward, states)
                .then(|| memory.run(step, Step::backward, Form::Quick).ok());
            let found = match quick.flatten() {
                Some(found) if all_finite(found) => found,
                _ => memory
                    .run(step, Step::backward, Form::Careful)
                    .expect("this tape has no guards"),
            };
            let (shared, arrays) = found[states..].split_at(step.shared);
            passed[..states].copy_from_slice(&found[..states]);
            passed[first_input..].iter_mut().zip(shared).for_each(|(sum, x)| *sum += x);
            (first_input + step.shared + row..)
                .step_by(step.rows)
                .zip(arrays)
                .for_each(|(place, &x)| passed[place] = x);
        }
    }
}

#[derive(Debug)]
pub(super) struct Forward(pub Arc<Scan>);

impl Block for Forward {
    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    fn evaluate(
        &self,
        inputs: &[f64],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let (scan, states) = (&*self.0, self.0.states);
        let (all, (outputs, history)) =
            (scan.memory(inputs, Step::forward, scratch), outputs.split_at_mut(scan.history()));
        outputs[..states].copy_from_slice(&inputs[..states]);
        outputs[scan.flags()..].fill(0.0);
        for (&(number, row), kept) in scan.order.iter().zip(history.chunks_exact_mut(states)) {
            let (memory, step, row) =
                (&mut all[number as usize], &scan.steps[number as usize], row as usize);
            kept.copy_from_slice(&outputs[..states]);
            scan.load(memory, step, Step::forward, row, kept, inputs);
            let (form, first) = (
                if memory.is_finite(step, Step::forward, states) {
                    Form::Quick
                } else {
                    Form::Careful
                },
                memory.first_result + row,
            );
            match memory.run(step, Step::forward, form) {
                Ok(next) => {
                    outputs[..states].copy_from_slice(&next[..states]);
                    (first..)
                        .step_by(step.rows)
                        .zip(&next[states..])
                        .for_each(|(place, &x)| outputs[place] = x);
                }
                Err(failure) => {
                    outputs[scan.flags() + scan.guards.binary_search(&failure.site).unwrap_or(0)] =
                        1.0;
                    outputs[..scan.flags()].fill(f64::NAN);
                    history.fill(f64::NAN);
                    break;
                }
            }
        }
        Ok(())
    }

    fn evaluate_dual(&self, _: &[Dual64], _: &mut [Dual64]) -> Result<(), String> {
        unreachable!("dual numbers run on graphs without arrays")
    }

    fn pull_back(
        &self,
        inputs: &[Real],
        outputs: &[Real],
        adjoints: &[Real],
        _: &[bool],
    ) -> Vec<Real> {
        let all = [inputs, outputs, &adjoints[..self.0.flags()]].concat();
        let array = Real::array(&all).expect("only the lists within rows have arrays");
        array.through(all.len(), Arc::new(Backward(self.0.clone()))).elements(inputs.len())
    }

    fn may_ignore_inputs(&self) -> bool {
        true
    }

    fn cost(&self) -> usize {
        self.0.steps.iter().map(|step| step.rows * step.forward(Form::Quick).cost()).sum()
    }
}

/// From a scan's inputs, its outputs and the adjoints of those before the flags, to the adjoints of the inputs.
#[derive(Debug)]
struct Backward(Arc<Scan>);

impl Block for Backward {
    fn outputs(&self) -> usize {
        self.0.inputs()
    }

    fn evaluate(
        &self,
        inputs: &[f64],
        passed: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        vectorised(
            self.0.steps[0].settings,
            #[inline(always)]
            || self.0.backward(inputs, passed, scratch),
        );
        Ok(())
    }

    fn evaluate_dual(&self, _: &[Dual64], _: &mut [Dual64]) -> Result<(), String> {
        unreachable!("dual numbers run on graphs without arrays")
    }

    fn pull_back(&self, _: &[Real], _: &[Real], _: &[Real], _: &[bool]) -> Vec<Real> {
        unreachable!("a scan is of first order")
    }

    fn cost(&self) -> usize {
        self.0.steps.iter().map(|step| step.rows * step.backward(Form::Quick).cost()).sum()
    }
}
