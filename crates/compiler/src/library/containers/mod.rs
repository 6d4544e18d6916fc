//! Sizes, reductions, slices, conversions and sorting.

use super::Library;

pub(super) fn register(_library: &mut Library) {}
