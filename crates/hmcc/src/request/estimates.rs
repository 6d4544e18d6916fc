//! Requests for a mode, for the evidence and for predictions.

use std::path::PathBuf;

use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_inference::Settings;
use hmcc_runs::evidence::{EvidenceMethod, EvidenceOptions};
use hmcc_runs::folder::manifest::Manifest;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::optimize::OptimizeOptions;
use hmcc_runs::predictive::predict::PredictOptions;
use hmcc_tables::inputs::source::Source;
use hmcc_tables::sources::DataSources;
use serde::Deserialize;

use super::compiler::CompilerRequest;
use super::method::Init;
use super::{MAX_COUNT, cores, random_seed, threads, within};

/// A request for the mode.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Search")]
pub struct OptimizeRequest {
    /// Keep the Jacobians, for the mode of the unconstrained coordinates
    #[arg(long)]
    pub(super) jacobian: bool,
    /// How many random starts to climb from [default: as for run, or 1 with an --init file]
    #[arg(long, value_name = "N")]
    pub(super) starts: Option<usize>,
    /// A radius for random starts, or a JSON file of parameters' values [default: 2]
    #[arg(long, value_name = "RADIUS|FILE", allow_negative_numbers = true)]
    pub init: Option<Init>,
    /// Seeds the starts [default: random]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub(super) threads: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    pub(super) compiler: CompilerRequest,
}

impl OptimizeRequest {
    /// The options, without a printer.
    pub fn options(&self) -> Result<OptimizeOptions, Error> {
        let (init, usual) = (self.init.as_ref(), OptimizeOptions::default());
        Ok(OptimizeOptions {
            jacobian: self.jacobian,
            seed: self.seed.unwrap_or_else(random_seed),
            starts: self.starts,
            threads: threads(self.threads)?,
            init: init.and_then(Init::values).transpose()?,
            radius: init.and_then(Init::radius).unwrap_or(usual.radius),
            compiler: self.compiler.settings(),
            ..usual
        })
    }
}

/// A request for the evidence of a model or of a run.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Method")]
pub struct EvidenceRequest {
    /// How to integrate
    #[arg(long, value_name = "NAME", value_enum, default_value_t)]
    method: Method,
    /// For uniform: the range of every unconstrained coordinate
    #[arg(long = "box", num_args = 2, value_names = ["LOW", "HIGH"], allow_hyphen_values = true)]
    #[arg(action = clap::ArgAction::Set)]
    #[serde(rename = "box")]
    bounds: Vec<f64>,
    /// How many chains to run [default: 4]
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// Draws in each chain; as many points are proposed [default: 1000]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// The mean acceptance to aim at, as for run
    #[arg(long, value_name = "P")]
    target_accept: Option<f64>,
    /// Gives the same estimate at any number of threads [default: random, or a run's own]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    compiler: CompilerRequest,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Method {
    #[default]
    Bridge,
    Importance,
    Uniform,
}

impl EvidenceRequest {
    /// The options for a stored `run`, or else for a model, without a printer.
    pub fn options(&self, run: Option<&StoredRun>) -> Result<EvidenceOptions, Error> {
        let method = match (self.method, &self.bounds[..]) {
            (Method::Bridge, []) => EvidenceMethod::Bridge,
            (Method::Importance, []) => EvidenceMethod::Importance,
            (Method::Uniform, &[low, high]) => EvidenceMethod::Uniform { low, high },
            _ => {
                let (uniform, why) = (Setting::Method.to("uniform"), ", which needs its two ends");
                return Err(Error::Setting(message![Setting::Box, " is only for ", uniform, why]));
            }
        };
        let (usual, own_seed) = (Settings::default(), run.map(|run| run.manifest.settings.seed));
        let chains = within(Setting::Chains, self.chains, [1, Manifest::MAX_CHAINS])?;
        let settings = Settings {
            chains: chains.unwrap_or(usual.chains),
            draws: within(Setting::Draws, self.draws, [1, MAX_COUNT])?.unwrap_or(usual.draws),
            target_accept: self.target_accept,
            seed: self.seed.or(own_seed).unwrap_or_else(random_seed),
            threads: threads(self.threads)?,
            ..usual
        };
        let compiler = self.compiler.settings();
        Ok(EvidenceOptions { method, settings, compiler, ..EvidenceOptions::default() })
    }

    /// Whether it says how to sample, which a stored run has settled.
    pub(crate) fn tunes_a_run(&self) -> bool {
        let counts_draws = self.chains.or(self.draws).is_some() && self.method != Method::Uniform;
        counts_draws || self.target_accept.is_some()
    }
}

/// A request for predictions.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Output")]
pub struct PredictRequest {
    /// One more quantity, such as 'gap = beta[2] - beta[1]'; may be repeated
    #[arg(long, value_name = "NAME=EXPRESSION", help_heading = "Question")]
    compute: Vec<String>,
    /// Give each outcome's expected value, in place of a noisy replicate
    #[arg(long, help_heading = "Question")]
    expected: bool,
    /// Let the new data have new groups of these ints, and draw their effects
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Question")]
    new_groups: Vec<String>,
    /// Predict only these outputs and outcomes [default: what is computed, or else generated
    /// quantities and outcomes]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    keep: Vec<String>,
    /// Seeds the random draws [default: the run's, which gives the stored values again]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Write the draws to a CSV file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output")]
    force: bool,
}

impl PredictRequest {
    /// The options for new `data` and an edited `program`, or else for the run's own.
    pub fn options(self, data: Option<DataSources>, program: Option<Source>) -> PredictOptions {
        let Self { compute, expected, new_groups, keep, seed, output, force: replace } = self;
        PredictOptions {
            data,
            new_groups,
            program,
            compute,
            expected,
            keep,
            seed,
            output,
            replace,
            threads: cores(),
        }
    }
}
