//! The distributions of one number. Each is one [`distribution::Distribution`], from which its
//! density, CDFs and generator are all registered.
//!
//! The common densities are plain sums of products and logarithms, so that the simplifier can fold
//! them over the data.

mod argument;
mod bounded;
mod counts;
mod distribution;
mod positive;
pub mod random;
#[cfg(test)]
mod tests;
mod trials;
mod unbounded;
mod wiener;

pub use distribution::Side;
pub use unbounded::normal_lpdf;

use hmcc_autodiff::Real;

use super::Library;

pub(super) fn register(library: &mut Library) {
    unbounded::register(library);
    positive::register(library);
    wiener::register(library);
    bounded::register(library);
    trials::register(library);
    counts::register(library);
}

/// Whether a count or a shape is known to be so large that a density's plain terms would cancel
/// away its ninth digit.
fn is_huge(x: Real) -> bool {
    x.is_known_to(|x| x >= 1e6)
}
