//! Expression graphs, their derivatives, and the SIMD kernels that run them.
//!
//! Arithmetic on [`Real`] numbers inside [`record`] builds a [`Graph`]. A [`Tape`] is that graph
//! simplified and laid out in batches for the processor at hand.
//!
//! ```
//! use hmcc_autodiff::{Settings, Tape, record};
//!
//! let (graph, y) = record(2, |x| x[0] * x[1].exp());
//! let tape = Tape::gradient(graph, y, 2, Settings::default());
//! let mut arena = tape.arena();
//! assert_eq!(tape.run(&mut arena, &[3.0, 0.0]), Ok(&[3.0, 1.0, 3.0][..]));
//! ```

pub mod arrays;
mod dual;
mod graph;
mod higher;
pub mod interrupt;
mod kernels;
pub mod linalg;
mod merged;
mod note;
mod region;
mod reverse;
mod settings;
mod simplify;
pub mod solvers;
mod special;
mod tape;
#[cfg(test)]
mod tests;

pub use dual::Scalar;
pub use graph::{
    Allowance, Block, Evaluation, Failure, Graph, Interval, Likeness, Op, Operation, Real, Scratch,
    Site, allow, mark_below, record, record_at, set_site,
};
pub use higher::{Hessian, HigherDerivatives};
pub use kernels::Arena;
pub use linalg::product;
pub use note::{Change, Note};
pub use num_dual::Dual64;
pub use region::{Paths, Region};
pub use settings::{Kernels, Optimisation, Settings};
pub use special::{Special, Variadic};
pub use tape::{Tape, all_finite};
