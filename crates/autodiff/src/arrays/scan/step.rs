//! The tapes of a scan's step.
//!
//! Each comes in two forms. The quick one takes its inputs to be finite and its outputs to be used, so it
//! can drop terms of weight zero and needs no masks. Where that does not hold the careful one is run.

use std::sync::OnceLock;

use crate::graph::tables::Column;
use crate::graph::{Graph, Interval, Real};
use crate::interrupt::uninterrupted;
use crate::settings::Settings;
use crate::tape::Tape;

#[derive(Clone, Copy)]
pub(super) enum Form {
    Quick,
    Careful,
}

/// The inputs are the state, the shared numbers, a row of each array and a row of each column.
#[derive(Debug)]
pub(super) struct Step {
    graph: Graph,
    /// The next state, and the results.
    outputs: Vec<Real>,
    pub shared: usize,
    pub arrays: usize,
    pub results: usize,
    pub columns: Vec<Column>,
    pub rows: usize,
    pub settings: Settings,
    forward: [OnceLock<Tape>; 2],
    backward: [OnceLock<Tape>; 2],
}

impl Step {
    pub fn new(
        graph: Graph,
        outputs: Vec<Real>,
        [states, shared, arrays]: [usize; 3],
        columns: Vec<Column>,
        rows: usize,
        settings: Settings,
    ) -> Self {
        let (results, (forward, backward)) = (outputs.len() - states, Default::default());
        Self { graph, outputs, shared, arrays, results, columns, rows, settings, forward, backward }
    }

    /// The simplified step with so many more inputs, and its outputs after a zero. A graph's first output
    /// is taken for a log density, of which only the absolute error matters.
    fn simplified(&self, form: Form, more: usize) -> (Graph, Vec<Real>) {
        let assumed = matches!(form, Form::Quick).then_some(Interval::FINITE);
        let ranges = (0..self.graph.inputs())
            .map(|input| self.graph.input_range(input))
            .chain(vec![None; more]);
        let mut graph = Graph::with_input_ranges(ranges.map(|range| range.or(assumed)).collect());
        let mut images: Vec<Real> = (0..self.graph.nodes()).map(Real::of_node).collect();
        graph.extend(|| {
            for node in self.graph.inputs()..self.graph.nodes() {
                self.graph.repeat_for_every_point(node, &mut images);
            }
        });
        let outputs = [Real::ZERO].iter().chain(&self.outputs).map(|x| x.image(&images));
        graph.simplified(&outputs.collect::<Vec<_>>(), self.settings)
    }

    /// Gives a zero, the next state and the results.
    pub fn forward(&self, form: Form) -> &Tape {
        let compile = || {
            let (graph, outputs) = self.simplified(form, 0);
            Tape::new(graph, &outputs, self.settings)
        };
        self.forward[form as usize].get_or_init(|| uninterrupted(compile))
    }

    /// Takes the adjoints of the outputs as well. Gives a zero, and the adjoints of all inputs but the columns.
    pub fn backward(&self, form: Form) -> &Tape {
        let compile = || {
            let (mut graph, outputs) = self.simplified(form, self.outputs.len());
            graph.abandon(0..graph.nodes());
            let seed = |(&output, adjoint): (&Real, Real)| match form {
                Form::Quick => (output, adjoint),
                Form::Careful => (adjoint.select(output, 0.0), adjoint),
            };
            let adjoints = (self.graph.inputs()..).map(Real::of_node);
            let seeds: Vec<_> =
                graph.extend(|| outputs[1..].iter().zip(adjoints).map(seed).collect());
            let passed = graph.pull_back(&seeds, self.graph.inputs() - self.columns.len());
            Tape::new(graph, &[&[Real::ZERO], &passed[..]].concat(), self.settings)
        };
        self.backward[form as usize].get_or_init(|| uninterrupted(compile))
    }
}
