//! The headings of a matrix as labels, by which a table with a row for each column is matched.

use std::collections::HashSet;

use hmcc_common::error::table::{Result, quoted_series};
use hmcc_common::message;
use hmcc_common::message::Setting;

use super::keys::is_distinct;
use super::{Binding, Plan};
use crate::table::headings::folded;
use crate::table::{Column, composed};

/// The label of a column of ones.
const INTERCEPT: &str = "intercept";

/// The form in which a key is compared with a heading. R calls a column of ones `(Intercept)`.
pub(crate) fn as_heading(label: &str) -> String {
    match folded(&composed(label)) {
        name if name == "1" || name == "(intercept)" => INTERCEPT.to_owned(),
        name => name,
    }
}

impl Plan<'_> {
    /// The labels of a matrix's columns.
    pub fn column_labels(&self, binding: &Binding) -> Vec<String> {
        let columns = &self.context.tables[binding.table].columns;
        let label = |at: &Option<usize>| at.map_or(INTERCEPT, |at| &columns[at].name).to_owned();
        binding.columns.iter().map(label).collect()
    }

    /// The matrix whose headings label an axis, unless an int's values do. A square one, such as a
    /// prior covariance, counts only if there is no other.
    pub fn matrix_across(&self, axis: usize) -> Option<&Binding> {
        let axes = |binding: &Binding| &self.variable(binding).axes;
        let across = self.bindings.iter().filter(|one| axes(one).get(1) == Some(&axis));
        let best = across.min_by_key(|one| (axes(one)[0] == axis, !one.chosen));
        best.filter(|_| self.context.group_indexes(axis).next().is_none())
    }

    /// The labels that the keys of an axis must match, if those are a matrix's headings.
    pub fn keyed_headings(&self, axis: usize) -> Option<Vec<String>> {
        self.keys.iter().find(|key| key.axis == axis)?;
        self.matrix_across(axis).map(|matrix| self.column_labels(matrix))
    }

    /// The column that says which column of `matrix` each row of `binding` is for. A table needs
    /// none if the matrix is square, or if its columns are only numbered and nothing in the table
    /// suggests another order.
    pub(super) fn key_of_headings(
        &self,
        binding: &Binding,
        matrix: &Binding,
    ) -> Result<Option<usize>> {
        let (table, labels) = (self.context.tables[binding.table], self.column_labels(matrix));
        let wanted: HashSet<String> = labels.iter().map(|label| as_heading(label)).collect();
        let is_read = |at: usize| {
            self.bindings
                .iter()
                .any(|one| one.table == binding.table && one.columns.contains(&Some(at)))
        };
        let unread: Vec<_> =
            table.columns.iter().enumerate().filter(|(at, _)| !is_read(*at)).collect();
        let overlap = |column: &Column| {
            // A column of row numbers has a `1` too, which names no intercept.
            let cells = column.cells().filter(|cell| cell != "1");
            let held: HashSet<String> = cells.map(|cell| as_heading(&cell)).collect();
            held.intersection(&wanted).count()
        };
        let most = unread.iter().map(|(_, column)| overlap(column)).max().filter(|&most| most > 0);
        let best = unread.iter().filter(|(_, column)| Some(overlap(column)) == most);
        let found: Vec<usize> = best.map(|&(at, _)| at).collect();
        let counts_rows = |column: &Column| {
            [0, 1].iter().any(|first| {
                column.cells().eq((*first..first + table.rows()).map(|n| n.to_string()))
            })
        };
        let may_have_key =
            unread.iter().any(|(_, column)| is_distinct(column) && !counts_rows(column));
        let (variable, of) = (self.variable(binding), self.variable(matrix));
        let lack = match found[..] {
            [column] => return Ok(Some(column)),
            [] if of.axes[0] == of.axes[1] || !(matrix.chosen || may_have_key) => return Ok(None),
            [] => "no column says which a row is for",
            _ => "several columns could say which a row is for",
        };
        let problem =
            format!("`{}` has a value for each column of `{}`, but {lack}", variable.name, of.name);
        let size = self.context.schema.axes[of.axes[1]].sizes.first();
        let fault = table.fault(problem).hint(format!(
            "rows are matched by a key, never by their order: one column must hold {}",
            quoted_series(labels.iter(), 8)
        ));
        Err(match size {
            Some(size) if !found.is_empty() => {
                fault.hint(message!["name it with ", Setting::Key.of(size, &["COLUMN"])])
            }
            _ => fault,
        })
    }
}
