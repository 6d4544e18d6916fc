//! `hmcc evidence`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_common::words::wrapped;
use hmcc_inference::Settings;
use hmcc_runs::evidence::factor::{NoBayesFactor, bayes_factor};
use hmcc_runs::evidence::{Evidence, EvidenceMethod, EvidenceOptions, evidence, evidence_of_run};
use hmcc_runs::folder::manifest::Manifest;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::summary::finding::Trust;
use hmcc_tables::inputs::Inputs;
use hmcc_tables::inputs::source::Source;
use serde_json::json;

use super::Status;
use super::options::model::{CompilerArgs, ModelArgs};
use super::options::{MOST, MOST_THREADS, between, cores, random_seed};
use super::output::Output;
use super::signals::Signals;

const EXAMPLES: &str = "\
Examples:
  hmcc evidence model.hmc --data survey.json
  hmcc evidence hmcc-runs/model-1
  hmcc evidence with-slope.hmc without.hmc --data survey.json
  hmcc evidence bell.hmc --method uniform --box -10 10";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("model", |arg| arg.index(1).help("A .hmc or .stan file, or a run folder")))]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// A second model or run folder, for the Bayes factor of the first over it
    #[arg(index = 2)]
    other: Option<PathBuf>,
    #[command(flatten)]
    method: MethodArgs,
    /// Exit with 0, not 3, when the estimate must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
    #[command(flatten)]
    compiler: CompilerArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Method")]
struct MethodArgs {
    /// How to integrate
    #[arg(long, value_name = "NAME", default_value = "bridge")]
    method: Method,
    /// For uniform: the range of every unconstrained coordinate
    #[arg(long = "box", num_args = 2, value_names = ["LOW", "HIGH"], allow_hyphen_values = true)]
    #[arg(action = clap::ArgAction::Set, required_if_eq("method", "uniform"))]
    bounds: Vec<f64>,
    /// How many chains to run [default: 4]
    #[arg(long, value_name = "N", value_parser = between(1, Manifest::MAX_CHAINS as u64))]
    chains: Option<usize>,
    /// Draws in each chain; as many points are proposed [default: 1000]
    #[arg(long, value_name = "N", value_parser = between(1, MOST))]
    draws: Option<usize>,
    /// The mean acceptance to aim at, as for run
    #[arg(long, value_name = "P")]
    target_accept: Option<f64>,
    /// Gives the same estimate at any number of threads [default: random, or a run's own]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = between(1, MOST_THREADS))]
    threads: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    Bridge,
    Importance,
    Uniform,
}

enum Subject {
    Model(Box<Inputs>),
    Run(Box<StoredRun>),
}

impl Args {
    fn options(&self) -> Result<EvidenceOptions, Error> {
        let (chosen, defaults) = (&self.method, Settings::default());
        let method = match (chosen.method, &chosen.bounds[..]) {
            (Method::Bridge, []) => EvidenceMethod::Bridge,
            (Method::Importance, []) => EvidenceMethod::Importance,
            (Method::Uniform, &[low, high]) => EvidenceMethod::Uniform { low, high },
            _ => return Err(Error::setting("--box is only for --method uniform")),
        };
        let settings = Settings {
            chains: chosen.chains.unwrap_or(defaults.chains),
            draws: chosen.draws.unwrap_or(defaults.draws),
            target_accept: chosen.target_accept,
            seed: chosen.seed.unwrap_or_else(random_seed),
            threads: chosen.threads.unwrap_or_else(cores),
            ..defaults
        };
        let compiling = self.compiler.options();
        Ok(EvidenceOptions {
            method,
            settings,
            compiler: compiling.settings,
            printer: compiling.printer,
        })
    }

    /// Reads everything before anything is sampled.
    fn subjects(&self) -> Result<Vec<Subject>, Error> {
        let paths: Vec<&Path> =
            [self.model.path()].into_iter().chain(self.other.as_deref()).collect();
        let MethodArgs { method, chains, draws, target_accept, .. } = self.method;
        let samples = chains.or(draws).is_some() && method != Method::Uniform;
        if paths.iter().all(|path| path.is_dir())
            && (self.model.names_data() || samples || target_accept.is_some())
        {
            let why = "a stored run has its own data and draws; give a model to change them";
            return Err(Error::setting(why));
        }
        let declared = |path: &&Path| match path.is_dir() {
            true => Ok(Vec::new()),
            false => Ok(Source::read(path)?.program().data_names().map(String::from).collect()),
        };
        let declared: Vec<Vec<String>> =
            paths.iter().map(declared).collect::<Result<_, Error>>()?;
        let subject = |(path, own): (&&Path, &Vec<String>)| {
            if path.is_dir() {
                return Ok(Subject::Run(StoredRun::open(path)?.into()));
            }
            let mut foreign = declared.concat();
            foreign.retain(|name| !own.contains(name));
            Ok(Subject::Model(self.model.for_other(path, &foreign).read_with_data()?.into()))
        };
        paths.iter().zip(&declared).map(subject).collect()
    }
}

pub fn run(args: Args, signals: &Signals, output: Output) -> Result<Status> {
    let (options, subjects) = (args.options()?, args.subjects()?);
    let estimate = |subject: &Subject| {
        signals.deferred(|cancel| match subject {
            Subject::Model(inputs) => evidence(inputs, &options, cancel),
            Subject::Run(run) => {
                let mut options = options.clone();
                options.settings.seed = args.method.seed.unwrap_or(run.manifest.settings.seed);
                evidence_of_run(run, &options, cancel)
            }
        })
    };
    let all: Vec<Evidence> = subjects.iter().map(estimate).collect::<Result<_, _>>()?;
    let trust = all.iter().map(|one| one.trust).fold(Trust::Sound, Trust::max);
    let status = Status::of(trust, args.no_fail);
    let [first, second] = &all[..] else {
        output.result(|| all[0].to_string(), || json!(all[0]))?;
        return Ok(status);
    };
    let factor = bayes_factor(first, second);
    let text = || match &factor {
        Ok(factor) => format!("{first}\n{second}\n{factor}"),
        Err(why) => {
            format!("{first}\n{second}\n{}\n", wrapped("No Bayes factor: ", &format!("{why}.")))
        }
    };
    let json = || {
        let why = factor.as_ref().err().map(ToString::to_string);
        json!({ "models": all, "bayes_factor": factor.as_ref().ok(), "no_bayes_factor": why })
    };
    output.result(text, json)?;
    Ok(if matches!(factor, Err(NoBayesFactor::OtherData(_))) { Status::Fault } else { status })
}
