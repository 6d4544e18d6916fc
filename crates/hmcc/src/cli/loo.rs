//! `hmcc loo`.

use std::path::PathBuf;

use anyhow::Result;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::predictive::loo::compare::compare;
use hmcc_runs::predictive::loo::cross_validation::CrossValidation;
use hmcc_tables::inputs::source::Source;

use super::Status;
use super::output::Output;
use super::progress;
use crate::request::checks::LooRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc loo hmcc-runs/model-1
  hmcc loo hmcc-runs/pooled-1 hmcc-runs/by_county-1
  hmcc loo hmcc-runs/pooled-1 hmcc-runs/by_county-1 --folds 10 --by county
  hmcc loo fit/1 fit/2 fit/3 fit/4 --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Run folders. The jobs of an array count as one run, and different runs are compared
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// An edited program with the same density, whose log_lik gives the terms
    #[arg(long, value_name = "FILE", help_heading = "Method")]
    program: Option<PathBuf>,
    #[command(flatten)]
    request: LooRequest,
    /// Exit with 0, not 3, when a run's draws or its score must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    let runs = StoredRun::open_each(&args.runs)?;
    let options = args.request.options(args.program.as_deref().map(Source::read).transpose()?)?;
    let cancel = &false.into();
    let loos = CrossValidation::of_each(&runs, &options, cancel)?.into_iter().map(|one| {
        let bar = progress::fits("refits", one.folds().len());
        one.run(&|done| bar.set_position(done as u64), cancel)
    });
    let loos = loos.collect::<Result<Vec<_>, _>>()?;
    if let [loo] = &loos[..] {
        output.show(loo, false)?;
        return Ok(Status::of(loo.trust, args.no_fail));
    }
    let comparison = compare(loos)?;
    output.show(&comparison, false)?;
    Ok(Status::of(comparison.trust, args.no_fail))
}
