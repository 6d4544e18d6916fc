//! Rows that sum up the others, which would count as one more observation.

use super::error::quoted;
use super::numbers::Numeric;
use super::{Result, Table};

/// Whether a cell says that its row is a total.
pub(super) fn says_total(cell: &str) -> bool {
    const WORDS: [&str; 12] = [
        "total",
        "totals",
        "grand total",
        "subtotal",
        "sum",
        "gesamt",
        "insgesamt",
        "summe",
        "totale",
        "totaal",
        "total général",
        "gesamtergebnis",
    ];
    let cell = cell.trim_end_matches([':', ' ']).to_lowercase();
    WORDS.contains(&cell.as_str()) || cell.starts_with("total (")
}

/// Refuses a first or last row that is called a total, or a last one that is evidently a total.
/// `levels` are words that the user has vouched for.
pub(super) fn check(table: &Table, levels: &[&String]) -> Result<()> {
    let Some(last) = table.rows().checked_sub(1).filter(|&last| last > 1) else { return Ok(()) };
    let fix = "delete the row, or list its label in --levels if it is an observation";
    for row in [last, last - 1, 0] {
        let Some(at) = table.columns.iter().position(|column| !column.is_missing(row)) else {
            continue;
        };
        let (column, cell) = (&table.columns[at], table.columns[at].cell(row));
        let is_mean = ["mean", "average", "avg"].contains(&cell.to_lowercase().as_str());
        if (says_total(&cell) || (is_mean && row > 0 && sums_up(table, row, true).is_some()))
            && column.cells().filter(|other| *other == cell).count() == 1
            && !levels.iter().any(|level| **level == cell)
        {
            let problem = format!("{} marks a row that sums up the others", quoted(&cell));
            return Err(table.cell_fault(row, at, problem).fix(fix));
        }
    }
    let only_gap = |column: &super::Column| {
        column.is_missing(last) && (0..last).all(|row| !column.is_missing(row))
    };
    if table.columns.iter().any(only_gap)
        && let Some(at) = sums_up(table, last, false)
    {
        let problem = "this is the sum of the cells above it, in a last row that is partly empty";
        return Err(table.cell_fault(last, at, problem).fix("if it is a row of totals, delete it"));
    }
    Ok(())
}

/// A column in which this row has the sum, or the `mean`, of the rows above.
fn sums_up(table: &Table, row: usize, mean: bool) -> Option<usize> {
    (0..table.columns.len()).filter(|&column| !table.columns[column].is_missing(row)).find(
        |&column| {
            let rows: Vec<usize> =
                (0..=row).filter(|&row| !table.columns[column].is_missing(row)).collect();
            let numeric = Numeric { table, column, integer: false, decimal: None };
            let Ok(Ok(mut values)) = numeric.read(&rows) else { return false };
            let claimed = values.pop().unwrap_or_default();
            let found = values.iter().sum::<f64>() / if mean { values.len() as f64 } else { 1.0 };
            // A spreadsheet saves the rounded figures that it shows.
            values.iter().filter(|&&x| x != 0.0).count() > 1
                && (claimed - found).abs() < 0.01 * found.abs()
        },
    )
}
