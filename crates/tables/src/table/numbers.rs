//! Numbers as people write them. `1,234` and `1.234` each have two readings, so a column is read
//! only if it, its table or the user shows which is meant.

use std::borrow::Cow;

use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;

use super::{Cells, Table};
use crate::sources::Decimal;

/// What the points and commas in a cell show about the decimal mark.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Reading {
    /// It has no mark.
    Plain(f64),
    /// Only this decimal mark fits. `grouped` says whether the other mark separates thousands.
    Sure { value: f64, mark: Decimal, grouped: bool },
    /// Its one mark has three digits after it, and may be either.
    Doubtful { mark: Decimal, as_fraction: f64, as_thousands: f64 },
}

impl Decimal {
    fn symbol(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// The number in a cell if `mark` is the decimal mark.
fn parse(cell: &str, mark: Decimal) -> Option<f64> {
    let finite = |text: &str| {
        let x: f64 = text.parse().ok()?;
        (x.is_finite() || text.to_lowercase().contains("inf")).then_some(x)
    };
    if !cell.contains(mark.other().symbol())
        && let Some(x) = finite(cell)
    {
        return Some(x);
    }
    let digits = cell.strip_prefix(['+', '-', '\u{2212}']).unwrap_or(cell);
    let sign = if digits.len() == cell.len() || cell.starts_with('+') { "" } else { "-" };
    let end = digits.find([mark.symbol(), 'e', 'E']).unwrap_or(digits.len());
    let (whole, rest) = digits.split_at(end);
    let gaps = [mark.other().symbol(), ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];
    let groups: Vec<&str> =
        whole.split(whole.chars().find(|c| gaps.contains(c)).unwrap_or('_')).collect();
    let grouped = (1..=3).contains(&groups[0].len())
        && !whole.starts_with('0')
        && !whole.contains('_')
        && groups[1..].iter().all(|group| group.len() == 3);
    let whole = groups.concat();
    let fits = (groups.len() == 1 || grouped)
        && whole.bytes().all(|byte| byte.is_ascii_digit())
        && !rest.contains(mark.other().symbol());
    fits.then(|| finite(&format!("{sign}{whole}{}", rest.replace(',', "."))))?
}

fn reading(cell: &str) -> Option<Reading> {
    let digits = cell.strip_prefix('-').unwrap_or(cell).as_bytes();
    let (whole, rest) = digits.split_at(digits.iter().take_while(|b| b.is_ascii_digit()).count());
    // Nearly every cell is a number as a program writes it, but for a decimal comma.
    if let [symbol @ (b'.' | b','), fraction @ ..] = rest
        && let mark = if *symbol == b'.' { Decimal::Point } else { Decimal::Comma }
        && let text = if *symbol == b'.' { Cow::from(cell) } else { cell.replace(',', ".").into() }
        && let Some(value) = fast_float2::parse(&*text).ok().filter(|x: &f64| x.is_finite())
    {
        return Some(match (whole, fraction) {
            ([b'1'..=b'9', ..], [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9']) if whole.len() <= 3 => {
                Reading::Doubtful {
                    mark,
                    as_fraction: value,
                    as_thousands: (1000.0 * value).round(),
                }
            }
            _ => Reading::Sure { value, mark, grouped: false },
        });
    }
    let Some(at) = cell.bytes().rposition(|byte| byte == b'.' || byte == b',') else {
        return parse(cell, Decimal::Point).map(Reading::Plain);
    };
    let mark = if cell[at..].starts_with('.') { Decimal::Point } else { Decimal::Comma };
    let as_thousands = (cell.len() == at + 4).then(|| parse(cell, mark.other())).flatten();
    match (parse(cell, mark), as_thousands) {
        (Some(as_fraction), Some(as_thousands)) => {
            Some(Reading::Doubtful { mark, as_fraction, as_thousands })
        }
        (Some(value), None) => {
            Some(Reading::Sure { value, mark, grouped: cell.contains(mark.other().symbol()) })
        }
        (None, value) => Some(Reading::Sure { value: value?, mark: mark.other(), grouped: true }),
    }
}

pub(crate) fn is_number(cell: &str) -> bool {
    reading(cell).is_some()
}

pub(crate) fn truth(cell: &str) -> Option<f64> {
    let is = |words: [&str; 2]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    if is(["true", "yes"]) { Some(1.0) } else { is(["false", "no"]).then_some(0.0) }
}

/// One column of a table, to be read as numbers.
pub(crate) struct Numeric<'a> {
    pub table: &'a Table,
    pub column: usize,
    pub integer: bool,
    pub decimal: Option<Decimal>,
}

/// The first row with each kind of cell, by its mark.
#[derive(Default)]
struct Seen {
    plain: bool,
    sure: [Option<usize>; 2],
    doubtful: [Option<usize>; 2],
    grouped: bool,
}

impl Numeric<'_> {
    /// The numbers in these rows, none of which is missing, or else the first row with a word.
    pub fn read(&self, rows: &[usize]) -> Result<std::result::Result<Vec<f64>, usize>> {
        let column = &self.table.columns[self.column];
        if let Cells::Numbers(numbers) = &column.cells {
            return Ok(Ok(rows.iter().map(|&row| numbers[row]).collect()));
        }
        let (mut seen, mut values) = (Seen::default(), Vec::with_capacity(rows.len()));
        for &row in rows {
            values.push(match reading(&column.cell(row)) {
                None => return self.table.check_decoded(row, self.column).map(|()| Err(row)),
                Some(Reading::Plain(value)) => {
                    seen.plain = true;
                    value
                }
                Some(Reading::Sure { value, mark, grouped }) => {
                    seen.sure[mark as usize].get_or_insert(row);
                    seen.grouped |= grouped;
                    value
                }
                Some(Reading::Doubtful { mark, as_fraction, .. }) => {
                    seen.doubtful[mark as usize].get_or_insert(row);
                    as_fraction
                }
            });
        }
        if let [Some(point), Some(comma)] = seen.sure {
            let (first, second) = (point.min(comma), point.max(comma));
            let [a, b] = [first, second].map(|row| quoted(&column.cell(row)));
            let place = self.table.row_name(first);
            let problem = format!("{b} and {a} on {place} have different decimal marks");
            return Err(self.table.cell_fault(second, self.column, problem));
        }
        for mark in [Decimal::Point, Decimal::Comma] {
            let Some(row) = seen.doubtful[mark as usize] else { continue };
            if !self.is_decimal(mark, &seen).ok_or_else(|| self.ambiguity(row))? {
                for (value, &row) in values.iter_mut().zip(rows) {
                    if let Some(Reading::Doubtful { mark: its, as_thousands, .. }) =
                        reading(&column.cell(row))
                        && its == mark
                    {
                        *value = as_thousands;
                    }
                }
            }
        }
        Ok(Ok(values))
    }

    /// Whether `mark` is the decimal mark in the column's doubtful cells, if anything shows that.
    fn is_decimal(&self, mark: Decimal, seen: &Seen) -> Option<bool> {
        let (this, other) = (mark as usize, mark.other() as usize);
        if seen.sure[this].is_some() || (seen.sure[other].is_some() && seen.grouped) {
            return Some(seen.sure[this].is_some());
        } else if let Some(decimal) = self.decimal {
            return (seen.sure[other].is_none() || decimal != mark).then_some(decimal == mark);
        } else if seen.sure[other].is_some() || seen.doubtful[other].is_some() {
            return None;
        }
        let file = self.table.file.as_ref().filter(|_| self.table.columns.len() > 1);
        let delimiter = file.map(|file| file.delimiter);
        let elsewhere = self.table.marks.get_or_init(|| marks(self.table));
        match (mark, delimiter) {
            _ if elsewhere[this] && elsewhere[other] => None,
            _ if elsewhere[this] => Some(true),
            (Decimal::Comma, Some(b',')) => (elsewhere[other] || self.integer).then_some(false),
            _ if elsewhere[other] => None,
            (Decimal::Point, Some(b',')) => Some(true),
            // Beside 987, 1.234 may well be a little over a thousand. Otherwise the delimiter
            // decides, since semicolons are written where the comma is the decimal mark.
            _ if seen.plain || self.integer => None,
            _ if (mark == Decimal::Comma) == (delimiter == Some(b';')) => Some(true),
            _ => None,
        }
    }

    fn ambiguity(&self, row: usize) -> TableError {
        let cell = self.table.columns[self.column].cell(row);
        let (fraction, thousands) = (cell.replace(',', "."), cell.replace(['.', ','], ""));
        let problem = format!("{} may be {fraction} or {thousands}", quoted(&cell));
        let fault = self.table.cell_fault(row, self.column, problem);
        fault.hint(message![
            "say which mark is the decimal one, with ",
            Setting::Decimal.to("point"),
            " or ",
            Setting::Decimal.to("comma")
        ])
    }
}

/// Whether some column of numbers surely has decimal points, and whether some has decimal commas.
fn marks(table: &Table) -> [bool; 2] {
    const ROWS_SAMPLED: usize = 1000;
    let rows = table.rows().min(ROWS_SAMPLED);
    let mut found = [false; 2];
    for column in table.columns.iter().filter(|one| one.is_text()) {
        let cells = (0..rows).filter(|&row| !column.is_missing(row));
        let readings: Option<Vec<_>> = cells.map(|row| reading(&column.cell(row))).collect();
        for reading in readings.into_iter().flatten() {
            if let Reading::Sure { mark, .. } = reading {
                found[mark as usize] = true;
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_has_the_readings_that_its_marks_allow() {
        let both = |cell| [Decimal::Point, Decimal::Comma].map(|mark| parse(cell, mark));
        assert_eq!(both("-1.234"), [Some(-1.234), Some(-1234.0)]);
        assert_eq!(both("0,234"), [None, Some(0.234)]);
        assert_eq!(both("1.234,5"), [None, Some(1234.5)]);
        assert_eq!(both("1,234,567"), [Some(1_234_567.0), None]);
        assert_eq!(both("\u{2212}1\u{a0}234,5E-1"), [None, Some(-123.45)]);
        assert_eq!(both("12'345"), [Some(12_345.0); 2]);
        assert_eq!(both("-Inf"), [Some(f64::NEG_INFINITY); 2]);
        let words =
            ["", "-", "--1", "1.2.3", "01.02.2024", "1,23,456", "12 34", "1_000", "5%", "1e999"];
        let plain = ["-1.234", "999,001", "0.123", "01.234", "1234.567", "5.", ",5", ".", "-.500"];
        for cell in plain.into_iter().chain(["1.5e3", "1,25E-3", "1.5e999", "1.234,5", "1,2,3"]) {
            let readings = match reading(cell) {
                Some(Reading::Sure { value, mark, .. }) => {
                    [(mark, Some(value)), (mark.other(), None)]
                }
                Some(Reading::Doubtful { mark, as_fraction, as_thousands }) => {
                    [(mark, Some(as_fraction)), (mark.other(), Some(as_thousands))]
                }
                _ => [(Decimal::Point, None), (Decimal::Comma, None)],
            };
            readings.into_iter().for_each(|(mark, x)| assert_eq!(parse(cell, mark), x, "{cell}"));
        }
        for word in words {
            assert_eq!(both(word), [None; 2], "{word}");
        }
    }
}
