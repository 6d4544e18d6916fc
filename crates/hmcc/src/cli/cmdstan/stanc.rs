//! `bin/stanc`: checks a program, describes it, and builds it for the makefile.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use hmcc_common::error::Error;
use hmcc_common::words::plain;
use hmcc_compiler::{DeclaredType, Program, Role};
use hmcc_runs::folder::chain_files::cmdstan::STAN;
use hmcc_tables::inputs::Inputs;
use hmcc_tables::inputs::slot::Slot;
use hmcc_tables::inputs::source::Source;
use serde_json::{Value, json};

use super::script::{Built, write_executable};
use super::{LIBRARY, Launcher};
use crate::cli::output::{print, say};

/// CmdStanR keeps the C++ of every model, and compiles it only to expose functions.
const NO_CPP: &str =
    "#error \"hmcc writes no C++, so a model's functions and methods cannot be exposed\"\n";

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// The program
    #[arg(required_unless_present = "version")]
    file: Option<PathBuf>,
    /// Print the program's variables as JSON
    #[arg(long)]
    info: bool,
    /// The model's name in its output files
    #[arg(long)]
    name: Option<String>,
    /// What messages call the program's file
    #[arg(long, value_name = "NAME")]
    filename_in_msg: Option<String>,
    /// Where to look for included files, before the program's own folder
    #[arg(long, short = 'I', alias = "include_paths", value_name = "DIRS", value_delimiter = ',')]
    include_paths: Vec<String>,
    /// Warn of what is valid but probably a mistake, as `hmcc check` does
    #[arg(long, alias = "warn-uninitialized")]
    warn_pedantic: bool,
    /// Write a C++ file that says that there is no C++
    #[arg(long = "o", short, alias = "output", value_name = "FILE")]
    output: Option<PathBuf>,
    /// Accepted at any level, since hmcc always optimises
    #[arg(long = "O", aliases = ["O0", "O1", "Oexperimental"], num_args = 0..=1, require_equals = true)]
    optimisation: Option<Option<String>>,
    /// Print the version of Stan that hmcc follows
    #[arg(long)]
    version: bool,
    /// Build a model that has CmdStan's command line
    #[arg(long, value_name = "FILE")]
    executable: Option<PathBuf>,
    /// Let clients give that model all their chains at once
    #[arg(long)]
    threads: bool,
    /// Build a shared library that has BridgeStan's functions
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    #[arg(long, hide = true, aliases = ["print-canonical", "canonicalize", "max-line-length"])]
    #[arg(num_args = 0..=1, require_equals = true)]
    auto_format: Option<Option<String>>,
    #[arg(long, hide = true, aliases = ["allow-undefined", "use-opencl", "print-cpp"])]
    standalone_functions: bool,
}

/// `script` is the folder's `bin/stanc`.
pub fn run(args: Args, script: &Path, launcher: &Launcher) -> Result<()> {
    let Some(file) = args.file.as_ref().filter(|_| !args.version) else {
        let (stan, hmcc) = (STAN.join("."), env!("CARGO_PKG_VERSION"));
        return print(&format!("stanc3 v{stan} (hmcc {hmcc})\n"));
    };
    if args.auto_format.is_some() {
        bail!("hmcc does not format programs; CmdStan's own stanc does");
    } else if args.standalone_functions {
        bail!(
            "hmcc writes no C++, so it has no standalone functions, external functions or OpenCL"
        );
    }
    let name = args.filename_in_msg.clone().unwrap_or_else(|| file.to_string_lossy().into());
    let folders: Vec<PathBuf> = args.include_paths.iter().map(PathBuf::from).collect();
    let source = Source::read_as(file, &name, &folders).map_err(as_stanc_words_it)?;
    let program = source.program();
    for warning in if args.warn_pedantic { program.lint() } else { Vec::new() } {
        say(&program.render(&warning).replacen("warning", "Warning", 1));
    }
    if args.info {
        print(&info(program))?;
    }
    if let Some(path) = &args.output {
        fs::write(path, NO_CPP).map_err(Error::file("write", path))?;
    }
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let name = plain(&args.name.unwrap_or_else(|| format!("{stem}_model")));
    let program = Inputs::new(source).pack()?;
    if let Some(path) = &args.library {
        let original = script.with_file_name("..").join(LIBRARY);
        if !original.exists() {
            bail!(
                "this folder has no C library; write it again with `hmcc cmdstan DIR --library FILE`"
            );
        }
        let mut library = read_library(&original)?;
        Slot::fill(&mut library, &name, &program)?;
        write_executable(path, &library)?;
    }
    if let Some(path) = &args.executable {
        let built = Built { name, threads: args.threads, program };
        launcher.write_script(path, "model", &serde_json::to_string(&built)?)?;
    }
    Ok(())
}

/// hmcc's C library, with no program in it yet.
pub fn read_library(path: &Path) -> Result<Vec<u8>, Error> {
    let mut library = fs::read(path).map_err(Error::file("read", path))?;
    match Slot::find(&mut library) {
        Some(_) => Ok(library),
        None => Err(Error::content(path, "this is not hmcc's C library, as Cargo builds it")),
    }
}

/// Editors and scripts look for stanc's first line.
fn as_stanc_words_it(error: Error) -> anyhow::Error {
    let Error::Model(faults) = &error else { return error.into() };
    let Some((file, line)) = faults.diagnostics.first().and_then(|first| faults.locate(first))
    else {
        return error.into();
    };
    let kind = if faults.is_syntax { "Syntax" } else { "Semantic" };
    anyhow!("{kind} error in '{}', line {line}:\n{faults}", plain(file))
}

/// The variables are in the order of their declarations, which a `Value` would not keep.
fn info(program: &Program) -> String {
    let blocks = [
        ("inputs", None),
        ("parameters", Some(Role::Parameter)),
        ("transformed parameters", Some(Role::Transformed)),
        ("generated quantities", Some(Role::Generated)),
    ];
    let block = |(title, role)| {
        let own =
            program.declared().zip(program.declared_types()).filter(|(one, _)| one.role == role);
        let members: Vec<String> =
            own.map(|(one, ty)| format!("\n    \"{}\": {}", one.name, described(&ty))).collect();
        format!("  \"{title}\": {{{}\n  }},\n", members.join(","))
    };
    let is_distribution =
        |name: &&str| ["_lpdf", "_lpmf", "cdf"].iter().any(|end| name.ends_with(end));
    let (distributions, functions): (Vec<_>, Vec<_>) =
        program.built_ins().into_iter().partition(is_distribution);
    let included: Vec<&str> = program.files()[1..].iter().map(|file| &*file.name).collect();
    format!(
        "{{\n{}  \"functions\": {},\n  \"distributions\": {},\n  \"included_files\": {}\n}}\n",
        blocks.map(block).concat(),
        json!(functions),
        json!(distributions),
        json!(included)
    )
}

fn described(ty: &DeclaredType) -> Value {
    let element = match (&ty.fields[..], ty.integer) {
        ([], true) => json!("int"),
        ([], false) => json!("real"),
        (fields, _) => fields.iter().map(described).collect(),
    };
    json!({ "type": element, "dimensions": ty.dimensions })
}
