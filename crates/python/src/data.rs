//! Data as `_data.py` hands it over.

use std::collections::HashMap;
use std::path::PathBuf;

use hmcc::compiler::{Data, DataValue};
use hmcc::{Column, Table};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyList, PyType};

use crate::error::exception;
use crate::floats;
use crate::settings::decoded;

/// Named values: data, or those of parameters.
#[pyclass(frozen, module = "hmcc._native")]
pub struct Values {
    pub data: Data,
    /// The constructor's arguments, for pickling.
    given: (String, Py<PyDict>),
}

#[pymethods]
impl Values {
    #[new]
    fn new(title: String, values: Bound<'_, PyDict>) -> PyResult<Self> {
        let mut data = Data::named(&title);
        for (name, given) in &values {
            data.insert(&name.extract::<String>()?, value(&given)?);
        }
        Ok(Self { data, given: (title, values.unbind()) })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (&str, &Py<PyDict>)) {
        (py.get_type::<Self>(), (&self.given.0, &self.given.1))
    }
}

fn value(given: &Bound<'_, PyAny>) -> PyResult<DataValue> {
    if let Ok(items) = given.cast::<PyList>() {
        return items.iter().map(|item| value(&item)).collect();
    }
    if let Ok(fields) = given.cast::<PyDict>() {
        let fields: PyResult<Vec<_>> = fields.iter().map(|(_, field)| value(&field)).collect();
        return fields.map(DataValue::tuple);
    }
    let (dims, numbers): (Vec<usize>, PyBackedBytes) = given.extract()?;
    DataValue::array(&dims, &floats(&numbers)).map_err(exception)
}

#[derive(FromPyObject)]
struct GivenColumn<'py> {
    name: String,
    cells: Bound<'py, PyAny>,
    levels: Option<Vec<String>>,
    ordered: bool,
}

impl GivenColumn<'_> {
    fn read(self) -> PyResult<Column> {
        if let Ok(numbers) = self.cells.cast::<PyBytes>() {
            return Ok(Column::numbers(&self.name, floats(numbers.as_bytes())));
        }
        let column = Column::text(&self.name, self.cells.extract::<Vec<Option<String>>>()?);
        Ok(match self.levels {
            Some(levels) => column.with_levels(levels, self.ordered),
            None => column,
        })
    }
}

#[pyclass(module = "hmcc._native")]
pub struct DataSources(pub hmcc::DataSources);

#[pymethods]
impl DataSources {
    #[new]
    fn new(choices: HashMap<String, String>) -> PyResult<Self> {
        let mut sources = hmcc::DataSources::default();
        sources.choices = decoded(&choices)?;
        Ok(Self(sources))
    }

    fn add_file(&mut self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.add_file(&path)).map_err(exception)
    }

    fn add_values(&mut self, values: &Values) {
        self.0.add_values(values.data.clone());
    }

    fn add_table(&mut self, title: &str, columns: Vec<GivenColumn<'_>>) -> PyResult<()> {
        let columns = columns.into_iter().map(GivenColumn::read).collect::<PyResult<_>>()?;
        self.0.add_table(Table::new(title, columns).map_err(exception)?);
        Ok(())
    }
}
