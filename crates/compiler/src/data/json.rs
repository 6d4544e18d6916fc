//! Reads JSON as Stan, Python and R write it. Their `NaN` and `Infinity` without quotes are not
//! JSON, which is why no JSON crate does this.

use std::collections::BTreeMap;
use std::io::{self, Read};

use hmcc_autodiff::Real;

use super::tree::{Json, ListBuilder};

/// How many bytes are read at a time.
pub const PIECE: usize = 1 << 16;

/// How deeply lists and objects may nest. It only bounds the stack, and is deeper than any type
/// within the usual limits. Data is read before it meets a program, so it is no field of `Limits`.
pub const MAX_NESTING: usize = 256;

/// How messages describe a table that was saved as a list of objects.
pub const RECORDS: &str = r#"JSON records, with an object for each row; save the table as CSV, or write a list for each variable, as in {"x": [1, 2], "y": [3, 4]}"#;

/// Why a text is not data, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DataError {
    /// A file is not a JSON object.
    #[error("{file}:{line}:{column}: {reason}")]
    File {
        /// The file's name.
        file: String,
        /// Counted from one.
        line: usize,
        /// In characters, counted from one.
        column: usize,
        /// What is wrong there.
        reason: String,
    },
    /// This text is not `NAME=VALUE`.
    #[error("`{0}` is not NAME=VALUE with a number or a JSON list, as in N=3 or y=[1,2,3]")]
    Assignment(String),
    /// The numbers of an array do not fill its sizes.
    #[error("{numbers} numbers do not make an array of sizes {dims:?}")]
    Shape {
        /// The sizes.
        dims: Vec<usize>,
        /// How many numbers were given.
        numbers: usize,
    },
}

type Result<T> = std::result::Result<T, DataError>;

/// The members of the one object in a file.
pub fn document(file: &str, text: &mut dyn Read) -> io::Result<Result<BTreeMap<String, Json>>> {
    let mut reader = Reader::new(file, text);
    let members = reader.document();
    reader.failure.map_or(Ok(members), Err)
}

/// `NAME=VALUE`
pub fn assignment(text: &str) -> Result<(String, Json)> {
    let read = |(name, value): (&str, &str)| {
        let mut value = value.as_bytes();
        let mut reader = Reader::new(name, &mut value);
        let value = reader.value(0).ok().filter(|_| reader.end().is_ok() && !name.is_empty())?;
        Some((name.trim().to_owned(), value))
    };
    let fault = || DataError::Assignment(format!("{:.60}", text.escape_debug().to_string()));
    text.split_once('=').and_then(read).ok_or_else(fault)
}

struct Reader<'a> {
    file: &'a str,
    source: &'a mut dyn Read,
    /// Why the source could not be read. The text seems to end there.
    failure: Option<io::Error>,
    /// The piece of the text that is at hand.
    window: Vec<u8>,
    at: usize,
    /// The line and column at which the window starts.
    start: (usize, usize),
}

/// Whether a byte can be part of a number or a word.
#[inline]
fn is_of_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

impl<'a> Reader<'a> {
    fn new(file: &'a str, source: &'a mut dyn Read) -> Self {
        Self { file, source, failure: None, window: Vec::new(), at: 0, start: (1, 1) }
    }

    /// Drops the text that has been passed and reads more, unless there is none.
    #[cold]
    fn refill(&mut self) -> bool {
        self.start = self.position();
        self.window.drain(..std::mem::take(&mut self.at));
        // A long string doubles the window, so that it is scanned only a few times.
        let wanted = PIECE.max(self.window.len());
        self.window.reserve(wanted);
        match self.source.take(wanted as u64).read_to_end(&mut self.window) {
            Ok(count) => count > 0,
            Err(why) => {
                self.failure.get_or_insert(why);
                false
            }
        }
    }

    /// The line and the column of the next byte.
    fn position(&self) -> (usize, usize) {
        let ((line, column), passed) = (self.start, &self.window[..self.at]);
        match bytecount::count(passed, b'\n') {
            0 => (line, column + bytecount::num_chars(passed)),
            lines => {
                let last = passed.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
                (line + lines, 1 + bytecount::num_chars(last))
            }
        }
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.window.get(self.at).copied() {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                None if self.refill() => {}
                next => return next,
            }
        }
    }

    #[inline]
    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// The characters from here on that can be part of a number or a word.
    fn word(&mut self) -> String {
        while self.window[self.at..].iter().all(|&byte| is_of_word(byte)) && self.refill() {}
        let word = self.window[self.at..].iter().take_while(|&&byte| is_of_word(byte));
        word.map(|&byte| char::from(byte)).collect()
    }

    fn fail<T>(&self, reason: String) -> Result<T> {
        let (line, column) = self.position();
        Err(DataError::File { file: self.file.into(), line, column, reason })
    }

    #[cold]
    fn expected<T>(&mut self, wanted: &str) -> Result<T> {
        // The window may end within a character.
        self.refill();
        let found =
            match (self.word().as_str(), String::from_utf8_lossy(&self.window).chars().next()) {
                (_, None) => "nothing more".into(),
                ("", Some(symbol @ ('"' | '\''))) => format!("`{symbol}`"),
                ("", Some(symbol)) => format!("`{}`", symbol.escape_debug()),
                (word, _) => format!("`{word:.40}`"),
            };
        self.fail(format!("this is not valid JSON: expected {wanted}, but found {found}"))
    }

    fn document(&mut self) -> Result<BTreeMap<String, Json>> {
        const MARK: &[u8] = "\u{feff}".as_bytes();
        self.refill();
        while self.window.starts_with(MARK) {
            self.window.drain(..MARK.len());
        }
        let in_list = self.window.trim_ascii_start().strip_prefix(b"[");
        if in_list.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{")) {
            return self.fail(format!("the file holds {RECORDS}"));
        }
        if self.peek() != Some(b'{') {
            let head = String::from_utf8_lossy(&self.window);
            return match head.lines().take(10).any(|line| line.contains("<-")) {
                true => self.fail(
                    "this is R's dump format, which is read from a file whose name ends in .R"
                        .into(),
                ),
                false => self.expected(r#"an object of variables, as in {"N": 3}"#),
            };
        }
        let members = self.object(0)?;
        if self.peek() == Some(b'{') {
            return self.fail(format!("a second object starts here, so the file holds {RECORDS}"));
        }
        self.end().map(|()| members)
    }

    fn end(&mut self) -> Result<()> {
        if self.peek().is_some() { self.expected("nothing more") } else { Ok(()) }
    }

    fn value(&mut self, depth: usize) -> Result<Json> {
        match self.peek() {
            Some(b'[' | b'{') if depth == MAX_NESTING => {
                self.fail(format!("lists and objects can nest at most {MAX_NESTING} deep"))
            }
            Some(b'[') => {
                let mut list = ListBuilder::default();
                self.list(depth, &mut list).map(|()| list.finish())
            }
            Some(b'{') => self.object(depth).map(Json::Object),
            Some(b'"') => self.string().map(|(text, length)| {
                self.at += length;
                non_finite(&text).map_or(Json::Text(text), |x| Json::Number(x.into()))
            }),
            _ => self.scalar(),
        }
    }

    /// Takes a finite number that ends within the window, as [`Self::scalar`] would but in one pass.
    #[inline]
    fn number(&mut self) -> Option<Real> {
        let rest = &self.window[self.at..];
        let (x, length) = fast_float2::parse_partial::<f64, _>(rest).ok()?;
        (x.is_finite() && !is_of_word(*rest.get(length)?)).then(|| {
            self.at += length;
            Real::new(x)
        })
    }

    fn scalar(&mut self) -> Result<Json> {
        let word = self.word();
        let value = match word.parse::<f64>() {
            Ok(x) if x.is_finite() => Json::Number(x.into()),
            Ok(_) => match non_finite(&word) {
                Some(x) => Json::Number(x.into()),
                None => return self.fail(format!("{word:.40} is too large for a real")),
            },
            Err(_) => match ["true", "false", "null"].into_iter().find(|known| *known == word) {
                Some(word) => Json::Word(word),
                None => return self.expected("a value"),
            },
        };
        self.at += word.len();
        Ok(value)
    }

    /// The string that starts here, and how many bytes it takes.
    fn string(&mut self) -> Result<(String, usize)> {
        loop {
            let rest = serde_json::Deserializer::from_slice(&self.window[self.at..]);
            let mut strings = rest.into_iter::<String>();
            match (strings.next(), strings.byte_offset()) {
                (Some(Ok(text)), length) => return Ok((text, length)),
                (Some(Err(why)), _) if why.is_eof() && self.refill() => {}
                _ => {
                    let reason = "the string is not closed, or has a bad escape";
                    return self.fail(format!("this is not valid JSON: {reason}"));
                }
            }
        }
    }

    /// Whether another item follows, and not the `closer`.
    #[inline]
    fn continues(&mut self, closer: u8) -> Result<bool> {
        if self.take(b',') {
            Ok(true)
        } else if self.take(closer) {
            Ok(false)
        } else {
            self.expected(&format!("`,` or `{}`", char::from(closer)))
        }
    }

    fn list(&mut self, depth: usize, list: &mut ListBuilder) -> Result<()> {
        self.at += 1;
        let mut inner = ListBuilder::default();
        let mut more = !self.take(b']');
        while more {
            if self.peek() == Some(b'[') && depth + 1 < MAX_NESTING {
                self.list(depth + 1, &mut inner)?;
                list.push_list(&mut inner);
            } else if let Some(x) = self.number() {
                list.push_number(x);
            } else {
                list.push(self.value(depth + 1)?);
            }
            more = self.continues(b']')?;
        }
        Ok(())
    }

    fn object(&mut self, depth: usize) -> Result<BTreeMap<String, Json>> {
        self.at += 1;
        let mut members = BTreeMap::new();
        let mut more = !self.take(b'}');
        while more {
            if self.peek() != Some(b'"') {
                return self.expected("a name in double quotes");
            }
            let (name, length) = self.string()?;
            if members.contains_key(&name) {
                return self.fail(format!("`{}` is given twice", name.escape_debug()));
            }
            self.at += length;
            if !self.take(b':') {
                return self.expected("`:`");
            }
            members.insert(name, self.value(depth + 1)?);
            more = self.continues(b'}')?;
        }
        Ok(members)
    }
}

/// `NaN`, `Inf` or `Infinity`, in any case and with any sign.
fn non_finite(text: &str) -> Option<f64> {
    let x: f64 = text.parse().ok().filter(|_| !text.contains(|c: char| c.is_ascii_digit()))?;
    Some(if x.is_nan() { f64::NAN } else { x })
}
