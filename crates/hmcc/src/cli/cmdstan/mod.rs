//! `hmcc cmdstan`, and the programs of the folder that it writes.
//!
//! Each of those programs, and each model that its makefile builds, is a shell script that runs
//! `hmcc as-cmdstan PROGRAM ...`.

mod diagnose;
mod model;
mod script;
mod stanc;
mod stansummary;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Parser;
use hmcc_common::error::Error;
use hmcc_runs::folder::chain_files::cmdstan::STAN;
use serde_json::json;

use super::Status;
use super::output::{Output, say};
pub use script::Launcher;

/// The first argument of a command line that is for [`program`].
pub const ENTRY: &str = "as-cmdstan";

const MAKEFILE: &str = include_str!("makefile");
/// Where the folder keeps the C library.
const LIBRARY: &str = "lib/libhmcc_c.so";

const EXAMPLES: &str = "\
Examples:
  hmcc cmdstan hmcc-cmdstan
  hmcc cmdstan hmcc-cmdstan --library target/release/libhmcc_c.so";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A new or empty folder, or one that this command wrote
    dir: PathBuf,
    /// hmcc's C library, with which the folder also serves as $BRIDGESTAN
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
}

pub fn run(args: Args, launcher: &Launcher, output: Output) -> Result<Status> {
    let dir = &std::path::absolute(&args.dir).map_err(Error::file("find", &args.dir))?;
    if !cfg!(unix) {
        bail!("the folder's programs are shell scripts, so on Windows use hmcc within WSL");
    }
    let mark = MAKEFILE.lines().next().unwrap_or_default();
    let is_ours = fs::read_to_string(dir.join("makefile")).is_ok_and(|text| text.starts_with(mark));
    if !is_ours && fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::content(dir, "this folder holds other files; name a new one").into());
    }
    let library = args.library.map(|path| stanc::read_library(&path)).transpose()?;
    for folder in ["bin", "lib", "make"].map(|name| dir.join(name)) {
        fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
    }
    let write = |name: &str, content: &[u8]| {
        let path = &dir.join(name);
        fs::write(path, content).map_err(Error::file("write", path))
    };
    // CmdStan's clients look for the first name, and BridgeStan's for the second.
    for name in ["makefile", "Makefile"] {
        write(name, MAKEFILE.replace("@VERSION@", &STAN.join(".")).as_bytes())?;
    }
    library.iter().try_for_each(|library| write(LIBRARY, library))?;
    for name in ["stanc", "stansummary", "diagnose"] {
        launcher.write_script(&dir.join("bin").join(name), name, "")?;
    }
    let has_library = dir.join(LIBRARY).exists();
    output.result(
        || how_to_select(dir, has_library),
        || json!({ "output": dir.to_string_lossy() }),
    )?;
    Ok(Status::Done)
}

fn how_to_select(dir: &Path, has_library: bool) -> String {
    // R and Python both read a JSON string.
    let (string, word) = (json!(dir.to_string_lossy()), super::output::quoted(dir));
    let mut text = format!(
        "This folder now serves as CmdStan {}. To select it:\n\n\
         R       cmdstanr::set_cmdstan_path({string}); options(brms.backend = \"cmdstanr\")\n\
         Python  cmdstanpy.set_cmdstan_path({string})\n\
         shell   export CMDSTAN={word}\n",
        STAN.join(".")
    );
    if has_library {
        text += &format!("\nFor nutpie and BridgeStan's other clients: export BRIDGESTAN={word}\n");
    }
    text
}

#[derive(Parser)]
#[command(name = ENTRY)]
enum Program {
    /// Check a Stan program with hmcc
    #[command(bin_name = "stanc")]
    Stanc(stanc::Args),
    /// Summarise Stan's CSV files with hmcc
    #[command(bin_name = "stansummary")]
    Stansummary(stansummary::Args),
    /// Give hmcc's verdict on the CSV files of a run's chains
    #[command(bin_name = "diagnose")]
    Diagnose(diagnose::Args),
}

/// Runs one of the folder's programs. `words` are [`ENTRY`], the program's name, the path of its
/// script, and its arguments. As in CmdStan, every failure has status 1.
pub fn program(mut words: Vec<OsString>, launcher: &Launcher) -> Status {
    let script = PathBuf::from(if words.len() > 2 { words.remove(2) } else { OsString::new() });
    if words.get(1).is_some_and(|name| name == "model") {
        return model::run(&script, &words[2..]);
    }
    let result = match Program::try_parse_from(words) {
        Ok(Program::Stanc(args)) => stanc::run(args, &script, launcher),
        Ok(Program::Stansummary(args)) => stansummary::run(args),
        Ok(Program::Diagnose(args)) => diagnose::run(args),
        Err(message) => {
            // A closed stream leaves nobody to tell.
            let _ = message.print();
            return if message.use_stderr() { Status::Fault } else { Status::Done };
        }
    };
    result.inspect_err(|error| say(&format!("{error:#}"))).map_or(Status::Fault, |()| Status::Done)
}
