//! Normal approximations to a target, and draws from them that are weighted by importance.
//!
//! [`pathfinder`] fits a normal along a climb, and [`Normal::laplace`] at a mode. [`Proposals`] draws from
//! one or several, and says by Pareto k whether the weights can correct them.

mod normal;
mod path;
mod pathfinder;
mod proposals;
#[cfg(test)]
mod tests;

pub use normal::Normal;
pub use path::{Ascent, Termination, Tolerances, ascend};
pub use pathfinder::{Fitted, pathfinder};
pub use proposals::{Proposals, Weights};
