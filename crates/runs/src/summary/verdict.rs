//! Whether to believe the draws. The thresholds are listed in `docs/commands.md`.

use std::fmt;

use hmcc_common::message;
use hmcc_common::message::Message;
use hmcc_common::words::{chains, counted, grouped, listed, wrapped};
use serde::Serialize;

use super::finding::{Check, Finding, Trust, write_verdict};
use super::limits::{ESS_CAUTION, RHAT_CAUTION};
use super::rows::Row;
use super::transitions::Transitions;
use crate::sampling::incident::{Incident, IncidentKind};
use crate::sampling::regions::Unsettled;

/// The share of transitions that may go wrong.
const RARE: f64 = 0.01;
/// The share of Riemannian trajectories that may be left unsolved. Warmup aims lower.
const MAX_UNSOLVED: f64 = 0.05;
/// The share of trajectories that may end at a refined step that cannot be reversed: in any run, if the
/// chains are slow, and if they are in a funnel as well. Such steps mark the edge of a narrow part, and a
/// slow chain comes there too seldom to be trusted to have seen what lies beyond.
pub(super) const MAX_IRREVERSIBLE: [f64; 3] = [0.1, 0.025, 0.0];
/// The chains are slow if a parameter's ESS is under this share of the draws.
const SLOW: f64 = 0.3;
/// An E-BFMI under this is the sign of a funnel.
const FUNNEL: f64 = 0.8;
const MIN_E_BFMI: f64 = 0.3;

/// Whether to believe the draws, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// The worst of the findings.
    pub trust: Trust,
    /// The verdict in a sentence or two.
    pub message: String,
    /// The trouble, worst first.
    pub findings: Vec<Finding>,
    /// What to try.
    pub advice: Vec<Message>,
}

/// What the checks go by.
#[derive(Clone, Copy)]
pub(super) struct Facts<'a> {
    pub rows: &'a [Row],
    /// The numbers of the chains that the rows summarise.
    pub chains: &'a [usize],
    /// The draws of each.
    pub draws: usize,
    pub transitions: &'a Transitions,
    pub incidents: &'a [Incident],
    pub unsettled: &'a [Unsettled],
    pub finished: bool,
    /// Whether the model has no parameters, so that there is no convergence to judge.
    pub independent: bool,
}

impl Verdict {
    pub(super) fn new(facts: &Facts) -> Self {
        let mut findings = vec![facts.unfinished()];
        let unsettled = |one: &Unsettled| {
            let advice = one.raise.map(|setting| message![" Try more ", setting, "."]);
            finding(
                Check::Regions,
                one.is_grave,
                message![&*one.message, advice.unwrap_or_default()],
            )
        };
        findings.extend(facts.unsettled.iter().map(unsettled));
        if !facts.independent {
            findings.extend([facts.stuck(), facts.rhat(), facts.ess(), facts.divergences()]);
            findings.extend([facts.solver(), facts.energy(), facts.depth(), facts.unsolved()]);
            findings.push(facts.irreversible());
        }
        findings.extend([facts.outputs(), facts.not_finite()]);
        let mut findings: Vec<Finding> = findings.into_iter().flatten().collect();
        let trust = Finding::sort(&mut findings);
        let message = match trust {
            Trust::Sound => facts.reassurance(),
            Trust::Caution => "Use these draws with caution.".to_owned(),
            Trust::Untrusted => "Do not trust these draws.".to_owned(),
        };
        Self { trust, message, findings, advice: Vec::new() }
    }
}

fn finding(check: Check, grave: bool, message: impl Into<Message>) -> Option<Finding> {
    let trust = if grave { Trust::Untrusted } else { Trust::Caution };
    Some(Finding { check: Some(check), trust, message: message.into() })
}

impl Facts<'_> {
    fn reassurance(&self) -> String {
        if self.independent && self.rows.iter().any(|row| !row.probabilities.is_empty()) {
            return "The parameters are all ints, so the draws are exact and independent."
                .to_owned();
        } else if self.independent {
            return "The model has no parameters, so its draws are independent.".to_owned();
        }
        let rhat = self.rows.iter().map(|row| row.statistics.rhat).fold(f64::NAN, f64::max);
        let ess = self.rows.iter().map(Row::least_ess).fold(f64::NAN, f64::min);
        let chance = if rhat > RHAT_CAUTION || ess < ESS_CAUTION {
            format!(
                " Among {}, chance explains those extremes.",
                counted(self.rows.len(), "column")
            )
        } else {
            String::new()
        };
        let ess = grouped(ess.floor());
        format!(
            "No sign of trouble. The highest R-hat is {rhat:.3}, the lowest ESS is \
             {ess}, and no transition diverged.{chance}"
        )
    }

    /// The rows that `trust` doubts: whether any is beyond use, and their names with a `measure`,
    /// worst first. `sign` says whether a greater measure is worse.
    fn doubted(
        &self,
        trust: fn(&Row) -> Trust,
        measure: fn(&Row) -> f64,
        sign: f64,
        decimals: usize,
    ) -> Option<(bool, String)> {
        let mut bad: Vec<&Row> =
            self.rows.iter().filter(|row| trust(row) != Trust::Sound).collect();
        bad.sort_by(|a, b| (sign * measure(b)).total_cmp(&(sign * measure(a))));
        let named = bad.iter().map(|row| format!("{} ({:.decimals$})", row.name, measure(row)));
        Some((trust(bad.first()?) == Trust::Untrusted, listed(&named.collect::<Vec<_>>())))
    }

    fn chains_where(&self, is_bad: impl Fn(usize) -> bool) -> Option<String> {
        let bad = self.chains.iter().enumerate().filter(|&(index, _)| is_bad(index));
        chains(bad.map(|(_, &chain)| chain))
    }

    fn share(&self, count: usize) -> (bool, String) {
        let all = self.transitions.count;
        let share = count as f64 / all as f64;
        (
            share > RARE,
            format!("{} of {} transitions ({:.2}%)", grouped(count), grouped(all), 100.0 * share),
        )
    }

    /// How many incidents of a kind there were, and the commonest.
    fn incidents(&self, kind: IncidentKind) -> Option<(usize, String)> {
        let mut alike = self.incidents.iter().filter(|incident| incident.kind == kind).peekable();
        let cause = alike.peek()?.cause();
        Some((alike.map(|incident| incident.count).fold(0, usize::saturating_add), cause))
    }

    fn unfinished(&self) -> Option<Finding> {
        let (draws, chains) = (counted(self.draws, "draw"), counted(self.chains.len(), "chain"));
        match (self.finished, self.draws) {
            (_, 0) => {
                finding(Check::Unfinished, true, "The run has no draws after warmup.".to_owned())
            }
            (true, _) => None,
            (false, _) => {
                let message =
                    format!("The run has not finished. This summary has {chains} of {draws}.");
                finding(Check::Unfinished, false, message)
            }
        }
    }

    fn stuck(&self) -> Option<Finding> {
        let parameters = || self.rows.iter().filter(|row| row.is_parameter);
        let still =
            || parameters().filter(|row| !row.fixed && !row.statistics.still_chains.is_empty());
        let nothing_moved = self.draws > 1 && parameters().all(|row| row.fixed);
        let is_still = |index| still().any(|row| row.statistics.still_chains.contains(&index));
        let chains = self.chains_where(|index| nothing_moved || is_still(index))?;
        let names: Vec<String> = still().map(|row| row.name.clone()).collect();
        let names = if nothing_moved { "The parameters".to_owned() } else { listed(&names) };
        finding(Check::Stuck, true, format!("{names} never moved in {chains}."))
    }

    fn rhat(&self) -> Option<Finding> {
        let (grave, names) = self.doubted(Row::trust_in_rhat, |row| row.statistics.rhat, 1.0, 3)?;
        let who = if self.chains.len() > 1 { "The chains" } else { "The halves of the chain" };
        finding(
            Check::Rhat,
            grave,
            format!("{who} disagree: R-hat is over {} for {names}.", RHAT_CAUTION),
        )
    }

    fn ess(&self) -> Option<Finding> {
        let trust = |row: &Row| row.trust_in_ess(row.least_ess());
        if let Some((grave, names)) = self.doubted(trust, |row| row.least_ess().floor(), -1.0, 0) {
            let message = format!(
                "There are too few effective draws: ESS is under {} for {names}.",
                ESS_CAUTION
            );
            return finding(Check::Ess, grave, message);
        }
        let unknown = self.rows.iter().all(|row| !row.is_parameter || row.least_ess().is_nan());
        (unknown && self.draws > 0 && self.stuck().is_none()).then_some(())?;
        finding(
            Check::Ess,
            true,
            "There are too few draws to tell whether the chains agree.".to_owned(),
        )
    }

    fn divergences(&self) -> Option<Finding> {
        let (common, share) =
            self.share(Some(self.transitions.divergent).filter(|&count| count > 0)?);
        let message =
            format!("{share} diverged, so the chains may have missed part of the posterior.");
        finding(Check::Divergences, common, message)
    }

    fn solver(&self) -> Option<Finding> {
        let (count, cause) = self.incidents(IncidentKind::SolverFailure)?;
        let (points, all) = (counted(count, "point"), grouped(self.transitions.count));
        let message = format!(
            "A solver failed at {points} in {all} transitions, which may cut off part of the \
             posterior: {cause}"
        );
        finding(Check::Solver, self.share(count).0, message)
    }

    fn energy(&self) -> Option<Finding> {
        let e_bfmi = &self.transitions.e_bfmi;
        let chains = self.chains_where(|index| e_bfmi[index] < MIN_E_BFMI)?;
        let least = e_bfmi.iter().copied().fold(f64::NAN, f64::min);
        let message = format!(
            "E-BFMI is under {MIN_E_BFMI} in {chains} (least {least:.2}), so the tails may be \
             poorly explored."
        );
        finding(Check::Energy, false, message)
    }

    fn depth(&self) -> Option<Finding> {
        let (true, share) = self.share(self.transitions.depth_limited) else { return None };
        finding(
            Check::Depth,
            false,
            format!("{share} were cut off at the depth limit, which slows the chains."),
        )
    }

    fn unsolved(&self) -> Option<Finding> {
        let Transitions { unsolved, count, .. } = *self.transitions;
        (unsolved as f64 > MAX_UNSOLVED * count as f64).then_some(())?;
        let share = self.share(unsolved).1;
        let message =
            format!("{share} could not be solved, which may shut off part of the posterior.");
        finding(Check::Unsolved, false, message)
    }

    fn irreversible(&self) -> Option<Finding> {
        let count = self.transitions.irreversible?;
        let (all, kept) = (self.transitions.count, self.draws * self.chains.len());
        let is_slow = |row: &Row| row.is_parameter && row.least_ess() < SLOW * kept as f64;
        let is_funnel = self.transitions.e_bfmi.iter().any(|&e_bfmi| e_bfmi < FUNNEL);
        let signs = if self.rows.iter().any(is_slow) { 1 + usize::from(is_funnel) } else { 0 };
        let most = MAX_IRREVERSIBLE[signs];
        (count as f64 > most * all as f64).then_some(())?;
        let message = format!(
            "{} ended at a step that could not be reversed, so the chains may have missed a \
             narrow part of the posterior.",
            self.share(count).1
        );
        finding(Check::Irreversible, false, message)
    }

    fn outputs(&self) -> Option<Finding> {
        let (count, cause) = self.incidents(IncidentKind::OutputFailure)?;
        let draws = counted(count, "draw");
        finding(
            Check::Outputs,
            false,
            format!("Generated quantities failed in {draws}, and are NaN there: {cause}"),
        )
    }

    fn not_finite(&self) -> Option<Finding> {
        let explained = self.outputs().is_some();
        let spoilt = self.rows.iter().filter(|row| !row.statistics.mean.is_finite());
        let spoilt = spoilt.filter(|row| row.is_parameter || !explained);
        let names: Vec<String> = spoilt.clone().map(|row| row.name.clone()).collect();
        let grave = spoilt.map(|row| row.is_parameter).max()?;
        finding(
            Check::NotFinite,
            grave,
            format!("Some draws of {} are NaN or infinite.", listed(&names)),
        )
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_verdict(f, &self.message, &self.findings)?;
        self.advice.iter().try_for_each(|advice| writeln!(f, "{}", wrapped("  > ", advice)))
    }
}
