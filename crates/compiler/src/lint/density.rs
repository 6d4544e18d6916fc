//! The statements that make up the density, and the variables that flow into it.

use crate::flow::{self, Flow, Ways, adds_to_target};
use crate::typed::{Callee, Expr, Statement, Typed};

/// The part of a program that makes up its density.
pub struct Density<'a> {
    pub typed: &'a Typed,
    /// Those of `transformed parameters` and `model`, nested ones too.
    pub statements: Vec<&'a Statement>,
    flow: Flow,
}

impl<'a> Density<'a> {
    pub fn new(typed: &'a Typed) -> Self {
        let blocks = [&typed.transformed_parameters, &typed.model];
        let statements: Vec<_> =
            blocks.into_iter().flat_map(|block| Statement::walk(block)).collect();
        Self { typed, flow: Flow::new(typed), statements }
    }

    /// Every call with its arguments, those that `~` statements make too.
    pub fn calls(&self) -> impl Iterator<Item = (&'a Callee, &'a [Expr])> {
        self.statements.iter().flat_map(|&statement| statement.calls())
    }

    /// Whether what is added to the density depends on each variable, in these ways.
    pub fn reads(&self, ways: Ways) -> Vec<bool> {
        let adding = self.statements.iter().copied().filter(|one| adds_to_target(self.typed, one));
        let reached = self.flow.reach(&self.flow.reads(adding), ways);
        (0..self.typed.names.len()).map(|slot| reached[flow::value(slot)]).collect()
    }
}
