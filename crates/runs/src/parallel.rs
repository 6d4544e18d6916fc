//! Work that can fail, spread over threads.

/// [`hmcc_inference::parallel_map`] over the indices below `count`, or the first of its errors.
pub(crate) fn map<S, R: Send, E: Send>(
    threads: usize,
    count: usize,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, usize) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    hmcc_inference::parallel_map(threads, 0..count, scratch, work).into_iter().collect()
}

/// [`map`], for work that needs no scratch space.
pub(crate) fn each<R: Send, E: Send>(
    threads: usize,
    count: usize,
    work: impl Fn(usize) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    map(threads, count, || (), |(), index| work(index))
}
