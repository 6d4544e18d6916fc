//! The records of `chain-K.bin`: the unconstrained draws, from which the rest can be recomputed.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use hmcc_common::error::Error;
use hmcc_inference::{Draw, Statistics};

use crate::folder::damaged;

const MAGIC: &[u8; 8] = b"hmccdraw";
/// A record starts with the iteration and the sampler's statistics, and ends with the coordinates.
const LEAD: usize = 1 + Statistics::NAMES.len();

/// A kept draw after warmup.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredDraw {
    /// The transition's index, from 0 at the start of warmup.
    pub iteration: usize,
    /// The values of [`Statistics::NAMES`].
    pub statistics: [f64; Statistics::NAMES.len()],
    /// The unconstrained coordinates of the parameters as they are declared.
    pub position: Vec<f64>,
}

pub(super) fn header(dimension: usize) -> Vec<u8> {
    [*MAGIC, ((LEAD + dimension) as u64).to_le_bytes()].concat()
}

/// The bytes of a file with this many records. One that has none starts afresh.
pub(super) fn length(dimension: usize, records: usize) -> u64 {
    if records == 0 { 0 } else { 16 + 8 * (LEAD + dimension) as u64 * records as u64 }
}

pub(super) fn push_record(bytes: &mut Vec<u8>, draw: &Draw) {
    for numbers in [&[draw.iteration as f64], &draw.statistics.values()[..], draw.position] {
        let start = bytes.len();
        bytes.resize(start + size_of_val(numbers), 0);
        for (cell, x) in bytes[start..].as_chunks_mut().0.iter_mut().zip(numbers) {
            *cell = x.to_le_bytes();
        }
    }
}

/// Reads whole records. Later versions may put further numbers before the coordinates; those are
/// skipped.
pub(crate) struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    dimension: usize,
    /// Empty if the file ends within its header.
    record: Vec<[u8; 8]>,
}

impl Reader {
    pub fn open(path: &Path, dimension: usize) -> Result<Self, Error> {
        const MAX_EXTRA: usize = 1000;
        let file = BufReader::new(File::open(path).map_err(Error::file("read", path))?);
        let mut reader = Self { path: path.to_owned(), file, dimension, record: vec![[0; 8]; 2] };
        if !reader.fill()? {
            reader.record.clear();
            return Ok(reader);
        }
        let width = usize::try_from(u64::from_le_bytes(reader.record[1])).unwrap_or(0);
        let least = LEAD + dimension;
        if reader.record[0] != *MAGIC || !(least..least + MAX_EXTRA).contains(&width) {
            return Err(damaged(path, "it does not hold draws of this model"));
        }
        // No memory is taken for a record that the file is too short to hold.
        let bytes = reader.file.get_ref().metadata().map_err(Error::file("read", path))?.len();
        reader.record = vec![[0; 8]; if bytes / 8 < width as u64 { 0 } else { width }];
        Ok(reader)
    }

    /// Whether the records hold numbers that this version does not know.
    pub fn has_extra(&self) -> bool {
        self.record.len() > LEAD + self.dimension
    }

    fn fill(&mut self) -> Result<bool, Error> {
        match self.file.read_exact(self.record.as_flattened_mut()) {
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => Ok(false),
            read => read.map(|()| !self.record.is_empty()).map_err(Error::file("read", &self.path)),
        }
    }

    fn draw(&self) -> StoredDraw {
        let (record, number) = (&self.record, |bytes: &[u8; 8]| f64::from_le_bytes(*bytes));
        StoredDraw {
            iteration: number(&record[0]) as usize,
            statistics: std::array::from_fn(|at| number(&record[1 + at])),
            position: record[record.len() - self.dimension..].iter().map(number).collect(),
        }
    }
}

impl Iterator for Reader {
    type Item = Result<StoredDraw, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.fill().map(|is_whole| is_whole.then(|| self.draw())).transpose()
    }
}
