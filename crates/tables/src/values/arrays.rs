//! Reads a variable's values from its columns.

use std::collections::BTreeMap;

use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::series;
use hmcc_compiler::{Data, DataValue, Extent};

use super::Resolved;
use crate::context::{is_group_index, value_of};
use crate::groups::Role;
use crate::groups::labels::{self, LabelColumn};
use crate::groups::levels::needs_levels;
use crate::table::numbers::{Numeric, is_number, truth};

impl Resolved<'_> {
    pub fn value(&self, at: usize, data: &Data) -> Result<DataValue> {
        let (binding, variable) =
            (&self.plan.bindings[at], self.plan.variable(&self.plan.bindings[at]));
        let context = self.plan.context;
        let across = variable.axes.get(1).and_then(|&axis| match &context.training {
            Some(training) => training.labels(context, axis),
            // Where headings are the labels, they keep the order in which the user listed them.
            None if variable.axes[0] != axis && self.plan.matrix_across(axis).is_some() => None,
            None => self.coded.get(&axis)?.set.as_ref(),
        });
        let order = across.and_then(|set| self.plan.by_heading(binding, &set.labels));
        let order = order.unwrap_or_else(|| (0..binding.columns.len()).collect());
        let mut columns = Vec::new();
        for (position, &place) in order.iter().enumerate() {
            let values = self.numbers(at, place)?;
            self.check(at, place, &values, data)?;
            columns.push(match binding.key {
                Some(key) => self.by_group(at, [place, position], key, &values)?,
                None => values,
            });
        }
        Ok(match variable.sizes.len() {
            1 => DataValue::array(&[columns[0].len()], &columns[0]),
            _ => DataValue::from_columns(columns),
        }
        .expect("the columns of a variable have the same rows"))
    }

    /// One of a binding's columns, for each row that is kept. A cell that is to be imputed is NaN.
    fn numbers(&self, at: usize, place: usize) -> Result<Vec<f64>> {
        let (binding, rows) = (&self.plan.bindings[at], self.rows.of_binding(at));
        let Some(column) = binding.columns[place] else { return Ok(vec![1.0; rows.len()]) };
        let present = self.rows.present(at, binding.table, column);
        let values = self.present_numbers(at, [place, column], &present)?;
        if present.len() == rows.len() {
            return Ok(values);
        }
        let mut cells = present.iter().zip(values).peekable();
        Ok(rows
            .iter()
            .map(|row| cells.next_if(|cell| cell.0 == row).map_or(f64::NAN, |cell| cell.1))
            .collect())
    }

    /// The values in these rows of a column, which has a `place` among its binding's.
    fn present_numbers(
        &self,
        at: usize,
        [place, column]: [usize; 2],
        rows: &[usize],
    ) -> Result<Vec<f64>> {
        let (context, binding) = (self.plan.context, &self.plan.bindings[at]);
        let (variable, table) = (self.plan.variable(binding), context.tables[binding.table]);
        let coded = variable
            .values
            .and_then(|axis| self.coded.get(&axis)?.codes.get(&Role::Int(at, place)));
        if let Some(codes) = coded {
            return Ok(codes.clone());
        }
        if variable.sizes.len() == 2 && table.columns[column].categories.is_some() {
            let (heading, name) = (quoted(&table.columns[column].name), &variable.name);
            return Err(table
                .fault(format!("{heading} is categorical, but the columns of `{name}` are numbers"))
                .hint("give it a column of 0 and 1 for each category, or convert it to numbers"));
        }
        let (integer, decimal) = (variable.integer, context.choices.decimal);
        let word = match (Numeric { table, column, integer, decimal }).read(rows)? {
            Ok(values) => return Ok(values),
            Err(row) => row,
        };
        let cells = &table.columns[column];
        if let Some(truths) = rows.iter().map(|&row| truth(&cells.cell(row))).collect() {
            return Ok(truths);
        }
        let (found, name) = (LabelColumn::new(table, column, rows, decimal)?, &variable.name);
        let word = found.cells.iter().position(|&(_, row)| row == word).unwrap_or_default();
        if found.cells.iter().any(|(cell, _)| is_number(cell)) {
            return Err(found.fault(word, &format!("is not a number, which `{name}` needs")));
        } else if !integer {
            let fault =
                found.fault(word, &format!("is not a number, and `{name}` is declared with reals"));
            return Err(fault.hint("labels can be given only to an array of ints"));
        }
        let mut labels = labels::distinct(found.labels());
        labels::sort(&mut labels);
        let word = found.cells.iter().position(|(cell, _)| truth(cell).is_none()).unwrap_or(word);
        let problem = match variable.quantity {
            Some(span) => {
                format!("is a label, but {} uses `{name}` as a number", context.place(span))
            }
            None => format!("is a label, and nothing says which number of `{name}` it stands for"),
        };
        Err(needs_levels(found.fault(word, &problem), name, &labels))
    }

    /// Checks types and bounds before the compiler does, so that the message can name the cell.
    fn check(&self, at: usize, place: usize, values: &[f64], data: &Data) -> Result<()> {
        let (context, binding) = (self.plan.context, &self.plan.bindings[at]);
        let (variable, table) = (self.plan.variable(binding), context.tables[binding.table]);
        let bound = |bound: &Option<Extent>| value_of(bound.as_ref()?, data);
        let (lower, upper, name) = (bound(&variable.lower), bound(&variable.upper), &variable.name);
        let problem = |x: f64| match (lower, upper) {
            _ if x.is_nan() && context.choices.impute => None,
            _ if variable.integer && x.fract() != 0.0 => {
                Some(format!("is not a whole number, and `{name}` is declared with ints"))
            }
            (Some(lower), _) if x < lower => {
                Some(format!("is below {lower}, the lower bound of `{name}`"))
            }
            (_, Some(upper)) if x > upper => {
                Some(format!("is above {upper}, the upper bound of `{name}`"))
            }
            _ if variable.integer && f64::from(x as i32) != x => {
                Some("is too large for an int".to_owned())
            }
            _ => None,
        };
        let found = values
            .iter()
            .zip(self.rows.of_binding(at))
            .find_map(|(&x, &row)| Some((row, problem(x)?)));
        let (Some((row, problem)), Some(column)) = (found, binding.columns[place]) else {
            return Ok(());
        };
        let cell = quoted(&table.columns[column].cell(row));
        let fault = table.cell_fault(
            row,
            column,
            format!("{cell} {problem} ({})", context.place(variable.span)),
        );
        Err(match (is_group_index(variable), &context.training) {
            (true, None) => fault.hint(message![
                "if the numbers are only labels, number them in order with ",
                Setting::Levels.of(name, &["..."])
            ]),
            (true, Some(_)) => fault.hint(message![
                "the fit has no such group; to draw a new one's effects, give ",
                Setting::NewGroups.naming(name)
            ]),
            _ => fault,
        })
    }

    /// Puts a column's values in the order of its key's groups. The column has a `place` among the
    /// binding's, and a `position` in the variable, which differ where headings are labels.
    fn by_group(
        &self,
        at: usize,
        [place, position]: [usize; 2],
        key_at: usize,
        values: &[f64],
    ) -> Result<Vec<f64>> {
        let (context, binding, key) =
            (self.plan.context, &self.plan.bindings[at], &self.plan.keys[key_at]);
        let (name, table, coded) =
            (&self.plan.variable(binding).name, context.tables[key.table], &self.coded[&key.axis]);
        let (rows, count) = (self.rows.of_key(key_at), self.groups(key_at));
        let mut found = BTreeMap::<usize, (f64, usize)>::new();
        for ((&code, &value), &row) in coded.codes[&Role::Key(key_at)].iter().zip(values).zip(rows)
        {
            let label = || quoted(&table.columns[key.column].cell(row));
            if code.fract() != 0.0 || !(1.0..=count as f64).contains(&code) {
                match context.training {
                    Some(_) => continue,
                    None => {
                        return Err(table.cell_fault(
                            row,
                            key.column,
                            format!("{} is not one of the groups 1 to {count}", label()),
                        ));
                    }
                }
            }
            let (earlier, first) = *found.entry(code as usize).or_insert((value, row));
            if first != row && key.repeats.is_none() {
                let problem = format!(
                    "{} has a row already, on {}, and `{name}` takes one value for each",
                    label(),
                    table.row_name(first)
                );
                return Err(table.cell_fault(row, key.column, problem));
            } else if let Some(column) = binding.columns[place]
                .filter(|_| earlier != value && !(earlier.is_nan() && value.is_nan()))
            {
                let [here, there] =
                    [row, first].map(|row| quoted(&table.columns[column].cell(row)));
                let problem = format!(
                    "{here} differs from {there} on {}, but `{name}` takes one value for {}",
                    table.row_name(first),
                    label()
                );
                return Err(table.cell_fault(row, column, problem));
            }
        }
        // New observations need not come from every group.
        let stored = context.training.as_ref().filter(|_| key.repeats.is_some());
        let stored = stored.and_then(|training| training.data.get(name)?.numbers());
        let width = binding.columns.len();
        let stored = stored.filter(|all| all.len() == count * width);
        let value = |code: usize| {
            found
                .get(&code)
                .map(|&(value, _)| value)
                .or_else(|| stored.as_ref()?.get((code - 1) * width + position).copied())
        };
        let values: Option<Vec<f64>> = (1..=count).map(value).collect();
        values.ok_or_else(|| {
            let near = 1..=count.min(found.len() + 1000);
            self.missing_groups(key_at, name, near.filter(|&code| value(code).is_none()))
        })
    }

    /// The error for a table that has no row for these groups.
    fn missing_groups(
        &self,
        at: usize,
        name: &str,
        codes: impl Iterator<Item = usize>,
    ) -> TableError {
        let key = &self.plan.keys[at];
        let (table, coded) = (self.plan.context.tables[key.table], &self.coded[&key.axis]);
        let label = |code: usize| {
            let label = coded.set.as_ref().and_then(|set| set.label(code as i64));
            quoted(label.unwrap_or(&code.to_string()))
        };
        let (heading, rows) = (&table.columns[key.column], self.rows.of_key(at));
        let row = if rows.len() < table.rows() { "complete row" } else { "row" };
        let lacking =
            format!("no {row} whose {} is {}", quoted(&heading.name), series(codes.map(label), 5));
        let fault = table.fault(format!("there is {lacking}, and `{name}` needs every group"));
        let used = coded.used();
        let keys = coded.codes[&Role::Key(at)].iter().zip(rows);
        let unused = keys.filter(|(code, _)| !used.is_empty() && !used.contains(&code.to_bits()));
        match series(unused.map(|(_, &row)| quoted(&heading.cell(row))), 5) {
            unused if unused.is_empty() => fault,
            unused => fault.hint(format!("it has {unused}, which no row refers to")),
        }
    }
}
