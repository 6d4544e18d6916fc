//! How a chain starts and moves, which `run` and `trajectories` share.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hmcc_common::error::Error;
use hmcc_common::message::Setting;
use hmcc_compiler::Data;
use hmcc_inference::{MetricChoice, Sampler, Settings};
use hmcc_tables::inputs::read_data;
use serde::Deserialize;

use super::{MAX_COUNT, random_seed, within};

const METRICS: [&str; 5] = ["auto", "unit", "diag", "dense", "low-rank"];

/// Where a chain or a climb starts.
#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Init {
    /// At random, within this distance of zero in each unconstrained coordinate.
    Radius(f64),
    /// At the parameters' values in a JSON file.
    #[serde(skip)]
    File(PathBuf),
    /// At these values.
    #[serde(skip)]
    Values(Data),
}

impl From<OsString> for Init {
    fn from(word: OsString) -> Self {
        let radius = word.to_str().and_then(|word| word.parse().ok());
        radius.map_or_else(|| Self::File(word.into()), Self::Radius)
    }
}

impl Init {
    pub(super) fn radius(&self) -> Option<f64> {
        if let Self::Radius(radius) = *self { Some(radius) } else { None }
    }

    pub(super) fn values(&self) -> Option<Result<Data, Error>> {
        match self {
            Self::Radius(_) => None,
            Self::File(path) => Some(read_data(path)),
            Self::Values(values) => Some(Ok(values.clone())),
        }
    }
}

/// The sampler and its tuning.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Sampling", allow_negative_numbers = true)]
pub struct MethodRequest {
    /// Warmup transitions in each chain [default: until the chains have settled]
    #[arg(long, value_name = "N")]
    warmup: Option<usize>,
    /// Gives the same draws at any number of threads [default: random]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// A radius for random starts, or a JSON file of parameters' values; repeat for
    /// a file for each chain [default: 2]
    #[arg(long, value_name = "RADIUS|FILE")]
    pub init: Vec<Init>,
    /// The starts of the search for modes; 0 turns it off [default: by the cost of a gradient]
    #[arg(long, value_name = "N")]
    starts: Option<usize>,
    /// How the chains move [default: nuts]
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(Sampler::ALL.map(Sampler::name)).try_map(named::<Sampler>))]
    sampler: Option<Sampler>,
    /// The form of the metric that warmup estimates [default: auto]
    #[arg(long, value_name = "FORM")]
    #[arg(value_parser = PossibleValuesParser::new(METRICS).try_map(named::<MetricChoice>))]
    metric: Option<MetricChoice>,
    /// The mean acceptance to aim at, Stan's adapt_delta [default: the sampler's choice]
    #[arg(long, value_name = "P")]
    target_accept: Option<f64>,
    /// The most times that a trajectory doubles [default: 10]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// The step size after warmup; for nuts, only where warmup starts from [default: tuned]
    #[arg(long, value_name = "SIZE")]
    step_size: Option<f64>,
    /// The steps of each trajectory, for hmc and riemannian [default: chosen in warmup]
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
    /// Sample hierarchical parameters just as they are written
    #[arg(long = "no-centring", action = clap::ArgAction::SetFalse)]
    centring: Option<bool>,
}

fn named<T: serde::de::DeserializeOwned>(name: String) -> serde_json::Result<T> {
    serde_json::from_value(name.into())
}

impl MethodRequest {
    /// The settings that it decides, and the defaults of the others.
    pub(crate) fn settings(&self) -> Result<Settings, Error> {
        let mut usual = Settings::default();
        usual.init.radius =
            self.init.iter().rev().find_map(Init::radius).unwrap_or(usual.init.radius);
        Ok(Settings {
            warmup: within(Setting::Warmup, self.warmup, [0, MAX_COUNT])?,
            seed: self.seed.unwrap_or_else(random_seed),
            sampler: self.sampler.unwrap_or(usual.sampler),
            steps: self.steps,
            metric: self.metric.unwrap_or(usual.metric),
            target_accept: self.target_accept,
            max_depth: self.max_depth.unwrap_or(usual.max_depth),
            step_size: self.step_size,
            starts: self.starts,
            centring: self.centring.unwrap_or(usual.centring),
            ..usual
        })
    }

    /// Each set of initial values.
    pub(crate) fn values(&self) -> Result<Vec<Data>, Error> {
        self.init.iter().filter_map(Init::values).collect()
    }
}
