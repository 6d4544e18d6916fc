//! `hmcc resume`.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::run::Run;

use super::Status;
use super::output::Output;
use super::progress::Bars;
use super::sampling::{self};
use super::signals::Signals;
use crate::request::run::ResumeRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc resume hmcc-runs/model-1
  hmcc resume hmcc-runs/model-1 --draws 4000
  hmcc resume hmcc-runs/model-1 --until-ess 2000 --time-limit 1h";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run folder
    run: PathBuf,
    #[command(flatten)]
    request: ResumeRequest,
    /// Exit with 0, not 3, when the draws must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
}

pub fn run(args: Args, signals: &Signals, output: Output) -> Result<Status> {
    let mut options = args.request.options()?;
    let bars = Bars::new(&StoredRun::open(&args.run)?.manifest.settings);
    options.printer = bars.printer();
    // There is nothing to save yet, so a signal may end the process at once.
    let run = Run::resume(&args.run, options, &AtomicBool::new(false))?;
    sampling::sample(run, bars, signals, args.no_fail, output)
}
