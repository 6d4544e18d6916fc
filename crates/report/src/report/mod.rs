//! One HTML page about a run.
//!
//! Every section has a limit on what it draws, and says what it left out. Together the limits keep
//! the page under 5 MB, whatever the run.

mod chain_plots;
mod chains;
mod contents;
mod energy;
mod fit;
mod intervals;
mod left_out;
mod pairs;
mod priors;
mod probabilities;
mod replicates;
mod survival;
mod table;
mod text;

use std::fmt;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::predictive::quantiles::quantiles;
use hmcc_runs::summary::SummaryOptions;
use hmcc_runs::summary::selection::Show;
use hmcc_runs::summary::verdict::Verdict;
use maud::{Markup, html};
use serde::Serialize;

use crate::plot::file_name;
use crate::plot::page::Page;
use contents::Contents;

/// The ends of the 90% and 50% intervals and the median, in each row's `quantiles`.
const QUANTILES: [f64; 5] = [0.05, 0.25, 0.5, 0.75, 0.95];
/// How much longer than its lower tail a density's upper must be, for a log scale.
const SKEW: f64 = 25.0;

/// What a caller may choose about a [`report`].
#[derive(Clone, Debug, Default)]
pub struct ReportOptions {
    /// The columns to show, as for a summary. By default the report chooses.
    pub show: Show,
    /// The most threads to use.
    pub threads: usize,
}

/// A page about a run.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The page.
    #[serde(skip)]
    pub page: Page,
    /// The verdict at its head, which is that of any summary of the run.
    pub verdict: Verdict,
    /// The columns that have density, trace and rank plots, worst-mixing first.
    pub plotted: Vec<String>,
}

/// A part of the page.
struct Section {
    id: &'static str,
    title: &'static str,
    body: Markup,
}

/// Draws a run's verdict, estimates, diagnostics and fit to its data on one page.
pub fn report(
    run: &StoredRun,
    options: &ReportOptions,
    cancel: &AtomicBool,
) -> Result<Report, Error> {
    let inputs = run.inputs()?;
    let options = SummaryOptions {
        show: options.show.clone(),
        quantiles: QUANTILES.to_vec(),
        threads: options.threads.max(1),
    };
    let (summary, draws) = run.summarise(&options, cancel)?;
    let contents = Contents::new(run, &options.show, &summary, &draws);

    let mut sections = Vec::new();
    let mut add = |id, title, body| sections.push(Section { id, title, body });
    if summary.draws > 0 {
        let [densities, traces] = chains::sections(&contents)?;
        add("table", "Table", table::section(&contents));
        add("intervals", "Intervals", intervals::section(&contents));
        if let Some(body) = probabilities::section(&contents) {
            add("probabilities", "Probabilities", body);
        }
        add("densities", "Densities", densities);
        add("traces", "Traces and ranks", traces);
        add("pairs", "Pairs", pairs::section(&contents, cancel)?);
        add("energy", "Energy", energy::section(&contents)?);
        let outcomes = replicates::outcomes(run, cancel)?;
        add("replicates", "Data and replicated data", replicates::section(run, &outcomes));
        if !run.manifest.prior_only {
            let outcomes = outcomes.unwrap_or_default();
            let quantiles = quantiles(run, &outcomes, cancel)?;
            let checks = [
                ("fit", "Fit and residuals", fit::section(&inputs, &outcomes, &quantiles)),
                (
                    "loo",
                    "Left-out observations",
                    left_out::section(run, &outcomes, &quantiles, options.threads, cancel)?,
                ),
                ("priors", "Prior and posterior", priors::section(&contents, cancel)?),
            ];
            checks.into_iter().for_each(|(id, title, body)| {
                body.into_iter().for_each(|body| add(id, title, body))
            });
        }
    }
    add("source", "Source", text::source(inputs.source.program()));

    let title = file_name(run.manifest.model(), 100);
    let body = html! {
        h1 { (title) }
        (text::verdict(&contents))
        (text::facts(&contents))
        nav { @for one in &sections { a href={ "#" (one.id) } { (one.title) } " " } }
        @for one in &sections { section id=(one.id) { h2 { (one.title) } (one.body) } }
    };
    Ok(Report {
        page: Page::html(&format!("{title}: hmcc report"), include_str!("report.css"), body)
            .showing(&inputs),
        verdict: summary.verdict.clone(),
        plotted: contents.featured().iter().map(|column| column.row.name.clone()).collect(),
    })
}

/// How to read a section.
fn guide(words: &str) -> Markup {
    html! { p.guide { (words) } }
}

/// Plots under a title, which may have remarks after it.
fn captioned(title: &str, remarks: impl IntoIterator<Item = String>, plots: Markup) -> Markup {
    html! {
        figure {
            figcaption { b { (title) } @for remark in remarks { " " span { (remark) } } }
            (plots)
        }
    }
}

/// Says what a section left out, and how to see it.
fn left_out(what: &str) -> Markup {
    html! {
        p.note {
            (what) " To choose, give names or patterns, as in "
            code { "hmcc report RUN --show 'sigma,beta[2,*]'" } "."
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.verdict.fmt(f)
    }
}
