//! Predictions from the draws of a fit: generated quantities and replicated outcomes, for the
//! fit's own data or for new rows.

mod groups;
mod new_rows;
mod own_terms;
mod probe;
mod prune;
mod rows;
mod snapshot;
mod summaries;
mod unread;

use std::sync::Arc;

use hmcc_autodiff::Real;

use crate::analysis::observations::{Observed, Pointwise, Replicates};
use crate::data::Data;
use crate::diagnostic::Error;
use crate::model::{
    BoundModel, IntSampler, Model, OutputError, RejectionKind, Role, Variable, key, restream,
};
use crate::program::Program;
use crate::stop::Result;
use crate::trace::Tracer;
use crate::typed::{Declaration, Slot};
use crate::value::Value;
pub use groups::NewGroups;
use summaries::Summaries;

/// Data to predict for.
#[derive(Clone, Copy, Debug)]
pub struct NewData<'a> {
    /// A value for every variable.
    pub data: &'a Data,
    /// The variables that hold only placeholders of the right sizes, such as unknown outcomes
    /// and [unread data](Model::unread_data).
    pub absent: &'a [String],
}

/// Computes predictions from a model's parameters.
#[derive(Debug)]
pub struct Predictor {
    model: Model,
    /// The model of the fit, which completes a point with the ints that `model` takes as coordinates.
    fit: Model,
    variables: Vec<Variable>,
    /// There are none if they were not asked for, or if the new data do not bear on them.
    replicates: Option<Result<Replicates, Error>>,
    /// The observations of new rows, if those have all that the likelihood reads.
    new_observations: Option<Pointwise>,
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
        let points = &Vec::from_iter(points.iter().map(|point| self.0.some_state(point)));
        let (model, point) = (self.joint(), &self.0.some_state(point));
        let (variables, wants_replicates) = self.wanted(keep);
        let predictor = Predictor {
            replicates: wants_replicates.then(|| model.replicates(point)),
            model,
            fit: self.clone(),
            variables,
            new_observations: None,
            notes: Vec::new(),
        };
        let mut predictor = match new {
            Some(new) => predictor.for_new_rows(points, new, keep)?,
            None => predictor,
        };
        predictor
            .notes
            .extend(predictor.replicates.iter().flatten().flat_map(Replicates::notes).cloned());
        Ok(predictor)
    }

    /// The outputs that `keep` asks for, and whether it asks for outcomes.
    fn wanted(&self, keep: &[String]) -> (Vec<Variable>, bool) {
        let is_wanted = |one: &&Variable| match keep {
            [] => one.role == Role::Generated,
            _ => keep.contains(&one.name),
        };
        let variables = self.variables().iter().filter(is_wanted).cloned().collect();
        (variables, keep.is_empty() || keep.iter().any(|name| self.variable(name).is_none()))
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

    /// Gives the outcomes' expected values in place of their replicates, or says why it cannot.
    pub fn expected(mut self) -> Result<Self, Error> {
        self.replicates = self.replicates.map(|made| made?.expected()).transpose()?.map(Ok);
        Ok(self)
    }

    /// The observations of the new rows, if those have their outcomes. They are functions of a
    /// [point with its ints](Model::with_ints).
    pub fn new_observations(&self) -> Option<&Pointwise> {
        self.new_observations.as_ref()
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
        let mut drawer = IntSampler::default();
        move |point, seed, stream| {
            let point = drawer.state(&self.fit.0, point, key(seed, stream));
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
    fit: &'a BoundModel,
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
    fn bound(&self, program: &Program, data: Vec<Value>) -> BoundModel {
        self.fit.variant(program, data, self.summaries.clone())
    }
}

/// The first parameter whose sizes are not the fit's, once `transformed data` has run.
fn resized_parameter<'p>(
    fit: &'p BoundModel,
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
