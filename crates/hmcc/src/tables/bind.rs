//! Puts the steps together, and reads each variable's values.

use std::collections::{BTreeMap, HashMap};

use hmcc_compiler::{Data, DataValue, DataVariable, Extent};

use super::error::{quoted, series};
use super::labels::{Coded, Groups, Role, needs_levels};
use super::levels::{self, Found};
use super::numbers::{Numeric, truth};
use super::plan::{Binding, Plan};
use super::rows::Rows;
use super::sizes::Scalars;
use super::{Coding, DataSources, Job, LabelSet, Result, TableError, names_groups, value_of};
use crate::{Error, Inputs, Source, counted};

impl Inputs {
    /// Fits tables, files and values to a program's declarations. What they do not give is reported
    /// here if there are tables, and otherwise when the inputs are compiled.
    pub fn bind(source: Source, given: &DataSources) -> std::result::Result<Self, Error> {
        let Bound { data, coding, notes } = given.with_job(source.program(), None, |job| {
            let bound = bind(&Plan::new(job)?)?;
            let lacking = job.schema.data.iter().filter(|one| needs_column(one, &bound.data));
            let lacking: Vec<_> = lacking.filter(|_| !job.tables.is_empty()).collect();
            if lacking.is_empty() { Ok(bound) } else { Err(job.lacks(&lacking).into()) }
        })?;
        Ok(Self { source, data, origins: given.origins.clone(), coding, notes })
    }
}

/// As in Stan, a variable without elements may be left out.
fn needs_column(variable: &DataVariable, data: &Data) -> bool {
    let has_elements = |size: &Extent| {
        !matches!(size, Extent::Computed { .. }) && value_of(size, data) != Some(0.0)
    };
    !data.contains(&variable.name)
        && !variable.sizes.is_empty()
        && variable.sizes.iter().all(has_elements)
}

pub(super) struct Bound {
    pub data: Data,
    pub coding: Coding,
    pub notes: Vec<String>,
}

/// What the steps have settled.
pub(super) struct Settled<'a> {
    pub plan: &'a Plan<'a>,
    pub rows: Rows,
    pub coded: BTreeMap<usize, Coded>,
}

pub(super) fn bind(plan: &Plan) -> Result<Bound> {
    let (job, rows) = (plan.job, Rows::new(plan)?);
    let mut coded = BTreeMap::new();
    for axis in 0..job.schema.axes.len() {
        coded.extend(Groups::code(plan, &rows, axis)?.map(|groups| (axis, groups)));
    }
    let settled = Settled { plan, rows, coded };
    let mut data = job.values.clone();
    for (name, (value, _)) in
        settled.scalars()?.found.into_iter().filter(|(name, _)| !job.values.contains(name))
    {
        data.merge(
            Data::named(&job.tables.first().map_or("--levels", |table| &table.name))
                .with(name, value),
        );
    }
    for (at, binding) in plan.bindings.iter().enumerate() {
        let (name, table) = (&plan.variable(binding).name, job.tables[binding.table]);
        let value = settled.value(at, &data)?;
        match data.get(name).zip(data.source(name)) {
            None => data.merge(Data::named(&table.name).with(name, value)),
            Some((other, _)) if other == value => {}
            Some((_, source)) => {
                return Err(table.fault(format!(
                    "`{name}` is given twice, and differently: here and in {source}"
                )));
            }
        }
    }
    let coding = settled.coding();
    Ok(Bound { notes: settled.notes(&coding), data, coding })
}

impl Job<'_> {
    /// The fault of arrays that nothing gives.
    pub(super) fn lacks(&self, variables: &[&DataVariable]) -> TableError {
        let names = series(variables.iter().map(|one| format!("`{}`", one.name)), 8);
        let mut fault = TableError::new(
            &self.place(variables[0].span),
            format!("the data have nothing for {names}"),
        );
        for table in &self.tables {
            let columns = if table.columns.len() == 1 { "the one column" } else { "the columns" };
            fault = fault.fix(format!("{} has {columns} {}", table.name, table.headings()));
        }
        let name = &variables[0].name;
        let stored = self.training.as_ref().and_then(|training| training.coding.columns.get(name));
        match (variables[0].sizes.len(), stored) {
            _ if self.tables.is_empty() => fault,
            (_, Some(headings)) => fault.fix(format!(
                "the fit read `{name}` from {}",
                series(headings.iter().map(|one| quoted(one)), 20)
            )),
            (1, _) => fault
                .fix(format!("to use a column with another name, give --columns {name}=COLUMN")),
            (2, _) => fault
                .fix(format!("to make a matrix of several columns, give --columns {name}=A,B,C")),
            _ => fault.fix(format!("give `{name}` in a JSON file")),
        }
    }
}

impl Plan<'_> {
    /// For a matrix whose headings are just these labels, the place of each label's column.
    pub fn by_heading(&self, binding: &Binding, labels: &[String]) -> Option<Vec<usize>> {
        let places: HashMap<String, usize> =
            self.headings_of(binding).into_iter().zip(0..).collect();
        let found = labels.iter().map(|label| places.get(label).copied());
        found.collect::<Option<Vec<_>>>().filter(|all| all.len() == binding.columns.len())
    }

    /// A column of ones is `1`.
    pub fn headings_of(&self, binding: &Binding) -> Vec<String> {
        let columns = &self.job.tables[binding.table].columns;
        binding
            .columns
            .iter()
            .map(|at| at.map_or("1".to_owned(), |at| columns[at].name.clone()))
            .collect()
    }
}

impl<'a> Settled<'a> {
    fn scalars(&self) -> Result<Scalars<'a>> {
        let (plan, job) = (self.plan, self.plan.job);
        let mut scalars = Scalars::new(job);
        for (at, binding) in plan.bindings.iter().enumerate() {
            let (variable, table) = (plan.variable(binding), job.tables[binding.table]);
            let rows = self.rows.of_binding(at).len();
            let (size, reason) = match binding.key {
                Some(key) => (
                    self.groups(key),
                    format!("{} is for {}", table.name, counted(self.groups(key), "group")),
                ),
                None if rows < table.rows() => {
                    (rows, format!("{} has {}", table.name, counted(rows, "complete row")))
                }
                None => (rows, format!("{} has {}", table.name, counted(rows, "row"))),
            };
            scalars.size(variable, &variable.sizes[0], size, reason)?;
            if let Some(extent) = variable.sizes.get(1) {
                let count = binding.columns.len();
                scalars.size(
                    variable,
                    extent,
                    count,
                    format!(
                        "{} gives `{}` {}",
                        table.name,
                        variable.name,
                        counted(count, "column")
                    ),
                )?;
            }
        }
        scalars.read_columns(plan)?;
        for (&axis, coded) in &self.coded {
            for (size, count) in
                job.schema.axes[axis].sizes.iter().filter_map(|size| Some((size, coded.count?)))
            {
                let reason = match &coded.set {
                    Some(set) => format!("`{}` has {}", set.name, counted(count, "label")),
                    // The largest code is only the least that the size can be.
                    None if scalars.found.contains_key(size.as_str())
                        || job.values.contains(size) =>
                    {
                        continue;
                    }
                    None => String::new(),
                };
                scalars.set(size, count as f64, reason)?;
            }
        }
        Ok(scalars)
    }

    /// How many groups a key's axis has.
    pub fn groups(&self, key: usize) -> usize {
        self.coded[&self.plan.keys[key].axis].count.unwrap_or_default()
    }

    fn value(&self, at: usize, data: &Data) -> Result<DataValue> {
        let (binding, variable) =
            (&self.plan.bindings[at], self.plan.variable(&self.plan.bindings[at]));
        let across = variable.axes.get(1).and_then(|axis| self.coded.get(axis)?.set.as_ref());
        let order = across.and_then(|set| self.plan.by_heading(binding, &set.labels));
        let order = order.unwrap_or_else(|| (0..binding.columns.len()).collect());
        let mut columns = Vec::new();
        for &place in &order {
            let values = self.numbers(at, place)?;
            self.check(at, place, &values, data)?;
            columns.push(match binding.key {
                Some(key) => self.by_group(at, place, key, &values)?,
                None => values,
            });
        }
        Ok(match variable.sizes.len() {
            1 => columns.swap_remove(0).into(),
            _ => (0..columns[0].len())
                .map(|row| columns.iter().map(|column| column[row]).collect::<DataValue>())
                .collect(),
        })
    }

    /// One of a binding's columns, for each row that is kept.
    fn numbers(&self, at: usize, place: usize) -> Result<Vec<f64>> {
        let (job, binding, rows) =
            (self.plan.job, &self.plan.bindings[at], self.rows.of_binding(at));
        let (variable, table) = (self.plan.variable(binding), job.tables[binding.table]);
        let Some(column) = binding.columns[place] else { return Ok(vec![1.0; rows.len()]) };
        let coded = variable
            .values
            .and_then(|axis| self.coded.get(&axis)?.codes.get(&Role::Int(at, place)));
        if let Some(codes) = coded {
            return Ok(codes.clone());
        }
        let (integer, decimal) = (variable.integer, job.choices.decimal);
        let word = match (Numeric { table, column, integer, decimal }).read(rows)? {
            Ok(values) => return Ok(values),
            Err(row) => row,
        };
        let cells = &table.columns[column];
        if let Some(truths) = rows.iter().map(|&row| truth(&cells.cell(row))).collect() {
            return Ok(truths);
        }
        let (found, name) = (Found::new(table, column, rows, decimal)?, &variable.name);
        let word = found.cells.iter().position(|&(_, row)| row == word).unwrap_or_default();
        if found.cells.iter().any(|(cell, _)| super::numbers::is_number(cell)) {
            return Err(found.fault(word, &format!("is not a number, which `{name}` needs")));
        } else if !integer {
            let fault =
                found.fault(word, &format!("is not a number, and `{name}` is declared with reals"));
            return Err(fault.fix("labels can be given only to an array of ints"));
        }
        let mut labels = levels::distinct(found.labels());
        levels::sort(&mut labels);
        let word = found.cells.iter().position(|(cell, _)| truth(cell).is_none()).unwrap_or(word);
        let problem =
            format!("is a label, and nothing says which number of `{name}` each label stands for");
        Err(needs_levels(found.fault(word, &problem), name, &labels))
    }

    /// Checks here what the compiler would, since only here is the cell known.
    fn check(&self, at: usize, place: usize, values: &[f64], data: &Data) -> Result<()> {
        let (job, binding) = (self.plan.job, &self.plan.bindings[at]);
        let (variable, table) = (self.plan.variable(binding), job.tables[binding.table]);
        let bound = |bound: &Option<Extent>| value_of(bound.as_ref()?, data);
        let (lower, upper, name) = (bound(&variable.lower), bound(&variable.upper), &variable.name);
        let problem = |x: f64| match (lower, upper) {
            _ if variable.integer && x.fract() != 0.0 => {
                Some(format!("is not a whole number, and `{name}` is declared with ints"))
            }
            (Some(lower), _) if x < lower => {
                Some(format!("is below {lower}, the lower bound of `{name}`"))
            }
            (_, Some(upper)) if x > upper => {
                Some(format!("is above {upper}, the upper bound of `{name}`"))
            }
            _ if variable.integer && f64::from(x as i32) != x => {
                Some("is too large for an int".to_owned())
            }
            _ => None,
        };
        let found = values
            .iter()
            .zip(self.rows.of_binding(at))
            .find_map(|(&x, &row)| Some((row, problem(x)?)));
        let (Some((row, problem)), Some(column)) = (found, binding.columns[place]) else {
            return Ok(());
        };
        let cell = quoted(&table.columns[column].cell(row));
        let fault = table.cell_fault(
            row,
            column,
            format!("{cell} {problem} ({})", job.place(variable.span)),
        );
        Err(match (names_groups(variable), &job.training) {
            (true, None) => fault.fix(format!(
                "if the numbers are only labels, number them in order with --levels {name}=..."
            )),
            (true, Some(_)) => fault.fix("the fit has no such group"),
            _ => fault,
        })
    }

    /// Puts a column's values in the order of its key's groups.
    fn by_group(&self, at: usize, place: usize, key_at: usize, values: &[f64]) -> Result<Vec<f64>> {
        let (job, binding, key) = (self.plan.job, &self.plan.bindings[at], &self.plan.keys[key_at]);
        let (name, table, coded) =
            (&self.plan.variable(binding).name, job.tables[key.table], &self.coded[&key.axis]);
        let (rows, count) = (self.rows.of_key(key_at), self.groups(key_at));
        let mut found = BTreeMap::<usize, (f64, usize)>::new();
        for ((&code, &value), &row) in coded.codes[&Role::Key(key_at)].iter().zip(values).zip(rows)
        {
            let label = || quoted(&table.columns[key.column].cell(row));
            if code.fract() != 0.0 || !(1.0..=count as f64).contains(&code) {
                match job.training {
                    Some(_) => continue,
                    None => {
                        return Err(table.cell_fault(
                            row,
                            key.column,
                            format!("{} is not one of the groups 1 to {count}", label()),
                        ));
                    }
                }
            }
            let (earlier, first) = *found.entry(code as usize).or_insert((value, row));
            if first != row && key.repeats.is_none() {
                let problem = format!(
                    "{} has a row already, on {}, and `{name}` takes one value for each",
                    label(),
                    table.row_name(first)
                );
                return Err(table.cell_fault(row, key.column, problem));
            } else if let Some(column) = binding.columns[place].filter(|_| earlier != value) {
                let [here, there] =
                    [row, first].map(|row| quoted(&table.columns[column].cell(row)));
                let problem = format!(
                    "{here} differs from {there} on {}, but `{name}` takes one value for {}",
                    table.row_name(first),
                    label()
                );
                return Err(table.cell_fault(row, column, problem));
            }
        }
        // New observations need not come from every group.
        let stored = job.training.as_ref().filter(|_| key.repeats.is_some());
        let stored = stored.and_then(|training| training.data.get(name)?.numbers());
        let width = binding.columns.len();
        let value = |code: usize| {
            found
                .get(&code)
                .map(|&(value, _)| value)
                .or_else(|| stored.as_ref()?.get((code - 1) * width + place).copied())
        };
        (1..=count).map(value).collect::<Option<_>>().ok_or_else(|| {
            let label = |code: usize| quoted(coded.set.as_ref().and_then(|set| set.label(code as i64)).unwrap_or(&code.to_string()));
            let lacking = series((1..=count.min(found.len() + 1000)).filter(|&code| value(code).is_none()).map(label), 5);
            let row = if rows.len() < table.rows() { "complete row" } else { "row" };
            let heading = quoted(&table.columns[key.column].name);
            table.fault(format!("there is no {row} whose {heading} is {lacking}, and `{name}` needs a value for every group"))
        })
    }

    fn coding(&self) -> Coding {
        let (plan, job) = (self.plan, self.plan.job);
        let mut coding = Coding::default();
        coding.sets.extend(self.coded.values().filter_map(|coded| coded.set.clone()));
        let mut across = BTreeMap::<usize, Option<Vec<String>>>::new();
        for binding in plan.bindings.iter().filter(|binding| binding.chosen) {
            let (variable, mut headings) = (plan.variable(binding), plan.headings_of(binding));
            coding.columns.insert(variable.name.clone(), headings.clone());
            if let Some(&axis) = variable
                .axes
                .get(1)
                .filter(|axis| self.coded.get(axis).is_none_or(|coded| coded.set.is_none()))
            {
                let ones = headings
                    .iter_mut()
                    .zip(&binding.columns)
                    .filter(|(_, column)| column.is_none());
                ones.for_each(|(heading, _)| *heading = "intercept".to_owned());
                let known = across.entry(axis).or_insert_with(|| Some(headings.clone()));
                known.take_if(|known| *known != headings);
            }
        }
        for (axis, labels) in
            across.into_iter().filter_map(|(axis, labels)| Some((&job.schema.axes[axis], labels?)))
        {
            let (dimensions, name) = (axis.dimensions.clone(), axis.sizes.first().cloned());
            let name = name.unwrap_or_else(|| format!("{}_column", dimensions[0].0));
            coding.sets.push(LabelSet {
                name,
                labels,
                first: 1,
                variables: Vec::new(),
                dimensions,
            });
        }
        for key in &plan.keys {
            let member = job.members(key.axis).next().map(|(_, member)| &member.name);
            let heading = &job.tables[key.table].columns[key.column].name;
            let name = member.or(job.schema.axes[key.axis].sizes.first());
            coding.keys.extend(name.map(|name| (name.clone(), heading.clone())));
        }
        coding
    }
}
