//! Options as `_options.py` hands them over: each by name, as JSON.

use std::collections::HashMap;
use std::time::Duration;

use hmcc::compiler::{self, Kernels};
use hmcc::inference::Settings;
use hmcc::{Destination, RunOptions, UntilEss};
use pyo3::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::cores;
use crate::error::SettingError;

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

/// The options of a run that are not the sampler's own, or have another default here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Further {
    threads: Option<usize>,
    radius: Option<f64>,
    draws: Option<i32>,
    keep: Vec<String>,
    prior_only: bool,
    until_ess: Option<f64>,
    time_limit: Option<f64>,
    kernels: Option<String>,
}

pub fn run_options(options: &Encoded, destination: Destination) -> PyResult<RunOptions> {
    let (mut settings, further): (Settings, Further) = (decoded(options)?, decoded(options)?);
    settings.threads = further.threads.unwrap_or_else(cores);
    settings.init.radius = further.radius.unwrap_or(settings.init.radius);
    settings.validate().map_err(|why| SettingError::new_err(why.to_string()))?;
    if further.draws == Some(0) {
        return Err(SettingError::new_err("the number of draws must be at least 1"));
    }
    let mut run = RunOptions::new(destination);
    run.until = further.until_ess.map(UntilEss::new).map(|until| UntilEss {
        most_draws: further.draws.map_or(until.most_draws, |_| settings.draws),
        ..until
    });
    let time_limit = further.time_limit.map(Duration::try_from_secs_f64).transpose();
    run.time_limit =
        time_limit.map_err(|why| SettingError::new_err(format!("time_limit: {why}")))?;
    if let Some(name) = further.kernels {
        let kernels: Kernels = name.parse().map_err(SettingError::new_err)?;
        run.compiler = compiler::Settings::default().with_kernels(kernels).ok_or_else(|| {
            SettingError::new_err(format!("this processor has no {name} kernels"))
        })?;
    }
    (run.settings, run.keep, run.prior_only) = (settings, further.keep, further.prior_only);
    Ok(run)
}

/// Refuses options that no run could take, and returns the number of chains.
#[pyfunction]
pub fn check_settings(mut options: Encoded) -> PyResult<usize> {
    // The worker's processor may have kernels that this one lacks.
    options.remove("kernels");
    let chains = run_options(&options, Destination::Folder("".into()))?.settings.chains;
    if chains > hmcc::Manifest::MAX_CHAINS {
        let most = hmcc::Manifest::MAX_CHAINS;
        return Err(SettingError::new_err(format!("a run has at most {most} chains")));
    }
    Ok(chains)
}
