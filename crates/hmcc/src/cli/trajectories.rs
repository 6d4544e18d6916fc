//! `hmcc trajectories`.

use std::path::PathBuf;

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_inference::Settings;
use hmcc_report::plot::page::{Page, PageFormat};
use hmcc_report::trajectories::{TrajectoryOptions, trajectories};

use super::Status;
use super::options::model::ModelArgs;
use super::output::{Output, with_path};
use super::signals::Signals;
use crate::request::compiler::CompilerRequest;
use crate::request::cores;
use crate::request::method::MethodRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc trajectories hills.hmc --sampler hmc --steps 20 --output hills.svg
  hmcc trajectories funnel.hmc --coordinates 'x[1],v' --no-centring --draws 100";

#[derive(clap::Args)]
#[command(next_help_heading = "Picture", after_help = EXAMPLES)]
pub struct Args {
    /// The horizontal and the vertical coordinate, by name or number; with one alone, the
    /// vertical axis is time [default: the first two]
    #[arg(long, value_name = "X,Y")]
    coordinates: Vec<String>,
    /// How many transitions after warmup to draw [default: 15, or 100 of metropolis]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// The range of the horizontal axis, and then of the vertical [default: most of the mass]
    #[arg(long, value_name = "LOW,HIGH[,LOW,HIGH]", value_delimiter = ',')]
    #[arg(allow_hyphen_values = true)]
    window: Vec<f64>,
    /// A .html or .svg file [default: trajectories.html]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Replace that file even if it is not a page that hmcc wrote
    #[arg(long, help_heading = "Output")]
    force: bool,
    #[command(flatten)]
    method: MethodRequest,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    compiler: CompilerRequest,
}

pub fn run(args: Args, signals: &Signals, output: Output) -> Result<Status> {
    let refuse = |why: &str| Err(Error::setting(why).into());
    let path = args.output.unwrap_or_else(|| "trajectories.html".into());
    let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("html" | "htm") => PageFormat::Html,
        Some("svg") => PageFormat::Svg,
        _ => return refuse("the picture's file must end in .html or .svg"),
    };
    let (window, []) = args.window.as_chunks() else {
        return refuse("--window takes two or four numbers");
    };
    let mut init = args.method.values()?;
    if init.len() > 1 {
        return refuse("one chain is drawn, so --init takes one file");
    }
    Page::may_replace(&path, args.force)?;
    let options = TrajectoryOptions {
        settings: Settings { threads: cores(), ..args.method.settings()? },
        transitions: args.draws,
        coordinates: args.coordinates,
        window: window.to_vec(),
        init: init.pop(),
        compiler: args.compiler.settings(),
        format,
    };
    let picture = trajectories(&args.model.read_with_data()?, &options, &false.into())?;
    signals.deferred(|_| picture.page.save(&path, args.force))?;
    let json = || with_path(&picture, &path);
    output.result(|| format!("{picture}Picture {}\n", path.display()), json)?;
    Ok(Status::Done)
}
