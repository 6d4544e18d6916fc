//! Reads delimited text: finds the delimiter and the header, and refuses rows that do not fit it.

use csv::{Reader, ReaderBuilder, StringRecord};
use hmcc_common::error::table::{Result, TableError};
use hmcc_common::words::counted;
use memchr::{memchr, memchr2_iter};

use super::headings::ExpectedNames;
use super::numbers::is_number;
use super::{Column, Origin, Table, tidy};

/// On a tie the later wins, so that a lone column may have decimal commas.
const DELIMITERS: [u8; 4] = *b"|,\t;";
/// How many rows may stand above the header.
const MAX_TITLE_ROWS: usize = 200;

pub(crate) fn read(name: &str, text: &str, wanted: &ExpectedNames) -> Result<Table> {
    read_with(name, text, wanted, &DELIMITERS)
}

/// Reads the text that a workbook's sheet became.
pub(crate) fn read_sheet(name: &str, text: &str, wanted: &ExpectedNames) -> Result<Table> {
    read_with(name, text, wanted, b"\t")
}

/// Whether a sheet's header names any of the program's arrays.
pub(crate) fn names_array(text: &str, wanted: &ExpectedNames) -> bool {
    header(text, b'\t', wanted).is_some_and(|(((arrays, _), _), _)| arrays > 0)
}

fn read_with(name: &str, text: &str, wanted: &ExpectedNames, delimiters: &[u8]) -> Result<Table> {
    let fault = |problem: &str| TableError::new(name, problem);
    if u32::try_from(text.len()).is_err() {
        return Err(fault("a table can have at most 4 GiB"));
    } else if memchr(0, text.as_bytes()).is_some() {
        return Err(fault("this is not text in UTF-8").hint("save the table as CSV UTF-8"));
    }
    let best = delimiters.iter().filter_map(|&one| Some((header(text, one, wanted)?, one)));
    let best = best.max_by_key(|((score, _), _)| *score);
    let ((score, skipped), delimiter) = best.ok_or_else(|| fault("the file is empty"))?;
    if is_space_separated(text, score, wanted) {
        return Err(fault(
            "the columns are separated by spaces, which a label or a number may also hold",
        )
        .hint("save the table with commas or tabs between its columns"));
    }

    let mut rows = Records::new(text, delimiter);
    (0..=skipped).for_each(|_| _ = rows.next());
    let (header_line, mut headings) = (rows.line, rows.record.clone());
    rows.check_quotes(name)?;
    if headings.iter().map(tidy).all(|cell| cell.is_empty() || is_number(cell)) {
        return Err(fault("the first row has numbers, and not the names of the columns")
            .on_line(header_line)
            .hint("add a header row with the names of the model's variables"));
    }
    let mut file = Origin { delimiter, header_line, lines: Vec::new() };
    let (mut columns, mut unnamed, mut previous_end) = (Vec::<Column>::new(), 0, rows.end_line());
    while rows.next() {
        rows.check_quotes(name)?;
        if columns.is_empty() {
            headings = fit_header(&headings, &rows, delimiter);
            (columns, unnamed) = (headings.iter().map(Column::empty).collect(), named(&headings));
        }
        let ragged = rows.record.len() != columns.len();
        if ragged || (unnamed..columns.len()).any(|at| may_be_overflow(&rows.record[at], &headings))
        {
            return Err(ragged_row(name, &rows, &headings, delimiter));
        }
        if rows.record == headings {
            return Err(fault("this row repeats the header").on_line(rows.line));
        }
        // In a lone column, a spreadsheet writes an empty cell as an empty line.
        if columns.len() == 1 && !file.lines.is_empty() {
            for line in previous_end + 1..rows.line {
                columns[0].push("");
                file.lines.push(line as u32);
            }
        }
        columns.iter_mut().zip(&rows.record).for_each(|(column, cell)| column.push(cell));
        file.lines.push(rows.line as u32);
        previous_end = rows.end_line();
    }
    if columns.is_empty() {
        return Err(fault("there are no rows below the header").on_line(header_line));
    }
    columns.retain(|column| column.name != SPARE);
    Ok(Table {
        name: name.to_owned(),
        columns,
        derived: 0,
        file: Some(file),
        marks: Default::default(),
    })
}

/// How many arrays and scalars a row names, and how many cells it has.
type HeaderScore = ((usize, usize), usize);

/// The row that looks most like the header with this delimiter, and how many come before it.
fn header(text: &str, delimiter: u8, wanted: &ExpectedNames) -> Option<(HeaderScore, usize)> {
    let mut rows = Records::new(text, delimiter);
    let (mut best, mut width) = (None::<(HeaderScore, usize)>, 0);
    for at in 0..=MAX_TITLE_ROWS {
        if !rows.next() {
            break;
        }
        let cells = || rows.record.iter().map(tidy).filter(|cell| !cell.is_empty());
        let (score, numeric) = ((wanted.score(cells()), cells().count()), cells().any(is_number));
        // Once the data have begun, a row that holds variables' names is data too.
        if numeric && rows.record.len() >= width && best.is_some_and(|((names, _), _)| names.0 > 0)
        {
            break;
        }
        let better = best.is_none_or(|((names, filled), _)| {
            score.0 > names || (score.0 == names && filled == 1 && score.1 > 1 && !numeric)
        });
        if better {
            (best, width) = (Some((score, at)), rows.record.len());
        }
    }
    best
}

/// Whether the best header is one cell that names nothing, while spaces split the table into
/// columns.
fn is_space_separated(
    text: &str,
    ((arrays, _), cells): HeaderScore,
    wanted: &ExpectedNames,
) -> bool {
    let mut lines = text.split(['\r', '\n']).filter(|line| !line.trim().is_empty());
    let last_has_columns = lines.next_back().is_some_and(|line| line.trim().contains(' '));
    let names_arrays = || header(text, b' ', wanted).is_some_and(|(((found, _), _), _)| found > 0);
    (arrays, cells) == (0, 1) && last_has_columns && names_arrays()
}

/// The heading of a column that only a delimiter at the end of each row makes.
const SPARE: &str = "\0";

/// The header at the width of the first row, allowing for row names and trailing delimiters.
fn fit_header(headings: &StringRecord, first: &Records, delimiter: u8) -> StringRecord {
    let (width, cells) = (first.record.len(), || headings.iter());
    if width <= headings.len() {
        return cells().take(width.max(named(headings))).collect();
    }
    let has_last = !tidy(&first.record[width - 1]).is_empty();
    // R's `write.table` has no heading over the row names, which it quotes. With commas, the
    // cause may also be a decimal comma, so only R's own names will do.
    let has_name = first.raw.starts_with('"') && (delimiter != b',' || is_number(&first.record[0]));
    match width == headings.len() + 1 && has_last && has_name {
        true => [""].into_iter().chain(cells()).collect(),
        false => cells().chain(std::iter::repeat(SPARE)).take(width).collect(),
    }
}

/// How many columns there are up to the last that has a heading.
fn named(headings: &StringRecord) -> usize {
    let unnamed = headings.iter().rev().take_while(|cell| *cell == SPARE || tidy(cell).is_empty());
    headings.len() - unnamed.count()
}

/// Whether a cell to the right of the last heading may belong to its neighbour. Remarks may stand
/// there if the header has room for them.
fn may_be_overflow(cell: &str, headings: &StringRecord) -> bool {
    let cell = tidy(cell);
    !cell.is_empty() && (&headings[headings.len() - 1] == SPARE || is_number(cell))
}

fn ragged_row(name: &str, rows: &Records, headings: &StringRecord, delimiter: u8) -> TableError {
    let (found, named) = (rows.record.len(), named(headings));
    let problem = match found == named {
        true => format!("this row has {found} cells, and those above have {}", headings.len()),
        false => format!("this row has {}, but the header names {named}", counted(found, "cell")),
    };
    TableError::new(name, problem).on_line(rows.line).hint(match delimiter {
        _ if found == 1 => "if it is a note or a footer, delete it",
        b',' if found > named => "a cell with a comma in it, such as 1,5, must be in double quotes",
        _ => "every row needs one cell for each column, even if it is empty",
    })
}

/// The rows that are not empty, each with its line.
struct Records<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    record: StringRecord,
    /// The record as it is written.
    raw: &'a str,
    line: usize,
    /// Where that line starts.
    start: usize,
}

impl<'a> Records<'a> {
    fn new(text: &'a str, delimiter: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        let reader = builder.from_reader(text.as_bytes());
        Self { text, reader, record: StringRecord::new(), raw: "", line: 1, start: 0 }
    }

    fn next(&mut self) -> bool {
        loop {
            let from = self.reader.position().byte() as usize;
            if !self.reader.read_record(&mut self.record).expect("the text is UTF-8 in memory") {
                return false;
            }
            // The reader's own count of lines misses empty ones and lone carriage returns.
            let to = self.reader.position().byte() as usize;
            let raw = self.text[from..to].trim_start_matches(['\r', '\n']);
            self.line += breaks(&self.text[self.start..to - raw.len()]);
            (self.start, self.raw) = (to - raw.len(), raw.trim_end_matches(['\r', '\n']));
            // DOS ends a file with Ctrl-Z, and pandas writes a lone missing value as `""`.
            let is_empty = self.record.iter().all(|cell| ["", "\x1a"].contains(&tidy(cell)));
            if !is_empty || self.raw == "\"\"" {
                return true;
            }
        }
    }

    fn end_line(&self) -> usize {
        self.line + breaks(self.raw)
    }

    /// The reader forgives a quote that is never closed, and the rows that it swallows would be lost.
    fn check_quotes(&self, name: &str) -> Result<()> {
        if memchr(b'"', self.raw.as_bytes()).is_none() {
            return Ok(());
        }
        let spanning = self.record.iter().filter(|cell| cell.contains(['\r', '\n']));
        let mut rest = self.raw;
        for cell in spanning {
            let Some((_, after)) = rest.split_once(&format!("\"{}\"", cell.replace('"', "\"\"")))
            else {
                return Err(TableError::new(name, "a cell opens a quote and does not close it")
                    .on_line(self.line)
                    .hint(r#"a quote in a cell is doubled, as in "12"" pipe""#));
            };
            rest = after;
        }
        Ok(())
    }
}

/// How many line breaks a text has, of any kind.
fn breaks(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends = |&at: &usize| !matches!(bytes[at..], [b'\r', b'\n', ..] | [b'\r', b'\r', b'\n', ..]);
    memchr2_iter(b'\n', b'\r', bytes).filter(ends).count()
}
