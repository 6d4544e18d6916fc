//! Reductions of overlapping slices of one list, such as the risk sets of a Cox model, share their work.
//!
//! A range whose length is a power of two, and which starts at a multiple of it, combines its halves.
//! Any other range combines such a range, at the end that is less aligned, with the rest. So each
//! further prefix or suffix takes about one operation, a window a few, and the depth is logarithmic.
//! Only the brackets move: the operation must be associative, and nothing is ever subtracted.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{is_in_rows, policy};
use crate::graph::{Real, recorder};

/// A shorter slice is reduced as it stands.
const SHORTEST: usize = 24;
/// So are all the slices of a list, until they have covered it this many times.
const PLAIN_PASSES: usize = 2;
/// How many lists are followed at a time, as the strata of a model may take turns.
const MAX_LISTS: usize = 8;
/// The position at which a list starts out, with room to grow both ways.
const ORIGIN: u64 = 1 << 48;

/// A list, as far as the slices of it have shown.
pub(super) struct Sliced {
    /// The name of the reduction.
    name: &'static str,
    items: VecDeque<Real>,
    /// The position of the first item.
    start: u64,
    /// The positions of the latest slice.
    latest: (u64, u64),
    /// The total length of the slices so far.
    covered: usize,
    reduced: FxHashMap<(u64, u64), Real>,
}

impl Real {
    /// Reduces `x` by the associative `combine`, which `name` identifies, if that can share work with
    /// the reductions of other slices of the same list.
    pub fn reduce_slice(
        name: &'static str,
        x: &[Real],
        combine: fn(Real, Real) -> Real,
    ) -> Option<Real> {
        let least_rows = policy().least_rows;
        let is_long = least_rows < usize::MAX && x.len() >= SHORTEST.min(least_rows);
        if !is_long || is_in_rows() || x.iter().all(|x| x.known().is_some()) {
            return None;
        }
        let mut lists = recorder::with(|recorder| std::mem::take(&mut recorder.arrays.sliced));
        let found = lists.iter_mut().rposition(|list| list.name == name && list.take_in(x));
        let mut list = found.map_or_else(|| Sliced::new(name, x), |at| lists.remove(at));
        let shares = list.covered > PLAIN_PASSES * list.items.len();
        let result = shares.then(|| list.reduce(list.latest, combine));
        lists.push(list);
        lists.drain(..lists.len().saturating_sub(MAX_LISTS));
        recorder::with(|recorder| recorder.arrays.sliced = lists);
        result
    }
}

impl Sliced {
    fn new(name: &'static str, x: &[Real]) -> Self {
        let (items, latest) = (x.to_vec().into(), (ORIGIN, ORIGIN + x.len() as u64));
        Self { name, items, start: ORIGIN, latest, covered: x.len(), reduced: FxHashMap::default() }
    }

    fn range(
        &self,
        (low, high): (u64, u64),
    ) -> impl DoubleEndedIterator<Item = &Real> + ExactSizeIterator {
        self.items.range((low - self.start) as usize..(high - self.start) as usize)
    }

    /// Makes `x` the latest slice, if it overlaps that and at least half of it is in the list already.
    fn take_in(&mut self, x: &[Real]) -> bool {
        // Known numbers repeat, so a node marks the place.
        let Some(marker) = x.iter().position(|x| x.node().is_some()) else { return false };
        let forward = self.range(self.latest).position(|&item| item == x[marker]);
        let forward = forward.map(|at| self.latest.0 + at as u64 - marker as u64);
        let backward = || {
            let (marker, first) =
                self.range(self.latest).enumerate().find(|(_, x)| x.node().is_some())?;
            Some(self.latest.0 + marker as u64 - x.iter().position(|x| x == first)? as u64)
        };
        let Some(low) = forward.or_else(backward) else { return false };
        let (high, end) = (low + x.len() as u64, self.start + self.items.len() as u64);
        let common = (low.max(self.start), high.min(end));
        let (before, rest) = x.split_at((common.0 - low) as usize);
        let (within, after) = rest.split_at((common.1 - common.0) as usize);
        if 2 * within.len() < x.len() || !self.range(common).eq(within) {
            return false;
        }
        before.iter().rev().for_each(|&x| self.items.push_front(x));
        self.items.extend(after);
        (self.start, self.latest) = (self.start.min(low), (low, high));
        self.covered += x.len();
        true
    }

    fn reduce(&mut self, (low, high): (u64, u64), combine: fn(Real, Real) -> Real) -> Real {
        if high - low == 1 {
            return self.items[(low - self.start) as usize];
        } else if let Some(&known) = self.reduced.get(&(low, high)) {
            return known;
        }
        let (left, right) = (1 << low.trailing_zeros(), 1 << high.trailing_zeros());
        let middle = if left.min(right) == high - low {
            low.midpoint(high)
        } else if left <= right {
            low + left
        } else {
            high - right
        };
        let result =
            combine(self.reduce((low, middle), combine), self.reduce((middle, high), combine));
        self.reduced.insert((low, high), result);
        result
    }
}
