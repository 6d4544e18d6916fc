//! Options as `_options.py` hands them over: each by name, as JSON.

use std::collections::HashMap;

use hmcc::request::run::RunRequest;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{SettingError, exception};

pub type Encoded = HashMap<String, String>;

/// Reads those options that are fields of `T`. Each is tried alone, so that an error can name it.
pub fn decoded<T: DeserializeOwned>(options: &Encoded) -> PyResult<T> {
    let mut all = Map::new();
    for (name, text) in options {
        let refuse = |why: String| SettingError::new_err(format!("{name} cannot be {text}{why}"));
        let value: Value = serde_json::from_str(text).map_err(|_| refuse(String::new()))?;
        let alone = Map::from_iter([(name.clone(), value)]);
        T::deserialize(&alone).map_err(|why| refuse(format!(": {why}")))?;
        all.extend(alone);
    }
    T::deserialize(all).map_err(|why| SettingError::new_err(why.to_string()))
}

/// Refuses options that no run could take, and returns the number of chains.
#[pyfunction]
pub fn check_settings(mut options: Encoded) -> PyResult<usize> {
    // The worker's processor may have kernels that this one lacks.
    options.remove("kernels");
    Ok(decoded::<RunRequest>(&options)?.options().map_err(exception)?.settings.chains)
}
