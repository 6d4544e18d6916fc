//! What every solver has in common as a block.

use std::fmt::Debug;

use num_dual::Dual64;

use super::budget::require_none_refused;
use super::system::{Evaluator, System};
use crate::graph::{Block, Real, Scratch};

pub(super) trait Problem: Debug + Send + Sync + Sized + 'static {
    /// What a solve keeps between calls, so that it need not allocate.
    type Memory: Default + Send + 'static;

    fn system(&self) -> &System;

    /// How many numbers the solution has, and how many partial derivatives each of them has.
    fn size(&self) -> (usize, usize);

    /// The input in which partial derivative `k` of a number of the solution is taken.
    fn input(&self, number: usize, k: usize) -> usize;

    /// Writes the solution and, unless `partials` is empty, each number's derivatives in turn.
    fn solve(
        &self,
        inputs: &[f64],
        solution: &mut [f64],
        partials: &mut [f64],
        evaluator: &mut Evaluator,
        memory: &mut Self::Memory,
    ) -> Result<(), String>;

    fn apply(self, inputs: &[Real]) -> Result<Vec<Real>, String> {
        let numbers = self.size().0;
        let mut outputs = Real::block(Solver(self), inputs)?;
        outputs.truncate(numbers);
        Ok(outputs)
    }
}

/// How many times a typical solve evaluates its system.
const TYPICAL_EVALUATIONS: usize = 300;

#[derive(Debug)]
struct Solver<P>(P);

impl<P: Problem> Solver<P> {
    /// Each partial derivative: its number of the solution, its input, and its place among the outputs.
    fn partials(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let (numbers, each) = self.0.size();
        (0..numbers * each)
            .map(move |at| (at / each, self.0.input(at / each, at % each), numbers + at))
    }
}

impl<P: Problem> Block for Solver<P> {
    fn outputs(&self) -> usize {
        let (numbers, each) = self.0.size();
        numbers * (1 + each)
    }

    fn evaluate(
        &self,
        inputs: &[f64],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let (all, evaluator, memory) =
            scratch.get(|| (Vec::new(), self.0.system().evaluator(), P::Memory::default()));
        let numbers = self.0.size().0;
        all.resize(if outputs.len() > numbers { self.outputs() } else { numbers }, 0.0);
        let (solution, partials) = all.split_at_mut(numbers);
        let outcome = self.0.solve(inputs, solution, partials, evaluator, memory);
        require_none_refused().and(outcome)?;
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
            *output = Dual64::new(plain[i], if i < self.0.size().0 { 0.0 } else { f64::NAN });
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
        TYPICAL_EVALUATIONS * (self.0.system().cost() + 10 * self.0.size().1)
    }
}
