//! What becomes of each draw, on its chain's thread: outputs, files, and the summary's columns.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use hmcc_common::error::Error;
use hmcc_compiler::{Model, OutputError, RejectionKind, Workspace, interruptible};
use hmcc_inference::{Adaptation, Draw, Fault, Progress, Sink};

use super::observer::Observer;
use super::{Run, Start};
use crate::draws::spill::ChainDraws;
use crate::folder;
use crate::folder::chain_files::binary::StoredDraw;
use crate::folder::chain_files::scan::Scan;
use crate::folder::chain_files::writer::ChainWriter;
use crate::folder::checkpoint::Seconds;
use crate::folder::claim::Claim;
use crate::folder::manifest::Manifest;
use crate::folder::stored::chain::StoredChain;
use crate::layout::Columns;
use crate::sampling::incident::{Example, IncidentKind, Tally};
use crate::summary::selection::Selection;

/// What the chains of a run have in common.
pub(super) struct Shared<'a> {
    model: &'a Model,
    manifest: &'a Manifest,
    /// A run in memory has none.
    claim: Option<&'a Claim>,
    start: &'a Start<'a>,
    pub selection: Selection,
    kept: Columns,
    progress: &'a (dyn Fn(usize, Progress) + Sync),
    observer: Option<&'a dyn Observer>,
    /// Raised when the run is cancelled or out of time.
    pub stop: &'a AtomicBool,
    /// Whether the folder could be begun, once that has been tried.
    begun: OnceLock<bool>,
    /// Why it could not.
    failure: Mutex<Option<Error>>,
}

impl<'a> Shared<'a> {
    pub fn new(
        run: &'a Run,
        selection: Selection,
        progress: &'a (dyn Fn(usize, Progress) + Sync),
        stop: &'a AtomicBool,
    ) -> Self {
        let Run { model, manifest, claim, start, .. } = run;
        let kept = manifest.variables.kept();
        let begun = matches!(start, Start::Sampling(_)).then(|| OnceLock::from(true));
        Self {
            model,
            manifest,
            claim: claim.as_ref(),
            start,
            selection,
            kept,
            progress,
            observer: run.observer,
            stop,
            begun: begun.unwrap_or_default(),
            failure: Mutex::new(None),
        }
    }

    pub fn sinks(&'a self, columns: &[String]) -> Vec<ChainSink<'a>> {
        let Self { model, manifest, claim, .. } = self;
        let names: Vec<&str> = self.kept.of(columns).map(String::as_str).collect();
        let sink = |chain| ChainSink {
            shared: self,
            chain,
            workspace: model.workspace(),
            row: vec![0.0; model.width()],
            writer: claim.map(|claim| ChainWriter::new(claim.folder(), manifest, chain, &names)),
            in_memory: Vec::new(),
            draws: manifest.chain_draws(chain, self.selection.watched.len()),
            failures: Tally::default(),
            planned: manifest.settings.draws,
            stored: None,
            departed: false,
        };
        manifest.chains().map(sink).collect()
    }

    /// Makes way for this run's draws in the folder, the first time that it is called.
    fn begin(&self) -> bool {
        *self.begun.get_or_init(|| {
            let Self { claim: Some(claim), manifest, start, .. } = self else { return false };
            let result = match start {
                Start::New(inputs) => {
                    claim.install(|to| folder::write_inputs(to, manifest, inputs))
                }
                _ => folder::start_again(claim.folder(), manifest),
            };
            let mut failure = self.failure.lock().expect("nothing panics with this lock");
            *failure = result.err();
            failure.is_none()
        })
    }

    /// Hands the reason why the folder could not be begun to the first who asks.
    fn take_failure(&self) -> Result<(), Error> {
        self.failure.lock().expect("nothing panics with this lock").take().map_or(Ok(()), Err)
    }

    /// Completes every chain's files, and says whether the folder was ever begun.
    pub fn close(&self, sinks: &mut [ChainSink], seconds: Seconds) -> Result<bool, Error> {
        if self.begun.get() != Some(&true) {
            return self.take_failure().map(|()| false);
        }
        sinks
            .iter_mut()
            .filter_map(|sink| Some(sink.writer.as_mut()?.finish(seconds)))
            .fold(Ok(()), Result::and)
            .map(|()| true)
    }
}

pub(super) struct ChainSink<'a> {
    shared: &'a Shared<'a>,
    chain: usize,
    workspace: Workspace,
    row: Vec<f64>,
    pub writer: Option<ChainWriter<'a>>,
    /// The kept draws, if there is no writer.
    pub in_memory: Vec<StoredDraw>,
    /// The watched columns.
    pub draws: ChainDraws,
    /// The draws whose outputs failed.
    pub failures: Tally,
    /// The transitions after warmup that the run aims at, over all its checkpoint intervals.
    pub planned: usize,
    /// The last draw that the files had when they were reopened. None up to it is written again.
    stored: Option<StoredDraw>,
    departed: bool,
}

impl ChainSink<'_> {
    /// Goes on with a stored chain's files, and makes again the rows that its CSV file has lost.
    pub fn reopen(
        &mut self,
        chain: &StoredChain,
        scan: &Scan,
        adaptation: &Adaptation,
        cancel: &AtomicBool,
    ) -> Result<(), Error> {
        let writer = self.writer.as_mut().expect("only a run in a folder is resumed");
        writer.reopen(scan, adaptation)?;
        self.stored = scan.last.clone();
        if scan.rows() < scan.records {
            for draw in chain.draws()?.skip(scan.rows()) {
                Error::unless_cancelled(cancel)?;
                let StoredDraw { iteration, statistics, position } = draw?;
                let stream = [self.chain as u64, iteration as u64];
                // A failure leaves NaN in the row. It is counted when the draw is made.
                let _ = interruptible(cancel, || {
                    self.workspace.outputs(&position, stream, &mut self.row)
                })?;
                writer.push_row(statistics, self.shared.kept.slices(&self.row))?;
            }
        }
        writer.flush()
    }

    /// Whether the chain came to another point than its last stored draw, on making that again.
    pub fn has_departed(&self) -> bool {
        self.departed
    }

    fn compute_outputs(&mut self, draw: &Draw) -> Result<(), Error> {
        let stream = [self.chain as u64, draw.iteration as u64];
        let outputs = || self.workspace.outputs(draw.position, stream, &mut self.row);
        if let Err(OutputError { rejection, diagnostic }) =
            interruptible(self.shared.stop, outputs)?
        {
            if rejection.kind == RejectionKind::Fatal {
                return Err(Error::fatal(self.workspace.model().program(), &diagnostic));
            }
            if !draw.warmup {
                self.failures
                    .count(IncidentKind::OutputFailure, rejection, || Example::Reason(diagnostic));
            }
        }
        Ok(())
    }
}

impl Sink for ChainSink<'_> {
    fn record(&mut self, draw: &Draw) -> Result<(), Fault> {
        self.compute_outputs(draw)?;
        if let Some(stored) = self.stored.as_ref().filter(|last| draw.iteration <= last.iteration) {
            self.departed |= draw.iteration == stored.iteration && draw.position != stored.position;
            return Ok(());
        }
        self.shared.observer.iter().try_for_each(|one| one.draw(self.chain, draw, &self.row))?;
        match &mut self.writer {
            Some(writer) if self.shared.begin() => {
                writer.push(draw, self.shared.kept.slices(&self.row))?
            }
            None if !draw.warmup => self.in_memory.push(StoredDraw {
                iteration: draw.iteration,
                statistics: draw.statistics.values(),
                position: draw.position.to_vec(),
            }),
            _ => {}
        }
        if !draw.warmup {
            let watched = self.shared.selection.watched.slices(&self.row);
            self.draws.push([&draw.statistics.values()[..]].into_iter().chain(watched))?;
        }
        Ok(())
    }

    fn adapted(&mut self, adaptation: &Adaptation) -> Result<(), Fault> {
        self.shared.observer.iter().try_for_each(|one| one.adapted(self.chain, adaptation))?;
        let Some(writer) = &mut self.writer else { return Ok(()) };
        if !self.shared.begin() {
            return Ok(self.shared.take_failure()?);
        }
        Ok(writer.adapted(adaptation)?)
    }

    fn progress(&mut self, progress: Progress) {
        self.shared.begin();
        self.writer.iter_mut().for_each(|writer| writer.progress(progress));
        let planned = if progress.warmup { progress.planned } else { self.planned };
        (self.shared.progress)(self.chain, Progress { planned, ..progress });
    }
}
