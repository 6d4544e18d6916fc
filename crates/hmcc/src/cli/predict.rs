//! `hmcc predict`.

use std::path::PathBuf;

use anyhow::Result;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::predictive::predict::predict;
use hmcc_tables::inputs::source::Source;
use serde_json::json;

use super::Status;
use super::options::data::DataArgs;
use super::output::Output;
use super::signals::Signals;
use crate::request::estimates::PredictRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc predict hmcc-runs/model-1
  hmcc predict hmcc-runs/model-1 --data new.csv --output predictions.csv
  hmcc predict hmcc-runs/model-1 --data new.csv --keep mu,y --json
  hmcc predict hmcc-runs/model-1 --data new.csv --new-groups subject --expected
  hmcc predict hmcc-runs/model-1 --compute 'better = beta[2] > beta[1]'
  hmcc predict hmcc-runs/model-1 --program edited.hmc";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run folder, or the folders of a job array
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// An edited program with the same density, whose generated quantities are computed
    #[arg(long, value_name = "FILE", help_heading = "Question")]
    program: Option<PathBuf>,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    request: PredictRequest,
    /// Print every row
    #[arg(long, help_heading = "Output")]
    all: bool,
    /// Exit with 0, not 3, when the run's draws must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
}

pub fn run(args: Args, signals: &Signals, output: Output) -> Result<Status> {
    let run = StoredRun::open_all(&args.runs)?;
    let data = args.data.is_given().then(|| args.data.sources()).transpose()?;
    let options =
        args.request.options(data, args.program.as_deref().map(Source::read).transpose()?);
    let prediction = match options.output {
        // A signal must leave time to remove a file that is half written.
        Some(_) => signals.deferred(|cancel| predict(&run, &options, cancel)),
        None => predict(&run, &options, &false.into()),
    }?;
    let text = || {
        let mut text = if args.all { format!("{prediction:#}") } else { prediction.to_string() };
        if !args.all && prediction.is_abridged() {
            text += "For every row, use --all.\n";
        }
        if prediction.output.is_none() {
            text += "For the draws themselves, use --output FILE.\n";
        }
        text
    };
    output.result(text, || json!(prediction))?;
    Ok(Status::of(prediction.trust, args.no_fail))
}
