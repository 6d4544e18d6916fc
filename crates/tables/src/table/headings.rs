//! Which heading a name means.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_compiler::Schema;

use super::Table;

/// A name without its case, and with `_` for the spaces, dots and hyphens that no variable can have.
pub(crate) fn folded(name: &str) -> String {
    name.to_lowercase().replace([' ', '\u{a0}', '.', '-', '\n'], "_")
}

/// The stem and the number of a heading such as `X1`, `X.1`, `X_1` or `X[1]`.
fn numbered(heading: &str) -> Option<(String, usize)> {
    let heading = heading.strip_suffix(']').unwrap_or(heading);
    let stem = heading.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = heading[stem.len()..].parse().ok()?;
    Some((folded(stem.strip_suffix(['[', '.', '_', ' ']).unwrap_or(stem)), number))
}

/// The names that a header may hold, by which it is told from a title.
pub(crate) struct ExpectedNames {
    arrays: HashSet<String>,
    matrices: HashSet<String>,
    scalars: HashSet<String>,
}

impl ExpectedNames {
    pub fn new<'a>(
        schema: &Schema,
        columns: impl Iterator<Item = &'a BTreeMap<String, Vec<String>>>,
        others: impl Iterator<Item = &'a String>,
    ) -> Self {
        let of_rank = |rank| {
            let variables = schema.data.iter().filter(move |one| one.sizes.len() == rank);
            variables.map(|one| folded(&one.name))
        };
        let chosen = columns.flat_map(BTreeMap::values).flatten().chain(others);
        let parts = chosen.flat_map(|item| {
            item.split("..").flat_map(|end| end.rsplit(':').take(1)).chain([item.as_str()])
        });
        let chosen = parts.filter(|part| part.parse::<f64>().is_err()).map(folded);
        Self {
            arrays: of_rank(1).chain(of_rank(2)).chain(chosen).collect(),
            matrices: of_rank(2).collect(),
            scalars: of_rank(0).collect(),
        }
    }

    /// How many different cells name an array, and how many a scalar.
    pub fn score<'a>(&self, cells: impl Iterator<Item = &'a str>) -> (usize, usize) {
        let names: HashSet<String> = cells.map(folded).collect();
        let is_array = |name: &&String| {
            self.arrays.contains(*name)
                || numbered(name).is_some_and(|(stem, _)| self.matrices.contains(&stem))
        };
        (names.iter().filter(is_array).count(), names.intersection(&self.scalars).count())
    }
}

/// A table's columns by their headings.
pub(crate) struct Headings<'a> {
    table: &'a Table,
    by_name: HashMap<String, Vec<usize>>,
}

impl<'a> Headings<'a> {
    pub fn new(table: &'a Table) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (at, column) in table.given().iter().enumerate() {
            by_name.entry(folded(&column.name)).or_default().push(at);
        }
        Self { table, by_name }
    }

    /// The column with just this heading, or else the one that differs in case and is not `taken`.
    pub fn find(&self, name: &str, taken: impl Fn(&str) -> bool) -> Result<Option<usize>> {
        let columns = &self.table.columns;
        let mut found = self.by_name.get(&folded(name)).cloned().unwrap_or_default();
        match found.iter().any(|&at| columns[at].name == name) {
            true => found.retain(|&at| columns[at].name == name),
            false => found.retain(|&at| !taken(&columns[at].name)),
        }
        let Some(&first) = found.first() else { return Ok(None) };
        match found[1..].iter().find(|&&at| columns[at].cells().ne(columns[first].cells())) {
            None => Ok(Some(first)),
            Some(&other) => Err(self.ambiguous(name, first, other)),
        }
    }

    fn ambiguous(&self, name: &str, first: usize, other: usize) -> TableError {
        let [a, b] = [first, other]
            .map(|at| format!("column {} ({})", at + 1, quoted(&self.table.columns[at].name)));
        let problem = format!("{a} and {b} differ, and either could be {}", quoted(name));
        self.table.fault(problem).hint("rename one of them")
    }

    /// The columns `X1`, `X2` and so on of a matrix `X`, which may also count from zero.
    pub fn numbered(&self, name: &str) -> Result<Vec<usize>> {
        let stem = folded(name);
        let headings = self.table.given().iter().map(|column| numbered(&column.name)).zip(0..);
        let ours = headings.filter_map(|(found, at)| {
            found.and_then(|(other, number)| (other == stem).then_some((number, at)))
        });
        let mut found: Vec<(usize, usize)> = ours.collect();
        found.sort_unstable();
        let first = found.first().map_or(0, |&(number, _)| number.min(1));
        for (place, &(number, at)) in found.iter().enumerate() {
            if number < first + place {
                return Err(self.ambiguous(&format!("{name}{number}"), found[place - 1].1, at));
            } else if number > first + place {
                let (heading, number) = (quoted(&self.table.columns[at].name), first + place);
                let problem = format!("it has {heading}, but no column {number} of `{name}`");
                return Err(self
                    .table
                    .fault(problem)
                    .hint(message!["use ", Setting::Columns.of(name, &["A", "B", "..."])]));
            }
        }
        Ok(found.into_iter().map(|(_, at)| at).collect())
    }

    /// The column that a user means by `HEADING` or `TABLE:HEADING`.
    pub fn chosen(&self, item: &str) -> Result<Option<usize>> {
        if let Some(found) = self.find(item, |_| false)? {
            return Ok(Some(found));
        }
        self.qualified(item).map_or(Ok(None), |heading| self.find(heading, |_| false))
    }

    /// What follows this table's path, file name or stem and a colon.
    pub fn qualified<'i>(&self, item: &'i str) -> Option<&'i str> {
        let path = Path::new(&self.table.name);
        let names = [Some(path.as_os_str()), path.file_name(), path.file_stem()];
        names.into_iter().find_map(|name| item.strip_prefix(name?.to_str()?)?.strip_prefix(':'))
    }

    /// The columns of a `--columns` list, with `None` for ones, or the item that is not there.
    pub fn listed<'i>(&self, items: &'i [String]) -> Result<Listed<'i>> {
        let mut columns = Vec::new();
        for item in items {
            let ends = item.split_once("..").map(|(a, b)| (self.chosen(a), self.chosen(b)));
            match (self.chosen(item)?, ends) {
                (Some(at), _) => columns.push(Some(at)),
                (_, Some((Ok(Some(a)), Ok(Some(b))))) if a <= b => {
                    columns.extend((a..=b).map(Some))
                }
                _ if item == "1" => columns.push(None),
                _ => return Ok(Err(item)),
            }
        }
        Ok(Ok(columns))
    }
}

type Listed<'i> = std::result::Result<Vec<Option<usize>>, &'i str>;
