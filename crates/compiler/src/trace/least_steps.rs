//! A lower bound on the steps of a `for` loop, so that one which is sure to be too long is refused at once.

use super::with_stack;
use crate::typed::{Callee, Expr, ExprKind, Function, Slot, Statement, StatementKind};
use crate::value::Value;

/// The fewest steps that one pass of a loop can take, unless it ends in an error or leaves the loop.
/// `variables` are those of its frame as it starts. Calls are followed one deep, into `functions`.
pub(super) fn of_a_pass(
    counter: Slot,
    body: &[Statement],
    variables: &[Value],
    functions: &[Function],
) -> u64 {
    StepCounter { counter, body, variables, functions }.pass(body)
}

struct StepCounter<'a> {
    counter: Slot,
    body: &'a [Statement],
    variables: &'a [Value],
    functions: &'a [Function],
}

impl StepCounter<'_> {
    fn pass(&self, body: &[Statement]) -> u64 {
        self.block(body).saturating_add(1)
    }

    /// What follows a statement that may skip it does not count.
    fn block(&self, block: &[Statement]) -> u64 {
        use StatementKind::{Break, Continue, Return};
        let mut steps = 0u64;
        for statement in block {
            steps = steps.saturating_add(with_stack(|| self.statement(statement)));
            let mut inside = Statement::walk(std::slice::from_ref(statement));
            if inside.any(|one| matches!(one.kind, Break | Continue | Return(_))) {
                break;
            }
        }
        steps
    }

    fn statement(&self, statement: &Statement) -> u64 {
        let operations = |expr| self.operations(expr);
        let rest = match &statement.kind {
            StatementKind::Assign(_, value)
            | StatementKind::Target(value)
            | StatementKind::Return(Some(value)) => operations(value),
            StatementKind::Declare(declaration) => declaration.value.as_ref().map_or(0, operations),
            StatementKind::Tilde(tilde) => {
                tilde.arguments.iter().map(operations).fold(0, u64::saturating_add)
            }
            StatementKind::If(condition, yes, no) => {
                operations(condition).saturating_add(self.block(yes).min(self.block(no)))
            }
            StatementKind::Block(body) => self.block(body),
            StatementKind::For { first, last, body, .. } if !Statement::may_end_loop(body) => {
                let ends = self.fixed(first).zip(self.fixed(last));
                let passes = ends.map_or(0, |(first, last)| (first..=last).size_hint().0 as u64);
                passes.saturating_mul(self.pass(body))
            }
            _ => 0,
        };
        rest.saturating_add(1)
    }

    /// The value of an int that is written out, or is in a variable that the loop does not change.
    fn fixed(&self, expr: &Expr) -> Option<i32> {
        let changes = |slot: Slot, statement: &Statement| match &statement.kind {
            StatementKind::Declare(declaration) => declaration.slot == slot,
            StatementKind::For { slot: counter, .. } => *counter == slot,
            _ => statement.assignments().iter().any(|one| one.0 == slot),
        };
        match expr.kind {
            ExprKind::Int(n) => Some(n),
            ExprKind::Variable(slot) if slot != self.counter => match *self.variables.get(slot)? {
                Value::Int(n) if !Statement::walk(self.body).any(|one| changes(slot, one)) => {
                    Some(n)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The operations of an expression that are sure to be evaluated.
    fn operations(&self, expr: &Expr) -> u64 {
        let operands = match &expr.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Variable(_) => return 0,
            ExprKind::Call(_, operands) => &operands[..],
            ExprKind::Promote(first) | ExprKind::And(first, _) | ExprKind::Or(first, _) => {
                std::slice::from_ref(&**first)
            }
            ExprKind::Conditional(parts) => &parts[..1],
            _ => &[],
        };
        let own = match expr.kind {
            ExprKind::Call(Callee::User(index), _) if index < self.functions.len() => {
                StepCounter { variables: &[], functions: &[], ..*self }
                    .pass(&self.functions[index].body)
            }
            _ => 1,
        };
        with_stack(|| operands.iter().map(|x| self.operations(x)).fold(own, u64::saturating_add))
    }
}
