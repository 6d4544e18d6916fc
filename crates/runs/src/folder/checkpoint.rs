//! `checkpoint.json`: the state of every chain at the last checkpoint.

use std::path::Path;

use hmcc_common::error::Error;
use hmcc_inference::ChainState;
use serde::{Deserialize, Serialize};

use super::{CHECKPOINT, read_json, write_whole};
use crate::sampling::incident::Incidents;

/// What a resumed run needs beside the adaptation. It is written after the draws that it covers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Checkpoint {
    pub chains: Vec<ChainState>,
    /// For each chain.
    pub incidents: Vec<Incidents>,
    pub seconds: Seconds,
    /// Why the draws may not be those of an unbroken run.
    pub breaks: Vec<String>,
}

/// Time on the clock.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Seconds {
    pub warmup: f64,
    pub sampling: f64,
}

impl Checkpoint {
    /// One that cannot be read, as after a power cut, is empty: all of it can be made again.
    pub fn read(folder: &Path) -> Option<Self> {
        let path = folder.join(CHECKPOINT);
        path.exists().then(|| read_json(&path).unwrap_or_default())
    }

    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        write_whole(folder, CHECKPOINT, serde_json::to_string(self))
    }

    pub fn note_break(&mut self, why: String) {
        if !self.breaks.contains(&why) {
            self.breaks.push(why);
        }
    }
}
