//! The mode and the evidence.

use hmcc::request::estimates::{EvidenceRequest, OptimizeRequest};
use hmcc::request::method::Init;
use hmcc::{Evidence, EvidenceOptions, OptimizeOptions};
use pyo3::prelude::*;

use crate::data::Values;
use crate::error::Error;
use crate::hints::respell_findings;
use crate::inputs::Inputs;
use crate::results::Reported;
use crate::run::Run;
use crate::settings::{Encoded, decoded};
use crate::watch::watched;

#[pyfunction]
pub fn optimize(
    py: Python<'_>,
    inputs: &Inputs,
    request: Encoded,
    init: Option<&Values>,
) -> PyResult<Reported> {
    let (inputs, mut request) = (inputs.0.clone(), decoded::<OptimizeRequest>(&request)?);
    request.init = init.map(|values| Init::Values(values.data.clone()));
    watched(py, None, move |watch| {
        let options = OptimizeOptions { printer: watch.printed.printer(), ..request.options()? };
        let mut mode = hmcc::optimize(&inputs, &options, &watch.cancel)?;
        respell_findings(&mut mode.findings);
        Ok(Reported::of(&mode))
    })
}

/// A model's evidence, which also remembers the data that it is of.
#[pyclass(frozen, module = "hmcc._native")]
pub struct Integral(Evidence);

impl Integral {
    fn of(mut evidence: Evidence) -> Self {
        respell_findings(&mut evidence.findings);
        Self(evidence)
    }
}

#[pymethods]
impl Integral {
    fn report(&self) -> Reported {
        Reported::of(&self.0)
    }

    fn over(&self, other: &Self) -> PyResult<Reported> {
        let factor = hmcc::bayes_factor(&self.0, &other.0);
        Ok(Reported::of(&factor.map_err(|why| Error::new_err(why.to_string()))?))
    }
}

#[pyfunction]
pub fn evidence(py: Python<'_>, inputs: &Inputs, request: Encoded) -> PyResult<Integral> {
    let (inputs, request) = (inputs.0.clone(), decoded::<EvidenceRequest>(&request)?);
    watched(py, None, move |watch| {
        let options =
            EvidenceOptions { printer: watch.printed.printer(), ..request.options(None)? };
        hmcc::evidence(&inputs, &options, &watch.cancel).map(Integral::of)
    })
}

#[pyfunction]
pub fn evidence_of_run(py: Python<'_>, run: &Run, request: Encoded) -> PyResult<Integral> {
    let request: EvidenceRequest = decoded(&request)?;
    run.watched(py, move |run, watch| {
        hmcc::evidence_of_run(run, &request.options(Some(run))?, &watch.cancel).map(Integral::of)
    })
}
