//! The values that are stored in the blocks' variables, and the variables that those come from.

use std::collections::BTreeSet;

use crate::typed::{Expr, ExprKind, Slot, Statement, Typed};

/// For each variable, the expressions that are stored in it or in a part of it.
pub struct Stored<'p>(Vec<Vec<&'p Expr>>);

impl<'p> Stored<'p> {
    pub fn new(typed: &Typed, statements: &[&'p Statement]) -> Self {
        let mut stored = vec![Vec::new(); typed.names.len()];
        for (slot, value) in statements.iter().flat_map(|&statement| statement.assignments()) {
            stored[slot].push(value);
        }
        Self(stored)
    }

    /// The variables that flow into `roots`, by way of the operands that `follow` gives.
    pub fn sources(
        &self,
        roots: impl IntoIterator<Item = &'p Expr>,
        follow: impl Fn(&'p Expr) -> Vec<&'p Expr>,
    ) -> BTreeSet<Slot> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(expr) = pending.pop() {
            match expr.kind {
                ExprKind::Variable(slot) if reached.insert(slot) => pending.extend(&self.0[slot]),
                _ => pending.extend(follow(expr)),
            }
        }
        reached
    }
}
