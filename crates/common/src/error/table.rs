//! What is wrong with a table, and where.

use std::fmt;

use crate::message::Message;
use crate::words::{plain, series};

/// The result of a step in reading tables.
pub type Result<T> = std::result::Result<T, TableError>;

/// Why tables cannot be a program's data.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct TableError {
    /// The table at fault, or the `FILE:LINE` of the declaration.
    pub file: String,
    /// The line in the file, counted from one.
    pub line: Option<usize>,
    /// The row, counted from one, in a table that came from no file.
    pub row: Option<usize>,
    /// The column's heading.
    pub column: Option<String>,
    /// What is wrong there. Further lines say what to do.
    pub problem: Message,
}

impl TableError {
    /// A fault in a whole table, or in a declaration.
    pub fn new(file: &str, problem: impl Into<Message>) -> Self {
        Self { file: file.to_owned(), line: None, row: None, column: None, problem: problem.into() }
    }

    /// The same fault, on one line of the file.
    pub fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// Adds a line that says what to do.
    pub fn hint(mut self, advice: impl Into<Message>) -> Self {
        self.problem.push("\n  = ");
        self.problem.push(advice);
        self
    }
}

impl fmt::Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        self.row.iter().try_for_each(|row| write!(f, ", row {row}"))?;
        self.column.iter().try_for_each(|column| write!(f, ", column {}", quoted(column)))?;
        write!(f, ": {}", self.problem)
    }
}

/// A cell or a heading in a message.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    let more = if text.chars().nth(LONGEST).is_some() { "..." } else { "" };
    format!("`{}{more}`", plain(&format!("{text:.LONGEST$}")))
}

/// The first `most` of some cells or headings in a message, and how many others there are.
pub fn quoted_series(texts: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    series(texts.into_iter().map(|text| quoted(text.as_ref())), most)
}
