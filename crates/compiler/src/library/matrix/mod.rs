//! Products, decompositions, solves, covariance kernels and sparse matrices.

mod decompositions;
pub(super) mod definite;
mod kernels;
mod products;
mod solves;
mod sparse;

use super::containers::sequence;
use super::{Call, Library};
use crate::library::require::matching;
use crate::stop::Result;
use crate::types::Type;
use crate::value::{Matrix, Value};

pub(super) fn register(library: &mut Library) {
    products::register(library);
    solves::register(library);
    decompositions::register(library);
    kernels::register(library);
    sparse::register(library);
    definite::register(library);
}

/// A matrix as the call's type, which may be a vector, a row vector or a real.
fn shaped(call: &Call, x: Matrix) -> Value {
    match call.result {
        Type::Matrix => x.into(),
        Type::Real => x[0].into(),
        ty => sequence(ty, Vec::from(x.data)),
    }
}

/// The product of two named matrices, if their sizes fit.
fn product(call: &Call, (left, a): (&str, &Matrix), (right, b): (&str, &Matrix)) -> Result<Matrix> {
    matching(
        &format!("the columns of {left}"),
        a.ncols(),
        &format!("the rows of {right}"),
        b.nrows(),
    )?;
    call.elements(&[a.nrows(), b.ncols()])?;
    Ok(hmcc_autodiff::product(a, b))
}
