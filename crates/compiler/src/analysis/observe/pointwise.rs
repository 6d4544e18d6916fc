//! The log likelihood of each observation.

use hmcc_autodiff::{Real, Tape, record};

use super::image::Image;
use super::{Analysis, Observed, Outcomes, Purpose};
use crate::diagnostic::{Diagnostic, Error};
use crate::model::Model;
use crate::stop::Result;
use crate::trace::labelled;

/// A model's observations, with the log likelihood of each as a function of the parameters.
#[derive(Debug)]
pub struct Pointwise {
    model: Model,
    observed: Vec<Observed>,
    names: Vec<String>,
    outcomes: Outcomes,
    tape: Tape,
}

impl Model {
    /// Takes the likelihood apart, or says which line prevents that. `point` is any at which the
    /// model has a density, such as a posterior draw.
    pub fn pointwise(&self, point: &[f64]) -> Result<Pointwise, Error> {
        self.require_dimension(point)?;
        let analysis = Analysis::new(&self.0, Purpose::LeaveOneOut, Some(point), &[]);
        let analysis = analysis.map_err(|why| self.refusal(why))?;
        Pointwise::new(self, &analysis).map_err(|stop| self.refusal(stop))
    }
}

impl Pointwise {
    fn new(model: &Model, analysis: &Analysis) -> Result<Self> {
        let (bound, names) = (&*model.0, analysis.names(&model.0)?);
        let firsts = names.columns.iter().map(|columns| columns.iter().copied().min().unwrap_or(0));
        let mut ordered: Vec<_> = firsts.zip(&analysis.observations).collect();
        ordered.sort_by_key(|&(first, _)| first);
        let (graph, terms) = record(bound.dimension, |point| -> Result<Vec<Real>> {
            let (dependence, wanted) =
                (&analysis.dependence, ordered.iter().flat_map(|(_, one)| one.nodes()));
            let image = Image::new(dependence, &mut bound.plain_tracer(), point, wanted, |_| None)?;
            Ok(ordered.iter().map(|(_, one)| image.total(one)).collect())
        });
        let tape = bound.exact_tape(graph, &terms?);
        let columns: Vec<_> = names.observed.iter().flat_map(|one| &one.columns).collect();
        let outcomes = Outcomes::observed(ordered.len(), &names, analysis, bound);
        let spelled = ordered.iter().map(|&(first, _)| columns[first].clone()).collect();
        Ok(Self { model: model.clone(), observed: names.observed, names: spelled, outcomes, tape })
    }

    /// The variables that are observed.
    pub fn observed(&self) -> &[Observed] {
        &self.observed
    }

    /// For each observation, the column of its outcome, or of the first element of that.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// What tells these observations from those of another model.
    pub fn outcomes(&self) -> &Outcomes {
        &self.outcomes
    }

    /// A function for one thread, from an unconstrained point to each observation's log likelihood.
    pub fn evaluator(&self) -> impl FnMut(&[f64]) -> Result<Vec<f64>, Error> + '_ {
        let mut arena = self.tape.arena();
        move |point| {
            self.model.require_dimension(point)?;
            self.tape.run(&mut arena, point).map(<[f64]>::to_vec).map_err(|failure| {
                let place = Some(labelled(failure.site));
                self.model
                    .refusal(Diagnostic::error("this has no value at one of the draws", place))
            })
        }
    }
}
