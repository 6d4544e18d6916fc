//! `hmcc data`.

use anyhow::Result;
use hmcc_common::words::wrapped;
use hmcc_compiler::Options;

use super::Status;
use super::options::model::ModelArgs;
use super::output::{print, say};

const EXAMPLES: &str = "\
Examples:
  hmcc data model.hmc --data survey.csv --data states.csv
  hmcc data model.hmc --data plots.csv --columns X=rain,soil > plots.json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let inputs = args.model.read_with_data()?;
    inputs.compile(&Options::default())?;
    for set in
        inputs.coding.sets.iter().filter(|set| !inputs.notes.contains(&set.describe(usize::MAX)))
    {
        say(&wrapped("Data: ", &set.describe(usize::MAX)));
    }
    let mut json = Vec::new();
    inputs.write_data(&mut json)?;
    print(std::str::from_utf8(&json)?)?;
    Ok(Status::Done)
}
