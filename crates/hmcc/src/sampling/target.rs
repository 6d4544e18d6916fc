//! A compiled model as the sampler's target.

use hmcc_compiler::{Model, Rejection, RejectionKind, Workspace};
use hmcc_inference::{Fault, Target};

use super::{Example, IncidentKind, Tally, reason};
use crate::Error;
use crate::error::excerpt;

/// One chain's view of a [`Model`].
#[derive(Debug)]
pub struct ModelTarget {
    workspace: Workspace,
    /// The last point tried, until one has a finite log density and gradient.
    failed_start: Option<Vec<f64>>,
    /// Absent in warmup, whose wild steps are no news.
    rejections: Option<Tally>,
}

impl ModelTarget {
    /// A target with a workspace of its own.
    pub fn new(model: &Model) -> Self {
        Self {
            workspace: model.workspace(),
            failed_start: Some(vec![0.0; model.dimension()]),
            rejections: None,
        }
    }

    /// The error of a chain that found no starting point.
    pub(super) fn no_start(&self, attempts: usize) -> Error {
        let model = self.workspace.model();
        let why = self.failed_start.as_ref().map(|point| reason(model, point, None));
        Error::NoStart {
            attempts,
            excerpt: why.map(|why| excerpt(model.program(), &why)).unwrap_or_default(),
        }
    }

    pub(super) fn into_rejections(self) -> Tally {
        self.rejections.unwrap_or_default()
    }

    #[cold]
    fn reject(&mut self, rejection: Rejection, point: &[f64]) -> Result<f64, Fault> {
        let model = self.workspace.model();
        let kind = match rejection.kind {
            RejectionKind::Fatal => {
                return Err(
                    Error::fatal(model.program(), &reason(model, point, rejection.span)).into()
                );
            }
            RejectionKind::Solver => IncidentKind::SolverFailure,
            RejectionKind::Domain | RejectionKind::NotFinite => IncidentKind::Rejection,
        };
        if let Some(tally) = &mut self.rejections {
            tally.count(kind, rejection, || Example::Point(point.to_vec()));
        }
        Ok(f64::NEG_INFINITY)
    }
}

impl Target for ModelTarget {
    fn dimension(&self) -> usize {
        self.workspace.model().dimension()
    }

    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        let result = self.workspace.log_density(position, gradient);
        if self.failed_start.is_some() {
            let works = result.is_ok() && gradient.iter().all(|slope| slope.is_finite());
            self.failed_start = (!works).then(|| position.to_vec());
        }
        result.or_else(|rejection| self.reject(rejection, position))
    }

    fn operations(&self) -> usize {
        self.workspace.model().cost()
    }

    fn warmup_ended(&mut self) {
        self.rejections = Some(Tally::default());
    }
}
