//! The way back from a node of the graph to the source that made it.

use hmcc_autodiff::{Graph, Op};
use hmcc_parser::Span;

use crate::trace::labelled;
use crate::typed::{Callee, Expr, ExprKind, Statement, Typed};

/// The whole expression, or else statement, that recorded `node`.
///
/// A label holds only the last byte, which in `a / b + log(c)` ends both the sum and the call. The
/// node's operation tells the two apart.
pub(super) fn source_of(typed: &Typed, graph: &Graph, node: usize) -> Span {
    let end = labelled(graph.site(node));
    let ends_there = |span: &Span| (span.file, span.end) == (end.file, end.end);
    let blocks = [&typed.transformed_parameters, &typed.model].into_iter();
    let bodies = blocks.chain(typed.functions.iter().map(|function| &function.body));
    let statements: Vec<&Statement> = bodies.flat_map(|body| Statement::walk(body)).collect();
    let expressions = statements.iter().flat_map(|statement| statement.expressions());
    let calls: Vec<(&str, Span)> = expressions
        .flat_map(Expr::walk)
        .filter(|expr| ends_there(&expr.span))
        .filter_map(|expr| match expr.kind {
            ExprKind::Call(Callee::Builtin(builtin), _) => Some((builtin.name.as_str(), expr.span)),
            _ => None,
        })
        .collect();
    let operator = match graph.op(node) {
        Op::Add => "add",
        Op::Sub => "subtract",
        Op::Mul => "multiply",
        Op::Div => "divide",
        Op::Pow => "pow",
        _ => "",
    };
    let call =
        calls.iter().rfind(|call| call.0.trim_start_matches("elt_") == operator).or(calls.last());
    let others = statements.iter().map(|statement| statement.span);
    let mut others = others.chain(typed.parameters.iter().map(|declaration| declaration.span));
    call.map(|call| call.1).or_else(|| others.rfind(ends_there)).unwrap_or(end)
}
