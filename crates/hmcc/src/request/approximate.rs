//! A request for approximate draws.

use hmcc_common::error::Error;
use hmcc_common::message::Setting;
use hmcc_runs::approximate::{ApproximateMethod, ApproximateOptions};
use serde::Deserialize;

use super::compiler::CompilerRequest;
use super::estimates::OptimizeRequest;
use super::method::Init;
use super::{MAX_COUNT, within};

/// A request for draws from Pathfinder or from the Laplace approximation.
#[derive(Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Approximation")]
pub struct ApproximateRequest {
    /// How many draws to make [default: 1000]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// How many starts to climb from [default: 8 for pathfinder, and as for optimize for laplace]
    #[arg(long, value_name = "N")]
    starts: Option<usize>,
    /// A radius for random starts, or a JSON file of parameters' values [default: 2]
    #[arg(long, value_name = "RADIUS|FILE", allow_negative_numbers = true)]
    pub init: Option<Init>,
    /// Gives the same draws at any number of threads [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    compiler: CompilerRequest,
}

impl ApproximateRequest {
    /// The options, without a printer.
    pub fn options(&self, method: ApproximateMethod) -> Result<ApproximateOptions, Error> {
        let Self { starts, seed, threads, .. } = *self;
        let (init, compiler) = (self.init.clone(), self.compiler.clone());
        let search =
            OptimizeRequest { jacobian: false, starts, init, seed, threads, compiler }.options()?;
        let draws = within(Setting::Draws, self.draws, [1, MAX_COUNT])?.unwrap_or(1000);
        Ok(ApproximateOptions { method, draws, search })
    }
}
