//! Tables with a value for each group, and the columns that say which group a row is about.

use std::collections::HashSet;

use hmcc_common::error::table::{Result, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::series;
use hmcc_compiler::Extent;

use super::{Binding, Plan};
use crate::context::is_group_index;
use crate::table::Column;
use crate::table::numbers::{is_number, truth};

/// A column that says which element of an axis each row is for.
#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub table: usize,
    pub column: usize,
    pub axis: usize,
    /// If the table has a row for each observation, and repeats its group's values in each, the
    /// binding that reads this column too.
    pub repeats: Option<usize>,
}

pub(super) fn is_distinct(column: &Column) -> bool {
    let mut seen = HashSet::new();
    column.cells().all(|cell| seen.insert(cell))
}

impl<'a> Plan<'a> {
    fn column(&self, binding: &Binding) -> Option<&'a Column> {
        Some(&self.context.tables[binding.table].columns[binding.columns[0]?])
    }

    /// The axis of a binding's rows.
    fn axis(&self, binding: &Binding) -> usize {
        let (context, variable) = (self.context, self.variable(binding));
        let matched =
            context.training.and_then(|training| training.coding.matched.get(&variable.name));
        let member =
            matched.and_then(|name| context.schema.data.iter().find(|one| one.name == *name));
        member.and_then(|member| member.values).unwrap_or(variable.axes[0])
    }

    /// Takes a table as the list of all groups, if it gives no other variable and repeats no group.
    pub(super) fn take_as_group_list(&mut self, binding: &Binding) -> bool {
        let variable = self.variable(binding);
        let (Some(axis), [Some(column)]) = (variable.values, &binding.columns[..]) else {
            return false;
        };
        let is_list = is_group_index(variable)
            && !variable.category
            && self.column(binding).is_some_and(is_distinct);
        self.keys.extend(is_list.then_some(Key {
            table: binding.table,
            column: *column,
            axis,
            repeats: None,
        }));
        is_list
    }

    /// Unbinds each variable whose heading a table uses for something else, such as its key.
    pub(super) fn drop_name_clashes(&mut self) {
        let spurious: Vec<bool> = self.bindings.iter().map(|one| self.is_name_clash(one)).collect();
        let mut spurious = spurious.into_iter();
        self.bindings.retain(|_| spurious.next() == Some(false));
    }

    fn is_name_clash(&self, binding: &Binding) -> bool {
        let context = self.context;
        let in_table = self.bindings.iter().filter(|one| one.table == binding.table);
        let (ours, others): (Vec<_>, Vec<_>) = in_table.partition(|one| one.rows == binding.rows);
        let is_key = |one: &&Binding| {
            let variable = self.variable(one);
            let along = |other: &&Binding| variable.values == Some(self.axis(other));
            let groups = context
                .training
                .as_ref()
                .and_then(|training| training.length(context, variable.values?));
            let is_whole = groups.is_some_and(|groups| groups <= context.tables[one.table].rows());
            others.iter().any(along)
                && (context.values.contains(&variable.name)
                    || (is_whole && self.column(one).is_some_and(is_distinct)))
        };
        if ours.iter().all(is_key) {
            return true;
        }
        // New data may be for some of the program's tables only.
        let Some(training) = &context.training else { return false };
        let shared = |one: &Binding, with: &[&Binding]| {
            with.iter().any(|other| other.columns == one.columns)
        };
        let is_complete = |rows: usize| {
            let mut all = context
                .variables()
                .filter(|(_, one)| one.sizes.first() == context.schema.data[rows].sizes.first());
            all.all(|(at, one)| self.gives(at) || training.optional.contains(&one.name))
        };
        ours.iter().all(|one| shared(one, &others))
            && others.iter().filter(|other| shared(other, &ours)).any(|other| {
                let has_own =
                    others.iter().any(|one| one.rows == other.rows && !shared(one, &ours));
                is_complete(other.rows) && (has_own || !is_complete(binding.rows))
            })
    }

    pub(super) fn find_keys(&mut self) -> Result<()> {
        for at in 0..self.bindings.len() {
            let Binding { table, rows, key: None, .. } = self.bindings[at] else { continue };
            let Some((axis, column)) = self.key(&self.bindings[at])? else { continue };
            let repeats = self.bindings.iter().position(|other| {
                other.table == table && other.rows != rows && other.columns == [Some(column)]
            });
            let alike =
                self.bindings.iter_mut().filter(|one| (one.table, one.rows) == (table, rows));
            alike.for_each(|one| one.key = Some(self.keys.len()));
            self.keys.push(Key { table, column, axis, repeats });
        }
        Ok(())
    }

    /// Whether this axis is a grouping factor: ints along another axis index it.
    pub fn is_grouping(&self, axis: usize) -> bool {
        self.context.group_indexes(axis).any(|(_, member)| member.axes[0] != axis)
    }

    fn key(&self, binding: &Binding) -> Result<Option<(usize, usize)>> {
        let (context, variable) = (self.context, self.variable(binding));
        let (axis, table) = (self.axis(binding), context.tables[binding.table]);
        let stored = context.training.iter().flat_map(|training| &training.coding.keys);
        let chosen = context
            .choices
            .keys
            .iter()
            .chain(stored)
            .filter(|(name, _)| context.names_axis(name, axis));
        for (_, heading) in chosen {
            if let Some(column) = self.headings[binding.table].chosen(heading)? {
                return Ok(Some((axis, column)));
            }
        }
        if let Some(matrix) = self.matrix_across(axis)
            && let Some(column) = self.key_of_headings(binding, matrix)?
        {
            return Ok(Some((axis, column)));
        }
        let holds_labels = |one: &&Binding| {
            let first =
                self.column(one).filter(|column| column.len() > 0).map(|column| column.cell(0));
            context.group_indexes(axis).any(|(member, _)| member == one.variable)
                && first.is_some_and(|cell| !is_number(&cell) && truth(&cell).is_none())
        };
        let texts: Vec<&Binding> = self.bindings.iter().filter(holds_labels).collect();
        let is_asked = context.choices.keys.keys().any(|name| context.names_axis(name, axis));
        if !self.is_grouping(axis) && texts.is_empty() && !is_asked {
            return self.key_of_another_axis(binding);
        }
        let mut found = self.named_keys(binding, axis)?;
        if found.is_empty() {
            found = self.keys_by_content(binding, &texts);
        }
        if let [column] = found[..] {
            return Ok(Some((axis, column)));
        }
        let (name, sizes) = (&variable.name, &context.schema.axes[axis].sizes);
        let member = context.group_indexes(axis).next().map(|(_, member)| &member.name);
        let groups = member.or(sizes.first()).unwrap_or(name);
        let lack = match found.len() {
            0 => "no column says which a row is for".to_owned(),
            _ => {
                let headings = found.iter().map(|&at| quoted(&table.columns[at].name));
                format!("each of {} could say which a row is for", series(headings, 4))
            }
        };
        let problem = format!("`{name}` has a value for each `{groups}`, but {lack}");
        Err(table
            .fault(problem)
            .hint(message![
                "rows are matched by a key, never by their order: name it with ",
                Setting::Key.of(groups, &["COLUMN"])
            ])
            .hint(format!("it has {}", table.headings())))
    }

    /// The table's columns that bear the name of an int that refers to the axis.
    fn named_keys(&self, binding: &Binding, axis: usize) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for (at, member) in
            self.context.group_indexes(axis).filter(|(_, member)| member.axes[0] != axis)
        {
            let read = self
                .bindings
                .iter()
                .filter(|one| one.variable == at)
                .find_map(|one| self.column(one));
            let heading =
                read.map_or(Ok(None), |read| self.headings[binding.table].chosen(&read.name))?;
            found.extend(heading.or(self.column_of(binding.table, member)?));
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }

    /// The candidates for a key: the unused columns that hold the most labels of `texts`, or else
    /// the columns of `texts` that are in this table.
    fn keys_by_content(&self, binding: &Binding, texts: &[&Binding]) -> Vec<usize> {
        let labels: HashSet<_> =
            texts.iter().filter_map(|one| self.column(one)).flat_map(Column::cells).collect();
        let overlap = |(at, column): (usize, &Column)| {
            let is_bound = self
                .bindings
                .iter()
                .any(|one| one.table == binding.table && one.columns.contains(&Some(at)));
            let held = (0..column.len()).filter(|&row| !is_bound && !column.is_missing(row));
            held.map(|row| column.cell(row))
                .filter(|cell| labels.contains(cell))
                .collect::<HashSet<_>>()
                .len()
        };
        let overlaps: Vec<usize> =
            self.context.tables[binding.table].columns.iter().enumerate().map(overlap).collect();
        match overlaps.iter().max() {
            Some(&most) if most > 0 => {
                (0..overlaps.len()).filter(|&at| overlaps[at] == most).collect()
            }
            _ if self.is_grouping(self.variable(binding).axes[0]) => Vec::new(),
            _ => texts
                .iter()
                .filter(|one| one.table == binding.table)
                .filter_map(|one| one.columns[0])
                .collect(),
        }
    }

    /// The key of a table of groups whose variables are not declared with the groups' size. It is
    /// the column that has the heading of a group index, and each of its values once.
    fn key_of_another_axis(&self, binding: &Binding) -> Result<Option<(usize, usize)>> {
        let table = self.context.tables[binding.table];
        for other in self
            .bindings
            .iter()
            .filter(|one| one.table != binding.table && one.rows != binding.rows)
        {
            let member = self.variable(other);
            let (Some(axis), Some(used)) = (member.values, self.column(other)) else { continue };
            let reads_it = |one: &Binding| {
                one.table == binding.table && self.variable(one).values == Some(axis)
            };
            if !is_group_index(member) || self.bindings.iter().any(reads_it) {
                continue;
            }
            let Some(at) = self.headings[binding.table].chosen(&used.name)? else { continue };
            let keys: HashSet<_> = table.columns[at].cells().collect();
            let same_size = matches!(member.upper, Some(Extent::Constant(_)))
                && member.upper.as_ref() == self.variable(binding).sizes.first();
            let covered =
                (0..used.len()).all(|row| used.is_missing(row) || keys.contains(&used.cell(row)));
            if same_size || (keys.len() == table.rows() && covered) {
                return Ok(Some((axis, at)));
            }
        }
        Ok(None)
    }
}
