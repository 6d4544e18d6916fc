//! Ways through a typed program that need no recursion.

use hmcc_parser::Span;

use super::{
    Access, Callee, Declaration, Expr, ExprKind, Index, Pattern, Place, Printed, Slot, Statement,
    StatementKind,
};
use crate::shape::{Element, Shape};

/// The variables that a block declares at its top level.
pub fn declarations(block: &[Statement]) -> impl Iterator<Item = &Declaration> {
    block.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Declare(declaration) => Some(&**declaration),
        _ => None,
    })
}

impl Expr {
    /// The expressions directly inside this one.
    pub fn children(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Int(_) | Real(_) | Variable(_) | Function(_) | Target => Vec::new(),
            Promote(operand) => vec![operand],
            Call(_, items) | Array(items) | Row(items) | Tuple(items) => items.iter().collect(),
            And(left, right) | Or(left, right) => vec![left, right],
            Conditional(parts) => parts.iter().collect(),
            Access(base, access) => [&**base].into_iter().chain(access.indexes()).collect(),
        }
    }

    /// This expression and all those inside it, each before its operands.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.children().into_iter().rev());
            Some(next)
        })
    }

    /// The value of a number that is written out, with its sign.
    pub fn literal(&self) -> Option<f64> {
        let (mut part, mut sign) = (self, 1.0);
        loop {
            match &part.kind {
                ExprKind::Int(n) => return Some(sign * f64::from(*n)),
                ExprKind::Real(x) => return Some(sign * x),
                ExprKind::Promote(inner) => part = inner,
                ExprKind::Call(Callee::Builtin(entry), operands) if entry.name == "minus" => {
                    (part, sign) = (&operands[0], -sign);
                }
                _ => return None,
            }
        }
    }

    /// The variable that this expression is, or is a part of.
    pub fn base_variable(&self) -> Option<Slot> {
        let mut part = self;
        while let ExprKind::Access(base, _) = &part.kind {
            part = base;
        }
        if let ExprKind::Variable(slot) = part.kind { Some(slot) } else { None }
    }

    /// The variables that the expression reads, with the place of each mention.
    pub fn variables(&self) -> impl Iterator<Item = (Slot, Span)> {
        self.walk().filter_map(|part| match part.kind {
            ExprKind::Variable(slot) => Some((slot, part.span)),
            _ => None,
        })
    }
}

impl Access {
    /// The expressions between the brackets.
    pub fn indexes(&self) -> impl Iterator<Item = &Expr> {
        let indices = if let Access::Index(indices) = self { &indices[..] } else { &[] };
        let ends = indices.iter().flat_map(|index| match index {
            Index::Single(value) | Index::Many(value) => [Some(value), None],
            Index::Range(from, to) => [from.as_ref(), to.as_ref()],
        });
        ends.flatten()
    }

    /// The same, to be changed.
    pub fn indexes_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let indices = if let Access::Index(indices) = self { &mut indices[..] } else { &mut [] };
        let ends = indices.iter_mut().flat_map(|index| match index {
            Index::Single(value) | Index::Many(value) => [Some(value), None],
            Index::Range(from, to) => [from.as_mut(), to.as_mut()],
        });
        ends.flatten()
    }
}

impl Pattern {
    /// The places that these patterns assign to, in order.
    pub fn places(patterns: &[Pattern]) -> Vec<&Place> {
        let places = patterns.iter().flat_map(|pattern| match pattern {
            Pattern::Place(place) => vec![place],
            Pattern::Tuple(inner) => Self::places(inner),
        });
        places.collect()
    }
}

impl Statement {
    /// These statements and all those inside them, in the program's order.
    pub fn walk(block: &[Statement]) -> impl Iterator<Item = &Statement> {
        let mut pending: Vec<_> = block.iter().rev().collect();
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(next.bodies().into_iter().flatten().rev());
            Some(next)
        })
    }

    /// Each `break` and `continue` that belongs to a loop around this block, in the program's order.
    pub fn jumps(block: &[Statement]) -> impl Iterator<Item = &Statement> {
        let mut pending: Vec<_> = block.iter().rev().collect();
        std::iter::from_fn(move || {
            loop {
                let next = pending.pop()?;
                match next.kind {
                    StatementKind::Break | StatementKind::Continue => return Some(next),
                    StatementKind::If(..) | StatementKind::Block(_) => {
                        pending.extend(next.bodies().into_iter().flatten().rev())
                    }
                    _ => {}
                }
            }
        })
    }

    /// The first `break` that ends a loop with this body.
    pub fn first_break(body: &[Statement]) -> Option<&Statement> {
        Self::jumps(body).find(|jump| matches!(jump.kind, StatementKind::Break))
    }

    /// Whether a block has a `return`, however deeply it is nested.
    pub fn any_returns(block: &[Statement]) -> bool {
        Self::walk(block).any(|one| matches!(one.kind, StatementKind::Return(_)))
    }

    /// Whether a loop with this body may end before its last pass.
    pub fn may_end_loop(body: &[Statement]) -> bool {
        Self::first_break(body).is_some() || Self::any_returns(body)
    }

    /// The lists of statements directly inside this one.
    pub fn bodies(&self) -> Vec<&[Statement]> {
        use StatementKind::*;
        match &self.kind {
            If(_, then, otherwise) => vec![then, otherwise],
            While(_, body) | For { body, .. } | ForEach { body, .. } | Block(body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// The statement's own expressions, without those of the statements inside it.
    pub fn expressions(&self) -> Vec<&Expr> {
        use StatementKind::*;
        match &self.kind {
            Declare(declared) => {
                declared.shape.expressions().into_iter().chain(&declared.value).collect()
            }
            Assign(place, value) => place.indexes().chain([value]).collect(),
            Unpack(patterns, value) => Pattern::places(patterns)
                .into_iter()
                .flat_map(Place::indexes)
                .chain([value])
                .collect(),
            Target(value) | Jacobian(value) | If(value, ..) | While(value, _) => vec![value],
            Tilde(tilde) => {
                let bounds = tilde.truncation.iter().flat_map(|t| t.lower.iter().chain(&t.upper));
                tilde.arguments.iter().chain(bounds).collect()
            }
            Call(_, arguments) => arguments.iter().collect(),
            For { first, last, .. } => vec![first, last],
            ForEach { container, .. } => vec![container],
            Return(value) => value.iter().collect(),
            Print(pieces) | Reject(pieces) | FatalError(pieces) => pieces
                .iter()
                .filter_map(
                    |piece| if let Printed::Value(value) = piece { Some(value) } else { None },
                )
                .collect(),
            Block(_) | Break | Continue => Vec::new(),
        }
    }

    /// The statement's own calls with their arguments, that of a `~` included.
    pub fn calls(&self) -> impl Iterator<Item = (&Callee, &[Expr])> {
        let own = match &self.kind {
            StatementKind::Tilde(tilde) => Some((&tilde.density, &tilde.arguments[..])),
            StatementKind::Call(callee, arguments) => Some((callee, &arguments[..])),
            _ => None,
        };
        let parts = self.expressions().into_iter().flat_map(Expr::walk);
        own.into_iter().chain(parts.filter_map(|part| match &part.kind {
            ExprKind::Call(callee, arguments) => Some((callee, &arguments[..])),
            _ => None,
        }))
    }

    /// The variables that the statement itself stores into, wholly or in part, each with the
    /// expression that its value comes from. A loop's counter has none, and is left out.
    pub fn assignments(&self) -> Vec<(Slot, &Expr)> {
        use StatementKind::*;
        match &self.kind {
            Declare(declared) => {
                declared.value.iter().map(|value| (declared.slot, value)).collect()
            }
            Assign(place, value) => vec![(place.slot, value)],
            ForEach { slot, container, .. } => vec![(*slot, container)],
            Unpack(patterns, value) => {
                Pattern::places(patterns).iter().map(|place| (place.slot, value)).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Place {
    /// The expressions in all of its brackets.
    pub fn indexes(&self) -> impl Iterator<Item = &Expr> {
        self.path.iter().flat_map(Access::indexes)
    }
}

impl Shape<Expr, Expr> {
    /// Its sizes and bounds, and those of its fields.
    pub fn expressions(&self) -> Vec<&Expr> {
        let mut all = self.sizes();
        if let Element::Tuple(fields) = &self.element {
            all.extend(fields.iter().flat_map(Shape::expressions));
        }
        all.extend(self.constraint.operands());
        all
    }
}
