//! The columns of one chain, which arrive by rows and leave by columns.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Mutex;

use hmcc_common::error::Error;
use hmcc_inference::Statistics;

/// How many numbers all the chains of a run hold in memory: 64 MiB.
const IN_MEMORY: usize = 8 << 20;

/// The sampler's statistics, then the output columns. Rows fill a block that is stored by
/// columns, and full blocks go to a nameless temporary file, so memory stays bounded.
#[derive(Debug, Default)]
pub(crate) struct ChainDraws {
    /// The chain's number.
    pub chain: usize,
    width: usize,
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
        // An odd stride keeps the cells of a row out of one another's cache sets.
        Self::with_block(chain, width, rows | 1)
    }

    fn with_block(chain: usize, width: usize, block_rows: usize) -> Self {
        Self { chain, width, block_rows, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = &'a f64>) -> Result<(), Error> {
        // Until a row has come, the width is only what a manifest claims.
        if self.rows == 0 {
            self.block = vec![[0; 8]; self.width * self.block_rows];
        } else if self.rows - self.spilled_rows == self.block_rows {
            self.spill().map_err(temporary)?;
        }
        let mut at = self.rows - self.spilled_rows;
        row.into_iter().for_each(|x| {
            self.block[at] = x.to_ne_bytes();
            at += self.block_rows;
        });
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
        let mut append = |cells: &[[u8; 8]], rows: usize| {
            for (column, cells) in columns.iter_mut().zip(cells.chunks(self.block_rows)) {
                column.extend(cells[..rows].iter().map(|&cell| f64::from_ne_bytes(cell)));
            }
        };
        if let Some(file) = &self.spilled {
            let mut cells = vec![[0; 8]; indices.len() * self.block_rows];
            let mut file = file.lock().expect("nothing panics with this lock");
            for block in 0..self.spilled_rows / self.block_rows {
                let start = 8 * ((block * self.width + indices.start) * self.block_rows) as u64;
                file.seek(SeekFrom::Start(start)).map_err(temporary)?;
                file.read_exact(cells.as_flattened_mut()).map_err(temporary)?;
                append(&cells, self.block_rows);
            }
        }
        if self.rows > 0 {
            append(&self.block[indices.start * self.block_rows..], self.rows - self.spilled_rows);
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
        for block_rows in [1, 3, 5, 10, 11] {
            let mut draws = super::ChainDraws::with_block(1, 2, block_rows);
            for row in (0..10).map(f64::from) {
                draws.push(&[row, 100.0 + row]).unwrap();
                assert_eq!(draws.columns(0..1).unwrap()[0].last(), Some(&row));
            }
            let both = [0..10, 100..110].map(|all| all.map(f64::from).collect::<Vec<_>>());
            assert_eq!(draws.columns(0..2).unwrap(), both);
            assert_eq!(draws.columns(1..2).unwrap(), both[1..]);
        }
    }
}
