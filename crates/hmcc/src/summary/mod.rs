//! The table and the verdict.

mod advice;
mod draws;
mod finding;
mod pattern;
mod rows;
mod selection;
mod spill;
mod table;
#[cfg(test)]
mod tests;
mod verdict;

use std::fmt;
use std::sync::atomic::AtomicBool;

use hmcc_inference::Sampler;
use hmcc_inference::diagnostics::e_bfmi;

use crate::words::{counted, grouped, wrapped};
use crate::{Error, IncidentKind, Layout, Manifest, Outcome, StoredRun};
pub use draws::Draws;
pub(crate) use finding::write_verdict;
pub use finding::{Check, Finding, Trust};
pub(crate) use pattern::{Names, split, unspaced};
pub(crate) use rows::Diagnosed;
pub use rows::Row;
pub(crate) use selection::Selection;
pub use selection::Show;
pub(crate) use spill::ChainDraws;
pub(crate) use table::{cells, number, spread};
pub use verdict::Verdict;
pub(crate) use verdict::{ESS, RHAT};

/// What a run's draws say, and whether to believe them. It displays as a table and a verdict.
#[derive(Clone, Debug)]
pub struct Summary {
    /// The numbers of the chains that are summarised: all of them, if the run finished.
    pub chains: Vec<usize>,
    /// How many draws of each are summarised.
    pub draws: usize,
    /// `lp__`, every parameter, and the other columns that are printed.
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

/// How the transitions after warmup went, over all chains.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transitions {
    /// How many there were.
    pub count: usize,
    /// How many diverged.
    pub divergent: usize,
    /// How many reached the depth limit.
    pub depth_limited: usize,
    /// How many Riemannian trajectories were rejected because a step could not be solved both ways.
    pub unsolved: usize,
    /// The mean of `accept_stat__`.
    pub acceptance: f64,
    /// The E-BFMI of each chain that is summarised. A random walk has no momentum, and so NaN.
    pub e_bfmi: Vec<f64>,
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
    pub coding: &'a crate::Coding,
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
    /// `draws` are those of the selection's watched columns.
    pub(crate) fn new(
        background: Background,
        selection: &Selection,
        draws: &Draws,
        options: &SummaryOptions,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        let Background { layout, outcome, finished, .. } = background;
        if !options.quantiles.iter().all(|p| (0.0..=1.0).contains(p)) {
            return Err(Error::setting("a quantile's probability lies from 0 to 1"));
        }
        let diagnosed =
            Diagnosed::new(layout, background.coding, selection, draws, options, cancel)?;
        let transitions = Transitions::new(background, draws)?;
        let chains = draws.chains();
        let mut verdict = Verdict::new(&verdict::Facts {
            rows: &diagnosed.rows,
            chains: &chains,
            draws: draws.length(),
            transitions: &transitions,
            incidents: outcome.map_or(&[], |outcome| &outcome.incidents),
            finished,
            independent: background.independent,
        });
        let mut notes = outcome.map(notes).unwrap_or_default();
        if finished && draws.left_out() > 0 {
            let length = counted(draws.length(), "draw");
            notes.push(format!("The chains differ in length, and are cut to {length} each."));
        }
        notes.extend(acceptance(background.sampler, &transitions));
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

    /// The row of a column, named as a program spells it.
    pub fn row(&self, name: &str) -> Option<&Row> {
        let numbered = || self.rows.iter().find(|row| row.numbered == name);
        self.rows.iter().find(|row| row.name == name).or_else(numbered)
    }
}

impl Transitions {
    /// The run's own counts cover what thinning dropped. Without them, the kept draws are counted.
    fn new(background: Background, draws: &Draws) -> Result<Self, Error> {
        let has_momentum = background.sampler != Sampler::Metropolis;
        let e_bfmi = |energies: Vec<f64>| if has_momentum { e_bfmi(&energies) } else { f64::NAN };
        let e_bfmi = draws.statistic("energy__")?.into_iter().map(e_bfmi).collect();
        let accepted = draws.statistic("accept_stat__")?.concat();
        let acceptance = accepted.iter().sum::<f64>() / accepted.len() as f64;
        let mut all = Self { e_bfmi, acceptance, ..Self::default() };
        let at_least = |name, least: f64| -> Result<usize, Error> {
            Ok(draws.statistic(name)?.iter().flatten().filter(|&&x| x >= least).count())
        };
        for chain in background.outcome.iter().flat_map(|outcome| &outcome.chains) {
            all.count = all.count.saturating_add(chain.draws);
            all.divergent = all.divergent.saturating_add(chain.divergences);
            all.depth_limited = all.depth_limited.saturating_add(chain.depth_limited);
            all.unsolved = all.unsolved.saturating_add(chain.unsolved);
        }
        // A resumed run that is stopped early may not have counted all its stored draws again.
        all.count = all.count.max(draws.chains().len() * draws.length());
        all.divergent = all.divergent.max(at_least("divergent__", 1.0)?);
        if background.outcome.is_none() {
            all.depth_limited = at_least("treedepth__", background.max_depth.into())?;
        }
        Ok(all)
    }
}

/// How many proposals were accepted, for the samplers that make one at each transition.
fn acceptance(sampler: Sampler, transitions: &Transitions) -> Option<String> {
    let Transitions { acceptance, unsolved, count, .. } = *transitions;
    if sampler == Sampler::Nuts || acceptance.is_nan() {
        return None;
    }
    let mut note = format!("About {:.0}% of proposals were accepted.", 100.0 * acceptance);
    if unsolved > 0 {
        note += &format!(
            " A fixed-point iteration did not converge, or did not reverse, in {} of {} \
             trajectories, which count as rejected.",
            grouped(unsolved),
            grouped(count)
        );
    }
    Some(note)
}

/// The sampler's notes, and the commonest rejections.
fn notes(outcome: &Outcome) -> Vec<String> {
    const MOST: usize = 3;
    let rejections = outcome.incidents.iter().filter(|one| one.kind == IncidentKind::Rejection);
    let lines = rejections.take(MOST).map(|one| {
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
        for note in &self.notes {
            writeln!(f, "{}", wrapped("Note: ", note))?;
        }
        if !self.notes.is_empty() {
            writeln!(f)?;
        }
        write!(f, "{}", self.verdict)
    }
}
