//! The records of `chain-K.bin`: the unconstrained draws, from which the rest can be recomputed.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use hmcc_inference::{Draw, Statistics};

use super::damaged;
use crate::Error;

const MAGIC: &[u8; 8] = b"hmccdraw";
/// A record starts with the iteration and the sampler's statistics, and ends with the coordinates.
const LEAD: usize = 1 + Statistics::NAMES.len();

pub(super) fn header(dimension: usize) -> Vec<u8> {
    [*MAGIC, ((LEAD + dimension) as u64).to_le_bytes()].concat()
}

pub(super) fn push_record(bytes: &mut Vec<u8>, draw: &Draw) {
    for numbers in [&[draw.iteration as f64], &draw.statistics.values()[..], draw.position] {
        bytes.extend(numbers.iter().flat_map(|x| x.to_le_bytes()));
    }
}

/// Calls `visit` with the iteration, the statistics and the coordinates of each whole record.
///
/// Later versions may put further numbers before the coordinates; those are skipped.
pub(super) fn read(
    path: &Path,
    dimension: usize,
    mut visit: impl FnMut(u64, &[f64], &[f64]) -> Result<(), Error>,
) -> Result<(), Error> {
    const MOST_EXTRA: usize = 1000;
    let mut file = BufReader::new(File::open(path).map_err(Error::file("read", path))?);
    let mut fill = |bytes: &mut [u8]| match file.read_exact(bytes) {
        Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => Ok(false),
        other => other.map(|()| true).map_err(Error::file("read", path)),
    };
    let (mut magic, mut width) = ([0; 8], [0; 8]);
    if !(fill(&mut magic)? && fill(&mut width)?) {
        return Ok(());
    }
    let width = usize::try_from(u64::from_le_bytes(width)).unwrap_or(0);
    if magic != *MAGIC || !(LEAD + dimension..LEAD + dimension + MOST_EXTRA).contains(&width) {
        return Err(damaged(path, "it does not hold draws of this model"));
    }
    let mut record = vec![[0; 8]; width];
    while fill(record.as_flattened_mut())? {
        let numbers: Vec<f64> = record.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect();
        visit(numbers[0] as u64, &numbers[1..LEAD], &numbers[width - dimension..])?;
    }
    Ok(())
}
