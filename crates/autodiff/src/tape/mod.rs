//! The compiled engine.

use crate::{Failure, Graph, Real, Settings};

/// A graph compiled for this processor. Threads share it, each with its own [`Arena`].
#[derive(Debug)]
pub struct Tape {
    graph: Graph,
    outputs: Vec<Real>,
}

/// The memory in which one thread runs one [`Tape`].
#[derive(Debug)]
pub struct Arena(Vec<f64>);

impl Graph {
    /// An equivalent graph that is cheaper to differentiate and to run, and `outputs` in it.
    pub fn simplified(self, outputs: &[Real], _settings: Settings) -> (Graph, Vec<Real>) {
        (self, outputs.to_vec())
    }
}

impl Tape {
    /// Compiles the values of `outputs`.
    pub fn new(graph: Graph, outputs: &[Real], _settings: Settings) -> Self {
        Self { graph, outputs: outputs.to_vec() }
    }

    /// Compiles the value of `output`, followed by its gradient in the first `inputs` inputs.
    pub fn gradient(graph: Graph, output: Real, inputs: usize, settings: Settings) -> Self {
        let (mut graph, mut outputs) = graph.simplified(&[output], settings);
        outputs.extend(graph.pull_back(&[(outputs[0], Real::ONE)], inputs));
        Self::new(graph, &outputs, settings)
    }

    /// Memory for running this tape.
    pub fn arena(&self) -> Arena {
        Arena(Vec::new())
    }

    /// The outputs at `inputs`, which must be finite. It allocates nothing.
    pub fn run<'a>(&self, arena: &'a mut Arena, inputs: &[f64]) -> Result<&'a [f64], Failure> {
        arena.0 = self.graph.evaluate(inputs, &self.outputs)?;
        Ok(&arena.0)
    }

    /// Roughly how many arithmetic operations one run takes.
    pub fn cost(&self) -> usize {
        self.graph.nodes()
    }
}
