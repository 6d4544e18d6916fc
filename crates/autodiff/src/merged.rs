//! The block that stands for many like calls, with their inputs and their outputs end to end.
//!
//! Its groups are fixed when it is compiled, so it gives the same bits on any number of threads.

use std::fmt;

use num_dual::Dual64;

use crate::graph::{Block, Evaluation, Real, Scratch};
use crate::solvers::on_threads;

/// Less work than this, some tens of microseconds, does not repay waking another thread.
const MIN_COST_ON_THREADS: usize = 1_000_000;

/// Calls that run side by side on one thread.
pub struct Group {
    pub evaluate: Evaluation,
    pub inputs: usize,
    pub outputs: usize,
}

pub struct Merged {
    pub groups: Vec<Group>,
    pub can_fail: bool,
    pub cost: usize,
}

impl Merged {
    fn evaluate_all(
        &self,
        mut inputs: &[f64],
        mut outputs: &mut [f64],
        scratches: &mut [Scratch],
    ) -> Result<(), String> {
        let mut parts = self.groups.iter().zip(scratches).map(|(group, scratch)| {
            let inputs = inputs.split_off(..group.inputs).expect("each call has its inputs");
            let outputs = outputs.split_off_mut(..group.outputs).expect("and its outputs");
            move || (group.evaluate)(inputs, outputs, scratch)
        });
        let has_threads =
            rayon::current_thread_index().is_some() && rayon::current_num_threads() > 1;
        match has_threads && self.groups.len() > 1 && self.cost >= MIN_COST_ON_THREADS {
            true => on_threads(parts.collect(), |mut part| part()),
            false => parts.try_for_each(|mut part| part()),
        }
    }
}

impl Block for Merged {
    fn outputs(&self) -> usize {
        self.groups.iter().map(|group| group.outputs).sum()
    }

    fn evaluate(
        &self,
        inputs: &[f64],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let (all, scratches) = scratch.get(<(Vec<f64>, Vec<Scratch>)>::default);
        scratches.resize_with(self.groups.len(), Scratch::default);
        if outputs.len() == self.outputs() {
            return self.evaluate_all(inputs, outputs, scratches);
        }
        all.resize(self.outputs(), 0.0);
        self.evaluate_all(inputs, all, scratches)?;
        outputs.copy_from_slice(&all[..outputs.len()]);
        Ok(())
    }

    fn evaluate_dual(&self, _: &[Dual64], _: &mut [Dual64]) -> Result<(), String> {
        unreachable!("calls are merged only after differentiation")
    }

    fn pull_back(&self, _: &[Real], _: &[Real], _: &[Real], _: &[bool]) -> Vec<Real> {
        unreachable!("calls are merged only after differentiation")
    }

    fn can_fail(&self) -> bool {
        self.can_fail
    }

    fn cost(&self) -> usize {
        self.cost
    }
}

impl fmt::Debug for Merged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Merged").field("groups", &self.groups.len()).finish_non_exhaustive()
    }
}
