//! Requests to make a run, and to go on with one.

use std::time::Duration;

use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_compiler::Kernels;
use hmcc_inference::{Sampler, Settings};
use hmcc_runs::folder::manifest::{Manifest, UntilEss};
use hmcc_runs::run::RunOptions;
use hmcc_runs::run::resume::ResumeOptions;
use serde::{Deserialize, Deserializer, de};

use super::compiler::CompilerRequest;
use super::method::MethodRequest;
use super::{MAX_COUNT, threads, within};

/// A request to sample.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Sampling", allow_negative_numbers = true)]
pub struct RunRequest {
    /// How many chains to run [default: 4]
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// Run chain K alone, as one job of an array
    #[arg(long, value_name = "K")]
    pub(crate) chain: Option<usize>,
    /// Draws after warmup in each chain, before thinning; with --until-ess, the most [default: 1000, or up to 8000 if those are too few]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// Keep one draw in every N [default: 1]
    #[arg(long, value_name = "N")]
    thin: Option<usize>,
    /// Write warmup's draws to the CSV files too
    #[arg(long)]
    save_warmup: bool,
    /// Leave out the observations, and sample the prior
    #[arg(long)]
    pub(crate) prior_only: bool,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// How the chains start and move.
    #[command(flatten)]
    #[serde(flatten)]
    pub method: MethodRequest,
    #[command(flatten)]
    #[serde(flatten)]
    stopping: Stopping,
    /// Write only these variables to the CSV files
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Output")]
    keep: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    compiler: CompilerRequest,
}

impl RunRequest {
    /// The options of a run in memory. The front end gives it a destination and a printer.
    pub fn options(&self) -> Result<RunOptions, Error> {
        let usual = self.method.settings()?;
        let chain = within(Setting::Chain, self.chain, [1, MAX_COUNT])?;
        if chain.is_some() && self.method.seed.is_none() {
            let why = " that the array's jobs have in common";
            return Err(Error::Setting(message![
                Setting::Chain,
                " needs the ",
                Setting::Seed,
                why
            ]));
        }
        let chains = within(Setting::Chains, self.chains, [1, Manifest::MAX_CHAINS])?;
        let settings = Settings {
            chains: if chain.is_some() { 1 } else { chains.unwrap_or(usual.chains) },
            first_chain: chain.unwrap_or(usual.first_chain),
            draws: within(Setting::Draws, self.draws, [1, MAX_COUNT])?.unwrap_or(usual.draws),
            threads: threads(self.threads)?,
            thin: within(Setting::Thin, self.thin, [1, MAX_COUNT])?.unwrap_or(usual.thin),
            save_warmup: self.save_warmup,
            ..usual
        };
        settings.validate().map_err(Error::setting)?;
        // Jobs that run apart cannot agree on a length, and the other samplers are there to be compared.
        let may_extend =
            self.draws.is_none() && chain.is_none() && settings.sampler == Sampler::Nuts;
        Ok(RunOptions {
            may_extend,
            settings,
            compiler: self.compiler.settings(),
            init: self.method.values()?,
            keep: self.keep.clone(),
            until: self.stopping.until(self.draws)?,
            time_limit: self.stopping.time_limit,
            prior_only: self.prior_only,
            ..RunOptions::default()
        })
    }
}

/// A request to finish or extend a run.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Sampling")]
pub struct ResumeRequest {
    /// The draws that each chain is to have in all, before thinning; with --until-ess, the most
    /// [default: as planned]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    stopping: Stopping,
    /// portable, avx2 or avx512 [default: the run's own, if the processor has them]
    #[arg(long, env = "HMCC_KERNELS", value_name = "FAMILY", help_heading = "Compiler")]
    #[serde(skip)]
    kernels: Option<Kernels>,
}

impl ResumeRequest {
    /// The options, without a printer.
    pub fn options(&self) -> Result<ResumeOptions, Error> {
        Ok(ResumeOptions {
            draws: within(Setting::Draws, self.draws, [1, MAX_COUNT])?,
            until: self.stopping.until(self.draws)?,
            time_limit: self.stopping.time_limit,
            threads: Some(threads(self.threads)?),
            kernels: self.kernels,
            ..ResumeOptions::default()
        })
    }
}

#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Stopping")]
struct Stopping {
    /// Sample until every bulk and tail ESS is at least N, or that proves out of reach
    #[arg(long, value_name = "N")]
    until_ess: Option<f64>,
    /// Stop after this long, such as 90s, 15m or 2h30m; `hmcc resume` goes on
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    #[serde(deserialize_with = "seconds")]
    time_limit: Option<Duration>,
}

impl Stopping {
    fn until(&self, most_draws: Option<usize>) -> Result<Option<UntilEss>, Error> {
        let Some(mut until) = self.until_ess.map(UntilEss::new) else { return Ok(None) };
        until.most_draws = most_draws.unwrap_or(until.most_draws);
        until.validate().map(|()| Some(until))
    }
}

/// A number alone counts seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a time such as 90s, 15m or 2h30m")
}

fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(from)?).map(Some).map_err(de::Error::custom)
}
