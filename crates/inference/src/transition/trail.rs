//! The points that a transition visits, for a sink that wants to see them.

use std::collections::VecDeque;

use crate::density::{Density, Point};
use crate::sink::Move;

/// The path of the transition under way, in the sampler's coordinates. The default records nothing.
#[derive(Default)]
pub(crate) struct Trail {
    points: VecDeque<Vec<f64>>,
    start: usize,
    divergence: Option<usize>,
    /// Whether the last point was offered and refused.
    refused: bool,
}

impl Trail {
    /// A trail that records.
    pub fn starting_at(point: &Point) -> Self {
        Trail { points: [point.position.clone()].into(), ..Trail::default() }
    }

    /// Adds a point to the later end of the path, or to the earlier.
    #[inline]
    pub(super) fn visit(&mut self, is_later: bool, point: &Point) {
        if self.points.is_empty() {
            return;
        }
        if is_later {
            self.points.push_back(point.position.clone());
        } else {
            self.points.push_front(point.position.clone());
            self.start += 1;
            self.divergence = self.divergence.map(|at| at + 1);
        }
    }

    /// Marks the present end of the path as the last sound point.
    pub(super) fn diverge(&mut self, is_later: bool) {
        self.divergence = Some(if is_later { self.points.len().saturating_sub(1) } else { 0 });
    }

    pub(super) fn refuse(&mut self) {
        self.refused = true;
    }

    /// The move that ended at `point`, if it was recorded.
    pub fn finish(self, density: &mut Density, point: &Point) -> Option<Move> {
        let Trail { points, start, divergence, refused } = self;
        let last = points.len().checked_sub(1)?;
        let reached = points.iter().rposition(|position| *position == point.position);
        let proposal = reached.filter(|_| !refused).unwrap_or(last);
        let declare = |position| {
            let (position, log_jacobian) = density.declare_position(position);
            position.iter().map(|&x| if log_jacobian.is_finite() { x } else { f64::NAN }).collect()
        };
        let path = points.into_iter().map(declare).collect();
        let accepted = !refused && proposal != start;
        Some(Move { path, start, proposal, accepted, divergence })
    }
}
