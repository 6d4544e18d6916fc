//! How much of a chain's files is whole, after a kill, a full disk or a cut.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use hmcc_inference::{ChainReport, Statistics};

use super::{StoredChain, StoredDraw, binary, binary_file, cmdstan, csv_file, damaged};
use crate::Error;

/// What is left of one chain.
#[derive(Debug, Default)]
pub(crate) struct Remains {
    /// How many whole records the binary file has, in unbroken order.
    pub records: usize,
    /// The last of those.
    pub last: Option<StoredDraw>,
    /// The chain's counts up to there, as far as kept draws can tell them.
    pub estimate: ChainReport,
    /// Its leapfrog steps, likewise.
    pub steps: u64,
    /// The CSV file, unless it ends before its first draw's place.
    pub csv: Option<CsvRemains>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CsvRemains {
    /// How many whole rows follow warmup.
    pub rows: usize,
    /// Where the comments that state the lengths start.
    pub(super) lengths_at: u64,
    /// Where the last row that also has a record ends.
    pub(super) end: u64,
}

impl Remains {
    pub fn rows(&self) -> usize {
        self.csv.map_or(0, |csv| csv.rows)
    }
}

impl StoredChain {
    pub(crate) fn remains(&self, cancel: &AtomicBool) -> Result<Remains, Error> {
        let mut remains = Remains::default();
        let (binary, csv) = (self.path(binary_file), self.path(csv_file));
        if binary.exists() {
            self.survey_records(&binary, &mut remains, cancel)?;
        }
        if csv.exists() {
            remains.csv = self.survey_rows(&csv, remains.records, cancel)?;
        }
        Ok(remains)
    }

    fn survey_records(
        &self,
        path: &Path,
        remains: &mut Remains,
        cancel: &AtomicBool,
    ) -> Result<(), Error> {
        let (manifest, thin) = (&self.part.manifest, self.part.manifest.settings.thin);
        let reader = binary::Reader::open(path, manifest.variables.dimension())?;
        if reader.has_extra() {
            return Err(damaged(path, "its records hold more than this hmcc could add to them"));
        }
        let Remains { records, last, estimate, steps, .. } = remains;
        estimate.chain = self.own;
        for draw in reader {
            Error::unless_cancelled(cancel)?;
            let draw = draw?;
            match last {
                None => estimate.warmup = draw.iteration,
                Some(last) if last.iteration.checked_add(thin) == Some(draw.iteration) => {}
                // A power cut can leave zeros where records should be.
                Some(_) => break,
            }
            // Each kept draw stands for the transitions since the one before it.
            let weight = if *records == 0 { 1 } else { thin };
            let [_, _, _, depth, leapfrog, divergent, _] = draw.statistics;
            estimate.draws = estimate.draws.saturating_add(weight);
            estimate.divergences += weight * usize::from(divergent > 0.0);
            estimate.depth_limited +=
                weight * usize::from(depth >= manifest.settings.max_depth.into());
            *steps = steps.saturating_add((weight as f64 * leapfrog) as u64);
            (*records, *last) = (*records + 1, Some(draw));
        }
        Ok(())
    }

    fn survey_rows(
        &self,
        path: &Path,
        records: usize,
        cancel: &AtomicBool,
    ) -> Result<Option<CsvRemains>, Error> {
        let layout = &self.part.manifest.variables;
        let mut lines = Lines::open(path)?;
        if !lines.advance_to(cmdstan::LENGTHS_START)? {
            return Ok(None);
        }
        let lengths_at = lines.end - lines.line.len() as u64;
        let blank = cmdstan::Lengths { warmup: 0, draws: 0 }.comments();
        let head_is_whole = lines.advance()?
            && lines.end - lengths_at == blank.len() as u64
            && lines.advance_to(Statistics::NAMES[0])?
            && (layout.dimension() == 0
                || lines.advance_to(cmdstan::METRIC_FOLLOWS)? && lines.advance()?);
        if !head_is_whole {
            return Ok(None);
        }
        let commas = Statistics::NAMES.len() + layout.kept().len() - 1;
        let mut csv = CsvRemains { rows: 0, lengths_at, end: lines.end };
        while lines.advance()? && lines.line.iter().filter(|&&byte| byte == b',').count() == commas
        {
            Error::unless_cancelled(cancel)?;
            csv.rows += 1;
            if csv.rows <= records {
                csv.end = lines.end;
            }
        }
        Ok(Some(csv))
    }
}

/// The whole lines of a file, with their places.
struct Lines<'a> {
    path: &'a Path,
    file: BufReader<File>,
    line: Vec<u8>,
    end: u64,
}

impl<'a> Lines<'a> {
    fn open(path: &'a Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(Error::file("read", path))?;
        Ok(Self { path, file: BufReader::with_capacity(1 << 17, file), line: Vec::new(), end: 0 })
    }

    fn advance(&mut self) -> Result<bool, Error> {
        self.line.clear();
        self.file.read_until(b'\n', &mut self.line).map_err(Error::file("read", self.path))?;
        self.end += self.line.len() as u64;
        Ok(self.line.ends_with(b"\n"))
    }

    fn advance_to(&mut self, start: &str) -> Result<bool, Error> {
        while self.advance()? {
            if self.line.starts_with(start.as_bytes()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
