//! `hmcc summary`.

use std::path::PathBuf;

use anyhow::Result;
use hmcc::{Show, StoredRun};

use super::output::Output;
use super::{Status, cores, verdict};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Args {
    /// A run folder, or the folders of a job array
    #[arg(required = true, value_name = "RUN", help_heading = None)]
    runs: Vec<PathBuf>,
    /// Print every element of these variables [default: as much as fits a screen]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    show: Vec<String>,
    /// Print every column
    #[arg(long, conflicts_with = "show")]
    all: bool,
    /// Exit with 0, not 3, when the draws must not be trusted
    #[arg(long)]
    no_fail: bool,
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    let show = match args.show {
        _ if args.all => Show::All,
        names if names.is_empty() => Show::Screenful,
        names => Show::Named(names),
    };
    let stored = StoredRun::open_all(&args.runs)?;
    verdict::print(&stored, &stored.summary(&show, cores())?, args.no_fail, output)
}
