//! Functions of a few scalars, applied element by element to containers.

use super::Library;

pub(super) fn register(_library: &mut Library) {}
