//! Counts how often this thread's solvers evaluate their functions, and holds them to a limit.

use std::cell::Cell;

use crate::interrupt::{self, is_interrupted};

/// What solvers did within [`budgeted`] work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Evaluations of right-hand sides, integrands and residuals, those of nested solvers included.
    pub evaluations: u64,
    /// Whether one more was needed than the budget allowed.
    pub exhausted: bool,
}

#[derive(Clone, Copy)]
struct Budget {
    limit: u64,
    usage: Usage,
}

impl Budget {
    const fn new(limit: u64) -> Self {
        Self { limit, usage: Usage { evaluations: 0, exhausted: false } }
    }
}

thread_local! {
    static BUDGET: Cell<Budget> = const { Cell::new(Budget::new(u64::MAX)) };
}

/// Puts the outer budget back, also after a panic.
struct Restore(Budget);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        BUDGET.set(self.0);
    }
}

/// Does `work`, in which solvers fail once they need more than `limit` evaluations between them.
#[inline]
pub fn budgeted<T>(limit: Option<u64>, work: impl FnOnce() -> T) -> (T, Usage) {
    let _outer = Restore(BUDGET.replace(Budget::new(limit.unwrap_or(u64::MAX))));
    let result = work();
    (result, BUDGET.get().usage)
}

/// Counts one evaluation, if it may be made. A caller may count work of its own of about that size.
#[inline]
pub fn take_evaluation() -> bool {
    take_evaluations(1)
}

/// Counts so many evaluations, if they may all be made.
#[inline]
pub fn take_evaluations(count: u64) -> bool {
    let Budget { limit, usage: Usage { evaluations, .. } } = BUDGET.get();
    let exhausted = count > limit - evaluations;
    let usage =
        Usage { evaluations: if exhausted { limit } else { evaluations + count }, exhausted };
    BUDGET.set(Budget { limit, usage });
    !exhausted && !is_interrupted()
}

/// Fails if an evaluation may have been refused. A solver cannot tell that from a point where its
/// function has no value, so whatever it concluded is void.
pub(super) fn require_none_refused() -> Result<(), String> {
    let Budget { limit, usage } = BUDGET.get();
    if usage.exhausted {
        return Err(format!("the budget of {limit} evaluations is spent"));
    }
    if is_interrupted() { Err(interrupt::REASON.to_owned()) } else { Ok(()) }
}
