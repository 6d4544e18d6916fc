//! Predictions from the draws of a fit: generated quantities and replicated outcomes, for the
//! fit's own data or for new rows.

mod new_rows;
mod probe;
mod prune;
mod rows;
mod snapshot;
mod summaries;

use std::sync::Arc;

use hmcc_autodiff::Real;

use crate::analysis::observations::{Observed, Replicates};
use crate::data::Data;
use crate::diagnostic::Error;
use crate::model::{Bound, Model, OutputError, RejectionKind, Role, Variable, restream};
use crate::program::Program;
use crate::stop::Result;
use crate::trace::Tracer;
use crate::typed::{Declaration, Slot};
use crate::value::Value;
use summaries::Summaries;

/// Data to predict for.
#[derive(Clone, Copy, Debug)]
pub struct NewData<'a> {
    /// A value for every variable.
    pub data: &'a Data,
    /// The variables that hold only placeholders of the right sizes, such as unknown outcomes.
    pub absent: &'a [String],
}

/// Computes predictions from a model's parameters.
#[derive(Debug)]
pub struct Predictor {
    model: Model,
    variables: Vec<Variable>,
    /// There are none if they were not asked for, or if the new data do not bear on them.
    replicates: Option<Result<Replicates, Error>>,
    notes: Vec<String>,
}

impl Model {
    /// Prepares predictions, or says which line prevents them.
    ///
    /// `points` are a few draws, at which the model is examined. `keep` names the outputs and
    /// outcomes that are wanted; if it is empty, they are all generated quantities and outcomes.
    pub fn predictor(
        &self,
        points: &[Vec<f64>],
        new: Option<NewData>,
        keep: &[String],
    ) -> Result<Predictor, Error> {
        let point = points.first().map_or(&[][..], Vec::as_slice);
        self.require_dimension(point)?;
        points.iter().try_for_each(|one| self.require_dimension(one))?;
        let is_output = |name: &String| self.variables().iter().any(|one| one.name == *name);
        let is_wanted = |one: &&Variable| match keep {
            [] => one.role == Role::Generated,
            _ => keep.contains(&one.name),
        };
        let predictor = Predictor {
            model: self.clone(),
            variables: self.variables().iter().filter(is_wanted).cloned().collect(),
            replicates: (keep.is_empty() || !keep.iter().all(is_output))
                .then(|| self.replicates(point)),
            notes: Vec::new(),
        };
        let mut predictor = match new {
            Some(new) => predictor.for_new_rows(points, new)?,
            None => predictor,
        };
        predictor
            .notes
            .extend(predictor.replicates.iter().flatten().flat_map(Replicates::notes).cloned());
        Ok(predictor)
    }
}

impl Predictor {
    /// The output variables that a row of predictions begins with.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The outcomes whose replicates follow, or why there are none.
    pub fn observed(&self) -> Result<&[Observed], &Error> {
        self.replicates.as_ref().map_or(Ok(&[]), |made| made.as_ref().map(Replicates::observed))
    }

    /// What a user should know, a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A function for one thread, from an unconstrained point, a seed and a stream to a row of
    /// predictions. What cannot be computed there is NaN, and the reason comes with the row. If that is
    /// [`Fatal`](RejectionKind::Fatal), as for an index out of range, the program does not suit the data.
    ///
    /// With the model's seed, the generated quantities are those that
    /// [`Workspace::outputs`](crate::Workspace::outputs) gives for that stream.
    pub fn sampler(
        &self,
    ) -> impl FnMut(&[f64], u64, [u64; 2]) -> (Vec<f64>, Option<OutputError>) + '_ {
        let (mut workspace, mut outputs) = (self.model.workspace(), vec![0.0; self.model.width()]);
        let mut replicates = self.replicates.iter().flatten().next().map(Replicates::sampler);
        move |point, seed, stream| {
            let own_stream = restream(self.model.0.seed, seed, stream);
            let computed = (!self.variables.is_empty())
                .then(|| workspace.outputs(point, own_stream, &mut outputs));
            let failure = computed.and_then(|one| one.err());
            let own = self.variables.iter().flat_map(|one| &outputs[one.columns.clone()]);
            let (drawn, other) =
                replicates.as_mut().map(|draw| draw(point, seed, stream)).unwrap_or_default();
            let is_minor = |one: &OutputError| one.rejection.kind != RejectionKind::Fatal;
            (
                own.copied().chain(drawn).collect(),
                failure.into_iter().chain(other).min_by_key(is_minor),
            )
        }
    }
}

/// How the program of a fit is run on other rows.
#[derive(Clone)]
struct Rerun<'a> {
    fit: &'a Bound,
    /// The program without what depends on the absent data.
    pruned: Program,
    absent: Vec<Slot>,
    summaries: Arc<Summaries>,
    points: Vec<Vec<Real>>,
    /// Whether the outcomes are replicated.
    replicates: bool,
}

impl Rerun<'_> {
    /// A model with these data and the fit's parameters, whose `transformed data` has not run.
    fn bound(&self, program: &Program, data: Vec<Value>) -> Bound {
        self.fit.variant(program, data, self.summaries.clone())
    }
}

/// The first parameter whose sizes are not the fit's, once `transformed data` has run.
fn resized_parameter<'p>(
    fit: &'p Bound,
    tracer: &mut Tracer<'p>,
) -> Result<Option<&'p Declaration>> {
    for (parameter, fitted) in fit.context.program.typed().parameters.iter().zip(&fit.variables) {
        let shape = tracer.sizes(parameter)?;
        if shape.all_dims() != fitted.dims() || shape.numbers() != fitted.columns.len() {
            return Ok(Some(parameter));
        }
    }
    Ok(None)
}
