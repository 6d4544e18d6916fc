//! The table and the verdict.

mod advice;
pub mod cmdstan;
pub mod finding;
pub mod limits;
pub mod pattern;
mod probabilities;
pub mod rows;
pub mod selection;
pub mod table;
#[cfg(test)]
mod tests;
pub mod transitions;
pub mod verdict;

use std::fmt;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::{counted, grouped, wrapped};
use hmcc_inference::Sampler;
use hmcc_tables::inputs::coding::Coding;

use crate::draws::Draws;
use crate::folder::manifest::{Manifest, Outcome};
use crate::folder::stored::StoredRun;
use crate::layout::Layout;
use crate::sampling::incident::IncidentKind;
use pattern::Names;
use rows::{Diagnosed, Row, heavy_tails};
use selection::{Selection, Show};
use transitions::Transitions;
use verdict::Verdict;

/// What a run's draws say, and whether to believe them. It displays as a table and a verdict.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The numbers of the chains that are summarised: all of them, if the run finished.
    pub chains: Vec<usize>,
    /// How many draws of each are summarised.
    pub draws: usize,
    /// `lp__` and every column, printed or not.
    pub rows: Vec<Row>,
    /// How the transitions after warmup went.
    pub transitions: Transitions,
    /// What happened that a user should know, and that does not count in the verdict.
    pub notes: Vec<String>,
    /// Whether to believe the draws.
    pub verdict: Verdict,
    /// What was asked for.
    pub options: SummaryOptions,
    layout: Layout,
    selection: Selection,
}

/// What a caller may choose about a summary.
#[derive(Clone, Debug, PartialEq)]
pub struct SummaryOptions {
    /// Which columns it prints.
    pub show: Show,
    /// The probabilities of the quantiles that it prints.
    pub quantiles: Vec<f64>,
    /// The most threads to use.
    pub threads: usize,
}

impl Default for SummaryOptions {
    fn default() -> Self {
        Self { show: Show::default(), quantiles: rows::PROBABILITIES.to_vec(), threads: 1 }
    }
}

/// What is known of a run, apart from its draws.
#[derive(Clone, Copy)]
pub(crate) struct Background<'a> {
    pub layout: &'a Layout,
    pub coding: &'a Coding,
    pub outcome: Option<&'a Outcome>,
    pub finished: bool,
    /// Whether the model has no parameters.
    pub independent: bool,
    pub max_depth: u32,
    pub sampler: Sampler,
}

impl<'a> Background<'a> {
    pub fn new(manifest: &'a Manifest, outcome: Option<&'a Outcome>) -> Self {
        let finished = outcome.is_some_and(|outcome| outcome.finished);
        Self {
            layout: &manifest.variables,
            coding: &manifest.coding,
            outcome,
            finished,
            independent: manifest.variables.dimension() == 0,
            max_depth: manifest.settings.max_depth,
            sampler: manifest.settings.sampler,
        }
    }
}

impl StoredRun {
    /// Summarises the draws, with the usual quantiles.
    pub fn summary(&self, show: &Show, threads: usize) -> Result<Summary, Error> {
        let options = SummaryOptions { show: show.clone(), threads, ..SummaryOptions::default() };
        Ok(self.summarise(&options, &AtomicBool::new(false))?.0)
    }

    /// Summarises the draws, and also returns those of the summary's rows.
    pub fn summarise(
        &self,
        options: &SummaryOptions,
        cancel: &AtomicBool,
    ) -> Result<(Summary, Draws), Error> {
        let names = || {
            let columns = self.model()?.columns();
            Ok(Names {
                printed: columns.iter().map(|name| self.manifest.coding.spell(name)).collect(),
                columns,
            })
        };
        let selection = Selection::new(&self.manifest.variables, &options.show, names)?;
        let draws = self.draws(&selection.watched.0, options.threads, cancel)?;
        Ok((Summary::new(self.background(), &selection, &draws, options, cancel)?, draws))
    }

    pub(crate) fn background(&self) -> Background<'_> {
        Background::new(&self.manifest, self.outcome.as_ref())
    }
}

impl Summary {
    /// `draws` are those of every column.
    pub(crate) fn new(
        background: Background,
        selection: &Selection,
        draws: &Draws,
        options: &SummaryOptions,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        if !options.quantiles.iter().all(|p| (0.0..=1.0).contains(p)) {
            return Err(Error::setting("a quantile's probability lies from 0 to 1"));
        }
        let diagnosed = Diagnosed::new(
            background.layout,
            background.coding,
            selection,
            draws,
            options,
            cancel,
        )?;
        Self::judging(background, selection, diagnosed, options)
    }

    /// The summary of rows that were made with these options.
    pub(crate) fn judging(
        background: Background,
        selection: &Selection,
        diagnosed: Diagnosed,
        options: &SummaryOptions,
    ) -> Result<Self, Error> {
        let (Background { layout, outcome, finished, .. }, draws) = (background, diagnosed.draws);
        let transitions = Transitions::new(background, draws)?;
        let chains = draws.chains();
        let mut verdict = Verdict::new(&verdict::Facts {
            rows: &diagnosed.rows,
            chains: &chains,
            draws: draws.length(),
            transitions: &transitions,
            incidents: outcome.map_or(&[], |outcome| &outcome.incidents),
            unsettled: outcome.map_or(&[], |outcome| &outcome.unsettled),
            finished,
            independent: background.independent,
        });
        let mut notes = outcome.map(notes).unwrap_or_default();
        if finished && draws.left_out() > 0 {
            let length = counted(draws.length(), "draw");
            notes.push(format!("The chains differ in length, and are cut to {length} each."));
        }
        notes.extend(transitions::acceptance(background.sampler, &transitions));
        let heavy = diagnosed.rows.iter().filter(|row| row.statistics.heavy_tailed);
        notes.extend(heavy_tails(heavy.map(|row| &row.name)));
        verdict.advice = advice::advise(&diagnosed, &verdict.findings, background, &transitions)?;
        Ok(Self {
            chains,
            draws: draws.length(),
            rows: diagnosed.rows,
            transitions,
            notes,
            verdict,
            options: options.clone(),
            layout: layout.clone(),
            selection: selection.clone(),
        })
    }

    /// The probability of each of a row's [`quantiles`](Row::quantiles), in percent.
    pub fn percents(&self) -> impl Iterator<Item = f64> {
        // Rounding keeps 0.07 from showing as 7.000000000000001.
        self.options.quantiles.iter().map(|p| (p * 1e14).round() / 1e12)
    }

    /// Whether the table leaves out columns that did not fit a screen.
    pub fn is_abridged(&self) -> bool {
        self.options.show == Show::Screenful
            && !self.rows.is_empty()
            && self.selection.printed.len() < self.layout.kept().len()
    }

    /// The row of a column, named as a program spells it.
    pub fn row(&self, name: &str) -> Option<&Row> {
        let numbered = || self.rows.iter().find(|row| row.numbered == name);
        self.rows.iter().find(|row| row.name == name).or_else(numbered)
    }
}

/// The sampler's notes, and the commonest rejections.
fn notes(outcome: &Outcome) -> Vec<String> {
    const MAX_LISTED: usize = 3;
    let rejections = outcome.incidents.iter().filter(|one| one.kind == IncidentKind::Rejection);
    let lines = rejections.take(MAX_LISTED).map(|one| {
        format!(
            "The model rejected {} points after warmup, as at {}",
            grouped(one.count),
            one.cause()
        )
    });
    outcome.notes.iter().cloned().chain(lines).collect()
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.rows.is_empty() {
            writeln!(f, "{}", table::table(self))?;
        }
        if let Some(table) = probabilities::table(&self.rows) {
            writeln!(f, "{table}")?;
        }
        for note in &self.notes {
            writeln!(f, "{}", wrapped("Note: ", note))?;
        }
        if !self.notes.is_empty() {
            writeln!(f)?;
        }
        write!(f, "{}", self.verdict)
    }
}
