//! Kernels for sums of products, which do all the linear work of a gradient.

use super::Memory;
use super::instruction::{Factors, Segment, Slot, Step, Term};
use super::vector::Vector;

/// Compiles `$body` once for each kind of factors, with `$product` as their product.
macro_rules! by_factors {
    ($memory:ident, $factors:expr, $product:ident => $body:expr, none => $none:expr) => {
        match $factors {
            Factors::None => $none,
            Factors::One(a) => {
                let $product = Runs([$memory.stream(a)]);
                $body
            }
            Factors::Two(a, b) => {
                let $product = Runs([$memory.stream(a), $memory.at(b)]);
                $body
            }
            Factors::Three(a, b, c) => {
                let $product = Runs([$memory.stream(a), $memory.at(b), $memory.at(c)]);
                $body
            }
            Factors::Gather(place) => {
                let $product = Gathered(place, []);
                $body
            }
            Factors::OneAndGather(a, place) => {
                let $product = Gathered(place, [$memory.stream(a)]);
                $body
            }
        }
    };
}

/// A product of contiguous factors.
struct Runs<const N: usize>([*const f64; N]);

impl<const N: usize> Runs<N> {
    #[inline(always)]
    fn at<V: Vector>(&self, memory: Memory, lane: usize) -> V {
        let mut product: V = memory.load(self.0[0], lane);
        for i in 1..N {
            product = product * memory.load(self.0[i], lane);
        }
        product
    }
}

/// A product of one gathered factor and contiguous ones.
struct Gathered<const N: usize>(u32, [*const f64; N]);

impl<const N: usize> Gathered<N> {
    #[inline(always)]
    fn at<V: Vector>(&self, memory: Memory, lane: usize) -> V {
        let mut product: V = memory.gather(self.0, lane);
        for i in 0..N {
            product = product * memory.load(self.1[i], lane);
        }
        product
    }
}

#[inline(always)]
fn scale(memory: Memory, term: &Term) -> f64 {
    term.weight * memory.get(term.shared[0]) * memory.get(term.shared[1])
}

/// One sum in each lane, in tiles that stay in registers while the terms go by.
#[inline(always)]
pub(super) fn sums<V: Vector>(memory: Memory, to: Slot, lanes: usize, terms: &[Term]) {
    let mut lane = 0;
    while lane < lanes {
        lane += match (lanes - lane).div_ceil(V::LANES) {
            1 => tile::<V, 1>(memory, to, lane, terms),
            2 => tile::<V, 2>(memory, to, lane, terms),
            3 | 4 => tile::<V, 4>(memory, to, lane, terms),
            5 | 6 => tile::<V, 6>(memory, to, lane, terms),
            _ => tile::<V, 8>(memory, to, lane, terms),
        };
    }
}

#[inline(always)]
fn tile<V: Vector, const N: usize>(
    memory: Memory,
    to: Slot,
    first: usize,
    terms: &[Term],
) -> usize {
    let mut sums = [V::splat(0.0); N];
    for term in terms {
        let scale = V::splat(scale(memory, term));
        by_factors!(memory, term.factors,
            product => for (i, sum) in sums.iter_mut().enumerate() {
                *sum = scale.mul_add(product.at(memory, first + i * V::LANES), *sum);
            },
            none => for sum in &mut sums {
                *sum = *sum + scale;
            }
        );
    }
    for (i, sum) in sums.iter().enumerate() {
        memory.store(to, first + i * V::LANES, *sum);
    }
    N * V::LANES
}

/// Long sums, with the lanes across their terms.
#[inline(always)]
pub(super) fn totals<V: Vector>(memory: Memory, mut to: Slot, segments: &[Segment]) {
    let zero = V::splat(0.0);
    let (mut total, mut rest) = (zero, 0.0);
    for Segment { term, lanes, ends_sum } in segments {
        let (lanes, scale) = (*lanes as usize, scale(memory, term));
        by_factors!(memory, term.factors,
            product => {
                let (scale, mut lane) = (V::splat(scale), 0);
                if lanes >= 8 * V::LANES {
                    let mut sums = [zero; 4];
                    while lane + 4 * V::LANES <= lanes {
                        for sum in &mut sums {
                            *sum = scale.mul_add(product.at(memory, lane), *sum);
                            lane += V::LANES;
                        }
                    }
                    total = total + ((sums[0] + sums[1]) + (sums[2] + sums[3]));
                }
                while lane + V::LANES <= lanes {
                    total = scale.mul_add(product.at(memory, lane), total);
                    lane += V::LANES;
                }
                if lane < lanes {
                    total = total + (scale * product.at(memory, lane)).first(lanes - lane, zero);
                }
            },
            none => rest += scale * lanes as i32 as f64
        );
        if *ends_sum {
            memory.set(to, total.sum() + rest);
            (total, rest, to) = (zero, 0.0, to + 1);
        }
    }
}

/// The scalar stream. A recurrence waits for one multiply-add a step, and not for memory.
#[inline(always)]
pub(super) fn steps<V: Vector>(memory: Memory, mut to: Slot, steps: &[Step]) {
    let (mut steps, mut last) = (steps.iter(), 0.0);
    while let Some(mut step) = steps.next() {
        let mut sum = step.offset;
        while !step.ends_sum {
            sum = V::scalar_mul_add(
                step.weight * memory.get(step.factors[0]),
                memory.get(step.factors[1]),
                sum,
            );
            let Some(next) = steps.next() else { return };
            step = next;
        }
        let second = if step.chained { last } else { memory.get(step.factors[1]) };
        last = V::scalar_mul_add(step.weight * memory.get(step.factors[0]), second, sum);
        memory.set(to, last);
        to = to + 1;
    }
}
