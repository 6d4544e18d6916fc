//! A program with its data, and what starts from those.

use std::path::PathBuf;
use std::sync::Arc;

use hmcc::Destination;
use hmcc::compiler::Options;
use hmcc::request::method::Init;
use hmcc::request::run::RunRequest;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::data::{DataSources, Values};
use crate::density::Density;
use crate::error::exception;
use crate::results::Summary;
use crate::settings::{Encoded, decoded};
use crate::source::Source;
use crate::watch::watched;

#[pyclass(frozen, module = "hmcc._native")]
pub struct Inputs(pub Arc<hmcc::Inputs>);

#[pymethods]
impl Inputs {
    #[new]
    fn new(py: Python<'_>, packed: String) -> PyResult<Self> {
        watched(py, None, move |_| hmcc::Inputs::unpack(&packed)).map(|inputs| Self(inputs.into()))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (String,))> {
        Ok((py.get_type::<Self>(), (py.detach(|| self.0.pack()).map_err(exception)?,)))
    }

    #[staticmethod]
    fn bind(py: Python<'_>, source: &Source, given: &DataSources) -> PyResult<Self> {
        let (source, given) = (source.0.clone(), given.0.clone());
        watched(py, None, move |_| {
            let inputs = hmcc::Inputs::bind(source, &given)?;
            inputs.require_agreement()?;
            Ok(Self(inputs.into()))
        })
    }

    #[getter]
    fn source(&self) -> Source {
        Source(self.0.source.clone())
    }

    #[getter]
    fn notes(&self) -> Vec<String> {
        self.0.notes.clone()
    }

    /// The headings that new data are read from, beside the names of the variables.
    #[getter]
    fn headings(&self) -> Vec<String> {
        self.0.coding.headings()
    }

    /// The same data for an edited program, which then pickles with its includes.
    fn with_source(&self, source: &Source) -> Self {
        Self(self.0.with_source(source.0.clone()).into())
    }

    /// The name and the labels of each of a variable's dimensions that has any.
    fn labels(&self, name: &str, dims: Vec<usize>) -> Vec<Option<(String, Vec<String>)>> {
        let sets = self.0.coding.dimensions(name, &dims).into_iter();
        sets.map(|set| set.map(|set| (set.name.clone(), set.labels.clone()))).collect()
    }

    /// The data as the program reads it, in Stan's JSON format.
    fn data(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let (mut json, names) = (Vec::new(), self.0.source.program());
        py.detach(|| self.0.data.write_json(names.data_names(), &mut json))?;
        Ok(json)
    }

    fn compile(&self, py: Python<'_>) -> PyResult<Density> {
        let inputs = self.0.clone();
        watched(py, None, move |watch| {
            let options = Options { printer: watch.printed.printer(), ..Options::default() };
            Ok(Density::new(inputs.compile(&options)?, watch.printed.clone()))
        })
    }

    fn sample(
        &self,
        settings: Encoded,
        init: Vec<PyRef<'_, Values>>,
        folder: PathBuf,
        replace: bool,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<Summary> {
        let destination = if replace { Destination::Replace } else { Destination::Folder };
        let mut request: RunRequest = decoded(&settings)?;
        request.method.init.extend(init.iter().map(|values| Init::Values(values.data.clone())));
        let (inputs, mut options) = (self.0.clone(), request.options().map_err(exception)?);
        options.destination = destination(folder);
        watched(watcher.py(), Some(watcher), move |watch| {
            options.printer = watch.printed.printer();
            watch.sample(hmcc::Run::with_cancel(&inputs, options, &watch.cancel)?)
        })
    }
}
