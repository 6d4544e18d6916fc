//! The order in which the blocks run, for the log density and for a row of outputs.

use hmcc_autodiff::arrays::{self, Policy};
use hmcc_autodiff::{Graph, Real, Settings, record, record_at};

use super::columns::flatten;
use super::{BoundModel, Model, Plan, known};
use crate::library::constraint;
use crate::shape::{Constraint, Element, Shape, Structure};
use crate::stop::{Result, Stop};
use crate::trace::Tracer;
use crate::typed::{Declaration, Statement, declarations};
use crate::value::Value;

/// How many points that ran into a limit are remembered: one for each chain that is under way.
const MAX_RUNAWAYS: usize = 64;

impl Model {
    /// The log density as written, at one point or for all, and its node if the trace reached the end.
    /// The differential tests measure its conditioning.
    #[doc(hidden)]
    pub fn graph(&self, point: Option<&[f64]>) -> (Graph, Option<Real>) {
        let (graph, target) = match point {
            Some(point) => self.0.trace_at(point),
            None => self.0.trace(&mut self.0.tracer()),
        };
        (graph, target.ok())
    }
}

impl BoundModel {
    /// A tracer that has run `data` and `transformed data`.
    pub(crate) fn tracer(&self) -> Tracer<'_> {
        self.tracer_with(self.constants.clone())
    }

    /// A tracer whose blocks start with other variables.
    pub(crate) fn tracer_with(&self, variables: Vec<Value>) -> Tracer<'_> {
        let mut tracer = Tracer::new(&self.context, variables);
        self.amendment.iter().for_each(|amendment| tracer.watch(amendment.watcher()));
        tracer
    }

    /// A tracer for calling functions, with no variables and no watcher.
    pub(crate) fn plain_tracer(&self) -> Tracer<'_> {
        Tracer::new(&self.context, Vec::new())
    }

    fn log_density<'p>(&'p self, tracer: &mut Tracer<'p>, point: &[Real]) -> Result<Real> {
        if let Some(other) = self.amendment.as_ref().and_then(|one| one.log_density(point)) {
            return other;
        }
        if let Some(summation) = &self.summation {
            return self.marginal(summation, point);
        }
        self.begin(tracer, point)?;
        self.add_terms(tracer)?;
        Ok(tracer.target())
    }

    /// Starts a trace of the density at a state.
    pub(super) fn begin<'p>(&'p self, tracer: &mut Tracer<'p>, state: &[Real]) -> Result<()> {
        self.omission.iter().for_each(|omission| tracer.watch(omission.amendment.watcher()));
        self.parameters(tracer, state).map(drop)
    }

    /// Runs the blocks that add to the target, once the parameters have their values.
    pub(crate) fn add_terms<'p>(&'p self, tracer: &mut Tracer<'p>) -> Result<()> {
        let typed = self.context.program.typed();
        run_and_validate(tracer, &typed.transformed_parameters)?;
        tracer.run_model()
    }

    /// The log density's graph for every point, as the program wrote it.
    pub(crate) fn trace<'p>(&'p self, tracer: &mut Tracer<'p>) -> (Graph, Result<Real>) {
        record(self.dimension, |point| self.log_density(tracer, point))
    }

    /// Which lists a trace of the density may turn into arrays. An amendment follows only scalars,
    /// and only scalars are summed out.
    pub(crate) fn policy(&self) -> Policy {
        self.policy_with(self.context.settings)
    }

    pub(super) fn policy_with(&self, settings: Settings) -> Policy {
        let is_amended = self.amendment.is_some() || self.omission.is_some();
        if is_amended || !self.ints.is_empty() { Policy::SCALARS } else { Policy::new(settings) }
    }

    /// Like [`BoundModel::trace`], with arrays for long vectors and loops.
    pub(super) fn trace_in_arrays<'p>(&'p self, tracer: &mut Tracer<'p>) -> (Graph, Result<Real>) {
        self.trace_under(self.policy(), tracer)
    }

    pub(super) fn trace_under<'p>(
        &'p self,
        policy: Policy,
        tracer: &mut Tracer<'p>,
    ) -> (Graph, Result<Real>) {
        record(self.dimension, |point| {
            arrays::allow(policy);
            self.log_density(tracer, point).map(Real::scalar)
        })
    }

    /// The log density's graph at one point, where every branch and loop is decided.
    pub(super) fn trace_at(&self, point: &[f64]) -> (Graph, Result<Real>) {
        self.at_point(point, |tracer| record_at(point, |point| self.log_density(tracer, point)))
    }

    /// The log density at one point, from known numbers, which need no memory for a graph.
    pub(super) fn run_at(&self, point: &[f64]) -> Result<Real> {
        self.at_point(point, |tracer| record_at(&[], |_| self.log_density(tracer, &known(point)))).1
    }

    fn at_point<'p>(
        &'p self,
        point: &[f64],
        trace: impl FnOnce(&mut Tracer<'p>) -> (Graph, Result<Real>),
    ) -> (Graph, Result<Real>) {
        let runaways = || self.runaways.lock().expect("nothing panics with this lock");
        if let Some((_, stop)) = runaways().iter().find(|known| known.0 == point) {
            return (Graph::default(), Err(stop.clone()));
        }
        let mut tracer = self.tracer();
        if matches!(self.density.get(), Some(Plan::Retraced(_)))
            || self.density_regions.get().is_some()
        {
            tracer.limit_as_retraced();
        }
        let (graph, target) = trace(&mut tracer);
        if let Some(stop) = target.as_ref().err().filter(|stop| stop.0.is_over_limit) {
            let mut known = runaways();
            known.truncate(MAX_RUNAWAYS - 1);
            known.insert(0, (point.to_vec(), stop.clone()));
        }
        (graph, target)
    }

    /// Appends the outputs, block by block, so that an error leaves those of the earlier blocks.
    /// `inputs` are the state and the key of the random draws.
    pub(super) fn row(&self, inputs: &[Real], row: &mut Vec<Real>) -> Result<()> {
        let mut tracer = self.tracer();
        if matches!(self.outputs.get(), Some(Plan::Retraced(_)))
            || self.output_regions.get().is_some()
        {
            tracer.limit_as_retraced();
        }
        self.row_with(&mut tracer, inputs, row)
    }

    pub(super) fn row_with<'p>(
        &'p self,
        tracer: &mut Tracer<'p>,
        inputs: &[Real],
        row: &mut Vec<Real>,
    ) -> Result<()> {
        let typed = self.context.program.typed();
        let (&key, state) = inputs.split_last().expect("there is a key");
        tracer.set_key(key);
        self.parameters(tracer, state)?.iter().for_each(|(_, value)| flatten(value, row));
        for block in [&typed.transformed_parameters, &typed.generated_quantities] {
            run_and_validate(tracer, block)?;
            declarations(block).for_each(|one| flatten(&tracer.variables()[one.slot], row));
        }
        Ok(())
    }

    /// Gives the parameters and the missing cells their values at a state, and returns those with their
    /// types and bounds. At a mere point whose numbers are at hand, the ints take some draw.
    pub(crate) fn parameters<'p>(
        &'p self,
        tracer: &mut Tracer<'p>,
        state: &[Real],
    ) -> Result<Vec<(Shape, Value)>> {
        if state.len() < self.state_size() {
            let point: Option<Vec<f64>> = state.iter().map(|x| x.value()).collect();
            let Some(point) = point.filter(|_| self.summation.is_some()) else {
                return Err(Stop::retrace("it has ints to sum out").at(self.int_variable(0).span));
            };
            let ints = known(&self.some_state(&point)[point.len()..]);
            return self.parameters(tracer, &[state, &ints].concat());
        }
        let cells = self.impute(tracer, state)?;
        let declared = self.context.program.typed().parameters.iter().zip(&self.variables);
        let declared = declared.map(|one| self.define_parameter(tracer, one, state));
        declared.chain(cells.into_iter().map(Ok)).collect()
    }
}

/// Gives a parameter its value at these coordinates, and adds its log Jacobian.
pub(super) fn constrain<'p>(
    tracer: &mut Tracer<'p>,
    declaration: &'p Declaration,
    mut free: &[Real],
) -> Result<(Shape, Value)> {
    let shape = tracer.shape(declaration)?;
    let value = tracer.library(declaration.span, |call| {
        let mut field = |field: &Shape| {
            let ours = free
                .split_off(..constraint::coordinates(field)?)
                .expect("coordinates were counted");
            let (value, log_jacobian) = constraint::constrain(call, field, ours)?;
            call.add_jacobian(log_jacobian);
            if let (Constraint::Structure(Structure::UnitVector), &Element::Vector(size)) =
                (&field.constraint, &field.element)
            {
                ours.chunks(size).for_each(|one| call.hold_length(one));
            }
            Ok(value)
        };
        shape.build(&mut field).map_err(|stop| stop.within(&declaration.name))
    })?;
    tracer.define(declaration.slot, value.clone());
    Ok((shape, value))
}

/// Runs a block, and then checks the constraints of its variables.
pub(super) fn run_and_validate<'p>(tracer: &mut Tracer<'p>, block: &'p [Statement]) -> Result<()> {
    tracer.run(block)?;
    declarations(block).try_for_each(|declaration| tracer.validate(declaration))
}
