//! `hmcc._native`: the `hmcc` library as the Python package calls it. `_native.pyi` describes it.
//!
//! Arrays cross as bytes of `f64`, and results as dicts. Every call that can take long leaves the
//! GIL free and answers Ctrl-C.

mod approximate;
mod data;
mod density;
mod error;
mod estimates;
mod hints;
mod inputs;
mod predictive;
mod results;
mod run;
mod settings;
mod source;
mod watch;

use std::ffi::OsString;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;

#[pyfunction]
fn main(py: Python<'_>, launcher: Vec<OsString>, words: Vec<OsString>) -> u8 {
    py.detach(|| hmcc::cli::main_started_by(launcher, words))
}

#[pyfunction]
fn cores() -> usize {
    hmcc::request::cores()
}

#[pyfunction]
fn random_seed() -> u64 {
    hmcc::request::random_seed()
}

/// Numbers on their way to NumPy.
struct Floats(Vec<f64>);

impl<'py> IntoPyObject<'py> for Floats {
    type Target = PyByteArray;
    type Output = Bound<'py, PyByteArray>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        PyByteArray::new_with(py, size_of_val(&self.0[..]), |bytes| {
            let cells = bytes.as_chunks_mut().0.iter_mut();
            cells.zip(&self.0).for_each(|(cell, x)| *cell = x.to_ne_bytes());
            Ok(())
        })
    }
}

/// The numbers of a NumPy array of `float64`.
fn floats(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect()
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        approximate::approximate,
        cores,
        data::{DataSources, Values},
        density::Density,
        estimates::{Integral, evidence, evidence_of_run, optimize},
        inputs::Inputs,
        main,
        predictive::{
            Folds, calibrate, log_likelihood, loo, observed, predict, refit, sensitivity,
        },
        random_seed,
        run::{Run, report, resume},
        settings::check_settings,
        source::{Declared, Source},
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
