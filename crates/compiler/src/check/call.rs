//! Calls of functions.

use hmcc_parser::Span;
use hmcc_parser::ast;

use super::higher_order::higher_order_entry;
use super::overload::types;
use super::privilege::Privilege;
use super::{Checked, Checker, Fault};
use crate::library::{Suffix, defined_name};
use crate::typed::{Callee, Expr, ExprKind, StatementKind};
use crate::types::Type;

/// A call, and the type of its result unless it is `void`.
pub type Called = (Callee, Vec<Expr>, Option<Type>);

impl Checker<'_> {
    pub(super) fn call_value(&mut self, call: &ast::Call, span: Span) -> Checked<Expr> {
        match self.call(call)? {
            (callee, arguments, Some(ty)) => {
                Ok(Expr { kind: ExprKind::Call(callee, arguments), ty, span })
            }
            _ => Fault::VoidValue(call.name.text.clone()).at(span),
        }
    }

    pub(super) fn call_statement(&mut self, call: &ast::Call) -> Checked<StatementKind> {
        match self.call(call)? {
            (callee, arguments, None) => Ok(StatementKind::Call(callee, arguments)),
            _ => Fault::UnusedResult(call.name.text.clone()).at(call.name.span),
        }
    }

    fn call(&mut self, call: &ast::Call) -> Checked<Called> {
        let (written, span) = (call.name.text.as_str(), call.name.span);
        let name = defined_name(written);
        if !self.is_function(&name) {
            return self.absent_function(written).at(span);
        }
        // A variable hides a user's function of the same name, but not a built-in.
        if self.frame.slot(written).is_some() && !self.functions.named(&name).is_empty() {
            return Fault::ValueAsFunction(name).at(span);
        }
        match (Suffix::of(written).is_probability(), call.conditioned) {
            (true, false) if call.arguments.len() > 1 => {
                return Fault::BarMissing(written.into()).at(span);
            }
            (false, true) => return Fault::BarMisplaced(written.into()).at(span),
            _ => self.require_callable(written, span)?,
        }
        if let Some(entry) = higher_order_entry(&name) {
            return self.higher_order(call, entry);
        }
        let arguments = self.expressions(&call.arguments)?;
        match self.choose(&name, &types(&arguments), span)? {
            Some(chosen) => {
                Ok((chosen.callee, self.pass(written, &chosen, 0, arguments)?, chosen.returns))
            }
            None => self.mismatch(written, &[name], &arguments, 0, span),
        }
    }

    /// Refuses a function whose suffix does not allow it here.
    pub(super) fn require_callable(&self, name: &str, span: Span) -> Checked<()> {
        Privilege::needed_to_call(name)
            .map_or(Ok(()), |needed| self.require(needed, &format!("`{name}`"), span))
    }

    /// Whether evaluating an expression twice could differ from evaluating it once.
    pub(super) fn effectful_call(&self, expr: &Expr) -> Option<(&str, Span)> {
        expr.walk().find_map(|part| {
            let name = match part.kind {
                ExprKind::Call(Callee::Builtin(entry), _) => &entry.name,
                ExprKind::Call(Callee::User(index), _) => &self.functions[index].name.text,
                _ => return None,
            };
            Suffix::of(name).has_effect().then_some((name.as_str(), part.span))
        })
    }
}
