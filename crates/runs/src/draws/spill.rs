//! The columns of one chain, which arrive by rows and leave by columns.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Mutex;

use hmcc_common::error::Error;
use hmcc_inference::Statistics;

/// How many numbers all the chains of a run hold in memory: 64 MiB.
const IN_MEMORY: usize = 8 << 20;

/// The sampler's statistics, then the output columns. Rows fill a block, and full blocks go to a
/// nameless temporary file, so memory stays bounded. A block is stored in panels of neighbouring
/// columns, each row by row, so that neither a row nor a column is scattered number by number.
#[derive(Debug, Default)]
pub(crate) struct ChainDraws {
    /// The chain's number.
    pub chain: usize,
    width: usize,
    /// How many columns a panel has.
    panel: usize,
    block_rows: usize,
    block: Vec<[u8; 8]>,
    rows: usize,
    spilled_rows: usize,
    spilled: Option<Mutex<File>>,
}

impl ChainDraws {
    /// For one of so many `chains`, which is not expected to have over `most` rows.
    pub fn new(chain: usize, columns: usize, chains: usize, most: usize) -> Self {
        let width = Statistics::NAMES.len() + columns;
        let rows = (IN_MEMORY / chains / width).min(most);
        // A short row stays in the cache anyway, if an odd stride spreads it over the cache's sets.
        Self::with_block(chain, width, (width / 128).clamp(1, 16), rows | 1)
    }

    fn with_block(chain: usize, width: usize, panel: usize, block_rows: usize) -> Self {
        Self { chain, width: width.next_multiple_of(panel), panel, block_rows, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    /// Adds a row, which comes in parts.
    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = &'a [f64]>) -> Result<(), Error> {
        // Until a row has come, the width is only what a manifest claims.
        if self.rows == 0 {
            self.block = vec![[0; 8]; self.width * self.block_rows];
        } else if self.rows - self.spilled_rows == self.block_rows {
            self.spill().map_err(temporary)?;
        }
        let (block, panel, stride) =
            (&mut self.block[..], self.panel, self.panel * self.block_rows);
        let (mut start, mut within) = ((self.rows - self.spilled_rows) * panel, 0);
        for part in row {
            for x in part {
                block[start + within] = x.to_ne_bytes();
                (start, within) =
                    if within + 1 == panel { (start + stride, 0) } else { (start, within + 1) };
            }
        }
        self.rows += 1;
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.spilled {
            Some(file) => file,
            none => none.insert(Mutex::new(tempfile::tempfile()?)),
        };
        let file = file.get_mut().expect("nothing panics with this lock");
        file.seek(SeekFrom::End(0))?;
        file.write_all(self.block.as_flattened())?;
        self.spilled_rows = self.rows;
        Ok(())
    }

    /// Every draw of some neighbouring columns, which take one read of each block.
    pub fn columns(&self, indices: Range<usize>) -> Result<Vec<Vec<f64>>, Error> {
        let mut columns: Vec<_> = indices.clone().map(|_| Vec::with_capacity(self.rows)).collect();
        let (panel, first) = (self.panel, indices.start / self.panel * self.panel);
        // `cells` start with the panel of the first column.
        let mut append = |cells: &[[u8; 8]], rows: usize| {
            for (column, at) in columns.iter_mut().zip(indices.start - first..) {
                let own = &cells[(at - at % panel) * self.block_rows..][..rows * panel];
                let within = at % panel;
                column.extend(own.chunks_exact(panel).map(|row| f64::from_ne_bytes(row[within])));
            }
        };
        if let Some(file) = &self.spilled {
            let width = indices.end.next_multiple_of(panel) - first;
            let mut cells = vec![[0; 8]; width * self.block_rows];
            let mut file = file.lock().expect("nothing panics with this lock");
            for block in 0..self.spilled_rows / self.block_rows {
                let start = 8 * ((block * self.width + first) * self.block_rows) as u64;
                file.seek(SeekFrom::Start(start)).map_err(temporary)?;
                file.read_exact(cells.as_flattened_mut()).map_err(temporary)?;
                append(&cells, self.block_rows);
            }
        }
        if self.rows > 0 {
            append(&self.block[first * self.block_rows..], self.rows - self.spilled_rows);
        }
        Ok(columns)
    }
}

fn temporary(cause: io::Error) -> Error {
    Error::file("use a temporary file in", &std::env::temp_dir())(cause)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_claimed_width_takes_no_memory() {
        let draws = super::ChainDraws::new(1, usize::MAX / 16, 4, 1000);
        assert!(draws.columns(9..10).unwrap()[0].is_empty());
    }

    #[test]
    fn columns_are_the_same_whatever_was_spilled() {
        let cell = |row: usize, column: usize| (100 * column + row) as f64;
        let column = |column| (0..10).map(|row| cell(row, column)).collect::<Vec<_>>();
        for (panel, block_rows) in
            [1, 2, 3].into_iter().flat_map(|n| [1, 3, 5, 10, 11].map(|m| (n, m)))
        {
            let mut draws = super::ChainDraws::with_block(1, 7, panel, block_rows);
            for row in 0..10 {
                draws.push([&[0, 1, 2, 3, 4, 5, 6].map(|column| cell(row, column))[..]]).unwrap();
                assert_eq!(draws.columns(0..1).unwrap()[0].last(), Some(&cell(row, 0)));
            }
            for some in [0..7, 1..2, 2..5, 4..7] {
                assert_eq!(draws.columns(some.clone()).unwrap(), Vec::from_iter(some.map(column)));
            }
        }
    }
}
