//! What `run` and `resume` have in common: when to stop, and what to say afterwards.

use std::time::Duration;

use anyhow::{Result, anyhow};
use hmcc_common::error::Error;
use hmcc_common::words::counted;
use hmcc_runs::folder::manifest::{Ending, UntilEss};
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::run::{Fit, Run};

use super::options::{MOST, between};
use super::output::{Output, quoted, say};
use super::progress::Bars;
use super::signals::Signals;
use super::{Status, printout};

#[derive(clap::Args)]
#[command(next_help_heading = "Stopping")]
pub struct Stopping {
    /// Sample until every bulk and tail ESS is at least N, or that proves out of reach
    #[arg(long, value_name = "N", value_parser = between(1, MOST))]
    until_ess: Option<usize>,
    /// Stop after this long, such as 90s, 15m or 2h30m; `hmcc resume` goes on
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub time_limit: Option<Duration>,
}

impl Stopping {
    pub fn until(&self, most_draws: Option<usize>) -> Option<UntilEss> {
        let until = UntilEss::new(self.until_ess? as f64);
        Some(UntilEss { most_draws: most_draws.unwrap_or(until.most_draws), ..until })
    }
}

/// A number alone counts seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a time such as 90s, 15m or 2h30m")
}

/// Samples, and prints the summary or says how to go on.
pub fn sample(
    run: Run,
    bars: Bars,
    signals: &Signals,
    no_fail: bool,
    output: Output,
) -> Result<Status> {
    let (folder, seed) = (run.folder().to_owned(), run.manifest().settings.seed);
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
