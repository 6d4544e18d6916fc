//! Functions that build, measure, rearrange and summarise arrays, vectors and matrices.

mod build;
mod convert;
mod order;
mod reduce;
mod slice;
mod transforms;

use hmcc_autodiff::Real;

pub(super) use reduce::{log_softmax, softmax};

pub(super) use slice::SLICES;

use super::Library;
use crate::stop::{Result, Stop};
use crate::types::Type;
use crate::value::{Value, sizes};

pub(super) fn register(library: &mut Library) {
    build::register(library);
    slice::register(library);
    convert::register(library);
    reduce::register(library);
    order::register(library);
    transforms::register(library);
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

/// Applies `f` to whatever lies under the array dimensions of `x`.
fn under_arrays(x: &Value, f: &mut impl FnMut(&Value) -> Result<Value>) -> Result<Value> {
    match x {
        Value::Array(items) => {
            Ok(Value::array(items.iter().map(|x| under_arrays(x, f)).collect::<Result<Vec<_>>>()?))
        }
        _ => f(x),
    }
}

/// Faults unless two sizes agree: "the rows of x (3) must match the size of y (4)".
pub(super) fn matching(what: &str, size: usize, other: &str, other_size: usize) -> Result<()> {
    if size == other_size {
        Ok(())
    } else {
        Err(Stop::fault(format!("{what} ({size}) must match {other} ({other_size})")))
    }
}

/// Faults unless two containers have the same sizes.
pub(super) fn same_sizes(x: &Value, y: &Value) -> Result<()> {
    let (x, y) = (x.dims(), y.dims());
    if x == y {
        Ok(())
    } else {
        Err(Stop::fault(format!("the sizes differ: {} and {}", sizes(&x), sizes(&y))))
    }
}

pub(super) fn not_empty(name: &str, size: usize) -> Result<()> {
    if size > 0 { Ok(()) } else { Err(Stop::fault(format!("{name} must not be empty"))) }
}
