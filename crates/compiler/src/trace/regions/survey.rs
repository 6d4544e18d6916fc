//! What the text of a program says of its regions.
//!
//! In a region, a branch is traced on both sides if that is sure to work, so that it adds no paths.
//! The others are decisions. The text alone settles which, so every trace of a region agrees.

use hmcc_parser::Span;
use rustc_hash::FxHashSet;

use crate::library::Suffix;
use crate::trace::with_stack;
use crate::typed::{Callee, Expr, ExprKind, Statement, StatementKind, Typed};
use crate::types::Type;

#[derive(Debug)]
pub(in crate::trace) struct Survey {
    /// For each function, whether it never prints, draws or reads the target.
    is_pure: Vec<bool>,
    /// For each function, whether selects express all of it.
    is_straight: Vec<bool>,
    /// The conditions of the branches that are decisions.
    decisions: FxHashSet<Span>,
}

impl Survey {
    pub fn new(typed: &Typed) -> Self {
        let count = typed.functions.len();
        let (is_pure, is_straight) = (vec![true; count], vec![false; count]);
        let mut this = Self { is_pure, is_straight, decisions: FxHashSet::default() };
        // A function that calls itself stays as it starts: pure, and not straight.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (index, function) in typed.functions.iter().enumerate() {
                let body = &function.body;
                let found = (this.all_pure(body), this.all_straight(body) && selects_returns(body));
                has_changed |= found != (this.is_pure[index], this.is_straight[index]);
                (this.is_pure[index], this.is_straight[index]) = found;
            }
        }
        for (index, function) in typed.functions.iter().enumerate() {
            if !this.is_straight[index] {
                this.find_decisions(&function.body);
            }
        }
        for block in [&typed.transformed_parameters, &typed.model, &typed.generated_quantities] {
            this.find_decisions(block);
        }
        this
    }

    pub fn is_pure(&self, function: usize) -> bool {
        self.is_pure[function]
    }

    /// Whether a statement is pure, and execution always goes on after it.
    pub fn may_be_a_region(&self, statement: &Statement) -> bool {
        let alone = std::slice::from_ref(statement);
        self.all_pure(alone)
            && !Statement::any_returns(alone)
            && Statement::jumps(alone).next().is_none()
    }

    pub fn decides(&self, condition: &Expr) -> bool {
        self.decisions.contains(&condition.span)
    }

    fn all_pure(&self, block: &[Statement]) -> bool {
        let is_pure = |callee: Callee| match callee {
            Callee::User(index) => self.is_pure[index],
            Callee::Builtin(builtin) => Suffix::of(&builtin.name) != Suffix::Rng,
        };
        Statement::walk(block).all(|statement| {
            !matches!(statement.kind, StatementKind::Print(_))
                && callees(statement).all(is_pure)
                && parts(statement).all(|part| match part.kind {
                    ExprKind::Function(index) => self.is_pure[index],
                    _ => !matches!(part.kind, ExprKind::Target),
                })
        })
    }

    fn is_straight_call(&self, callee: Callee) -> bool {
        !matches!(callee, Callee::User(index) if !self.is_straight[index])
    }

    /// A solver cannot run on an untaken side, and containers may differ in size.
    fn is_straight_part(&self, part: &Expr) -> bool {
        match part.kind {
            ExprKind::Call(callee, _) => self.is_straight_call(callee),
            ExprKind::Conditional(_) => is_scalar(part),
            _ => !matches!(part.kind, ExprKind::Function(_)),
        }
    }

    /// Whether selects express these statements, their `return`s aside.
    fn all_straight(&self, block: &[Statement]) -> bool {
        use StatementKind::{Break, Continue, While};
        Statement::walk(block).all(|statement| {
            !matches!(statement.kind, While(..) | Break | Continue)
                && callees(statement).all(|callee| self.is_straight_call(callee))
                && parts(statement).all(|part| self.is_straight_part(part))
        })
    }

    fn find_decisions(&mut self, block: &[Statement]) {
        for statement in Statement::walk(block) {
            if let StatementKind::If(condition, yes, no) = &statement.kind
                && [yes, no]
                    .iter()
                    .any(|side| Statement::any_returns(side) || !self.all_straight(side))
            {
                self.decisions.insert(condition.span);
            }
            for part in parts(statement) {
                if let ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Conditional(_) = part.kind {
                    let children = part.children();
                    let mut sides = children[1..].iter().flat_map(|side| side.walk());
                    if !is_scalar(part) || !sides.all(|one| self.is_straight_part(one)) {
                        self.decisions.insert(children[0].span);
                    }
                }
            }
        }
    }
}

fn is_scalar(expr: &Expr) -> bool {
    matches!(expr.ty, Type::Int | Type::Real)
}

fn parts(statement: &Statement) -> impl Iterator<Item = &Expr> {
    statement.expressions().into_iter().flat_map(Expr::walk)
}

/// What a statement itself calls, the CDFs of a truncation included.
fn callees(statement: &Statement) -> impl Iterator<Item = Callee> {
    let truncation = match &statement.kind {
        StatementKind::Tilde(tilde) => tilde.truncation.as_ref(),
        _ => None,
    };
    let cdfs = truncation.into_iter().flat_map(|one| one.lcdf.into_iter().chain(one.lccdf));
    statement.calls().map(|call| *call.0).chain(cdfs)
}

/// Whether a block ends by returning a scalar, and each side of its branches does so too or never returns.
fn selects_returns(block: &[Statement]) -> bool {
    !Statement::any_returns(block) || always_returns(block)
}

fn always_returns(block: &[Statement]) -> bool {
    let Some((last, earlier)) = block.split_last() else { return false };
    let is_plain = |statement: &Statement| match &statement.kind {
        StatementKind::If(_, yes, no) => selects_returns(yes) && selects_returns(no),
        _ => !Statement::any_returns(std::slice::from_ref(statement)),
    };
    with_stack(|| {
        earlier.iter().all(is_plain)
            && match &last.kind {
                StatementKind::Return(value) => value.as_ref().is_some_and(is_scalar),
                StatementKind::Reject(_) | StatementKind::FatalError(_) => true,
                StatementKind::If(_, yes, no) => always_returns(yes) && always_returns(no),
                _ => false,
            }
    })
}
