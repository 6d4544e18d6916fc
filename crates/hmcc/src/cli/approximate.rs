//! `hmcc pathfinder` and `hmcc laplace`.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use hmcc_common::files::require_replaceable;

use hmcc_runs::approximate::{ApproximateMethod, approximate};

use super::Status;
use super::options::model::ModelArgs;
use super::output::{Output, printer};
use crate::request::approximate::ApproximateRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc pathfinder model.hmc --data survey.csv
  hmcc laplace model.hmc --draws 4000 --output draws.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    request: ApproximateRequest,
    /// Write the draws to a CSV file
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output", help_heading = "Output")]
    force: bool,
    /// Print every element of large variables
    #[arg(long, help_heading = "Output")]
    all: bool,
    /// Exit with 0, not 3, when the draws must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
}

pub fn run(args: Args, method: ApproximateMethod, output: Output) -> Result<Status> {
    args.output.iter().try_for_each(|path| require_replaceable(path, args.force))?;
    let (inputs, mut options) = (args.model.read_with_data()?, args.request.options(method)?);
    options.search.printer = printer();
    let found = approximate(&inputs, &options, &AtomicBool::new(false))?;
    args.output.iter().try_for_each(|path| found.save(path, args.force))?;
    output.show(&found, args.all)?;
    Ok(Status::of(found.verdict.trust, args.no_fail))
}
