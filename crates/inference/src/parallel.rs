//! Independent pieces of work, spread over threads.

use std::sync::Mutex;
use std::thread;

/// The results of `work` for each item, in order, from at most `threads` threads. Each thread has its
/// own `scratch` space, and the caller's thread is one of them.
pub fn parallel_map<I, S, R: Send>(
    threads: usize,
    items: impl ExactSizeIterator<Item = I> + Send,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, I) -> R + Sync,
) -> Vec<R> {
    let (threads, queue) = (threads.min(items.len()), Mutex::new(items.enumerate()));
    let next = || queue.lock().expect("the queue is not held during the work").next();
    let worker = || {
        let mut scratch = scratch();
        let mine = std::iter::from_fn(next).map(|(index, item)| (index, work(&mut scratch, item)));
        mine.collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        // Where the system refuses another thread, those that it gave do all the work.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, worker).ok();
        let others: Vec<_> = (1..threads).map_while(spawn).collect();
        let mut results = worker();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
