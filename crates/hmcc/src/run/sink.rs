//! What becomes of each draw, on its chain's thread: outputs, files, and the summary's columns.

use std::sync::{Mutex, OnceLock};

use hmcc_compiler::{OutputError, RejectionKind, Workspace};
use hmcc_inference::{Adaptation, Draw, Fault, Progress, Sink};

use super::Run;
use crate::folder::{self, ChainWriter};
use crate::layout::Columns;
use crate::sampling::{Example, Tally};
use crate::summary::{ChainDraws, Selection};
use crate::{Error, IncidentKind};

/// What the chains of a run have in common.
pub(super) struct Shared<'a> {
    run: &'a Run<'a>,
    selection: &'a Selection,
    kept: Columns,
    progress: &'a (dyn Fn(usize, Progress) + Sync),
    /// Whether the folder could be begun, once that has been tried.
    begun: OnceLock<bool>,
    /// Why it could not.
    failure: Mutex<Option<Error>>,
}

impl<'a> Shared<'a> {
    pub fn new(
        run: &'a Run,
        selection: &'a Selection,
        progress: &'a (dyn Fn(usize, Progress) + Sync),
    ) -> Self {
        let kept = run.manifest.variables.kept();
        Self { run, selection, kept, progress, begun: OnceLock::new(), failure: Mutex::new(None) }
    }

    pub fn sinks(&'a self, columns: &[String]) -> Vec<ChainSink<'a>> {
        let Run { model, manifest, .. } = self.run;
        let names: Vec<&str> = self.kept.of(columns).map(String::as_str).collect();
        let sink = |chain| ChainSink {
            shared: self,
            chain,
            workspace: model.workspace(),
            row: vec![0.0; model.width()],
            writer: ChainWriter::new(self.run.folder(), manifest, chain, &names),
            draws: ChainDraws::new(manifest, &self.selection.watched, chain),
            failures: Tally::default(),
        };
        manifest.chains().map(sink).collect()
    }

    /// Replaces what the folder held by this run's inputs, the first time that it is called.
    fn begin(&self) -> bool {
        *self.begun.get_or_init(|| {
            let Run { claim, manifest, inputs, .. } = self.run;
            let result =
                claim.clear().and_then(|()| folder::write_inputs(claim.folder(), manifest, inputs));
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
    pub fn close(&self, sinks: &mut [ChainSink]) -> Result<bool, Error> {
        if self.begun.get() != Some(&true) {
            return self.take_failure().map(|()| false);
        }
        sinks.iter_mut().map(|sink| sink.writer.finish()).fold(Ok(()), Result::and).map(|()| true)
    }
}

pub(super) struct ChainSink<'a> {
    shared: &'a Shared<'a>,
    chain: usize,
    workspace: Workspace,
    row: Vec<f64>,
    writer: ChainWriter<'a>,
    draws: ChainDraws,
    failures: Tally,
}

impl ChainSink<'_> {
    /// The watched columns, and the draws whose outputs failed.
    pub fn into_parts(self) -> (ChainDraws, Tally) {
        (self.draws, self.failures)
    }

    fn compute_outputs(&mut self, draw: &Draw) -> Result<(), Error> {
        let stream = [self.chain as u64, draw.iteration as u64];
        if let Err(OutputError { rejection, diagnostic }) =
            self.workspace.outputs(draw.position, stream, &mut self.row)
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
        if self.shared.begin() {
            self.writer.push(draw, self.shared.kept.of(&self.row))?;
        }
        if !draw.warmup {
            let watched = self.shared.selection.watched.of(&self.row);
            self.draws.push(draw.statistics.values().iter().chain(watched))?;
        }
        Ok(())
    }

    fn adapted(&mut self, adaptation: &Adaptation) -> Result<(), Fault> {
        let run = self.shared.run;
        if !self.shared.begin() {
            return Ok(self.shared.take_failure()?);
        }
        if self.chain == run.manifest.settings.first_chain {
            folder::write_adaptation(run.folder(), &run.manifest, adaptation)?;
        }
        Ok(self.writer.adapted(adaptation)?)
    }

    fn progress(&mut self, progress: Progress) {
        self.shared.begin();
        self.writer.progress(progress);
        (self.shared.progress)(self.chain, progress);
    }
}
