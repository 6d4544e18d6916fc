//! Statements, and the scopes and loops that they open.

use std::slice;

use hmcc_parser::Span;
use hmcc_parser::ast::{self, MessageKind, Printable};

use super::expression::{convert, wrong_type};
use super::privilege::Privilege;
use super::scope::Binding;
use super::{Checked, Checker, Fault};
use crate::typed::{Expr, Printed, Slot, Statement, StatementKind};
use crate::types::Type;

impl<'a> Checker<'a> {
    /// The statements that have no fault. Their declarations go into the current scope.
    pub(super) fn statements(&mut self, written: &'a [ast::Statement]) -> Vec<Statement> {
        let mut statements = Vec::with_capacity(written.len());
        for statement in written {
            let span = statement.span;
            match &statement.kind {
                _ if self.has_given_up() => break,
                ast::StatementKind::Empty => {}
                ast::StatementKind::Declare(ty, variables) => {
                    self.declaration(ty, variables, span, &mut statements);
                }
                kind => {
                    let kind = self.statement(kind, span);
                    statements.extend(self.recover(kind).map(|kind| Statement { kind, span }));
                }
            }
        }
        statements
    }

    pub(super) fn scoped(&mut self, written: &'a [ast::Statement]) -> Vec<Statement> {
        self.in_scope(|checker| checker.statements(written))
    }

    /// A branch, or the body of a loop or a function, without its braces.
    pub(super) fn body(&mut self, written: &'a ast::Statement) -> Vec<Statement> {
        match &written.kind {
            ast::StatementKind::Braces(statements) => self.scoped(statements),
            _ => self.scoped(slice::from_ref(written)),
        }
    }

    fn statement(&mut self, kind: &'a ast::StatementKind, span: Span) -> Checked<StatementKind> {
        use ast::StatementKind as Written;
        Ok(match kind {
            Written::Declare(..) | Written::Empty => {
                unreachable!("these are not one statement each")
            }
            Written::Assign { target, operator, value } => {
                self.assignment(target, *operator, value, span)?
            }
            Written::Distributed { outcome, family, arguments, truncation } => {
                StatementKind::Tilde(Box::new(self.tilde(
                    outcome,
                    family,
                    arguments,
                    truncation.as_deref(),
                )?))
            }
            Written::AddToTarget(terms) => {
                self.require(Privilege::AddToTarget, "`target +=`", span)?;
                StatementKind::Target(self.terms(terms)?)
            }
            Written::AddToJacobian(terms) => {
                self.require(Privilege::AddToJacobian, "`jacobian +=`", span)?;
                StatementKind::Jacobian(self.terms(terms)?)
            }
            Written::Call(call) => self.call_statement(call)?,
            Written::Message(kind, pieces) => self.message(*kind, pieces)?,
            Written::If { condition, then, otherwise } => {
                let (condition, then) = (self.condition(condition)?, self.body(then));
                let otherwise = otherwise.as_ref().map(|otherwise| self.body(otherwise));
                StatementKind::If(condition, then, otherwise.unwrap_or_default())
            }
            Written::While { condition, body } => {
                StatementKind::While(self.condition(condition)?, self.loop_body(body))
            }
            Written::ForRange { variable, from, to, body } => {
                let (first, last) =
                    (self.int(from, "a loop's bound")?, self.int(to, "a loop's bound")?);
                let (slot, body) = self.for_body(variable, Type::Int, true, body);
                StatementKind::For { slot, first, last, body }
            }
            Written::ForEach { variable, container, body } => {
                self.for_each(variable, container, body)?
            }
            Written::Braces(statements) => StatementKind::Block(self.scoped(statements)),
            Written::Return(value) => StatementKind::Return(self.returned(value.as_ref(), span)?),
            Written::Break if self.loops == 0 => return Fault::OutsideLoop("break").at(span),
            Written::Continue if self.loops == 0 => return Fault::OutsideLoop("continue").at(span),
            Written::Break => StatementKind::Break,
            Written::Continue => StatementKind::Continue,
        })
    }

    fn terms(&mut self, written: &ast::Expr) -> Checked<Expr> {
        let terms = self.expression(written)?;
        match terms.ty.element().0 {
            Type::Tuple(_) => {
                wrong_type("what is added", "a number or a container of numbers", &terms)
            }
            _ => Ok(terms),
        }
    }

    fn message(&mut self, kind: MessageKind, pieces: &[Printable]) -> Checked<StatementKind> {
        let pieces = pieces.iter().map(|piece| match piece {
            Printable::Text(text) => Ok(Printed::Text(text.clone())),
            Printable::Value(value) => self.expression(value).map(Printed::Value),
        });
        let pieces = pieces.collect::<Checked<_>>()?;
        Ok(match kind {
            MessageKind::Print => StatementKind::Print(pieces),
            MessageKind::Reject => StatementKind::Reject(pieces),
            MessageKind::FatalError => StatementKind::FatalError(pieces),
        })
    }

    fn for_each(
        &mut self,
        variable: &'a ast::Name,
        container: &ast::Expr,
        body: &'a ast::Statement,
    ) -> Checked<StatementKind> {
        let container = self.expression(container)?;
        let element = match &container.ty {
            Type::Array(element) => (**element).clone(),
            Type::Vector | Type::RowVector | Type::Matrix => Type::Real,
            _ => {
                return wrong_type(
                    "what a loop runs over",
                    "a container or a range such as `1:N`",
                    &container,
                );
            }
        };
        let is_data = self.varying_part(&container).is_none();
        let (slot, body) = self.for_body(variable, element, is_data, body);
        Ok(StatementKind::ForEach { slot, container, body })
    }

    fn for_body(
        &mut self,
        variable: &'a ast::Name,
        ty: Type,
        is_data: bool,
        body: &'a ast::Statement,
    ) -> (Slot, Vec<Statement>) {
        self.in_scope(|checker| {
            let slot = checker.declare(variable, ty, Binding::LoopVariable);
            checker.frame.variables[slot].is_data = is_data;
            (slot, checker.loop_body(body))
        })
    }

    fn loop_body(&mut self, written: &'a ast::Statement) -> Vec<Statement> {
        self.loops += 1;
        let body = self.body(written);
        self.loops -= 1;
        body
    }

    fn returned(&mut self, value: Option<&ast::Expr>, span: Span) -> Checked<Option<Expr>> {
        let Some(index) = self.function else { return Fault::ReturnOutsideFunction.at(span) };
        let name = self.functions[index].name.text.clone();
        match (value, self.functions[index].returns.clone()) {
            (None, None) => Ok(None),
            (None, Some(ty)) => Fault::ReturnWithoutValue(name, ty).at(span),
            (Some(_), None) => Fault::ReturnInVoid(name).at(span),
            (Some(value), Some(ty)) => {
                convert(self.expression(value)?, &ty, || format!("the result of `{name}`"))
                    .map(Some)
            }
        }
    }
}
