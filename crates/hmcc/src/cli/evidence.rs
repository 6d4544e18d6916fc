//! `hmcc evidence`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_common::words::wrapped;
use hmcc_runs::evidence::factor::{NoBayesFactor, bayes_factor};
use hmcc_runs::evidence::{Evidence, EvidenceOptions, evidence, evidence_of_run};
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::summary::finding::Trust;
use hmcc_tables::inputs::Inputs;
use hmcc_tables::inputs::source::Source;
use serde_json::json;

use super::Status;
use super::options::model::ModelArgs;
use super::output::{Output, printer};
use crate::request::estimates::EvidenceRequest;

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
    request: EvidenceRequest,
    /// Exit with 0, not 3, when the estimate must not be trusted
    #[arg(long, help_heading = "Output")]
    no_fail: bool,
}

enum Subject {
    Model(Box<Inputs>),
    Run(Box<StoredRun>),
}

impl Args {
    /// Reads everything before anything is sampled.
    fn subjects(&self) -> Result<Vec<Subject>, Error> {
        let paths: Vec<&Path> =
            [self.model.path()].into_iter().chain(self.other.as_deref()).collect();
        if paths.iter().all(|path| path.is_dir())
            && (self.model.names_data() || self.request.tunes_a_run())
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

pub fn run(args: Args, output: Output) -> Result<Status> {
    let options = EvidenceOptions { printer: printer(), ..args.request.options(None)? };
    // There is nothing to save, so a signal may end the process at once.
    let (subjects, cancel) = (args.subjects()?, &false.into());
    let estimate = |subject: &Subject| match subject {
        Subject::Model(inputs) => evidence(inputs, &options, cancel),
        Subject::Run(run) => evidence_of_run(run, &args.request.options(Some(run))?, cancel),
    };
    let all: Vec<Evidence> = subjects.iter().map(estimate).collect::<Result<_, _>>()?;
    let trust = all.iter().map(|one| one.trust).fold(Trust::Sound, Trust::max);
    let status = Status::of(trust, args.no_fail);
    let [first, second] = &all[..] else {
        output.show(&all[0], false)?;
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
