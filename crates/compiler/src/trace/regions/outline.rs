//! A statement as a function from what it reads to what it writes.
//!
//! An element such as `x[n]`, whose indexes stay the same throughout the statement, becomes a variable
//! of its own. So the statement in a loop over rows takes one row, and all rows can share its paths.

use rustc_hash::FxHashSet;

use crate::program::Program;
use crate::typed::{
    Access, Callee, Declaration, Expr, ExprKind, Index, Pattern, Place, Slot, Statement,
    StatementKind,
};
use crate::types::Type;

#[derive(Debug)]
pub(super) struct Outline {
    /// The statement, with each element replaced by its variable.
    pub statement: Statement,
    pub names: Vec<String>,
    pub ports: Vec<Port>,
    /// What the statement declares if it is a declaration, without the value.
    pub declared: Option<Declaration>,
    program: Program,
}

impl Drop for Outline {
    /// Dropping a statement recurses.
    fn drop(&mut self) {
        let kind = std::mem::replace(&mut self.statement.kind, StatementKind::Break);
        let parts = (kind, std::mem::take(&mut self.ports), self.declared.take());
        self.program.walk(|_| drop(parts));
    }
}

/// A variable or an element that the statement takes from its frame.
#[derive(Debug)]
pub(super) struct Port {
    /// It has no indexes, or one bracket of single ones.
    pub outer: Place,
    pub inner: Slot,
    pub is_written: bool,
}

impl Outline {
    /// `names` are those of the statement's frame. This recurses, so it needs [`Program::walk`].
    pub fn new(
        program: &Program,
        statement: &Statement,
        names: &[String],
        by_element: bool,
    ) -> Self {
        let (mut local, mut changing) = (FxHashSet::default(), FxHashSet::default());
        for one in Statement::walk(std::slice::from_ref(statement)) {
            changing.extend(one.assignments().into_iter().map(|(slot, _)| slot));
            local.extend(match &one.kind {
                StatementKind::Declare(declaration) => Some(declaration.slot),
                StatementKind::For { slot, .. } | StatementKind::ForEach { slot, .. } => {
                    Some(*slot)
                }
                _ => None,
            });
        }
        changing.extend(&local);
        let mut whole = if by_element { local.clone() } else { (0..names.len()).collect() };
        let rewritten = |whole: &FxHashSet<Slot>| {
            let (changing, first) = (&changing, names.len());
            let mut rewriter = Rewriter { changing, whole, first, elements: Vec::new() };
            let mut statement = statement.clone();
            rewriter.statement(&mut statement);
            (statement, rewriter.elements)
        };
        // A variable that is also used in some other way is taken whole.
        whole.extend(mentions(&rewritten(&whole).0).into_iter().map(|(slot, _)| slot));
        let (statement, elements) = rewritten(&whole);

        let declared = match &statement.kind {
            StatementKind::Declare(one) => Some(Declaration { value: None, ..(**one).clone() }),
            _ => None,
        };
        let mut used = mentions(&statement);
        used.retain(|(slot, _)| !local.contains(slot));
        used.extend(declared.as_ref().map(|one| (one.slot, true)));
        used.sort_by_key(|&(slot, is_written)| (slot, !is_written));
        used.dedup_by_key(|(slot, _)| *slot);
        let port = |(inner, is_written): (Slot, bool)| {
            let outer = match inner.checked_sub(names.len()) {
                Some(element) => elements[element].clone(),
                None => Place { slot: inner, path: Vec::new(), span: statement.span },
            };
            Port { outer, inner, is_written }
        };
        let ports = used.into_iter().map(port).collect();
        let names = names.iter().chain(elements.iter().map(|one| &names[one.slot]));
        Self {
            names: names.cloned().collect(),
            statement,
            ports,
            declared,
            program: program.clone(),
        }
    }
}

/// Each mention of a variable, and whether it is written there.
fn mentions(statement: &Statement) -> Vec<(Slot, bool)> {
    let mut all = Vec::new();
    for one in Statement::walk(std::slice::from_ref(statement)) {
        let read = one.expressions().into_iter().flat_map(Expr::variables);
        all.extend(read.map(|(slot, _)| (slot, false)));
        all.extend(one.assignments().into_iter().map(|(slot, _)| (slot, true)));
    }
    all
}

struct Rewriter<'a> {
    changing: &'a FxHashSet<Slot>,
    /// The variables whose elements stay as they are.
    whole: &'a FxHashSet<Slot>,
    /// The slot of the first element.
    first: Slot,
    elements: Vec<Place>,
}

impl Rewriter<'_> {
    /// Sizes, bounds and printed values are left alone, so their variables are taken whole.
    fn statement(&mut self, statement: &mut Statement) {
        use StatementKind::*;
        let (expressions, bodies): (Vec<&mut Expr>, Vec<_>) = match &mut statement.kind {
            Declare(declaration) => (declaration.value.iter_mut().collect(), vec![]),
            Assign(place, value) => {
                self.place(place);
                (vec![value], vec![])
            }
            Unpack(patterns, value) => {
                for pattern in patterns {
                    if let Pattern::Place(place) = pattern {
                        self.place(place);
                    }
                }
                (vec![value], vec![])
            }
            Target(value) | Jacobian(value) => (vec![value], vec![]),
            Tilde(tilde) => (tilde.arguments.iter_mut().collect(), vec![]),
            Call(_, arguments) => (arguments.iter_mut().collect(), vec![]),
            If(condition, yes, no) => (vec![condition], vec![yes, no]),
            While(value, body) | ForEach { container: value, body, .. } => {
                (vec![value], vec![body])
            }
            For { first, last, body, .. } => (vec![first, last], vec![body]),
            Block(body) => (vec![], vec![body]),
            // Only a trace of the whole program puts a failure into words.
            Reject(parts) | FatalError(parts) => return parts.clear(),
            Break | Continue | Return(_) | Print(_) => return,
        };
        expressions.into_iter().for_each(|expr| self.expression(expr));
        bodies.into_iter().flatten().for_each(|one| self.statement(one));
    }

    fn place(&mut self, place: &mut Place) {
        if let Some(access) = place.path.first_mut()
            && self.take_element(&mut place.slot, access)
        {
            place.path.remove(0);
        }
        place.path.iter_mut().for_each(|access| self.indexes(access));
    }

    fn expression(&mut self, expr: &mut Expr) {
        use ExprKind::*;
        let children: Vec<&mut Expr> = match &mut expr.kind {
            Int(_) | Real(_) | Variable(_) | Function(_) | Target => return,
            Promote(operand) => vec![operand],
            Call(_, items) | Array(items) | Row(items) | Tuple(items) => items.iter_mut().collect(),
            And(left, right) | Or(left, right) => vec![left, right],
            Conditional(parts) => parts.iter_mut().collect(),
            Access(base, access) => {
                if let Variable(slot) = &mut base.kind
                    && self.take_element(slot, access)
                {
                    return expr.kind = Variable(*slot);
                }
                self.indexes(access);
                vec![base]
            }
        };
        children.into_iter().for_each(|child| self.expression(child));
    }

    fn indexes(&mut self, access: &mut Access) {
        access.indexes_mut().for_each(|index| self.expression(index));
    }

    /// Replaces a variable and its first fixed indexes by an element's variable. Tells whether no
    /// index is left.
    fn take_element(&mut self, slot: &mut Slot, access: &mut Access) -> bool {
        let Access::Index(indexes) = access else { return false };
        let is_fixed = |index: &&Index| matches!(index, Index::Single(expr) if self.is_fixed(expr));
        let fixed = indexes.iter().take_while(is_fixed).count();
        if fixed == 0 || self.whole.contains(slot) {
            return false;
        }
        let taken = Access::Index(indexes.drain(..fixed).collect());
        let span = taken.indexes().next().expect("there is one").span;
        let element = Place { slot: *slot, path: vec![taken], span };
        let is_same = |other: &Place| other.slot == *slot && tokens(other) == tokens(&element);
        let number = self.elements.iter().position(is_same).unwrap_or(self.elements.len());
        if number == self.elements.len() {
            self.elements.push(element);
        }
        *slot = self.first + number;
        indexes.is_empty()
    }

    /// Whether an index is arithmetic on ints that the statement does not change.
    fn is_fixed(&self, index: &Expr) -> bool {
        index.walk().all(|part| token(part).is_some())
            && index.variables().all(|(slot, _)| !self.changing.contains(&slot))
    }
}

/// What tells a part of an index from others with the same operands, if it is of a simple kind.
fn token(part: &Expr) -> Option<(&str, i64)> {
    let is_single = |index: &Index| matches!(index, Index::Single(_));
    match &part.kind {
        ExprKind::Int(n) => Some(("1", (*n).into())),
        ExprKind::Variable(slot) => Some(("$", *slot as i64)),
        ExprKind::Access(_, Access::Index(all)) if all.iter().all(is_single) => {
            Some(("[]", all.len() as i64))
        }
        ExprKind::Call(Callee::Builtin(builtin), arguments) if part.ty == Type::Int => {
            Some((&builtin.name, arguments.len() as i64))
        }
        _ => None,
    }
}

fn tokens(element: &Place) -> Vec<Option<(&str, i64)>> {
    element.indexes().flat_map(Expr::walk).map(token).collect()
}
