//! How sampling is divided into checkpoint intervals, and kept within its time.
//!
//! After each interval the chains have one length, so a checkpoint can be written. The clock
//! chooses how long an interval is, which changes no draw.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use hmcc_common::error::Error;
use hmcc_compiler::{Interrupted, interruptible};

/// An interval takes as long as all before it, within these bounds in seconds. Longer ones leave
/// threads idle less often, and shorter ones leave less to repeat after a kill.
const SECONDS: [f64; 2] = [0.5, 30.0];
/// A few transitions tell little of their speed, so an interval is at most this many times
/// the last.
const GROWTH: f64 = 32.0;
/// Under this many seconds before the deadline, no interval begins.
const MARGIN: f64 = 0.05;
/// How long each part of the description of a stopped run may take.
const GRACE: Duration = Duration::from_millis(250);

pub(super) struct Pace {
    deadline: Option<Instant>,
    /// The transitions and seconds of the last interval.
    last: Option<(f64, f64)>,
    spent: f64,
}

impl Pace {
    pub fn new(deadline: Option<Instant>) -> Self {
        Self { deadline, last: None, spent: 0.0 }
    }

    /// The transitions of the next interval, unless there is no time for one. It takes at most half
    /// of the time that is left, so that it ends in time even if the chains slow down.
    pub fn next(&self) -> Option<usize> {
        let left = self.deadline.map(|at| at.saturating_duration_since(Instant::now()));
        let left = left.map_or(f64::INFINITY, |left| left.as_secs_f64());
        let Some((draws, seconds)) = self.last else { return (left > 0.0).then_some(1) };
        let each = seconds / draws;
        let aim = self.spent.clamp(SECONDS[0], SECONDS[1]).min(left / 2.0);
        (left > MARGIN.max(2.0 * each)).then(|| (aim / each).clamp(1.0, GROWTH * draws) as usize)
    }

    pub fn made(&mut self, draws: usize, time: Duration) {
        self.last = Some((draws as f64, time.as_secs_f64()));
        self.spent += time.as_secs_f64();
    }
}

/// Does `work` with a flag that rises with `cancel`, and at the deadline.
pub(super) fn within<T>(
    deadline: Option<Instant>,
    cancel: &AtomicBool,
    work: impl FnOnce(&AtomicBool) -> T,
) -> T {
    let Some(deadline) = deadline else { return work(cancel) };
    let is_due = || cancel.load(Ordering::Relaxed) || Instant::now() >= deadline;
    let stop = &AtomicBool::new(is_due());
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(10)) == Err(RecvTimeoutError::Timeout) {
                stop.fetch_or(is_due(), Ordering::Relaxed);
            }
        });
        work(stop)
    })
}

/// Like [`within`], for work that has no result if it is stopped.
pub(super) fn before<T>(
    deadline: Option<Instant>,
    cancel: &AtomicBool,
    work: impl FnOnce(&AtomicBool) -> Result<T, Error>,
) -> Result<T, Error> {
    match within(deadline, cancel, work) {
        Err(Error::Cancelled) if !cancel.load(Ordering::Relaxed) => Err(Error::TimeLimit),
        other => other,
    }
}

/// Does `work` that evaluates the model to describe a run. If the run has been stopped already, it
/// gets a moment in which to finish.
pub(super) fn describing<T>(stop: &AtomicBool, work: impl FnOnce() -> T) -> Result<T, Interrupted> {
    if !stop.load(Ordering::Relaxed) {
        return interruptible(stop, work);
    }
    within(Some(Instant::now() + GRACE), &AtomicBool::new(false), |late| interruptible(late, work))
}
