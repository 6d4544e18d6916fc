//! `hmcc optimize`.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use hmcc_runs::optimize::{OptimizeOptions, optimize};
use hmcc_tables::inputs::read_data;
use serde_json::json;

use super::Status;
use super::options::model::{CompilerArgs, ModelArgs};
use super::options::{radius, random_seed};
use super::output::Output;

const EXAMPLES: &str = "\
Examples:
  hmcc optimize model.hmc --data survey.json
  hmcc optimize model.hmc --jacobian
  hmcc optimize mixture.hmc --starts 50 --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, next_help_heading = "Search")]
pub struct Args {
    /// Keep the Jacobians, for the mode of the unconstrained coordinates
    #[arg(long)]
    jacobian: bool,
    /// How many random starts to climb from [default: as for run, or 1 with an --init file]
    #[arg(long, value_name = "N")]
    starts: Option<usize>,
    /// A radius for random starts, or a JSON file of parameters' values [default: 2]
    #[arg(long, value_name = "RADIUS|FILE", allow_negative_numbers = true)]
    init: Option<PathBuf>,
    /// Seeds the starts [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten, next_help_heading = None)]
    model: ModelArgs,
    /// Print every element of large variables
    #[arg(long, help_heading = "Output")]
    all: bool,
    /// Exit with 0, not 3, when there is no finite mode
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
    #[command(flatten)]
    compiler: CompilerArgs,
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    let inputs = args.model.read_with_data()?;
    let radius = args.init.as_deref().and_then(radius);
    let compiling = args.compiler.options();
    let options = OptimizeOptions {
        jacobian: args.jacobian,
        seed: args.seed.unwrap_or_else(random_seed),
        starts: args.starts,
        init: args.init.filter(|_| radius.is_none()).map(|path| read_data(&path)).transpose()?,
        radius: radius.unwrap_or(OptimizeOptions::default().radius),
        compiler: compiling.settings,
        printer: compiling.printer,
    };
    let mode = optimize(&inputs, &options, &AtomicBool::new(false))?;
    let text = || if args.all { format!("{mode:#}") } else { mode.to_string() };
    output.result(text, || json!(mode))?;
    Ok(Status::of(mode.trust, args.no_fail))
}
