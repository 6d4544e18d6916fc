//! The order that the user gives to labels, by an option or by an ordered categorical.

use std::collections::HashSet;

use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;

use super::labels::{LabelColumn, OTHERS, check_near_duplicates, distinct};
use crate::plan::Plan;
use crate::table::composed;

impl Plan<'_> {
    /// The order that the user has given to an axis. It may hold [`OTHERS`].
    pub fn chosen_levels(&self, axis: usize) -> Result<Option<Vec<String>>> {
        let context = self.context;
        let mut chosen =
            context.choices.levels.iter().filter(|(name, _)| context.names_axis(name, axis));
        let Some((name, levels)) = chosen.next() else {
            let mut orders = self.categories(axis).filter(|all| all.ordered);
            let first = orders.next();
            return match self
                .columns_on(axis)
                .next()
                .filter(|_| orders.any(|other| Some(other) != first))
            {
                None => Ok(first.map(|all| all.levels.clone())),
                Some((table, at)) => Err(table.fault(format!(
                    "{} shares its labels with a column whose categories have another order",
                    quoted(&table.columns[at].name)
                ))),
            };
        };
        let fault = |problem| TableError::new(&format!("the levels of `{name}`"), problem);
        if let Some((other, _)) = chosen.find(|(_, other)| *other != levels) {
            return Err(fault(format!(
                "`{name}` and `{other}` share their labels, but are given different ones"
            )));
        }
        let mut seen = HashSet::new();
        if let Some(twice) = levels.iter().find(|level| !seen.insert(*level)) {
            return Err(fault(format!("{} is listed twice", quoted(twice))));
        }
        for (table, headings) in context.tables.iter().zip(&self.headings) {
            if let [item] = &levels[..]
                && let Some(heading) = headings.qualified(item)
            {
                let at = headings.chosen(heading)?;
                let at = at.ok_or_else(|| {
                    fault(format!("{} has no column {}", table.name, quoted(heading)))
                })?;
                let rows: Vec<usize> =
                    (0..table.rows()).filter(|&row| !table.columns[at].is_missing(row)).collect();
                let found = LabelColumn::new(table, at, &rows, context.choices.decimal)?;
                check_near_duplicates(&[&found], &HashSet::new())?;
                return Ok(Some(distinct(found.labels())));
            }
        }
        Ok(Some(levels.iter().map(|level| composed(level).into_owned()).collect()))
    }
}

/// Asks for the order of the labels, with an option that lists them.
pub(crate) fn needs_levels(fault: TableError, name: &str, labels: &[String]) -> TableError {
    const MAX_LISTED: usize = 12;
    let more = (labels.len() > MAX_LISTED).then(|| OTHERS.to_owned());
    let list: Vec<String> = labels.iter().take(MAX_LISTED).cloned().chain(more).collect();
    let levels = Setting::Levels.of(name, &list);
    fault.hint(message!["list the labels from lowest to highest, as in ", levels])
}
