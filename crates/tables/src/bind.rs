//! Binds tables and values to a program's declarations.

use std::collections::BTreeMap;

use hmcc_common::error::Error;
use hmcc_common::error::table::{Result, TableError, quoted_series};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::series;
use hmcc_compiler::{Data, DataVariable, Extent};

use crate::context::{Context, value_of};
use crate::groups::Groups;
use crate::inputs::Inputs;
use crate::inputs::coding::Coding;
use crate::inputs::source::Source;
use crate::plan::Plan;
use crate::plan::rows::KeptRows;
use crate::sources::DataSources;
use crate::values::Resolved;
use crate::values::scalars::Scalars;

impl Inputs {
    /// Fits tables, files and values to a program's declarations. What they do not give is reported
    /// here if there are tables, and otherwise when the inputs are compiled.
    pub fn bind(source: Source, given: &DataSources) -> std::result::Result<Self, Error> {
        let (origins, access) = (given.origins.clone(), given.access.clone());
        let marked = |data: Data| match given.choices.impute {
            true => data.with_nan_as_missing().imputed(true),
            false => data,
        };
        if let Some(data) = given.plain_values(source.program())? {
            return Ok(Self { data: marked(data), origins, access, ..Self::new(source) });
        }
        let Bound { data, coding, notes } =
            given.with_context(source.program(), None, |context| {
                let bound = bind(&Plan::new(context)?)?;
                let lacking =
                    context.schema.data.iter().filter(|one| needs_column(one, &bound.data));
                let lacking: Vec<_> = lacking.filter(|_| !context.tables.is_empty()).collect();
                if lacking.is_empty() {
                    Ok(bound)
                } else {
                    Err(context.missing_arrays(&lacking).into())
                }
            })?;
        Ok(Self { source, data: marked(data), origins, coding, notes, access })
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

pub(super) fn bind(plan: &Plan) -> Result<Bound> {
    let (context, rows) = (plan.context, KeptRows::new(plan)?);
    let mut coded = BTreeMap::new();
    for axis in 0..context.schema.axes.len() {
        coded.extend(Groups::code(plan, &rows, axis)?.map(|groups| (axis, groups)));
    }
    let resolved = Resolved { plan, rows, coded };
    let mut data = context.values.clone();
    let origin = context.tables.first().map_or("the levels", |table| &table.name);
    for (name, (value, _)) in Scalars::of(&resolved)?.found {
        if !data.contains(name) {
            data.merge(Data::named(origin).with(name, value));
        }
    }
    for (at, binding) in plan.bindings.iter().enumerate() {
        let (name, table) = (&plan.variable(binding).name, context.tables[binding.table]);
        let value = resolved.value(at, &data)?;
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
    let mut coding = resolved.coding();
    for (name, designed) in context.designs.iter().filter(|(_, one)| one.made.is_some()) {
        coding.columns.insert(name.clone(), vec![designed.design.formula.clone()]);
        coding.designs.insert(name.clone(), designed.design.clone());
    }
    Ok(Bound { notes: resolved.notes(&coding), data, coding })
}

impl Context<'_> {
    /// The error for arrays that no table or file gives.
    pub(super) fn missing_arrays(&self, variables: &[&DataVariable]) -> TableError {
        let names = series(variables.iter().map(|one| format!("`{}`", one.name)), 8);
        let mut fault = TableError::new(
            &self.place(variables[0].span),
            format!("the data have nothing for {names}"),
        );
        for table in &self.tables {
            let columns = if table.columns.len() == 1 { "the one column" } else { "the columns" };
            fault = fault.hint(format!("{} has {columns} {}", table.name, table.headings()));
        }
        let name = &variables[0].name;
        let stored = self.training.as_ref().and_then(|training| training.coding.columns.get(name));
        match (variables[0].sizes.len(), stored) {
            _ if self.tables.is_empty() => fault,
            (_, Some(headings)) => fault
                .hint(format!("the fit read `{name}` from {}", quoted_series(headings.iter(), 20))),
            (1, _) => fault.hint(message![
                "to use a column with another name, give ",
                Setting::Columns.of(name, &["COLUMN"])
            ]),
            (2, _) => fault.hint(message![
                "to make a matrix of several columns, give ",
                Setting::Columns.of(name, &["A", "B", "C"])
            ]),
            _ => fault.hint(format!("give `{name}` in a JSON file")),
        }
    }
}
