//! A stored run, and what starts from one.

use std::ops::Range;
use std::path::PathBuf;

use hmcc::inference::Statistics;
use hmcc::request::run::ResumeRequest;
use hmcc::{Draws, Error, Show, StoredRun, SummaryOptions};
use pyo3::prelude::*;

use crate::inputs::Inputs;
use crate::results::Summary;
use crate::settings::{Encoded, decoded};
use crate::watch::{Watch, watched};
use crate::{Floats, cores};

#[pyclass(frozen, module = "hmcc._native")]
pub struct Run(pub StoredRun);

/// Chosen columns as `[column][chain][draw]`.
#[derive(IntoPyObject)]
pub struct Columns {
    names: Vec<String>,
    chains: usize,
    length: usize,
    statistics: Vec<(&'static str, Floats)>,
    values: Floats,
}

impl Columns {
    pub fn of(draws: &Draws) -> Result<Self, Error> {
        let count = draws.names().len();
        let mut values = Vec::with_capacity(count * draws.chains().len() * draws.length());
        draws.visit_columns(0..count, |chains| {
            chains.iter().for_each(|chain| values.extend_from_slice(chain));
            Ok(())
        })?;
        let statistic = |name| Ok((name, Floats(draws.statistic(name)?.concat())));
        Ok(Self {
            names: draws.names().to_vec(),
            chains: draws.chains().len(),
            length: draws.length(),
            statistics: Statistics::NAMES
                .into_iter()
                .map(statistic)
                .collect::<Result<_, Error>>()?,
            values: Floats(values),
        })
    }
}

impl Run {
    pub fn watched<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&StoredRun, &Watch) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let run = self.0.clone();
        watched(py, None, move |watch| work(&run, watch))
    }
}

fn shown(names: Option<Vec<String>>) -> Show {
    names.map_or(Show::Screenful, Show::Named)
}

#[pymethods]
impl Run {
    #[new]
    fn new(py: Python<'_>, folders: Vec<PathBuf>) -> PyResult<Self> {
        watched(py, None, move |_| StoredRun::open_all(&folders)).map(Self)
    }

    /// The same run, under a name that stands for its folder in messages.
    pub fn called(&self, name: &str) -> Self {
        let mut run = self.0.clone();
        run.folder = name.into();
        Self(run)
    }

    #[getter]
    fn seed(&self) -> u64 {
        self.0.manifest.settings.seed
    }

    #[getter]
    fn prior_only(&self) -> bool {
        self.0.manifest.prior_only
    }

    /// Each output variable's name, sizes and number of columns, and whether the CSV files have it.
    fn layout(&self) -> Vec<(String, Vec<usize>, usize, bool)> {
        let all = self.0.manifest.variables.0.iter();
        all.map(|one| (one.name.clone(), one.dims.clone(), one.columns, one.kept)).collect()
    }

    fn inputs(&self, py: Python<'_>) -> PyResult<Inputs> {
        self.watched(py, |run, _| run.inputs()).map(|inputs| Inputs(inputs.into()))
    }

    fn copy(&self, py: Python<'_>, folder: PathBuf, replace: bool) -> PyResult<()> {
        // Ctrl-C waits for this, since half a copy is of no use.
        py.detach(|| self.0.copy(&folder, replace)).map(drop).map_err(crate::error::exception)
    }

    fn summary(&self, py: Python<'_>, names: Option<Vec<String>>) -> PyResult<Summary> {
        let options = SummaryOptions { show: shown(names), threads: cores(), ..Default::default() };
        self.watched(py, move |run, watch| {
            Ok(Summary::of(run.summarise(&options, &watch.cancel)?.0))
        })
    }

    fn columns(&self, py: Python<'_>, variables: Vec<String>) -> PyResult<Columns> {
        self.watched(py, move |run, watch| {
            let all = run.manifest.variables.ranges();
            let chosen = all.filter(|(one, _)| variables.contains(&one.name));
            let ranges: Vec<Range<usize>> = chosen.map(|(_, range)| range).collect();
            Columns::of(&run.draws(&ranges, cores(), &watch.cancel)?)
        })
    }
}

#[pyfunction]
pub fn report(
    py: Python<'_>,
    run: &Run,
    path: PathBuf,
    names: Option<Vec<String>>,
    replace: bool,
) -> PyResult<()> {
    let options = hmcc::ReportOptions { show: shown(names), threads: cores() };
    run.watched(py, move |run, watch| {
        hmcc::report(run, &options, &watch.cancel)?.page.save(&path, replace)
    })
}

#[pyfunction]
pub fn resume(folder: PathBuf, request: Encoded, watcher: &Bound<'_, PyAny>) -> PyResult<Summary> {
    let request: ResumeRequest = decoded(&request)?;
    watched(watcher.py(), Some(watcher), move |watch| {
        let options =
            hmcc::ResumeOptions { printer: watch.printed.printer(), ..request.options()? };
        watch.sample(hmcc::Run::resume(&folder, options, &watch.cancel)?)
    })
}
