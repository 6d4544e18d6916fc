//! A record of what compilation did, for those who ask.

use crate::graph::Site;

/// One thing that compilation did to the nodes of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note {
    /// Whose nodes.
    pub site: Site,
    /// What was done.
    pub change: Change,
    /// How many there were.
    pub before: usize,
    /// How many there are now.
    pub after: usize,
}

/// What compilation did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Terms of a sum that repeat became fewer, with weights.
    Merged,
    /// Squares of affine forms became fewer squares.
    Collapsed,
    /// Operations on arrays of so many rows became a loop over tiles.
    Tiled,
    /// The passes of a loop became one compiled step, which is run for each.
    Scanned,
    /// Like calls of a solver or a matrix function became one, which runs them side by side.
    Lanes,
    /// Operations became batches.
    Batched,
    /// Operations stayed apart, as in a recurrence. Their number is unchanged.
    Scalar,
}
