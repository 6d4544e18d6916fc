//! `hmcc pathfinder` and `hmcc laplace`.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_runs::approximate::{ApproximateMethod, approximate};
use serde_json::json;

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
    if let Some(path) = args.output.as_ref().filter(|path| path.exists() && !args.force) {
        return Err(Error::content(
            path,
            message!["this file exists; ", Setting::Force, " replaces it"],
        )
        .into());
    }
    let (inputs, mut options) = (args.model.read_with_data()?, args.request.options(method)?);
    options.search.printer = printer();
    let found = approximate(&inputs, &options, &AtomicBool::new(false))?;
    args.output.iter().try_for_each(|path| found.save(path, args.force))?;
    let text = || if args.all { format!("{found:#}") } else { found.to_string() };
    output.result(text, || json!(found))?;
    Ok(Status::of(found.verdict.trust, args.no_fail))
}
