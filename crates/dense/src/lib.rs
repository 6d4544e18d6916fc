//! Dense linear algebra on slices of floats, by faer.
//!
//! faer is generic and slow to compile. Nothing here is generic, so it is compiled once.
//!
//! - A matrix lies column by column. A lower triangle is *packed*: each column starts at the diagonal.
//! - `work` is the caller's scratch. It grows on the first call, and later calls allocate nothing.
//! - All runs on the calling thread, and gives the same bits wherever the slices lie in memory.
//! - Nothing fails. Where a matrix is singular, indefinite or not finite, the result holds NaN.
//!   Sizes that do not fit are the caller's bug.

mod cholesky;
mod eigen;
mod lu;
mod packed;
mod product;
mod scratch;
pub mod slices;
mod svd;
#[cfg(test)]
mod tests;
mod triangular;

pub use cholesky::{cholesky, cholesky_adjoint};
pub use eigen::symmetric_eigen;
pub use lu::{determinant, inverse, solve};
pub use packed::{diagonal_positions, packed_length};
pub use product::{Layout, Product};
pub use svd::svd;
pub use triangular::solve_lower;
