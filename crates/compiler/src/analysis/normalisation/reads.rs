//! Which data the program's statements read, whatever the order in which they run.
//!
//! The ends of a loop are no reads of its body, as they are in a `Flow`, or a prior in a loop would
//! seem to observe data.

use std::collections::BTreeSet;

use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use crate::analysis::walk;
use crate::flow::Stored;
use crate::typed::{Expr, ExprKind, Slot, Statement, StatementKind, Typed, declarations};

pub(super) struct Reads<'p> {
    stored: Stored<'p>,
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
            data.extend(declarations(&typed.transformed_data).map(|declared| declared.slot));
        }
        let [before_outputs @ .., _] = walk::blocks(typed);
        let all: Vec<_> = walk::statements(before_outputs).collect();
        let (mut statements, mut outcomes) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for &statement in &all {
            if let StatementKind::If(condition, yes, no) = &statement.kind {
                for inner in Statement::walk(yes).chain(Statement::walk(no)) {
                    statements.entry(inner.span).or_default().push(condition);
                }
            }
            statements.entry(statement.span).or_default().extend(statement.expressions());
            let densities = statement.calls().filter(|call| typed.suffix(*call.0).is_density());
            outcomes.extend(densities.filter_map(|(_, arguments)| arguments.first()));
        }
        let stored = Stored::new(typed, &all);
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

    fn sources(&self, roots: Vec<&'p Expr>, with_indexes: bool) -> BTreeSet<Slot> {
        let reached = self.stored.sources(roots, |expr| match &expr.kind {
            ExprKind::Access(base, _) if !with_indexes => vec![&**base],
            _ => expr.children(),
        });
        &reached & &self.data
    }
}
