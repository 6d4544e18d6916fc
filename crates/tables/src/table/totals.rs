//! Finds rows of totals or means, which would otherwise count as observations.

use std::collections::BTreeSet;

use hmcc_common::error::table::{Result, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;

use super::numbers::Numeric;
use super::{Column, Table};

const WORDS: [&str; 9] =
    ["total", "totals", "grand total", "subtotal", "sum", "gesamt", "summe", "totale", "totaal"];

/// Whether a cell says that its row is a total.
pub(crate) fn says_total(cell: &str) -> bool {
    let cell = cell.split(['(', ':']).next().unwrap_or(cell).trim_end();
    WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Refuses a row that is called a total, or a last one that evidently is. `used` are the columns that
/// the program reads, and `levels` the labels that the user has declared.
pub(crate) fn check(table: &Table, used: &BTreeSet<usize>, levels: &[&String]) -> Result<()> {
    let Some(last) = table.rows().checked_sub(1).filter(|&last| last > 1) else { return Ok(()) };
    for row in 0..=last {
        let first = table.columns.iter().position(|column| !column.is_missing(row));
        let Some(at) = first.filter(|&at| table.columns[at].is_text()) else { continue };
        let (column, cell) = (&table.columns[at], table.columns[at].cell(row));
        let is_footer = row + 1 >= last;
        let is_mean = || ["mean", "average", "avg"].contains(&cell.to_lowercase().as_str());
        let is_called_so = cell.starts_with(char::is_alphabetic)
            && (says_total(&cell)
                || (is_footer && is_mean() && sums_up(table, row, true).is_some()));
        // A single complete row called `Total` in mid-table may be the company of that name.
        let stands_out = || {
            let is_lone = || column.cells().filter(|other| *other == cell).count() == 1;
            cell.eq_ignore_ascii_case("subtotal")
                || table.columns.iter().any(|column| column.is_missing(row))
                || ((is_footer || row == 0) && is_lone())
        };
        if is_called_so && stands_out() && !levels.iter().any(|level| **level == cell) {
            let problem = format!("{} marks a row that sums up others", quoted(&cell));
            let hint = message![
                "delete the row, or list its label in ",
                Setting::Levels,
                " if it is an observation"
            ];
            return Err(table.cell_fault(row, at, problem).hint(hint));
        }
    }
    // A gap in a column that is used has its own error.
    let only_gap = |(at, column): (usize, &Column)| {
        !used.contains(&at) && (0..=last).rev().all(|row| column.is_missing(row) == (row == last))
    };
    if table.columns.iter().enumerate().any(only_gap)
        && let Some(at) = sums_up(table, last, false)
    {
        let problem = "this is the sum of the cells above it, in a last row that is partly empty";
        return Err(table
            .cell_fault(last, at, problem)
            .hint("if it is a row of totals, delete it"));
    }
    Ok(())
}

/// A column in which this row has the sum, or the `mean`, of three or more rows above it.
fn sums_up(table: &Table, row: usize, mean: bool) -> Option<usize> {
    let does = |&column: &usize| {
        let rows = (0..=row).filter(|&row| !table.columns[column].is_missing(row));
        let numeric = Numeric { table, column, integer: false, decimal: None };
        let Ok(Ok(mut values)) = numeric.read(&rows.collect::<Vec<_>>()) else { return false };
        let claimed = values.pop().unwrap_or_default();
        let found = values.iter().sum::<f64>() / if mean { values.len() as f64 } else { 1.0 };
        // A spreadsheet saves the rounded figures that it shows.
        let is_close = (claimed - found).abs() < 0.01 * found.abs();
        is_close && values.iter().filter(|&&x| x != 0.0).count() > 2
    };
    (0..table.columns.len()).filter(|&column| !table.columns[column].is_missing(row)).find(does)
}
