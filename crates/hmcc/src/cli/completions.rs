//! `hmcc completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::output::Output;
use super::{Cli, Status};

const EXAMPLES: &str = "\
Examples:
  hmcc completions bash > ~/.local/share/bash-completion/completions/hmcc
  hmcc completions zsh > ~/.zfunc/_hmcc
  hmcc completions fish > ~/.config/fish/completions/hmcc.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "hmcc", &mut script);
    let script = String::from_utf8(script)?;
    output.result(|| script.clone(), || json!({ "script": script }))?;
    Ok(Status::Done)
}
