//! Summing ints out of a log density, by variable elimination.
//!
//! The [`Joint`] density is a graph in which the ints are inputs. The result is another graph, of ordinary
//! nodes and without those inputs, which is simplified and differentiated like a sum written by hand.
//! Nothing here knows the language.
//!
//! | file | job |
//! | --- | --- |
//! | `scopes.rs` | which ints each node reads |
//! | `factors.rs` | the density as a sum of terms that each read as few ints as they can |
//! | `cases.rs`, `builder.rs` | each term for every value of its ints |
//! | `tables.rs` | one table for each set of ints, without the values that are impossible |
//! | `entry.rs` | sums and products of the tables' entries |
//! | `order.rs`, `buckets.rs` | the order of the sums, and the sums |
//! | `summation.rs` | the marginal density, and draws of the ints |
//! | `leave_out.rs` | the probability of each observation, given the others |
//!
//! A combination of values has probability zero if it fails a guard or makes a term NaN.

mod buckets;
mod builder;
mod cases;
mod entry;
mod factors;
mod leave_out;
mod order;
mod scopes;
mod summation;
mod tables;

use std::ops::{Range, RangeInclusive};

use hmcc_autodiff::{Graph, Interval, Real, Site};

pub use builder::range_in;
pub use summation::Summation;

use crate::stop::Stop;

/// The most entries of one table.
pub const MAX_ENTRIES: usize = 1_000_000;
/// The most numbers that all the tables of a model may compute.
pub const MAX_IN_ALL: usize = 20_000_000;

const IMPOSSIBLE: Real = Real::new(f64::NEG_INFINITY);

/// The values of an int.
pub type Domain = RangeInclusive<i32>;

/// A mistake in the program, if any values that are otherwise possible take `x` outside `interval`.
pub struct Fault {
    pub x: Real,
    pub interval: Interval,
    pub stop: Stop,
}

/// A log density of reals and ints.
pub struct Joint<'a> {
    /// Its inputs are the reals, and then the ints.
    pub graph: &'a Graph,
    pub domains: &'a [Domain],
    /// The nodes whose guards are known to hold at every point.
    pub facts: Range<usize>,
    pub faults: &'a [Fault],
}

/// Why the ints cannot be summed out.
#[derive(Debug)]
pub enum Refusal {
    /// One table would have to hold these ints, because of one term if that has a site.
    Tied(Vec<usize>, Option<Site>),
    /// All the tables together are too large.
    TooLarge,
    /// No value of this int is possible. The site rules out the last.
    Impossible(usize, Site),
    /// The fault of this number happens at these values of some ints.
    Fault(usize, Vec<(usize, i32)>),
}

type Result<T> = std::result::Result<T, Refusal>;

impl Joint<'_> {
    fn reals(&self) -> usize {
        self.graph.inputs() - self.domains.len()
    }

    fn sizes(&self) -> Vec<usize> {
        self.domains.iter().map(|domain| domain.size_hint().0).collect()
    }
}

/// What is left of [`MAX_IN_ALL`].
struct Budget(usize);

impl Budget {
    fn spend(&mut self, numbers: usize) -> Result<()> {
        self.0 = self.0.checked_sub(numbers).ok_or(Refusal::TooLarge)?;
        Ok(())
    }
}
