//! `lgamma` and `digamma` on vectors: Stirling's series, after ten steps up where the argument is small.

use super::Memory;
use super::instruction::{Operand, Slot};
use super::math::{log, polynomial};
use super::vector::Vector;
use crate::special::Special;
use crate::special::gamma::{ASYMPTOTIC, bernoulli_over, stirling_coefficients};
use crate::special::normal::LN_SQRT_2PI;

/// The series' error is up to 1e-14 even where the functions vanish.
const NEAR_ZERO: f64 = 0.01;

#[inline(always)]
pub(super) fn map<V: Vector>(
    memory: Memory,
    function: Special,
    to: Slot,
    lanes: usize,
    from: Operand,
) {
    let is_digamma = function == Special::Digamma;
    let coefficients = if is_digamma { bernoulli_over(|k| k) } else { stirling_coefficients() };
    let (one, half) = (V::splat(1.0), V::splat(0.5));
    for lane in (0..lanes).step_by(V::LANES) {
        let [x, steps, derivative] = step_up::<V>(memory.read(from, lane));
        let (u, log_x) = (one / x, log(x));
        let series = u * polynomial(u * u, &coefficients);
        let result = if is_digamma {
            log_x - u.mul_add(series + half, derivative / steps)
        } else {
            (x - half).mul_add(log_x - one, series + V::splat(LN_SQRT_2PI - 0.5) - log(steps))
        };
        memory.store(to, lane, result);
    }
    redo_hard_lanes(memory, function, to, lanes, from);
}

/// Computes the lanes again whose argument is beyond the series, or whose result is near zero.
fn redo_hard_lanes(memory: Memory, function: Special, to: Slot, lanes: usize, from: Operand) {
    for lane in 0..lanes {
        let (x, slot) = (memory.read_one(from, lane), to + lane);
        if !(1e-300..1e300).contains(&x) || memory.get(slot).abs() < NEAR_ZERO {
            memory.set(slot, function.evaluate(&[x]));
        }
    }
}

/// An argument that is large enough for the series, the product of the steps that led up to it,
/// and that product's derivative.
#[inline(always)]
fn step_up<V: Vector>(x: V) -> [V; 3] {
    // The factors pair up: `(x + k)(x + 9 - k) = x (x + 9) + k (9 - k)`.
    let pair = x * (x + V::splat(9.0));
    let (mut product, mut derivative) = (pair, V::splat(1.0));
    for rest in [8.0, 14.0, 18.0, 20.0] {
        let factor = pair + V::splat(rest);
        (product, derivative) = (product * factor, derivative.mul_add(factor, product));
    }
    let small = x.less(V::splat(ASYMPTOTIC));
    [
        V::select(small, x + V::splat(10.0), x),
        V::select(small, product, V::splat(1.0)),
        V::select(small, derivative * (x + x + V::splat(9.0)), V::splat(0.0)),
    ]
}
