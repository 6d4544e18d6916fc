//! `hmcc report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use hmcc_report::plot::page::Page;
use hmcc_report::report::{ReportOptions, report};
use hmcc_runs::folder::REPORT;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::summary::selection::Show;

use super::Status;
use super::output::{Output, with_path};
use super::signals::Signals;
use crate::request::cores;

const EXAMPLES: &str = "\
Examples:
  hmcc report hmcc-runs/model-1
  hmcc report hmcc-runs/model-1 --show 'alpha,sigma*' --output groups.html";

#[derive(clap::Args)]
#[command(next_help_heading = "Output", after_help = EXAMPLES)]
pub struct Args {
    /// A run folder, or the folders of a job array
    #[arg(required = true, value_name = "RUN", help_heading = None)]
    runs: Vec<PathBuf>,
    /// Show these variables or elements, in which * and ? are wildcards [default: those that
    /// most need a look]
    #[arg(long, value_name = "PATTERNS")]
    show: Vec<String>,
    /// The page's file [default: report.html in the run folder, or here if several are named]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace that file even if it is not a page that hmcc wrote
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, signals: &Signals, output: Output) -> Result<Status> {
    let run = StoredRun::open_all(&args.runs)?;
    // In the first of several folders, the page would pass for that job's, and outlive the others' draws.
    let folder = if args.runs.len() == 1 { &run.folder } else { Path::new("") };
    let path = args.output.unwrap_or_else(|| folder.join(REPORT));
    Page::may_replace(&path, args.force)?;
    let show = if args.show.is_empty() { Show::Screenful } else { Show::Named(args.show) };
    let options = ReportOptions { show, threads: cores() };
    let report = report(&run, &options, &false.into())?;
    signals.deferred(|_| report.page.save(&path, args.force))?;
    let json = || with_path(&report, &path);
    output.result(|| format!("{report}\nThe report is in {}\n", path.display()), json)?;
    Ok(Status::Done)
}
