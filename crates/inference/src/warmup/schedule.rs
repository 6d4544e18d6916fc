//! How warmup is divided into rounds.
//!
//! The chains run apart for a round, then meet to revise the metric. Rounds start very short, since
//! draws with gradients give the scales almost at once, and grow geometrically. The last round tunes
//! only the step size.

use crate::Sampler;

/// Warmup that chooses its own length starts its last round by this transition, settled or not.
const LONGEST: usize = 800;
const FIRST_ROUND: usize = 4;
/// The transitions before the last round and in it, for four chains that settle at once.
const SHORTEST: usize = 90;
const LAST_ROUND: usize = 25;

/// How many transitions count as one, here and in every other length of warmup. A random walk takes
/// about three for each dimension to go as far as one trajectory does.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub each: usize,
    /// The transitions that the last round adds, to reach a length that the caller fixed.
    pub left_over: usize,
}

impl Pace {
    pub fn new(sampler: Sampler, dimension: usize, fixed: Option<usize>) -> Self {
        let usual = if sampler == Sampler::Metropolis { (2 * dimension + 8).min(200) } else { 1 };
        let each = fixed.map_or(usual, |total| (total / (SHORTEST + LAST_ROUND)).clamp(1, usual));
        Pace { each, left_over: fixed.map_or(0, |total| total % each) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Round {
    /// Transitions in each chain.
    pub length: usize,
    /// Early trajectories are kept short: under a poor metric, long ones teach little for their cost.
    pub max_depth: u32,
    /// The length of the whole warmup, as far as it is known.
    pub planned: usize,
    pub is_last: bool,
}

pub(super) struct Schedule {
    /// The length that the caller asked for.
    fixed: Option<usize>,
    /// Transitions before the last round, if the chains settle at once.
    shortest: usize,
    last_round: usize,
    done: usize,
    rounds: u32,
}

impl Schedule {
    pub fn new(fixed: Option<usize>, chains: usize) -> Self {
        // Fewer chains have fewer draws to pool.
        let stretch = |length: usize| length * 4 / chains.clamp(2, 4);
        let usual_last = stretch(LAST_ROUND);
        let last_round =
            fixed.map_or(usual_last, |total| usual_last.min(total.div_ceil(2)).max(total / 8));
        let shortest = fixed.map_or(stretch(SHORTEST), |total| total - last_round);
        Schedule { fixed, shortest, last_round, done: 0, rounds: 0 }
    }

    /// Transitions made so far.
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

    pub fn next(&mut self, settled: bool) -> Round {
        if self.is_ending(settled) {
            let length =
                self.fixed.map_or(self.last_round.max(self.done / 4), |total| total - self.done);
            self.done += length;
            return Round { length, max_depth: u32::MAX, planned: self.done, is_last: true };
        }
        let goal = if self.done < self.shortest { self.shortest } else { LONGEST };
        let (usual, left) = ((self.done * 2 / 5).max(FIRST_ROUND), goal - self.done);
        let length = if 2 * left < 3 * usual || left < usual + FIRST_ROUND { left } else { usual };
        let max_depth = 4 + self.rounds / 2 + self.rounds.saturating_sub(7);
        self.done += length;
        self.rounds += 1;
        Round {
            length,
            max_depth,
            planned: self.done.max(self.shortest) + self.last_round,
            is_last: false,
        }
    }
}
