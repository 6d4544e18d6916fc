//! Puts the program's own names to a failure. Built-ins and indexing see only values.

use super::Tracer;
use crate::stop::{Cause, Stop};
use crate::typed::{Access, Expr, ExprKind, Index};
use crate::types::Type;
use crate::value::{Value, sizes};

impl Tracer<'_> {
    /// Marks the arguments of a failed built-in that hold a NaN, or if there is none and the
    /// program is at fault, gives the size of each.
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
        for (argument, value) in arguments.iter().zip(values) {
            let label = match stop.0.cause {
                Cause::Rejected => first_nan(value).and_then(|_| self.source_of_nan(argument)),
                Cause::Fault if argument.ty.rank() > 0 => {
                    Some(format!("{} has size {}", self.subject(argument), sizes(&value.dims())))
                }
                _ => None,
            };
            stop.0.labels.extend(label.map(|label| (argument.span, label)));
        }
        stop
    }

    /// Marks the variables between the brackets of a failed access with their values. Of an array
    /// of indexes it gives the first that is outside `container`.
    #[cold]
    pub(super) fn blame_indexes(&self, mut stop: Stop, container: &Value, access: &Access) -> Stop {
        let (Access::Index(indexes), Cause::Fault) = (access, stop.0.cause) else { return stop };
        for (index, size) in indexes.iter().zip(container.dims()) {
            let (Index::Single(index) | Index::Many(index)) = index else { continue };
            let outside = |item: &Value| item.int().is_ok_and(|i| i < 1 || i as usize > size);
            for (slot, span) in index.variables() {
                let name = &self.frame.names[slot];
                let label = match &self.frame.values[slot] {
                    Value::Int(value) => Some(format!("`{name}` is {value}")),
                    Value::Array(items) if index.ty != Type::Int && span == index.span => {
                        let at = items.iter().position(outside);
                        at.map(|at| format!("`{name}[{}]` is {}", at + 1, items[at]))
                    }
                    _ => None,
                };
                stop.0.labels.extend(label.map(|label| (span, label)));
            }
        }
        stop
    }

    fn subject(&self, expr: &Expr) -> String {
        match expr.kind {
            ExprKind::Variable(slot) => format!("`{}`", self.frame.names[slot]),
            _ => "this".to_owned(),
        }
    }

    /// The first variable in an expression that holds a NaN, and where.
    fn source_of_nan(&self, expr: &Expr) -> Option<String> {
        expr.variables().find_map(|(slot, _)| {
            let index: Vec<_> =
                first_nan(&self.frame.values[slot])?.iter().map(|i| (i + 1).to_string()).collect();
            let brackets =
                if index.is_empty() { String::new() } else { format!("[{}]", index.join(", ")) };
            Some(format!(
                "`{}{brackets}` is nan, like any real that was never assigned",
                self.frame.names[slot]
            ))
        })
    }
}

/// The position of a NaN, counted from zero.
fn first_nan(value: &Value) -> Option<Vec<usize>> {
    let position = || value.reals().iter().position(|x| x.value().is_some_and(f64::is_nan));
    match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(i, item)| Some([vec![i], first_nan(item)?].concat())),
        Value::Matrix(m) => position().map(|at| vec![at % m.nrows(), at / m.nrows()]),
        Value::Vector(_) | Value::RowVector(_) => position().map(|at| vec![at]),
        _ => position().map(|_| Vec::new()),
    }
}
