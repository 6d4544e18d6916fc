//! Constraints: the transforms to and from unconstrained space, and the checks of declared bounds.
//!
//! No shape here holds a tuple: the evaluator takes tuples apart and calls these for each field.

use hmcc_autodiff::Real;

use crate::library::Call;
use crate::shape::Shape;
use crate::stop::{Result, Stop};
use crate::value::Value;

/// How many unconstrained coordinates a parameter has, or why its sizes are impossible.
pub fn coordinates(_shape: &Shape) -> Result<usize> {
    Err(Stop::fault("unwritten"))
}

/// The parameter at these unconstrained coordinates, in Stan's order, and the log Jacobian.
pub fn constrain(_call: &mut Call, _shape: &Shape, _free: &[Real]) -> Result<(Value, Real)> {
    Err(Stop::fault("unwritten"))
}

/// The inverse of [`constrain`], for a value that satisfies the constraint.
pub fn unconstrain(_call: &mut Call, _shape: &Shape, _value: &Value) -> Result<Vec<Real>> {
    Err(Stop::fault("unwritten"))
}

/// Rejects unless `value` satisfies its constraint. The message names the element, as in
/// `sigma[2] is -4.25, but must be at least 0`, and says so if further elements fail.
pub fn validate(_call: &mut Call, _name: &str, _shape: &Shape, _value: &Value) -> Result<()> {
    Err(Stop::fault("unwritten"))
}
