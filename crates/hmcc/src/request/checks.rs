//! Requests for the checks of a model: cross-validation, sensitivity and calibration.

use hmcc_common::error::Error;
use hmcc_common::message::Setting;
use hmcc_inference::Settings;
use hmcc_runs::calibration::CalibrationOptions;
use hmcc_runs::folder::manifest::Manifest;
use hmcc_runs::predictive::loo::LooOptions;
use hmcc_runs::sensitivity::SensitivityOptions;
use hmcc_tables::inputs::source::Source;
use serde::Deserialize;

use super::{MAX_COUNT, cores, random_seed, threads, within};

/// A request for cross-validation.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Method")]
pub struct LooRequest {
    /// Fit again without each of K folds, in place of leaving out one observation at a time
    #[arg(long, value_name = "K")]
    folds: Option<usize>,
    /// Keep the rows of each group of this data variable in one fold; without --folds, each group
    /// is a fold
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Score only these outcomes, or the terms in this output [default: log_lik, or all outcomes]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    outcome: Vec<String>,
    /// The most refits for observations whose Pareto k is too high [default: as many as take 5
    /// minutes at the run's own pace, up to 200]
    #[arg(long, value_name = "N", conflicts_with_all = ["folds", "by"])]
    refits: Option<usize>,
    /// Seeds the folds and the refits [default: 0, so that all runs get the same folds]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl LooRequest {
    /// The options for an edited `program`, or else for the run's own.
    pub fn options(self, program: Option<Source>) -> Result<LooOptions, Error> {
        let Self { folds, by, outcome: outcomes, refits, seed, .. } = self;
        let (seed, threads) = (seed.unwrap_or_default(), threads(self.threads)?);
        Ok(LooOptions { program, outcomes, folds, by, refits, seed, threads })
    }
}

/// A request for a sensitivity analysis.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Method")]
pub struct SensitivityRequest {
    /// Scale only the priors of these parameters [default: those at the top of the hierarchy]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    priors: Vec<String>,
    /// Examine these variables or elements, in which * and ? are wildcards [default: the parameters]
    #[arg(long, value_name = "PATTERNS")]
    show: Vec<String>,
}

impl SensitivityRequest {
    /// The options.
    pub fn options(self) -> SensitivityOptions {
        SensitivityOptions { priors: self.priors, show: self.show, threads: cores() }
    }
}

/// A request for simulation-based calibration.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Method")]
pub struct CalibrationRequest {
    /// How many data sets to simulate and fit [default: 200]
    #[arg(long, value_name = "N")]
    simulations: Option<usize>,
    /// How many chains each fit has [default: 4]
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// Draws in each chain [default: 1000]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// The mean acceptance to aim at, as for run
    #[arg(long, value_name = "P")]
    target_accept: Option<f64>,
    /// Gives the same result at any number of threads [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl CalibrationRequest {
    /// The options.
    pub fn options(&self) -> Result<CalibrationOptions, Error> {
        let CalibrationOptions { simulations, settings: usual } = CalibrationOptions::default();
        let chains = within(Setting::Chains, self.chains, [1, Manifest::MAX_CHAINS])?;
        Ok(CalibrationOptions {
            simulations: within(Setting::Simulations, self.simulations, [20, 100_000])?
                .unwrap_or(simulations),
            settings: Settings {
                chains: chains.unwrap_or(usual.chains),
                draws: within(Setting::Draws, self.draws, [100, MAX_COUNT])?.unwrap_or(usual.draws),
                target_accept: self.target_accept,
                seed: self.seed.unwrap_or_else(random_seed),
                threads: threads(self.threads)?,
                ..usual
            },
        })
    }
}
