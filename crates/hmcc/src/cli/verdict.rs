//! What `run` and `summary` print.

use anyhow::Result;
use hmcc::inference::Sampler;
use hmcc::{Row, StoredRun, Summary, Trust, counted, grouped, wrapped};
use serde_json::{Value, json};

use super::Status;
use super::output::{Output, number, numbers};

/// Prints a run's summary, and gives the status that its verdict calls for.
pub fn print(run: &StoredRun, summary: &Summary, no_fail: bool, output: Output) -> Result<Status> {
    output.result(|| format!("{}\n{summary}", heading(run)), || json(run, summary))?;
    Ok(if summary.verdict.trust == Trust::Untrusted && !no_fail {
        Status::Untrusted
    } else {
        Status::Done
    })
}

/// A model's name, with where its data came from.
pub fn described(model: &str, data: &[String]) -> String {
    if data.is_empty() { model.to_owned() } else { format!("{model} with {}", data.join(", ")) }
}

fn heading(run: &StoredRun) -> String {
    let (manifest, settings) = (&run.manifest, &run.manifest.settings);
    let chains = match (settings.chains, settings.first_chain) {
        (1, chain) if chain > 1 => format!("chain {chain}"),
        (chains, _) => counted(chains, "chain"),
    };
    let mut draws = format!("{chains} of {}", counted(manifest.kept_draws(), "draw"));
    if settings.thin > 1 {
        draws += &format!(" (1 in {})", settings.thin);
    }
    let finished = run.outcome.as_ref().filter(|outcome| outcome.finished);
    if finished.is_none() {
        draws += " planned";
    }
    if let Some(warmup) =
        finished.and_then(|outcome| outcome.chains.first()).map(|chain| chain.warmup)
        && warmup > 0
    {
        draws += &format!(" after {} of warmup", grouped(warmup));
    }
    if settings.sampler != Sampler::Nuts {
        draws += &format!(", by {}", settings.sampler.name());
    }
    draws += &format!(", seed {}", settings.seed);
    if let Some(outcome) = finished {
        draws += &format!(", {:.2} s", outcome.seconds);
    }
    let model = wrapped("Model   ", &described(manifest.model(), &manifest.data));
    let draws = wrapped("Draws   ", &draws);
    format!("{model}\n{draws}\nFolder  {}\n", run.folder.display())
}

/// The part of the report that needs no draws.
pub fn run_json(run: &StoredRun) -> Value {
    let (manifest, outcome) = (&run.manifest, run.outcome.as_ref());
    json!({
        "model": manifest.model(),
        "data": manifest.data,
        "output": run.folder.to_string_lossy(),
        "seed": manifest.settings.seed,
        "sampler": manifest.sampler,
        "kernels": manifest.kernels,
        "finished": run.finished(),
        "ending": outcome.and_then(|outcome| outcome.ending),
        "seconds": outcome.map(|outcome| outcome.seconds),
        "warmup": outcome.and_then(|outcome| outcome.chains.first()).map(|chain| chain.warmup),
        "gradients": outcome.map(|outcome| outcome.gradients),
        "incidents": outcome.map(|outcome| &outcome.incidents),
    })
}

fn json(run: &StoredRun, summary: &Summary) -> Value {
    let (mut report, transitions) = (run_json(run), &summary.transitions);
    report["chains"] = summary.chains.len().into();
    report["draws"] = summary.draws.into();
    report["transitions"] = transitions.count.into();
    report["divergences"] = transitions.divergent.into();
    report["depth_limited"] = transitions.depth_limited.into();
    report["unsolved"] = transitions.unsolved.into();
    report["acceptance"] = number(transitions.acceptance);
    report["e_bfmi"] = numbers(&transitions.e_bfmi);
    report["summary"] = summary.rows.iter().map(row).collect();
    report["notes"] = json!(summary.notes);
    report["verdict"] = json!(summary.verdict);
    report
}

fn row(row: &Row) -> Value {
    let statistics = &row.statistics;
    json!({
        "name": row.name,
        "mean": number(statistics.mean),
        "mcse": number(statistics.mcse),
        "sd": number(statistics.sd),
        "q5": number(statistics.quantiles[0]),
        "q50": number(statistics.quantiles[1]),
        "q95": number(statistics.quantiles[2]),
        "ess_bulk": number(statistics.ess_bulk),
        "ess_tail": number(statistics.ess_tail),
        "rhat": number(statistics.rhat),
    })
}
