//! A sparse normal distribution as a differentiable change of coordinates.
//!
//! A [`Design`] states a log density that is quadratic in some variables `u`, with coefficients that
//! are products of a few **factors**. For any values of the factors, it has a precision `P = L Lᵀ`
//! and a mean `m`. A [`NormalMap`] computes `u = m + L⁻ᵀ z`, and pulls a gradient back to `z` and the factors.
//!
//! The factors change at every gradient, so the pattern is analysed once and each pass allocates nothing.

mod assembly;
mod border;
mod cholesky;
mod design;
mod lanes;
mod map;
mod ordering;
mod rotation;
#[cfg(test)]
mod tests;

pub use design::{Coupling, Design, Effect, Fit};
pub use map::{Memory, NormalMap};
pub use rotation::Rotation;
