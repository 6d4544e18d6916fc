//! Gives each variable and expression its axes, and records the constraints between them.

use std::rc::Rc;

use hmcc_parser::Span;
use rustc_hash::FxHashSet;

use super::Inferred;
use super::loops::{Loop, Scope};
use super::solve::{AxisId, Constraints, Length, Link};
use crate::flow::stores;
use crate::shape::{Constraint, Element, Structure};
use crate::trace::with_stack;
use crate::typed::{
    Access, Callee, Declaration, Expr, ExprKind, Index, Pattern, Place, Slot, Statement,
    StatementKind, Typed, declarations,
};
use crate::types::Type;

/// A user's function is read again at each call, since each may pass other axes. Once this many
/// statements and expressions have been read, or in a recursion, a call orders all its axes.
const MAX_STEPS: usize = 1_000_000;

/// The constraints of a program, and the types of its blocks' variables.
pub(super) fn program(typed: &Typed) -> (Constraints<'_>, Vec<Inferred>) {
    let blocks = typed.blocks();
    let lasting =
        [&typed.transformed_data, &typed.transformed_parameters, &typed.generated_quantities];
    let lasting = lasting.into_iter().flat_map(|block| declarations(block)).map(|one| one.slot);
    let scope = Scope { blocks: blocks.to_vec(), lasting: lasting.collect() };
    let mut inference = Inference {
        typed,
        constraints: Constraints::default(),
        frame: Frame::new(scope, Vec::new(), typed.names.len()),
        calls: Vec::new(),
        steps: 0,
    };
    typed.data.iter().for_each(|declared| inference.data(declared));
    inference.block(&typed.transformed_data);
    typed.parameters.iter().for_each(|declared| inference.declare(declared));
    blocks[1..].iter().for_each(|block| inference.block(block));
    (inference.constraints, inference.frame.variables)
}

pub(super) struct Inference<'p> {
    typed: &'p Typed,
    pub constraints: Constraints<'p>,
    frame: Frame<'p>,
    /// The users' functions that are being read.
    calls: Vec<usize>,
    steps: usize,
}

/// The variables of the blocks, or of one call of a function.
struct Frame<'p> {
    scope: Rc<Scope<'p>>,
    variables: Vec<Inferred>,
    /// The variables that are assigned after their declaration.
    mutable: FxHashSet<Slot>,
    returned: Option<Inferred>,
}

impl<'p> Frame<'p> {
    fn new(scope: Scope<'p>, mut variables: Vec<Inferred>, slots: usize) -> Self {
        variables.resize(slots, Inferred::default());
        let statements = scope.blocks.iter().flat_map(|block| Statement::walk(block));
        let later = statements.filter(|one| !matches!(one.kind, StatementKind::Declare(_)));
        let mutable = later.flat_map(stores).collect();
        Self { scope: Rc::new(scope), variables, mutable, returned: None }
    }
}

impl<'p> Inference<'p> {
    fn data(&mut self, declared: &'p Declaration) {
        let Declaration { slot, shape, span, .. } = declared;
        let mut variable = Inferred { dims: self.dims(declared), ..Inferred::default() };
        if matches!(shape.element, Element::Int) && variable.dims.is_empty() {
            variable.length = Some(self.constraints.axis(Length::Data));
        } else if matches!(shape.element, Element::Int) {
            let axis = self.constraints.axis(Length::Unknown);
            variable.labels = Some(self.constraints.labels_of(axis, true));
            // `int<lower=0, upper=M>` is a count out of M, and not one of M labels.
            let [lower, upper] = shape.bounds();
            if lower.and_then(Expr::literal).is_none_or(|lower| lower >= 1.0)
                && let Some(length) = upper.and_then(|upper| self.expression(upper).length)
            {
                self.constraints.link(Link::Same, axis, length, *span);
            }
        }
        self.frame.variables[*slot] = variable;
    }

    fn declare(&mut self, declared: &'p Declaration) {
        let Declaration { slot, shape, value, .. } = declared;
        let mut variable = Inferred { dims: self.dims(declared), ..Inferred::default() };
        let is_int = matches!(shape.element, Element::Int);
        if let Some(value) = value.as_ref().filter(|_| is_int && variable.dims.is_empty())
            && !self.frame.mutable.contains(slot)
        {
            self.frame.variables[*slot] = self.constant(value);
            return;
        }
        if is_int {
            let axis = self.constraints.axis(Length::Unknown);
            variable.labels = Some(self.constraints.labels_of(axis, false));
        }
        value.iter().for_each(|value| self.assign(&variable, value));
        self.frame.variables[*slot] = variable;
    }

    /// The axes that a declaration's sizes give, with what its constraint asks of them.
    fn dims(&mut self, declared: &'p Declaration) -> Vec<AxisId> {
        let Declaration { shape, span, .. } = declared;
        let dims: Vec<AxisId> = shape.sizes().into_iter().map(|size| self.length(size)).collect();
        for bound in shape.constraint.operands() {
            let own = self.number(bound).dims;
            self.link_all(Link::Conform, &own, &dims[dims.len() - own.len()..], bound.span);
        }
        if let Element::Tuple(_) = shape.element {
            shape.expressions().into_iter().for_each(|inner| self.arbitrary_use(inner));
        }
        if let Constraint::Structure(structure) = shape.constraint {
            use Structure::*;
            let own = &dims[shape.dims.len()..];
            match structure {
                Simplex | UnitVector | SumToZero | RowStochastic | ColumnStochastic => {}
                CorrMatrix | CovMatrix => self.link_all(Link::Conform, own, &own[1..], *span),
                _ => own.iter().for_each(|&axis| self.constraints.order(axis, *span)),
            }
        }
        dims
    }

    fn assign(&mut self, place: &Inferred, value: &'p Expr) {
        let stored = self.expression(value);
        self.link_all(Link::Conform, &place.dims, &stored.dims, value.span);
        match place.labels {
            Some(labels) => self.constraints.store(labels, stored.labels, value.span),
            None => self.constraints.use_as_number(stored.labels, value.span),
        }
    }

    fn place(&mut self, place: &'p Place) -> Inferred {
        let mut part = self.frame.variables[place.slot].clone();
        for access in &place.path {
            let Access::Index(indexes) = access else { return Inferred::default() };
            part = self.index(part, indexes, false, place.span);
        }
        // If an array of indexes repeats one, the last value wins.
        for index in place.indexes().filter(|index| !index.ty.is_scalar()) {
            let dims = self.expression(index).dims;
            dims.into_iter().for_each(|axis| self.constraints.order(axis, index.span));
        }
        part
    }

    fn block(&mut self, block: &'p [Statement]) {
        with_stack(|| block.iter().for_each(|statement| self.statement(statement)));
    }

    fn statement(&mut self, statement: &'p Statement) {
        use StatementKind::*;
        let span = statement.span;
        self.steps += 1;
        match &statement.kind {
            Declare(declared) => self.declare(declared),
            Assign(place, value) if place.path.iter().all(|a| matches!(a, Access::Index(_))) => {
                let place = self.place(place);
                self.assign(&place, value);
            }
            // The fields of tuples are not followed.
            Assign(..) => statement.expressions().into_iter().for_each(|e| self.arbitrary_use(e)),
            Unpack(patterns, value) => {
                self.arbitrary_use(value);
                for place in Pattern::places(patterns) {
                    let part = self.place(place);
                    self.depends_on_order(&part, span);
                }
            }
            Target(value) | Jacobian(value) => _ = self.number(value),
            Tilde(tilde) => {
                self.call(tilde.density, &tilde.arguments, &Type::Real, span);
                if tilde.truncation.is_some() {
                    let parts = statement.expressions();
                    let all: Vec<_> = parts.into_iter().map(|part| self.number(part)).collect();
                    self.elementwise(&all, span);
                }
            }
            Call(callee, arguments) => _ = self.call(*callee, arguments, &Type::Real, span),
            If(condition, yes, no) => {
                self.number(condition);
                [yes, no].into_iter().for_each(|side| self.block(side));
            }
            While(condition, body) => {
                self.number(condition);
                self.block(body);
            }
            For { slot, first, last, body } => {
                self.number(first);
                let axis = self.length(last);
                let whole = (first.literal() == Some(1.0)).then_some(axis);
                let labels = whole.map(|axis| self.constraints.labels_of(axis, false));
                self.frame.variables[*slot] = Inferred { labels, ..Inferred::default() };
                self.repeat(whole, Some(*slot), body);
            }
            ForEach { slot, container, body } => {
                let mut element = self.expression(container);
                let visited = if container.ty == Type::Matrix { 2 } else { 1 };
                let axes: Vec<AxisId> = element.dims.drain(..visited).collect();
                self.frame.variables[*slot] = element;
                self.repeat(axes, None, body);
            }
            Block(body) => self.block(body),
            Return(Some(value)) => {
                let value = self.expression(value);
                self.frame.returned = Some(match self.frame.returned.take() {
                    Some(other) => self.either(other, value, span),
                    None => value,
                });
            }
            Return(None) | Break | Continue | Print(_) | Reject(_) | FatalError(_) => {}
        }
    }

    /// Reads the body of a loop over these axes.
    fn repeat(
        &mut self,
        axes: impl IntoIterator<Item = AxisId>,
        counter: Option<Slot>,
        body: &'p [Statement],
    ) {
        for axis in axes {
            let scope = self.frame.scope.clone();
            self.constraints.loops.push((axis, Loop { scope, counter, body }));
        }
        self.block(body);
    }

    pub fn expression(&mut self, expr: &'p Expr) -> Inferred {
        self.steps += 1;
        with_stack(|| match &expr.kind {
            ExprKind::Variable(slot) => self.frame.variables[*slot].clone(),
            ExprKind::Function(_) => Inferred::default(),
            ExprKind::Promote(inner) => self.number(inner),
            ExprKind::Call(callee, arguments) => self.call(*callee, arguments, &expr.ty, expr.span),
            ExprKind::Access(base, Access::Index(indexes)) => {
                let of_data = self.is_data(base);
                let base = self.expression(base);
                self.index(base, indexes, of_data, expr.span)
            }
            ExprKind::Conditional(parts) => {
                self.number(&parts[0]);
                let [yes, no] = [&parts[1], &parts[2]].map(|side| self.expression(side));
                self.either(yes, no, expr.span)
            }
            ExprKind::Array(items) | ExprKind::Row(items) => {
                let items: Vec<_> = items.iter().map(|item| self.number(item)).collect();
                let mut dims = self.elementwise(&items, expr.span);
                dims.insert(0, self.constraints.ordered_axis(expr.span));
                Inferred { dims, ..Inferred::default() }
            }
            _ => {
                expr.children().into_iter().for_each(|child| self.arbitrary_use(child));
                self.arbitrary_value(&expr.ty, expr.span)
            }
        })
    }

    pub fn is_data(&self, expr: &Expr) -> bool {
        let is_declared = |slot| self.typed.data.binary_search_by_key(slot, |one| one.slot).is_ok();
        self.calls.is_empty() && matches!(&expr.kind, ExprKind::Variable(slot) if is_declared(slot))
    }

    /// Reads an expression whose ints are used as numbers.
    fn number(&mut self, expr: &'p Expr) -> Inferred {
        let value = self.expression(expr);
        self.constraints.use_as_number(value.labels, expr.span);
        Inferred { labels: None, ..value }
    }

    /// Reads an expression that gets a name and never changes, so that an int gives one length.
    fn constant(&mut self, expr: &'p Expr) -> Inferred {
        let mut value = self.expression(expr);
        if expr.ty == Type::Int {
            value.length = Some(self.length_of(&value, expr));
        }
        value
    }

    /// The axis of which an int is the length.
    fn length(&mut self, expr: &'p Expr) -> AxisId {
        let value = self.number(expr);
        self.length_of(&value, expr)
    }

    pub fn length_of(&mut self, value: &Inferred, expr: &Expr) -> AxisId {
        let length = expr.literal().map_or(Length::Computed, |n| Length::Literal(n as i32));
        value.length.unwrap_or_else(|| self.constraints.axis(length))
    }

    fn index(&mut self, base: Inferred, all: &'p [Index], of_data: bool, span: Span) -> Inferred {
        let mut dims = Vec::new();
        for (index, &axis) in all.iter().zip(&base.dims) {
            match index {
                Index::Single(expr) | Index::Many(expr) => {
                    let index = self.expression(expr);
                    self.select(&index, axis, of_data, span);
                    index
                        .labels
                        .iter()
                        .for_each(|&id| self.constraints.labels(id).uses.index = true);
                    dims.extend(index.dims);
                }
                Index::Range(from, to) => {
                    from.iter().for_each(|from| _ = self.number(from));
                    let last = to.as_ref().map_or(axis, |to| self.length(to));
                    if from.as_ref().is_none_or(|from| from.literal() == Some(1.0)) {
                        let counter = Some(self.constraints.labels_of(last, false));
                        let counter = Inferred { labels: counter, ..Inferred::default() };
                        self.select(&counter, axis, false, span);
                        dims.push(last);
                    } else {
                        self.constraints.order(axis, span);
                        dims.push(self.constraints.ordered_axis(span));
                    }
                }
            }
        }
        dims.extend(base.dims.iter().skip(all.len()));
        Inferred { dims, labels: base.labels, length: None }
    }

    /// Records that the ints of `index` choose elements along `axis`.
    pub fn select(&mut self, index: &Inferred, axis: AxisId, of_data: bool, span: Span) {
        let Some(labels) = index.labels else { return self.constraints.order(axis, span) };
        let own = self.constraints.labels(labels).axis;
        self.constraints.link(Link::Index { labels, of_data }, own, axis, span);
    }

    /// A value that is one of these two.
    pub fn either(&mut self, a: Inferred, b: Inferred, span: Span) -> Inferred {
        self.link_all(Link::Same, &a.dims, &b.dims, span);
        let labels = a.labels.or(b.labels).map(|_| {
            let axis = self.constraints.axis(Length::Unknown);
            let labels = self.constraints.labels_of(axis, false);
            [&a, &b].iter().for_each(|side| self.constraints.store(labels, side.labels, span));
            labels
        });
        Inferred { dims: a.dims, labels, length: None }
    }

    /// The dimensions of a result whose operands are scalars or have equal sizes.
    pub fn elementwise(&mut self, operands: &[Inferred], span: Span) -> Vec<AxisId> {
        let dims = operands.iter().map(|one| &one.dims).find(|dims| !dims.is_empty());
        let dims = dims.cloned().unwrap_or_default();
        operands.iter().for_each(|one| self.link_all(Link::Conform, &dims, &one.dims, span));
        dims
    }

    fn link_all(&mut self, link: Link, left: &[AxisId], right: &[AxisId], span: Span) {
        left.iter().zip(right).for_each(|(&a, &b)| self.constraints.link(link, a, b, span));
    }

    fn call(&mut self, callee: Callee, arguments: &'p [Expr], ty: &Type, span: Span) -> Inferred {
        match callee {
            Callee::Builtin(builtin) => self.builtin(builtin, arguments, ty, span),
            Callee::User(function) => {
                let values = arguments.iter().map(|one| self.constant(one)).collect();
                self.function(function, values, ty, span)
            }
        }
    }

    pub fn function(
        &mut self,
        at: usize,
        values: Vec<Inferred>,
        ty: &Type,
        span: Span,
    ) -> Inferred {
        if self.calls.contains(&at) || self.steps > MAX_STEPS {
            values.iter().for_each(|value| self.depends_on_order(value, span));
            return self.arbitrary_value(ty, span);
        }
        let function = &self.typed.functions[at];
        let scope = Scope { blocks: vec![&function.body], lasting: FxHashSet::default() };
        let frame = Frame::new(scope, values, function.names.len());
        let caller = std::mem::replace(&mut self.frame, frame);
        self.calls.push(at);
        self.block(&function.body);
        self.calls.pop();
        let returned = std::mem::replace(&mut self.frame, caller).returned;
        returned.unwrap_or_else(|| self.arbitrary_value(ty, span))
    }

    fn arbitrary_use(&mut self, expr: &'p Expr) {
        let value = self.expression(expr);
        self.depends_on_order(&value, expr.span);
    }

    /// Records a use of which nothing is known.
    pub fn depends_on_order(&mut self, value: &Inferred, span: Span) {
        self.constraints.use_as_number(value.labels, span);
        value.dims.iter().for_each(|&axis| self.constraints.order(axis, span));
    }

    /// A value of which nothing is known.
    pub fn arbitrary_value(&mut self, ty: &Type, span: Span) -> Inferred {
        let dims = (0..ty.rank()).map(|_| self.constraints.ordered_axis(span)).collect();
        Inferred { dims, ..Inferred::default() }
    }
}
