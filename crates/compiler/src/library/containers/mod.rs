//! Functions that build, measure, rearrange and summarise arrays, vectors and matrices.

mod build;
mod convert;
mod order;
mod reduce;
mod slice;

use hmcc_autodiff::Real;

pub(super) use slice::SLICES;

use super::Library;
use crate::types::Type;
use crate::value::Value;

pub(super) fn register(library: &mut Library) {
    build::register(library);
    slice::register(library);
    convert::register(library);
    reduce::register(library);
    order::register(library);
}

/// The vector, row vector or array of type `ty` that holds these numbers.
pub(super) fn sequence(ty: &Type, numbers: impl IntoIterator<Item = Real>) -> Value {
    match ty {
        Type::Vector => Value::vector(numbers),
        Type::RowVector => Value::row_vector(numbers),
        Type::Array(inner) if **inner == Type::Int => {
            Value::array(numbers.into_iter().map(Value::int_of))
        }
        _ => Value::array(numbers),
    }
}
