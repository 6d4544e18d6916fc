//! One chain's transitions, as they look on the picture's axes.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_compiler::Model;
use hmcc_inference::{Draw, Fault, Move, Settings, Sink, Statistics};
use hmcc_runs::sampling;

use crate::plot::figure::Point;
use crate::plot::spaced;

/// The most points of all paths together. Longer paths lose some of their steps.
const MAX_POINTS: usize = 60_000;

/// One transition. With one coordinate, the second number of each point is a time.
pub(super) struct Transition {
    /// Its number, from 1.
    pub number: usize,
    pub path: Vec<Point>,
    pub start: Point,
    pub proposal: Point,
    pub accepted: bool,
    /// The last sound point of a trajectory that diverged.
    pub divergence: Option<Point>,
    pub statistics: Statistics,
}

impl Transition {
    /// Where it leaves the chain.
    pub fn end(&self) -> Point {
        if self.accepted { self.proposal } else { self.start }
    }
}

pub(super) fn record(
    model: &Model,
    settings: &Settings,
    shown: &[usize],
    cancel: &AtomicBool,
) -> Result<Vec<Transition>, Error> {
    let longest = MAX_POINTS / settings.draws;
    let mut sinks = [Observer { shown, longest, transitions: Vec::new() }];
    if sampling::sample(model, settings, &mut sinks, cancel)?.cancelled {
        return Err(Error::Cancelled);
    }
    let [observer] = sinks;
    Ok(observer.transitions)
}

struct Observer<'a> {
    shown: &'a [usize],
    longest: usize,
    transitions: Vec<Transition>,
}

impl Sink for Observer<'_> {
    fn observes_moves(&self) -> bool {
        true
    }

    fn moved(&mut self, step: &Move) {
        let before = self.transitions.len();
        // NUTS goes both ways from its start, and both branches are drawn upwards.
        let reach = step.start.max(step.path.len() - 1 - step.start).max(1) as f64;
        let time = |index: usize| before as f64 + index.abs_diff(step.start) as f64 / reach;
        let point = |index: usize| {
            let value = |side| self.shown.get(side).map(|&at: &usize| step.path[index][at]);
            [0, 1].map(|side| value(side).unwrap_or(time(index)))
        };
        let mut kept: Vec<usize> = spaced(step.path.len(), self.longest).collect();
        kept.extend([step.start, step.proposal].into_iter().chain(step.divergence));
        kept.sort_unstable();
        kept.dedup();
        self.transitions.push(Transition {
            number: before + 1,
            path: kept.into_iter().map(point).collect(),
            start: point(step.start),
            proposal: point(step.proposal),
            accepted: step.accepted,
            divergence: step.divergence.map(point),
            statistics: Statistics::default(),
        });
    }

    fn record(&mut self, draw: &Draw<'_>) -> Result<(), Fault> {
        if let Some(last) = self.transitions.last_mut() {
            last.statistics = draw.statistics;
        }
        Ok(())
    }
}
