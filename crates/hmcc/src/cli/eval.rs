//! `hmcc eval`.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_common::files::decode;
use hmcc_common::words::counted;
use hmcc_compiler::{Diagnostic, Engine, Model, Options, Rejection, RejectionKind, Workspace};
use hmcc_inference::Target;
use hmcc_runs::sampling::incident::reason;
use hmcc_runs::sampling::target::ModelTarget;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Status;
use super::options::model::ModelArgs;
use super::output::{located, number, numbers, print, printer, say};
use crate::request::compiler::CompilerRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc eval model.hmc --at points.json
  hmcc eval model.hmc --at points.json --engine dual";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// A JSON file {"points": [[...], ...]} of unconstrained coordinates
    #[arg(long, value_name = "FILE")]
    at: PathBuf,
    /// What computes the gradient
    #[arg(long, value_enum, default_value = "compiled")]
    engine: EngineName,
    /// Also measure the time to compile, and the time of one gradient
    #[arg(long)]
    time: bool,
    /// The seed of the model's own random draws
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    compiler: CompilerRequest,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineName {
    /// The simplified graph on SIMD kernels, as in sampling
    Compiled,
    /// Dual numbers: slow, and the standard for the other
    Dual,
}

/// What the model gives at one point.
struct Answer {
    log_density: f64,
    gradient: Vec<f64>,
    rejection: Value,
    values: Vec<f64>,
}

pub fn run(args: Args) -> Result<Status> {
    let engine = match args.engine {
        EngineName::Compiled => Engine::Compiled,
        EngineName::Dual => Engine::Dual,
    };
    let started = Instant::now();
    let inputs = args.model.read_with_data()?;
    let (settings, seed, printer) = (args.compiler.settings(), args.seed, printer());
    let model =
        inputs.compile(&Options { engine, settings, seed, printer, ..Options::default() })?;
    let compile_seconds = started.elapsed().as_secs_f64();
    model.check_outputs().map_err(Error::from)?;

    let points = read_points(&args.at, model.dimension())?;
    let mut workspace = model.workspace();
    let answers = points.iter().zip(0..).map(|(point, index)| answer(&mut workspace, point, index));
    let answers = answers.collect::<Result<Vec<_>, _>>()?;
    let each = |part: fn(&Answer) -> Value| answers.iter().map(part).collect::<Value>();
    let mut result = json!({ "names": model.columns(), "data": inputs.origins });
    result["log_density"] = each(|answer| number(answer.log_density));
    result["gradient"] = each(|answer| numbers(&answer.gradient));
    result["rejection"] = each(|answer| answer.rejection.clone());
    result["values"] = each(|answer| numbers(&answer.values));
    if args.time {
        result["compile_seconds"] = compile_seconds.into();
        result["nanoseconds"] = number(nanoseconds(&model, &points));
    }
    print(&(result.to_string() + "\n"))?;
    Ok(Status::Done)
}

fn read_points(path: &Path, dimension: usize) -> Result<Vec<Vec<f64>>, Error> {
    #[derive(Deserialize)]
    struct File {
        points: Vec<Vec<Value>>,
    }
    let bytes = std::fs::read(path).map_err(Error::file("read", path))?;
    let form = r#"the file must hold {"points": [[...], ...]}"#;
    let file: File = serde_json::from_str(&decode(&bytes))
        .map_err(|why| Error::content(path, format!("{why}; {form}")))?;
    let point = |(point, index): (&Vec<Value>, usize)| {
        let fault = |problem: String| Error::content(path, format!("point {index} has {problem}"));
        if point.len() != dimension {
            return Err(fault(format!(
                "{}, and the model has {dimension}",
                counted(point.len(), "coordinate")
            )));
        }
        let coordinate = |x: &Value| x.as_f64().or_else(|| x.as_str()?.parse().ok());
        point
            .iter()
            .map(|x| coordinate(x).ok_or_else(|| fault(format!("{x} for a number"))))
            .collect()
    };
    file.points.iter().zip(1..).map(point).collect()
}

fn answer(workspace: &mut Workspace, point: &[f64], index: u64) -> Result<Answer, Error> {
    let model = workspace.model().clone();
    let program = model.program();
    let (mut gradient, mut values) = (vec![0.0; point.len()], vec![f64::NAN; model.width()]);
    let survive = |rejection: Rejection, why: Diagnostic| match rejection.kind {
        RejectionKind::Fatal => Err(Error::fatal(program, &why)),
        _ => Ok(why),
    };
    match workspace.log_density(point, &mut gradient) {
        Ok(log_density) => {
            if let Err(failure) = workspace.outputs(point, [0, index], &mut values) {
                let why = survive(failure.rejection, *failure.diagnostic)?;
                say(&program.render(&why.into_warning()));
            }
            Ok(Answer { log_density, gradient, rejection: Value::Null, values })
        }
        Err(rejection) => {
            let why = survive(rejection, reason(&model, point, rejection.span))?;
            gradient.fill(0.0);
            Ok(Answer {
                log_density: f64::NEG_INFINITY,
                gradient,
                rejection: located(program, &why),
                values,
            })
        }
    }
}

/// The time of one gradient as the sampler calls it: the best of several batches.
fn nanoseconds(model: &Model, points: &[Vec<f64>]) -> f64 {
    const BATCHES: usize = 5;
    const MIN_BATCH_TIME: Duration = Duration::from_millis(20);
    let mut target = ModelTarget::new(model);
    let target: &mut dyn Target = black_box(&mut target);
    let mut gradient = vec![0.0; model.dimension()];
    let (mut calls, mut times) = (points.len(), Vec::new());
    while calls > 0 && times.len() < BATCHES {
        let started = Instant::now();
        for point in points.iter().cycle().take(calls) {
            black_box(target.log_density(point, &mut gradient).ok());
        }
        match started.elapsed() {
            elapsed if elapsed < MIN_BATCH_TIME => calls *= 2,
            elapsed => times.push(elapsed.as_nanos() as f64 / calls as f64),
        }
    }
    times.into_iter().fold(f64::NAN, f64::min)
}
