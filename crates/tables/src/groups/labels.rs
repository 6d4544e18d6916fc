//! The labels in a column: when two are the same, and how they are sorted.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::sources::Decimal;
use crate::table::numbers::{Numeric, is_number};
use crate::table::{Table, composed};

/// In `--levels`, all the labels that are not listed.
pub(crate) const OTHERS: &str = "...";

/// The different cells of one column.
pub(crate) struct LabelColumn<'a> {
    pub table: &'a Table,
    pub column: usize,
    /// Each, with the first row that has it.
    pub cells: Vec<(Cow<'a, str>, usize)>,
    /// For each row that is kept, its place in `cells`.
    pub places: Vec<usize>,
    /// If all are numbers, those numbers.
    pub numbers: Option<Vec<f64>>,
}

impl<'a> LabelColumn<'a> {
    pub fn new(
        table: &'a Table,
        column: usize,
        rows: &[usize],
        decimal: Option<Decimal>,
    ) -> Result<Self> {
        let (mut index, mut cells) = (HashMap::new(), Vec::new());
        let mut place = |&row: &usize| {
            *index.entry(table.columns[column].cell(row)).or_insert_with_key(|cell| {
                cells.push((cell.clone(), row));
                cells.len() - 1
            })
        };
        let places = rows.iter().map(&mut place).collect();
        let firsts: Vec<usize> = cells.iter().map(|&(_, row)| row).collect();
        firsts.iter().try_for_each(|&row| table.check_decoded(row, column))?;
        let numbers = Numeric { table, column, integer: true, decimal }.read(&firsts)?.ok();
        Ok(Self { table, column, cells, places, numbers })
    }

    /// A cell as a label. A number has one spelling, so that `007` and `7.0` are the same group.
    pub fn label(&self, at: usize) -> Cow<'a, str> {
        let cell = &self.cells[at].0;
        self.numbers.as_ref().map_or_else(|| cell.clone(), |numbers| id(cell, numbers[at]).into())
    }

    pub fn labels(&self) -> impl Iterator<Item = Cow<'a, str>> {
        (0..self.cells.len()).map(|at| self.label(at))
    }

    /// `problem` follows the cell's text.
    pub fn fault(&self, at: usize, problem: &str) -> TableError {
        let (cell, row) = &self.cells[at];
        self.table.cell_fault(*row, self.column, format!("{} {problem}", quoted(cell)))
    }

    /// Refuses a word in a column that has numbers in at least half of its rows.
    pub fn refuse_word_among_numbers(&self, variable: &str) -> Result<()> {
        let numeric: Vec<bool> = self.cells.iter().map(|(cell, _)| is_number(cell)).collect();
        let count = self.places.iter().filter(|&&at| numeric[at]).count();
        let word = numeric.iter().position(|numeric| !numeric);
        let Some(at) = word.filter(|_| 2 * count >= self.places.len()) else { return Ok(()) };
        let levels = Setting::Levels.of(variable, &[OTHERS]);
        let hint = message!["correct it, or take all the cells as labels with ", levels];
        Err(self.fault(at, "is a word in a column of numbers").hint(hint))
    }
}

/// Digits are kept as they are, since an identifier may have more than a real can hold.
pub(crate) fn id(cell: &str, number: f64) -> String {
    cell.strip_suffix(".0")
        .unwrap_or(cell)
        .parse::<i128>()
        .map_or_else(|_| number.to_string(), |n| n.to_string())
}

/// Sorts without regard to case or accents, and with runs of digits as numbers: `site 2`, `Site 10`.
pub(crate) fn sort(labels: &mut [String]) {
    if labels.iter().all(|label| label.parse::<f64>().is_ok()) {
        let number = |label: &String| label.parse().unwrap_or(f64::NAN);
        return labels.sort_by(|a, b| number(a).total_cmp(&number(b)).then(a.cmp(b)));
    }
    labels.sort();
    labels.sort_by_cached_key(|label| {
        let letters: String = normalised(label).nfd().filter(|&c| !is_combining_mark(c)).collect();
        let mut key = Vec::with_capacity(label.len() + 8);
        for run in letters.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let zeros = run.iter().take_while(|&&digit| digit == b'0').count();
            if run[0].is_ascii_digit() {
                // A longer number is a larger one.
                key.extend([b'0', u8::try_from(run.len() - zeros).unwrap_or(u8::MAX)]);
            }
            key.extend(&run[zeros..]);
        }
        key
    });
}

/// A label without what a typist may vary: its case, its spacing and a final full stop.
pub(crate) fn normalised(label: &str) -> String {
    let label = label.to_lowercase();
    let label = if label.is_ascii() { label } else { label.nfkc().collect() };
    label.trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Refuses two labels that may be one or two. Those in `listed` are known to differ.
pub(crate) fn check_near_duplicates(
    columns: &[&LabelColumn],
    listed: &HashSet<&str>,
) -> Result<()> {
    let mut seen = HashMap::new();
    for found in columns {
        for (at, (cell, row)) in found.cells.iter().enumerate() {
            let number = found.numbers.as_ref().map(|numbers| numbers[at]);
            // `007` is `7`, but plot `1.10` need not be plot `1.1`.
            let key = match number {
                None => normalised(cell),
                Some(number) if number.fract() != 0.0 => number.to_string(),
                Some(_) => continue,
            };
            let (other, table, row) = *seen.entry(key).or_insert((cell, found.table, *row));
            if other == cell || (listed.contains(&**cell) && listed.contains(&**other)) {
                continue;
            }
            let how = match number {
                Some(_) => "its spelling as a number",
                None if cell.to_lowercase() == other.to_lowercase() => "case",
                None => "spacing, punctuation or the form of its letters",
            };
            let mut place = table.row_name(row);
            if table.name != found.table.name {
                place += &format!(" of {}", table.name);
            }
            let problem = format!("differs only in {how} from {} on {place}", quoted(other));
            return Err(found
                .fault(at, &problem)
                .hint(message!["spell them alike, or list both in ", Setting::Levels]));
        }
    }
    Ok(())
}

/// Each label once, where it first comes.
pub(crate) fn distinct<'a>(labels: impl Iterator<Item = Cow<'a, str>>) -> Vec<String> {
    let mut seen = HashSet::new();
    labels.filter(|label| seen.insert(label.clone())).map(Cow::into_owned).collect()
}

/// A label as it is compared, so that `2` and `2.0` are one.
pub(crate) fn identity(label: &str) -> String {
    label.parse().map_or_else(|_| composed(label).into_owned(), |x| id(label, x))
}
