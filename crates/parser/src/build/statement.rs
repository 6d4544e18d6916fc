//! Statements and declarations.

use super::{Builder, Built, Children, types};
use crate::ast::{
    BoundKind, ExprKind, Infix, MessageKind, Printable, Statement, StatementKind, Truncation,
};
use crate::diagnose::not_a_type;
use crate::error::Fault;
use crate::grammar::{Pair, Rule};

impl Builder<'_> {
    pub(super) fn statements(&self, parts: Children) -> Built<Vec<Statement>> {
        parts.map(|pair| self.statement(pair)).collect()
    }

    pub(super) fn statement(&self, pair: Pair) -> Built<Statement> {
        let span = self.span(&pair);
        Ok(Statement { kind: self.deeper(1, span, || self.statement_kind(pair))?, span })
    }

    fn statement_kind(&self, pair: Pair) -> Built<StatementKind> {
        let body = |pair| self.statement(pair).map(Box::new);
        let rule = pair.as_rule();
        let mut parts = Children::of(pair);
        Ok(match rule {
            Rule::declaration => self.declaration(parts)?,
            Rule::simple => self.simple(parts.one(), parts.next())?,
            Rule::if_else => StatementKind::If {
                condition: self.expression(parts.one())?,
                then: body(parts.one())?,
                otherwise: parts.next().map(body).transpose()?,
            },
            Rule::while_loop => StatementKind::While {
                condition: self.expression(parts.one())?,
                body: body(parts.one())?,
            },
            Rule::for_loop => {
                let variable = self.name(parts.one())?;
                let first = self.expression(parts.one())?;
                if parts.next_if(Rule::colon).is_some() {
                    let to = self.expression(parts.one())?;
                    StatementKind::ForRange { variable, from: first, to, body: body(parts.one())? }
                } else {
                    StatementKind::ForEach { variable, container: first, body: body(parts.one())? }
                }
            }
            Rule::braces => StatementKind::Braces(self.statements(parts)?),
            Rule::profile => {
                let (_name, braces) = (parts.one(), parts.one());
                self.statement_kind(braces)?
            }
            Rule::message => {
                let kind = MessageKind::from_spelling(parts.one().as_str());
                let pieces = parts.listed().map(|piece| self.printable(piece));
                let kind = kind.expect("the grammar names the messages");
                StatementKind::Message(kind, pieces.collect::<Built<_>>()?)
            }
            Rule::return_value => StatementKind::Return(self.optional_expression(&mut parts)?),
            _ => StatementKind::Empty,
        })
    }

    fn printable(&self, pair: Pair) -> Built<Printable> {
        match pair.as_rule() {
            Rule::string => Ok(Printable::Text(pair.as_str().trim_matches('"').into())),
            _ => self.expression(pair).map(Printable::Value),
        }
    }

    fn declaration(&self, mut parts: Children) -> Built<StatementKind> {
        let written = parts.one();
        let ty = self.sized_type(written.clone(), 0)?;
        let variables = parts.listed().map(|declarator| {
            let mut parts = Children::of(declarator);
            let name = parts.one();
            if let Some(dimensions) = parts.next_if(Rule::dimensions) {
                return self.fail(types::old_array(&written, &name, &dimensions), &dimensions);
            }
            Ok((self.name(name)?, self.optional_expression(&mut parts)?))
        });
        Ok(StatementKind::Declare(ty, variables.collect::<Built<_>>()?))
    }

    /// A statement that starts with an expression, or with a keyword that reads as one.
    fn simple(&self, first: Pair, rest: Option<Pair>) -> Built<StatementKind> {
        match rest {
            Some(rest) if rest.as_rule() == Rule::assignment => self.assignment(first, rest),
            Some(rest) => self.distribution(first, rest),
            None => self.bare_expression(first),
        }
    }

    fn bare_expression(&self, pair: Pair) -> Built<StatementKind> {
        match pair.as_str().trim_ascii_end() {
            "break" => return Ok(StatementKind::Break),
            "continue" => return Ok(StatementKind::Continue),
            _ => {}
        }
        // `a <- b` reads as the comparison `a < -b`.
        let operators = pair.clone().into_inner().filter(|part| part.as_rule() == Rule::less);
        let mut starts = operators.map(|less| less.as_span().start());
        if let Some(at) = starts.find(|&at| self.spliced.text()[at..].starts_with("<-")) {
            return Err(Fault::ArrowAssignment.at(self.spliced.span(at..at + 2)));
        }
        let expression = self.expression(pair)?;
        match expression.kind {
            ExprKind::Call(call) => Ok(StatementKind::Call(*call)),
            _ => Err(Fault::UnusedValue.at(expression.span)),
        }
    }

    fn assignment(&self, target: Pair, rest: Pair) -> Built<StatementKind> {
        // With a misspelt type, `reel<lower=0> x;` reads as `reel < lower = 0 > x;`.
        if let Some((name, bound)) = target.as_str().split_once('<')
            && BoundKind::from_spelling(bound.trim()).is_some()
        {
            return self.fail(not_a_type(name.trim()), &target);
        }
        let mut parts = Children::of(rest);
        let operator = Infix::from_spelling(parts.one().as_str().trim_end_matches('='));
        let value = parts.one();
        Ok(match (target.as_str().trim_ascii_end(), operator) {
            ("target", Some(Infix::Add)) => StatementKind::AddToTarget(self.expression(value)?),
            ("jacobian", Some(Infix::Add)) => StatementKind::AddToJacobian(self.expression(value)?),
            (name @ ("target" | "jacobian"), _) => {
                return self.fail(Fault::OnlyAdded(name.into()), &target);
            }
            _ => {
                let target = self.expression(target)?;
                StatementKind::Assign { target, operator, value: self.expression(value)? }
            }
        })
    }

    fn distribution(&self, outcome: Pair, rest: Pair) -> Built<StatementKind> {
        let outcome = self.expression(outcome)?;
        let mut parts = Children::of(rest);
        let call = self.call(parts.one(), parts.one())?;
        if call.conditioned {
            return Err(Fault::BarInDistribution.at(call.name.span));
        }
        let truncation = parts.next().map(|pair| {
            let span = self.span(&pair);
            let mut parts = Children::of(pair);
            let lower = self.optional_expression(&mut parts)?;
            parts.next_if(Rule::comma);
            Ok(Box::new(Truncation { lower, upper: self.optional_expression(&mut parts)?, span }))
        });
        let (family, arguments, truncation) = (call.name, call.arguments, truncation.transpose()?);
        Ok(StatementKind::Distributed { outcome, family, arguments, truncation })
    }
}
