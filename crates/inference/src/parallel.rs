//! The pool of threads, and independent pieces of work spread over it.
//!
//! A pool lasts for one call and its threads are joined, so a process may fork afterwards. A target
//! may split a gradient with rayon, which the threads that have no chain then help with.

use std::cell::Cell;
use std::sync::{Barrier, Mutex};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

/// As much as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;
/// A gradient of fewer operations takes microseconds, which is less than waking a thread.
const LEAST_SHARED_OPERATIONS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// In no pool of this module.
    Outside,
    /// Doing the work of [`with_threads`], while the rest of the pool is idle.
    Leader,
    Worker,
}

thread_local! {
    static ROLE: Cell<Role> = const { Cell::new(Role::Outside) };
}

/// How many of `threads` can be kept busy by so many chains, whose gradients take so many
/// [`operations`](crate::Target::operations).
pub fn useful_threads(threads: usize, chains: usize, operations: usize) -> usize {
    if operations < LEAST_SHARED_OPERATIONS { threads.min(chains) } else { threads }
}

/// Does `work` in a rayon pool of at most `threads` threads, which every call of this crate inside it
/// shares. One thread needs no pool, except to keep the work out of a pool of the caller's.
pub fn with_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    if ROLE.get() != Role::Outside || (threads <= 1 && rayon::current_thread_index().is_none()) {
        return work();
    }
    let (mut work, mut result) = (Some(work), None);
    in_a_pool(threads, &mut || result = work.take().map(|work| work()));
    result.expect("the work is done once")
}

/// It is not generic, so that rayon's pool is compiled once and not for each caller.
fn in_a_pool(threads: usize, work: &mut (dyn FnMut() + Send)) {
    let mut size = threads.max(1);
    // Where the system refuses so many threads, fewer do the work.
    while size > 0 {
        let builder = ThreadPoolBuilder::new().num_threads(size).stack_size(STACK_BYTES);
        let serve = |thread: ThreadBuilder| as_role(Role::Worker, || thread.run());
        match builder.build_scoped(serve, |pool| pool.install(|| as_role(Role::Leader, &mut *work)))
        {
            Ok(()) => return,
            Err(_) => size /= 2,
        }
    }
    as_role(Role::Worker, work);
}

fn as_role<R>(role: Role, work: impl FnOnce() -> R) -> R {
    struct Restore(Role);
    impl Drop for Restore {
        fn drop(&mut self) {
            ROLE.set(self.0);
        }
    }
    let _outer = Restore(ROLE.replace(role));
    work()
}

/// The results of `work` for each item, in order, from at most `threads` threads. Each thread has its
/// own `scratch` space. A call inside `work` keeps to its own thread.
pub fn parallel_map<I, S, R: Send>(
    threads: usize,
    items: impl ExactSizeIterator<Item = I> + Send,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, I) -> R + Sync,
) -> Vec<R> {
    let mut results = Vec::from_iter((0..items.len()).map(|_| None));
    let (threads, queue) = (threads.min(items.len()), Mutex::new(items.zip(&mut results)));
    let next = || queue.lock().expect("the queue is not held during the work").next();
    on_each_thread(threads, &|| {
        let mut scratch = scratch();
        while let Some((item, result)) = next() {
            *result = Some(work(&mut scratch, item));
        }
    });
    drop(queue);
    results.into_iter().map(|result| result.expect("the queue was emptied")).collect()
}

fn on_each_thread(threads: usize, worker: &(dyn Fn() + Sync)) {
    with_threads(threads, || {
        if threads <= 1 || ROLE.get() != Role::Leader {
            return worker();
        }
        // A thread that waits inside a gradient takes any job that it finds. So no worker starts
        // while another's job is still to be found, or one chain could be run inside another.
        let all_started = Barrier::new(threads.min(rayon::current_num_threads()));
        rayon::broadcast(|thread| {
            if thread.index() < threads {
                all_started.wait();
                as_role(Role::Worker, worker);
            }
        });
    });
}
