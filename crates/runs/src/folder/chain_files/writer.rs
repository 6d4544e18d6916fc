//! Streams one chain into its two files.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hmcc_common::error::Error;
use hmcc_inference::{Adaptation, Draw, Progress, Statistics};

use super::cmdstan::{self, Lengths};
use super::scan::Scan;
use super::{binary, csv};
use crate::folder::checkpoint::Seconds;
use crate::folder::manifest::Manifest;
use crate::folder::{binary_file, csv_file, file_options};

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
    /// Opens the file for appending, and makes it if need be.
    fn open(&self) -> io::Result<File> {
        File::options().append(true).open(&self.path).or_else(|_| {
            let folder = self.path.parent().expect("a run's file is in its folder");
            file_options(folder).create(true).append(true).open(&self.path)
        })
    }

    fn flush(&mut self) -> Result<(), Error> {
        let written = self.open().and_then(|mut file| file.write_all(&self.waiting));
        // After a failure, a second attempt would repeat whatever part did get through.
        self.waiting.clear();
        written.map_err(Error::file("write", &self.path))
    }

    /// Keeps the first bytes of the file. If there are any, they hold the head that was waiting.
    fn keep(&mut self, bytes: u64) -> Result<(), Error> {
        if bytes > 0 {
            self.waiting.clear();
        }
        let file = self.open().and_then(|_| File::options().write(true).open(&self.path));
        file.and_then(|file| file.set_len(bytes)).map_err(Error::file("write", &self.path))
    }
}

pub(crate) struct ChainWriter<'a> {
    manifest: &'a Manifest,
    csv: Spool,
    binary: Spool,
    /// The transitions that the files cover.
    made: Lengths,
    /// Where the CSV file states those.
    lengths_at: u64,
    flushed: Instant,
    failed: bool,
}

impl<'a> ChainWriter<'a> {
    /// `names` are the model's columns that the rows will have. No file is touched yet.
    pub fn new(folder: &Path, manifest: &'a Manifest, chain: usize, names: &[&str]) -> Self {
        let made = Lengths { warmup: 0, draws: 0 };
        let header = [&Statistics::NAMES[..], names].concat().join(",");
        let text = cmdstan::preamble(manifest, chain, made) + &header + "\n";
        let lengths_at = text.find(cmdstan::LENGTHS_START).expect("the preamble has them") as u64;
        let waiting = binary::header(manifest.variables.dimension());
        Self {
            manifest,
            csv: Spool { path: folder.join(csv_file(chain)), waiting: text.into_bytes() },
            binary: Spool { path: folder.join(binary_file(chain)), waiting },
            made,
            lengths_at,
            flushed: Instant::now(),
            failed: false,
        }
    }

    /// Truncates the files to their intact part, and goes on from there. The CSV file is left with no
    /// more draws than the binary one.
    pub fn reopen(&mut self, scan: &Scan, adaptation: &Adaptation) -> Result<(), Error> {
        self.made = Lengths { warmup: adaptation.warmup, draws: scan.estimate.draws };
        self.binary.keep(binary::length(self.manifest.variables.dimension(), scan.records))?;
        self.csv.keep(scan.csv.map_or(0, |csv| csv.end))?;
        let Some(csv) = scan.csv else { return self.adapted(adaptation) };
        self.lengths_at = csv.lengths_at;
        self.declare(adaptation.warmup, self.manifest.settings.draws)
    }

    pub fn progress(&mut self, progress: Progress) {
        let made = if progress.warmup { &mut self.made.warmup } else { &mut self.made.draws };
        *made = progress.done.max(*made);
    }

    /// How many transitions after warmup the files cover.
    pub fn draws(&self) -> usize {
        self.made.draws
    }

    pub fn adapted(&mut self, adaptation: &Adaptation) -> Result<(), Error> {
        cmdstan::push_adaptation(&mut self.csv.waiting, adaptation);
        self.flush()?;
        self.declare(adaptation.warmup, self.manifest.settings.draws)
    }

    pub fn push<'r>(
        &mut self,
        draw: &Draw,
        outputs: impl Iterator<Item = &'r [f64]>,
    ) -> Result<(), Error> {
        if !draw.warmup {
            binary::push_record(&mut self.binary.waiting, draw);
        }
        self.push_row(draw.statistics.values(), outputs)
    }

    /// Adds to the CSV file alone.
    pub fn push_row<'r>(
        &mut self,
        statistics: [f64; Statistics::NAMES.len()],
        outputs: impl Iterator<Item = &'r [f64]>,
    ) -> Result<(), Error> {
        csv::push_row(
            &mut self.csv.waiting,
            [&statistics[..]].into_iter().chain(outputs.map(|part| part as &[f64])),
        );
        let is_full = self.csv.waiting.len().max(self.binary.waiting.len()) >= FULL;
        if is_full || self.flushed.elapsed() >= STALE { self.flush() } else { Ok(()) }
    }

    /// Completes the files, so that they are sound however few draws they hold.
    pub fn finish(&mut self, seconds: Seconds) -> Result<(), Error> {
        if self.failed {
            return Ok(());
        }
        self.csv.waiting.extend(cmdstan::timing(seconds.warmup, seconds.sampling).bytes());
        self.flush()?;
        self.declare(self.made.warmup, self.made.draws)
    }

    /// The binary file goes first, so that it never has fewer draws than the CSV file.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.flushed = Instant::now();
        self.binary.flush().and_then(|()| self.csv.flush()).inspect_err(|_| self.failed = true)
    }

    /// States these numbers of transitions in the comments above the header.
    fn declare(&self, warmup: usize, draws: usize) -> Result<(), Error> {
        let comments = Lengths::new(self.manifest, warmup, draws).comments();
        let written = File::options().write(true).open(&self.csv.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.lengths_at))?;
            file.write_all(comments.as_bytes())
        });
        written.map_err(Error::file("write", &self.csv.path))
    }
}
