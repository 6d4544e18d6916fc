//! `hmcc run`.

use std::path::PathBuf;

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_compiler::Data;
use hmcc_inference::Settings;
use hmcc_runs::folder::claim::Destination;
use hmcc_runs::folder::manifest::Manifest;
use hmcc_runs::run::{Run, RunOptions};
use hmcc_tables::inputs::read_data;

use super::Status;
use super::options::method::Method;
use super::options::model::{CompilerArgs, ModelArgs};
use super::options::{MOST, MOST_THREADS, between, cores};
use super::output::{Output, say};
use super::progress::Bars;
use super::sampling::{self, Stopping};
use super::signals::Signals;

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
    sampling: Sampling,
    #[command(flatten)]
    stopping: Stopping,
    /// The run folder [default: a new one under hmcc-runs/]
    #[arg(long, short, value_name = "DIR", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Replace a run that is already in that folder
    #[arg(long, help_heading = "Output")]
    force: bool,
    /// Write only these variables to the CSV files
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Output")]
    keep: Vec<String>,
    /// Exit with 0, not 3, when the draws must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
    #[command(flatten)]
    compiler: CompilerArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling", allow_negative_numbers = true)]
struct Sampling {
    /// How many chains to run
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = between(1, Manifest::MAX_CHAINS as u64))]
    chains: usize,
    /// Run chain K alone, as one job of an array
    #[arg(long, value_name = "K", requires = "seed", value_parser = between(1, MOST))]
    chain: Option<usize>,
    /// Draws after warmup in each chain, before thinning; with --until-ess, the most [default: 1000]
    #[arg(long, value_name = "N", value_parser = between(1, MOST))]
    draws: Option<usize>,
    /// Keep one draw in every N
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = between(1, MOST))]
    thin: usize,
    /// Write warmup's draws to the CSV files too
    #[arg(long)]
    save_warmup: bool,
    /// Leave out the observations, and sample the prior
    #[arg(long)]
    prior_only: bool,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = between(1, MOST_THREADS))]
    threads: Option<usize>,
    #[command(flatten)]
    method: Method,
}

impl Sampling {
    fn settings(&self) -> Settings {
        Settings {
            chains: if self.chain.is_some() { 1 } else { self.chains },
            first_chain: self.chain.unwrap_or(1),
            draws: self.draws.unwrap_or(Settings::default().draws),
            threads: self.threads.unwrap_or_else(cores),
            thin: self.thin,
            save_warmup: self.save_warmup,
            ..self.method.settings()
        }
    }
}

pub fn run(args: Args, signals: &Signals, output: Output) -> Result<Status> {
    let settings = args.sampling.settings();
    settings.validate().map_err(Error::setting)?;
    let inputs = args.model.read_with_data()?;
    let init: Vec<Data> =
        args.sampling.method.init_files().map(|path| read_data(path)).collect::<Result<_, _>>()?;
    let destination = match args.output {
        None if args.sampling.chain.is_some() => Destination::Beside("hmcc-runs".into()),
        None => Destination::Under("hmcc-runs".into()),
        Some(folder) if args.force => Destination::Replace(folder),
        Some(folder) => Destination::Folder(folder),
    };
    let bars = Bars::new(&settings);
    let (compiler, printer) = (args.compiler.settings(), bars.printer());
    let options = RunOptions {
        destination,
        settings,
        compiler,
        printer,
        init: init.clone(),
        keep: args.keep,
        until: args.stopping.until(args.sampling.draws),
        time_limit: args.stopping.time_limit,
        prior_only: args.sampling.prior_only,
    };
    let run = Run::new(&inputs, options)?;
    if let lines @ [_, ..] = run.model().omitted_lines() {
        let lines: Vec<String> = lines.iter().map(|line| format!("line {line}")).collect();
        say(&format!("Sampling the prior, without the observations of {}.", lines.join(", ")));
        run.model().prior_note().into_iter().for_each(say);
    }
    for (path, values) in args.sampling.method.init_files().zip(&init) {
        let is_known = |name| run.model().variables().iter().any(|variable| variable.name == name);
        for name in values.names().filter(|&name| !is_known(name)) {
            say(&format!("warning: {}: the model has no parameter `{name}`", path.display()));
        }
    }

    let status = sampling::sample(run, bars, signals, args.no_fail, output)?;
    if args.sampling.prior_only && status == Status::Untrusted {
        say("With --prior-only, chains that drift apart or diverge suggest an improper prior.");
    }
    Ok(status)
}
