//! A compiled model, evaluated at points.

use std::sync::Mutex;

use hmcc::Error;
use hmcc::compiler::{DerivativeError, Model, Rejection, RejectionKind, Workspace};
use pyo3::prelude::*;

use crate::data::Values;
use crate::error::{ModelError, exception};
use crate::watch::{Printed, locked};
use crate::{Floats, floats};

#[pyclass(frozen, module = "hmcc._native")]
pub struct Density {
    model: Model,
    printed: Printed,
    /// As many as threads have needed at once.
    idle: Mutex<Vec<Workspace>>,
}

impl Density {
    pub fn new(model: Model, printed: Printed) -> Self {
        Self { model, printed, idle: Mutex::default() }
    }

    fn evaluate<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Workspace) -> PyResult<T> + Send,
    ) -> PyResult<T> {
        let result = py.detach(|| {
            let idle = locked(&self.idle).pop();
            let mut workspace = idle.unwrap_or_else(|| self.model.workspace());
            let result = work(&mut workspace);
            locked(&self.idle).push(workspace);
            result
        });
        self.printed.flush(py, None).and(result)
    }

    fn rejected(&self, point: &[f64], rejection: Rejection) -> PyErr {
        let reason = hmcc::reason(&self.model, point, rejection.span);
        let (file, line) = reason.span.map(|span| self.model.program().locate(span)).unzip();
        let message = Error::fatal(self.model.program(), &reason).to_string();
        ModelError::new_err((message, file.map(str::to_owned), line))
    }

    fn underived(&self, point: &[f64], error: DerivativeError) -> PyErr {
        match error {
            DerivativeError::Rejected(rejection) => self.rejected(point, rejection),
            other => exception(Error::setting(other)),
        }
    }
}

#[pymethods]
impl Density {
    #[getter]
    fn dimension(&self) -> usize {
        self.model.dimension()
    }

    fn coordinate_names(&self) -> Vec<String> {
        (0..self.model.dimension()).map(|at| self.model.coordinate_name(at)).collect()
    }

    /// Each output variable's name, sizes and number of columns.
    fn layout(&self) -> Vec<(&str, Vec<usize>, usize)> {
        let all = self.model.variables().iter();
        all.map(|one| (&*one.name, one.dims(), one.columns.len())).collect()
    }

    fn columns(&self) -> Vec<String> {
        self.model.columns()
    }

    fn log_density(&self, py: Python<'_>, point: &[u8]) -> PyResult<(f64, Floats)> {
        let point = floats(point);
        let mut gradient = vec![0.0; point.len()];
        self.evaluate(py, |workspace| match workspace.log_density(&point, &mut gradient) {
            Ok(value) => Ok((value, Floats(gradient))),
            Err(why) if matches!(why.kind, RejectionKind::Fatal | RejectionKind::Length) => {
                Err(self.rejected(&point, why))
            }
            Err(_) => Ok((f64::NEG_INFINITY, Floats(vec![0.0; point.len()]))),
        })
    }

    fn diagnose(&self, py: Python<'_>, point: &[u8]) -> PyResult<Option<String>> {
        let words = |why| Error::fatal(self.model.program(), &why).to_string();
        self.evaluate(py, |_| Ok(self.model.diagnose(&floats(point)).map(words)))
    }

    fn hessian(&self, py: Python<'_>, point: &[u8]) -> PyResult<Floats> {
        let (point, mut hessian) = (floats(point), Vec::new());
        let size = point.len() * point.len();
        hessian
            .try_reserve_exact(size)
            .map_err(|_| pyo3::exceptions::PyMemoryError::new_err(()))?;
        hessian.resize(size, 0.0);
        self.evaluate(py, |workspace| {
            workspace.hessian(&point, &mut hessian).map_err(|why| self.underived(&point, why))
        })?;
        Ok(Floats(hessian))
    }

    fn hessian_vector(&self, py: Python<'_>, point: &[u8], direction: &[u8]) -> PyResult<Floats> {
        let point = floats(point);
        let mut product = vec![0.0; point.len()];
        self.evaluate(py, |workspace| {
            let result = workspace.hessian_vector(&point, &floats(direction), &mut product);
            result.map_err(|why| self.underived(&point, why))
        })?;
        Ok(Floats(product))
    }

    fn constrain(&self, py: Python<'_>, point: &[u8]) -> PyResult<Floats> {
        self.evaluate(py, |_| self.model.constrain(&floats(point)).map(Floats).map_err(exception))
    }

    fn unconstrain(&self, py: Python<'_>, values: &Values) -> PyResult<Floats> {
        let (values, mut point) = (&values.data, vec![0.0; self.model.dimension()]);
        self.evaluate(py, |_| self.model.unconstrain(values, &mut point).map_err(exception))?;
        Ok(Floats(point))
    }

    fn outputs(&self, py: Python<'_>, point: &[u8], seed: u64) -> PyResult<Floats> {
        let mut row = vec![0.0; self.model.width()];
        self.evaluate(py, |workspace| {
            let result = workspace.outputs(&floats(point), [0, seed], &mut row);
            result.map_err(|why| exception(Error::fatal(self.model.program(), &why.diagnostic)))
        })?;
        Ok(Floats(row))
    }
}
