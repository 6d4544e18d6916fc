//! The rows of `chain-K.csv`.

use std::path::Path;

use hmcc_common::error::Error;

use super::cmdstan;
use super::lines::Lines;
use crate::folder::damaged;

/// A dense metric takes a comment for each row, long after the settings.
const MAX_COMMENTS: usize = 200;

/// Appends a line of numbers, each in the fewest digits that read back to the same bits.
pub fn push_row<'a>(text: &mut Vec<u8>, parts: impl IntoIterator<Item = &'a [f64]>) {
    parts.into_iter().for_each(|numbers| push_cells(text, numbers));
    text.pop_if(|last| *last == b',');
    text.push(b'\n');
}

fn push_cells(text: &mut Vec<u8>, numbers: &[f64]) {
    let mut digits = zmij::Buffer::new();
    for &x in numbers {
        // Counts, indicators and structural zeros fill many columns, and need no search for digits.
        let digit = x as u8;
        if digit < 10 && f64::from(digit).to_bits() == x.to_bits() {
            text.push(b'0' + digit);
        } else {
            let number = if x.is_nan() { "nan" } else { digits.format(x) }.as_bytes();
            // R's `fread` takes a whole number beyond the range of an int for a 64-bit int.
            let as_int = number.strip_suffix(b".0").filter(|_| x.abs() <= f64::from(i32::MAX));
            text.extend_from_slice(as_int.unwrap_or(number));
        }
        text.push(b',');
    }
}

/// Reads the whole rows of a file in Stan's layout.
pub struct CsvReader {
    lines: Lines,
    /// The header, which is empty if the file ends before it.
    pub names: Vec<String>,
    /// The first comments that have been passed, which hold the settings.
    pub comments: Vec<String>,
}

impl CsvReader {
    /// Reads up to the header.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut reader =
            Self { lines: Lines::open(path)?, names: Vec::new(), comments: Vec::new() };
        if reader.advance_to_row()? {
            let header = String::from_utf8_lossy(&reader.lines.line);
            reader.names = header.trim_end().split(',').map(String::from).collect();
        }
        Ok(reader)
    }

    /// The value in a comment such as `#   thin = 1 (Default)`.
    pub fn setting(&self, key: &str) -> Option<&str> {
        cmdstan::setting(&self.comments, key)
    }

    /// Whether its settings say that warmup's draws come first.
    pub fn has_warmup(&self) -> bool {
        matches!(self.setting("save_warmup"), Some("1" | "true"))
            && self.setting("algorithm") != Some("fixed_param")
    }

    /// Passes the rows before the end of adaptation.
    pub fn skip_warmup(&mut self) -> Result<(), Error> {
        self.lines.advance_to(cmdstan::WARMUP_ENDS).map(drop)
    }

    fn advance_to_row(&mut self) -> Result<bool, Error> {
        while self.lines.advance()? {
            match self.lines.line.trim_ascii_end() {
                comment @ [b'#', ..] if self.comments.len() < MAX_COMMENTS => {
                    self.comments.push(String::from_utf8_lossy(comment).into_owned());
                }
                [] | [b'#', ..] => {}
                _ => return Ok(true),
            }
        }
        Ok(false)
    }

    /// Replaces `numbers` by the `wanted` cells of the next row, and says whether there is one.
    pub fn next(&mut self, wanted: &[bool], numbers: &mut Vec<f64>) -> Result<bool, Error> {
        if !self.advance_to_row()? {
            return Ok(false);
        }
        let lines = &self.lines;
        let fault = |why: String| damaged(&lines.path, format!("line {} {why}", lines.number));
        if lines.cells() != wanted.len() {
            return Err(fault(format!("has {} cells for {} columns", lines.cells(), wanted.len())));
        }
        let row = lines.line.trim_ascii_end();
        let ends = memchr::memchr_iter(b',', row).chain([row.len()]);
        numbers.clear();
        let mut start = 0;
        for (end, &wanted) in ends.zip(wanted) {
            let cell = &row[std::mem::replace(&mut start, end + 1)..end];
            if wanted {
                numbers.push(fast_float2::parse(cell).map_err(|_| match str::from_utf8(cell) {
                    Ok(cell) => fault(format!("has `{cell:.40}` for a number")),
                    Err(_) => fault("is not text".to_owned()),
                })?);
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    fn line(numbers: &[f64]) -> String {
        let mut text = Vec::new();
        super::push_row(&mut text, [numbers]);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn numbers_are_spelled_as_stan_spells_them() {
        let numbers = [3.0, -0.0, 0.1, 2147483647.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        assert_eq!(line(&numbers), "3,-0,0.1,2147483647,inf,-inf,nan\n");
    }

    #[test]
    fn whole_numbers_that_no_int_holds_look_like_reals() {
        assert_eq!(line(&[2147483648.0, -2147483648.0]), "2147483648.0,-2147483648.0\n");
        for power in 10..25 {
            assert!(line(&[8.0 * 10_f64.powi(power)]).contains(['.', 'e']), "{power}");
        }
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
