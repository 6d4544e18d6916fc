//! Puts the steps together.

use std::collections::{BTreeMap, HashMap};

use hmcc_compiler::{Data, DataVariable, Extent};

use super::error::{quoted, series};
use super::labels::{Coded, Groups};
use super::plan::{Binding, Plan};
use super::rows::Rows;
use super::sizes::Scalars;
use super::{Coding, DataSources, Job, LabelSet, Result, TableError, value_of};
use crate::{Error, Inputs, Source};

impl Inputs {
    /// Fits tables, files and values to a program's declarations. What they do not give is reported
    /// here if there are tables, and otherwise when the inputs are compiled.
    pub fn bind(source: Source, given: &DataSources) -> std::result::Result<Self, Error> {
        let origins = given.origins.clone();
        if let Some(data) = given.plain_values(source.program())? {
            return Ok(Self { data, origins, ..Self::new(source) });
        }
        let Bound { data, coding, notes } = given.with_job(source.program(), None, |job| {
            let bound = bind(&Plan::new(job)?)?;
            let lacking = job.schema.data.iter().filter(|one| needs_column(one, &bound.data));
            let lacking: Vec<_> = lacking.filter(|_| !job.tables.is_empty()).collect();
            if lacking.is_empty() { Ok(bound) } else { Err(job.lacks(&lacking).into()) }
        })?;
        Ok(Self { source, data, origins, coding, notes })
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
    let origin = job.tables.first().map_or("--levels", |table| &table.name);
    for (name, (value, _)) in Scalars::of(&settled)?.found {
        if !data.contains(name) {
            data.merge(Data::named(origin).with(name, value));
        }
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
    /// How many groups a key's axis has.
    pub fn groups(&self, key: usize) -> usize {
        self.coded[&self.plan.keys[key].axis].count.unwrap_or_default()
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
        for binding in &plan.bindings {
            let (variable, axis) =
                (plan.variable(binding), binding.key.map(|key| plan.keys[key].axis));
            let member = axis
                .filter(|&axis| axis != variable.axes[0])
                .and_then(|axis| job.members(axis).next());
            coding
                .matched
                .extend(member.map(|(_, member)| (variable.name.clone(), member.name.clone())));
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
