//! Differential equations, integrals and roots, with their first derivatives.
//!
//! Each solver is one block that owns a [`System`]. The block's outputs are the solution and then
//! its partial derivatives, so the reverse rule is a few dot products. A solver that gives up
//! returns its reason, at once if its inputs are at hand and otherwise when the graph runs.
//!
//! Calls whose functions have one [shape](Shapes) share a compilation, and are solved side by side.

mod budget;
mod compiled;
mod elimination;
mod ode;
mod problem;
mod quadrature;
mod root;
mod shape;
mod switches;
mod system;
#[cfg(test)]
mod tests;

pub(crate) use budget::on_threads;
pub use budget::{Usage, budgeted, take_evaluation, take_evaluations};
pub use ode::{Method, Ode};
pub use quadrature::{Accuracy, integrate};
pub use root::find_root;
pub use shape::Shapes;
pub use system::{System, Trace};
