//! The compiled engine: a simplified graph, cut into batches and laid out in an arena.

mod batches;
mod costs;
mod emit;
mod loops;
mod memory;
mod sums;
mod table;

use crate::graph::{Failure, Graph, Real, Site};
use crate::kernels::instruction::Slot;
use crate::kernels::{Arena, Program};
use crate::note::Note;
use crate::settings::Settings;
pub(crate) use emit::kernel;

/// A graph compiled for this processor. Threads share it, each with its own [`Arena`].
#[derive(Debug)]
pub struct Tape {
    pub(crate) program: Program,
    inputs: usize,
    /// The first slot of the outputs, and how many there are.
    pub(crate) outputs: (Slot, usize),
    cost: usize,
    notes: Vec<Note>,
}

impl Tape {
    /// Compiles the values of `outputs`.
    pub fn new(mut graph: Graph, outputs: &[Real], settings: Settings) -> Self {
        let outputs = graph.extend(|| Vec::from_iter(outputs.iter().map(|x| x.scalar())));
        let (graph, outputs) = graph.lowered(&outputs, settings);
        let (graph, outputs, routines) = loops::outline(graph, outputs, settings);
        let plan = batches::Plan::new(&graph, &outputs, settings);
        let mut emitter = emit::Emitter::new(&graph, &plan);
        emitter.routines = routines;
        plan.for_each_batch(|batch| emitter.batch(batch));
        let first = emitter.outputs(&outputs);
        let (code, cost, notes) = emitter.finish();
        Self {
            program: Program::new(code, settings),
            inputs: graph.inputs(),
            outputs: (first, outputs.len()),
            cost,
            notes,
        }
    }

    /// Compiles the value of `output`, followed by its gradient in the first `inputs` inputs.
    pub fn gradient(graph: Graph, output: Real, inputs: usize, settings: Settings) -> Self {
        Self::gradient_within(graph, output, inputs, settings, usize::MAX).expect("there is no cap")
    }

    /// Like [`Tape::gradient`], if that takes no more than `bytes`.
    ///
    /// # Errors
    /// The site that has the largest part of the graph.
    pub fn gradient_within(
        graph: Graph,
        output: Real,
        inputs: usize,
        settings: Settings,
        bytes: usize,
    ) -> Result<Self, Site> {
        graph.compiles_within(bytes)?;
        let (mut graph, mut outputs) = graph.simplified(&[output], settings);
        outputs.extend(graph.pull_back(&[(outputs[0], Real::ONE)], inputs));
        graph.compiles_within(bytes)?;
        Ok(Self::new(graph, &outputs, settings))
    }

    /// Memory for running this tape.
    pub fn arena(&self) -> Arena {
        self.program.arena()
    }

    /// The outputs at `inputs`, which must be finite. Only a block may allocate.
    ///
    /// # Panics
    /// If the number of inputs is wrong, or the arena is too small because another tape made it.
    #[inline]
    pub fn run<'a>(&self, arena: &'a mut Arena, inputs: &[f64]) -> Result<&'a [f64], Failure> {
        self.inputs(arena).copy_from_slice(inputs);
        self.run_in_place(arena)
    }

    /// Where the inputs go. They stay there from one run to the next.
    #[inline]
    pub fn inputs<'a>(&self, arena: &'a mut Arena) -> &'a mut [f64] {
        arena.slots(Slot::FIRST, self.inputs)
    }

    /// The outputs at the inputs that are in the arena.
    #[inline]
    pub fn run_in_place<'a>(&self, arena: &'a mut Arena) -> Result<&'a [f64], Failure> {
        self.program.run(arena)?;
        Ok(arena.slots(self.outputs.0, self.outputs.1))
    }

    /// Roughly how many arithmetic operations one run takes.
    pub fn cost(&self) -> usize {
        self.cost
    }

    /// What compilation did.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }
}

/// Whether all these numbers are finite, as the inputs of a tape must be.
#[inline]
pub fn all_finite(numbers: &[f64]) -> bool {
    // A finite number times zero is a zero, and any other is NaN. This form has no branches.
    numbers.iter().fold(0, |bits, x| bits | (x * 0.0).to_bits()) << 1 == 0
}
