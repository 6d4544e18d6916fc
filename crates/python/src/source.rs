//! A checked program.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::path::PathBuf;

use hmcc::compiler::{Role, SourceFile};
use pyo3::prelude::*;

use crate::watch::watched;

#[pyclass(frozen, module = "hmcc._native")]
pub struct Source(pub hmcc::Source);

#[pyclass(frozen, get_all, module = "hmcc._native")]
pub struct Declared {
    name: String,
    block: &'static str,
    integer: bool,
    tuple: bool,
}

fn block(role: Option<Role>) -> &'static str {
    match role {
        None => "data",
        Some(Role::Parameter) => "parameters",
        Some(Role::Transformed) => "transformed parameters",
        Some(Role::Generated) => "generated quantities",
    }
}

#[pymethods]
impl Source {
    #[new]
    fn new(
        py: Python<'_>,
        name: String,
        text: String,
        includes: HashMap<String, String>,
    ) -> PyResult<Self> {
        let mut find = move |name: &str, _: &str| match includes.get(name) {
            Some(text) => Ok(SourceFile::new(name, text)),
            None => Err("it is not among the model's `includes`".to_owned()),
        };
        watched(py, None, move |_| hmcc::Source::with_includes(&name, &text, &mut find)).map(Self)
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        watched(py, None, move |_| hmcc::Source::read(&path)).map(Self)
    }

    fn with_step_limit(&self, steps: NonZeroU64) -> Self {
        Self(self.0.clone().with_step_limit(Some(steps)))
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.program().name()
    }

    #[getter]
    fn text(&self) -> &str {
        &self.0.program().files()[0].text
    }

    fn declared(&self) -> Vec<Declared> {
        let all = self.0.program().declared();
        all.map(|one| Declared {
            name: one.name.into(),
            block: block(one.role),
            integer: one.integer,
            tuple: one.tuple,
        })
        .collect()
    }

    fn lint(&self, py: Python<'_>) -> Vec<String> {
        let program = self.0.program();
        py.detach(|| program.lint().iter().map(|caution| program.render(caution)).collect())
    }
}
