//! Kernels that do one operation in each lane.

use super::instruction::{KernelOp, Operand, Slot};
use super::sources::{Sources, doubles, in_chunks};
use super::vector::{Pair, Vector};
use super::{Memory, math, special};
use crate::special::Special;

#[inline(always)]
pub(super) fn copy<V: Vector>(memory: Memory, to: Slot, lanes: usize, from: Operand) {
    for lane in (0..lanes).step_by(V::LANES) {
        memory.store::<V>(to, lane, memory.read(from, lane));
    }
}

/// A lane's result has the same bits whatever its neighbours are, and however many.
#[inline(always)]
pub(super) fn map<V: Vector>(
    memory: Memory,
    op: KernelOp,
    to: Slot,
    lanes: usize,
    operands: &[Operand],
) {
    let is_done = lanes <= 2 * V::LANES
        && map_common::<V>(
            memory,
            op,
            to,
            lanes,
            #[inline(always)]
            |i, lane| memory.read(operands[i], lane),
        );
    if !is_done {
        V::apart(
            #[inline(always)]
            || map_in_pairs::<V>(memory, op, to, lanes, operands),
        );
    }
}

#[inline(always)]
fn map_in_pairs<V: Vector>(
    memory: Memory,
    op: KernelOp,
    to: Slot,
    lanes: usize,
    operands: &[Operand],
) {
    in_chunks::<Pair<V>>(
        memory,
        to,
        lanes,
        operands,
        #[inline(always)]
        |chunk: &Sources| {
            let done =
                if const { doubles::<Pair<V>>() } { map_doubled::<Pair<V>>(op, chunk) } else { 0 };
            if !map_common::<Pair<V>>(
                memory,
                op,
                chunk.to + done,
                chunk.lanes - done,
                #[inline(always)]
                |i, lane| chunk.read(i, done + lane),
            ) {
                special::map::<Pair<V>>(op, chunk);
            }
        },
    );
}

/// Runs an exponential or a logarithm in the lanes that fill pairs of `V`, and returns their number.
#[inline(always)]
fn map_doubled<V: Vector>(op: KernelOp, chunk: &Sources) -> usize {
    let lanes = chunk.doubled_lanes::<V>();
    macro_rules! each {
        (|$lane:ident| $result:expr) => {
            for $lane in (0..lanes).step_by(2 * V::LANES) {
                chunk.memory.store::<Pair<V>>(chunk.to, $lane, $result);
            }
        };
    }
    match op {
        KernelOp::Exp => each!(|lane| math::exp(chunk.read(0, lane))),
        KernelOp::Log => each!(|lane| math::log(chunk.read(0, lane))),
        KernelOp::ExpNegAbsDiff => {
            each!(|lane| math::exp_neg_abs_diff(chunk.read(0, lane), chunk.read(1, lane)))
        }
        _ => return 0,
    }
    lanes
}

/// Runs `op` if it is one of the short kernels, and tells whether it is. `read` gives the vector of
/// an operand from a lane on.
#[inline(always)]
fn map_common<V: Vector>(
    memory: Memory,
    op: KernelOp,
    to: Slot,
    lanes: usize,
    read: impl Fn(usize, usize) -> V,
) -> bool {
    macro_rules! each {
        (|$($x:ident),+| $result:expr) => {{
            let mut lane = 0;
            while lane < lanes {
                let mut operand = 0;
                $(operand += 1; let $x = read(operand - 1, lane);)+
                memory.store(to, lane, $result);
                lane += V::LANES;
            }
        }};
    }
    let (zero, one) = (V::splat(0.0), V::splat(1.0));
    match op {
        KernelOp::Div => each!(|a, b| a / b),
        KernelOp::Sqrt => each!(|a| a.sqrt()),
        KernelOp::Exp => each!(|a| math::exp(a)),
        KernelOp::Log => each!(|a| math::log(a)),
        KernelOp::Log1p => each!(|a| math::log1p(a)),
        KernelOp::Abs => each!(|a| a.abs()),
        KernelOp::LogSumExpShift => {
            each!(|a, b| a.max(b).max(V::splat(f64::MIN)).min(V::splat(f64::MAX)))
        }
        KernelOp::Less => each!(|a, b| V::select(a.less(b), one, zero)),
        KernelOp::LessEqual => each!(|a, b| V::select(a.less_equal(b), one, zero)),
        KernelOp::Equal => each!(|a, b| V::select(a.equal(b), one, zero)),
        KernelOp::Select => each!(|a, b, c| V::select(a.equal(zero), c, b)),
        KernelOp::ExpNegAbsDiff => each!(|a, b| math::exp_neg_abs_diff(a, b)),
        KernelOp::Max => each!(|a, b| a.max(b)),
        KernelOp::Softmax2FromExp => each!(|a, b, c| V::select(a.less(b), c, one) / (c + one)),
        KernelOp::Special(Special::Tanh) => each!(|a| math::tanh(a)),
        KernelOp::Pow | KernelOp::Special(_) | KernelOp::Partial(..) => return false,
    }
    true
}

#[inline(always)]
pub(super) fn all_within<V: Vector>(
    memory: Memory,
    lanes: usize,
    [x, low, high]: [Operand; 3],
) -> bool {
    let mut outside = 0;
    for lane in (0..lanes).step_by(V::LANES) {
        let x: V = memory.read(x, lane);
        let inside = V::bits(memory.read::<V>(low, lane).less_equal(x))
            & V::bits(x.less_equal(memory.read(high, lane)));
        outside |= !inside & ((1 << (lanes - lane).min(V::LANES)) - 1);
    }
    outside == 0
}
