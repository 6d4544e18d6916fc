//! `hmcc summary`.

use std::path::PathBuf;

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_common::words::{counted, wrapped};
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::summary::cmdstan::summarise_csv;
use hmcc_runs::summary::selection::Show;
use hmcc_runs::summary::{Summary, SummaryOptions};
use serde_json::json;

use super::output::{Output, print, say};
use super::{Status, printout};
use crate::request::cores;

const EXAMPLES: &str = "\
Examples:
  hmcc summary hmcc-runs/model-1
  hmcc summary hmcc-runs/model-1 --show 'sigma*,beta[2,*]' --quantiles 2.5%,97.5%
  hmcc summary hmcc-runs/model-1 --csv > table.csv
  hmcc summary fit/1 fit/2 fit/3 fit/4
  hmcc summary output_1.csv output_2.csv";

#[derive(clap::Args)]
#[command(next_help_heading = "Output", after_help = EXAMPLES)]
pub struct Args {
    /// A run folder, the folders of a job array, or CmdStan's CSV files
    #[arg(required = true, value_name = "RUN", help_heading = None)]
    runs: Vec<PathBuf>,
    /// Print these variables or elements, in which * and ? are wildcards [default: as much as
    /// fits a screen]
    #[arg(long, value_name = "PATTERNS")]
    show: Vec<String>,
    /// Print every column
    #[arg(long, conflicts_with = "show")]
    all: bool,
    /// The quantiles to print, each as 0.025 or 2.5%
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "5%,50%,95%")]
    #[arg(value_parser = probability)]
    quantiles: Vec<f64>,
    /// Print the table as CSV, with every column unless --show chooses
    #[arg(long)]
    csv: bool,
    /// Exit with 0, not 3, when the draws must not be trusted
    #[arg(long)]
    no_fail: bool,
}

fn probability(text: &str) -> Result<f64, &'static str> {
    let number = match text.trim().strip_suffix('%') {
        // Dividing by 100 would not always give the nearest number.
        Some(percent) => format!("{percent}e-2").parse(),
        None => text.trim().parse(),
    };
    number.ok().filter(|p| (0.0..=1.0).contains(p)).ok_or("write a quantile as 0.025 or as 2.5%")
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    if args.csv && output.json {
        return Err(Error::setting("--csv and --json cannot be used together").into());
    }
    let show = match args.show {
        patterns if !patterns.is_empty() => Show::Named(patterns),
        _ if args.all || args.csv => Show::All,
        _ => Show::Screenful,
    };
    let options = SummaryOptions { show, quantiles: args.quantiles, threads: cores() };
    let (summary, heading, about) = if !args.runs.iter().any(|path| path.is_dir()) {
        let summary = summarise_csv(&args.runs, &options, &false.into())?;
        let files: Vec<_> = args.runs.iter().map(|path| path.to_string_lossy()).collect();
        let (chains, draws) =
            (counted(summary.chains.len(), "chain"), counted(summary.draws, "draw"));
        let heading =
            format!("{}\nDraws   {chains} of {draws}\n", wrapped("Files   ", &files.join(", ")));
        (summary, heading, json!({ "files": files }))
    } else {
        let run = StoredRun::open_all(&args.runs)?;
        (
            run.summarise(&options, &false.into())?.0,
            printout::heading(&run),
            printout::run_json(&run),
        )
    };
    if args.csv {
        print(&csv(&summary)?)?;
        summary.notes.iter().for_each(|note| say(&wrapped("Note: ", note)));
        say(&summary.verdict.to_string());
    } else {
        output.result(|| printout::text(&heading, &summary), || printout::json(about, &summary))?;
    }
    Ok(Status::of(summary.verdict.trust, args.no_fail))
}

/// Each name starts with its variable's, so a spreadsheet takes none for a formula.
fn csv(summary: &Summary) -> Result<String> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["name".to_owned()].into_iter().chain(printout::keys(summary)))?;
    for row in summary.rows.iter().filter(|row| row.printed) {
        let numbers = printout::values(row).map(|x| format!("{x:?}").to_lowercase());
        table.write_record([row.name.clone()].into_iter().chain(numbers))?;
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}
