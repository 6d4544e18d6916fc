//! Tables without a key that give the same rows stand side by side, so nothing may show that their
//! rows differ.

use std::collections::{BTreeSet, HashSet};

use hmcc_common::error::table::{Result, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::{counted, grouped};

use super::keys::is_distinct;
use super::{Binding, Plan};
use crate::table::headings::folded;
use crate::table::numbers::is_number;
use crate::table::{Column, Table};

/// `ours` are the bindings of one set of rows.
pub(crate) fn check(plan: &Plan, ours: &[&Binding]) -> Result<()> {
    let Some(first) = ours.first() else { return Ok(()) };
    let (a, name) = (plan.context.tables[first.table], &plan.variable(first).name);
    let mut seen = BTreeSet::from([first.table]);
    for other in ours.iter().filter(|other| seen.insert(other.table)) {
        let b = plan.context.tables[other.table];
        let Some(difference) = difference(a, b) else { continue };
        let twice =
            ours.iter().find(|one| one.variable == other.variable && one.table != other.table);
        let theirs = &plan.variable(other).name;
        return Err(match twice {
            Some(_) => b
                .fault(format!(
                    "`{theirs}` is given twice, here and in {}, and {difference}",
                    a.name
                ))
                .hint(message![
                    "leave one table out, or choose with ",
                    Setting::Columns.of(theirs, &["TABLE:COLUMN"])
                ]),
            None => {
                let size = plan.context.schema.axes[plan.variable(other).axes[0]].sizes.first();
                let problem = format!(
                    "`{theirs}` must have the rows of `{name}` in {}, but {difference}",
                    a.name
                );
                b.fault(problem).hint(message![
                    "to match the rows by a column, use ",
                    Setting::Key.of(size.map_or("SIZE", String::as_str), &["COLUMN"])
                ])
            }
        });
    }
    Ok(())
}

fn difference(a: &Table, b: &Table) -> Option<String> {
    if a.rows() != b.rows() {
        return Some(format!(
            "the tables have {} and {}",
            grouped(b.rows()),
            counted(a.rows(), "row")
        ));
    }
    let names_rows =
        |column: &Column| column.len() > 0 && !is_number(&column.cell(0)) && is_distinct(column);
    let [ours, theirs] = [a, b].map(|table| {
        let names = |column| names_rows(column).then(|| column.cells().collect::<HashSet<_>>());
        table
            .given()
            .iter()
            .map(|column| (column, folded(&column.name), names(column)))
            .collect::<Vec<_>>()
    });
    for (left, heading, names) in &ours {
        let same = theirs
            .iter()
            .filter(|other| other.1 == *heading || (names.is_some() && other.2 == *names));
        for (right, ..) in same {
            let equal =
                |x: &str, y: &str| x == y || x.parse::<f64>().is_ok_and(|x| y.parse() == Ok(x));
            if let Some(row) = left.cells().zip(right.cells()).position(|(x, y)| !equal(&x, &y)) {
                let [here, there] = [right, left].map(|column| quoted(&column.cell(row)));
                let (column, place) = (quoted(&right.name), b.row_name(row));
                return Some(format!("{column} is {here} on {place} here and {there} there"));
            }
        }
    }
    None
}
