//! Whether the iterations of a loop can run in any order.
//!
//! They can if the loop is never left early, and each outer variable that it assigns is one of:
//!
//! - *partitioned*: each iteration touches only the element that its counter selects;
//! - *a reduction*: it is only updated by one commutative operation, and not otherwise read;
//! - *private*: each read follows an assignment of the whole variable in the same iteration.

use std::rc::Rc;

use hmcc_parser::Span;
use rustc_hash::FxHashSet;

use crate::flow::{MEASURES, stores};
use crate::trace::with_stack;
use crate::typed::{Access, Callee, Expr, ExprKind, Index, Place, Slot, Statement, StatementKind};

/// The code that can see a loop's variables: the program's blocks, or a function's body.
pub(super) struct Scope<'p> {
    pub blocks: Vec<&'p [Statement]>,
    /// The variables that outlive their block.
    pub lasting: FxHashSet<Slot>,
}

pub(super) struct Loop<'p> {
    pub scope: Rc<Scope<'p>>,
    /// Absent in a loop over a container's elements.
    pub counter: Option<Slot>,
    pub body: &'p [Statement],
}

impl Loop<'_> {
    /// A statement through which one iteration may affect another.
    pub fn carried_dependence(&self) -> Option<Span> {
        use StatementKind::*;
        // A variable is exempt if it is declared in the loop, or has passed the test already.
        let mut exempt = FxHashSet::default();
        let is_carried = |statement: &&Statement| {
            let mut parts = statement.expressions().into_iter().flat_map(Expr::walk);
            if parts.any(|part| matches!(part.kind, ExprKind::Target)) {
                return true;
            }
            match &statement.kind {
                Return(_) => true,
                Declare(declared) => {
                    exempt.insert(declared.slot);
                    false
                }
                Assign(..) | Unpack(..) => stores(statement).into_iter().any(|slot| {
                    exempt.insert(slot)
                        && !(self.is_partitioned(slot)
                            || self.is_reduction(slot)
                            || self.is_private(slot))
                }),
                _ => false,
            }
        };
        let carried = Statement::walk(self.body).find(is_carried);
        carried.or_else(|| Statement::first_break(self.body)).map(|statement| statement.span)
    }

    fn assignments(&self, slot: Slot) -> impl Iterator<Item = &Statement> {
        Statement::walk(self.body).filter(move |statement| stores(statement).contains(&slot))
    }

    fn reads(&self, slot: Slot) -> Vec<Vec<&Access>> {
        Statement::walk(self.body).flat_map(|statement| reads(statement, slot)).collect()
    }

    fn is_partitioned(&self, slot: Slot) -> bool {
        let written = self.assignments(slot).map(|statement| match &statement.kind {
            StatementKind::Assign(place, _) => place.path.iter().collect(),
            _ => Vec::new(),
        });
        let mut dimensions = written.chain(self.reads(slot)).map(|path| self.selected(&path));
        dimensions.next().flatten().is_some_and(|first| dimensions.all(|one| one == Some(first)))
    }

    /// The first dimension that the counter indexes in a chain of brackets.
    fn selected(&self, path: &[&Access]) -> Option<usize> {
        let counter = self.counter?;
        let is_counter = |index: &Index| matches!(index, Index::Single(Expr { kind: ExprKind::Variable(slot), .. }) if *slot == counter);
        let mut before = 0;
        for access in path {
            let Access::Index(indexes) = access else { return None };
            if let Some(position) = indexes.iter().position(is_counter) {
                return Some(before + position);
            }
            indexes.iter().all(|index| matches!(index, Index::Single(_))).then_some(())?;
            before += indexes.len();
        }
        None
    }

    fn is_reduction(&self, slot: Slot) -> bool {
        let updates = self.assignments(slot).map(|statement| match &statement.kind {
            StatementKind::Assign(place, value) => update(place, value),
            _ => None,
        });
        // Each update reads the variable once.
        updates.collect::<Option<Vec<_>>>().is_some_and(|all| {
            all.iter().all(|one| *one == all[0]) && self.reads(slot).len() == all.len()
        })
    }

    fn is_private(&self, slot: Slot) -> bool {
        !self.scope.lasting.contains(&slot)
            && !self.scope.blocks.iter().any(|block| self.may_read_stale(block, slot))
    }

    /// Whether a block may read a value that an earlier iteration of this loop left in a variable.
    fn may_read_stale(&self, block: &[Statement], slot: Slot) -> bool {
        for (position, statement) in block.iter().enumerate() {
            let mut inner = statement.bodies().into_iter();
            if !reads(statement, slot).is_empty()
                || inner.any(|body| with_stack(|| self.may_read_stale(body, slot)))
            {
                return true;
            }
            let overwrites = matches!(&statement.kind,
                StatementKind::Assign(place, _) if place.slot == slot && place.path.is_empty());
            let is_ours = |later: &Statement| {
                later.bodies().iter().any(|body| std::ptr::eq(*body, self.body))
            };
            if overwrites && !Statement::walk(&block[position..]).any(is_ours) {
                return false;
            }
        }
        false
    }
}

/// An expression as its base and the brackets that follow it.
fn split(mut expr: &Expr) -> (&Expr, Vec<&Access>) {
    let mut path = Vec::new();
    while let ExprKind::Access(base, access) = &expr.kind {
        path.insert(0, access);
        expr = base;
    }
    (expr, path)
}

/// The brackets of each read of a variable's values in a statement's own expressions.
fn reads(statement: &Statement, slot: Slot) -> Vec<Vec<&Access>> {
    let (mut found, mut pending) = (Vec::new(), statement.expressions());
    while let Some(expr) = pending.pop() {
        let (base, path) = split(expr);
        pending.extend(path.iter().flat_map(|access| access.indexes()));
        match &base.kind {
            ExprKind::Variable(read) if *read == slot => found.push(path),
            ExprKind::Call(Callee::Builtin(entry), operands)
                if MEASURES.contains(&entry.name.as_str())
                    && matches!(operands[0].kind, ExprKind::Variable(_)) => {}
            _ => pending.extend(base.children()),
        }
    }
    found
}

/// The commutative operation by which `value` updates `place`, as `+` does in `x[i] = x[i] + a - b`.
fn update(place: &Place, mut value: &Expr) -> Option<&'static str> {
    let mut operation = None;
    while let ExprKind::Call(Callee::Builtin(entry), operands) = &value.kind {
        let [left, right] = &operands[..] else { return None };
        let own = match entry.name.as_str() {
            "add" | "subtract" => "sum",
            "multiply" if right.ty.is_scalar() => "product",
            "elt_multiply" => "product",
            "max" | "fmax" => "maximum",
            "min" | "fmin" => "minimum",
            "log_sum_exp" => "log_sum_exp",
            _ => return None,
        };
        (*operation.get_or_insert(own) == own).then_some(())?;
        value = if entry.name != "subtract" && is_place(right, place) { right } else { left };
    }
    operation.filter(|_| is_place(value, place))
}

fn is_place(expr: &Expr, place: &Place) -> bool {
    let (base, path) = split(expr);
    matches!(base.kind, ExprKind::Variable(slot) if slot == place.slot)
        && same_path(&path, &place.path.iter().collect::<Vec<_>>())
}

/// Whether two chains of brackets are sure to select the same elements.
fn same_path(left: &[&Access], right: &[&Access]) -> bool {
    let same_index = |pair: (&Index, &Index)| match pair {
        (Index::Range(None, None), Index::Range(None, None)) => true,
        (Index::Single(a), Index::Single(b)) => {
            let ((a, left), (b, right)) = (split(a), split(b));
            let same_base = match (&a.kind, &b.kind) {
                (ExprKind::Variable(a), ExprKind::Variable(b)) => a == b,
                (ExprKind::Int(a), ExprKind::Int(b)) => a == b,
                _ => false,
            };
            same_base && same_path(&left, &right)
        }
        _ => false,
    };
    let same_access = |pair: (&&Access, &&Access)| match pair {
        (Access::Index(a), Access::Index(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(same_index)
        }
        _ => false,
    };
    left.len() == right.len() && left.iter().zip(right).all(same_access)
}
