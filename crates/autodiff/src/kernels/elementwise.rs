//! Kernels that do one operation in each lane.

use super::instruction::{KernelOp, Operand, Slot};
use super::vector::{Pair, Vector};
use super::{Memory, gamma, math};
use crate::special::Special;

#[inline(always)]
pub(super) fn copy<V: Vector>(memory: Memory, to: Slot, lanes: usize, from: Operand) {
    for lane in (0..lanes).step_by(V::LANES) {
        memory.store::<V>(to, lane, memory.read(from, lane));
    }
}

#[inline(always)]
pub(super) fn map<V: Vector>(
    memory: Memory,
    op: KernelOp,
    to: Slot,
    lanes: usize,
    operands: &[Operand],
) {
    if let (KernelOp::Special(function @ (Special::Lgamma | Special::Digamma)), 3..) = (op, lanes) {
        gamma::map::<V>(memory, function, to, lanes, operands[0]);
    } else if lanes > 2 * V::LANES {
        V::apart(
            #[inline(always)]
            || map_on::<Pair<V>>(memory, op, to, lanes, operands),
        );
    } else {
        map_on::<V>(memory, op, to, lanes, operands);
    }
}

#[inline(always)]
fn map_on<V: Vector>(memory: Memory, op: KernelOp, to: Slot, lanes: usize, operands: &[Operand]) {
    macro_rules! each {
        (|$($x:ident),+| $result:expr) => {{
            let &[$($x),+] = operands else { unreachable!("wrong number of operands") };
            let mut lane = 0;
            while lane < lanes {
                $(let $x: V = memory.read($x, lane);)+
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
        KernelOp::ExpNegAbsDiff => {
            each!(|a, b| math::exp_of_negative(V::select(a.equal(b), zero, zero - (a - b).abs())))
        }
        KernelOp::Max => each!(|a, b| a.max(b)),
        KernelOp::Softmax2FromExp => each!(|a, b, c| V::select(a.less(b), c, one) / (c + one)),
        KernelOp::Special(Special::Tanh) => each!(|a| math::tanh(a)),
        KernelOp::Pow => lane_by_lane(memory, to, lanes, operands, &|x| x[0].powf(x[1])),
        KernelOp::Special(function) => {
            lane_by_lane(memory, to, lanes, operands, &|x| function.evaluate(x))
        }
        KernelOp::Partial(function, argument) => {
            lane_by_lane(memory, to, lanes, operands, &|x| function.partial(argument.into(), x))
        }
    }
}

#[inline(never)]
fn lane_by_lane(
    memory: Memory,
    to: Slot,
    lanes: usize,
    operands: &[Operand],
    function: &impl Fn(&[f64]) -> f64,
) {
    let mut buffer = [0.0; 8];
    let x = &mut buffer[..operands.len()];
    for lane in 0..lanes {
        x.iter_mut().zip(operands).for_each(|(x, &operand)| *x = memory.read_one(operand, lane));
        memory.set(to + lane, function(x));
    }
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
