//! What `run` and `resume` have in common: sampling, and what to say afterwards.

use anyhow::{Result, anyhow};
use hmcc_common::error::Error;
use hmcc_common::words::counted;
use hmcc_runs::folder::manifest::Ending;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::run::{Fit, Run};

use super::output::{Output, quoted, say};
use super::progress::Bars;
use super::signals::Signals;
use super::{Status, printout};

/// Samples, and prints the summary or says how to go on.
pub fn sample(
    run: Run,
    bars: Bars,
    signals: &Signals,
    no_fail: bool,
    output: Output,
) -> Result<Status> {
    let folder = run.folder().expect("the command's runs have folders").to_owned();
    let seed = run.manifest().settings.seed;
    let fit = signals
        .deferred(|cancel| run.sample(&|chain, progress| bars.update(chain, progress), cancel));
    let ending = fit.as_ref().ok().and_then(|fit| fit.stored.outcome.as_ref()?.ending);
    if ending == Some(Ending::Interrupted) {
        bars.freeze();
    }
    drop(bars);
    // The folder may still hold the run that this one was to replace, or nothing.
    let is_stored = StoredRun::open(&folder)
        .is_ok_and(|run| !run.finished() && run.manifest.settings.seed == seed);
    let word = quoted(&folder);
    let fit = fit.map_err(|error| match error {
        Error::Fatal { .. } if is_stored => anyhow!(
            "{}\nThe seed was {seed}. Any draws so far are in {}",
            error.to_string().trim_end(),
            folder.display()
        ),
        Error::File { .. } if is_stored => anyhow!(
            "{error}\nThe draws so far are kept. Once that is put right: hmcc resume {word}"
        ),
        other => other.into(),
    })?;
    if !fit.is_stored {
        return not_started(&fit, ending, no_fail, output);
    }
    let go_on = format!("\nTo go on: hmcc resume {word}");
    if ending == Some(Ending::Interrupted) {
        // No time is spent on a summary.
        say(&match fit.draws() {
            0 => format!("Interrupted before the first draw.{go_on}"),
            draws => format!(
                "Interrupted after {}. To see them: hmcc summary {word}{go_on}",
                counted(draws, "draw")
            ),
        });
        output.result(String::new, || printout::run_json(&fit.stored))?;
        return Ok(Status::Interrupted);
    }
    let status = printout::print(&fit.stored, &fit.summary()?, no_fail, output)?;
    if ending == Some(Ending::TimeLimit) {
        say(&match fit.draws() {
            0 => format!("The time limit came before the first draw. Allow more time.{go_on}"),
            _ => format!("The time limit stopped the run.{go_on}"),
        });
    }
    Ok(status)
}

/// Reports a run that was stopped before any chain had started. It has no folder to name.
fn not_started(fit: &Fit, ending: Option<Ending>, no_fail: bool, output: Output) -> Result<Status> {
    let mut json = printout::run_json(&fit.stored);
    json["output"].take();
    if ending == Some(Ending::Interrupted) {
        say("Interrupted before any chain had started. Nothing was written.");
        return output.result(String::new, || json).map(|()| Status::Interrupted);
    }
    let summary = fit.summary()?;
    say("The time limit came before any chain had started. Nothing was written. Allow more time.");
    output.result(String::new, || printout::json(json, &summary))?;
    Ok(Status::of(summary.verdict.trust, no_fail))
}
