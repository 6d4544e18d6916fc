//! `hmcc optimize`.

use std::sync::atomic::AtomicBool;

use anyhow::Result;
use hmcc_runs::optimize::{OptimizeOptions, optimize};

use super::Status;
use super::options::model::ModelArgs;
use super::output::{Output, printer};
use crate::request::estimates::OptimizeRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc optimize model.hmc --data survey.json
  hmcc optimize model.hmc --jacobian
  hmcc optimize mixture.hmc --starts 50 --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    request: OptimizeRequest,
    /// Print every element of large variables
    #[arg(long, help_heading = "Output")]
    all: bool,
    /// Exit with 0, not 3, when there is no finite mode
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    let inputs = args.model.read_with_data()?;
    let options = OptimizeOptions { printer: printer(), ..args.request.options()? };
    let mode = optimize(&inputs, &options, &AtomicBool::new(false))?;
    output.show(&mode, args.all)?;
    Ok(Status::of(mode.trust, args.no_fail))
}
