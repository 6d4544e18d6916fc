//! What a run says of its observations and of new ones.

use hmcc::StoredRun;
use hmcc::request::estimates::PredictRequest;
use pyo3::prelude::*;

use crate::data::DataSources;
use crate::results::Reported;
use crate::run::{Columns, Run};
use crate::settings::{Encoded, decoded};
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

#[pyfunction]
pub fn loo(py: Python<'_>, run: &Run) -> PyResult<Reported> {
    run.watched(py, |run, watch| Ok(Reported::of(&hmcc::loo(run, cores(), &watch.cancel)?)))
}

#[pyfunction]
pub fn compare(py: Python<'_>, runs: Vec<(String, PyRef<'_, Run>)>) -> PyResult<Reported> {
    let runs: Vec<StoredRun> = runs.iter().map(|(name, run)| run.called(name).0).collect();
    watched(py, None, move |watch| {
        let loos = runs.iter().map(|run| hmcc::loo(run, cores(), &watch.cancel));
        Ok(Reported::of(&hmcc::compare(loos.collect::<Result<_, _>>()?)?))
    })
}

#[pyfunction]
pub fn predict(
    py: Python<'_>,
    run: &Run,
    data: Option<&DataSources>,
    request: Encoded,
) -> PyResult<(Reported, Columns)> {
    let options = decoded::<PredictRequest>(&request)?.options(data.map(|given| given.0.clone()));
    run.watched(py, move |run, watch| {
        let prediction = hmcc::predict(run, &options, &watch.cancel)?;
        Ok((Reported::of(&prediction), Columns::of(&prediction.draws)?))
    })
}
