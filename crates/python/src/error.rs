//! The library's errors as Python's exceptions, which `_errors.py` defines.

use std::io;

use pyo3::prelude::*;

use crate::hints::keyword;

pyo3::import_exception!(hmcc._errors, Error);
pyo3::import_exception!(hmcc._errors, ModelError);
pyo3::import_exception!(hmcc._errors, SettingError);

pub fn exception(error: impl Into<hmcc::Error>) -> PyErr {
    let mut error = error.into();
    error.respell(keyword);
    let mut message = error.reason();
    if let Some(mut remedy) = error.remedy() {
        remedy.respell(keyword);
        message = format!("{message}\n{remedy}");
    }
    match error {
        hmcc::Error::Model(error) | hmcc::Error::Init(error) => {
            let place = error.diagnostics.iter().find_map(|fault| error.locate(fault));
            let (file, line) = place.unzip();
            ModelError::new_err((message, file.map(str::to_owned), line))
        }
        hmcc::Error::NoStart { .. } | hmcc::Error::Fatal { .. } => ModelError::new_err(message),
        hmcc::Error::Setting(_) => SettingError::new_err(message),
        hmcc::Error::File { cause, .. } => io::Error::new(cause.kind(), message).into(),
        _ => Error::new_err(message),
    }
}
