//! Expressions, and the precedence of their operators.

use std::sync::LazyLock;

use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::{Builder, Built, Children};
use crate::ast::{Call, Expr, ExprKind, Index, Infix, Prefix};
use crate::error::Fault;
use crate::grammar::{Pair, Rule};

/// The operators, from the loosest to the tightest.
static OPERATORS: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    use Rule::*;
    let left = |rule| Op::infix(rule, Assoc::Left);
    let right = |rule| Op::infix(rule, Assoc::Right);
    PrattParser::new()
        .op(right(conditional))
        .op(left(or))
        .op(left(and))
        .op(left(equal) | left(not_equal))
        .op(left(less) | left(less_equal) | left(greater) | left(greater_equal))
        .op(left(add) | left(subtract))
        .op(left(multiply)
            | left(divide)
            | left(modulo)
            | left(element_multiply)
            | left(element_divide))
        .op(left(left_divide) | left(integer_divide))
        .op(Op::prefix(negate) | Op::prefix(identity) | Op::prefix(not))
        .op(right(power) | right(element_power))
        .op(Op::postfix(transpose) | Op::postfix(indices) | Op::postfix(projection))
});

fn is_operator(pair: &Pair) -> bool {
    use Rule::*;
    !matches!(pair.as_rule(), name_or_call | number | parentheses | row_literal | array_literal)
}

impl Builder<'_> {
    pub(super) fn expression(&self, pair: Pair) -> Built<Expr> {
        let span = self.span(&pair);
        let sequence = pair.into_inner();
        self.deeper(1 + sequence.clone().filter(is_operator).count(), span, || {
            OPERATORS
                .map_primary(|primary| self.primary(primary))
                .map_prefix(|operator, operand| self.prefix(operator, operand?))
                .map_postfix(|operand, operator| self.postfix(operand?, operator))
                .map_infix(|left, operator, right| self.infix(left?, operator, right?))
                .parse(sequence)
        })
    }

    pub(super) fn expressions(&self, parts: Children) -> Built<Vec<Expr>> {
        parts.listed().map(|pair| self.expression(pair)).collect()
    }

    pub(super) fn optional_expression(&self, parts: &mut Children) -> Built<Option<Expr>> {
        parts.next_if(Rule::expression).map(|pair| self.expression(pair)).transpose()
    }

    pub(super) fn call(&self, name: Pair, arguments: Pair) -> Built<Call> {
        let removed = match name.as_str() {
            "increment_log_prob" => Some(Fault::Removed("increment_log_prob", "target += ...;")),
            "get_lp" => Some(Fault::Removed("get_lp", "target()")),
            _ => None,
        };
        if let Some(fault) = removed {
            return self.fail(fault, &name);
        }
        let mut call = Call { name: self.name(name)?, arguments: Vec::new(), conditioned: false };
        for part in Children::of(arguments).listed() {
            match part.as_rule() {
                Rule::bar => call.conditioned = true,
                _ => call.arguments.push(self.expression(part)?),
            }
        }
        Ok(call)
    }

    fn primary(&self, pair: Pair) -> Built<Expr> {
        let span = self.span(&pair);
        let mut parts = Children::of(pair.clone());
        let kind = match pair.as_rule() {
            Rule::number => number(pair.as_str()).map_err(|fault| fault.at(span))?,
            Rule::name_or_call => match (parts.one(), parts.next()) {
                (name, None) => ExprKind::Variable(self.name(name)?.text),
                (name, Some(list)) if name.as_str() == "target" && is_empty(&list) => {
                    ExprKind::Target
                }
                (name, Some(list)) => ExprKind::Call(Box::new(self.call(name, list)?)),
            },
            Rule::row_literal => ExprKind::Row(self.expressions(parts)?),
            Rule::array_literal => ExprKind::Array(self.expressions(parts)?),
            _ if Children::of(pair).nth(1).is_some() => ExprKind::Tuple(self.expressions(parts)?),
            _ => self.expression(parts.one())?.kind,
        };
        Ok(Expr { kind, span })
    }

    fn prefix(&self, pair: Pair, operand: Expr) -> Built<Expr> {
        let operator = Prefix::from_spelling(pair.as_str()).expect("the grammar spells operators");
        let span = self.span(&pair).to(operand.span);
        Ok(Expr { kind: ExprKind::Prefix(operator, Box::new(operand)), span })
    }

    fn postfix(&self, operand: Expr, pair: Pair) -> Built<Expr> {
        let span = operand.span.to(self.span(&pair));
        let operand = Box::new(operand);
        let kind = match pair.as_rule() {
            Rule::transpose => ExprKind::Transpose(operand),
            Rule::projection => match pair.as_str()[1..].parse() {
                Ok(member) => ExprKind::Projection(operand, member),
                Err(_) => return self.fail(Fault::IntegerTooLarge, &pair),
            },
            _ => {
                let indices = Children::of(pair).listed().map(|index| self.index(index));
                ExprKind::Index(operand, indices.collect::<Built<_>>()?)
            }
        };
        Ok(Expr { kind, span })
    }

    fn infix(&self, left: Expr, pair: Pair, right: Expr) -> Built<Expr> {
        let span = left.span.to(right.span);
        let kind = match Infix::from_spelling(pair.as_str()) {
            Some(operator) => ExprKind::Infix(Box::new(left), operator, Box::new(right)),
            None => {
                let middle = self.expression(Children::of(pair).one())?;
                ExprKind::Conditional(Box::new([left, middle, right]))
            }
        };
        Ok(Expr { kind, span })
    }

    fn index(&self, pair: Pair) -> Built<Index> {
        let mut parts = Children::of(pair);
        Ok(match (self.optional_expression(&mut parts)?, parts.next_if(Rule::colon)) {
            (Some(value), None) => Index::Value(value),
            (from, _) => Index::Range(from, self.optional_expression(&mut parts)?),
        })
    }
}

fn is_empty(arguments: &Pair) -> bool {
    Children::of(arguments.clone()).next().is_none()
}

fn number(text: &str) -> Result<ExprKind, Fault> {
    let text = text.replace('_', "");
    if text.ends_with('i') {
        Err(Fault::Complex)
    } else if text.contains(['.', 'e', 'E']) {
        Ok(ExprKind::Real(text.parse().expect("the grammar's reals are Rust's")))
    } else {
        text.parse().map(ExprKind::Int).map_err(|_| Fault::IntegerTooLarge)
    }
}
