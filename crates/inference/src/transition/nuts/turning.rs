//! The generalised U-turn test, kept up to date as leaves arrive.
//!
//! A subtree has turned when its summed momentum points against the momentum at either
//! end. Whenever two subtrees join, the test is made on the whole, and on each subtree extended by the
//! nearest point of the other: without those two, a trajectory of nearly a full period goes unnoticed.

use std::mem::swap;

use crate::vector::{dot, vectorised};

/// A finished subtree's momenta, in the order in which it was built. A single leaf sets only `last`.
#[derive(Clone)]
struct Stretch {
    first: Vec<f64>,
    last: Vec<f64>,
    sum: Vec<f64>,
}

pub(super) struct Turning {
    /// At each height, the subtree that waits for its sibling.
    waiting: Vec<Stretch>,
    /// The momenta at the two ends of the whole trajectory, and their sum over it.
    ends: [Vec<f64>; 2],
    sum: Vec<f64>,
    spare: Vec<f64>,
}

impl Turning {
    pub fn new(dimension: usize, max_depth: u32) -> Self {
        let zeros = || vec![0.0; dimension];
        let waiting =
            vec![Stretch { first: zeros(), last: zeros(), sum: zeros() }; max_depth as usize];
        Turning { waiting, ends: [zeros(), zeros()], sum: zeros(), spare: zeros() }
    }

    pub fn start(&mut self, momentum: &[f64]) {
        self.ends.iter_mut().for_each(|end| end.copy_from_slice(momentum));
    }

    /// Adds the subtree's leaf number `leaf`, and tells whether any subtree that it completes has turned.
    pub fn add_leaf(&mut self, leaf: u32, momentum: &[f64]) -> bool {
        let height = leaf.trailing_ones() as usize;
        let (earlier, [subtree, ..]) = self.waiting.split_at_mut(height) else {
            unreachable!("within the depth limit")
        };
        subtree.last.copy_from_slice(momentum);
        let [single, taller @ ..] = earlier else { return false };
        swap(&mut subtree.first, &mut single.last);
        if turned(&subtree.first, momentum, &subtree.first, momentum, &mut subtree.sum) {
            return true;
        }
        taller.iter_mut().any(|earlier| {
            let later = [&subtree.first[..], momentum, &subtree.sum];
            let has_turned =
                join([&earlier.first, &earlier.last, &earlier.sum], later, &mut self.spare);
            swap(&mut subtree.first, &mut earlier.first);
            swap(&mut subtree.sum, &mut self.spare);
            has_turned
        })
    }

    /// Joins the finished subtree of this height to one side of the trajectory, and tests the whole.
    pub fn join(&mut self, height: u32, side: usize) -> bool {
        let Stretch { first, last, sum } = &mut self.waiting[height as usize];
        let has_turned = match height {
            0 => turned(&self.ends[side], last, &self.ends[side], last, &mut self.spare),
            _ => join(
                [&self.ends[1 - side], &self.ends[side], &self.sum],
                [first, last, sum],
                &mut self.spare,
            ),
        };
        swap(&mut self.sum, &mut self.spare);
        swap(&mut self.ends[side], last);
        has_turned
    }
}

vectorised! {
    /// Writes `a + b` to `sum`, and tells whether it points against either end.
    fn turned(a: &[f64], b: &[f64], first: &[f64], last: &[f64], sum: &mut [f64]) -> bool {
        for ((sum, a), b) in sum.iter_mut().zip(a).zip(b) {
            *sum = a + b;
        }
        dot(sum, first) <= 0.0 || dot(sum, last) <= 0.0
    }
}

/// Makes the three tests on two subtrees, each as its first, last and summed momenta. Unless one of
/// them finds a turn, `sum` is left with the total.
fn join(
    [first, last, earlier]: [&[f64]; 3],
    [next, end, later]: [&[f64]; 3],
    sum: &mut [f64],
) -> bool {
    turned(earlier, next, first, next, sum)
        || turned(last, later, last, end, sum)
        || turned(earlier, later, first, end, sum)
}
