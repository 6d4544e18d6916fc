//! Counts how often this thread's solvers evaluate their functions, and holds them to a limit.

use std::cell::Cell;

use rayon::prelude::*;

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

/// Counts some evaluations, as far as the budget goes, and tells whether all of them may be made.
#[inline]
pub fn take_evaluations(count: u64) -> bool {
    let Budget { limit, usage: Usage { evaluations, exhausted } } = BUDGET.get();
    let allowed = count.min(limit - evaluations);
    let exhausted = exhausted || allowed < count;
    BUDGET.set(Budget { limit, usage: Usage { evaluations: evaluations + allowed, exhausted } });
    !exhausted && !is_interrupted()
}

/// Does `work` on each part, on the idle threads of the pool. The outcome and the count are those of
/// doing the parts in order until one fails.
pub(crate) fn on_threads<T: Send>(
    parts: Vec<T>,
    work: impl Fn(T) -> Result<(), String> + Sync,
) -> Result<(), String> {
    let Budget { limit, usage } = BUDGET.get();
    let left = Some(limit - usage.evaluations);
    let all = interrupt::sharing_flag(|flag| {
        let one = |part| interrupt::interruptible(flag, || budgeted(left, || work(part)));
        // While this thread waits it may take up other work, which has no claim on the budget.
        budgeted(None, || parts.into_par_iter().map(one).collect::<Result<Vec<_>, _>>()).0
    });
    for (outcome, usage) in all.map_err(|_| interrupt::REASON)? {
        take_evaluations(usage.evaluations + u64::from(usage.exhausted));
        require_none_refused().and(outcome)?;
    }
    Ok(())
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
