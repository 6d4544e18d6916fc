//! Integer division with `/` whose result is then used as a real.

use hmcc_parser::{Sources, Span};

use super::caution;
use crate::diagnostic::Diagnostic;
use crate::library::{Builtin, LIBRARY};
use crate::typed::{Callee, Expr, ExprKind, StatementKind, Typed};
use crate::types::Type;

pub fn cautions(typed: &Typed, sources: &Sources) -> Vec<Diagnostic> {
    let statements: Vec<_> = typed.statements().collect();
    let bounds = typed
        .data
        .iter()
        .chain(&typed.parameters)
        .flat_map(|declared| declared.shape.expressions());
    let mut finder = Finder { sources, found: Vec::new() };
    for statement in &statements {
        match &statement.kind {
            StatementKind::Target(terms) | StatementKind::Jacobian(terms) => {
                finder.used_as_real(terms)
            }
            StatementKind::Tilde(tilde) => finder.call(&tilde.density, &tilde.arguments),
            _ => {}
        }
    }
    for expr in statements
        .iter()
        .flat_map(|statement| statement.expressions())
        .chain(bounds)
        .flat_map(Expr::walk)
    {
        match &expr.kind {
            ExprKind::Promote(value) => finder.used_as_real(value),
            ExprKind::Call(callee, arguments) if expr.ty != Type::Int => {
                finder.call(callee, arguments)
            }
            _ => {}
        }
    }
    let message =
        "this divides two ints, which drops the remainder, and the result is used as a real";
    let fix = "make one side a real, as in `1.0 * a / b`, or write `%/%` if that is meant";
    finder.found.into_iter().map(|span| caution(message.into(), span, fix)).collect()
}

struct Finder<'a> {
    sources: &'a Sources,
    found: Vec<Span>,
}

impl Finder<'_> {
    /// The arguments of built-ins are not promoted, so their signatures must tell.
    fn call(&mut self, callee: &Callee, arguments: &[Expr]) {
        let Callee::Builtin(entry) = callee else { return };
        for (position, argument) in arguments.iter().enumerate() {
            let divisions = self.divisions(argument);
            if !divisions.is_empty()
                && entry.name != "floor"
                && takes_real(entry, arguments, position)
            {
                self.found.extend(divisions);
            }
        }
    }

    fn used_as_real(&mut self, value: &Expr) {
        self.found.extend(self.divisions(value));
    }

    /// The divisions with `/` that the value of some arithmetic on ints comes from.
    fn divisions(&self, value: &Expr) -> Vec<Span> {
        let (ExprKind::Call(Callee::Builtin(entry), operands), Type::Int) =
            (&value.kind, &value.ty)
        else {
            return Vec::new();
        };
        match (entry.name.as_str(), &operands[..]) {
            ("divide", [left, right]) if self.may_surprise(left, right) => vec![value.span],
            ("add" | "subtract" | "multiply" | "minus", _) => {
                operands.iter().flat_map(|operand| self.divisions(operand)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn may_surprise(&self, left: &Expr, right: &Expr) -> bool {
        let text = &self.sources.file(left.span).text;
        let operator = text.get(left.span.end as usize..right.span.start as usize);
        let exact = matches!((&left.kind, &right.kind), (ExprKind::Int(a), ExprKind::Int(b)) if a.checked_rem(*b) == Some(0));
        !exact && operator.is_some_and(|operator| operator.trim() == "/")
    }
}

fn takes_real(entry: &Builtin, arguments: &[Expr], position: usize) -> bool {
    let mut types: Vec<_> = arguments.iter().map(|argument| &argument.ty).collect();
    types[position] = &Type::Real;
    let mut overloads = LIBRARY.named(&entry.name).flat_map(|entry| entry.overloads());
    overloads.any(|overload| overload.accepts(&types).is_some())
}
