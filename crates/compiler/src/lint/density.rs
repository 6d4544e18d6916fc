//! The statements that make up the density, and the variables that flow into it.

use std::collections::BTreeSet;

use crate::flow::Stored;
use crate::typed::{Callee, Expr, ExprKind, Slot, Statement, StatementKind, Typed};

/// The part of a program that makes up its density.
pub struct Density<'a> {
    pub typed: &'a Typed,
    /// Those of `transformed parameters` and `model`, nested ones too.
    pub statements: Vec<&'a Statement>,
    stored: Stored<'a>,
}

impl<'a> Density<'a> {
    pub fn new(typed: &'a Typed) -> Self {
        let blocks = [&typed.transformed_parameters, &typed.model];
        let statements: Vec<_> =
            blocks.into_iter().flat_map(|block| Statement::walk(block)).collect();
        Self { typed, stored: Stored::new(typed, &statements), statements }
    }

    /// Every call with its arguments, those that `~` statements make too.
    pub fn calls(&self) -> impl Iterator<Item = (&'a Callee, &'a [Expr])> {
        self.statements.iter().flat_map(|&statement| statement.calls())
    }

    /// What is added to the density other than by `~`, and the arguments of functions that may add.
    pub fn increments(&self) -> impl Iterator<Item = &'a Expr> {
        let direct = self.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Target(terms) | StatementKind::Jacobian(terms) => Some(terms),
            _ => None,
        });
        let adding = self.calls().filter(|call| self.typed.suffix(*call.0).adds_to_target());
        direct.chain(adding.flat_map(|(_, arguments)| arguments))
    }

    /// The variables that flow into `roots`. Of a probability function's arguments, only the first
    /// `followed` count.
    pub fn sources(
        &self,
        roots: impl Iterator<Item = &'a Expr>,
        followed: usize,
    ) -> BTreeSet<Slot> {
        self.stored.sources(roots, |expr| match &expr.kind {
            ExprKind::Call(callee, arguments) if self.typed.suffix(*callee).is_probability() => {
                arguments.iter().take(followed).collect()
            }
            _ => expr.children(),
        })
    }
}
