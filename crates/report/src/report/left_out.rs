//! How each observation looks when it is left out: its quantile, and its Pareto k.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::{counted, grouped, listed};
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::predictive::loo::cross_validation::CrossValidation;
use hmcc_runs::predictive::loo::{Loo, LooOptions};
use hmcc_runs::predictive::quantiles::Quantiles;
use hmcc_runs::predictive::replicate::Replicated;
use maud::{Markup, html};

use super::{captioned, guide};
use crate::plot::axis::Axis;
use crate::plot::figure::{Figure, Pen, Point};
use crate::plot::sample::Sample;
use crate::plot::{shortened, spaced};

const PLOT: Point = [420.0, 220.0];
const MAX_OUTCOMES: usize = 5;
const MIN_QUANTILES: usize = 20;
/// Pareto k takes every draw of every observation.
const MAX_OBSERVATIONS: usize = 20_000;
const MAX_POINTS: usize = 2000;

/// There is none if the observations cannot be taken apart.
pub(super) fn section(
    run: &StoredRun,
    outcomes: &[Replicated],
    quantiles: &[Quantiles],
    threads: usize,
    cancel: &AtomicBool,
) -> Result<Option<Markup>, Error> {
    let own =
        run.manifest.variables.0.iter().find(|one| one.name == "log_lik").map(|one| one.columns);
    let count = own.unwrap_or(outcomes.iter().map(|one| one.observed.values.len()).sum());
    let options = LooOptions { threads, ..LooOptions::default() };
    let score = || CrossValidation::of_each(std::slice::from_ref(run), &options, cancel).ok();
    let loo = (1..=MAX_OBSERVATIONS)
        .contains(&count)
        .then(score)
        .flatten()
        .map(|mut all| all.remove(0).into_loo());
    Error::unless_cancelled(cancel)?;
    let large = outcomes.iter().zip(quantiles).filter(|(_, one)| one.values.len() >= MIN_QUANTILES);
    let histograms =
        Vec::from_iter(large.take(MAX_OUTCOMES).map(|(one, quantiles)| histogram(one, quantiles)));
    Ok((loo.is_some() || !histograms.is_empty()).then(|| html! {
        (guide(
            "LOO-PIT is each observation's quantile among its predictions from the others, and \
             should be flat: a hump means that the predictions are too wide, and a U too narrow. A \
             Pareto k over the line marks an observation that moves the fit far, as an outlier does."
        ))
        div.twin { @for one in histograms { (one) } @if let Some(loo) = &loo { (pareto_k(loo)) } }
        @if count > MAX_OBSERVATIONS {
            p.note { "For the Pareto k of over " (counted(MAX_OBSERVATIONS, "observation")) ", use " code { "hmcc loo" } "." }
        }
    }))
}

fn histogram(outcome: &Replicated, quantiles: &Quantiles) -> Markup {
    let (sample, name) = (Sample::new(&quantiles.values), shortened(&outcome.observed.name, 60));
    let bins = (sample.values().len() / 15).clamp(4, 20);
    let edge = |bin: usize| bin as f64 / bins as f64;
    let count = |bin: usize| (sample.ranks(edge(bin + 1))[0] - sample.ranks(edge(bin))[0]) as f64;
    let even = sample.values().len() as f64 / bins as f64;
    let reach = 1.645 * (even * (1.0 - edge(1))).sqrt();
    let y =
        Axis::new("observations", [0.0, 1.08 * (0..bins).map(count).fold(even + reach, f64::max)]);
    let figure =
        Figure::new(PLOT, Axis::new(&format!("quantile of {name}"), [0.0, 1.0]), y.whole());
    let marks = html! {
        (figure.bars("replicated band", (0..bins).map(|at| [[edge(at), 0.0], [edge(at + 1), count(at)]])))
        (figure.lines("even", [even - reach, even + reach].map(|y| [[0.0, y], [1.0, y]])))
    };
    let (title, remark) = match quantiles.are_left_out {
        true => ("LOO-PIT", "nine bars in ten should end between the dashes"),
        false => ("PIT", "each observation helped to predict itself"),
    };
    captioned(title, [remark.to_owned()], figure.svg(&format!("{title} of {name}"), marks))
}

fn pareto_k(loo: &Loo) -> Markup {
    let (all, limit) = (&loo.pointwise.pareto_k, loo.k_threshold);
    let [low, high] = Sample::new(all).range();
    let y = Axis::new("Pareto k", [low.clamp(-1.0, 0.0), high.clamp(1.0, 3.0)]).padded(0.05);
    let x = Axis::new("observation", [1.0, all.len() as f64]).whole().padded(0.02);
    let figure = Figure::new(PLOT, x, y);
    let point = |at: usize| figure.pinned([at as f64 + 1.0, all[at].clamp(-9.0, 9.0)]);
    let mut over = Vec::from_iter((0..all.len()).filter(|&at| all[at] > limit));
    over.sort_by(|&a, &b| all[b].total_cmp(&all[a]));
    let marks = html! {
        (figure.line("even", [0.0, 1.0].map(|end| [figure.x.at(end), limit])))
        (figure.marks("observed point small", Pen::dot, spaced(all.len(), MAX_POINTS).filter(|&at| all[at] <= limit).map(point)))
        (figure.marks("divergent", Pen::diamond, over.iter().take(MAX_POINTS).map(|&at| point(at))))
    };
    let names = Vec::from_iter(over.iter().map(|&at| shortened(&loo.pointwise.names[at], 40)));
    let remark = match over.len() {
        0 => format!("none is over {limit:.2}"),
        count => format!("{} over {limit:.2}: {}", grouped(count), listed(&names)),
    };
    captioned("Pareto k", [remark], figure.svg("Pareto k of each observation", marks))
}
