//! The order in which the blocks run, for the log density and for a row of outputs.

use hmcc_autodiff::{Graph, Real, Settings, record, record_at};

use super::columns::flatten;
use super::{Bound, Model, Plan};
use crate::constraint;
use crate::shape::{Constraint, Element, Shape, Structure};
use crate::stop::Result;
use crate::trace::{Keep, Site, Tracer};
use crate::typed::{Declaration, Statement, declarations};
use crate::value::Value;

/// How many points that ran into a limit are remembered: one for each chain that is under way.
const MOST_RUNAWAYS: usize = 64;

/// The log density as the program wrote it, before any rewriting. The graph's inputs are the
/// unconstrained coordinates.
pub(crate) struct Traced {
    pub graph: Graph,
    pub target: Real,
    pub sites: Vec<Site>,
}

impl Model {
    /// Traces the log density again, for its sites. It fails for a model that must be retraced.
    pub(crate) fn traced(&self, keep: Keep) -> Result<Traced> {
        let mut tracer = self.0.tracer();
        tracer.keep_sites(keep);
        let (graph, target) =
            record(self.dimension(), |point| self.0.log_density(&mut tracer, point));
        let (target, mut sites) = (target?, tracer.take_sites());
        Site::retain_reaching(&mut sites, &graph, target);
        Ok(Traced { graph, target, sites })
    }

    /// The log density as written, at one point or for all, and its node if the trace reached the end.
    /// The differential tests measure its conditioning.
    #[doc(hidden)]
    pub fn graph(&self, point: Option<&[f64]>) -> (Graph, Option<Real>) {
        let (graph, target) = match point {
            Some(point) => self.0.trace_at(point),
            None => record(self.dimension(), |x| self.0.log_density(&mut self.0.tracer(), x)),
        };
        (graph, target.ok())
    }

    pub(crate) fn settings(&self) -> Settings {
        self.0.context.settings
    }
}

impl Bound {
    /// A tracer that has run `data` and `transformed data`.
    pub(crate) fn tracer(&self) -> Tracer<'_> {
        let mut tracer = Tracer::new(&self.context, self.constants.clone());
        self.amendment.of_data().into_iter().for_each(|watcher| tracer.watch(watcher));
        tracer
    }

    /// A tracer for calling functions, with no variables and no watcher.
    pub(crate) fn plain_tracer(&self) -> Tracer<'_> {
        Tracer::new(&self.context, Vec::new())
    }

    pub(super) fn log_density<'p>(
        &'p self,
        tracer: &mut Tracer<'p>,
        point: &[Real],
    ) -> Result<Real> {
        let typed = self.context.program.typed();
        self.amendment.of_density().into_iter().for_each(|watcher| tracer.watch(watcher));
        self.parameters(tracer, point)?;
        run_and_validate(tracer, &typed.transformed_parameters)?;
        tracer.run(&typed.model)?;
        Ok(tracer.target())
    }

    /// The log density's graph at one point, where every branch and loop is decided.
    pub(super) fn trace_at(&self, point: &[f64]) -> (Graph, Result<Real>) {
        let runaways = || self.runaways.lock().expect("nothing panics with this lock");
        if let Some((_, stop)) = runaways().iter().find(|known| known.0 == point) {
            return (Graph::default(), Err(stop.clone()));
        }
        let mut tracer = self.tracer();
        if let Some(Plan::Retraced(_)) = self.density.get() {
            tracer.limit_as_retraced();
        }
        let (graph, target) = record_at(point, |point| self.log_density(&mut tracer, point));
        if let Some(stop) = target.as_ref().err().filter(|stop| stop.0.is_over_limit) {
            let mut known = runaways();
            known.truncate(MOST_RUNAWAYS - 1);
            known.insert(0, (point.to_vec(), stop.clone()));
        }
        (graph, target)
    }

    /// Appends the outputs, block by block, so that an error leaves those of the earlier blocks.
    /// `inputs` are the point and the key of the random draws.
    pub(super) fn row(&self, inputs: &[Real], row: &mut Vec<Real>) -> Result<()> {
        let (typed, mut tracer) = (self.context.program.typed(), self.tracer());
        if let Some(Plan::Retraced(_)) = self.outputs.get() {
            tracer.limit_as_retraced();
        }
        tracer.set_key(inputs[self.dimension]);
        self.parameters(&mut tracer, &inputs[..self.dimension])?;
        let mut append = |variables: &[Value], declaration: &Declaration| {
            flatten(&variables[declaration.slot], row)
        };
        typed.parameters.iter().for_each(|declaration| append(tracer.variables(), declaration));
        for block in [&typed.transformed_parameters, &typed.generated_quantities] {
            run_and_validate(&mut tracer, block)?;
            declarations(block).for_each(|declaration| append(tracer.variables(), declaration));
        }
        Ok(())
    }

    pub(crate) fn parameters<'p>(&'p self, tracer: &mut Tracer<'p>, point: &[Real]) -> Result<()> {
        let all = self.context.program.typed().parameters.iter().zip(&self.variables);
        all.into_iter().try_for_each(|(declaration, variable)| {
            constrain(tracer, declaration, &point[variable.coordinates.clone()])
        })
    }
}

/// Gives a parameter its value at these coordinates, and adds its log Jacobian.
pub(super) fn constrain<'p>(
    tracer: &mut Tracer<'p>,
    declaration: &'p Declaration,
    mut free: &[Real],
) -> Result<()> {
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
    tracer.define(declaration.slot, value);
    Ok(())
}

/// Runs a block, and then checks the constraints of its variables.
pub(crate) fn run_and_validate<'p>(tracer: &mut Tracer<'p>, block: &'p [Statement]) -> Result<()> {
    tracer.run(block)?;
    declarations(block).try_for_each(|declaration| tracer.validate(declaration))
}
