//! Streams one chain into its two files.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hmcc_inference::{Adaptation, Draw, Progress, Statistics};

use super::cmdstan::{self, Lengths};
use super::{Manifest, binary, binary_file, csv, csv_file};
use crate::Error;

/// Draws are written when this many bytes wait, or when they have waited this long.
const FULL: usize = 1 << 16;
const STALE: Duration = Duration::from_millis(500);

/// A file that is open only while it is written, so that a run may have more chains than a
/// process may have open files.
struct Spool {
    path: PathBuf,
    waiting: Vec<u8>,
}

impl Spool {
    fn flush(&mut self) -> Result<(), Error> {
        let file = File::options().create(true).append(true).open(&self.path);
        let written = file.and_then(|mut file| file.write_all(&self.waiting));
        // After a failure, a second attempt would repeat whatever part did get through.
        self.waiting.clear();
        written.map_err(Error::file("write", &self.path))
    }
}

pub(crate) struct ChainWriter<'a> {
    manifest: &'a Manifest,
    chain: usize,
    csv: Spool,
    binary: Spool,
    /// The transitions made so far.
    made: Lengths,
    started: Instant,
    flushed: Instant,
    warmup_seconds: f64,
    /// When sampling began, and when the last draw came.
    sampling: Option<(Instant, Instant)>,
    failed: bool,
}

impl<'a> ChainWriter<'a> {
    /// `names` are the model's columns that the rows will have. No file is touched yet.
    pub fn new(folder: &Path, manifest: &'a Manifest, chain: usize, names: &[&str]) -> Self {
        let made = Lengths { warmup: 0, draws: 0 };
        let header = [&Statistics::NAMES[..], names].concat().join(",");
        let text = cmdstan::preamble(manifest, chain, made) + &header + "\n";
        let waiting = binary::header(manifest.variables.dimension());
        let now = Instant::now();
        Self {
            manifest,
            chain,
            csv: Spool { path: folder.join(csv_file(chain)), waiting: text.into_bytes() },
            binary: Spool { path: folder.join(binary_file(chain)), waiting },
            made,
            started: now,
            flushed: now,
            warmup_seconds: 0.0,
            sampling: None,
            failed: false,
        }
    }

    pub fn progress(&mut self, progress: Progress) {
        if progress.warmup {
            self.made.warmup = progress.done;
            if progress.done == progress.planned {
                self.warmup_seconds = self.started.elapsed().as_secs_f64();
            }
        } else {
            self.made.draws = progress.done;
        }
    }

    pub fn adapted(&mut self, adaptation: &Adaptation) -> Result<(), Error> {
        self.sampling = Some((Instant::now(), Instant::now()));
        if self.manifest.variables.dimension() > 0 {
            cmdstan::push_adaptation(&mut self.csv.waiting, adaptation);
        }
        self.flush()?;
        self.declare(adaptation.warmup, self.manifest.settings.draws)
    }

    pub fn push<'r>(
        &mut self,
        draw: &Draw,
        outputs: impl Iterator<Item = &'r f64>,
    ) -> Result<(), Error> {
        csv::push_row(
            &mut self.csv.waiting,
            draw.statistics.values().into_iter().chain(outputs.copied()),
        );
        let now = Instant::now();
        if let Some((_, last)) = &mut self.sampling {
            *last = now;
            binary::push_record(&mut self.binary.waiting, draw);
        }
        // A chain that ends while others run must not leave its last draws waiting for them.
        let settings = &self.manifest.settings;
        let is_last = !draw.warmup && settings.draws - self.made.draws <= settings.thin;
        let is_full = self.csv.waiting.len().max(self.binary.waiting.len()) >= FULL;
        if is_last || is_full || now - self.flushed >= STALE { self.flush() } else { Ok(()) }
    }

    /// Completes the files, so that they are sound however few draws they hold.
    pub fn finish(&mut self) -> Result<(), Error> {
        if self.failed {
            return Ok(());
        }
        let sampling = self.sampling.map_or(0.0, |(first, last)| (last - first).as_secs_f64());
        self.csv.waiting.extend(cmdstan::timing(self.warmup_seconds, sampling).bytes());
        self.flush()?;
        self.declare(self.made.warmup, self.made.draws)
    }

    /// The binary file goes first, so that it never has fewer draws than the CSV file.
    fn flush(&mut self) -> Result<(), Error> {
        self.flushed = Instant::now();
        self.binary.flush().and_then(|()| self.csv.flush()).inspect_err(|_| self.failed = true)
    }

    /// Writes the comments above the header again, with these numbers of transitions.
    fn declare(&self, warmup: usize, draws: usize) -> Result<(), Error> {
        let lengths = Lengths::new(self.manifest, warmup, draws);
        let preamble = cmdstan::preamble(self.manifest, self.chain, lengths);
        let file = File::options().write(true).open(&self.csv.path);
        let written = file.and_then(|mut file| file.write_all(preamble.as_bytes()));
        written.map_err(Error::file("write", &self.csv.path))
    }
}
