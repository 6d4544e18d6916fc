//! `hmcc check`.

use anyhow::Result;
use hmcc_common::error::Error;
use hmcc_common::words::{counted, described, wrapped};
use hmcc_compiler::{Diagnostic, Model, Options, RejectionKind};
use hmcc_runs::sampling::init::try_gradient;
use hmcc_tables::inputs::Inputs;
use serde_json::{Value, json};

use super::Status;
use super::options::model::{ModelArgs, lacks_data};
use super::output::{Output, located, number, printer, say};
use crate::request::compiler::CompilerRequest;

const EXAMPLES: &str = "\
Examples:
  hmcc check model.hmc
  hmcc check model.hmc --data survey.csv --explain";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    /// Say what the compiler made of the model, by source line
    #[arg(long, help_heading = "Output")]
    explain: bool,
    #[command(flatten)]
    compiler: CompilerRequest,
}

/// What binding the data showed.
struct Trial {
    model: Model,
    log_density: f64,
    /// Why the generated quantities failed at the point that was tried.
    failure: Option<Diagnostic>,
}

pub fn run(args: Args, output: Output) -> Result<Status> {
    let inputs = args.model.read()?;
    let program = inputs.source.program();
    let mut warnings = program.lint();
    warnings.iter().for_each(|warning| say(&program.render(warning)));
    let trial = if lacks_data(&inputs) { None } else { Some(Trial::new(&inputs, &args.compiler)?) };
    if let Some(failure) = trial.as_ref().and_then(|trial| trial.failure.clone()) {
        say(&program.render(&failure));
        warnings.push(failure);
    }
    let explanation = trial.as_ref().filter(|_| args.explain).map(|trial| trial.model.explain());

    let name = program.name();
    let text = || {
        let found = match warnings.len() {
            0 => "no faults found".to_owned(),
            count => format!("no errors, {}", counted(count, "warning")),
        };
        let mut text = format!("{}: {found}.\n", described(name, &inputs.origins));
        text += &trial.as_ref().map_or_else(|| untried(args.explain), Trial::text);
        explanation.iter().flatten().fold(text, |text, line| text + &wrapped("  - ", line) + "\n")
    };
    let json = || {
        json!({
            "model": name,
            "data": inputs.origins,
            "warnings": warnings.iter().map(|warning| located(program, warning)).collect::<Value>(),
            "dimension": trial.as_ref().map(|trial| trial.model.dimension()),
            "columns": trial.as_ref().map(|trial| trial.model.width()),
            "log_density": trial.as_ref().map(|trial| number(trial.log_density)),
            "explanation": explanation,
        })
    };
    output.result(text, json)?;
    Ok(Status::Done)
}

fn untried(explain: bool) -> String {
    let missed = if explain { "there is nothing to explain" } else { "no gradient was tried" };
    format!("Without data the model is not compiled, so {missed}.\n")
}

impl Trial {
    fn new(inputs: &Inputs, compiler: &CompilerRequest) -> Result<Self, Error> {
        let model = inputs.compile(&Options {
            settings: compiler.settings(),
            printer: printer(),
            ..Options::default()
        })?;
        model.check_outputs()?;
        let (point, log_density) = try_gradient(&model)?;
        let failure = match model.workspace().outputs(&point, [0, 0], &mut vec![0.0; model.width()])
        {
            Ok(()) => None,
            Err(failure) if failure.rejection.kind == RejectionKind::Fatal => {
                return Err(Error::fatal(model.program(), &failure.diagnostic));
            }
            Err(failure) => {
                let mut why = failure.diagnostic;
                why.notes.push(
                    "this was at a random point; a draw where it happens gets NaN".to_owned(),
                );
                Some(why.into_warning())
            }
        };
        Ok(Self { model, log_density, failure })
    }

    fn text(&self) -> String {
        let coordinates = counted(self.model.dimension(), "unconstrained coordinate");
        let columns = counted(self.model.width(), "output column");
        format!(
            "It has {coordinates} and {columns}.\n\
             The log density and its gradient are finite at a random point.\n"
        )
    }
}
