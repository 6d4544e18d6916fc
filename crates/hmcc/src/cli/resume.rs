//! `hmcc resume`.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use hmcc_compiler::Kernels;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::run::Run;
use hmcc_runs::run::resume::ResumeOptions;

use super::Status;
use super::options::{MOST, MOST_THREADS, between, cores};
use super::output::Output;
use super::progress::Bars;
use super::sampling::{self, Stopping};
use super::signals::Signals;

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
    /// The draws that each chain is to have in all, before thinning; with --until-ess, the most
    /// [default: as planned]
    #[arg(long, value_name = "N", value_parser = between(1, MOST), help_heading = "Sampling")]
    draws: Option<usize>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = between(1, MOST_THREADS), help_heading = "Sampling")]
    threads: Option<usize>,
    #[command(flatten)]
    stopping: Stopping,
    /// Exit with 0, not 3, when the draws must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
    /// portable, avx2 or avx512 [default: the run's own, if the processor has them]
    #[arg(long, env = "HMCC_KERNELS", value_name = "FAMILY", help_heading = "Compiler")]
    kernels: Option<Kernels>,
}

pub fn run(args: Args, signals: &Signals, output: Output) -> Result<Status> {
    let bars = Bars::new(&StoredRun::open(&args.run)?.manifest.settings);
    let options = ResumeOptions {
        draws: args.draws,
        until: args.stopping.until(args.draws),
        time_limit: args.stopping.time_limit,
        threads: Some(args.threads.unwrap_or_else(cores)),
        kernels: args.kernels,
        printer: bars.printer(),
    };
    // There is nothing to save yet, so a signal may end the process at once.
    let run = Run::resume(&args.run, options, &AtomicBool::new(false))?;
    sampling::sample(run, bars, signals, args.no_fail, output)
}
