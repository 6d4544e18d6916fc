//! The mode and the evidence.

use hmcc::{Destination, EvidenceMethod, EvidenceOptions, OptimizeOptions};
use pyo3::prelude::*;

use crate::cores;
use crate::data::Values;
use crate::error::{Error, SettingError};
use crate::inputs::Inputs;
use crate::results::Reported;
use crate::run::Run;
use crate::settings::{Encoded, run_options};
use crate::watch::watched;

#[pyfunction]
pub fn optimize(
    py: Python<'_>,
    inputs: &Inputs,
    seed: u64,
    jacobian: bool,
    starts: Option<usize>,
    init: Option<&Values>,
) -> PyResult<Reported> {
    let (inputs, init) = (inputs.0.clone(), init.map(|init| init.data.clone()));
    watched(py, None, move |watch| {
        let printer = watch.printed.printer();
        let options =
            OptimizeOptions { seed, jacobian, starts, init, printer, ..Default::default() };
        Ok(Reported::of(&hmcc::optimize(&inputs, &options, &watch.cancel)?))
    })
}

/// A model's evidence, which also remembers the data that it is of.
#[pyclass(frozen, module = "hmcc._native")]
pub struct Integral(hmcc::Evidence);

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

fn chosen(method: &str, bounds: Option<(f64, f64)>) -> PyResult<EvidenceMethod> {
    match (method, bounds) {
        ("bridge", None) => Ok(EvidenceMethod::Bridge),
        ("importance", None) => Ok(EvidenceMethod::Importance),
        ("uniform", Some((low, high))) => Ok(EvidenceMethod::Uniform { low, high }),
        _ => Err(SettingError::new_err(
            "the method is bridge or importance, or for a model, uniform with box=(low, high)",
        )),
    }
}

#[pyfunction]
pub fn evidence(
    py: Python<'_>,
    inputs: &Inputs,
    method: &str,
    bounds: Option<(f64, f64)>,
    settings: Encoded,
) -> PyResult<Integral> {
    let (inputs, method) = (inputs.0.clone(), chosen(method, bounds)?);
    let settings = run_options(&settings, Destination::Folder("".into()))?.settings;
    watched(py, None, move |watch| {
        let printer = watch.printed.printer();
        let options = EvidenceOptions { method, settings, printer, ..Default::default() };
        hmcc::evidence(&inputs, &options, &watch.cancel).map(Integral)
    })
}

#[pyfunction]
pub fn evidence_of_run(py: Python<'_>, run: &Run, method: &str, seed: u64) -> PyResult<Integral> {
    let mut options = EvidenceOptions { method: chosen(method, None)?, ..Default::default() };
    (options.settings.seed, options.settings.threads) = (seed, cores());
    run.watched(py, move |run, watch| {
        hmcc::evidence_of_run(run, &options, &watch.cancel).map(Integral)
    })
}
