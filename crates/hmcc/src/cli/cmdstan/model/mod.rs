//! A built model: CmdStan's command line and files, around the library's methods.

mod approximate;
mod arguments;
mod evaluate;
pub mod files;
mod grammar;
mod metric;
mod optimize;
mod sample;
pub mod verdict;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail, ensure};
use hmcc_common::access::Access;
use hmcc_compiler::{Data, Model, Options, Printer, Role};
use hmcc_runs::folder::chain_files::cmdstan::STAN;
use hmcc_runs::sampling::init::random_start;
use hmcc_tables::inputs::{Inputs, read_data};
use serde_json::json;

use super::script::Built;
use crate::cli::Status;
use crate::cli::output::{print, say};
use crate::request::{cores, random_seed};
use arguments::Arguments;

/// A signal ends a model at once, as it does in CmdStan.
static NEVER: AtomicBool = AtomicBool::new(false);

/// One call of a model.
struct Job {
    name: String,
    arguments: Arguments,
    inputs: Inputs,
    /// The number of the first chain or path.
    id: usize,
    seed: u64,
    threads: usize,
    started: String,
}

/// Writes a line to standard output, which is where clients look. A closed one is no fault.
fn tell(line: &str) {
    let _ = print(&format!("{}\n", line.trim_end_matches('\n')));
}

pub fn run(script: &Path, words: &[OsString]) -> Status {
    let Err(error) = try_run(script, words) else { return Status::Done };
    // CmdStanPy quotes only the lines that start so.
    let message =
        format!("\n{error:#}").replace("\nerror: ", "\n").replace("\n\n", "\nException: ");
    let message = message.trim_start();
    // brms shows standard output, and hides standard error.
    if !std::io::stdout().is_terminal() {
        tell(&format!("Stopped: {}", message.lines().next().unwrap_or_default()));
    }
    say(&format!("Exception: {message}"));
    Status::Fault
}

fn try_run(script: &Path, words: &[OsString]) -> Result<()> {
    let built = Built::read(script)?;
    let text = |word: &OsString| {
        word.clone().into_string().map_err(|_| anyhow!("an argument is not UTF-8"))
    };
    let words = words.iter().map(text).collect::<Result<Vec<_>>>()?;
    if words.iter().any(|word| word == "info") {
        let flags = format!(
            "STAN_THREADS={}\nSTAN_MPI=false\nSTAN_OPENCL=false\nSTAN_NO_RANGE_CHECKS=false",
            built.threads
        );
        return print(&format!("{}\n{flags}\n", versions().join("\n")));
    } else if words.is_empty() || words.iter().any(|word| word == "help" || word == "help-all") {
        let all = arguments::help(1, grammar::ARGUMENTS);
        print(&format!(
            "Usage: {} METHOD [ARGUMENTS]\n\nThe arguments, with their defaults:\n{all}",
            script.display()
        ))?;
        ensure!(!words.is_empty(), "A method must be specified!");
        return Ok(());
    }
    let job = Job::new(built, Arguments::parse(&words)?)?;
    let method = job.arguments.text("method");
    if !(job.arguments.text("output.diagnostic_file").is_empty()
        || ["sample", "laplace"].contains(&method))
    {
        bail!("hmcc writes a diagnostic_file only for sample and laplace");
    }
    match method {
        "sample" => sample::run(&job),
        "optimize" => optimize::run(&job),
        "laplace" => approximate::laplace(&job),
        "pathfinder" => approximate::pathfinder(&job),
        "variational" => approximate::variational(&job),
        "generate_quantities" => evaluate::generate_quantities(&job),
        "log_prob" => evaluate::log_prob(&job),
        _ => evaluate::diagnose(&job),
    }
}

fn versions() -> Vec<String> {
    let parts = ["major", "minor", "patch"].iter().zip(STAN);
    parts.map(|(part, number)| format!("stan_version_{part} = {number}")).collect()
}

impl Job {
    /// Settles the seed and the threads, states the arguments, and reads the data.
    fn new(built: Built, mut arguments: Arguments) -> Result<Self> {
        if arguments.number("random.seed") < 0.0 {
            arguments.set("random.seed", &random_seed().to_string())?;
        }
        if let (false, Ok(threads)) =
            (arguments.is_given("num_threads"), std::env::var("STAN_NUM_THREADS"))
        {
            arguments.set("num_threads", &threads)?;
        }
        // CmdStanR starts to show lines after the empty one.
        print(&format!("{}\n\n", arguments.listed().join("\n")))?;
        arguments.require_honoured()?;
        ensure!(
            arguments.number("num_threads") != 0.0,
            "num_threads must be positive, or -1 for every core"
        );
        let mut inputs = Inputs { access: Access::default(), ..Inputs::unpack(&built.program)? };
        let file = arguments.text("data.file");
        if !file.is_empty() {
            (inputs.data, inputs.access) =
                (read_data(Path::new(file))?, Access::of(Path::new(file)));
            inputs.origins.push(file.to_owned());
        }
        let texts = || inputs.source.program().files().iter().map(|file| &file.text);
        if arguments.is_given("output.profile_file")
            && texts().any(|text| text.contains("profile("))
        {
            tell("hmcc does not time `profile` blocks, so it writes no profile_file.");
        }
        let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Ok(Self {
            name: built.name,
            id: arguments.count("id"),
            seed: arguments.number("random.seed") as u64,
            threads: Some(arguments.count("num_threads"))
                .filter(|&count| count > 0)
                .unwrap_or_else(cores),
            started: started.replace('T', " ").replace('Z', " UTC"),
            arguments,
            inputs,
        })
    }

    fn printer() -> Printer {
        Printer(Arc::new(tell))
    }

    fn compile(&self, jacobian: bool) -> Result<Model> {
        let (seed, printer) = (self.seed, Self::printer());
        let model = self.inputs.compile(&Options {
            seed,
            printer,
            without_jacobian: !jacobian,
            ..Options::default()
        })?;
        model.check_outputs()?;
        Ok(model)
    }

    /// The radius of random starts, and the initial values of so many chains: no sets, or one for each.
    fn init(&self, chains: usize) -> Result<(f64, Vec<Data>)> {
        let init = self.arguments.text("init");
        if let Ok(radius) = init.parse() {
            return Ok((radius, Vec::new()));
        }
        let mut sets = self
            .input_files(init, chains)?
            .iter()
            .map(|path| read_data(path))
            .collect::<Result<Vec<_>, _>>()?;
        let program = self.inputs.source.program();
        let mut parameters = program.declared().filter(|one| one.role == Some(Role::Parameter));
        if !parameters.any(|one| sets.iter().any(|set| set.contains(one.name))) {
            tell("The initial values name no parameter, so every start is random.");
            sets.clear();
        }
        Ok((hmcc_inference::Init::default().radius, sets))
    }

    /// A start for each of so many chains.
    fn starts(&self, model: &Model, chains: usize) -> Result<Vec<Vec<f64>>> {
        let (radius, sets) = self.init(chains)?;
        let start =
            |chain| Ok(random_start(model, sets.get(chain), radius, (self.seed, self.id + chain))?);
        (0..chains).map(start).collect()
    }

    fn compiler_version() -> String {
        format!("hmcc {}", env!("CARGO_PKG_VERSION"))
    }

    /// The comments above the header of a file whose chain has this number.
    fn preamble(&self, id: usize) -> Result<Vec<String>> {
        let mut arguments = self.arguments.clone();
        arguments.set("id", &id.to_string())?;
        let about =
            vec![format!("model = {}", self.name), format!("start_datetime = {}", self.started)];
        let compiler = vec![
            format!("stanc_version = {}", Self::compiler_version()),
            "stancflags = ".to_owned(),
        ];
        Ok([versions(), about, arguments.listed(), compiler].concat())
    }

    fn config(&self) -> serde_json::Value {
        let mut config = json!({
            "stan_major_version": STAN[0],
            "stan_minor_version": STAN[1],
            "stan_patch_version": STAN[2],
            "model_name": self.name,
            "start_datetime": self.started,
            "mpi_enabled": false,
            "stanc_version": Self::compiler_version(),
            "stancflags": "",
        });
        self.arguments.json().into_iter().for_each(|(key, value)| config[key] = value);
        config
    }
}
