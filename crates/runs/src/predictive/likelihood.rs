//! The log likelihood of each observation at each draw.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::analysis::Outcomes;
use hmcc_compiler::{Role, interruptible};
use serde::Serialize;

use crate::draws::Draws;
use crate::folder::stored::StoredRun;

/// The name under which a model gives its own pointwise terms.
pub(super) const LOG_LIK: &str = "log_lik";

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
/// elements, and otherwise the terms of the observations, if those can be taken apart.
pub fn log_likelihood(
    run: &StoredRun,
    threads: usize,
    cancel: &AtomicBool,
) -> Result<LogLikelihood, Error> {
    let (model, point) = (interruptible(cancel, || run.model())??, &run.points()?[0]);
    let own = model.variables().iter().find(|one| one.name == LOG_LIK);
    if let Some(own) = own.filter(|one| one.role != Role::Parameter && one.columns.len() > 1) {
        let lines = vec![model.program().locate(own.span).1];
        return Ok(LogLikelihood {
            origins: vec![Origin { variable: own.name.clone(), lines }],
            draws: run.draws(std::slice::from_ref(&own.columns), threads, cancel)?,
            notes: Vec::new(),
            outcomes: interruptible(cancel, || model.outcomes_of(LOG_LIK, point))?
                .unwrap_or_default(),
        });
    }
    let pointwise = interruptible(cancel, || model.pointwise(point))??;
    let draws = run.compute(pointwise.names().to_vec(), threads, cancel, || {
        let mut evaluate = pointwise.evaluator();
        move |_, draw| Ok(evaluate(&draw.position)?)
    })?;
    let origins = pointwise
        .observed()
        .iter()
        .map(|one| Origin { variable: one.name.clone(), lines: one.lines.clone() });
    Ok(LogLikelihood {
        origins: origins.collect(),
        draws,
        notes: pointwise.notes().to_vec(),
        outcomes: pointwise.outcomes().clone(),
    })
}
