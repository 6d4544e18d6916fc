//! Stopping an evaluation from another thread.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use scoped_tls::scoped_thread_local;

scoped_thread_local!(static FLAG: AtomicBool);

thread_local! {
    /// Whether the innermost [`interruptible`] work has seen its flag raised.
    static SEEN: Cell<bool> = const { Cell::new(false) };
}

/// The reason for which a solver or a trace fails when it is interrupted.
pub const REASON: &str = "stopped before the cause was found";

/// Work was cut short by its flag, and has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupted;

/// Does `work`, in which this thread's solvers and traced loops give up soon after `flag` is raised.
///
/// # Errors
/// If one of them gave up. Whatever `work` made of that is dropped, so that an interruption is never
/// taken for a rejected point.
#[inline]
pub fn interruptible<T>(flag: &AtomicBool, work: impl FnOnce() -> T) -> Result<T, Interrupted> {
    let outer = SEEN.replace(false);
    let result = FLAG.set(flag, work);
    if SEEN.replace(outer) { Err(Interrupted) } else { Ok(result) }
}

/// Does `work` to its end whatever the flag, as anything must whose result is kept for later calls.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    interruptible(&AtomicBool::new(false), work).expect("nothing raises this flag")
}

/// Does `work` with the flag of the work under way, which it may hand to other threads. If one of
/// those was interrupted, so was this.
pub(crate) fn sharing_flag<T>(
    work: impl FnOnce(&AtomicBool) -> Result<T, Interrupted>,
) -> Result<T, Interrupted> {
    let result = if FLAG.is_set() { FLAG.with(work) } else { work(&AtomicBool::new(false)) };
    result.inspect_err(|_| SEEN.set(true))
}

/// Whether the work under way should give up.
#[inline]
pub fn is_interrupted() -> bool {
    let is_raised = FLAG.is_set() && FLAG.with(|flag| flag.load(Ordering::Relaxed));
    if is_raised {
        SEEN.set(true);
    }
    is_raised
}
