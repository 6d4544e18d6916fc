//! Which table and which columns give each variable.
//!
//! A heading such as `state` may be in several tables. A table that alone gives some variable has
//! that variable's rows, and a shared heading is read from the tables with the right rows.

pub(crate) mod columns;
pub(crate) mod designs;
mod keys;
pub(crate) mod rows;
mod side_by_side;

use std::collections::HashMap;

use hmcc_common::error::table::{Result, TableError, quoted, quoted_series};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_compiler::DataVariable;

use crate::context::{Context, is_group_index};
use crate::table::headings::{Headings, folded};
use crate::table::{Categories, Table};

/// The columns of one table that give a variable.
#[derive(Clone, Debug)]
pub(super) struct Binding {
    pub variable: usize,
    pub table: usize,
    /// `None` is a column of ones.
    pub columns: Vec<Option<usize>>,
    /// Identifies its rows: the first variable that has the same first size.
    pub rows: usize,
    /// Whether the user named the columns.
    pub chosen: bool,
    /// Its key in [`Plan::keys`], if it has one value for each group.
    pub key: Option<usize>,
}

pub(super) struct Plan<'a> {
    pub context: &'a Context<'a>,
    pub headings: Vec<Headings<'a>>,
    pub bindings: Vec<Binding>,
    pub keys: Vec<keys::Key>,
}

impl<'a> Plan<'a> {
    pub fn new(context: &'a Context<'a>) -> Result<Self> {
        let mut plan = Self::with_tables(context)?;
        plan.bind_by_partial_name()?;
        plan.drop_name_clashes();
        plan.find_keys()?;
        Ok(plan)
    }

    /// A plan that has only chosen each variable's table.
    fn with_tables(context: &'a Context<'a>) -> Result<Self> {
        let headings = context.tables.iter().map(|table| Headings::new(table)).collect();
        let mut plan = Self { context, headings, bindings: Vec::new(), keys: Vec::new() };
        let mut open = Vec::new();
        for (at, variable) in context.variables() {
            open.push(plan.candidates(at, variable)?);
        }
        plan.choose_bindings(open);
        Ok(plan)
    }

    pub fn variable(&self, binding: &Binding) -> &'a DataVariable {
        &self.context.schema.data[binding.variable]
    }

    pub fn gives(&self, variable: usize) -> bool {
        self.bindings.iter().any(|binding| binding.variable == variable)
    }

    /// The column with a variable's name, unless its heading matches another variable better.
    pub fn column_of(&self, table: usize, variable: &DataVariable) -> Result<Option<usize>> {
        let name = folded(&variable.name);
        let taken = |heading: &str| {
            let mut others = self.context.schema.data.iter().filter(|other| {
                other.name != variable.name
                    && !self.context.is_size(&other.name)
                    && folded(&other.name) == name
            });
            let has_own =
                |name: &str| self.context.tables[table].columns.iter().any(|one| one.name == name);
            let elsewhere = |name: &str| has_own(name) || self.context.values.contains(name);
            others.any(|other| other.name == heading || !elsewhere(&other.name))
        };
        self.headings[table].find(&variable.name, taken)
    }

    fn binding(&self, variable: usize, table: usize, columns: Vec<Option<usize>>) -> Binding {
        Binding { variable, table, columns, rows: self.rows_of(variable), chosen: false, key: None }
    }

    fn rows_of(&self, variable: usize) -> usize {
        let data = &self.context.schema.data;
        let same = |other: &DataVariable| other.sizes.first() == data[variable].sizes.first();
        data.iter().position(same).unwrap_or(variable)
    }

    fn candidates(&self, at: usize, variable: &DataVariable) -> Result<Vec<Binding>> {
        let (name, rank) = (&variable.name, variable.sizes.len());
        let fits = !variable.tuple && (1..=2).contains(&rank);
        if let Some(designed) = self.context.designs.get(name).filter(|_| fits) {
            return self.designed(at, designed);
        } else if let Some(items) = self.context.choices.columns.get(name) {
            let fault = |problem| TableError::new(&self.context.place(variable.span), problem);
            let found = self.chosen(at, items)?;
            return match found.first().map(|first| first.columns.len()) {
                _ if !fits => Err(fault(message![
                    Setting::Columns,
                    format!(" needs one or two dimensions in `{name}`")
                ])),
                None => Err(self.not_found(variable, items)?),
                Some(count) if rank == 1 && count != 1 => Err(fault(message![
                    format!("`{name}` takes one column, and "),
                    Setting::Columns,
                    format!(" gives it {count}")
                ])),
                Some(_) => Ok(found),
            };
        }
        let stored =
            self.context.training.as_ref().and_then(|training| training.coding.columns.get(name));
        let mut found = stored.map_or(Ok(Vec::new()), |items| self.chosen(at, items))?;
        if !fits || (stored.is_some() && (rank == 2 || !found.is_empty())) {
            return Ok(found);
        }
        for table in 0..self.context.tables.len() {
            let mut columns =
                if rank == 2 { self.headings[table].numbered(name)? } else { Vec::new() };
            if let Some(own) = self.column_of(table, variable)? {
                if !columns.is_empty() {
                    let problem = format!(
                        "it has both numbered columns of `{name}` and one without a number"
                    );
                    return Err(self.context.tables[table]
                        .fault(problem)
                        .hint(message!["use ", Setting::Columns.of(name, &["A", "B", "..."])]));
                }
                columns.push(own);
            }
            if !columns.is_empty() {
                found.push(self.binding(at, table, columns.into_iter().map(Some).collect()));
            }
        }
        Ok(found)
    }

    fn chosen(&self, variable: usize, items: &[String]) -> Result<Vec<Binding>> {
        let mut found = Vec::new();
        for (table, headings) in self.headings.iter().enumerate() {
            let columns =
                headings.listed(items)?.ok().filter(|all| all.iter().any(Option::is_some));
            found.extend(
                columns.map(|all| Binding { chosen: true, ..self.binding(variable, table, all) }),
            );
        }
        Ok(found)
    }

    fn not_found(&self, variable: &DataVariable, items: &[String]) -> Result<TableError> {
        let listed = quoted_series(items.iter(), 8);
        let problem = message![
            Setting::Columns,
            format!(" gives `{}` {listed}, which no one table has", variable.name)
        ];
        let mut fault = TableError::new(&self.context.place(variable.span), problem);
        for (table, headings) in self.context.tables.iter().zip(&self.headings) {
            if let Err(item) = headings.listed(items)? {
                fault = fault.hint(format!(
                    "{} has no {}; it has {}",
                    table.name,
                    quoted(item),
                    table.headings()
                ));
            }
        }
        if items.iter().any(|item| item.contains('~')) {
            fault = fault.hint("a formula starts with `~`, since the program names the outcome");
        }
        Ok(fault)
    }

    /// Chooses each variable's table. If several remain, their values must agree later.
    fn choose_bindings(&mut self, mut open: Vec<Vec<Binding>>) {
        loop {
            for candidates in &mut open {
                // A table of other rows has the heading for another purpose.
                let fits = |one: &Binding| {
                    let mut rows = self.bindings.iter().filter(|other| other.table == one.table);
                    rows.clone().next().is_none() || rows.any(|other| other.rows == one.rows)
                };
                if candidates.iter().any(fits) {
                    candidates.retain(fits);
                }
            }
            let resolved: Vec<_> =
                open.extract_if(.., |candidates| candidates.len() == 1).collect();
            if resolved.is_empty() {
                break;
            }
            self.bindings.extend(resolved.into_iter().flatten());
        }
        let rivals: Vec<Binding> = open.into_iter().flatten().collect();
        for one in &rivals {
            let is_used = |table| self.bindings.iter().any(|other| other.table == table);
            let has_source =
                rivals.iter().any(|other| other.variable == one.variable && is_used(other.table));
            let is_alone = rivals.iter().filter(|other| other.table == one.table).count() == 1;
            if !(has_source && is_alone && !is_used(one.table) && self.take_as_group_list(one)) {
                self.bindings.push(one.clone());
            }
        }
        self.bindings.sort_by_key(|binding| binding.variable);
    }

    /// Gives `cell_state` the column `state` of its own table, if both hold the same labels.
    fn bind_by_partial_name(&mut self) -> Result<()> {
        let context = self.context;
        for (at, variable) in
            context.variables().filter(|(_, one)| one.sizes.len() == 1 && is_group_index(one))
        {
            if self.gives(at) || context.values.contains(&variable.name) {
                continue;
            }
            let (rows, name) = (self.rows_of(at), folded(&variable.name));
            let mut found = Vec::new();
            let same_labels =
                variable.values.into_iter().flat_map(|axis| context.group_indexes(axis));
            for (_, other) in same_labels.filter(|(other, _)| self.rows_of(*other) != rows) {
                let ours = |table: &usize| {
                    self.bindings.iter().any(|one| one.table == *table && one.rows == rows)
                };
                for table in (0..context.tables.len()).filter(ours) {
                    let column = self
                        .column_of(table, other)?
                        .filter(|_| name.contains(&folded(&other.name)));
                    found.extend(column.map(|column| self.binding(at, table, vec![Some(column)])));
                }
            }
            let is_free = |one: &Binding| {
                !self.bindings.iter().any(|other| {
                    (other.table, other.rows, &other.columns) == (one.table, rows, &one.columns)
                })
            };
            if found.len() == 1 && is_free(&found[0]) {
                self.bindings.extend(found);
            }
        }
        Ok(())
    }

    /// For a matrix whose headings are just these labels, the place of each label's column.
    pub fn by_heading(&self, binding: &Binding, labels: &[String]) -> Option<Vec<usize>> {
        let headings = self.column_labels(binding);
        let exact: HashMap<&String, usize> = headings.iter().zip(0..).collect();
        let found = labels.iter().map(|label| exact.get(label).copied());
        found.collect::<Option<Vec<_>>>().filter(|all| all.len() == binding.columns.len())
    }

    /// A column of ones is `1`.
    pub fn headings_of(&self, binding: &Binding) -> Vec<String> {
        let columns = &self.context.tables[binding.table].columns;
        binding
            .columns
            .iter()
            .map(|at| at.map_or("1".to_owned(), |at| columns[at].name.clone()))
            .collect()
    }

    /// The columns of the ints whose values lie on an axis, and of its keys.
    pub fn columns_on(&self, axis: usize) -> impl Iterator<Item = (&'a Table, usize)> {
        let ints = self.bindings.iter().filter(move |one| self.variable(one).values == Some(axis));
        let ints = ints.flat_map(|one| one.columns.iter().flatten().map(|&at| (one.table, at)));
        let keys =
            self.keys.iter().filter(move |key| key.axis == axis).map(|key| (key.table, key.column));
        ints.chain(keys).map(|(table, at)| (self.context.tables[table], at))
    }

    /// The levels of the categoricals on an axis.
    pub fn categories(&self, axis: usize) -> impl Iterator<Item = &'a Categories> {
        self.columns_on(axis).filter_map(|(table, at)| table.columns[at].categories.as_ref())
    }

    /// The labels that the user, a categorical or an earlier fit declares for an axis. They count
    /// as labels even if they look like a total or a missing value.
    pub fn declared_labels(&self, axis: usize) -> impl Iterator<Item = &'a String> {
        let context = self.context;
        let chosen =
            context.choices.levels.iter().filter(move |(name, _)| context.names_axis(name, axis));
        let stored =
            context.training.iter().filter_map(move |training| training.labels(context, axis));
        let categories = self.categories(axis).flat_map(|all| &all.levels);
        chosen
            .flat_map(|(_, levels)| levels)
            .chain(stored.flat_map(|set| &set.labels))
            .chain(categories)
    }
}
