//! Expressions other than calls, operators and indexing.

use hmcc_parser::Span;
use hmcc_parser::ast;

use super::privilege::Privilege;
use super::{Checked, Checker, Fault};
use crate::typed::{Expr, ExprKind};
use crate::types::Type;

/// The value as one of a type that it can be promoted to.
pub fn promote(value: Expr, ty: &Type) -> Expr {
    let span = value.span;
    let kind = match value.kind {
        _ if value.ty == *ty => return value,
        ExprKind::Int(n) => ExprKind::Real(n.into()),
        _ => ExprKind::Promote(Box::new(value)),
    };
    Expr { kind, ty: ty.clone(), span }
}

/// The value as one of the type of `what`, which is where it goes.
pub fn convert(value: Expr, wanted: &Type, what: impl FnOnce() -> String) -> Checked<Expr> {
    if value.ty.promotions_to(wanted).is_none() {
        let fault = Fault::NotAssignable { what: what(), wanted: wanted.clone(), found: value.ty };
        return fault.at(value.span);
    }
    Ok(promote(value, wanted))
}

pub fn wrong_type<T>(what: &str, wanted: &str, value: &Expr) -> Checked<T> {
    Fault::WrongType { what: what.into(), wanted: wanted.into(), found: value.ty.clone() }
        .at(value.span)
}

/// One or more values, promoted to their common type.
fn unify(values: Vec<Expr>, what: &'static str) -> Checked<(Vec<Expr>, Type)> {
    let mut common = values[0].ty.clone();
    for value in &values[1..] {
        common = match common.join(&value.ty) {
            Some(joined) => joined,
            None => return Fault::MixedTypes(what, common, value.ty.clone()).at(value.span),
        };
    }
    Ok((values.into_iter().map(|value| promote(value, &common)).collect(), common))
}

impl Checker<'_> {
    pub(super) fn expression(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let value = self.typed(expr)?;
        self.copy(value.ty.parts(), expr.span).map(|()| value)
    }

    fn typed(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        use ast::ExprKind as Written;
        let span = expr.span;
        let (kind, ty) = match &expr.kind {
            Written::Int(n) => (ExprKind::Int(*n), Type::Int),
            Written::Real(x) => (ExprKind::Real(*x), Type::Real),
            Written::Variable(name) => {
                let slot = self.find(name, span)?;
                (ExprKind::Variable(slot), self.frame.variables[slot].ty.clone())
            }
            Written::Target => {
                self.require(Privilege::ReadTarget, "`target()`", span)?;
                (ExprKind::Target, Type::Real)
            }
            Written::Call(call) => return self.call_value(call, span),
            Written::Prefix(operator, operand) => return self.prefix(*operator, operand, span),
            Written::Transpose(operand) => return self.transpose(operand, span),
            Written::Infix(left, operator, right) => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                return self.infix(left, *operator, right, span);
            }
            Written::Index(base, indices) => {
                let base = self.expression(base)?;
                let (access, ty) = self.index(&base.ty, indices, span)?;
                (ExprKind::Access(Box::new(base), access), ty)
            }
            Written::Projection(base, field) => {
                let base = self.expression(base)?;
                let (access, ty) = super::indexing::project(&base.ty, *field, span)?;
                (ExprKind::Access(Box::new(base), access), ty)
            }
            Written::Conditional(parts) => self.conditional(parts)?,
            Written::Array(items) => {
                let (items, element) = unify(self.expressions(items)?, "the elements of an array")?;
                (ExprKind::Array(items), element.in_arrays(1))
            }
            Written::Row(items) => self.row(items, span)?,
            Written::Tuple(fields) => {
                let fields = self.expressions(fields)?;
                let ty = Type::Tuple(fields.iter().map(|field| field.ty.clone()).collect());
                (ExprKind::Tuple(fields), ty)
            }
        };
        Ok(Expr { kind, ty, span })
    }

    pub(super) fn expressions(&mut self, exprs: &[ast::Expr]) -> Checked<Vec<Expr>> {
        exprs.iter().map(|expr| self.expression(expr)).collect()
    }

    /// An expression that must be an int, because it is `what`.
    pub(super) fn int(&mut self, expr: &ast::Expr, what: &str) -> Checked<Expr> {
        let value = self.expression(expr)?;
        if value.ty == Type::Int { Ok(value) } else { wrong_type(what, "an int", &value) }
    }

    pub(super) fn condition(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        self.int(expr, "a condition")
    }

    fn conditional(&mut self, parts: &[ast::Expr; 3]) -> Checked<(ExprKind, Type)> {
        let condition = self.condition(&parts[0])?;
        let (mut parts, ty) = unify(self.expressions(&parts[1..])?, "the two sides of `? :`")?;
        parts.insert(0, condition);
        Ok((ExprKind::Conditional(parts.try_into().expect("there are three parts")), ty))
    }

    fn row(&mut self, items: &[ast::Expr], span: Span) -> Checked<(ExprKind, Type)> {
        let items = self.expressions(items)?;
        if items.iter().all(|item| item.ty.is_scalar()) {
            let items = items.into_iter().map(|item| promote(item, &Type::Real)).collect();
            return Ok((ExprKind::Row(items), Type::RowVector));
        }
        let (rows, ty) = unify(items, "the elements of `[ ]`")?;
        if ty != Type::RowVector {
            let (what, wanted) = ("an element of `[ ]`".into(), "a number or a row_vector".into());
            return Fault::WrongType { what, wanted, found: ty }.at(span);
        }
        Ok((ExprKind::Row(rows), Type::Matrix))
    }
}
