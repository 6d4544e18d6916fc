//! The whole lines of a file. A last line without its end was cut off, and is left out.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use hmcc_common::error::Error;

pub(super) struct Lines {
    pub path: PathBuf,
    file: BufReader<File>,
    pub line: Vec<u8>,
    /// The line's number, from 1.
    pub number: usize,
    /// Where it ends in the file.
    pub end: u64,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(Error::file("read", path))?;
        let file = BufReader::with_capacity(1 << 17, file);
        Ok(Self { path: path.to_owned(), file, line: Vec::new(), number: 0, end: 0 })
    }

    /// Reads the next line, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool, Error> {
        self.line.clear();
        self.file.read_until(b'\n', &mut self.line).map_err(Error::file("read", &self.path))?;
        self.number += 1;
        self.end += self.line.len() as u64;
        Ok(self.line.ends_with(b"\n"))
    }

    /// Reads up to a line with this start, and says whether there is one.
    pub fn advance_to(&mut self, start: &str) -> Result<bool, Error> {
        while self.advance()? {
            if self.line.starts_with(start.as_bytes()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// How many cells the line has as a row.
    pub fn cells(&self) -> usize {
        1 + bytecount::count(&self.line, b',')
    }
}
