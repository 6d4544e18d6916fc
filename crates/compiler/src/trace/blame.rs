//! Puts the program's own names to a failure. Built-ins and indexing see only values.

use hmcc_autodiff::Real;

use super::Tracer;
use crate::stop::{Cause, Stop};
use crate::typed::{Expr, ExprKind, Slot};
use crate::value::{Value, show, sizes};

impl Tracer<'_> {
    /// Marks the arguments of a failed built-in that hold the offending number, or if the program
    /// is at fault, gives the size of each.
    #[cold]
    pub(super) fn blame_arguments(
        &self,
        mut stop: Stop,
        arguments: &[Expr],
        values: &[Value],
    ) -> Stop {
        if stop.0.span.is_some() {
            return stop;
        }
        let culprit = stop.0.culprit.unwrap_or(f64::NAN);
        for (argument, value) in arguments.iter().zip(values) {
            let label = match stop.0.cause {
                Cause::Rejected if find(value, culprit).is_some() => self.origin(argument, culprit),
                Cause::Fault if argument.ty.rank() > 0 => {
                    Some(format!("{} has size {}", self.subject(argument), sizes(&value.dims())))
                }
                _ => None,
            };
            stop.0.labels.extend(label.map(|label| (argument.span, label)));
        }
        stop
    }

    /// Marks the indexes that are out of range with the variables that they come from.
    #[cold]
    pub(super) fn blame_indexes<'a>(
        &self,
        mut stop: Stop,
        indexes: impl Iterator<Item = &'a Expr>,
    ) -> Stop {
        let Some(culprit) = stop.0.culprit else { return stop };
        for index in indexes {
            if index.base_variable().is_some() {
                stop.0.labels.extend(self.origin(index, culprit).map(|label| (index.span, label)));
                continue;
            }
            for (slot, span) in index.variables() {
                if let Value::Int(value) = self.frame.values[slot] {
                    stop.0.labels.push((span, format!("`{}` is {value}", self.frame.names[slot])));
                }
            }
        }
        stop
    }

    /// The rejection of a term of the log density that is NaN because a variable in it is.
    #[cold]
    pub(super) fn blame_term(&self, term: &Expr) -> Option<Stop> {
        let mut stop = Stop::reject("a term of the log density is nan");
        stop.0.labels.push((term.span, self.origin(term, f64::NAN)?));
        Some(stop)
    }

    fn subject(&self, expr: &Expr) -> String {
        match expr.kind {
            ExprKind::Variable(slot) => format!("`{}`", self.frame.names[slot]),
            _ => "this".to_owned(),
        }
    }

    /// The element of a variable that gave an expression this number. A NaN survives arithmetic,
    /// so it may come from any variable in the expression.
    fn origin(&self, expr: &Expr, number: f64) -> Option<String> {
        match number.is_nan() {
            true => expr.variables().find_map(|(slot, _)| self.element(slot, number)),
            false => self.element(expr.base_variable()?, number),
        }
    }

    fn element(&self, slot: Slot, number: f64) -> Option<String> {
        let name = &self.frame.names[slot];
        let index: Vec<_> =
            find(&self.frame.values[slot], number)?.iter().map(|i| (i + 1).to_string()).collect();
        let index =
            if index.is_empty() { String::new() } else { format!("[{}]", index.join(", ")) };
        let unset = number.is_nan() && !self.context.program.data_names().any(|data| data == name);
        let hint = if unset { ", like any real that was never assigned" } else { "" };
        Some(format!("`{name}{index}` is {}{hint}", show(number.into())))
    }
}

/// The first position of a number, counted from zero.
fn find(value: &Value, number: f64) -> Option<Vec<usize>> {
    let is_it =
        |x: &Real| x.value().is_some_and(|x| x == number || (x.is_nan() && number.is_nan()));
    let position = || value.reals().iter().position(is_it);
    match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(i, item)| Some([vec![i], find(item, number)?].concat())),
        Value::Matrix(m) => position().map(|at| vec![at % m.nrows(), at / m.nrows()]),
        Value::Vector(_) | Value::RowVector(_) => position().map(|at| vec![at]),
        Value::Tuple(_) => None,
        _ => position().map(|_| Vec::new()),
    }
}
