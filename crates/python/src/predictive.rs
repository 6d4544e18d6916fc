//! What a run says of its observations and of new ones.

use hmcc::request::checks::{CalibrationRequest, LooRequest, SensitivityRequest};
use hmcc::request::estimates::PredictRequest;
use hmcc::{CrossValidation, Loo, LooOptions};
use pyo3::prelude::*;

use crate::data::DataSources;
use crate::error::exception;
use crate::hints::keyword;
use crate::inputs::Inputs;
use crate::results::Reported;
use crate::run::{Columns, Run};
use crate::settings::{Encoded, decoded};
use crate::source::Source;
use crate::watch::watched;
use crate::{Floats, cores};

#[derive(IntoPyObject)]
pub struct Observed {
    name: String,
    integer: bool,
    dims: Vec<usize>,
    columns: Vec<String>,
    values: Floats,
}

#[pyfunction]
pub fn observed(py: Python<'_>, run: &Run) -> PyResult<Vec<Observed>> {
    let crossed =
        |hmcc::compiler::analysis::Observed { name, integer, dims, columns, values, .. }| {
            Observed { name, integer, dims, columns, values: Floats(values) }
        };
    run.watched(py, move |run, _| Ok(hmcc::observed(run)?.into_iter().map(crossed).collect()))
}

#[pyfunction]
pub fn log_likelihood(py: Python<'_>, run: &Run) -> PyResult<Columns> {
    run.watched(py, |run, watch| {
        Columns::of(&hmcc::log_likelihood(run, cores(), &watch.cancel)?.draws)
    })
}

/// One run's score or a comparison of several, with any refits made in this process.
#[pyfunction]
pub fn loo(
    runs: Vec<PyRef<'_, Run>>,
    is_comparison: bool,
    request: Encoded,
    program: Option<&Source>,
    watcher: &Bound<'_, PyAny>,
) -> PyResult<Reported> {
    let (runs, options) =
        (Vec::from_iter(runs.iter().map(|run| run.0.clone())), loo_options(&request, program)?);
    watched(watcher.py(), Some(watcher), move |watch| {
        let all = CrossValidation::of_each(&runs, &options, &watch.cancel)?;
        let (planned, mut loos) =
            (all.iter().map(|one| one.folds().len()).sum(), Vec::<Loo>::new());
        for one in all {
            let before: usize = loos.iter().map(|loo| loo.refits).sum();
            loos.push(one.run(&|done| watch.count(before + done, planned), &watch.cancel)?);
        }
        reported(loos, is_comparison)
    })
}

fn loo_options(request: &Encoded, program: Option<&Source>) -> PyResult<LooOptions> {
    decoded::<LooRequest>(request)?
        .options(program.map(|source| source.0.clone()))
        .map_err(exception)
}

fn reported(mut loos: Vec<Loo>, is_comparison: bool) -> Result<Reported, hmcc::Error> {
    loos.iter_mut().flat_map(|loo| &mut loo.advice).for_each(|advice| advice.respell(keyword));
    match &loos[..] {
        [only] if !is_comparison => Ok(Reported::of(only)),
        _ => Ok(Reported::of(&hmcc::compare(loos)?)),
    }
}

/// Scores that wait for refits from an executor's workers.
#[pyclass(frozen, module = "hmcc._native")]
pub struct Folds {
    loos: Vec<Loo>,
    /// For each run, the observations that each refit leaves out.
    #[pyo3(get)]
    folds: Vec<Vec<Vec<usize>>>,
}

#[pymethods]
impl Folds {
    #[new]
    fn new(
        py: Python<'_>,
        runs: Vec<PyRef<'_, Run>>,
        request: Encoded,
        program: Option<&Source>,
    ) -> PyResult<Self> {
        let (runs, options) =
            (Vec::from_iter(runs.iter().map(|run| run.0.clone())), loo_options(&request, program)?);
        watched(py, None, move |watch| {
            let all = CrossValidation::of_each(&runs, &options, &watch.cancel)?.into_iter();
            let (folds, loos) = all.map(|one| (one.folds().to_vec(), one.into_loo())).unzip();
            Ok(Self { loos, folds })
        })
    }

    fn finish(&self, refits: Vec<Vec<String>>, is_comparison: bool) -> PyResult<Reported> {
        let read = |text: &String| serde_json::from_str(text).expect("`refit` wrote it");
        let each = self.loos.iter().zip(&self.folds).zip(refits);
        let loos = each.map(|((loo, folds), refits)| {
            loo.clone().with_refits(folds, refits.iter().map(read).collect())
        });
        reported(loos.collect(), is_comparison).map_err(exception)
    }
}

#[pyfunction]
pub fn refit(
    run: &Run,
    request: Encoded,
    program: Option<&Source>,
    fold: Vec<usize>,
    watcher: &Bound<'_, PyAny>,
) -> PyResult<String> {
    let (run, options) = (run.0.clone(), loo_options(&request, program)?);
    watched(watcher.py(), Some(watcher), move |watch| {
        Ok(serde_json::to_string(&hmcc::refit(&run, &options, &fold, &watch.cancel)?)
            .expect("results are JSON"))
    })
}

#[pyfunction]
pub fn predict(
    py: Python<'_>,
    run: &Run,
    data: Option<&DataSources>,
    program: Option<&Source>,
    request: Encoded,
) -> PyResult<(Reported, Columns)> {
    let (data, program) =
        (data.map(|given| given.0.clone()), program.map(|source| source.0.clone()));
    let options = decoded::<PredictRequest>(&request)?.options(data, program);
    run.watched(py, move |run, watch| {
        let prediction = hmcc::predict(run, &options, &watch.cancel)?;
        Ok((Reported::of(&prediction), Columns::of(&prediction.draws)?))
    })
}

#[pyfunction]
pub fn sensitivity(py: Python<'_>, run: &Run, request: Encoded) -> PyResult<Reported> {
    let options = decoded::<SensitivityRequest>(&request)?.options();
    run.watched(py, move |run, watch| {
        Ok(Reported::of(&hmcc::sensitivity(run, &options, &watch.cancel)?))
    })
}

#[pyfunction]
pub fn calibrate(
    inputs: &Inputs,
    request: Encoded,
    watcher: &Bound<'_, PyAny>,
) -> PyResult<Reported> {
    let (inputs, options) =
        (inputs.0.clone(), decoded::<CalibrationRequest>(&request)?.options().map_err(exception)?);
    watched(watcher.py(), Some(watcher), move |watch| {
        let progress = |done| watch.count(done, options.simulations);
        Ok(Reported::of(&hmcc::calibrate(&inputs, &options, &progress, &watch.cancel)?))
    })
}
