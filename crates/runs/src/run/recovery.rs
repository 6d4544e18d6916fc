//! Finding where a stored run can go on from. Nothing here changes its folder.
//!
//! A chain goes on from the checkpoint, and makes again without writing them the draws that are
//! stored past it. If its files have lost draws that the checkpoint covers, it starts again from
//! the end of warmup. Where neither can be done, its last stored draw is a sound start, though
//! not always to the last bit.

use std::fmt::Display;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_inference::{Adaptation, ChainState, Discard, Gradients, Report, Settings};

use crate::folder::chain_files::scan::Scan;
use crate::folder::checkpoint::Checkpoint;
use crate::folder::stored::StoredRun;
use crate::sampling::Targets;
use crate::sampling::incident::Incidents;

/// Where the chains of a run go on from, after its warmup.
#[derive(Debug)]
pub(super) struct Recovery {
    pub adaptation: Adaptation,
    pub checkpoint: Checkpoint,
    /// The report of an interval that ends at the checkpoint.
    pub report: Report,
    pub scans: Vec<Scan>,
}

/// The search for each chain's state.
pub(super) struct Search<'a> {
    pub stored: &'a StoredRun,
    pub targets: Targets<'a>,
    pub settings: &'a Settings,
    /// How the build differs from the one that began the run, if it is known to.
    pub changed: Option<String>,
    pub cancel: &'a AtomicBool,
}

impl Search<'_> {
    pub fn recover(
        mut self,
        mut adaptation: Adaptation,
        checkpoint: Option<Checkpoint>,
        scans: Vec<Scan>,
    ) -> Result<Recovery, Error> {
        // Each later resume comes to the same adaptation, so the stored one stays as the first draws had it.
        if self.targets.has_outgrown(&adaptation) {
            let (settings, mut sinks) = self.idle();
            let fresh = self.targets.sample(&settings, &mut sinks)?.adaptation;
            adaptation = Adaptation { warmup: adaptation.warmup, ..fresh.ok_or(Error::Cancelled)? };
        }
        // A run with no checkpoint is older than this sampler, which may not repeat its draws.
        let can_repeat = checkpoint.is_some() && self.changed.is_none();
        let mut old = checkpoint.unwrap_or_default();
        if old.incidents.len() != scans.len() || self.restore(&adaptation, &old.chains).is_err() {
            old.chains.clear();
        }
        let mut new = Checkpoint { seconds: old.seconds, breaks: old.breaks, ..Default::default() };
        if let Some(outcome) = &self.stored.outcome {
            new.seconds.sampling = outcome.seconds - new.seconds.warmup;
        }
        self.changed.iter().for_each(|why| new.note_break(why.clone()));

        let mut warmed = None;
        for (index, scan) in scans.iter().enumerate() {
            let chain = self.settings.first_chain + index;
            if scan.csv.is_none() && self.stored.manifest.saves_warmup() {
                return self
                    .refuse(format!("the CSV file of chain {chain} has lost warmup's draws"));
            }
            let is_stored = |state: &&ChainState| {
                state.report.draws.div_ceil(self.settings.thin) <= scan.records
            };
            let mut found = (old.chains.get(index).filter(is_stored))
                .map(|state| (state.clone(), old.incidents[index].clone()));
            if found.is_none() && (can_repeat || scan.records == 0) {
                let states = match &mut warmed {
                    Some(states) => states,
                    none => none.insert(self.warm_up_again(&adaptation)?),
                };
                found = states.get(index).map(|state| (state.clone(), Incidents::default()));
            }
            if scan.rows() > scan.records && (found.is_none() || self.changed.is_some()) {
                return self.refuse(format!(
                    "the binary file of chain {chain} has lost draws, which this hmcc cannot repeat"
                ));
            }
            if found.is_none() {
                new.note_break("no checkpoint fitted, so it went on from its last draws".into());
            }
            let Some((state, incidents)) = found.or_else(|| self.last_draw(index, scan)) else {
                return self.refuse(format!(
                    "chain {chain} has no draws, and this hmcc cannot repeat its warmup"
                ));
            };
            new.chains.push(state);
            new.incidents.push(incidents);
        }
        let report = match self.restore(&adaptation, &new.chains) {
            Err(Error::Setting(_)) => self.refuse("its adaptation or draws do not fit its model"),
            other => other,
        }?;
        Ok(Recovery { adaptation, checkpoint: new, report, scans })
    }

    fn refuse<T>(&self, why: impl Display) -> Result<T, Error> {
        Err(Error::content(&self.stored.folder, format!("cannot resume: {why}")))
    }

    /// What it takes to run the chains for no draws.
    fn idle(&self) -> (Settings, Vec<Discard>) {
        (Settings { draws: 0, ..self.settings.clone() }, vec![Discard; self.settings.chains])
    }

    /// Tries states on the model.
    fn restore(&mut self, adaptation: &Adaptation, states: &[ChainState]) -> Result<Report, Error> {
        let (settings, mut sinks) = self.idle();
        let report = self.targets.resume(&settings, adaptation, states, &mut sinks)?;
        Error::unless_cancelled(self.cancel).map(|()| report)
    }

    /// The states at the end of warmup, or none if it does not come to the same adaptation.
    fn warm_up_again(&mut self, adaptation: &Adaptation) -> Result<Vec<ChainState>, Error> {
        let (settings, mut sinks) = self.idle();
        let report = self.targets.sample(&settings, &mut sinks)?;
        Error::unless_cancelled(self.cancel)?;
        Ok(if report.adaptation.as_ref() == Some(adaptation) { report.states } else { Vec::new() })
    }

    /// A chain's state at its last stored draw, with the outcome's counts if they end there.
    fn last_draw(&self, index: usize, scan: &Scan) -> Option<(ChainState, Incidents)> {
        let (last, outcome) = (scan.last.clone()?, self.stored.outcome.as_ref());
        let report = (outcome.and_then(|outcome| outcome.chains.get(index)))
            .filter(|report| report.draws.div_ceil(self.settings.thin) == scan.records);
        // An outcome has only the sums of these, which the first chain carries.
        let (gradients, incidents) = match outcome {
            Some(all) if index == 0 => (all.gradients, Incidents::of(&all.incidents)),
            Some(_) => Default::default(),
            None => (Gradients { warmup: 0, sampling: scan.steps }, Incidents::default()),
        };
        let report = report.unwrap_or(&scan.estimate).clone();
        Some((ChainState::at(last.position, last.statistics[0], report, gradients), incidents))
    }
}
