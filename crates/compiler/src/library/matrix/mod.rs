//! Products, decompositions, solves and covariance kernels.

use super::Library;

pub(super) fn register(_library: &mut Library) {}
