//! The pass over statements and expressions.

use hmcc_parser::Span;

use super::{Known, Usage, Uses};
use crate::shape::{Constraint, Element, Structure};
use crate::typed::{
    Access, Callee, Declaration, Expr, ExprKind, Index, Slot, Statement, StatementKind, Typed,
};

/// How many calls of users' functions are followed.
const MOST_CALLS: usize = 10_000;

pub(super) fn program(usage: &mut Usage, typed: &Typed) {
    let mut walk = Walk::new(usage, Vec::new(), typed.names.len(), true);
    typed.data.iter().for_each(|declaration| walk.data(declaration));
    walk.block(&typed.transformed_data);
    typed.parameters.iter().for_each(|declaration| walk.declare(declaration));
    for block in [&typed.transformed_parameters, &typed.model, &typed.generated_quantities] {
        walk.block(block);
    }
    usage.globals = walk.frame;
    while let Some((function, arguments)) = usage.pending.pop() {
        let function = &typed.functions[function];
        Walk::new(usage, arguments, function.names.len(), false).block(&function.body);
    }
}

struct Walk<'a> {
    usage: &'a mut Usage,
    frame: Vec<Known>,
    /// A function's variables get no nodes of their own, so that recursion comes to an end.
    global: bool,
    /// Under an `if`, an assignment adds to what a variable may be.
    conditional: bool,
}

impl<'a> Walk<'a> {
    fn new(usage: &'a mut Usage, mut frame: Vec<Known>, slots: usize, global: bool) -> Self {
        frame.resize(slots, Known::default());
        Self { usage, frame, global, conditional: false }
    }

    fn data(&mut self, declaration: &Declaration) {
        let Declaration { slot, shape, .. } = declaration;
        self.declare(declaration);
        self.frame[*slot].is_data = true;
        if let Some(length) = self.frame[*slot].length {
            (self.usage.sized[length], self.frame[*slot].particular) = (true, true);
        } else if matches!(shape.element, Element::Int) {
            let node = self.usage.node(false);
            self.usage.codes.insert(*slot, (node, Uses::default()));
            self.frame[*slot].codes = vec![*slot];
            // `int<lower=0, upper=M>` is a count out of M, and names none of M things.
            let [lower, upper] = shape.bounds();
            if lower.and_then(Expr::literal).is_none_or(|lower| lower >= 1.0)
                && let Some(length) = upper.and_then(|upper| self.expression(upper).length)
            {
                self.usage.join(node, length, true);
            }
        }
    }

    fn declare(&mut self, declaration: &Declaration) {
        let Declaration { slot, shape, value, span, .. } = declaration;
        let mut known = Known::default();
        for size in shape.sizes() {
            let length = self.quantity(size).length;
            known.dims.push(length.or_else(|| self.global.then(|| self.usage.node(false))));
        }
        shape.bounds().into_iter().flatten().for_each(|bound| _ = self.quantity(bound));
        if let Constraint::Structure(Structure::Ordered | Structure::PositiveOrdered) =
            shape.constraint
        {
            self.usage.order(known.dims.last().copied().flatten(), *span);
        }
        if self.global && known.dims.is_empty() && matches!(shape.element, Element::Int) {
            known.length = Some(self.usage.node(false));
        }
        self.frame[*slot] = known;
        if let Some(value) = value {
            self.assign(*slot, &[], value);
        }
    }

    fn assign(&mut self, slot: Slot, path: &[Access], value: &Expr) {
        let known = self.expression(value);
        let variable = self.frame[slot].clone();
        let part = path.iter().fold(variable, |part, step| self.access(part, step, value.span));
        if known.sequence {
            self.usage.order(part.dims.into_iter().flatten(), value.span);
        }
        let variable = &mut self.frame[slot];
        if path.is_empty() && !self.conditional {
            (variable.codes, variable.particular) = (Vec::new(), false);
        }
        variable.include(&known);
        variable.counts = known.counts;
    }

    fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        use StatementKind::*;
        match &statement.kind {
            Declare(declaration) => self.declare(declaration),
            Assign(place, value) => self.assign(place.slot, &place.path, value),
            Tilde(tilde) => _ = self.call(tilde.density, &tilde.arguments, statement.span),
            Call(callee, arguments) => _ = self.call(*callee, arguments, statement.span),
            If(condition, then, otherwise) => {
                self.quantity(condition);
                let outer = std::mem::replace(&mut self.conditional, true);
                self.block(then);
                self.block(otherwise);
                self.conditional = outer;
            }
            While(condition, body) => {
                self.quantity(condition);
                self.block(body);
            }
            For { slot, first, last, body } => {
                self.quantity(first);
                let counts = self.quantity(last).length;
                if first.literal() != Some(1.0) {
                    self.usage.order(counts, first.span);
                }
                self.frame[*slot] = Known { counts, ..Known::default() };
                self.block(body);
            }
            ForEach { slot, container, body } => {
                let Known { codes, dims, .. } = self.expression(container);
                let dims = dims.into_iter().skip(1).collect();
                self.frame[*slot] = Known { codes, dims, ..Known::default() };
                self.block(body);
            }
            Block(body) => self.block(body),
            Print(_) | Reject(_) | FatalError(_) => {}
            _ => statement.expressions().into_iter().for_each(|value| _ = self.quantity(value)),
        }
    }

    fn quantity(&mut self, expr: &Expr) -> Known {
        let known = self.expression(expr);
        self.usage.quantity(&known, expr.span);
        known
    }

    fn expression(&mut self, expr: &Expr) -> Known {
        let mut known = match &expr.kind {
            ExprKind::Variable(slot) => return self.frame[*slot].clone(),
            ExprKind::Call(callee, arguments) => self.call(*callee, arguments, expr.span),
            ExprKind::Access(base, access) => {
                let base = self.expression(base);
                self.access(base, access, expr.span)
            }
            ExprKind::Conditional(parts) => {
                self.quantity(&parts[0]);
                let mut either = self.expression(&parts[1]);
                either.include(&self.expression(&parts[2]));
                Known { length: None, ..either }
            }
            kind => {
                let mut sequence = matches!(kind, ExprKind::Array(_) | ExprKind::Row(_));
                expr.children().into_iter().for_each(|one| sequence |= self.quantity(one).sequence);
                Known { particular: true, sequence, ..Known::default() }
            }
        };
        known.sequence &= !expr.ty.is_scalar();
        known
    }

    fn access(&mut self, base: Known, access: &Access, span: Span) -> Known {
        let Access::Index(indexes) = access else { return Known::default() };
        let mut dims = Vec::new();
        for (at, index) in indexes.iter().enumerate() {
            let dimension = base.dims.get(at).copied().flatten();
            let alike = match index {
                Index::Single(expr) | Index::Many(expr) => {
                    let known = self.expression(expr);
                    let nodes = self.usage.mark(&known, |uses| uses.index = true);
                    self.usage.pick(nodes, &base, at, span);
                    if matches!(index, Index::Many(_)) {
                        dims.push(known.dims.first().copied().flatten());
                    }
                    !known.particular
                }
                Index::Range(from, to) => {
                    let last = to.as_ref().map(|to| self.quantity(to).length);
                    from.iter().for_each(|from| _ = self.quantity(from));
                    let whole = from.as_ref().is_none_or(|from| from.literal() == Some(1.0))
                        && last.is_none_or(|last| last == dimension);
                    dims.push(dimension.filter(|_| whole));
                    whole
                }
            };
            self.usage.order(dimension.filter(|_| !alike), span);
        }
        dims.extend(base.dims.iter().skip(indexes.len()));
        Known { dims, ..base }
    }

    fn call(&mut self, callee: Callee, arguments: &[Expr], span: Span) -> Known {
        let mut all: Vec<Known> = arguments.iter().map(|one| self.expression(one)).collect();
        let name = match callee {
            Callee::User(function) => return self.follow(function, all, span),
            Callee::Builtin(builtin) => builtin.name.as_str(),
        };
        let mut result = Known { sequence: all.iter().any(|one| one.sequence), ..Known::default() };
        let mut numeric = &all[..];
        match name {
            "size" | "num_elements" | "dims" | "max" | "min" if all.len() == 1 => numeric = &[],
            "append_array" => numeric.split_off(..2).into_iter().flatten().for_each(|part| {
                result.include(part);
            }),
            "logical_eq" | "logical_neq" if !all.iter().any(|side| side.particular) => {
                let sides = all.iter().flat_map(|side| self.usage.mark(side, |_| {}));
                let sides: Vec<_> = sides.collect();
                sides.windows(2).for_each(|pair| self.usage.join(pair[0], pair[1], false));
                numeric = &[];
            }
            "reduce_sum" | "reduce_sum_static" => {
                if let ExprKind::Function(function) = arguments[0].kind {
                    all.splice(2..3, [Known::default(), Known::default()]);
                    return self.follow(function, all.split_off(1), span);
                }
            }
            "cumulative_sum" | "head" | "tail" | "segment" | "reverse" => {
                self.usage.order(all[0].dims.first().copied().flatten(), span);
                result.sequence = true;
            }
            _ if name.starts_with("linspaced_") => result.sequence = true,
            _ if name.starts_with("categorical") && name.ends_with("_lpmf") => {
                let nodes = self.usage.mark(&all[0], |uses| uses.category = true);
                self.usage.pick(nodes, &all[1 + usize::from(name.contains("glm"))], 0, span);
                numeric = &all[1..];
            }
            _ if name.starts_with("ordered_") && name.ends_with("_lpmf") => {
                self.usage.mark(&all[0], |uses| uses.category = true);
            }
            _ => result.particular = !name.ends_with("_rng"),
        }
        numeric.iter().for_each(|known| self.usage.quantity(known, span));
        result
    }

    fn follow(&mut self, function: usize, arguments: Vec<Known>, span: Span) -> Known {
        if self.usage.seen.len() == MOST_CALLS {
            arguments.iter().for_each(|known| self.usage.quantity(known, span));
        } else if self.usage.seen.insert((function, arguments.clone())) {
            self.usage.pending.push((function, arguments));
        }
        Known::default()
    }
}
