//! Drives the chains: warmup or the reopening of their files, and then checkpoint intervals.

use std::mem::take;
use std::path::Path;
use std::time::{Duration, Instant};

use hmcc_common::error::Error;
use hmcc_inference::{Adaptation, Progress, Report, Settings, Sink};

use super::pace::{Pace, describing};
use super::recovery::Recovery;
use super::sink::{ChainSink, Shared};
use super::until::Judgement;
use super::{Fit, Run, Start, extension};
use crate::draws::Draws;
use crate::folder;
use crate::folder::chain_files::writer::ChainWriter;
use crate::folder::checkpoint::Checkpoint;
use crate::folder::manifest::{Ending, Manifest, Outcome};
use crate::folder::stored::{InMemory, StoredRun};
use crate::sampling::Targets;
use crate::sampling::incident::Incidents;
use crate::summary::rows::Row;
use crate::summary::{Background, Summary, SummaryOptions};

/// Intervals that end sooner than this after a checkpoint get none of their own.
const BETWEEN_CHECKPOINTS: Duration = Duration::from_millis(200);

pub(super) struct Runner<'a> {
    run: &'a Run<'a>,
    shared: &'a Shared<'a>,
    targets: Targets<'a>,
    sinks: Vec<ChainSink<'a>>,
    /// The names of the watched columns.
    names: Vec<String>,
    /// The manifest as it stands in the folder. Its draws grow while the run goes on by itself.
    plan: Manifest,
    checkpoint: Checkpoint,
    /// The counts so far, which go past the checkpoint's in an interval that is cut short.
    report: Report,
    notes: Vec<String>,
    /// The rows of the summary on which the run stopped.
    rows: Option<Vec<Row>>,
    clock: Instant,
}

impl<'a> Runner<'a> {
    pub fn new(run: &'a Run<'a>, shared: &'a Shared<'a>) -> Result<Self, Error> {
        let (clock, columns) = (Instant::now(), run.model.columns());
        let mut runner = Self {
            run,
            shared,
            targets: Targets::new(
                &run.model,
                &run.structure,
                run.manifest.settings.chains,
                shared.stop,
            ),
            sinks: shared.sinks(&columns),
            names: shared.selection.watched.of(&columns).cloned().collect(),
            plan: run.manifest.clone(),
            checkpoint: Checkpoint::default(),
            report: Report::default(),
            notes: Vec::new(),
            rows: None,
            clock,
        };
        match &run.start {
            Start::Sampling(recovery) => runner.reopen(recovery)?,
            Start::Warmup(why) => runner.checkpoint.breaks.extend(why.clone()),
            Start::New(_) | Start::Finished(_) => {}
        }
        Ok(runner)
    }

    /// Each step leaves a folder that can be resumed, should the process be killed there.
    fn reopen(&mut self, recovery: &Recovery) -> Result<(), Error> {
        let Recovery { adaptation, checkpoint, report, scans } = recovery;
        (self.checkpoint, self.report) = (checkpoint.clone(), report.clone());
        let folder = self.run.folder().expect("only a run in a folder is resumed");
        checkpoint.write(folder)?;
        folder::write_plan(folder, &self.plan)?;
        folder::write_config(folder, &self.plan, adaptation.warmup, self.plan.settings.draws)?;
        let stored = StoredRun::new(folder, self.plan.clone(), None);
        for ((sink, chain), scan) in self.sinks.iter_mut().zip(stored.chains()).zip(scans) {
            sink.reopen(chain, scan, adaptation, self.shared.stop)?;
        }
        for (sink, chain) in self.sinks.iter_mut().zip(&report.chains) {
            sink.progress(Progress { warmup: false, done: chain.draws, planned: sink.planned });
        }
        let (watched, threads) = (&self.shared.selection.watched, self.plan.settings.threads);
        let (_, chains) = stored.read(watched, threads, self.shared.stop)?;
        self.sinks.iter_mut().zip(chains).for_each(|(sink, draws)| sink.draws = draws);
        Ok(())
    }

    /// Samples to the end. [`Error::Cancelled`] says that the flag came first.
    pub fn sample(&mut self) -> Result<Ending, Error> {
        let adaptation = match self.report.adaptation.clone() {
            Some(adaptation) => adaptation,
            None => self.warm_up()?,
        };
        let mut pace = Pace::new(self.run.deadline);
        loop {
            if !self.sample_planned(&adaptation, &mut pace)? {
                return Ok(Ending::TimeLimit);
            }
            if self.plan.until.is_none() && self.plan.most_draws.is_none() {
                return Ok(Ending::Draws);
            }
            let summary = self.summary()?;
            if let Some(ending) = self.judge(&summary) {
                self.rows = Some(summary.rows);
                return Ok(ending);
            }
            self.write(|folder| folder::write_plan(folder, &self.plan))?;
        }
    }

    /// Plans more draws, or says why the run ends here.
    fn judge(&mut self, summary: &Summary) -> Option<Ending> {
        let draws = &mut self.plan.settings.draws;
        match self.plan.until.map(|until| until.judge(summary, *draws)) {
            Some(Judgement::Reached) => return Some(Ending::Ess),
            Some(Judgement::GoOn(more)) => *draws = more,
            Some(Judgement::OutOfReach(why)) => {
                self.notes.push(why);
                return Some(Ending::EssOutOfReach);
            }
            None => {
                match self.plan.most_draws.and_then(|most| extension::next(summary, *draws, most)) {
                    Some(more) => *draws = more,
                    None => return Some(Ending::Draws),
                }
            }
        }
        None
    }

    fn warm_up(&mut self) -> Result<Adaptation, Error> {
        let settings = Settings { draws: 0, ..self.plan.settings.clone() };
        self.report = self.targets.sample(&settings, &mut self.sinks)?;
        self.checkpoint.seconds.warmup = self.lap().as_secs_f64();
        self.checkpoint.incidents = vec![Incidents::default(); settings.chains];
        let adaptation = self.report.adaptation.clone().filter(|_| !self.report.cancelled);
        let adaptation = adaptation.ok_or(Error::Cancelled)?;
        self.write(|folder| folder::write_adaptation(folder, &self.plan, &adaptation))?;
        self.save()?;
        Ok(adaptation)
    }

    /// Makes the planned draws, and says whether there was time for all.
    fn sample_planned(&mut self, adaptation: &Adaptation, pace: &mut Pace) -> Result<bool, Error> {
        let planned = self.plan.settings.draws;
        self.sinks.iter_mut().for_each(|sink| sink.planned = planned);
        let mut saved = Instant::now();
        loop {
            let made = self.report.chains.iter().map(|chain| chain.draws).min().unwrap_or(planned);
            let Some(more) = pace.next().filter(|_| made < planned) else {
                return self.save().map(|()| made >= planned);
            };
            let (draws, started) = (planned.min(made.saturating_add(more)), Instant::now());
            self.sample_interval(adaptation, draws)?;
            pace.made(draws - made, started.elapsed());
            if draws < planned && saved.elapsed() >= BETWEEN_CHECKPOINTS {
                self.save()?;
                saved = Instant::now();
            }
        }
    }

    /// Goes on until each chain has made `draws` transitions after warmup.
    fn sample_interval(&mut self, adaptation: &Adaptation, draws: usize) -> Result<(), Error> {
        let settings = Settings { draws, ..self.plan.settings.clone() };
        let (states, sinks) = (&self.report.states, &mut self.sinks);
        let report = self.targets.resume(&settings, adaptation, states, sinks);
        let failures = self.sinks.iter_mut().map(|sink| take(&mut sink.failures));
        let count = || self.targets.count_incidents(failures, &mut self.checkpoint.incidents);
        let counted = describing(self.shared.stop, count);
        if self.sinks.iter().any(ChainSink::has_departed) {
            self.checkpoint.note_break("a draw that was made again came out otherwise".to_owned());
        }
        self.report = report?;
        counted?;
        if self.report.cancelled { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Writes the draws so far, and then the checkpoint that covers them.
    fn save(&mut self) -> Result<(), Error> {
        self.sinks.iter_mut().flat_map(|sink| &mut sink.writer).try_for_each(ChainWriter::flush)?;
        self.checkpoint.seconds.sampling += self.lap().as_secs_f64();
        self.checkpoint.chains = self.report.states.clone();
        self.write(|folder| self.checkpoint.write(folder))
    }

    /// Writes in the run's folder, if it has one.
    fn write(&self, write: impl FnOnce(&Path) -> Result<(), Error>) -> Result<(), Error> {
        self.run.folder().map_or(Ok(()), write)
    }

    fn lap(&mut self) -> Duration {
        std::mem::replace(&mut self.clock, Instant::now()).elapsed()
    }

    /// Takes the watched columns from the sinks.
    fn draws(&mut self, finished: bool) -> Draws {
        let chains = self.sinks.iter_mut().map(|sink| take(&mut sink.draws)).collect();
        Draws::new(self.names.clone(), chains, finished)
    }

    /// What the verdict on the draws so far goes by.
    fn counts(&self) -> Outcome {
        Outcome {
            finished: true,
            gradients: self.report.gradients,
            incidents: Incidents::merged(&self.checkpoint.incidents),
            unsettled: self.targets.unsettled(&self.report),
            chains: self.report.chains.clone(),
            ..Outcome::default()
        }
    }

    fn summary(&mut self) -> Result<Summary, Error> {
        let draws = self.draws(true);
        let options = SummaryOptions { threads: self.plan.settings.threads, ..Default::default() };
        let counts = self.counts();
        let background = Background::new(&self.plan, Some(&counts));
        let summary =
            Summary::new(background, &self.shared.selection, &draws, &options, self.shared.stop);
        self.sinks.iter_mut().zip(draws.into_chains()).for_each(|(sink, all)| sink.draws = all);
        summary
    }

    /// Completes the files, also after a failure, and otherwise writes the outcome.
    pub fn close(mut self, ending: Result<Ending, Error>) -> Result<Fit, Error> {
        self.checkpoint.seconds.sampling += self.lap().as_secs_f64();
        let (seconds, breaks) = (self.checkpoint.seconds, take(&mut self.checkpoint.breaks));
        let closed = self.shared.close(&mut self.sinks, seconds);
        let (ending, begun) = (ending?, closed?);
        let broken = breaks.iter().map(|why| {
            format!("The run was resumed, and its draws may differ from an unbroken run's: {why}.")
        });
        let outcome = Outcome {
            finished: !matches!(ending, Ending::TimeLimit | Ending::Interrupted),
            ending: Some(ending),
            seconds: seconds.warmup + seconds.sampling,
            notes: self
                .targets
                .notes(&self.report)
                .into_iter()
                .chain(broken)
                .chain(
                    self.plan
                        .most_draws
                        .and_then(|most| extension::note(self.plan.settings.draws, most)),
                )
                .chain(take(&mut self.notes))
                .collect(),
            divergent_at: describing(self.shared.stop, || self.targets.divergent_at(&self.report))
                .unwrap_or_default(),
            ..self.counts()
        };
        if let Some(folder) = self.run.folder().filter(|_| begun) {
            if let Some(adaptation) = &self.report.adaptation {
                let writers = self.sinks.iter().flat_map(|sink| &sink.writer);
                let draws = writers.map(ChainWriter::draws).min().unwrap_or(0);
                folder::write_config(folder, &self.plan, adaptation.warmup, draws)?;
            }
            folder::write_outcome(folder, &outcome)?;
        }
        let draws = self.draws(outcome.finished);
        let stored = match (self.run.folder(), &self.run.start) {
            (Some(folder), _) => StoredRun::new(folder, self.plan, Some(outcome)),
            (None, &Start::New(inputs)) => {
                let chains = self.sinks.into_iter().map(|sink| sink.in_memory).collect();
                let (inputs, adaptation) = (inputs.clone(), self.report.adaptation);
                StoredRun::from_memory(InMemory { inputs, adaptation, chains }, self.plan, outcome)
            }
            (None, _) => unreachable!("only a run in a folder is resumed"),
        };
        Ok(Fit {
            stored,
            is_stored: begun,
            selection: self.shared.selection.clone(),
            draws,
            rows: self.rows,
        })
    }
}
