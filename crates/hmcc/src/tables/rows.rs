//! Which rows count. Variables with the same first size keep or lose a row together.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use hmcc_compiler::Extent;

use super::error::{quoted, series};
use super::keys::is_distinct;
use super::names::folded;
use super::numbers::is_number;
use super::plan::{Binding, Plan};
use super::{Result, Table, TableError, totals};
use crate::{counted, grouped};

/// The rows that are kept, for each binding and each key.
pub(super) struct Rows {
    kept: Vec<Vec<usize>>,
    of_bindings: Vec<usize>,
    of_keys: Vec<usize>,
    /// A sentence for each table that lost rows.
    pub notes: Vec<String>,
}

/// A column that the program uses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Used {
    table: usize,
    column: usize,
    /// The axis of its labels, if it may hold any.
    axis: Option<usize>,
}

impl Rows {
    pub fn new(plan: &Plan) -> Result<Self> {
        let (of_bindings, of_keys) = sets(plan);
        let mut used = BTreeMap::<usize, BTreeSet<Used>>::new();
        for (one, &set) in plan.bindings.iter().zip(&of_bindings) {
            let (table, axis) = (one.table, plan.variable(one).values);
            let columns = one.columns.iter().flatten().map(|&column| Used { table, column, axis });
            used.entry(set).or_default().extend(columns);
        }
        for (key, &set) in plan.keys.iter().zip(&of_keys) {
            let key = Used { table: key.table, column: key.column, axis: Some(key.axis) };
            used.entry(set).or_default().insert(key);
        }
        let levels: Vec<&String> =
            (0..plan.job.schema.axes.len()).flat_map(|axis| plan.vouched(axis)).collect();
        let tables: BTreeSet<usize> = used.values().flatten().map(|one| one.table).collect();
        tables.into_iter().try_for_each(|table| totals::check(plan.job.tables[table], &levels))?;

        let kept = vec![Vec::new(); used.keys().last().map_or(0, |last| last + 1)];
        let mut rows = Self { kept, of_bindings, of_keys, notes: Vec::new() };
        for (&set, used) in &used {
            let ours = plan.bindings.iter().zip(&rows.of_bindings).filter(|(_, of)| **of == set);
            let ours: Vec<&Binding> = ours.map(|(binding, _)| binding).collect();
            check_side_by_side(plan, &ours)?;
            rows.kept[set] = rows.complete(plan, used, &ours)?;
        }
        Ok(rows)
    }

    pub fn of_binding(&self, binding: usize) -> &[usize] {
        &self.kept[self.of_bindings[binding]]
    }

    pub fn of_key(&self, key: usize) -> &[usize] {
        &self.kept[self.of_keys[key]]
    }

    fn complete(
        &mut self,
        plan: &Plan,
        used: &BTreeSet<Used>,
        ours: &[&Binding],
    ) -> Result<Vec<usize>> {
        let job = plan.job;
        let table = job.tables[used.first().expect("a set has a column").table];
        let (mut complete, mut causes) = (vec![true; table.rows()], Vec::new());
        for &Used { table, column: at, axis } in used {
            let (table, column) = (job.tables[table], &job.tables[table].columns[at]);
            let vouched: HashSet<&str> =
                axis.iter().flat_map(|&axis| plan.vouched(axis)).map(String::as_str).collect();
            let missing = (0..table.rows())
                .filter(|&row| column.is_missing(row) && !vouched.contains(&*column.cell(row)));
            let missing: Vec<usize> = missing.collect();
            let Some(&first) = missing.first() else { continue };
            if !job.choices.drop_incomplete {
                return Err(missing_cell(table, first, at, missing.len()));
            }
            causes.push(format!("{} in {}", grouped(missing.len()), quoted(&column.name)));
            missing.into_iter().for_each(|row| complete[row] = false);
        }
        let (kept, dropped): (Vec<usize>, Vec<usize>) =
            (0..table.rows()).partition(|&row| complete[row]);
        if dropped.is_empty() {
            return Ok(kept);
        }
        let causes = series(causes, 6);
        if kept.is_empty() {
            return Err(table.fault(format!("no row is complete; the missing values are {causes}")));
        }
        for binding in ours.iter().filter(|one| one.key.is_none()) {
            let axis = plan.variable(binding).axes[0];
            let mut tied = job.schema.data.iter().filter(|one| {
                (one.axes.contains(&axis) && job.values.contains(&one.name))
                    || one.values == Some(axis)
            });
            if let Some(tied) = tied.next() {
                let problem =
                    format!("rows cannot be dropped, since `{}` goes by their numbers", tied.name);
                return Err(table.fault(problem).fix(format!("the missing values are {causes}")));
            }
        }
        let places = series(dropped.iter().map(|&row| table.row_name(row)), 3);
        self.notes.push(format!(
            "{}: dropped {} of {} ({places}) for missing values: {causes}.",
            table.name,
            grouped(dropped.len()),
            counted(table.rows(), "row"),
        ));
        Ok(kept)
    }
}

/// Numbers the sets of rows that go together: that of each binding, and that of each key.
fn sets(plan: &Plan) -> (Vec<usize>, Vec<usize>) {
    let mut sets: Vec<usize> = plan.bindings.iter().map(|binding| binding.rows).collect();
    let unkeyed = || plan.bindings.iter().enumerate().filter(|(_, one)| one.key.is_none());
    // A size such as `size(x)` may be any other, so its whole table goes together.
    for (at, one) in
        unkeyed().filter(|(_, one)| !matches!(plan.variable(one).sizes[0], Extent::Variable(_)))
    {
        for (other, _) in unkeyed().filter(|(_, other)| other.table == one.table) {
            let (from, to) = (sets[other], sets[at]);
            sets.iter_mut().filter(|set| **set == from).for_each(|set| *set = to);
        }
    }
    let own = plan.job.schema.data.len()..;
    let keys: Vec<usize> = plan
        .keys
        .iter()
        .zip(own)
        .map(|(key, own)| key.repeats.map_or(own, |at| sets[at]))
        .collect();
    let of = |(binding, set): (&Binding, usize)| binding.key.map_or(set, |key| keys[key]);
    let bindings: Vec<usize> = plan.bindings.iter().zip(sets).map(of).collect();
    // The binding whose column a key repeats may have a key of its own.
    let keys: Vec<usize> = plan
        .keys
        .iter()
        .zip(&keys)
        .map(|(key, &own)| key.repeats.map_or(own, |at| bindings[at]))
        .collect();
    let of = |(binding, &set): (&Binding, &usize)| binding.key.map_or(set, |key| keys[key]);
    (plan.bindings.iter().zip(&bindings).map(of).collect(), keys)
}

fn missing_cell(table: &Table, row: usize, column: usize, count: usize) -> TableError {
    let cell = table.columns[column].cell(row);
    let what = if cell.is_empty() {
        "the cell is empty".to_owned()
    } else {
        format!("{} is a missing value", quoted(&cell))
    };
    let all = if count > 1 {
        format!("; the column has {} missing values", grouped(count))
    } else {
        String::new()
    };
    table
        .cell_fault(row, column, what + &all)
        .fix("fill it in, or drop such rows with --drop-incomplete")
}

/// Tables without a key that give the same rows stand side by side, so nothing may show that their
/// rows differ.
fn check_side_by_side(plan: &Plan, ours: &[&Binding]) -> Result<()> {
    let Some(first) = ours.first() else { return Ok(()) };
    let (a, name) = (plan.job.tables[first.table], &plan.variable(first).name);
    let mut seen = BTreeSet::from([first.table]);
    for other in ours.iter().filter(|other| seen.insert(other.table)) {
        let b = plan.job.tables[other.table];
        let Some(difference) = difference(a, b) else { continue };
        let twice =
            ours.iter().find(|one| one.variable == other.variable && one.table != other.table);
        let theirs = &plan.variable(other).name;
        return Err(match twice {
            Some(_) => {
                b.fault(format!(
                    "`{theirs}` is given twice, here and in {}, and {difference}",
                    a.name
                ))
                .fix(format!("leave one table out, or choose with --columns {theirs}=TABLE:COLUMN"))
            }
            None => {
                let size = plan.job.schema.axes[plan.variable(other).axes[0]].sizes.first();
                let problem = format!(
                    "`{theirs}` must have the rows of `{name}` in {}, but {difference}",
                    a.name
                );
                b.fault(problem).fix(format!(
                    "to match the rows by a column, use --key {}=COLUMN",
                    size.map_or("SIZE", String::as_str)
                ))
            }
        });
    }
    Ok(())
}

fn difference(a: &Table, b: &Table) -> Option<String> {
    if a.rows() != b.rows() {
        return Some(format!(
            "the tables have {} and {}",
            grouped(b.rows()),
            counted(a.rows(), "row")
        ));
    }
    let names_rows = |column: &super::Column| {
        column.len() > 0 && !is_number(&column.cell(0)) && is_distinct(column)
    };
    let [ours, theirs] = [a, b].map(|table| {
        let names = |column| names_rows(column).then(|| column.cells().collect::<HashSet<_>>());
        table
            .columns
            .iter()
            .map(|column| (column, folded(&column.name), names(column)))
            .collect::<Vec<_>>()
    });
    for (left, heading, names) in &ours {
        let same = theirs
            .iter()
            .filter(|other| other.1 == *heading || (names.is_some() && other.2 == *names));
        for (right, ..) in same {
            let equal =
                |x: &str, y: &str| x == y || x.parse::<f64>().is_ok_and(|x| y.parse() == Ok(x));
            if let Some(row) = left.cells().zip(right.cells()).position(|(x, y)| !equal(&x, &y)) {
                let [here, there] = [right, left].map(|column| quoted(&column.cell(row)));
                let (column, place) = (quoted(&right.name), b.row_name(row));
                return Some(format!("{column} is {here} on {place} here and {there} there"));
            }
        }
    }
    None
}
