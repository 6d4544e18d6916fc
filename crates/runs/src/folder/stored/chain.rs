//! Reading one chain of a stored run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hmcc_common::error::Error;
use hmcc_inference::Adaptation;

use super::Job;
use crate::folder::chain_files::binary::{self, StoredDraw};
use crate::folder::{ADAPTATION, binary_file, damaged, read_json};

/// One chain of a [`StoredRun`](super::StoredRun).
#[derive(Clone, Debug)]
pub struct StoredChain {
    /// Its number, which no other chain of the run has. It is the one in its files' names, unless
    /// folders with different seeds repeat those.
    pub number: usize,
    /// Its number in its own folder, which keys its random streams.
    pub(super) own: usize,
    pub(super) job: Arc<Job>,
}

impl StoredChain {
    pub(super) fn new(job: &Arc<Job>, own: usize) -> Self {
        Self { number: own, own, job: job.clone() }
    }

    /// The folder that holds its files.
    pub fn folder(&self) -> &Path {
        &self.job.folder
    }

    /// The seed of its random streams.
    pub fn seed(&self) -> u64 {
        self.job.manifest.settings.seed
    }

    /// The stream from which a draw's generated quantities took their random numbers.
    pub(crate) fn stream(&self, draw: &StoredDraw) -> [u64; 2] {
        [self.own as u64, draw.iteration as u64]
    }

    /// What its warmup settled on, if that ended.
    pub fn adaptation(&self) -> Result<Option<Adaptation>, Error> {
        if let Some(memory) = &self.job.memory {
            return Ok(memory.adaptation.clone());
        }
        let path = self.folder().join(ADAPTATION);
        path.exists().then(|| read_json(&path)).transpose()
    }

    /// Streams its kept draws. In a run that finished, missing draws are an error.
    pub fn draws(
        &self,
    ) -> Result<impl Iterator<Item = Result<StoredDraw, Error>> + Send + use<>, Error> {
        let dimension = self.job.manifest.variables.dimension();
        let (chain, path) = (self.clone(), self.path(binary_file));
        let has_file = self.job.memory.is_none() && self.expects(&path);
        let mut reader = has_file.then(|| binary::Reader::open(&path, dimension)).transpose()?;
        let mut count = 0;
        Ok(std::iter::from_fn(move || {
            if let Some(memory) = &chain.job.memory {
                let draws = &memory.chains[chain.own - chain.job.manifest.settings.first_chain];
                count += 1;
                return draws.get(count - 1).cloned().map(Ok);
            }
            let next = reader.as_mut()?.next();
            if let Some(Ok(_)) = next {
                count += 1;
                return next;
            }
            reader = None;
            next.or_else(|| chain.require_all(&path, count).err().map(Err))
        }))
    }

    pub(super) fn path(&self, file: fn(usize) -> String) -> PathBuf {
        self.folder().join(file(self.own))
    }

    fn finished(&self) -> bool {
        self.job.outcome.as_ref().is_some_and(|outcome| outcome.finished)
    }

    /// Whether a file is there or should be. Only a run that did not finish may lack one.
    pub(super) fn expects(&self, path: &Path) -> bool {
        self.finished() || path.exists()
    }

    /// Refuses a file of a finished run that had only `found` draws.
    pub(super) fn require_all(&self, path: &Path, found: usize) -> Result<(), Error> {
        let expected = self.job.manifest.kept_draws();
        if self.finished() && found != expected {
            let cure = if found < expected { "; `hmcc resume` restores them" } else { "" };
            let why = format!("it has {found} draws, and the run wrote {expected}{cure}");
            return Err(damaged(path, why));
        }
        Ok(())
    }
}
