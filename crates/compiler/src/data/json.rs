//! Reads JSON as Stan, Python and R write it. Their `NaN` and `Infinity` without quotes are not
//! JSON, which is why no JSON crate does this.

use std::collections::BTreeMap;

use super::{Json, Number};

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
pub fn document(file: &str, text: &str) -> Result<BTreeMap<String, Json>> {
    let mut reader = Reader { file, text: text.trim_start_matches('\u{feff}'), at: 0 };
    let in_list = reader.text.trim_start().strip_prefix('[');
    if in_list.is_some_and(|rest| rest.trim_start().starts_with('{')) {
        return reader.fail(format!("the file holds {RECORDS}"));
    }
    if reader.peek() != Some(b'{') {
        let is_dump = reader.text.lines().take(10).any(|line| line.contains("<-"));
        return match is_dump {
            true => reader.fail("this is R's dump format, but data must be JSON".into()),
            false => reader.expected(r#"an object of variables, as in {"N": 3}"#),
        };
    }
    let members = reader.object(0)?;
    if reader.peek() == Some(b'{') {
        return reader.fail(format!("a second object starts here, so the file holds {RECORDS}"));
    }
    reader.end().map(|()| members)
}

/// `NAME=VALUE`
pub fn assignment(text: &str) -> Result<(String, Json)> {
    let read = |(name, value): (&str, &str)| {
        let mut reader = Reader { file: name, text: value, at: 0 };
        let value = reader.value(0).ok().filter(|_| reader.end().is_ok() && !name.is_empty())?;
        Some((name.trim().to_owned(), value))
    };
    let fault = || DataError::Assignment(format!("{:.60}", text.escape_debug().to_string()));
    text.split_once('=').and_then(read).ok_or_else(fault)
}

struct Reader<'a> {
    file: &'a str,
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while bytes.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(bytes[self.at])
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// The characters from here on that can be part of a number or a word.
    fn word(&self) -> &'a str {
        let rest = &self.text[self.at..];
        let belongs = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        &rest[..rest.bytes().position(|byte| !belongs(byte)).unwrap_or(rest.len())]
    }

    fn fail<T>(&self, reason: String) -> Result<T> {
        let before = &self.text[..self.at];
        let column = 1 + before.chars().rev().take_while(|&c| c != '\n').count();
        let line = 1 + before.matches('\n').count();
        Err(DataError::File { file: self.file.into(), line, column, reason })
    }

    fn expected<T>(&self, wanted: &str) -> Result<T> {
        let found = match (self.word(), self.text[self.at..].chars().next()) {
            (_, None) => "nothing more".into(),
            ("", Some(symbol @ ('"' | '\''))) => format!("`{symbol}`"),
            ("", Some(symbol)) => format!("`{}`", symbol.escape_debug()),
            (word, _) => format!("`{word:.40}`"),
        };
        self.fail(format!("this is not valid JSON: expected {wanted}, but found {found}"))
    }

    fn end(&mut self) -> Result<()> {
        if self.peek().is_some() { self.expected("nothing more") } else { Ok(()) }
    }

    fn value(&mut self, depth: usize) -> Result<Json> {
        match self.peek() {
            Some(b'[' | b'{') if depth == MAX_NESTING => {
                self.fail(format!("lists and objects can nest at most {MAX_NESTING} deep"))
            }
            Some(b'[') => self.list(depth),
            Some(b'{') => self.object(depth).map(Json::Object),
            Some(b'"') => self.string().map(|text| match non_finite(&text) {
                Some(x) => Json::Number(Number(x)),
                None => Json::Text(text),
            }),
            _ => self.scalar(),
        }
    }

    fn scalar(&mut self) -> Result<Json> {
        let word = self.word();
        let value = match word.parse::<f64>() {
            Ok(x) if x.is_finite() => Json::Number(Number(x)),
            Ok(_) => match non_finite(word) {
                Some(x) => Json::Number(Number(x)),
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

    fn string(&mut self) -> Result<String> {
        let rest = &self.text[self.at..];
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let Some(Ok(text)) = strings.next() else {
            return self.fail(
                "this is not valid JSON: the string is not closed, or has a bad escape".into(),
            );
        };
        self.at += strings.byte_offset();
        Ok(text)
    }

    /// Whether another item follows, and not the `closer`.
    fn continues(&mut self, closer: u8) -> Result<bool> {
        if self.take(b',') {
            Ok(true)
        } else if self.take(closer) {
            Ok(false)
        } else {
            self.expected(&format!("`,` or `{}`", char::from(closer)))
        }
    }

    fn list(&mut self, depth: usize) -> Result<Json> {
        self.at += 1;
        let mut more = !self.take(b']');
        let item = || {
            more.then(|| {
                let item = self.value(depth + 1)?;
                more = self.continues(b']')?;
                Ok(item)
            })
        };
        std::iter::from_fn(item).collect()
    }

    fn object(&mut self, depth: usize) -> Result<BTreeMap<String, Json>> {
        self.at += 1;
        let mut members = BTreeMap::new();
        let mut more = !self.take(b'}');
        while more {
            if self.peek() != Some(b'"') {
                return self.expected("a name in double quotes");
            }
            let (start, name) = (self.at, self.string()?);
            if members.contains_key(&name) {
                self.at = start;
                return self.fail(format!("`{}` is given twice", name.escape_debug()));
            }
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
