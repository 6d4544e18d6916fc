//! The scalars that tables give: sizes, and constants that have a column.

use std::collections::BTreeMap;

use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::words::counted;
use hmcc_compiler::{DataVariable, Extent};

use super::Resolved;
use crate::context::Context;
use crate::plan::{Binding, Plan};
use crate::table::Table;
use crate::table::numbers::{Numeric, truth};

/// Each scalar's value, with the reason for it.
pub(crate) struct Scalars<'a> {
    context: &'a Context<'a>,
    pub found: BTreeMap<&'a str, (f64, String)>,
}

impl<'a> Scalars<'a> {
    pub fn of(resolved: &Resolved<'a>) -> Result<Self> {
        let (plan, context) = (resolved.plan, resolved.plan.context);
        let mut scalars = Self { context, found: BTreeMap::new() };
        for (at, binding) in plan.bindings.iter().enumerate() {
            let (variable, table) = (plan.variable(binding), context.tables[binding.table]);
            let (size, noun) = match (binding.key, resolved.rows.of_binding(at).len()) {
                (Some(key), _) => (resolved.groups(key), "group"),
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
        for (&axis, coded) in &resolved.coded {
            let Some(count) = coded.count else { continue };
            for size in &context.schema.axes[axis].sizes {
                let is_known = scalars.found.contains_key(&**size) || context.values.contains(size);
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
                Err(TableError::new(&self.context.place(variable.span), problem))
            }
            _ => Ok(()),
        }
    }

    fn set(&mut self, name: &str, value: f64, reason: String) -> Result<()> {
        let context = self.context;
        let declared =
            context.schema.data.iter().find(|one| one.name == name).expect("a size is declared");
        let given = context
            .values
            .get(name)
            .and_then(|given| given.number())
            .zip(context.values.source(name));
        let given = given.map(|(given, source)| (given, format!("it is {given} in {source}")));
        let (other, cause) = self
            .found
            .entry(&declared.name)
            .or_insert_with(|| given.unwrap_or((value, reason.clone())));
        if *other == value {
            return Ok(());
        }
        Err(TableError::new(
            &context.place(declared.span),
            format!("`{name}` has two values: {cause}, but {reason}"),
        ))
    }

    /// Reads the scalars that have a column.
    fn read_columns(&mut self, plan: &Plan) -> Result<()> {
        let context = self.context;
        for variable in context.schema.data.iter().filter(|one| one.sizes.is_empty() && !one.tuple)
        {
            for (at, table) in context.tables.iter().enumerate() {
                let Some(column) = plan.column_of(at, variable)? else { continue };
                let reads_it =
                    |one: &Binding| one.table == at && one.columns.contains(&Some(column));
                if !plan.bindings.iter().any(reads_it)
                    && let Some(value) = constant(context, variable, table, column)?
                {
                    self.set(&variable.name, value, format!("it is {value} in {}", table.name))?;
                }
            }
        }
        Ok(())
    }
}

/// The value in a column's first row or in all, unless the column is about something else.
fn constant(
    context: &Context,
    variable: &DataVariable,
    table: &Table,
    column: usize,
) -> Result<Option<f64>> {
    let (name, cells) = (&variable.name, &table.columns[column]);
    let (is_size, is_exact) = (context.is_size(name), cells.name == *name);
    let mut rows = (0..table.rows()).filter(|&row| !cells.is_missing(row));
    let Some(first) = rows.next().filter(|_| is_exact || !is_size) else { return Ok(None) };
    let cell = cells.cell(first);
    match rows.find(|&row| cells.cell(row) != cell) {
        // A column `N` with each row's population is not the number of rows.
        Some(_) if is_size || !is_exact => Ok(None),
        Some(row) => {
            let (here, there) = (quoted(&cells.cell(row)), quoted(&cell));
            let differs = format!("{here} differs from {there} on {}", table.row_name(first));
            Err(table.cell_fault(row, column, format!("{differs}, but `{name}` is one number")))
        }
        None => {
            let (integer, decimal) = (variable.integer, context.choices.decimal);
            let read = Numeric { table, column, integer, decimal }.read(&[first])?;
            let word =
                || table.cell_fault(first, column, format!("{} is not a number", quoted(&cell)));
            read.ok().map(|values| values[0]).or(truth(&cell)).ok_or_else(word).map(Some)
        }
    }
}
