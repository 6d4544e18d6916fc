//! Kernels that do one operation in each lane.

use super::instruction::{Operand, Slot};
use super::vector::{Pair, Vector};
use super::{Memory, gamma, math};
use crate::{Op, Special};

#[inline(always)]
pub(super) fn copy<V: Vector>(memory: Memory, to: Slot, lanes: usize, from: Operand) {
    for lane in (0..lanes).step_by(V::LANES) {
        memory.store::<V>(to, lane, memory.read(from, lane));
    }
}

#[inline(always)]
pub(super) fn map<V: Vector>(memory: Memory, op: Op, to: Slot, lanes: usize, operands: &[Operand]) {
    if let (Op::Special(function @ (Special::Lgamma | Special::Digamma)), 3..) = (op, lanes) {
        gamma::map::<V>(memory, function, to, lanes, operands[0]);
    } else if lanes > 2 * V::LANES {
        map_on::<Pair<V>>(memory, op, to, lanes, operands);
    } else {
        map_on::<V>(memory, op, to, lanes, operands);
    }
}

#[inline(always)]
fn map_on<V: Vector>(memory: Memory, op: Op, to: Slot, lanes: usize, operands: &[Operand]) {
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
        Op::Div => each!(|a, b| a / b),
        Op::Sqrt => each!(|a| a.sqrt()),
        Op::Exp => each!(|a| math::exp(a)),
        Op::Log => each!(|a| math::log(a)),
        Op::Log1p => each!(|a| math::log1p(a)),
        Op::Abs => each!(|a| a.abs()),
        Op::LogSumExpShift => {
            each!(|a, b| a.max(b).max(V::splat(f64::MIN)).min(V::splat(f64::MAX)))
        }
        Op::Less => each!(|a, b| V::select(a.less(b), one, zero)),
        Op::LessEqual => each!(|a, b| V::select(a.less_equal(b), one, zero)),
        Op::Equal => each!(|a, b| V::select(a.equal(b), one, zero)),
        Op::Select => each!(|a, b, c| V::select(a.equal(zero), c, b)),
        Op::Decay => {
            each!(|a, b| math::exp_of_negative(V::select(a.equal(b), zero, zero - (a - b).abs())))
        }
        Op::Max => each!(|a, b| a.max(b)),
        Op::Portion => each!(|a, b, c| V::select(a.less(b), c, one) / (c + one)),
        Op::Special(Special::Tanh) => each!(|a| math::tanh(a)),
        _ => lane_by_lane(memory, op, to, lanes, operands),
    }
}

#[inline(never)]
fn lane_by_lane(memory: Memory, op: Op, to: Slot, lanes: usize, operands: &[Operand]) {
    let mut buffer = [0.0; 8];
    let x = &mut buffer[..operands.len()];
    for lane in 0..lanes {
        x.iter_mut().zip(operands).for_each(|(x, &operand)| *x = memory.read_one(operand, lane));
        memory.set(to + lane as Slot, op.evaluate(x));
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
