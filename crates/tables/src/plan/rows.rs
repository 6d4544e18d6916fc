//! Which rows count. Variables with the same first size keep or lose a row together.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::{counted, grouped, series};
use hmcc_compiler::Extent;

use super::{Binding, Plan, side_by_side};
use crate::context::is_group_index;
use crate::table::{Table, totals};

/// The rows that are kept, for each binding and each key.
pub(crate) struct KeptRows {
    kept: Vec<Vec<usize>>,
    of_bindings: Vec<usize>,
    of_keys: Vec<usize>,
    /// The rows whose cells are to be imputed, in ascending order, by table and column.
    gaps: BTreeMap<(usize, usize), Vec<usize>>,
    /// A sentence for each table that lost rows, and each column with gaps.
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

impl KeptRows {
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
        let levels: Vec<&String> = (0..plan.context.schema.axes.len())
            .flat_map(|axis| plan.declared_labels(axis))
            .collect();
        let tables: BTreeSet<usize> = used.values().flatten().map(|one| one.table).collect();
        for table in tables {
            let ours = used.values().flatten().filter(|one| one.table == table);
            totals::check(
                plan.context.tables[table],
                &ours.map(|one| one.column).collect(),
                &levels,
            )?;
        }

        let kept = vec![Vec::new(); used.keys().last().map_or(0, |last| last + 1)];
        let mut rows =
            Self { kept, of_bindings, of_keys, gaps: BTreeMap::new(), notes: Vec::new() };
        for (&set, used) in &used {
            let ours = plan.bindings.iter().zip(&rows.of_bindings).filter(|(_, of)| **of == set);
            let ours: Vec<&Binding> = ours.map(|(binding, _)| binding).collect();
            side_by_side::check(plan, &ours)?;
            let tables: BTreeSet<&String> =
                used.iter().map(|one| &plan.context.tables[one.table].name).collect();
            if tables.len() > 1 {
                let names = series(tables.into_iter().cloned(), 4);
                rows.notes.push(format!("{names} are read side by side, row for row."));
            }
            rows.kept[set] = rows.complete(plan, used, &ours)?;
        }
        Ok(rows)
    }

    pub fn of_binding(&self, binding: usize) -> &[usize] {
        &self.kept[self.of_bindings[binding]]
    }

    /// The rows of a binding that have a value in one column of its table.
    pub fn present(&self, binding: usize, table: usize, column: usize) -> Cow<'_, [usize]> {
        let rows = self.of_binding(binding);
        match self.gaps.get(&(table, column)) {
            Some(gaps) => {
                rows.iter().copied().filter(|row| gaps.binary_search(row).is_err()).collect()
            }
            None => rows.into(),
        }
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
        let context = plan.context;
        let table = context.tables[used.first().expect("a set has a column").table];
        let (mut complete, mut causes) = (vec![true; table.rows()], Vec::new());
        for &Used { table, column: at, axis } in used {
            let is_key = plan.keys.iter().any(|key| (key.table, key.column) == (table, at));
            let (place, can_impute) = ((table, at), !is_key && context.training.is_none());
            let (table, column) = (context.tables[table], &context.tables[table].columns[at]);
            let declared_labels: HashSet<&str> = axis
                .iter()
                .flat_map(|&axis| plan.declared_labels(axis))
                .map(String::as_str)
                .collect();
            let missing = (0..table.rows()).filter(|&row| {
                column.is_missing(row) && !declared_labels.contains(&*column.cell(row))
            });
            let missing: Vec<usize> = missing.collect();
            let Some(&first) = missing.first() else { continue };
            // A frame has its own mark for a missing value, so its `NA` may be Namibia.
            let is_word = |&&row: &&usize| column.is_text() && !column.cell(row).is_empty();
            if let Some(&row) = missing.iter().find(is_word).filter(|_| table.file.is_none()) {
                let problem =
                    format!("{} may be a label or a missing value", quoted(&column.cell(row)));
                let hint = "make it a true missing value, or list it in the levels or categories";
                return Err(table.cell_fault(row, at, problem).hint(hint));
            } else if context.choices.impute && can_impute {
                let (count, name) = (counted(missing.len(), "missing value"), quoted(&column.name));
                if self.gaps.insert(place, missing).is_none() {
                    self.notes.push(format!("{}: {count} in {name} will be imputed.", table.name));
                }
                continue;
            } else if !context.choices.drop_incomplete {
                return Err(missing_cell(table, first, at, missing.len(), can_impute));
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
            let mut tied = context.schema.data.iter().filter(|one| {
                (one.axes.contains(&axis) && context.values.contains(&one.name))
                    || (one.values == Some(axis) && is_group_index(one))
            });
            if let Some(tied) = tied.next() {
                let problem =
                    format!("rows cannot be dropped, since `{}` goes by their numbers", tied.name);
                return Err(table.fault(problem).hint(format!("the missing values are {causes}")));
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
    let own = plan.context.schema.data.len()..;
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

pub(crate) fn missing_cell(
    table: &Table,
    row: usize,
    column: usize,
    count: usize,
    can_impute: bool,
) -> TableError {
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
    let mut hint = message!["fill it in, or drop such rows with ", Setting::DropIncomplete];
    if can_impute {
        hint.push(message![", or make it a parameter with ", Setting::Impute]);
    }
    table.cell_fault(row, column, what + &all).hint(hint)
}
