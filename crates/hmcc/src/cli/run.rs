//! `hmcc run`.

use std::path::PathBuf;

use anyhow::Result;
use hmcc_runs::folder::claim::Destination;
use hmcc_runs::run::Run;

use super::Status;
use super::options::model::ModelArgs;
use super::output::{Output, say};
use super::progress::Bars;
use super::sampling::{self};
use super::signals::Signals;
use crate::request::run::RunRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc run model.hmc --data survey.csv
  hmcc run model.hmc --set N=10 --seed 1 --output fit
  hmcc run model.hmc --until-ess 2000 --time-limit 1h
  hmcc run model.hmc --draws 20000 --thin 10 --keep alpha,beta
  hmcc run model.hmc --seed 1 --chain 3 --output fit/3";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    request: RunRequest,
    /// The run folder [default: a new one under hmcc-runs/]
    #[arg(long, short, value_name = "DIR", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Replace a run that is already in that folder
    #[arg(long, help_heading = "Output")]
    force: bool,
    /// Exit with 0, not 3, when the draws must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
}

pub fn run(args: Args, signals: &Signals, output: Output) -> Result<Status> {
    let (request, mut options) = (&args.request, args.request.options()?);
    let inputs = args.model.read_with_data()?;
    options.destination = match args.output {
        None if request.chain.is_some() => Destination::Beside("hmcc-runs".into()),
        None => Destination::Under("hmcc-runs".into()),
        Some(folder) if args.force => Destination::Replace(folder),
        Some(folder) => Destination::Folder(folder),
    };
    let (bars, init) = (Bars::new(&options.settings), options.init.clone());
    options.printer = bars.printer();
    let run = Run::new(&inputs, options)?;
    if let lines @ [_, ..] = run.model().omitted_lines() {
        let lines: Vec<String> = lines.iter().map(|line| format!("line {line}")).collect();
        say(&format!("Sampling the prior, without the observations of {}.", lines.join(", ")));
        run.model().prior_note().into_iter().for_each(say);
    }
    for values in &init {
        let is_known = |name| run.model().variables().iter().any(|variable| variable.name == name);
        for name in values.names().filter(|&name| !is_known(name)) {
            let file = values.source(name).unwrap_or_default();
            say(&format!("warning: {file}: the model has no parameter `{name}`"));
        }
    }

    let status = sampling::sample(run, bars, signals, args.no_fail, output)?;
    if request.prior_only && status == Status::Untrusted {
        say("With --prior-only, chains that drift apart or diverge suggest an improper prior.");
    }
    Ok(status)
}
