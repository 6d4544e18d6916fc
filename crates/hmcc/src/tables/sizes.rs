//! The scalars that tables give: sizes, and constants that have a column.

use std::collections::BTreeMap;

use hmcc_compiler::{DataVariable, Extent};

use super::bind::Settled;
use super::error::quoted;
use super::numbers::{Numeric, truth};
use super::plan::Plan;
use super::{Job, Result, TableError};
use crate::counted;

/// Each scalar's value, with the reason for it.
pub(super) struct Scalars<'a> {
    job: &'a Job<'a>,
    pub found: BTreeMap<&'a str, (f64, String)>,
}

impl<'a> Scalars<'a> {
    pub fn of(settled: &Settled<'a>) -> Result<Self> {
        let (plan, job) = (settled.plan, settled.plan.job);
        let mut scalars = Self { job, found: BTreeMap::new() };
        for (at, binding) in plan.bindings.iter().enumerate() {
            let (variable, table) = (plan.variable(binding), job.tables[binding.table]);
            let (size, noun) = match (binding.key, settled.rows.of_binding(at).len()) {
                (Some(key), _) => (settled.groups(key), "group"),
                (None, rows) => (rows, if rows < table.rows() { "complete row" } else { "row" }),
            };
            let reason = format!("{} has {}", table.name, counted(size, noun));
            scalars.size(variable, &variable.sizes[0], size, reason)?;
            if let Some(extent) = variable.sizes.get(1) {
                let columns = counted(binding.columns.len(), "column");
                let reason = format!("{} gives `{}` {columns}", table.name, variable.name);
                scalars.size(variable, extent, binding.columns.len(), reason)?;
            }
        }
        scalars.read_columns(plan)?;
        for (&axis, coded) in &settled.coded {
            let Some(count) = coded.count else { continue };
            for size in &job.schema.axes[axis].sizes {
                let is_known = scalars.found.contains_key(&**size) || job.values.contains(size);
                let reason = match &coded.set {
                    Some(set) => format!("`{}` has {}", set.name, counted(count, "label")),
                    // The largest code is only the least that the size can be.
                    None if is_known => continue,
                    None => String::new(),
                };
                scalars.set(size, count as f64, reason)?;
            }
        }
        Ok(scalars)
    }

    /// Takes `size` for a size of `variable`. One that is computed is checked when the program is bound.
    fn size(
        &mut self,
        variable: &DataVariable,
        extent: &Extent,
        size: usize,
        reason: String,
    ) -> Result<()> {
        match extent {
            Extent::Variable(name) => self.set(name, size as f64, reason),
            &Extent::Constant(declared) if declared != size as f64 => {
                let problem =
                    format!("`{}` is declared with size {declared}, but {reason}", variable.name);
                Err(TableError::new(&self.job.place(variable.span), problem))
            }
            _ => Ok(()),
        }
    }

    fn set(&mut self, name: &str, value: f64, reason: String) -> Result<()> {
        let job = self.job;
        let declared =
            job.schema.data.iter().find(|one| one.name == name).expect("a size is declared");
        let given =
            job.values.get(name).and_then(|given| given.number()).zip(job.values.source(name));
        let given = given.map(|(given, source)| (given, format!("it is {given} in {source}")));
        let (other, cause) = self
            .found
            .entry(&declared.name)
            .or_insert_with(|| given.unwrap_or((value, reason.clone())));
        if *other == value {
            return Ok(());
        }
        Err(TableError::new(
            &job.place(declared.span),
            format!("`{name}` has two values: {cause}, but {reason}"),
        ))
    }

    /// Reads the scalars that have a column, with their value in its first row or in all.
    fn read_columns(&mut self, plan: &Plan) -> Result<()> {
        let job = self.job;
        for variable in job.schema.data.iter().filter(|one| one.sizes.is_empty() && !one.tuple) {
            let name = &variable.name;
            let is_size = job.is_size(name) || self.found.contains_key(name.as_str());
            for (at, table) in job.tables.iter().enumerate() {
                let Some(column) = plan.column_of(at, variable)? else { continue };
                let cells = &table.columns[column];
                let is_bound = plan
                    .bindings
                    .iter()
                    .any(|one| one.table == at && one.columns.contains(&Some(column)));
                let rows: Vec<usize> =
                    (0..table.rows()).filter(|&row| !cells.is_missing(row)).collect();
                let Some(&first) =
                    rows.first().filter(|_| !is_bound && (!is_size || cells.name == *name))
                else {
                    continue;
                };
                let cell = cells.cell(first);
                match rows.iter().find(|&&row| cells.cell(row) != cell) {
                    // A column such as `N` for the population of each row is not the number of rows.
                    Some(_) if is_size => continue,
                    Some(&row) => {
                        let (here, there) = (quoted(&cells.cell(row)), quoted(&cell));
                        let problem = format!(
                            "{here} differs from {there} on {}, but `{name}` is declared as one number",
                            table.row_name(first)
                        );
                        return Err(table.cell_fault(row, column, problem));
                    }
                    None => {}
                }
                let numeric = Numeric {
                    table,
                    column,
                    integer: variable.integer,
                    decimal: job.choices.decimal,
                };
                let value = numeric.read(&[first])?.ok().map(|values| values[0]).or(truth(&cell));
                let value = value.ok_or_else(|| {
                    table.cell_fault(first, column, format!("{} is not a number", quoted(&cell)))
                })?;
                self.set(name, value, format!("it is {value} in {}", table.name))?;
            }
        }
        Ok(())
    }
}
