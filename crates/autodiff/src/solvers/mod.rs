//! Differential equations, integrals and roots, with their first derivatives.
//!
//! Each solver is one block that owns a [`System`]. The block's outputs are the solution and then
//! its partial derivatives, so the reverse rule is a few dot products. A solver that gives up
//! returns its reason, at once if its inputs are at hand and otherwise when the graph runs.

mod budget;
mod ode;
mod problem;
mod quadrature;
mod root;
mod switches;
mod system;

pub use budget::{Usage, budgeted, take_evaluation, take_evaluations};
pub use ode::{Method, Ode};
pub use quadrature::integrate;
pub use root::find_root;
pub use system::{System, Trace};
