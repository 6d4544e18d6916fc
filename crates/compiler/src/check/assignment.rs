//! Assignments: plain, compound and unpacking.

use hmcc_parser::Span;
use hmcc_parser::ast::{self, Infix};
use rustc_hash::FxHashMap;

use super::expression::convert;
use super::indexing::project;
use super::scope::Binding;
use super::{Checked, Checker, Fault};
use crate::typed::{Access, Expr, ExprKind, Index, Pattern, Place, Slot, Statement, StatementKind};
use crate::types::Type;

impl Checker<'_> {
    pub(super) fn assignment(
        &mut self,
        target: &ast::Expr,
        operator: Option<Infix>,
        value: &ast::Expr,
        span: Span,
    ) -> Checked<StatementKind> {
        if let (ast::ExprKind::Tuple(fields), None) = (&target.kind, operator) {
            let (patterns, ty) = self.patterns(fields)?;
            self.require_disjoint(&patterns)?;
            let value = convert(self.expression(value)?, &ty, || "the left side".into())?;
            return Ok(StatementKind::Unpack(patterns, value));
        }
        let (mut place, ty) = self.place(target)?;
        let mut value = self.expression(value)?;
        let mut hoisted = Vec::new();
        if let Some(operator) = operator {
            hoisted = self.hoist_indices(&mut place);
            let current = self.read(&place, target)?;
            value = self.infix(current, operator, value, span)?;
        }
        let name = self.frame.variables[place.slot].name;
        let part = if place.path.is_empty() { "" } else { "this part of " };
        let value = convert(value, &ty, || format!("{part}`{name}`"))?;
        // A loop over one element gives a value of any size a name.
        Ok(hoisted.into_iter().rfold(StatementKind::Assign(place, value), |kind, (slot, index)| {
            let (ty, body) = (index.ty.clone().in_arrays(1), vec![Statement { kind, span }]);
            StatementKind::ForEach {
                slot,
                container: Expr { kind: ExprKind::Array(vec![index]), ty, span },
                body,
            }
        }))
    }

    /// Replaces each index that has an effect with a new variable, and returns their values.
    /// `count[categorical_rng(p)] += 1` mentions its place twice, but must draw once.
    fn hoist_indices(&mut self, place: &mut Place) -> Vec<(Slot, Expr)> {
        let mut hoisted = Vec::new();
        for index in place.path.iter_mut().flat_map(Access::indexes_mut) {
            if self.effectful_call(index).is_some() {
                let (ty, span) = (index.ty.clone(), index.span);
                let slot = self.add_slot("the index", span, ty.clone(), Binding::LoopVariable);
                let variable = Expr { kind: ExprKind::Variable(slot), ty, span };
                hoisted.push((slot, std::mem::replace(index, variable)));
            }
        }
        hoisted
    }

    /// The value in a place, which was `written` so.
    fn read(&mut self, place: &Place, written: &ast::Expr) -> Checked<Expr> {
        let mut value = self.expression(written)?;
        let mut part = &mut value;
        for access in place.path.iter().rev() {
            let ExprKind::Access(base, own) = &mut part.kind else {
                unreachable!("a place is a path")
            };
            *own = access.clone();
            part = base;
        }
        Ok(value)
    }

    fn place(&mut self, written: &ast::Expr) -> Checked<(Place, Type)> {
        let span = written.span;
        let (mut place, (access, ty)) = match &written.kind {
            ast::ExprKind::Variable(name) => {
                let slot = self.find(name, span)?;
                self.require_writable(slot, span)?;
                return Ok((
                    Place { slot, path: Vec::new(), span },
                    self.frame.variables[slot].ty.clone(),
                ));
            }
            ast::ExprKind::Index(base, indices) => {
                let (place, ty) = self.place(base)?;
                (place, self.index(&ty, indices, span)?)
            }
            ast::ExprKind::Projection(base, field) => {
                let (place, ty) = self.place(base)?;
                (place, project(&ty, *field, span)?)
            }
            _ => return Fault::NotAPlace.at(span),
        };
        if let Some(Access::Index(indices)) = place.path.last()
            && !indices.iter().all(|index| matches!(index, Index::Single(_)))
        {
            return Fault::NestedMultipleIndex.at(span);
        }
        place.path.push(access);
        Ok((Place { span, ..place }, ty))
    }

    fn require_writable(&self, slot: Slot, span: Span) -> Checked<()> {
        let variable = &self.frame.variables[slot];
        let name = || variable.name.to_owned();
        match variable.role {
            Binding::Argument => Fault::ReadOnly(name(), "a function's argument").at(span),
            Binding::LoopVariable => Fault::ReadOnly(name(), "a loop's variable").at(span),
            Binding::Declared if variable.block == self.block => Ok(()),
            Binding::Declared => {
                Fault::AssignToEarlierBlock { name: name(), block: variable.block }.at(span)
            }
        }
    }

    fn patterns(&mut self, fields: &[ast::Expr]) -> Checked<(Vec<Pattern>, Type)> {
        let typed = fields.iter().map(|field| match &field.kind {
            ast::ExprKind::Tuple(inner) => {
                self.patterns(inner).map(|(p, ty)| (Pattern::Tuple(p), ty))
            }
            _ => self.place(field).map(|(place, ty)| (Pattern::Place(place), ty)),
        });
        let (patterns, types) = typed.collect::<Checked<_>>()?;
        Ok((patterns, Type::Tuple(types)))
    }

    /// Refuses an unpacking whose result would plainly depend on the order of its assignments.
    fn require_disjoint(&self, patterns: &[Pattern]) -> Checked<()> {
        let places = Pattern::places(patterns);
        let refuse = |slot: Slot, span| {
            Fault::UnpackOverlap(self.frame.variables[slot].name.into()).at(span)
        };
        let mut written: FxHashMap<Slot, Vec<&Place>> = FxHashMap::default();
        for &place in &places {
            let earlier = written.entry(place.slot).or_default();
            if earlier
                .iter()
                .any(|other| other.path.iter().zip(&place.path).all(|(a, b)| same_access(a, b)))
            {
                return refuse(place.slot, place.span);
            }
            earlier.push(place);
        }
        let indices = places.iter().flat_map(|place| place.indexes());
        let clash = indices.flat_map(Expr::variables).find(|(slot, _)| written.contains_key(slot));
        clash.map_or(Ok(()), |(slot, span)| refuse(slot, span))
    }
}

/// Whether two accesses are sure to reach the same part.
fn same_access(a: &Access, b: &Access) -> bool {
    let same_index = |pair: (&Index, &Index)| match pair {
        (Index::Single(a), Index::Single(b)) => match (&a.kind, &b.kind) {
            (ExprKind::Int(a), ExprKind::Int(b)) => a == b,
            (ExprKind::Variable(a), ExprKind::Variable(b)) => a == b,
            _ => false,
        },
        (Index::Range(None, None), _) | (_, Index::Range(None, None)) => true,
        _ => false,
    };
    match (a, b) {
        (Access::Field(a), Access::Field(b)) => a == b,
        (Access::Index(a), Access::Index(b)) => a.iter().zip(b).all(same_index),
        _ => false,
    }
}
