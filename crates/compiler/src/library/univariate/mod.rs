//! Distributions of one number.

use super::Library;

pub(super) fn register(_library: &mut Library) {}
