//! `bin/diagnose`: hmcc's verdict on all the chains of a run.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_common::words::{plain, wrapped};
use hmcc_runs::summary::SummaryOptions;
use hmcc_runs::summary::cmdstan::summarise_csv;
use hmcc_runs::summary::finding::{Check, Trust};

use super::model::verdict::{UNSEEN, respell};
use crate::cli::output::print;
use crate::request::cores;

/// What CmdStan says when a check passes. Scripts look for these lines.
const PASSED: [(Check, &str); 5] = [
    (Check::Depth, "Treedepth satisfactory for all transitions."),
    (Check::Divergences, "No divergent transitions found."),
    (Check::Energy, "E-BFMI satisfactory."),
    (Check::Ess, "Rank-normalized split effective sample size satisfactory for all parameters."),
    (Check::Rhat, "Rank-normalized split R-hat values satisfactory for all parameters."),
];

#[derive(clap::Args)]
pub struct Args {
    /// A CSV file for each chain
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    print(&report(&args.files)?)
}

/// The verdict on these chains together, with what each chain met that its columns do not show.
pub fn report(files: &[PathBuf]) -> Result<String, Error> {
    let options = SummaryOptions { threads: cores(), ..SummaryOptions::default() };
    let mut verdict = summarise_csv(files, &options, &false.into())?.verdict;
    respell(&mut verdict);
    let mut unseen = String::new();
    for path in files {
        let file = File::open(path).map_err(Error::file("read", path))?;
        for line in BufReader::new(file).split(b'\n') {
            let line = line.map_err(Error::file("read", path))?;
            let finding =
                line.strip_prefix(b"# ").and_then(|rest| rest.strip_prefix(UNSEEN.as_bytes()));
            if let Some(finding) = finding {
                let name = path.file_name().unwrap_or_default().display();
                let said = plain(&format!("{name}: {}", String::from_utf8_lossy(finding)));
                unseen += &(wrapped("  - ", &said) + "\n");
            }
        }
    }
    let has_passed = |check| verdict.findings.iter().all(|finding| finding.check != Some(check));
    let passed = PASSED.iter().filter(|(check, _)| has_passed(*check));
    let passed: String = passed.map(|(_, line)| format!("{line}\n")).collect();
    let lead = "While they ran, the chains met trouble that their draws do not show:";
    Ok(match (verdict.trust, unseen.is_empty()) {
        (Trust::Sound, true) => {
            format!("{passed}\n{verdict}\nProcessing complete, no problems detected.\n")
        }
        (Trust::Sound, false) => {
            format!("{passed}\nVerdict: {lead}\n{unseen}\nProcessing complete.\n")
        }
        (_, true) => format!("{passed}\n{verdict}\nProcessing complete.\n"),
        (_, false) => format!("{passed}\n{verdict}{lead}\n{unseen}\nProcessing complete.\n"),
    })
}
