//! What compiling a graph takes, so that one that is too large is refused before it is tried.

use std::collections::BTreeMap;

use crate::graph::{Graph, Site};

/// The most that the simplifier or the scheduler holds at once, with the slack of growing vectors.
const BYTES_OF_A_NODE: usize = 100;
const BYTES_OF_AN_OPERAND: usize = 28;

impl Graph {
    /// Checks that [`Tape::new`](crate::Tape::new) would take no more than `bytes`.
    ///
    /// # Errors
    /// The site that has the largest part of the graph.
    pub fn compiles_within(&self, bytes: usize) -> Result<(), Site> {
        let takes = |nodes, operands| BYTES_OF_A_NODE * nodes + BYTES_OF_AN_OPERAND * operands;
        if takes(self.nodes(), self.size()) <= bytes {
            return Ok(());
        }
        let mut bytes_of_sites = BTreeMap::<Site, usize>::new();
        for node in self.inputs()..self.nodes() {
            *bytes_of_sites.entry(self.site(node)).or_default() +=
                takes(1, self.operands(node).len());
        }
        Err(bytes_of_sites.into_iter().max_by_key(|entry| entry.1).map_or(0, |entry| entry.0))
    }
}
