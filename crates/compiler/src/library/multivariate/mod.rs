//! Distributions of vectors and matrices, and generalised linear models.

use super::Library;

pub(super) fn register(_library: &mut Library) {}
