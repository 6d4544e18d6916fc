//! Declarations: their types, sizes and constraints.

use hmcc_parser::Span;
use hmcc_parser::ast::{self, BlockKind, BoundKind, SizedType, TypeName, UnsizedType};

use super::expression::{convert, promote, wrong_type};
use super::fault::a;
use super::scope::{Binding, Variable};
use super::{Checked, Checker, Fault};
use crate::shape::{Constraint, Element, Shape, Structure};
use crate::typed::{Declaration, Expr, Place, Statement, StatementKind};
use crate::types::Type;

fn basic_type(name: TypeName) -> Type {
    match name.unconstrained() {
        TypeName::Int => Type::Int,
        TypeName::Real => Type::Real,
        TypeName::Vector => Type::Vector,
        TypeName::RowVector => Type::RowVector,
        _ => Type::Matrix,
    }
}

pub fn unsized_type(written: &UnsizedType) -> Type {
    match written {
        UnsizedType::Basic(name) => basic_type(*name),
        UnsizedType::Array(dimensions, element) => unsized_type(element).in_arrays(*dimensions),
        UnsizedType::Tuple(fields) => Type::Tuple(fields.iter().map(unsized_type).collect()),
    }
}

fn sized_type(written: &SizedType) -> Type {
    match written {
        SizedType::Basic { name, .. } => basic_type(*name),
        SizedType::Array(sizes, element) => sized_type(element).in_arrays(sizes.len()),
        SizedType::Tuple(fields) => Type::Tuple(fields.iter().map(sized_type).collect()),
    }
}

fn structure(name: TypeName) -> Option<Structure> {
    use TypeName::*;
    Some(match name {
        Int | Real | Vector | RowVector | Matrix => return None,
        Simplex => Structure::Simplex,
        UnitVector => Structure::UnitVector,
        Ordered => Structure::Ordered,
        PositiveOrdered => Structure::PositiveOrdered,
        SumToZeroVector | SumToZeroMatrix => Structure::SumToZero,
        CholeskyFactorCorr => Structure::CholeskyFactorCorr,
        CholeskyFactorCov => Structure::CholeskyFactorCov,
        CorrMatrix => Structure::CorrMatrix,
        CovMatrix => Structure::CovMatrix,
        ColumnStochasticMatrix => Structure::ColumnStochastic,
        RowStochasticMatrix => Structure::RowStochastic,
    })
}

impl<'a> Checker<'a> {
    /// Adds a statement for each variable. A faulty one is declared all the same, so that its uses
    /// are not faults too.
    pub(super) fn declaration(
        &mut self,
        written: &SizedType,
        variables: &'a [(ast::Name, Option<ast::Expr>)],
        span: Span,
        statements: &mut Vec<Statement>,
    ) {
        let ty = sized_type(written);
        let shape = self.shape(written, 0);
        let shape =
            shape.and_then(|shape| self.require_summable(&ty, &shape, span).map(|()| shape));
        let shape = self.recover(shape);
        let sizes = shape.iter().flat_map(|shape| shape.expressions()).flat_map(Expr::walk);
        let parts = ty.parts() + sizes.map(|size| size.ty.parts()).sum::<usize>();
        for (name, value) in variables {
            let copied = self.copy(parts, name.span);
            self.recover(copied);
            if self.has_given_up() {
                return;
            }
            let slot = self.declare(name, ty.clone(), Binding::Declared);
            let value = value.as_ref().and_then(|value| {
                let value = self
                    .expression(value)
                    .and_then(|v| convert(v, &ty, || format!("`{}`", name.text)));
                self.recover(value)
            });
            let Some(shape) = shape.clone() else { continue };
            // In `vector[N] x = rep_vector(0, rows(x));` the variable must exist before its value.
            let (value, later) = match value {
                Some(value) if value.variables().any(|(read, _)| read == slot) => {
                    (None, Some(value))
                }
                value => (value, None),
            };
            let declaration = Declaration { name: name.text.clone(), slot, shape, value, span };
            statements
                .push(Statement { kind: StatementKind::Declare(Box::new(declaration)), span });
            statements.extend(later.map(|value| {
                let place = Place { slot, path: Vec::new(), span: name.span };
                Statement { kind: StatementKind::Assign(place, value), span }
            }));
        }
    }

    /// Refuses the ints among the parameters that cannot be summed out.
    fn require_summable(&self, ty: &Type, shape: &Shape<Expr, Expr>, span: Span) -> Checked<()> {
        let is_int =
            |one: &Variable| one.block == BlockKind::Parameters && one.ty.holds(&Type::Int);
        match self.block {
            _ if !self.frame.at_top_level() => Ok(()),
            BlockKind::Parameters if !ty.holds(&Type::Int) => {
                let mut read = shape.expressions().into_iter().flat_map(Expr::variables);
                let int = read.find(|&(slot, _)| is_int(&self.frame.variables[slot]));
                int.map_or(Ok(()), |(_, span)| Fault::BoundOnInt.at(span))
            }
            BlockKind::Parameters if *ty.element().0 != Type::Int => Fault::IntInTuple.at(span),
            BlockKind::Parameters if !shape.is_bounded() => Fault::UnboundedInt.at(span),
            BlockKind::TransformedParameters
                if ty.holds(&Type::Int) && !self.frame.variables.iter().any(is_int) =>
            {
                Fault::TransformedInt.at(span)
            }
            _ => Ok(()),
        }
    }

    /// `dimensions` is the number of array dimensions directly around the type.
    fn shape(&mut self, written: &SizedType, dimensions: usize) -> Checked<Shape<Expr, Expr>> {
        let (element, constraint) = match written {
            SizedType::Array(sizes, element) => {
                let dims = self.sizes(sizes)?;
                return Ok(Shape { dims, ..self.shape(element, sizes.len())? });
            }
            SizedType::Tuple(fields) => {
                let fields = fields.iter().map(|field| self.shape(field, 0));
                (Element::Tuple(fields.collect::<Checked<_>>()?), Constraint::None)
            }
            SizedType::Basic { name, span, sizes, bounds } => {
                if !self.frame.at_top_level() && (structure(*name).is_some() || !bounds.is_empty())
                {
                    return Fault::ConstrainedLocal(name.unconstrained().spelling()).at(*span);
                }
                let constraint = match structure(*name) {
                    Some(structure) => Constraint::Structure(structure),
                    None => self.bounds(bounds, &basic_type(*name), dimensions)?,
                };
                (self.element(*name, sizes)?, constraint)
            }
        };
        Ok(Shape { dims: Vec::new(), element, constraint })
    }

    fn element(&mut self, name: TypeName, sizes: &[ast::Expr]) -> Checked<Element<Expr, Expr>> {
        let sizes = self.sizes(sizes)?;
        Ok(match basic_type(name) {
            Type::Int => Element::Int,
            Type::Real => Element::Real,
            Type::Vector => Element::Vector(sizes[0].clone()),
            Type::RowVector => Element::RowVector(sizes[0].clone()),
            _ => Element::Matrix(sizes[0].clone(), sizes[sizes.len() - 1].clone()),
        })
    }

    fn sizes(&mut self, sizes: &[ast::Expr]) -> Checked<Vec<Expr>> {
        sizes.iter().map(|size| self.size(size)).collect()
    }

    fn size(&mut self, written: &ast::Expr) -> Checked<Expr> {
        let size = self.int(written, "a size")?;
        if !self.frame.at_top_level() {
            return Ok(size);
        }
        if let Some((name, span)) = self.effectful_call(&size) {
            return Fault::SizeNotData(format!("this calls `{name}`")).at(span);
        }
        for (slot, span) in size.variables() {
            let variable = &self.frame.variables[slot];
            if !variable.is_data {
                let block = variable.block.spelling();
                return Fault::SizeNotData(format!("`{}` is from `{block}`", variable.name))
                    .at(span);
            }
        }
        Ok(size)
    }

    fn bounds(
        &mut self,
        written: &[(BoundKind, ast::Expr)],
        element: &Type,
        dimensions: usize,
    ) -> Checked<Constraint<Expr>> {
        let scalar = if *element == Type::Int { Type::Int } else { Type::Real };
        let mut allowed = vec![scalar, element.clone(), element.clone().in_arrays(dimensions)];
        allowed.dedup();
        let mut bound = |kind: BoundKind| -> Checked<Option<Expr>> {
            let Some((_, bound)) = written.iter().find(|(other, _)| *other == kind) else {
                return Ok(None);
            };
            let value = self.expression(bound)?;
            match allowed.iter().find(|ty| value.ty.promotions_to(ty).is_some()) {
                Some(ty) => Ok(Some(promote(value, ty))),
                None => {
                    let wanted: Vec<_> = allowed.iter().map(a).collect();
                    wrong_type(&format!("`{}`", kind.spelling()), &wanted.join(" or "), &value)
                }
            }
        };
        Ok(match written.first() {
            None => Constraint::None,
            Some((BoundKind::Lower | BoundKind::Upper, _)) => Constraint::Bounds {
                lower: bound(BoundKind::Lower)?,
                upper: bound(BoundKind::Upper)?,
            },
            Some(_) => Constraint::Affine {
                offset: bound(BoundKind::Offset)?,
                multiplier: bound(BoundKind::Multiplier)?,
            },
        })
    }
}
