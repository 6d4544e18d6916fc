//! The labels in a column, and the orders that they can be put in.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::error::{plain, quoted};
use super::numbers::{Numeric, is_number};
use super::plan::Plan;
use super::{Decimal, Result, Table, TableError};

/// In `--levels`, all the labels that are not listed.
pub(super) const OTHERS: &str = "...";

/// The different cells of one column.
pub(super) struct Found<'a> {
    pub table: &'a Table,
    pub column: usize,
    /// Each, with the first row that has it.
    pub cells: Vec<(Cow<'a, str>, usize)>,
    /// For each row that is kept, its place in `cells`.
    pub places: Vec<usize>,
    /// If all are numbers, those numbers.
    pub numbers: Option<Vec<f64>>,
}

impl<'a> Found<'a> {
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

    /// A word in a column that has numbers in at least half of its rows.
    pub fn stray_word(&self) -> Option<usize> {
        let numeric: Vec<bool> = self.cells.iter().map(|(cell, _)| is_number(cell)).collect();
        let count = self.places.iter().filter(|&&at| numeric[at]).count();
        numeric.iter().position(|numeric| !numeric).filter(|_| 2 * count >= self.places.len())
    }
}

/// Digits are kept as they are, since an identifier may have more than a real can hold.
pub(super) fn id(cell: &str, number: f64) -> String {
    cell.strip_suffix(".0")
        .unwrap_or(cell)
        .parse::<i128>()
        .map_or_else(|_| number.to_string(), |n| n.to_string())
}

/// Sorts without regard to case or accents, and with runs of digits as numbers: `site 2`, `Site 10`.
pub(super) fn sort(labels: &mut [String]) {
    if labels.iter().all(|label| label.parse::<f64>().is_ok()) {
        let number = |label: &String| label.parse().unwrap_or(f64::NAN);
        return labels.sort_by(|a, b| number(a).total_cmp(&number(b)).then(a.cmp(b)));
    }
    labels.sort();
    labels.sort_by_cached_key(|label| {
        let letters: String = skeleton(label).nfd().filter(|&c| !is_combining_mark(c)).collect();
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

/// What is left of a label without its case, its spacing and its way of writing accents.
pub(super) fn skeleton(label: &str) -> String {
    let label = label.to_lowercase();
    let label = if label.is_ascii() { label } else { label.nfkc().collect() };
    label.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Refuses two labels that are probably one. Those in `listed` are known to differ.
pub(super) fn check_alike(columns: &[&Found], listed: &HashSet<&str>) -> Result<()> {
    let mut seen = HashMap::new();
    for found in columns.iter().filter(|found| found.numbers.is_none()) {
        for (at, (cell, row)) in found.cells.iter().enumerate() {
            let (other, table, row) =
                *seen.entry(skeleton(cell)).or_insert((cell, found.table, *row));
            if other != cell && !(listed.contains(&**cell) && listed.contains(&**other)) {
                let how = if cell.to_lowercase() == other.to_lowercase() {
                    "case"
                } else {
                    "spacing or the encoding of its letters"
                };
                let file = if table.name == found.table.name {
                    String::new()
                } else {
                    format!(" of {}", table.name)
                };
                let problem = format!(
                    "differs only in {how} from {} on {}{file}",
                    quoted(other),
                    table.row_name(row)
                );
                return Err(found
                    .fault(at, &problem)
                    .fix("spell them alike, or list both in --levels"));
            }
        }
    }
    Ok(())
}

pub(super) fn needs_levels(fault: TableError, name: &str, labels: &[String]) -> TableError {
    fault.fix(format!("list the labels from lowest to highest, as in {}", option(name, labels)))
}

/// An option that lists these labels, fit for a shell.
fn option(name: &str, labels: &[String]) -> String {
    const MOST: usize = 12;
    let field = |label: &String| match plain(label) {
        label if label.contains([',', '"']) => format!("\"{}\"", label.replace('"', "\"\"")),
        label => label,
    };
    let more = (labels.len() > MOST).then(|| OTHERS.to_owned());
    let list: Vec<String> = labels.iter().take(MOST).map(field).chain(more).collect();
    let text = format!("{name}={}", list.join(","));
    match text.chars().all(|c| c.is_alphanumeric() || "=,._-+".contains(c)) {
        true => format!("--levels {text}"),
        false => format!("--levels '{}'", text.replace('\'', r"'\''")),
    }
}

impl<'a> Plan<'a> {
    /// The columns of the ints whose values lie on an axis, and of its keys.
    fn columns_on(&self, axis: usize) -> impl Iterator<Item = (&'a Table, usize)> {
        let ints = self.bindings.iter().filter(move |one| self.variable(one).values == Some(axis));
        let ints = ints.flat_map(|one| one.columns.iter().flatten().map(|&at| (one.table, at)));
        let keys =
            self.keys.iter().filter(move |key| key.axis == axis).map(|key| (key.table, key.column));
        ints.chain(keys).map(|(table, at)| (self.job.tables[table], at))
    }

    /// The levels of the categoricals on an axis.
    pub fn categories(&self, axis: usize) -> impl Iterator<Item = &'a (Vec<String>, bool)> {
        self.columns_on(axis).filter_map(|(table, at)| table.columns[at].levels.as_ref())
    }

    /// Words that are known to be labels of an axis, even if they look like a total or a missing value.
    pub fn vouched(&self, axis: usize) -> impl Iterator<Item = &'a String> {
        let job = self.job;
        let chosen = job.choices.levels.iter().filter(move |(name, _)| job.calls(name, axis));
        let stored = job.training.iter().filter_map(move |training| training.labels(job, axis));
        let categories = self.categories(axis).flat_map(|(levels, _)| levels);
        chosen
            .flat_map(|(_, levels)| levels)
            .chain(stored.flat_map(|set| &set.labels))
            .chain(categories)
    }

    /// The order that the user has given to an axis. It may hold [`OTHERS`].
    pub fn chosen_levels(&self, axis: usize) -> Result<Option<Vec<String>>> {
        let job = self.job;
        let mut chosen = job.choices.levels.iter().filter(|(name, _)| job.calls(name, axis));
        let Some((name, levels)) = chosen.next() else {
            let mut orders = self.categories(axis).filter(|(_, ordered)| *ordered);
            let first = orders.next();
            return match self
                .columns_on(axis)
                .next()
                .filter(|_| orders.any(|other| Some(other) != first))
            {
                None => Ok(first.map(|(levels, _)| levels.clone())),
                Some((table, at)) => Err(table.fault(format!(
                    "{} shares its labels with a column whose categories have another order",
                    quoted(&table.columns[at].name)
                ))),
            };
        };
        let fault = |problem| TableError::new(&format!("--levels {name}"), problem);
        if let Some((other, _)) = chosen.find(|(_, other)| *other != levels) {
            return Err(fault(format!(
                "`{name}` and `{other}` share their labels, but are given different ones"
            )));
        }
        let mut seen = HashSet::new();
        if let Some(twice) = levels.iter().find(|level| !seen.insert(*level)) {
            return Err(fault(format!("{} is listed twice", quoted(twice))));
        }
        for (table, headings) in job.tables.iter().zip(&self.headings) {
            if let [item] = &levels[..]
                && let Some(heading) = headings.qualified(item)
            {
                let at = headings.chosen(heading)?;
                let at = at.ok_or_else(|| {
                    fault(format!("{} has no column {}", table.name, quoted(heading)))
                })?;
                let rows: Vec<usize> =
                    (0..table.rows()).filter(|&row| !table.columns[at].is_missing(row)).collect();
                let found = Found::new(table, at, &rows, job.choices.decimal)?;
                check_alike(&[&found], &HashSet::new())?;
                return Ok(Some(distinct(found.labels())));
            }
        }
        Ok(Some(levels.clone()))
    }
}

/// Each label once, where it first comes.
pub(super) fn distinct<'a>(labels: impl Iterator<Item = Cow<'a, str>>) -> Vec<String> {
    let mut seen = HashSet::new();
    labels.filter(|label| seen.insert(label.clone())).map(Cow::into_owned).collect()
}
