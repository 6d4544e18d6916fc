//! Nodes with many outputs and their own reverse rule: linear algebra, solvers and random draws.

use std::any::Any;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use num_dual::Dual64;

use super::Real;
use crate::settings::Settings;

/// A block's [identity](Block::identity) and inputs, which together fix its outputs.
pub(crate) type BlockCall = ((&'static str, [usize; 3]), Vec<Real>);

/// Working memory that a block keeps between calls on one thread, so that it need not allocate.
#[derive(Debug, Default)]
pub struct Scratch(
    /// Never locked. It lets threads share whatever holds a scratch.
    Mutex<Option<Box<dyn Any + Send>>>,
);

impl Scratch {
    /// The memory of earlier calls, or what `make` returns on the first.
    pub fn get<T: Any + Send>(&mut self, make: impl FnOnce() -> T) -> &mut T {
        let memory = self.0.get_mut().expect("it is never locked");
        let memory = memory.get_or_insert_with(|| Box::new(make()));
        memory.downcast_mut().expect("a block asks for one type of scratch")
    }
}

/// What a call has in common with those that it can run beside.
#[derive(Clone, Debug)]
pub struct Likeness {
    /// Calls of one type of block are alike if their keys are equal.
    pub key: Vec<u64>,
    /// How many of the call's outputs are then computed, which includes all that are read.
    pub outputs: usize,
}

/// Evaluates a group of like calls. Their inputs lie end to end, and so do their outputs.
pub type Evaluation =
    Box<dyn Fn(&[f64], &mut [f64], &mut Scratch) -> Result<(), String> + Send + Sync>;

/// A pure function from many numbers to many numbers. [`Real::block`] applies one.
///
/// A block may be handed any numbers at all, NaN included, such as on the untaken side of a select.
pub trait Block: Any + Debug + Send + Sync {
    /// How many numbers come out.
    fn outputs(&self) -> usize;

    /// Computes the outputs. The slice may stop short of [`Block::outputs`] when nothing reads
    /// the rest, as with a solver's Jacobian where no gradient is wanted.
    fn evaluate(
        &self,
        inputs: &[f64],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String>;

    /// Computes all the outputs on dual numbers. This defines the block's derivative.
    fn evaluate_dual(&self, inputs: &[Dual64], outputs: &mut [Dual64]) -> Result<(), String>;

    /// The adjoints of the inputs, given those of the outputs. Where `wanted` is false the answer
    /// is ignored.
    fn pull_back(
        &self,
        inputs: &[Real],
        outputs: &[Real],
        adjoints: &[Real],
        wanted: &[bool],
    ) -> Vec<Real>;

    /// Whether evaluation can return an error. Such a block runs even when its outputs are unused.
    fn can_fail(&self) -> bool {
        false
    }

    /// Whether a large call may be one node, with an array of inputs and an array of outputs. Its
    /// [`pull_back`](Block::pull_back) is then given [elements](crate::arrays).
    fn takes_arrays(&self) -> bool {
        false
    }

    /// Whether an input of such a call may be NaN to no effect, as on the untaken side of a select.
    fn may_ignore_inputs(&self) -> bool {
        false
    }

    /// Where the inputs of such a call divide into two arrays, which then need not be joined.
    fn second_array(&self) -> Option<usize> {
        None
    }

    /// Computes all the outputs, from inputs that are divided at the [second array](Block::second_array).
    fn evaluate_pair(&self, _inputs: [&[f64]; 2], _outputs: &mut [f64], _scratch: &mut Scratch) {
        unreachable!("a block with a second array takes two")
    }

    /// A name and sizes that identify the function, so that calls with equal inputs share a node.
    fn identity(&self) -> Option<(&'static str, [usize; 3])> {
        None
    }

    /// Roughly how many arithmetic operations one evaluation takes.
    fn cost(&self) -> usize;

    /// Which calls this one can run beside, if any, when only its first `read` outputs are read.
    fn likeness(&self, _read: usize) -> Option<Likeness> {
        None
    }

    /// How to evaluate each group of independent calls. All have one [likeness](Block::likeness).
    /// This call is the first of them, and `outputs` of its outputs are to be computed.
    fn merge(
        &self,
        _outputs: usize,
        _groups: &[Vec<Arc<dyn Block>>],
        _settings: Settings,
    ) -> Vec<Evaluation> {
        unreachable!("a block with a likeness merges its calls")
    }
}
