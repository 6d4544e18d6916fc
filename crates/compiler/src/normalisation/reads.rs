//! Which data the program's statements read, whatever the order in which they run.

use std::collections::BTreeSet;

use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use crate::check::Suffix;
use crate::typed::{Callee, Expr, ExprKind, Pattern, Slot, Statement, StatementKind, Typed};

pub(super) struct Reads<'p> {
    /// The values that are stored in each variable or in a part of it.
    stored: Vec<Vec<&'p Expr>>,
    /// Each statement's expressions, and the conditions under which it runs.
    statements: FxHashMap<Span, Vec<&'p Expr>>,
    /// The `data` block's variables, or in a program with none, those of `transformed data`.
    data: BTreeSet<Slot>,
    /// The data that flows into the outcome of some density.
    pub outcomes: BTreeSet<Slot>,
}

impl<'p> Reads<'p> {
    pub fn new(typed: &'p Typed) -> Self {
        let mut data: BTreeSet<Slot> = typed.data.iter().map(|declared| declared.slot).collect();
        if data.is_empty() {
            data.extend(typed.transformed_data.iter().filter_map(|one| match &one.kind {
                StatementKind::Declare(declared) => Some(declared.slot),
                _ => None,
            }));
        }
        let mut stored = vec![Vec::new(); typed.names.len()];
        let (mut statements, mut outcomes) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        let is_density = |callee: &Callee| {
            let name = match *callee {
                Callee::Builtin(builtin) => &builtin.name,
                Callee::User(index) => &typed.functions[index].name,
            };
            matches!(Suffix::of(name), Suffix::Lpdf | Suffix::Lpmf)
        };
        let blocks = [&typed.transformed_data, &typed.transformed_parameters, &typed.model];
        for statement in blocks.into_iter().flat_map(|block| Statement::walk(block)) {
            match &statement.kind {
                StatementKind::Declare(declared) => stored[declared.slot].extend(&declared.value),
                StatementKind::Assign(place, value) => stored[place.slot].push(value),
                StatementKind::ForEach { slot, container, .. } => stored[*slot].push(container),
                StatementKind::Unpack(patterns, value) => {
                    Pattern::places(patterns).iter().for_each(|to| stored[to.slot].push(value));
                }
                StatementKind::Tilde(tilde) => outcomes.push(&tilde.arguments[0]),
                StatementKind::If(condition, yes, no) => {
                    for inner in Statement::walk(yes).chain(Statement::walk(no)) {
                        statements.entry(inner.span).or_default().push(condition);
                    }
                }
                _ => {}
            }
            let own = statement.expressions();
            for part in own.iter().flat_map(|expr| expr.walk()) {
                if let ExprKind::Call(callee, arguments) = &part.kind
                    && is_density(callee)
                {
                    outcomes.extend(arguments.first());
                }
            }
            statements.entry(statement.span).or_default().extend(own);
        }
        let mut reads = Self { stored, statements, data, outcomes: BTreeSet::new() };
        reads.outcomes = reads.sources(outcomes, false);
        reads
    }

    /// The data that flows into the statement at `span`, or decides whether it runs. Where no density
    /// has data for its outcome, an index may be the observation, as in `log(theta[y[n]])`.
    pub fn of(&self, span: Span) -> BTreeSet<Slot> {
        self.sources(
            self.statements.get(&span).cloned().unwrap_or_default(),
            self.outcomes.is_empty(),
        )
    }

    /// Whether the statement reads observed data. Where no density has data for its outcome, any
    /// data may be that.
    pub fn observes(&self, span: Span) -> bool {
        self.of(span).iter().any(|slot| self.outcomes.is_empty() || self.outcomes.contains(slot))
    }

    fn sources(&self, mut pending: Vec<&'p Expr>, with_indexes: bool) -> BTreeSet<Slot> {
        let mut reached = BTreeSet::new();
        while let Some(expr) = pending.pop() {
            match &expr.kind {
                &ExprKind::Variable(slot) if reached.insert(slot) => {
                    pending.extend(&self.stored[slot]);
                }
                ExprKind::Access(base, _) if !with_indexes => pending.push(base),
                _ => pending.extend(expr.children()),
            }
        }
        &reached & &self.data
    }
}
