//! A formula's columns as they are read, and the levels of those that are factors.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use hmcc_common::error::table::{Result, TableError, quoted, quoted_series};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::syntax::{Expr, written};
use super::values::{Reader, Values};
use crate::groups::labels::OTHERS;
use crate::groups::labels::{self, LabelColumn, check_near_duplicates};
use crate::table::numbers::Numeric;

/// The levels of a factor. The first is the reference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Levels {
    pub labels: Vec<String>,
    /// Whether its contrasts are polynomials.
    pub ordered: bool,
}

/// Alphabetical order, as R has it in a Western locale: case and accents only break ties, and
/// unlike the labels of groups, `a10` comes before `a2`.
fn sort(labels: &mut [String]) {
    if labels.iter().all(|label| label.parse::<f64>().is_ok()) {
        return labels::sort(labels);
    }
    labels.sort_by_cached_key(|label| {
        let lower = label.to_lowercase();
        let letters = lower.nfd().filter(|&c| !is_combining_mark(c));
        let letters: Vec<_> = letters.map(|c| (c.is_alphanumeric(), c)).collect();
        (letters, lower, Reverse(label.clone()))
    });
}

impl Levels {
    /// Those of a column of truth values.
    pub fn of_truths() -> Self {
        Self { labels: vec!["FALSE".into(), "TRUE".into()], ordered: false }
    }

    /// The place of each label, or the first that has none.
    pub fn places(&self, labels: &[String]) -> std::result::Result<Vec<f64>, usize> {
        let places = || (0..).map(f64::from);
        let exact: HashMap<&String, f64> = self.labels.iter().zip(places()).collect();
        let loose: HashMap<String, f64> =
            self.labels.iter().map(|label| labels::identity(label)).zip(places()).collect();
        let place =
            |label: &String| exact.get(label).or_else(|| loose.get(&labels::identity(label)));
        labels.iter().enumerate().map(|(at, label)| place(label).copied().ok_or(at)).collect()
    }

    pub fn unknown(&self, factor: &str) -> String {
        let all = quoted_series(self.labels.iter(), 12);
        format!("is not a level of {}, which has {all}", quoted(factor))
    }
}

impl Reader<'_> {
    /// The labels that are declared for a column.
    fn declared(&self, name: &str, column: usize) -> Option<&[String]> {
        let learnt = self.design.levels.get(name).map(|levels| &levels.labels);
        let categories = self.table.columns[column].categories.as_ref().map(|all| &all.levels);
        learnt.or(self.choices.levels.get(name)).or(categories).map(Vec::as_slice)
    }

    /// The rows in which a column has no value. `NA` is a label if it is declared as one.
    pub fn gaps(&self, name: &str) -> Result<(usize, Vec<usize>)> {
        // The name in `a:.` was not looked for, since `.` stood for nothing until the table was chosen.
        let absent = || {
            self.table
                .fault(format!("the formula reads {}, and there is no such column", quoted(name)))
        };
        let at = self.headings.chosen(name)?.ok_or_else(absent)?;
        let (column, declared) = (&self.table.columns[at], self.declared(name, at));
        let is_label = |row| declared.into_iter().flatten().any(|one| *one == column.cell(row));
        Ok((
            at,
            (0..column.len()).filter(|&row| column.is_missing(row) && !is_label(row)).collect(),
        ))
    }

    /// A column: numbers, TRUE and FALSE, or else a factor.
    pub fn column(&mut self, name: &str) -> Result<Values> {
        let (table, decimal, (column, gaps)) = (self.table, self.choices.decimal, self.gaps(name)?);
        let rows: Vec<usize> =
            (0..table.rows()).filter(|row| gaps.binary_search(row).is_err()).collect();
        let spread = |values: &mut dyn Iterator<Item = f64>| {
            let mut all = vec![f64::NAN; table.rows()];
            rows.iter().zip(values).for_each(|(&row, x)| all[row] = x);
            all
        };
        let is_factor = match self.is_new {
            true => self.design.levels.contains_key(name),
            false => self.declared(name, column).is_some(),
        };
        let cells = &table.columns[column];
        if !is_factor {
            let word = match (Numeric { table, column, integer: false, decimal }).read(&rows)? {
                Ok(numbers) => return Ok(Values::Numbers(spread(&mut numbers.into_iter()))),
                Err(row) => row,
            };
            let truth = |&row: &usize| cells.cell(row).to_lowercase().parse::<bool>().ok();
            if let Some(truths) = rows.iter().map(truth).collect::<Option<Vec<_>>>() {
                return Ok(Values::Truths(spread(&mut truths.into_iter().map(f64::from))));
            } else if self.is_new {
                let cell = quoted(&cells.cell(word));
                let problem = format!("{cell} is not a number, as this column's were in the fit");
                return Err(table.cell_fault(word, column, problem));
            }
        }
        let complete: Vec<usize> = rows.iter().copied().filter(|&row| self.complete[row]).collect();
        let found = LabelColumn::new(table, column, &complete, decimal)?;
        if !self.design.levels.contains_key(name) {
            let levels = self.choose_levels(name, &found)?;
            self.design.levels.insert(name.to_owned(), levels);
        }
        let levels = self.design.levels[name].clone();
        // Levels that are not all numbers may tell `01` from `1`, so the cells are tried as written.
        let written: Vec<String> = found.cells.iter().map(|(cell, _)| cell.to_string()).collect();
        let places = (levels.places(&written))
            .or_else(|_| levels.places(&Vec::from_iter(found.labels().map(String::from))))
            .map_err(|at| found.fault(at, &levels.unknown(name)))?;
        let mut codes = spread(&mut std::iter::repeat(0.0));
        complete.iter().zip(&found.places).for_each(|(&row, &at)| codes[row] = places[at]);
        Ok(Values::Factor(levels, codes))
    }

    fn choose_levels(&self, name: &str, found: &LabelColumn) -> Result<Levels> {
        let declared = self.declared(name, found.column);
        let listed: HashSet<&str> = declared.into_iter().flatten().map(String::as_str).collect();
        check_near_duplicates(&[found], &listed)?;
        if declared.is_none() {
            found.refuse_word_among_numbers(name)?;
        }
        let mut sorted = labels::distinct(found.labels());
        sort(&mut sorted);
        let categories = self.table.columns[found.column].categories.as_ref();
        let usual = categories.map(|all| &all.levels).filter(|all| !all.is_empty());
        let usual = usual.unwrap_or(&sorted);
        let each = |label: &String| match label == OTHERS {
            true => usual.iter().filter(|one| !listed.contains(one.as_str())).cloned().collect(),
            false => vec![label.clone()],
        };
        Ok(match self.choices.levels.get(name) {
            Some(chosen) => Levels {
                labels: labels::distinct(chosen.iter().flat_map(each).map(Into::into)),
                ordered: false,
            },
            None => {
                Levels { labels: usual.clone(), ordered: categories.is_some_and(|all| all.ordered) }
            }
        })
    }

    /// Any values as a factor. `call` names it, and `order` is given by `levels =`.
    pub fn factor(
        &mut self,
        call: &Expr,
        values: Values,
        order: Option<Vec<String>>,
    ) -> Result<(Levels, Vec<f64>)> {
        let (own, codes) = match values {
            Values::Factor(levels, codes) => (levels, codes),
            Values::Truths(codes) => (Levels::of_truths(), codes),
            other => {
                let numbers = self.numbers_of(call, other)?;
                let mut sorted: Vec<f64> =
                    numbers.iter().copied().filter(|x| !x.is_nan()).collect();
                sorted.sort_by(f64::total_cmp);
                sorted.dedup();
                let code = |&x: &f64| {
                    if x.is_nan() { x } else { sorted.partition_point(|&y| y < x) as f64 }
                };
                let labels = sorted.iter().map(|&x| written(x)).collect();
                (Levels { labels, ordered: false }, numbers.iter().map(code).collect())
            }
        };
        let name = call.to_string();
        let wanted = labels::distinct(order.as_ref().unwrap_or(&own.labels).iter().map(Into::into));
        let levels = Levels { labels: wanted, ordered: own.ordered };
        let levels = self.design.levels.entry(name.clone()).or_insert(levels).clone();
        let places = levels.places(&own.labels).map_err(|at| -> TableError {
            let problem = format!("{} {}", quoted(&own.labels[at]), levels.unknown(&name));
            self.row_fault(codes.iter().position(|&code| code == at as f64), problem)
        })?;
        let recoded = codes.iter().map(|&x| if x.is_nan() { x } else { places[x as usize] });
        Ok((levels, recoded.collect()))
    }
}
