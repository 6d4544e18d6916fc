//! Which threads do the work.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;

use rayon::prelude::*;

use super::Fit;
use crate::{Fault, Settings, Target, parallel_map, with_threads};

/// A standard normal that notes each thread that evaluates it, with the size of its pool.
#[derive(Clone)]
struct Watched<'a> {
    operations: usize,
    seen: &'a Mutex<HashSet<(thread::ThreadId, Option<usize>)>>,
}

impl Target for Watched<'_> {
    fn dimension(&self) -> usize {
        1
    }

    fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        let pool = rayon::current_thread_index().map(|_| rayon::current_num_threads());
        self.seen.lock().unwrap().insert((thread::current().id(), pool));
        gradient[0] = -x[0];
        Ok(-0.5 * x[0] * x[0])
    }

    fn operations(&self) -> usize {
        self.operations
    }
}

/// How many threads computed a run's gradients, and the size of the pool that all were in.
fn watch(chains: usize, threads: usize, operations: usize) -> (usize, Option<usize>) {
    let (seen, settings) = (Mutex::default(), Settings { chains, threads, ..Settings::default() });
    Fit::new(Watched { operations, seen: &seen }, &Settings { draws: 10, ..settings });
    let pools: Vec<_> = seen.into_inner().unwrap().into_iter().map(|(_, pool)| pool).collect();
    assert!(pools.iter().all(|&pool| pool == pools[0]), "{pools:?}");
    (pools.len(), pools[0])
}

#[test]
fn every_gradient_of_a_run_is_computed_in_one_pool() {
    assert!(matches!(watch(4, 3, 100), (1..=3, Some(3))));
    assert_eq!(watch(1, 3, 1_000_000), (1, Some(3)));
    assert_eq!(watch(1, 3, 100), (1, None));
    assert_eq!(watch(4, 1, 1_000_000), (1, None));
}

#[test]
fn a_run_keeps_out_of_its_callers_pool() {
    let callers = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    assert_eq!(callers.install(|| watch(2, 1, 1_000_000)), (1, Some(1)));
}

#[test]
fn an_item_that_waits_for_its_parts_takes_up_no_other_item() {
    thread_local!(static IS_BUSY: Cell<bool> = const { Cell::new(false) });
    let work = |(): &mut (), item: u64| {
        assert!(!IS_BUSY.replace(true));
        let parts = (0..16).into_par_iter().inspect(|_| thread::yield_now());
        let sum: u64 = parts.map(|part| part * item).sum();
        IS_BUSY.set(false);
        sum
    };
    with_threads(4, || {
        (0..50).for_each(|_| {
            assert_eq!(parallel_map(4, 0..3u32, || (), |s, i| work(s, i.into())), [0, 120, 240])
        })
    });
}

#[test]
fn maps_nest() {
    let row = |(): &mut (), i: u32| parallel_map(2, 0..2, || (), |(), j: u32| 10 * i + j);
    assert_eq!(parallel_map(2, 0..3, || (), row), [[0, 1], [10, 11], [20, 21]]);
}

#[test]
#[should_panic(expected = "the third item")]
fn a_panic_reaches_the_caller() {
    parallel_map(2, 0..4, || (), |(), item| assert!(item != 2, "the third item"));
}
