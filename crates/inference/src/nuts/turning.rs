//! The generalised U-turn test, kept up to date as leaves arrive.
//!
//! A stretch of trajectory has turned when its summed momentum points against the momentum at either
//! end. Whenever two stretches join, the test is made on the whole, and on each stretch extended by the
//! nearest point of the other: without those two, a trajectory of nearly a full period goes unnoticed.

use std::mem::swap;

use crate::vector::{add_scaled, dot};

/// A finished subtree's momenta, in the order in which it was built.
#[derive(Clone)]
struct Stretch {
    first: Vec<f64>,
    last: Vec<f64>,
    sum: Vec<f64>,
}

pub(super) struct Turning {
    /// At each height, the subtree that waits for its sibling.
    waiting: Vec<Stretch>,
    newest: Stretch,
    /// The momenta at the two ends of the whole trajectory, and their sum over it.
    ends: [Vec<f64>; 2],
    sum: Vec<f64>,
}

impl Turning {
    pub fn new(dimension: usize, max_depth: u32) -> Self {
        let zeros = || vec![0.0; dimension];
        let newest = Stretch { first: zeros(), last: zeros(), sum: zeros() };
        let waiting = vec![newest.clone(); max_depth as usize];
        Turning { waiting, newest, ends: [zeros(), zeros()], sum: zeros() }
    }

    pub fn start(&mut self, momentum: &[f64]) {
        self.ends.iter_mut().for_each(|end| end.copy_from_slice(momentum));
        self.sum.copy_from_slice(momentum);
    }

    /// Adds the subtree's leaf number `leaf`, and tells whether any subtree that it completes has turned.
    pub fn add_leaf(&mut self, leaf: u32, momentum: &[f64]) -> bool {
        let newest = &mut self.newest;
        newest.first.copy_from_slice(momentum);
        newest.last.copy_from_slice(momentum);
        newest.sum.copy_from_slice(momentum);
        let height = leaf.trailing_ones() as usize;
        for earlier in &mut self.waiting[..height] {
            if turned(&earlier.first, &earlier.last, &earlier.sum, newest) {
                return true;
            }
            add_scaled(&mut newest.sum, 1.0, &earlier.sum);
            swap(&mut newest.first, &mut earlier.first);
        }
        swap(newest, &mut self.waiting[height]);
        false
    }

    /// Joins the finished subtree of this height to one side of the trajectory, and tests the whole.
    pub fn join(&mut self, height: u32, side: usize) -> bool {
        let subtree = &mut self.waiting[height as usize];
        let has_turned = turned(&self.ends[1 - side], &self.ends[side], &self.sum, subtree);
        add_scaled(&mut self.sum, 1.0, &subtree.sum);
        swap(&mut self.ends[side], &mut subtree.last);
        has_turned
    }
}

fn turned(first: &[f64], last: &[f64], sum: &[f64], later: &Stretch) -> bool {
    let against = |a: &[f64], b: &[f64], end: &[f64]| dot(a, end) + dot(b, end) <= 0.0;
    against(sum, &later.sum, first)
        || against(sum, &later.sum, &later.last)
        || against(sum, &later.first, first)
        || against(sum, &later.first, &later.first)
        || against(last, &later.sum, last)
        || against(last, &later.sum, &later.last)
}
