//! Operators, which become calls of the built-ins with Stan's names for them.

use hmcc_parser::Span;
use hmcc_parser::ast::{self, Infix, Prefix};

use super::overload::{best_builtin, types};
use super::{Checked, Checker, Fault};
use crate::typed::{Expr, ExprKind};
use crate::types::Type;

fn refuse<T>(symbol: &str, operands: Vec<Expr>, span: Span) -> Checked<T> {
    let operands = operands.into_iter().map(|operand| operand.ty).collect();
    Fault::Operands { symbol: symbol.into(), operands }.at(span)
}

/// A user's function of the same name does not change an operator.
fn apply(name: &str, symbol: &str, operands: Vec<Expr>, span: Span) -> Checked<Expr> {
    let Some(chosen) = best_builtin(name, &types(&operands)) else {
        return refuse(symbol, operands, span);
    };
    let ty = chosen.returns.expect("every built-in returns a value");
    Ok(Expr { kind: ExprKind::Call(chosen.callee, operands), ty, span })
}

impl Checker<'_> {
    pub(super) fn prefix(
        &mut self,
        operator: Prefix,
        operand: &ast::Expr,
        span: Span,
    ) -> Checked<Expr> {
        let name = match operator {
            Prefix::Negate => "minus",
            Prefix::Identity => "plus",
            Prefix::Not => "logical_negation",
        };
        let operand = self.expression(operand)?;
        apply(name, operator.spelling(), vec![operand], span)
    }

    pub(super) fn transpose(&mut self, operand: &ast::Expr, span: Span) -> Checked<Expr> {
        let operand = self.expression(operand)?;
        apply("transpose", "'", vec![operand], span)
    }

    pub(super) fn infix(
        &mut self,
        left: Expr,
        operator: Infix,
        right: Expr,
        span: Span,
    ) -> Checked<Expr> {
        let symbol = operator.spelling();
        let name = match operator {
            Infix::And | Infix::Or | Infix::IntegerDivide
                if left.ty != Type::Int || right.ty != Type::Int =>
            {
                return refuse(symbol, vec![left, right], span);
            }
            Infix::And | Infix::Or => {
                let join = if operator == Infix::And { ExprKind::And } else { ExprKind::Or };
                return Ok(Expr {
                    kind: join(Box::new(left), Box::new(right)),
                    ty: Type::Int,
                    span,
                });
            }
            Infix::Equal => "logical_eq",
            Infix::NotEqual => "logical_neq",
            Infix::Less => "logical_lt",
            Infix::LessEqual => "logical_lte",
            Infix::Greater => "logical_gt",
            Infix::GreaterEqual => "logical_gte",
            Infix::Add => "add",
            Infix::Subtract => "subtract",
            Infix::Multiply => "multiply",
            Infix::Divide if right.ty == Type::Matrix && !left.ty.is_scalar() => "mdivide_right",
            Infix::Divide | Infix::IntegerDivide => "divide",
            Infix::Modulo => "modulus",
            Infix::ElementMultiply => "elt_multiply",
            Infix::ElementDivide => "elt_divide",
            Infix::LeftDivide => "mdivide_left",
            Infix::Power | Infix::ElementPower => "pow",
        };
        apply(name, symbol, vec![left, right], span)
    }
}
