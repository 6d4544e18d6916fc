//! Reversible refinement of one step, after WALNUTS (Bou-Rabee et al., arXiv:2506.18746).
//!
//! A step is split into `2^level` leapfrog steps, at the first level that keeps the energy within a
//! tolerance. That test reads the same in both directions of time. So the step can be undone exactly
//! when no coarser level would be taken from its far end, and the trajectory stops where one would.
//! At level 0 there is nothing to check, and the step is a plain leapfrog step.

use std::mem::swap;

use crate::density::Point;
use crate::error::Halt;
use crate::transition::leapfrog::{Leapfrog, Phase};

const FINEST_LEVEL: u32 = 10;
/// A rejected point that steps this fine still meet is a wall, which no refinement will pass.
const WALL_LEVEL: u32 = 4;
/// The range of energy that a step may span. A step size tuned on a normal target seldom reaches it.
const TOLERANCE: f64 = 4.0;

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    /// It was taken, in `2^level` parts.
    Taken { level: u32 },
    /// It would not be retraced from its far end.
    Irreversible,
    /// It met a rejected point.
    Blocked,
}

enum Attempt {
    Passed,
    TooCoarse,
    /// Whether it was the first part that met the wall.
    Blocked {
        is_first: bool,
    },
}

pub(super) struct Refiner {
    arrival: Phase,
    retraced: Phase,
    spare: Phase,
    /// A planted bias, which the invariance tests must detect.
    #[cfg(test)]
    pub skip_reversibility_check: bool,
}

impl Refiner {
    pub fn new(dimension: usize) -> Self {
        let phase = || Phase::new(dimension);
        Refiner {
            arrival: phase(),
            retraced: phase(),
            spare: phase(),
            #[cfg(test)]
            skip_reversibility_check: false,
        }
    }

    /// The last sound point before the step just taken or blocked.
    pub fn previous(&self) -> &Point {
        &self.arrival.point
    }

    /// Moves `phase` by one plain leapfrog step.
    pub fn plain(
        &mut self,
        leapfrog: &mut Leapfrog,
        phase: &mut Phase,
        step: f64,
    ) -> Result<Step, Halt> {
        leapfrog.step(phase, step, &mut self.arrival)?;
        swap(phase, &mut self.arrival);
        Ok(Step::Taken { level: 0 })
    }

    /// Moves `phase` by one step, refined as far as it needs, if that step can be taken.
    pub fn refined(
        &mut self,
        leapfrog: &mut Leapfrog,
        phase: &mut Phase,
        step: f64,
    ) -> Result<Step, Halt> {
        let mut level = 0;
        loop {
            match attempt(leapfrog, phase, step, level, &mut self.arrival, &mut self.spare)? {
                Attempt::Passed => break,
                Attempt::TooCoarse => level += 1,
                Attempt::Blocked { is_first } => {
                    self.arrival.copy_from(if is_first { phase } else { &self.spare });
                    return Ok(Step::Blocked);
                }
            }
        }
        let coarser = 0..level;
        #[cfg(test)]
        let coarser = coarser.filter(|_| !self.skip_reversibility_check);
        for level in coarser.rev() {
            let back = attempt(
                leapfrog,
                &self.arrival,
                -step,
                level,
                &mut self.retraced,
                &mut self.spare,
            )?;
            if !matches!(back, Attempt::TooCoarse) {
                return Ok(Step::Irreversible);
            }
        }
        swap(phase, &mut self.arrival);
        Ok(Step::Taken { level })
    }
}

/// Tries a step in `2^level` parts, and gives up as soon as the energy has ranged too far.
#[inline(always)]
fn attempt(
    leapfrog: &mut Leapfrog,
    from: &Phase,
    step: f64,
    level: u32,
    to: &mut Phase,
    spare: &mut Phase,
) -> Result<Attempt, Halt> {
    let parts = 1u32 << level;
    let step = step / f64::from(parts);
    let (mut low, mut high) = (from.energy, from.energy);
    for part in 0..parts {
        if part > 0 {
            swap(to, spare);
        }
        leapfrog.step(if part == 0 { from } else { spare }, step, to)?;
        if to.energy == f64::INFINITY {
            let is_first = part == 0;
            return Ok(if level >= WALL_LEVEL {
                Attempt::Blocked { is_first }
            } else {
                Attempt::TooCoarse
            });
        }
        (low, high) = (low.min(to.energy), high.max(to.energy));
        // Neither rounding in a vast energy nor a jump in the density shrinks with the step.
        if high - low > TOLERANCE + 1e-12 * low.abs() && level < FINEST_LEVEL {
            return Ok(Attempt::TooCoarse);
        }
    }
    Ok(Attempt::Passed)
}
