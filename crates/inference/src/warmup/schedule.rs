//! How warmup is divided into rounds.
//!
//! The chains run apart for a round, then pool their draws to revise the metric. Rounds start very short
//! and grow geometrically. The last round tunes only the step size.

use crate::constants::{FIRST_ROUND, LAST_ROUND, LONGEST, SHORTEST};
use crate::sampler::Sampler;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Round {
    /// Transitions in each chain.
    pub length: usize,
    /// How many of them count as one.
    pub pace: usize,
    /// Early trajectories are kept short: under a poor metric, long ones teach little for their cost.
    pub max_depth: u32,
    /// The transitions of the whole warmup, as far as they are known.
    pub planned: usize,
    pub is_last: bool,
}

/// Its lengths count `pace` transitions as one.
pub(crate) struct Schedule {
    pace: usize,
    /// The transitions that the last round adds, to reach a length that the caller fixed.
    left_over: usize,
    /// The length that the caller asked for.
    fixed: Option<usize>,
    /// The length before the last round, if the chains settle at once.
    shortest: usize,
    last_round: usize,
    done: usize,
    rounds: u32,
}

impl Schedule {
    pub fn new(sampler: Sampler, dimension: usize, fixed: Option<usize>, chains: usize) -> Self {
        let usual = sampler.pace(dimension);
        let pace = fixed.map_or(usual, |total| (total / (SHORTEST + LAST_ROUND)).clamp(1, usual));
        let (left_over, fixed) = (fixed.map_or(0, |all| all % pace), fixed.map(|all| all / pace));
        // Fewer chains have fewer draws to pool.
        let lengthened = |length: usize| length * 4 / chains.clamp(2, 4);
        let usual_last = lengthened(LAST_ROUND);
        let last_round =
            fixed.map_or(usual_last, |total| usual_last.min(total.div_ceil(2)).max(total / 8));
        let shortest = fixed.map_or(lengthened(SHORTEST), |total| total - last_round);
        Schedule { pace, left_over, fixed, shortest, last_round, done: 0, rounds: 0 }
    }

    /// The schedule of a pilot chain, which needs a few draws for each dimension to fit a dense shape.
    pub fn of_pilot(dimension: usize) -> Self {
        let usual = Self::new(Sampler::Nuts, dimension, None, 1);
        Schedule { shortest: (4 * dimension).clamp(usual.shortest, LONGEST), ..usual }
    }

    /// The length so far.
    pub fn done(&self) -> usize {
        self.done
    }

    /// Whether the metric must be frozen now, settled or not.
    pub fn is_spent(&self) -> bool {
        self.done + FIRST_ROUND > if self.fixed.is_some() { self.shortest } else { LONGEST }
    }

    /// Whether the next round is the last, given whether the chains have settled.
    pub fn is_ending(&self, settled: bool) -> bool {
        self.is_spent() || (self.fixed.is_none() && settled && self.done >= self.shortest)
    }

    pub(super) fn next(&mut self, settled: bool) -> Round {
        let pace = self.pace;
        if self.is_ending(settled) {
            let length =
                self.fixed.map_or(self.last_round.max(self.done / 4), |total| total - self.done);
            self.done += length;
            let [length, planned] = [length, self.done].map(|n| n * pace + self.left_over);
            return Round { length, pace, max_depth: u32::MAX, planned, is_last: true };
        }
        let goal = if self.done < self.shortest { self.shortest } else { LONGEST };
        let (usual, left) = ((self.done * 2 / 5).max(FIRST_ROUND), goal - self.done);
        let length = if 2 * left < 3 * usual || left < usual + FIRST_ROUND { left } else { usual };
        let max_depth = 4 + self.rounds / 2 + self.rounds.saturating_sub(7);
        self.done += length;
        self.rounds += 1;
        let planned = (self.done.max(self.shortest) + self.last_round) * pace + self.left_over;
        Round { length: length * pace, pace, max_depth, planned, is_last: false }
    }
}
