//! The log likelihood of each observation at each draw.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::analysis::{Outcomes, Pointwise};
use hmcc_compiler::{Model, Role, Variable, interruptible};
use hmcc_tables::inputs::source::Source;
use serde::Serialize;

use crate::draws::Draws;
use crate::folder::stored::StoredRun;
use crate::predictive::edited::FittedProgram;

/// The name under which a model gives its own pointwise terms.
const LOG_LIK: &str = "log_lik";

const PASSED_OVER: &str =
    "`log_lik` reads ints or missing cells, so the terms come from the model's own statements.";
const READS_UNSEEN: &str = "The terms read ints or missing cells. The estimate is right only if they \
                            leave out the missing cells, and no observation rules out a value of an int.";

/// Where the pointwise terms come from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Origin {
    /// `log_lik`, or a variable of outcomes.
    pub variable: String,
    /// The line that declares `log_lik`, or the lines that observe the outcomes.
    pub lines: Vec<usize>,
}

/// A run's pointwise log likelihood.
#[derive(Debug)]
pub struct LogLikelihood {
    /// The model's `log_lik`, or else each variable that it observes.
    pub origins: Vec<Origin>,
    /// One column for each observation. It has the name of its element of `log_lik`, or of its
    /// outcome, or of the first element of that. Large runs wait in a temporary file.
    pub draws: Draws,
    /// What a user should know of the terms.
    pub notes: Vec<String>,
    pub(super) outcomes: Outcomes,
}

/// The pointwise log likelihood: `log_lik` if the model has an output of that name with several
/// elements, and otherwise the terms of the observations, if those can be taken apart. Those
/// come first if `log_lik` reads ints or missing cells.
pub fn log_likelihood(
    run: &StoredRun,
    threads: usize,
    cancel: &AtomicBool,
) -> Result<LogLikelihood, Error> {
    Terms::new(run, None, &[], cancel)?.at_draws(threads, cancel)
}

/// The terms that a run is scored by.
pub(super) struct Terms<'a> {
    pub run: &'a StoredRun,
    pub subject: FittedProgram,
    pub kind: Kind,
    is_edited: bool,
    note: Option<&'static str>,
}

pub(super) enum Kind {
    /// An output of the program.
    Own(Variable),
    Found(Box<Pointwise>),
}

/// Whether an output may depend on ints or missing cells.
fn reads_unseen(model: &Model, output: &Variable) -> bool {
    let reads = model.dependents(|one| one.is_summed() || one.is_imputed());
    model.variables().iter().zip(reads).any(|(one, reads)| reads && one.name == output.name)
}

impl<'a> Terms<'a> {
    /// `outcomes` name some of the model's outcomes, or else one output that holds the terms.
    pub fn new(
        run: &'a StoredRun,
        program: Option<&Source>,
        outcomes: &[String],
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        interruptible(cancel, || {
            let subject = FittedProgram::new(run, program, None)?;
            let own = match outcomes {
                [] => subject.model.variable(LOG_LIK),
                [only] => subject.model.variable(only),
                _ => None,
            };
            let own = own.filter(|one| one.role != Role::Parameter && one.columns.len() > 1);
            let (model, point) = (&subject.model, &run.points()?[0]);
            let (kind, note) = match own {
                None => (Kind::Found(model.pointwise_of(outcomes, point)?.into()), None),
                Some(own) if !reads_unseen(model, own) => (Kind::Own(own.clone()), None),
                Some(own) => match outcomes.is_empty().then(|| model.pointwise(point)) {
                    Some(Ok(found)) => (Kind::Found(found.into()), Some(PASSED_OVER)),
                    _ => (Kind::Own(own.clone()), Some(READS_UNSEEN)),
                },
            };
            Ok(Self { run, subject, kind, is_edited: program.is_some(), note })
        })?
    }

    /// A function for one thread, from a point and a stream to the elements of an output.
    pub fn own_evaluator(
        &self,
        own: &Variable,
    ) -> impl FnMut(&[f64], [u64; 2]) -> Vec<f64> + use<> {
        let (model, columns) = (&self.subject.model, own.columns.clone());
        let (mut workspace, mut row) = (model.workspace(), vec![0.0; model.width()]);
        move |point, stream| {
            // A failure leaves NaN in the row.
            let _ = workspace.outputs(point, stream, &mut row);
            row[columns.clone()].to_vec()
        }
    }

    pub fn at_draws(&self, threads: usize, cancel: &AtomicBool) -> Result<LogLikelihood, Error> {
        let (run, model, note) = (self.run, &self.subject.model, self.note.map(String::from));
        match &self.kind {
            Kind::Own(own) => {
                let draws = match self.is_edited {
                    false => run.draws(std::slice::from_ref(&own.columns), threads, cancel),
                    true => run.compute(own.column_names(), threads, cancel, || {
                        let mut evaluate = self.own_evaluator(own);
                        move |chain, draw| Ok(evaluate(&draw.position, chain.stream(draw)))
                    }),
                }?;
                let (lines, point) = (vec![model.program().locate(own.span).1], &run.points()?[0]);
                Ok(LogLikelihood {
                    origins: vec![Origin { variable: own.name.clone(), lines }],
                    draws,
                    notes: Vec::from_iter(note),
                    outcomes: interruptible(cancel, || model.outcomes_of(&own.name, point))?
                        .unwrap_or_default(),
                })
            }
            Kind::Found(pointwise) => {
                let draws = run.compute(pointwise.names().to_vec(), threads, cancel, || {
                    let mut evaluate = pointwise.evaluator();
                    move |_, draw| Ok(evaluate(&draw.position)?)
                })?;
                let origins = (pointwise.observed().iter())
                    .map(|one| Origin { variable: one.name.clone(), lines: one.lines.clone() });
                Ok(LogLikelihood {
                    origins: origins.collect(),
                    draws,
                    notes: note.into_iter().chain(pointwise.notes().to_vec()).collect(),
                    outcomes: pointwise.outcomes().clone(),
                })
            }
        }
    }
}
