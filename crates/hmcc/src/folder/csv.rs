//! The rows of `chain-K.csv`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::{cmdstan, damaged};
use crate::Error;

/// A dense metric takes a comment for each row, long after the settings.
const MOST_COMMENTS: usize = 200;

/// Appends a line of numbers, each in the fewest digits that read back to the same bits.
pub(crate) fn push_row(text: &mut Vec<u8>, numbers: impl IntoIterator<Item = f64>) {
    let mut digits = zmij::Buffer::new();
    numbers.into_iter().for_each(|x| {
        // Counts, indicators and structural zeros fill many columns, and need no search for digits.
        let digit = x as u8;
        if digit < 10 && f64::from(digit).to_bits() == x.to_bits() {
            text.push(b'0' + digit);
        } else {
            let number = if x.is_nan() { "nan" } else { digits.format(x) }.as_bytes();
            text.extend_from_slice(number.strip_suffix(b".0").unwrap_or(number));
        }
        text.push(b',');
    });
    text.pop_if(|last| *last == b',');
    text.push(b'\n');
}

/// Reads a chain's draws after warmup. A last line without its end was cut off, and is left out.
pub(super) struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    line: String,
    line_number: usize,
    /// The header, which is empty if the file ends before it.
    pub names: Vec<String>,
    /// The first comments that have been passed, which hold the settings.
    pub comments: Vec<String>,
}

impl Reader {
    pub fn open(path: &Path, saves_warmup: bool) -> Result<Self, Error> {
        let file = File::open(path).map_err(Error::file("read", path))?;
        let file = BufReader::with_capacity(1 << 17, file);
        let mut reader = Self {
            path: path.to_owned(),
            file,
            line: String::new(),
            line_number: 0,
            names: Vec::new(),
            comments: Vec::new(),
        };
        if reader.advance_to(is_row)? {
            reader.names = reader.line.trim_end().split(',').map(String::from).collect();
        }
        if saves_warmup {
            reader.skip_warmup()?;
        }
        Ok(reader)
    }

    pub fn skip_warmup(&mut self) -> Result<(), Error> {
        self.advance_to(|line| line.starts_with(cmdstan::WARMUP_ENDS)).map(drop)
    }

    fn advance_to(&mut self, wanted: impl Fn(&str) -> bool) -> Result<bool, Error> {
        loop {
            self.line.clear();
            self.line_number += 1;
            self.file.read_line(&mut self.line).map_err(Error::file("read", &self.path))?;
            if !self.line.ends_with('\n') {
                return Ok(false);
            }
            if wanted(&self.line) {
                return Ok(true);
            }
            if self.line.starts_with('#') && self.comments.len() < MOST_COMMENTS {
                self.comments.push(self.line.clone());
            }
        }
    }

    /// Replaces `numbers` by the `wanted` cells of the next row, and says whether there is one.
    pub fn next(&mut self, wanted: &[bool], numbers: &mut Vec<f64>) -> Result<bool, Error> {
        if !self.advance_to(is_row)? {
            return Ok(false);
        }
        let fault = |why: String| damaged(&self.path, format!("line {} {why}", self.line_number));
        let cells = 1 + self.line.bytes().filter(|&byte| byte == b',').count();
        if cells != wanted.len() {
            return Err(fault(format!("has {cells} cells for {} columns", wanted.len())));
        }
        numbers.clear();
        for (cell, _) in self.line.trim_end().split(',').zip(wanted).filter(|(_, wanted)| **wanted)
        {
            numbers
                .push(cell.parse().map_err(|_| fault(format!("has `{cell:.40}` for a number")))?);
        }
        Ok(true)
    }
}

fn is_row(line: &str) -> bool {
    !line.starts_with('#') && !line.trim_end().is_empty()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    fn line(numbers: &[f64]) -> String {
        let mut text = Vec::new();
        super::push_row(&mut text, numbers.iter().copied());
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn numbers_are_spelled_as_stan_spells_them() {
        let numbers = [3.0, -0.0, 0.1, 2147483647.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        assert_eq!(line(&numbers), "3,-0,0.1,2147483647,inf,-inf,nan\n");
    }

    #[test]
    fn numbers_read_back_to_the_same_bits() {
        let mut rng = hmcc_inference::Stream::seed_from_u64(1);
        let random = (0..20_000).map(|_| f64::from_bits(rng.next_u64()));
        let numbers: Vec<f64> =
            random.chain([5e-324, f64::MAX, -0.0, 1e21, 100.0]).filter(|x| !x.is_nan()).collect();
        for (cell, x) in line(&numbers).trim_end().split(',').zip(&numbers) {
            assert_eq!(cell.parse::<f64>().unwrap().to_bits(), x.to_bits(), "{cell}");
        }
    }
}
