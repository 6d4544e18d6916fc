//! A table in memory, from a file or from a data frame.

pub(crate) mod delimited;
pub(crate) mod headings;
pub(crate) mod numbers;
pub(crate) mod parquet;
pub(crate) mod totals;
pub(crate) mod workbook;

use std::borrow::Cow;
use std::sync::OnceLock;

use hmcc_common::error::Error;
use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::message::Message;
use hmcc_common::words::series;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Named columns of equal length, which are bound to a program just as those of a CSV file are.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) name: String,
    pub(super) columns: Vec<Column>,
    /// How many of the last columns come from formulas.
    derived: usize,
    /// Where a file had its rows.
    pub(super) file: Option<Origin>,
    /// Whether some column has decimal points, and whether some has decimal commas.
    marks: OnceLock<[bool; 2]>,
}

#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub delimiter: u8,
    pub header_line: usize,
    pub lines: Vec<u32>,
}

/// One column of a [`Table`].
#[derive(Clone, Debug)]
pub struct Column {
    pub(super) name: String,
    cells: Cells,
    pub(super) categories: Option<Categories>,
}

/// What a data frame's categorical says of its labels.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Categories {
    pub levels: Vec<String>,
    /// Whether their order has a meaning.
    pub ordered: bool,
}

#[derive(Clone, Debug)]
enum Cells {
    Numbers(Vec<f64>),
    /// The cells end to end, so that a column costs little more than its text.
    Text {
        text: String,
        ends: Vec<usize>,
    },
}

impl Column {
    /// A column of numbers, in which NaN is a missing value.
    pub fn numbers(name: &str, numbers: Vec<f64>) -> Self {
        Self { name: tidy(name).to_owned(), cells: Cells::Numbers(numbers), categories: None }
    }

    /// A column of text, in which `None` and blank cells are missing values. A cell such as `NA`
    /// is refused unless it is among the levels.
    pub fn text<S: AsRef<str>>(name: &str, cells: impl IntoIterator<Item = Option<S>>) -> Self {
        let mut column = Self::empty(name);
        cells.into_iter().for_each(|cell| column.push(cell.as_ref().map_or("", AsRef::as_ref)));
        column
    }

    /// Numbers the column's labels in this order, as a categorical does. Where the order changes
    /// the answer, as an ordinal outcome's does, it is trusted only if it is `ordered`.
    #[must_use]
    pub fn with_levels<S: AsRef<str>>(
        self,
        levels: impl IntoIterator<Item = S>,
        ordered: bool,
    ) -> Self {
        let levels = levels.into_iter().map(|level| composed(tidy(level.as_ref())).into_owned());
        Self { categories: Some(Categories { levels: levels.collect(), ordered }), ..self }
    }

    fn empty(name: &str) -> Self {
        let cells = Cells::Text { text: String::new(), ends: Vec::new() };
        Self { name: tidy(name).to_owned(), cells, categories: None }
    }

    fn push(&mut self, cell: &str) {
        if let Cells::Text { text, ends } = &mut self.cells {
            text.push_str(&composed(tidy(cell)));
            ends.push(text.len());
        }
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self.cells, Cells::Text { .. })
    }

    pub(super) fn len(&self) -> usize {
        match &self.cells {
            Cells::Numbers(numbers) => numbers.len(),
            Cells::Text { ends, .. } => ends.len(),
        }
    }

    #[inline]
    pub(super) fn cell(&self, row: usize) -> Cow<'_, str> {
        match &self.cells {
            Cells::Numbers(numbers) => numbers[row].to_string().into(),
            Cells::Text { text, ends } => {
                text[row.checked_sub(1).map_or(0, |before| ends[before])..ends[row]].into()
            }
        }
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.len()).map(|row| self.cell(row))
    }

    /// Whether a cell is empty, or holds what R, pandas, SQL, Stata or a spreadsheet writes for that.
    pub(super) fn is_missing(&self, row: usize) -> bool {
        match &self.cells {
            Cells::Numbers(numbers) => numbers[row].is_nan(),
            Cells::Text { .. } => match &*self.cell(row) {
                cell if matches!(cell.as_bytes(), [b'0'..=b'9' | b'-', ..]) => false,
                "" | "." | "?" | "NA" | "na" | "N/A" | "n/a" | "<NA>" | "NaN" | "nan" => true,
                "NULL" | "null" | "\\N" => true,
                cell => matches!(cell, "#N/A" | "#DIV/0!" | "#VALUE!" | "#REF!" | "#NUM!"),
            },
        }
    }
}

/// A cell without the spaces around it, nor the quotes that a space before them hid from the reader.
fn tidy(cell: &str) -> &str {
    let ends = [cell.bytes().next(), cell.bytes().next_back()];
    if ends.iter().flatten().all(u8::is_ascii_graphic) {
        return cell;
    }
    let trimmed = cell.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{200b}".contains(c));
    let inner = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|_| cell.starts_with(' ')).map_or(trimmed, str::trim)
}

/// Text in Unicode's composed form (NFC), so that the two ways to encode `é` are one label.
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

impl Table {
    /// `name` stands for the table in messages.
    pub fn new(name: &str, columns: Vec<Column>) -> std::result::Result<Self, Error> {
        let table =
            Self { name: name.to_owned(), columns, derived: 0, file: None, marks: OnceLock::new() };
        Ok(table.check_lengths().map(|()| table)?)
    }

    fn check_lengths(&self) -> Result<()> {
        let Some(odd) = self.columns.iter().find(|column| column.len() != self.rows()) else {
            return Ok(());
        };
        let (first, odd, rows) = (quoted(&self.columns[0].name), quoted(&odd.name), odd.len());
        Err(self.fault(format!("{first} has {} rows, but {odd} has {rows}", self.rows())))
    }

    pub(super) fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }

    /// The columns that it came with.
    pub(super) fn given(&self) -> &[Column] {
        &self.columns[..self.columns.len() - self.derived]
    }

    /// Adds a formula's columns, and returns their places. No heading refers to them.
    pub(super) fn derive(&mut self, columns: Vec<Column>) -> std::ops::Range<usize> {
        let first = self.columns.len();
        self.derived += columns.len();
        self.columns.extend(columns);
        first..self.columns.len()
    }

    /// `line 7` of a file, or `row 6` of a frame.
    pub(super) fn row_name(&self, row: usize) -> String {
        match &self.file {
            Some(file) => format!("line {}", file.lines[row]),
            None => format!("row {}", row + 1),
        }
    }

    /// Its headings, for a message.
    pub(super) fn headings(&self) -> String {
        let named = self.given().iter().filter(|column| !column.name.is_empty());
        series(named.map(|column| quoted(&column.name)), 20)
    }

    pub(super) fn fault(&self, problem: impl Into<Message>) -> TableError {
        TableError::new(&self.name, problem)
    }

    pub(super) fn cell_fault(
        &self,
        row: usize,
        column: usize,
        problem: impl Into<Message>,
    ) -> TableError {
        TableError {
            line: self.file.as_ref().map(|file| file.lines[row] as usize),
            row: self.file.is_none().then_some(row + 1),
            column: Some(self.columns[column].name.clone()),
            ..self.fault(problem)
        }
    }

    /// Refuses a cell that had bytes which are not text, since all such bytes look alike afterwards.
    pub(super) fn check_decoded(&self, row: usize, column: usize) -> Result<()> {
        let cell = self.columns[column].cell(row);
        if !cell.contains(char::REPLACEMENT_CHARACTER) {
            return Ok(());
        }
        let problem = format!("{} has bytes that are not UTF-8", quoted(&cell));
        Err(self.cell_fault(row, column, problem).hint("save the file as CSV UTF-8"))
    }
}
