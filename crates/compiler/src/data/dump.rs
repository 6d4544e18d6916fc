//! Reads the part of R's syntax that `dump()` and `stan_rdump()` write for numbers and arrays.

use super::{Data, DataError, DataValue};

/// A range such as `1:10` is short to write. So a file's ranges may make only this many numbers, and one more
/// for each of its bytes.
const RANGE_NUMBERS: usize = 1_000_000;

type Result<T> = std::result::Result<T, DataError>;

impl Data {
    /// Reads R's dump format, as in `y <- c(1.5, 2)`. `source` is the file's name in messages.
    pub fn from_dump(source: &str, text: &str) -> Result<Self> {
        let mut reader =
            Reader { source, text, rest: text, range_numbers: RANGE_NUMBERS + text.len() };
        let mut data = Self::named(source);
        while !reader.skip().is_empty() {
            let name = reader.name()?;
            if data.contains(name) {
                return reader.fail(format!("`{name:.40}` is given twice"));
            }
            if !(reader.take("<-") || reader.take("=")) {
                return reader.expected("`<-`");
            }
            data.insert(name, reader.value()?);
            reader.take(";");
        }
        Ok(data)
    }
}

struct Reader<'a> {
    source: &'a str,
    text: &'a str,
    rest: &'a str,
    /// How many more numbers ranges may make.
    range_numbers: usize,
}

impl<'a> Reader<'a> {
    /// Passes white space and comments, and returns what is left.
    fn skip(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| !matches!(c, '\n' | '\r')).trim_start();
        }
        self.rest
    }

    fn take(&mut self, symbol: &str) -> bool {
        self.skip().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, symbol: &str) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { self.expected(&format!("`{symbol}`")) }
    }

    fn fail<T>(&self, reason: String) -> Result<T> {
        let passed = &self.text[..self.text.len() - self.rest.len()];
        let line = 1 + passed.matches('\n').count();
        let column = 1 + passed.rsplit('\n').next().unwrap_or_default().chars().count();
        Err(DataError::File { file: self.source.into(), line, column, reason })
    }

    fn expected<T>(&mut self, wanted: &str) -> Result<T> {
        let found = match (self.word(), self.rest.chars().next()) {
            (_, None) => "nothing more".to_owned(),
            ("", Some(symbol)) => format!("`{}`", symbol.escape_debug()),
            (word, _) => format!("`{word:.40}`"),
        };
        self.fail(format!("this is not R's dump format: expected {wanted}, but found {found}"))
    }

    /// The name or the number that comes next, which is not passed.
    fn word(&mut self) -> &'a str {
        let (rest, mut last) = (self.skip(), ' ');
        let is_number = rest.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        let ends = |c: char| {
            let is_sign = is_number && "eE".contains(std::mem::replace(&mut last, c));
            !(c.is_ascii_alphanumeric() || "._".contains(c) || (is_sign && "+-".contains(c)))
        };
        &rest[..rest.find(ends).unwrap_or(rest.len())]
    }

    fn name(&mut self) -> Result<&'a str> {
        let quote = ["\"", "'", "`"].into_iter().find(|quote| self.take(quote));
        let name = self.word();
        if name.is_empty() {
            return self.expected("a name");
        }
        self.take(name);
        quote.map_or(Ok(()), |quote| self.require(quote)).map(|()| name)
    }

    /// Passes `function(`, if that comes next.
    fn call(&mut self, function: &str) -> Result<bool> {
        if self.word() != function {
            return Ok(false);
        }
        self.take(function);
        self.require("(").map(|()| true)
    }

    fn number(&mut self) -> Result<f64> {
        let sign = if self.take("-") { -1.0 } else { 1.0 };
        let word = self.word();
        let number = match word {
            "TRUE" => 1.0,
            "FALSE" => 0.0,
            "NA" | "NA_real_" | "NA_integer_" => {
                return self.fail("a value is missing, and this format must have them all".into());
            }
            _ => match word.strip_suffix('L').unwrap_or(word).parse::<f64>() {
                Ok(number) => number,
                Err(_) => return self.expected("a number"),
            },
        };
        self.take(word);
        Ok(sign * number)
    }

    /// Adds a number or a range, and tells whether it was a number.
    fn item(&mut self, numbers: &mut Vec<f64>) -> Result<bool> {
        let first = self.number()?;
        if !self.take(":") {
            numbers.push(first);
            return Ok(true);
        }
        let span = self.number()? - first;
        if !(0.0..self.range_numbers as f64).contains(&span.abs()) {
            let most = RANGE_NUMBERS + self.text.len();
            return self.fail(format!(
                "ranges can make at most {most} numbers in this file; use JSON for more"
            ));
        }
        let count = span.abs() as usize + 1;
        self.range_numbers -= count;
        numbers.extend((0..count).map(|i| first + i as f64 * span.signum()));
        Ok(false)
    }

    /// Some numbers, and whether they were written as a scalar.
    fn numbers(&mut self) -> Result<(Vec<f64>, bool)> {
        let mut numbers = Vec::new();
        for kind in ["integer", "double", "numeric", "logical"] {
            if self.call(kind)? {
                self.take("0");
                return self.require(")").map(|()| (numbers, false));
            }
        }
        if !self.call("c")? {
            return self.item(&mut numbers).map(|is_scalar| (numbers, is_scalar));
        }
        while !self.take(")") {
            if !numbers.is_empty() {
                self.require(",")?;
            }
            self.item(&mut numbers)?;
        }
        Ok((numbers, false))
    }

    fn value(&mut self) -> Result<DataValue> {
        if !self.call("structure")? {
            let (numbers, is_scalar) = self.numbers()?;
            return Ok(if is_scalar { numbers[0].into() } else { numbers.into() });
        }
        let (numbers, _) = self.numbers()?;
        self.require(",")?;
        if !(self.take(".Dim") || self.take("dim")) {
            return self.expected("`dim`");
        }
        self.require("=")?;
        let (sizes, _) = self.numbers()?;
        let dims: Vec<usize> = sizes.iter().map(|&size| size as usize).collect();
        let are_sizes = sizes.iter().zip(&dims).all(|(&size, &dim)| size == dim as f64);
        let value = DataValue::from_column_major(&dims, &numbers).ok().filter(|_| are_sizes);
        let Some(value) = value else {
            return self.fail(format!("{} numbers do not fill sizes of {sizes:?}", numbers.len()));
        };
        self.require(")").map(|()| value)
    }
}

impl DataValue {
    /// As [`DataValue::array`], with the first index changing fastest.
    fn from_column_major(dims: &[usize], numbers: &[f64]) -> Result<Self> {
        // This checks the sizes.
        Self::array(dims, numbers)?;
        let at = |mut place: usize| {
            let step = |sum: usize, &size: &usize| {
                let index = place % size;
                place /= size;
                sum * size + index
            };
            numbers[dims.iter().rev().fold(0, step)]
        };
        Self::array(dims, &(0..numbers.len()).map(at).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::{Data, DataValue};

    #[test]
    fn what_r_writes_is_read() {
        let text = "# by dump()\nN <-\n3L\n\"y\" <- c(1.5e-3, -2, Inf)\n`down` = 3:1; none <- integer(0)\r\n\
            one <- c(7)\nok <- c(TRUE, FALSE)\nm <- structure(c(1, 2, 3, 4, 5, 6), .Dim = c(2L, 3L))\n\
            a <- structure(1:12, dim = c(2, 3, 2))";
        let data = Data::from_dump("d.R", text).unwrap();
        let expected: [(&str, DataValue); 8] = [
            ("N", 3.into()),
            ("y", [1.5e-3, -2.0, f64::INFINITY].into()),
            ("down", [3, 2, 1].into()),
            ("none", Vec::<f64>::new().into()),
            ("one", [7].into()),
            ("ok", [1, 0].into()),
            ("m", [[1, 3, 5], [2, 4, 6]].into()),
            ("a", [[[1, 7], [3, 9], [5, 11]], [[2, 8], [4, 10], [6, 12]]].into()),
        ];
        for (name, value) in expected {
            assert_eq!(data.get(name), Some(value), "{name}");
        }
    }

    #[test]
    fn a_fault_has_its_place() {
        for (text, message) in [
            ("y <- c(1,\n NA)", "d.R:2:2: a value is missing"),
            ("y <- c(1, 2", "expected `,`, but found nothing more"),
            ("y <- rnorm(3)", "d.R:1:6: this is not R's dump format: expected a number"),
            ("y <- 1; y <- 2", "`y` is given twice"),
            ("y <- 1:2e9", "ranges can make at most"),
            ("x <- 1:6e5; y <- 1:6e5", "d.R:1:23: ranges can make at most 1000022 numbers"),
            ("y <- 1:NaN", "ranges can make at most"),
            ("m <- structure(1:5, dim = 2:3)", "5 numbers do not fill sizes of [2.0, 3.0]"),
            ("é", "expected a name"),
        ] {
            let found = Data::from_dump("d.R", text).unwrap_err().to_string();
            assert!(found.contains(message), "{found}");
        }
    }
}
