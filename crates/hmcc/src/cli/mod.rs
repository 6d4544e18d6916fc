//! The `hmcc` command, which the binary and the Python package both run. It is the only part of
//! the library that prints or handles signals.

mod approximate;
mod calibrate;
mod check;
mod cmdstan;
mod completions;
mod data;
mod eval;
mod evidence;
mod loo;
mod optimize;
mod options;
mod output;
mod predict;
mod printout;
mod progress;
mod report;
mod resume;
mod run;
mod sampling;
mod sensitivity;
mod signals;
mod summary;
mod trajectories;

use std::ffi::OsString;

use clap::{Parser, Subcommand};
use hmcc_common::error::Error;
use hmcc_runs::approximate::ApproximateMethod::{Laplace, Pathfinder};
use hmcc_runs::summary::finding::Trust;
use serde_json::json;

use cmdstan::Launcher;
use output::Output;
use signals::Signals;

const EXAMPLES: &str = "\
Examples:
  hmcc run model.hmc --data survey.json
  hmcc summary hmcc-runs/model-1 --show beta
  hmcc check model.hmc --explain";

/// Bayesian inference for programs in Stan's language, with no compiler toolchain
#[derive(Parser)]
#[command(name = "hmcc", bin_name = "hmcc", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON document
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Sample a model, write a run folder, and print a summary and a verdict
    Run(Box<run::Args>),
    /// Finish a run that was stopped, or extend one that has finished
    Resume(resume::Args),
    /// Print the summary and verdict of a stored run
    Summary(summary::Args),
    /// Write one HTML page with the verdict, the table and plots of a stored run
    Report(report::Args),
    /// Draw how a sampler moves over two coordinates, as a page or an SVG
    Trajectories(Box<trajectories::Args>),
    /// Score a run by cross-validation, or compare several
    Loo(loo::Args),
    /// Compute generated quantities and replicated outcomes, also for new data
    Predict(Box<predict::Args>),
    /// Find the parameters whose prior does the work, or conflicts with the data
    Sensitivity(sensitivity::Args),
    /// Check that a model recovers the parameters of data that it simulates
    Calibrate(Box<calibrate::Args>),
    /// Look for faults in a model, and in its data if there is any
    Check(check::Args),
    /// Print the data as the model reads it, in Stan's JSON format
    Data(data::Args),
    /// Print the log density, gradient and outputs at given points, as JSON
    Eval(eval::Args),
    /// Print a script with which a shell completes hmcc's commands and options
    Completions(completions::Args),
    /// Find the mode, with Laplace standard errors
    Optimize(Box<optimize::Args>),
    /// Make quick, approximate draws by Pathfinder, and check them by Pareto k
    Pathfinder(Box<approximate::Args>),
    /// Likewise from the Laplace approximation at the mode
    Laplace(Box<approximate::Args>),
    /// Write a folder that brms, CmdStanR and CmdStanPy can use in CmdStan's place
    Cmdstan(cmdstan::Args),
    /// Estimate the log normalising constant, or the Bayes factor of two models
    Evidence(Box<evidence::Args>),
}

/// How the command ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Done = 0,
    /// The model, the data or a file is at fault.
    Fault = 1,
    /// The command line is at fault.
    Usage = 2,
    /// Draws were written but must not be trusted.
    Untrusted = 3,
    Interrupted = 130,
}

impl Status {
    /// The status of a command that gave its result.
    fn of(trust: Trust, no_fail: bool) -> Self {
        if trust == Trust::Untrusted && !no_fail { Self::Untrusted } else { Self::Done }
    }
}

/// Runs a command line, whose first word is the program's name, and returns its exit status.
///
/// It takes over Ctrl-C and SIGTERM, so it should be the last thing that a process does.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    main_started_by(Vec::new(), words)
}

/// Like [`main`], in a process whose executable is not the command. `launcher` is the words that start
/// the command from any folder, for the scripts that `hmcc cmdstan` writes.
pub fn main_started_by(launcher: Vec<OsString>, words: impl IntoIterator<Item = OsString>) -> u8 {
    // Windows gives the main thread 1 MB of stack, where other systems give 8.
    stacker::maybe_grow(2 << 20, 8 << 20, || run_line(&Launcher(launcher), Vec::from_iter(words)))
}

fn run_line(launcher: &Launcher, mut words: Vec<OsString>) -> u8 {
    if words.get(1).is_some_and(|word| word == cmdstan::ENTRY) {
        return cmdstan::program(words.split_off(1), launcher) as u8;
    }
    let cli = match Cli::try_parse_from(words) {
        Ok(cli) => cli,
        Err(message) => {
            // A closed stream leaves nobody to tell.
            let _ = message.print();
            return if message.use_stderr() { Status::Usage } else { Status::Done } as u8;
        }
    };
    let output = Output { json: cli.json };
    dispatch(cli.command, launcher, output).unwrap_or_else(|error| fail(&error, output)) as u8
}

fn dispatch(command: Command, launcher: &Launcher, output: Output) -> anyhow::Result<Status> {
    let signals = &Signals::register()?;
    match command {
        Command::Run(args) => run::run(*args, signals, output),
        Command::Resume(args) => resume::run(args, signals, output),
        Command::Summary(args) => summary::run(args, output),
        Command::Report(args) => report::run(args, signals, output),
        Command::Trajectories(args) => trajectories::run(*args, signals, output),
        Command::Loo(args) => loo::run(args, output),
        Command::Predict(args) => predict::run(*args, signals, output),
        Command::Sensitivity(args) => sensitivity::run(args, output),
        Command::Calibrate(args) => calibrate::run(*args, output),
        Command::Check(args) => check::run(args, output),
        Command::Data(args) => data::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Completions(args) => completions::run(args, output),
        Command::Optimize(args) => optimize::run(*args, output),
        Command::Pathfinder(args) => approximate::run(*args, Pathfinder, output),
        Command::Laplace(args) => approximate::run(*args, Laplace, output),
        Command::Cmdstan(args) => cmdstan::run(args, launcher, output),
        Command::Evidence(args) => evidence::run(*args, output),
    }
}

fn fail(error: &anyhow::Error, output: Output) -> Status {
    let (lead, status) = match error.downcast_ref() {
        Some(Error::Model(_)) => ("", Status::Fault),
        Some(Error::Setting(_)) => ("error: ", Status::Usage),
        Some(Error::TimeLimit) => ("", Status::Untrusted),
        Some(Error::Cancelled) => ("", Status::Interrupted),
        _ => ("error: ", Status::Fault),
    };
    let remedy = error.downcast_ref().and_then(Error::remedy);
    let remedy = remedy.map_or(String::new(), |remedy| format!("\n{remedy}"));
    let message = format!("{lead}{error:#}{remedy}");
    output::say(&message);
    // If standard output is what failed, that has just been said.
    let _ = output.result(String::new, || json!({ "error": message }));
    status
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::Cli;

    #[test]
    fn every_command_has_examples_that_parse() {
        let all = Cli::command();
        for command in all.get_subcommands().chain([&all]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let lines: Vec<&str> =
                help.lines().filter(|line| line.starts_with("  hmcc ")).collect();
            assert!(!lines.is_empty(), "{} has no examples", command.get_name());
            for line in lines {
                let words = shlex::split(line).unwrap().into_iter();
                let parsed =
                    Cli::try_parse_from(words.take_while(|word| word != ">" && word != "|"));
                assert!(parsed.is_ok(), "{line}");
            }
        }
    }
}
