//! The function that a solver calls: a right-hand side, an integrand or a residual.

use std::fmt;

use super::budget::take_evaluation;
use crate::graph::{Graph, Real, record_at};
use crate::kernels::Arena;
use crate::settings::Settings;
use crate::tape::Tape;

/// Records a function of the inputs of the graph being recorded, or says why it has no value.
pub type Trace = Box<dyn Fn(&[Real]) -> Result<Vec<Real>, String> + Send + Sync>;

/// A function from many numbers to many numbers, with its Jacobian in the first few.
pub struct System {
    pub(super) trace: Trace,
    /// The function as it was written, with its outputs, until a solver takes it to read its branches.
    pub(super) recorded: Option<(Graph, Vec<Real>)>,
    /// For the values, and for the values followed by the entries of the Jacobian.
    tapes: Option<[Tape; 2]>,
    /// The output and the input of each entry of the Jacobian that may not be zero, by output.
    pub(super) entries: Vec<(usize, usize)>,
}

/// The memory in which one thread evaluates one [`System`].
#[derive(Debug)]
pub(super) struct Evaluator {
    arenas: Option<[Arena; 2]>,
    retraced: Vec<f64>,
    /// The point of the next evaluation.
    pub inputs: Vec<f64>,
}

impl System {
    /// The function that `graph` computes at every point, differentiated in its first `varied`
    /// inputs. `trace` is the same function, and serves only to explain a failure.
    pub fn compiled(
        graph: Graph,
        outputs: &[Real],
        varied: usize,
        settings: Settings,
        trace: Trace,
    ) -> Self {
        let recorded = Some((graph.clone(), outputs.to_vec()));
        let values = Tape::new(graph.clone(), outputs, settings);
        let (mut graph, mut results) = graph.simplified(outputs, settings);
        let mut entries = Vec::new();
        for output in 0..outputs.len() {
            let row = graph.pull_back(&[(results[output], Real::ONE)], varied);
            for (input, derivative) in
                row.into_iter().enumerate().filter(|&(_, derivative)| derivative != Real::ZERO)
            {
                entries.push((output, input));
                results.push(derivative);
            }
        }
        Self {
            trace,
            recorded,
            tapes: Some([values, Tape::new(graph, &results, settings)]),
            entries,
        }
    }

    /// A function with this many outputs that no one graph computes, so it is traced at each point.
    pub fn retraced(outputs: usize, varied: usize, trace: Trace) -> Self {
        let entries =
            (0..outputs).flat_map(|output| (0..varied).map(move |input| (output, input))).collect();
        Self { trace, recorded: None, tapes: None, entries }
    }

    pub(super) fn evaluator(&self) -> Evaluator {
        let arenas = self.tapes.as_ref().map(|tapes| tapes.each_ref().map(Tape::arena));
        Evaluator { arenas, retraced: Vec::new(), inputs: Vec::new() }
    }

    /// The outputs at the evaluator's inputs, then the [`System::entries`] if `with_jacobian` is set.
    /// There are none where the function rejects the point. They need not be finite.
    #[inline]
    pub(super) fn evaluate<'a>(
        &self,
        evaluator: &'a mut Evaluator,
        with_jacobian: bool,
    ) -> Option<&'a [f64]> {
        let Evaluator { arenas, retraced, inputs } = evaluator;
        if !take_evaluation() || !all_finite(inputs) {
            return None;
        }
        if let (Some(tapes), Some(arenas)) = (&self.tapes, arenas) {
            return tapes[usize::from(with_jacobian)]
                .run(&mut arenas[usize::from(with_jacobian)], inputs)
                .ok();
        }
        *retraced = self.retrace(inputs, with_jacobian).ok()?;
        Some(retraced)
    }

    fn retrace(&self, inputs: &[f64], with_jacobian: bool) -> Result<Vec<f64>, String> {
        let (mut graph, outputs) = record_at(inputs, &self.trace);
        let outputs = outputs?;
        let mut results: Vec<f64> = outputs.iter().filter_map(|&x| graph.value(x)).collect();
        for row in self.entries.chunk_by(|a, b| a.0 == b.0).filter(|_| with_jacobian) {
            let gradient = graph.recorded_gradient(outputs[row[0].0]);
            results.extend(row.iter().map(|&(_, input)| gradient[input]));
        }
        Ok(results)
    }

    /// What is wrong with the function at `inputs`, as the end of a sentence, if anything is.
    pub(super) fn fault(&self, inputs: &[f64]) -> Option<String> {
        if !all_finite(inputs) {
            return Some("its argument is not finite".to_owned());
        }
        let not_finite = |with_jacobian| {
            self.retrace(inputs, with_jacobian).map(|results| !all_finite(&results))
        };
        match not_finite(false) {
            Err(reason) => Some(reason),
            Ok(true) => Some("its value is not finite".to_owned()),
            Ok(false) => not_finite(true).ok()?.then(|| "its derivative is not finite".to_owned()),
        }
    }

    /// Roughly how many arithmetic operations one evaluation with its Jacobian takes.
    pub(super) fn cost(&self) -> usize {
        self.tapes.as_ref().map_or(10_000, |tapes| tapes[1].cost())
    }
}

impl fmt::Debug for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("System").field("entries", &self.entries).finish_non_exhaustive()
    }
}

#[inline]
pub(super) fn all_finite(x: &[f64]) -> bool {
    x.iter().fold(true, |all, x| all & x.is_finite())
}
