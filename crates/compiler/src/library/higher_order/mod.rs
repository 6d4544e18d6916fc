//! Functions that take a function: solvers and reductions.

use super::Library;

pub(super) fn register(_library: &mut Library) {}
