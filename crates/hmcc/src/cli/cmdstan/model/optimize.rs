//! `method=optimize`.

use anyhow::{Result, bail};
use hmcc_compiler::Model;
use hmcc_inference::approximate::{Ascent, Termination, Tolerances, ascend};
use hmcc_runs::optimize::{NoMode, OptimizeOptions, optimize};
use hmcc_runs::sampling::target::ModelTarget;
use hmcc_runs::summary::finding::Trust;

use super::arguments::Arguments;
use super::files::Outputs;
use super::{Job, NEVER, tell, verdict};

const LEAD: [&str; 2] = ["lp__", "converged__"];

/// CmdStan's code for why a climb stopped, and its words, for which clients look.
fn described(termination: Termination) -> (f64, &'static str) {
    match termination {
        Termination::Step => (10.0, "Convergence detected: the step is below its tolerance"),
        Termination::Gain => (20.0, "Convergence detected: the gain is below its tolerance"),
        Termination::RelativeGain => {
            (21.0, "Convergence detected: the relative gain is below its tolerance")
        }
        Termination::Gradient => {
            (30.0, "Convergence detected: the gradient is below its tolerance")
        }
        Termination::RelativeGradient => {
            (31.0, "Convergence detected: the relative gradient is below its tolerance")
        }
        Termination::Iterations => {
            (40.0, "Maximum number of iterations hit, so this may not be a mode")
        }
        Termination::LineSearch => {
            (-1.0, "Line search failed, so this is only where the climb ended")
        }
    }
}

/// The settings of a `group` that has BFGS's arguments.
pub fn ascent(arguments: &Arguments, group: &str, iterations: usize) -> Ascent {
    let number = |name| arguments.number(&format!("{group}.{name}"));
    let tolerances = Tolerances {
        gain: number("tol_obj"),
        relative_gain: number("tol_rel_obj"),
        gradient: number("tol_grad"),
        relative_gradient: number("tol_rel_grad"),
        step: number("tol_param"),
    };
    // BFGS is L-BFGS that forgets nothing.
    let history = if group == "bfgs" { usize::MAX } else { number("history_size") as usize };
    Ascent { history, first_step: number("init_alpha"), iterations, tolerances }
}

/// hmcc's own search, unless an argument says how to climb.
pub fn run(job: &Job) -> Result<()> {
    let arguments = &job.arguments;
    let model = job.compile(arguments.flag("optimize.jacobian"))?;
    let is_tuned = arguments.text("optimize.algorithm") != "lbfgs"
        || arguments.is_any_given("lbfgs")
        || arguments.is_given("optimize.iter")
        || arguments.flag("optimize.save_iterations");
    let (path, termination, verdict) = if is_tuned { climb(job, &model)? } else { search(job)? };
    let (mut file, mut outputs) = (job.output(&LEAD, &model, &[])?, Outputs::new(&model));
    let (code, words) = described(termination);
    for (step, (position, log_density)) in path.iter().enumerate() {
        let code = if step + 1 == path.len() { code } else { 0.0 };
        file.row(&[&[*log_density, code], outputs.at(position, [job.id, step])?])?;
    }
    verdict.iter().try_for_each(|line| file.comment(line))?;
    file.flush()?;
    let has_failed = termination == Termination::LineSearch;
    tell(&format!(
        "Optimization terminated {}:\n  {words}",
        if has_failed { "with error" } else { "normally" }
    ));
    verdict.iter().for_each(|line| tell(line));
    if has_failed {
        bail!("no mode was found");
    }
    Ok(())
}

/// The points to write with their log densities, why the last is the last, and any verdict.
type Ending = (Vec<(Vec<f64>, f64)>, Termination, Option<String>);

fn search(job: &Job) -> Result<Ending> {
    let (radius, mut init) = job.init(1)?;
    let options = OptimizeOptions {
        jacobian: job.arguments.flag("optimize.jacobian"),
        seed: job.seed,
        init: init.pop(),
        radius,
        threads: job.threads,
        ..OptimizeOptions::default()
    };
    let mode = optimize(&job.inputs, &options, &NEVER)?;
    let (termination, message) = match mode.no_mode {
        None if mode.trust == Trust::Sound => (Termination::Gradient, "This is a mode."),
        None => (Termination::Gradient, "Use this mode with caution."),
        // No point is higher, so CmdStan would have converged.
        Some(NoMode::Boundary | NoMode::Flat) => {
            (Termination::Gain, "The density is highest here, but this is not a mode.")
        }
        Some(_) => (Termination::LineSearch, "This is not a mode."),
    };
    let verdict = verdict::line(mode.trust, message, &mode.findings, &[]);
    Ok((vec![(mode.position, mode.log_density)], termination, Some(verdict)))
}

/// One climb by CmdStan's rules.
fn climb(job: &Job, model: &Model) -> Result<Ending> {
    let arguments = &job.arguments;
    let iterations = arguments.count("optimize.iter");
    let ascent = match arguments.text("optimize.algorithm") {
        "newton" => Ascent { history: 0, iterations, ..Ascent::default() },
        group => ascent(arguments, group, iterations),
    };
    let (start, saves) =
        (job.starts(model, 1)?.remove(0), arguments.flag("optimize.save_iterations"));
    let mut path = Vec::new();
    let visit = |position: &[f64], log_density| {
        path.truncate(if saves { path.len() } else { 0 });
        path.push((position.to_vec(), log_density));
    };
    let termination = ascend(&mut ModelTarget::new(model), &start, ascent, &NEVER, visit)?;
    Ok((path, termination, None))
}
