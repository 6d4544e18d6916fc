//! Which values flow into which variables and into the density, whatever the order of statements.

use crate::check::Suffix;
use crate::typed::{Callee, Expr, ExprKind, Pattern, Slot, Statement, StatementKind, Typed};

/// The part of a program that makes up its density.
pub struct Flow<'a> {
    pub typed: &'a Typed,
    /// Those of `transformed parameters` and `model`, nested ones too.
    pub statements: Vec<&'a Statement>,
    /// The values that are stored in each variable or in a part of it, in the program's order.
    pub stores: Vec<(Slot, &'a Expr)>,
}

impl<'a> Flow<'a> {
    pub fn new(typed: &'a Typed) -> Self {
        let blocks = [&typed.transformed_parameters, &typed.model];
        let statements: Vec<_> =
            blocks.into_iter().flat_map(|block| Statement::walk(block)).collect();
        let mut stores = Vec::new();
        for statement in &statements {
            match &statement.kind {
                StatementKind::Declare(declared) => {
                    stores.extend(declared.value.iter().map(|value| (declared.slot, value)))
                }
                StatementKind::Assign(place, value) => stores.push((place.slot, value)),
                StatementKind::ForEach { slot, container, .. } => stores.push((*slot, container)),
                StatementKind::Unpack(patterns, value) => {
                    stores
                        .extend(Pattern::places(patterns).iter().map(|place| (place.slot, value)));
                }
                _ => {}
            }
        }
        Self { typed, statements, stores }
    }

    pub fn name(&self, callee: &Callee) -> &'a str {
        match *callee {
            Callee::Builtin(entry) => &entry.name,
            Callee::User(index) => &self.typed.functions[index].name,
        }
    }

    /// Every call with its arguments, those that `~` statements make too.
    pub fn calls(&self) -> impl Iterator<Item = (&'a Callee, &'a [Expr])> {
        self.statements.iter().flat_map(|statement| {
            let own = match &statement.kind {
                StatementKind::Tilde(tilde) => Some((&tilde.density, &tilde.arguments[..])),
                StatementKind::Call(callee, arguments) => Some((callee, &arguments[..])),
                _ => None,
            };
            let parts = statement.expressions().into_iter().flat_map(Expr::walk);
            own.into_iter().chain(parts.filter_map(|part| match &part.kind {
                ExprKind::Call(callee, arguments) => Some((callee, &arguments[..])),
                _ => None,
            }))
        })
    }

    /// What is added to the density other than by `~`, and the arguments of functions that may add.
    pub fn increments(&self) -> impl Iterator<Item = &'a Expr> {
        let direct = self.statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Target(terms) | StatementKind::Jacobian(terms) => Some(terms),
            _ => None,
        });
        let may_add =
            |callee| matches!(Suffix::of(self.name(callee)), Suffix::Lp | Suffix::Jacobian);
        direct.chain(
            self.calls()
                .filter(move |(callee, _)| may_add(callee))
                .flat_map(|(_, arguments)| arguments),
        )
    }

    /// Whether each variable flows into one of `roots`. Of a probability function's arguments,
    /// only the first `followed` count.
    pub fn sources(&self, roots: impl Iterator<Item = &'a Expr>, followed: usize) -> Vec<bool> {
        let mut stored = vec![Vec::new(); self.typed.names.len()];
        for &(slot, value) in &self.stores {
            stored[slot].push(value);
        }
        let mut reached = vec![false; stored.len()];
        let mut pending: Vec<_> = roots.collect();
        while let Some(expr) = pending.pop() {
            match &expr.kind {
                &ExprKind::Variable(slot) => {
                    reached[slot] = true;
                    pending.append(&mut stored[slot]);
                }
                ExprKind::Call(callee, arguments)
                    if Suffix::of(self.name(callee)).is_probability() =>
                {
                    pending.extend(arguments.iter().take(followed));
                }
                _ => pending.extend(expr.children()),
            }
        }
        reached
    }
}
