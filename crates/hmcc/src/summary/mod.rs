//! The table and the verdict.

mod draws;
mod evidence;
mod selection;
mod table;
#[cfg(test)]
mod tests;
mod verdict;
mod words;

use std::fmt;

use hmcc_inference::diagnostics::e_bfmi;

use crate::{Error, IncidentKind, Layout, Manifest, Outcome, sampling};
pub(crate) use draws::ChainDraws;
pub(crate) use evidence::Evidence;
pub use evidence::Row;
pub(crate) use selection::Selection;
pub use selection::Show;
pub use verdict::{Check, Finding, Trust, Verdict};
pub(crate) use words::{chains, listed};
pub use words::{counted, grouped, wrapped};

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
    /// The E-BFMI of each chain that is summarised.
    pub e_bfmi: Vec<f64>,
}

impl Summary {
    pub(crate) fn new(
        manifest: &Manifest,
        outcome: Option<&Outcome>,
        selection: &Selection,
        names: &[String],
        chains: &[ChainDraws],
        threads: usize,
    ) -> Result<Self, Error> {
        let layout = manifest.variables.clone();
        let evidence = Evidence::new(&layout, selection, names, chains, threads)?;
        let transitions = Transitions::new(manifest, outcome, &evidence)?;
        let chains: Vec<usize> = evidence.chains.iter().map(|draws| draws.chain).collect();
        let mut verdict = Verdict::new(&verdict::Facts {
            rows: &evidence.rows,
            chains: &chains,
            draws: evidence.length,
            transitions: &transitions,
            incidents: outcome.map_or(&[], |outcome| &outcome.incidents),
            finished: outcome.is_some_and(|outcome| outcome.finished),
            independent: layout.dimension() == 0,
        });
        verdict.advice = sampling::advise(&evidence, &verdict.findings, outcome)?;
        Ok(Self {
            chains,
            draws: evidence.length,
            rows: evidence.rows,
            transitions,
            notes: outcome.map(notes).unwrap_or_default(),
            verdict,
            layout,
            selection: selection.clone(),
        })
    }

    /// The row of a column, named as a program spells it.
    pub fn row(&self, name: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.name == name)
    }
}

impl Transitions {
    /// The run's own counts cover what thinning dropped. Without them, the kept draws are counted.
    fn new(
        manifest: &Manifest,
        outcome: Option<&Outcome>,
        evidence: &Evidence,
    ) -> Result<Self, Error> {
        let e_bfmi =
            evidence.statistic("energy__")?.iter().map(|energies| e_bfmi(energies)).collect();
        let mut all = Self { e_bfmi, ..Self::default() };
        if let Some(outcome) = outcome {
            for chain in &outcome.chains {
                all.count = all.count.saturating_add(chain.draws);
                all.divergent = all.divergent.saturating_add(chain.divergences);
                all.depth_limited = all.depth_limited.saturating_add(chain.depth_limited);
            }
        } else {
            let at_least = |name, least: f64| -> Result<usize, Error> {
                Ok(evidence.statistic(name)?.iter().flatten().filter(|&&x| x >= least).count())
            };
            all.count = evidence.chains.len() * evidence.length;
            all.divergent = at_least("divergent__", 1.0)?;
            all.depth_limited = at_least("treedepth__", manifest.settings.max_depth.into())?;
        }
        Ok(all)
    }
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
