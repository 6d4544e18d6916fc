//! `hmcc loo`.

use std::path::PathBuf;

use anyhow::Result;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::predictive::compare::compare;
use hmcc_runs::predictive::loo::loo;
use serde_json::json;

use super::Status;
use super::output::Output;
use crate::request::cores;

const EXAMPLES: &str = "\
Examples:
  hmcc loo hmcc-runs/model-1
  hmcc loo hmcc-runs/pooled-1 hmcc-runs/by_county-1
  hmcc loo fit/1 fit/2 fit/3 fit/4 --json";

#[derive(clap::Args)]
#[command(next_help_heading = "Output", after_help = EXAMPLES)]
pub struct Args {
    /// Run folders. The jobs of an array count as one run, and different runs are compared
    #[arg(required = true, value_name = "RUN", help_heading = None)]
    runs: Vec<PathBuf>,
    /// Exit with 0, not 3, when a run's draws or its score must not be trusted
    #[arg(long)]
    no_fail: bool,
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    let runs = StoredRun::open_each(&args.runs)?;
    let loos = runs.iter().map(|run| loo(run, cores(), &false.into()));
    let loos = loos.collect::<Result<Vec<_>, _>>()?;
    if let [loo] = &loos[..] {
        output.result(|| loo.to_string(), || json!(loo))?;
        return Ok(Status::of(loo.trust, args.no_fail));
    }
    let comparison = compare(loos)?;
    output.result(|| comparison.to_string(), || json!(comparison))?;
    Ok(Status::of(comparison.trust, args.no_fail))
}
