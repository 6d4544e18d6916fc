//! Second and third derivatives, from the graph of the gradient.
//!
//! [`Hessian`] pushes directions through that graph as ordinary nodes, and compiles them.
//! [`HigherDerivatives`] runs dual numbers over it, which is slow and defines the result.

mod colouring;
mod differentiated;
mod duals;
mod hessian;
mod order;
mod pattern;
mod tangents;
#[cfg(test)]
mod tests;

pub use duals::HigherDerivatives;
pub use hessian::Hessian;
