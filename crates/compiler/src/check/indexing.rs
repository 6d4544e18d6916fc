//! The types of indexed values and of tuples' fields.

use hmcc_parser::Span;
use hmcc_parser::ast;

use super::expression::wrong_type;
use super::{Checked, Checker, Fault};
use crate::typed::{Access, Index};
use crate::types::Type;

/// `field` counts from one.
pub fn project(ty: &Type, field: usize, span: Span) -> Checked<(Access, Type)> {
    match ty {
        Type::Tuple(fields) if (1..=fields.len()).contains(&field) => {
            Ok((Access::Field(field - 1), fields[field - 1].clone()))
        }
        _ => Fault::NoSuchField(ty.clone(), field).at(span),
    }
}

/// A single index drops its dimension, and any other keeps it.
fn indexed(ty: &Type, indices: &[Index]) -> Type {
    let keeps = |position: usize| !matches!(indices.get(position), Some(Index::Single(_)));
    match ty {
        _ if indices.is_empty() => ty.clone(),
        Type::Array(element) => indexed(element, &indices[1..]).in_arrays(usize::from(keeps(0))),
        Type::Matrix => match (keeps(0), keeps(1)) {
            (true, true) => Type::Matrix,
            (true, false) => Type::Vector,
            (false, true) => Type::RowVector,
            (false, false) => Type::Real,
        },
        vector if keeps(0) => vector.clone(),
        _ => Type::Real,
    }
}

impl Checker<'_> {
    pub(super) fn index(
        &mut self,
        ty: &Type,
        indices: &[ast::Index],
        span: Span,
    ) -> Checked<(Access, Type)> {
        if indices.len() > ty.rank() {
            return Fault::TooManyIndices { ty: ty.clone(), given: indices.len() }.at(span);
        }
        let indices: Vec<_> =
            indices.iter().map(|index| self.position(index)).collect::<Checked<_>>()?;
        let ty = indexed(ty, &indices);
        Ok((Access::Index(indices), ty))
    }

    fn position(&mut self, index: &ast::Index) -> Checked<Index> {
        match index {
            ast::Index::Value(value) => {
                let value = self.expression(value)?;
                match value.ty.element() {
                    (Type::Int, 0) => Ok(Index::Single(value)),
                    (Type::Int, 1) => Ok(Index::Many(value)),
                    _ => wrong_type("an index", "an int, an array[] int or a range", &value),
                }
            }
            ast::Index::Range(from, to) => {
                let mut end =
                    |end: &Option<_>| end.as_ref().map(|end| self.int(end, "the end of a range"));
                Ok(Index::Range(end(from).transpose()?, end(to).transpose()?))
            }
        }
    }
}
