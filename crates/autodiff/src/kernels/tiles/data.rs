//! A loop's columns of data, laid out in the order in which they are read.

use super::BLOCK;

/// For each tile in turn, its rows of each column. Those that are all zero share one place, which
/// stays in the cache: half of a triangular matrix, and most of a basis of splines.
#[derive(Debug)]
pub struct Data {
    numbers: Vec<f64>,
    /// Where the zeros start, at a cache line.
    zeros: usize,
    starts: Vec<usize>,
    height: usize,
}

impl Data {
    /// With room for so many parts, each of `height` rows.
    pub fn new(height: usize, parts: usize) -> Self {
        let mut numbers: Vec<f64> = Vec::with_capacity((parts + 1) * height + 2 * BLOCK);
        let zeros = numbers.as_ptr().align_offset(64).min(BLOCK);
        numbers.resize(zeros + height, 0.0);
        Self { numbers, zeros, starts: Vec::with_capacity(parts), height }
    }

    /// Adds a tile's rows of the next column.
    pub fn push(&mut self, rows: impl Iterator<Item = f64>) {
        let start = self.numbers.len();
        self.numbers.extend(rows);
        assert_eq!(self.numbers.len(), start + self.height);
        let is_zero = self.numbers[start..].iter().all(|x| x.to_bits() == 0);
        self.numbers.truncate(if is_zero { start } else { start + self.height });
        self.starts.push(if is_zero { self.zeros } else { start });
    }

    /// Leaves room for a kernel to read on after the last part.
    pub(super) fn padded(mut self) -> Self {
        self.numbers.extend([0.0; BLOCK]);
        self
    }

    /// Whether there are so many parts of this height.
    pub(super) fn has(&self, parts: usize, height: usize) -> bool {
        (self.starts.len(), self.height) == (parts, height)
    }

    #[inline(always)]
    pub(super) fn part(&self, number: usize) -> *const f64 {
        self.numbers.as_ptr().wrapping_add(self.starts[number])
    }
}
