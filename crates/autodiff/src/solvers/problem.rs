//! What every solver has in common as a block.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use num_dual::Dual64;
use rustc_hash::FxHashMap;

use super::budget::require_none_refused;
use super::compiled::{Compiled, Form};
use super::system::{Evaluator, System};
use crate::graph::{Block, Evaluation, Likeness, Real, Scratch};
use crate::settings::Settings;

pub(super) trait Problem: Debug + Send + Sync + Sized + 'static {
    fn system(&self) -> &System;

    /// How many numbers the solution has, and how many partial derivatives each of them has.
    fn size(&self) -> (usize, usize);

    /// The input in which partial derivative `k` of a number of the solution is taken.
    fn input(&self, number: usize, k: usize) -> usize;

    /// What else must be equal, beside the shape of their systems, for problems to be solved together.
    fn likeness(&self) -> Vec<u64>;

    /// How the system is to be compiled for so many like calls.
    fn form(&self, calls: usize, with_partials: bool) -> Form;

    /// Solves like problems, of which this is the first, until one fails. `memory` is kept for the
    /// next time that the same calls are made.
    fn solve<'a>(
        &self,
        calls: &mut dyn Iterator<Item = Call<'a, Self>>,
        with_partials: bool,
        evaluator: &mut Evaluator,
        memory: &mut Scratch,
    ) -> Result<(), String>;

    fn apply(self, inputs: &[Real]) -> Result<Vec<Real>, String> {
        let numbers = self.size().0;
        let mut outputs = Real::block(Solver { problem: self, inputs: inputs.len() }, inputs)?;
        outputs.truncate(numbers);
        Ok(outputs)
    }
}

/// One problem at one point.
pub(super) struct Call<'a, P> {
    pub problem: &'a P,
    pub inputs: &'a [f64],
    pub solution: &'a mut [f64],
    /// Each number's derivatives in turn, or nothing if they are not wanted.
    pub partials: &'a mut [f64],
}

/// How many times a typical solve evaluates its system.
const TYPICAL_EVALUATIONS: usize = 300;

#[derive(Debug)]
struct Solver<P> {
    problem: P,
    inputs: usize,
}

impl<P: Problem> Solver<P> {
    /// Each partial derivative: its number of the solution, its input, and its place among the outputs.
    fn partials(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let (numbers, each) = self.problem.size();
        (0..numbers * each)
            .map(move |at| (at / each, self.problem.input(at / each, at % each), numbers + at))
    }

    /// Whether there are partial derivatives among so many outputs.
    fn has_partials(&self, outputs: usize) -> bool {
        outputs > self.problem.size().0
    }

    fn computed(&self, with_partials: bool) -> usize {
        if with_partials { self.outputs() } else { self.problem.size().0 }
    }

    /// Makes like calls, of which this is the first. Their inputs and outputs lie end to end.
    fn solve<'a>(
        &self,
        solvers: impl Iterator<Item = &'a Self>,
        (mut inputs, mut outputs): (&'a [f64], &'a mut [f64]),
        with_partials: bool,
        compiled: impl FnOnce() -> Arc<Compiled>,
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let (evaluator, memory) =
            scratch.get(|| (Evaluator::new(self.problem.system(), compiled()), Scratch::default()));
        let mut calls = solvers.map_while(|solver| {
            let outputs = outputs.split_off_mut(..solver.computed(with_partials))?;
            let (solution, partials) = outputs.split_at_mut(solver.problem.size().0);
            let inputs = inputs.split_off(..solver.inputs)?;
            Some(Call { problem: &solver.problem, inputs, solution, partials })
        });
        let outcome = self.problem.solve(&mut calls, with_partials, evaluator, memory);
        require_none_refused().and(outcome)
    }
}

impl<P: Problem> Block for Solver<P> {
    fn outputs(&self) -> usize {
        let (numbers, each) = self.problem.size();
        numbers * (1 + each)
    }

    fn evaluate(
        &self,
        inputs: &[f64],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let (all, scratch) = scratch.get(<(Vec<f64>, Scratch)>::default);
        let with_partials = self.has_partials(outputs.len());
        all.resize(self.computed(with_partials), 0.0);
        let compiled = || self.problem.system().general(self.problem.form(1, with_partials));
        self.solve([self].into_iter(), (inputs, all), with_partials, compiled, scratch)?;
        outputs.copy_from_slice(&all[..outputs.len()]);
        Ok(())
    }

    /// Solvers are of first order, so the derivatives of the partial derivatives are NaN.
    fn evaluate_dual(&self, inputs: &[Dual64], outputs: &mut [Dual64]) -> Result<(), String> {
        let mut plain = vec![0.0; self.outputs()];
        self.evaluate(
            &inputs.iter().map(|x| x.re).collect::<Vec<_>>(),
            &mut plain,
            &mut Scratch::default(),
        )?;
        for (i, output) in outputs.iter_mut().enumerate() {
            *output = Dual64::new(plain[i], if i < self.problem.size().0 { 0.0 } else { f64::NAN });
        }
        for (number, input, place) in
            self.partials().filter(|&(_, input, _)| inputs[input].eps != 0.0)
        {
            outputs[number].eps += plain[place] * inputs[input].eps;
        }
        Ok(())
    }

    fn pull_back(
        &self,
        inputs: &[Real],
        outputs: &[Real],
        adjoints: &[Real],
        wanted: &[bool],
    ) -> Vec<Real> {
        let mut terms = vec![Vec::new(); inputs.len()];
        for (number, input, place) in self.partials() {
            if wanted[input] && adjoints[number] != Real::ZERO {
                terms[input].push((adjoints[number], outputs[place]));
            }
        }
        terms.into_iter().map(Real::dot).collect()
    }

    fn can_fail(&self) -> bool {
        true
    }

    fn cost(&self) -> usize {
        TYPICAL_EVALUATIONS * (self.problem.system().cost() + 10 * self.problem.size().1)
    }

    fn likeness(&self, read: usize) -> Option<Likeness> {
        let (shape, with_partials) =
            (self.problem.system().shared_shape()?, self.has_partials(read));
        let mut key = self.problem.likeness();
        key.extend([Arc::as_ptr(shape).addr() as u64, with_partials.into()]);
        Some(Likeness { key, outputs: self.computed(with_partials) })
    }

    /// The numbers that all the calls have in common are compiled into their function.
    fn merge(
        &self,
        outputs: usize,
        groups: &[Vec<Arc<dyn Block>>],
        _: Settings,
    ) -> Vec<Evaluation> {
        let solver = |block: &Arc<dyn Block>| {
            let block: Arc<dyn Any + Send + Sync> = block.clone();
            block.downcast::<Self>().expect("like calls have one type")
        };
        let groups: Vec<Vec<_>> =
            groups.iter().map(|all| all.iter().map(solver).collect()).collect();
        let (system, with_partials) = (self.problem.system(), self.has_partials(outputs));
        let mut holes: Vec<Option<f64>> = system.constants.iter().copied().map(Some).collect();
        for solver in groups.iter().flatten() {
            for (hole, own) in holes.iter_mut().zip(&solver.problem.system().constants) {
                hole.take_if(|common| common.to_bits() != own.to_bits());
            }
        }
        let shape = system.shared_shape().expect("it has a likeness");
        let mut forms = FxHashMap::default();
        let evaluation = |solvers: Vec<Arc<Self>>| -> Evaluation {
            let form = self.problem.form(solvers.len(), with_partials);
            let compile = || Arc::new(Compiled::new(shape, &holes, form));
            let compiled = forms.entry(form).or_insert_with(compile).clone();
            Box::new(move |inputs, outputs, scratch| {
                let all = solvers.iter().map(|solver| &**solver);
                solvers[0].solve(
                    all,
                    (inputs, outputs),
                    with_partials,
                    || compiled.clone(),
                    scratch,
                )
            })
        };
        groups.into_iter().map(evaluation).collect()
    }
}
