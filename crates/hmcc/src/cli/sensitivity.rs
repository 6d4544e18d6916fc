//! `hmcc sensitivity`.

use std::path::PathBuf;

use anyhow::Result;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::sensitivity::sensitivity;

use super::Status;
use super::output::Output;
use crate::request::checks::SensitivityRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc sensitivity hmcc-runs/model-1
  hmcc sensitivity hmcc-runs/model-1 --priors beta --show 'beta,effect*'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run folder, or the folders of a job array
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    request: SensitivityRequest,
    /// Print every row
    #[arg(long, help_heading = "Output")]
    all: bool,
    /// Exit with 0, not 3, when the run's draws must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    let run = StoredRun::open_all(&args.runs)?;
    let found = sensitivity(&run, &args.request.options(), &false.into())?;
    output.show(&found, args.all)?;
    Ok(Status::of(found.trust, args.no_fail))
}
