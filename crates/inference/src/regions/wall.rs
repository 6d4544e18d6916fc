//! Walls that keep a pilot chain on its own side of a valley.
//!
//! That a pilot once crossed to its neighbour does not show that a chain would ever come back. So it is
//! held, and two pilots are merged only if they try to cross often.

use crate::constants::EASY_CROSSING;
use crate::density::Density;
use crate::error::Halt;
use crate::search::Place;
use crate::vector::dot;

/// A plane across the valley between two pilots.
pub(crate) struct Wall {
    /// The number of the pilot on its other side.
    pub neighbour: usize,
    /// It points to that side.
    normal: Vec<f64>,
    offset: f64,
    /// The transitions since it was built, and how many of them it rejected.
    transitions: usize,
    crossings: usize,
}

impl Wall {
    /// The wall as each of two pilots sees it, if they are apart. It is Fisher's linear discriminant. It stands
    /// at the bottom of a valley between modes, and otherwise as many standard deviations from the one as from the other.
    pub(super) fn between(
        density: &mut Density,
        [(first, from), (second, to)]: [(usize, &Place); 2],
    ) -> Result<Option<[Wall; 2]>, Halt> {
        if !from.is_apart_from(density, to)? {
            return Ok(None);
        }
        let slope = |i: usize| {
            let variance = from.scales[i].powi(2) + to.scales[i].powi(2);
            (to.point.position[i] - from.point.position[i]) / variance
        };
        let normal: Vec<f64> = (0..from.scales.len()).map(slope).collect();
        let [(near, near_width), (far, far_width)] =
            [from, to].map(|Place { point, scales, .. }| {
                let variance: f64 =
                    normal.iter().zip(scales).map(|(x, scale)| (x * scale).powi(2)).sum();
                (dot(&normal, &point.position), variance.sqrt())
            });
        // A pilot that found no mode has had only a few draws in which to show its width, and its tail
        // could outweigh the whole of a mode. So it gets at least half of the way.
        let share = near_width / (near_width + far_width);
        let share = match (from.is_mode, to.is_mode) {
            (true, false) => share.min(0.5),
            (false, true) => share.max(0.5),
            (true, true) => from.valley_toward(density, to)?.unwrap_or(share),
            (false, false) => share,
        };
        let offset = near + (far - near) * share;
        let wall = |neighbour, normal, offset| Wall {
            neighbour,
            normal,
            offset,
            transitions: 0,
            crossings: 0,
        };
        let back = wall(first, normal.iter().map(|x| -x).collect(), -offset);
        Ok(Some([wall(second, normal, offset), back]))
    }

    /// Moves it halfway to a position, and starts its counts afresh.
    pub(super) fn close_in_on(&mut self, position: &[f64]) {
        self.offset = self.offset.midpoint(dot(&self.normal, position));
        (self.transitions, self.crossings) = (0, 0);
    }

    /// Counts a transition, and tells whether it crosses to the other side.
    pub fn stops(&mut self, start: &[f64], end: &[f64]) -> bool {
        let crosses = dot(&self.normal, end) > self.offset.max(dot(&self.normal, start));
        self.transitions += 1;
        self.crossings += usize::from(crosses);
        crosses
    }

    /// Whether a chain would pass freely: both pilots try to cross now and then, or one so often that its
    /// side is only the other's tail.
    pub(super) fn is_needless(&self, back: &Wall) -> bool {
        let rate = |wall: &Wall| wall.crossings.saturating_sub(1) as f64 / wall.transitions as f64;
        let (forth, back) = (rate(self), rate(back));
        forth.min(back) > EASY_CROSSING[0] || forth.max(back) > EASY_CROSSING[1]
    }
}
