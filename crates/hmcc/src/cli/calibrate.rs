//! `hmcc calibrate`.

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_runs::calibration::calibrate;
use hmcc_runs::folder::stored::StoredRun;

use super::options::model::ModelArgs;
use super::output::Output;
use super::{Status, progress};
use crate::request::checks::CalibrationRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc calibrate model.hmc --data survey.csv
  hmcc calibrate hmcc-runs/model-1 --simulations 1000 --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("model", |arg| arg.help("A .hmc or .stan file, or a run folder")))]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    request: CalibrationRequest,
    /// Print every row
    #[arg(long, help_heading = "Output")]
    all: bool,
    /// Exit with 0, not 3, when the model is miscalibrated
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    let (path, options) = (args.model.path(), args.request.options()?);
    let inputs = match (path.is_dir(), args.model.names_data()) {
        (true, true) => {
            Err(Error::setting("a stored run has its own data; give a model to change them"))
        }
        (true, false) => StoredRun::open(path)?.inputs(),
        (false, _) => args.model.read_with_data(),
    }?;
    let bar = progress::fits("fits", options.simulations);
    let found = calibrate(&inputs, &options, &|done| bar.set_position(done as u64), &false.into())?;
    drop(bar);
    output.show(&found, args.all)?;
    Ok(Status::of(found.trust, args.no_fail))
}
