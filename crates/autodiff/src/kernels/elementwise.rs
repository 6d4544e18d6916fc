//! Kernels that do one operation in each lane.

use std::f64::consts::LN_2;

use super::instruction::{Operand, Slot};
use super::vector::{Pair, Vector};
use super::{Memory, math};
use crate::{Op, Special};

#[inline(always)]
pub(super) fn copy<V: Vector>(memory: Memory, to: Slot, lanes: usize, from: Operand) {
    for lane in (0..lanes).step_by(V::LANES) {
        memory.store::<V>(to, lane, memory.read(from, lane));
    }
}

#[inline(always)]
pub(super) fn map<V: Vector>(memory: Memory, op: Op, to: Slot, lanes: usize, operands: &[Operand]) {
    if lanes > 2 * V::LANES {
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
        Op::Peak => each!(|a, b| a.max(b).max(V::splat(f64::MIN)).min(V::splat(f64::MAX))),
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

/// The sum of the logarithms of a run of slots, or of one plus each.
#[inline(always)]
pub(super) fn sum_log<V: Vector>(memory: Memory, from: Slot, lanes: usize, plus_one: bool) -> f64 {
    // Two products of four factors each are multiplied into a running mantissa, whose exponent then
    // moves to a running total. With every factor in this range, nothing overflows on the way.
    const SAFE: f64 = 1e36;
    let (zero, one, shift) = (V::splat(0.0), V::splat(1.0), V::splat(f64::from(plus_one)));
    let (mut exponent, mut mantissa, mut least, mut most, mut poison) = (zero, one, one, one, zero);
    let mut lane = 0;
    while lane < lanes {
        let mut products = [one; 2];
        let whole = lane + 8 * V::LANES <= lanes;
        for i in 0..8 {
            if whole || lane < lanes {
                let x = memory.load::<V>(memory.at(from), lane) + shift;
                let x = if whole { x } else { x.first(lanes - lane, one) };
                (least, most) = (least.min(x), most.max(x));
                products[i % 2] = products[i % 2] * x;
                lane += V::LANES;
            }
        }
        let product = products[0] * products[1];
        poison = product.mul_add(zero, poison);
        let parts = math::split(mantissa * product, 1.0);
        (exponent, mantissa) = (exponent + parts.0, parts.1);
    }
    let safe = V::bits(V::splat(1.0 / SAFE).less(least))
        & V::bits(most.less(V::splat(SAFE)))
        & V::bits(poison.equal(zero));
    let mut total = zero;
    if safe == (1 << V::LANES) - 1 {
        total = exponent.mul_add(V::splat(LN_2), math::log(mantissa));
    } else {
        for lane in (0..lanes).step_by(V::LANES) {
            total = total
                + math::log(memory.load::<V>(memory.at(from), lane) + shift)
                    .first(lanes - lane, zero);
        }
    }
    total.sum()
}
