//! What `run` and `summary` print.

use anyhow::Result;
use hmcc_common::words::{counted, grouped, model_line, wrapped};
use hmcc_inference::Sampler;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::folder::stored::chain::StoredChain;
use hmcc_runs::summary::Summary;
use hmcc_runs::summary::rows::Row;
use hmcc_runs::summary::selection::Show;
use serde_json::{Value, json};

use super::Status;
use super::output::{Output, number, numbers, quoted};

/// Prints a run's summary, and gives the status that its verdict calls for.
pub fn print(run: &StoredRun, summary: &Summary, no_fail: bool, output: Output) -> Result<Status> {
    output.result(|| text(&heading(run), summary), || json(run_json(run), summary))?;
    Ok(Status::of(summary.verdict.trust, no_fail))
}

pub fn text(heading: &str, summary: &Summary) -> String {
    let rest = "Table   abridged; for the rest, use `hmcc summary` with --show NAMES or --all\n";
    format!("{heading}{}\n{summary}", if summary.is_abridged() { rest } else { "" })
}

pub fn heading(run: &StoredRun) -> String {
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
    if manifest.prior_only {
        draws += ", of the prior alone";
    }
    if settings.sampler != Sampler::Nuts {
        draws += &format!(", by {}", settings.sampler.name());
    }
    let mut seeds: Vec<u64> = run.chains().iter().map(StoredChain::seed).collect();
    seeds.sort_unstable();
    seeds.dedup();
    draws += &match seeds[..] {
        [seed] => format!(", seed {seed}"),
        _ => format!(", {}", counted(seeds.len(), "seed")),
    };
    if let Some(outcome) = finished {
        draws += &format!(", {:.2} s", outcome.seconds);
    }
    let model = model_line(manifest.model(), &manifest.data);
    let draws = wrapped("Draws   ", &draws);
    let folders = run.folders();
    let others = match folders.len() - 1 {
        more if more > 0 && folders.contains(&&*run.folder) => {
            format!(" and {} more", grouped(more))
        }
        _ => String::new(),
    };
    let named = if others.is_empty() { vec![&*run.folder] } else { folders };
    let words: Vec<_> = named.into_iter().map(quoted).collect();
    let plots = format!("Plots   hmcc report {}", words.join(" "));
    format!("{model}\n{draws}\nFolder  {}{others}\n{plots}\n", run.folder.display())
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
        "prior_only": manifest.prior_only,
        "kernels": manifest.kernels,
        "finished": run.finished(),
        "ending": outcome.and_then(|outcome| outcome.ending),
        "seconds": outcome.map(|outcome| outcome.seconds),
        "warmup": outcome.and_then(|outcome| outcome.chains.first()).map(|chain| chain.warmup),
        "gradients": outcome.map(|outcome| outcome.gradients),
        "incidents": outcome.map(|outcome| &outcome.incidents),
    })
}

/// Adds a summary to what is known of its run.
pub fn json(mut report: Value, summary: &Summary) -> Value {
    let transitions = &summary.transitions;
    let row = |row: &Row| {
        let mut object: Value = keys(summary).zip(values(row).map(number)).collect();
        object["name"] = row.name.clone().into();
        if !row.probabilities.is_empty() {
            let pair = |&(value, p): &(i32, f64)| json!({ "value": value, "probability": p });
            object["probabilities"] = row.probabilities.iter().map(pair).collect();
        }
        if row.statistics.heavy_tailed {
            object["mcse"] = Value::Null;
        }
        object
    };
    let is_chosen = matches!(summary.options.show, Show::Named(_));
    report["chains"] = summary.chains.len().into();
    report["draws"] = summary.draws.into();
    report["transitions"] = transitions.count.into();
    report["divergences"] = transitions.divergent.into();
    report["irreversible"] = transitions.irreversible.into();
    report["depth_limited"] = transitions.depth_limited.into();
    report["unsolved"] = transitions.unsolved.into();
    report["acceptance"] = number(transitions.acceptance);
    report["e_bfmi"] = numbers(&transitions.e_bfmi);
    report["summary"] =
        summary.rows.iter().filter(|row| row.printed || !is_chosen).map(row).collect();
    report["notes"] = json!(summary.notes);
    report["verdict"] = json!(summary.verdict);
    report
}

/// The names of a row's [`values`].
pub fn keys(summary: &Summary) -> impl Iterator<Item = String> {
    let [before, after] = [["mean", "mcse", "sd"], ["ess_bulk", "ess_tail", "rhat"]]
        .map(|keys| keys.map(String::from));
    before.into_iter().chain(summary.percents().map(|percent| format!("q{percent}"))).chain(after)
}

pub fn values(Row { statistics: all, quantiles, .. }: &Row) -> impl Iterator<Item = f64> {
    let (before, after) = ([all.mean, all.mcse, all.sd], [all.ess_bulk, all.ess_tail, all.rhat]);
    before.into_iter().chain(quantiles.iter().copied()).chain(after)
}
