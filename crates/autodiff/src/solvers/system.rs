//! The function that a solver calls: a right-hand side, an integrand or a residual.

use std::fmt;
use std::sync::Arc;

use super::compiled::{Compiled, Form};
use super::shape::{Shape, Shapes};
use crate::graph::{Graph, Real, record_at};
use crate::kernels::Arena;
use crate::kernels::lanes::{self, Vector};
use crate::settings::Settings;

/// More lanes than this would save little of the cost of starting each operation.
const MAX_LANES: usize = 32;
/// The most operands that the copies of a function may have over all lanes.
const MAX_OPERANDS_IN_LANES: usize = 1 << 17;
/// The most numbers that a solver works on over all lanes, so that they stay in the cache.
const MAX_NUMBERS_IN_LANES: usize = 4096;

/// Records a function of the inputs of the graph being recorded, or says why it has no value.
pub type Trace = Box<dyn Fn(&[Real]) -> Result<Vec<Real>, String> + Send + Sync>;

/// A function from many numbers to many numbers, with its Jacobian in the first few.
pub struct System {
    pub(super) trace: Trace,
    /// The function as it was written, with its outputs, until a solver takes it to read its branches.
    pub(super) recorded: Option<(Graph, Vec<Real>)>,
    /// There is none if no one graph computes the function.
    pub(super) shape: Option<Arc<Shape>>,
    /// The numbers in the holes of the shape.
    pub(super) constants: Vec<f64>,
    pub(super) settings: Settings,
    inputs: usize,
    varied: usize,
    outputs: usize,
}

impl System {
    /// The function that `graph` computes at every point, differentiated in its first `varied`
    /// inputs. `trace` is the same function, and serves only to explain a failure.
    pub fn compiled(
        graph: Graph,
        outputs: &[Real],
        varied: usize,
        shapes: &Shapes,
        settings: Settings,
        trace: Trace,
    ) -> Self {
        let (shape, constants) = shapes.find(&graph, outputs, varied, settings);
        let retraced = Self::retraced(graph.inputs(), outputs.len(), varied, settings, trace);
        Self {
            recorded: Some((graph, outputs.to_vec())),
            shape: Some(shape),
            constants,
            ..retraced
        }
    }

    /// A function that no one graph computes, so it is traced at each point.
    pub fn retraced(
        inputs: usize,
        outputs: usize,
        varied: usize,
        settings: Settings,
        trace: Trace,
    ) -> Self {
        let constants = Vec::new();
        Self { trace, recorded: None, shape: None, constants, settings, inputs, varied, outputs }
    }

    /// The shape, if other calls may have it too.
    pub(super) fn shared_shape(&self) -> Option<&Arc<Shape>> {
        self.shape.as_ref().filter(|shape| shape.is_shared)
    }

    /// At how many points the function may be evaluated at once.
    pub(super) fn most_lanes(&self) -> usize {
        self.shared_shape().map_or(1, |shape| (MAX_OPERANDS_IN_LANES / (1 + shape.size())).max(1))
    }

    /// How many lanes serve so many calls best, if each works on so many `numbers`. It is one, or
    /// fills whole vectors.
    pub(super) fn lanes_for(&self, calls: usize, numbers: usize) -> usize {
        let vector = lanes::in_a_vector(self.settings);
        let most = (MAX_NUMBERS_IN_LANES / numbers).min(MAX_LANES).min(self.most_lanes()) / vector
            * vector;
        if 2 * calls <= vector || most == 0 {
            return 1;
        }
        calls.div_ceil(calls.div_ceil(most)).next_multiple_of(vector)
    }

    /// The function, compiled only if no call of its shape has been.
    pub(super) fn general(&self, form: Form) -> Arc<Compiled> {
        match &self.shape {
            Some(shape) => shape.general(self.constants.len(), form),
            None => Arc::new(Compiled::retraced(self.outputs, self.varied, form)),
        }
    }

    /// The outputs, and then every entry of the Jacobian if `with_jacobian` is set.
    fn retrace(&self, inputs: &[f64], with_jacobian: bool) -> Result<Vec<f64>, String> {
        let (mut graph, outputs) = record_at(inputs, &self.trace);
        let outputs = outputs?;
        let mut results: Vec<f64> = outputs.iter().filter_map(|&x| graph.value(x)).collect();
        for &output in outputs.iter().filter(|_| with_jacobian && self.varied > 0) {
            results.extend(&graph.recorded_gradient(output)[..self.varied]);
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
        let compiled = self.general(Form { lanes: 1, with_jacobian: true });
        compiled.tape.as_ref().map_or(10_000, |tape| tape.cost())
    }
}

impl fmt::Debug for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("System").field("outputs", &self.outputs).finish_non_exhaustive()
    }
}

/// The memory in which one thread evaluates the systems of one shape, one in each lane.
#[derive(Debug)]
pub(super) struct Evaluator {
    pub compiled: Arc<Compiled>,
    arena: Option<Arena>,
    /// Whether a point that is not finite must be kept from the function, which may not end there.
    is_checked: bool,
    /// The inputs and the results of a function that is retraced.
    retraced: [Vec<f64>; 2],
    /// The results at a point that is rejected.
    rejected: Vec<f64>,
}

impl Evaluator {
    pub fn new(system: &System, compiled: Arc<Compiled>) -> Self {
        let results = compiled.form.lanes * (system.outputs + compiled.entries.len());
        Self {
            arena: compiled.tape.as_ref().map(|tape| tape.arena()),
            is_checked: system.shared_shape().is_none(),
            retraced: [vec![0.0; system.inputs], Vec::new()],
            rejected: vec![f64::NAN; results],
            compiled,
        }
    }

    pub fn lanes(&self) -> usize {
        self.compiled.form.lanes
    }

    /// The points of the next evaluation, as a row for each input. They stay until they are changed.
    #[inline]
    pub fn inputs(&mut self) -> &mut [f64] {
        match (&self.compiled.tape, &mut self.arena) {
            (Some(tape), Some(arena)) => tape.inputs(arena),
            _ => &mut self.retraced[0],
        }
    }

    /// Sets an input in the lanes from `first` on.
    #[inline(always)]
    pub fn set<V: Vector>(&mut self, input: usize, first: usize, x: V) {
        match self.lanes() {
            1 => self.inputs()[input] = x.lane(0),
            all => lanes::store(self.inputs(), input * all + first, x),
        }
    }

    /// Gives a lane to `system`, with these as its first inputs.
    pub fn load(&mut self, lane: usize, system: &System, inputs: &[f64]) {
        let lanes = self.lanes();
        self.inputs().chunks_mut(lanes).zip(inputs).for_each(|(row, &x)| row[lane] = x);
        for k in 0..self.compiled.open_holes.len() {
            let constant = system.constants[self.compiled.open_holes[k]];
            self.inputs()[(system.inputs + k) * lanes + lane] = constant;
        }
    }

    /// A row for each output, and then for each of the [`Compiled::entries`]. They need not be finite,
    /// and where the function rejects a point the first is NaN. The caller pays from the budget.
    #[inline]
    pub fn run(&mut self, system: &System) -> &[f64] {
        if self.is_checked && !all_finite(self.inputs()) {
            return &self.rejected;
        }
        if let (Some(tape), Some(arena)) = (&self.compiled.tape, &mut self.arena) {
            return tape.run_in_place(arena).unwrap_or(&self.rejected);
        }
        let [inputs, results] = &mut self.retraced;
        match system.retrace(inputs, self.compiled.form.with_jacobian) {
            Ok(found) => *results = found,
            Err(_) => results.clone_from(&self.rejected),
        }
        results
    }
}

/// One vector's part of an evaluator's inputs or results. A single lane is repeated in all.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    numbers: &'a [f64],
    lanes: usize,
}

impl<'a> Rows<'a> {
    /// The lanes from `first` on, of rows that have `lanes` in all.
    #[inline(always)]
    pub fn new(rows: &'a [f64], lanes: usize, first: usize) -> Self {
        Self { numbers: &rows[first..], lanes }
    }

    #[inline(always)]
    pub fn get<V: Vector>(self, row: usize) -> V {
        match self.lanes {
            1 => V::splat(self.numbers[row]),
            _ => lanes::load(self.numbers, row * self.lanes),
        }
    }
}

#[inline]
pub(super) fn all_finite(x: &[f64]) -> bool {
    x.iter().fold(true, |all, x| all & x.is_finite())
}
