//! Array nodes: one node for the same operation on many rows.
//!
//! Any operation applies row by row to operands that are arrays of one length, and a scalar serves in
//! every row. The [structural](crate::Op::Column) operations make arrays and take them apart.
//! Arithmetic on columns of data is done at once, as it is on known numbers.
//!
//! A caller's containers stay lists of [`Real`]s. Such a `Real` may be an **element** of an array, which
//! has no node of its own until scalar arithmetic reads it. So indexing, slicing and transposing leave
//! nothing in the graph, and [`Real::array`] finds the array again.
//!
//! | to record | use |
//! | --- | --- |
//! | a formula on long lists | [`Real::elementwise`] |
//! | a sum over them | [`Real::dot`] |
//! | a reduction of slices that overlap | [`Real::reduce_slice`] |
//! | a routine on large matrices | [`Real::block`] |
//! | any code, for many rows at once | [`by_rows`] |
//! | a loop | [`trace_loop`] |
//!
//! Each falls back on a node for each number unless the recording [allows](allow) arrays.

mod blocks;
mod formula;
mod lists;
mod loops;
mod nodes;
mod rows;
mod scan;
mod slices;
#[cfg(test)]
mod tests;
mod unroll;

use rustc_hash::FxHashMap;

pub(crate) use blocks::block;
pub use formula::Formula;
pub use lists::is_tall;
pub(crate) use lists::{products, tall_product};
pub use loops::{Pass, Passes, trace_loop};
pub(crate) use nodes::{guarded, operation, repeat};
pub use rows::{Group, by_rows, is_hindered, is_in_rows, pays_for, refuse};

use crate::graph::{Real, recorder};
use crate::settings::{Optimisation, Settings};

/// Once a graph has so many nodes, shorter lists become arrays too, as in the inner of two loops.
const LARGE_GRAPH: usize = 20_000;
const MIN_ROWS_OF_A_LARGE_GRAPH: usize = 32;

/// Which lists a recording turns into arrays.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// The fewest rows for which an array pays.
    least_rows: usize,
    /// Whether an array is only a promise of scalar nodes, which are recorded when one is read.
    is_lazy: bool,
    settings: Option<Settings>,
}

impl Policy {
    /// A node for each number.
    pub const SCALARS: Self = Self { least_rows: usize::MAX, is_lazy: false, settings: None };

    /// Arrays wherever they pay, unless the settings switch them off. Below some hundreds of rows the
    /// simplifier makes more of scalar nodes, and takes no time to speak of.
    pub fn new(settings: Settings) -> Self {
        let least_rows = match settings.uses(Optimisation::Rolling) {
            false => usize::MAX,
            true if settings.eager => 2,
            true => 400,
        };
        Self { least_rows, is_lazy: false, settings: Some(settings) }
    }

    /// For a graph that is to be read node by node, and whose guards do not matter. What is used is
    /// recorded in scalars, but for large blocks, and an array that is not used costs next to nothing.
    pub fn lazy(self) -> Self {
        Self { is_lazy: true, ..self }
    }

    pub(crate) fn is_eager(self) -> bool {
        self.settings.is_some_and(|settings| settings.eager)
    }
}

/// Sets the policy of this thread's recording, which must be for every point, and returns the last.
pub fn allow(policy: Policy) -> Policy {
    recorder::with(|recorder| std::mem::replace(&mut recorder.graph.policy, policy))
}

fn policy() -> Policy {
    recorder::with(|recorder| recorder.graph.policy)
}

/// The fewest rows for which an array now pays.
fn least_rows() -> usize {
    recorder::with(|recorder| match (recorder.graph.policy.least_rows, recorder.graph.nodes()) {
        (usize::MAX, _) => usize::MAX,
        (least, nodes) if nodes - recorder.graph.inputs() < LARGE_GRAPH => least,
        (least, _) => least.min(MIN_ROWS_OF_A_LARGE_GRAPH),
    })
}

/// What a recorder keeps for arrays.
#[derive(Default)]
pub(crate) struct Recording {
    /// The call of [`by_rows`] that is under way.
    attempt: Option<rows::Attempt>,
    /// The number of each array whose elements have been handed out.
    numbers: FxHashMap<Real, usize>,
    /// Under a lazy policy, the node of each row of an array that has been read.
    unrolled: FxHashMap<(Real, u32), Real>,
    /// The lists whose slices were reduced last.
    sliced: Vec<slices::Sliced>,
    /// The outputs of the calls of blocks on arrays.
    calls: FxHashMap<crate::graph::BlockCall, Real>,
}
