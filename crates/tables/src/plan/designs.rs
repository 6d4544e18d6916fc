//! Adds each formula's columns to the table that has its rows. They are then read like any others.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use hmcc_common::error::table::{Result, TableError};

use super::{Binding, Plan};
use crate::context::Context;
use crate::formula::Design;
use crate::table::Table;

/// A variable's formula.
#[derive(Clone)]
pub(crate) struct Designed {
    pub design: Design,
    /// Whether the user gave it now, rather than for an earlier fit.
    pub is_given: bool,
    /// The table and the columns that it made, once it has been applied.
    pub made: Option<(usize, Range<usize>)>,
}

impl Plan<'_> {
    /// The columns that a formula made, or until then, those that it reads in each table.
    pub(super) fn designed(&self, at: usize, designed: &Designed) -> Result<Vec<Binding>> {
        let chosen = |table, columns| Binding { chosen: true, ..self.binding(at, table, columns) };
        if let Some((table, columns)) = &designed.made {
            return Ok(vec![chosen(*table, columns.clone().map(Some).collect())]);
        }
        let (names, variable) = (designed.design.names(), &self.context.schema.data[at]);
        let mut found = Vec::new();
        for (table, headings) in self.headings.iter().enumerate() {
            let columns = names.iter().map(|name| headings.chosen(name));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            found.extend(columns.iter().all(Option::is_some).then(|| chosen(table, columns)));
        }
        if found.is_empty() && designed.is_given {
            return Err(self.not_found(variable, &names)?);
        }
        Ok(found)
    }
}

/// The formula of each variable that has one.
pub(crate) type Designs = BTreeMap<String, Designed>;

/// The tables with the columns of the context's formulas, and what those became.
pub(crate) fn apply<'t>(context: &Context<'t>) -> Result<(Vec<Cow<'t, Table>>, Designs)> {
    let mut tables: Vec<_> = context.tables.iter().map(|&table| Cow::Borrowed(table)).collect();
    if context.designs.is_empty() {
        return Ok((tables, BTreeMap::new()));
    }
    let (plan, mut done) = (Plan::with_tables(context)?, BTreeMap::<String, Designed>::new());
    for binding in &plan.bindings {
        let variable = plan.variable(binding);
        let Some(designed) = context.designs.get(&variable.name) else { continue };
        let fault = |problem| TableError::new(&context.place(variable.span), problem);
        if done.contains_key(&variable.name) {
            return Err(fault(format!("two tables have the columns for `{}`", variable.name)));
        }
        // Matrices with one formula and the same columns are coded alike, as the first one is.
        let is_twin = |(name, other): &(&String, &Designed)| {
            let same = |one: &hmcc_compiler::DataVariable| one.axes.get(1) == variable.axes.get(1);
            other.design.formula == designed.design.formula
                && context.schema.data.iter().any(|one| one.name == **name && same(one))
        };
        let twin = done.iter().find(is_twin).filter(|_| designed.is_given);
        let mut design = twin.map_or(&designed.design, |(_, other)| &other.design).clone();
        let is_optional = context.training.is_some_and(|all| all.optional.contains(&variable.name));
        let mut columns = design.apply(
            context.tables[binding.table],
            context.choices,
            twin.is_some() || !designed.is_given,
            context.choices.drop_incomplete || is_optional,
        )?;
        if variable.sizes.len() == 1 {
            Design::without_intercept(&mut columns);
            if columns.len() > 1 {
                let (name, count) = (&variable.name, columns.len());
                return Err(fault(format!(
                    "`{name}` takes one column, and its formula has {count}"
                )));
            }
        }
        let made = Some((binding.table, tables[binding.table].to_mut().derive(columns)));
        done.insert(variable.name.clone(), Designed { design, made, ..*designed });
    }
    for (name, designed) in &context.designs {
        done.entry(name.clone()).or_insert_with(|| designed.clone());
    }
    Ok((tables, done))
}
