//! How much of a chain's files is intact, after a kill, a full disk or a power cut.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_inference::{ChainReport, Statistics};

use super::binary::{self, StoredDraw};
use super::cmdstan;
use super::lines::Lines;
use crate::folder::manifest::Manifest;
use crate::folder::{binary_file, csv_file, damaged};

/// The undamaged part of one chain's files.
#[derive(Debug, Default)]
pub(crate) struct Scan {
    /// How many whole records the binary file has, in unbroken order.
    pub records: usize,
    /// The last of those.
    pub last: Option<StoredDraw>,
    /// The chain's counts up to there, as far as kept draws can tell them.
    pub estimate: ChainReport,
    /// Its leapfrog steps, likewise.
    pub steps: u64,
    /// The CSV file, unless it ends before the end of warmup.
    pub csv: Option<CsvScan>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CsvScan {
    /// How many whole rows follow warmup.
    pub rows: usize,
    /// Where the comments that state the lengths start.
    pub(super) lengths_at: u64,
    /// Where the last row that also has a record ends.
    pub(super) end: u64,
}

impl Scan {
    pub fn rows(&self) -> usize {
        self.csv.map_or(0, |csv| csv.rows)
    }

    pub fn new(
        folder: &Path,
        manifest: &Manifest,
        chain: usize,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        let mut scan = Self::default();
        scan.estimate.chain = chain;
        let (binary, csv) = (folder.join(binary_file(chain)), folder.join(csv_file(chain)));
        if binary.exists() {
            scan.read_records(&binary, manifest, cancel)?;
        }
        if csv.exists() {
            scan.csv = scan.read_rows(&csv, manifest, cancel)?;
        }
        Ok(scan)
    }

    fn read_records(
        &mut self,
        path: &Path,
        manifest: &Manifest,
        cancel: &AtomicBool,
    ) -> Result<(), Error> {
        let thin = manifest.settings.thin;
        let reader = binary::Reader::open(path, manifest.variables.dimension())?;
        if reader.has_extra() {
            return Err(damaged(path, "its records hold more than this hmcc could add to them"));
        }
        let Self { records, last, estimate, steps, .. } = self;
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

    fn read_rows(
        &self,
        path: &Path,
        manifest: &Manifest,
        cancel: &AtomicBool,
    ) -> Result<Option<CsvScan>, Error> {
        let layout = &manifest.variables;
        let mut lines = Lines::open(path)?;
        if !lines.advance_to(cmdstan::LENGTHS_START)? {
            return Ok(None);
        }
        let lengths_at = lines.end - lines.line.len() as u64;
        let blank = cmdstan::Lengths { warmup: 0, draws: 0 }.comments();
        let has_settings = lines.advance()?
            && lines.end - lengths_at == blank.len() as u64
            && lines.advance_to(cmdstan::ALGORITHM_START)?;
        // Stored runs of a model without parameters may say so, and then have no adaptation.
        let is_fixed = lines.line.ends_with(b"fixed_param\n");
        let head_is_whole = has_settings
            && lines.advance_to(Statistics::NAMES[0])?
            && match layout.dimension() {
                0 => is_fixed || lines.advance_to(cmdstan::NO_PARAMETERS)?,
                _ => lines.advance_to(cmdstan::METRIC_FOLLOWS)? && lines.advance()?,
            };
        if !head_is_whole {
            return Ok(None);
        }
        let cells = Statistics::NAMES.len() + layout.kept().len();
        let mut csv = CsvScan { rows: 0, lengths_at, end: lines.end };
        while lines.advance()? && lines.cells() == cells {
            Error::unless_cancelled(cancel)?;
            csv.rows += 1;
            if csv.rows <= self.records {
                csv.end = lines.end;
            }
        }
        Ok(Some(csv))
    }
}
