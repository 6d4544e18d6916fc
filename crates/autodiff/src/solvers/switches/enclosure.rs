//! Interval arithmetic over a window of time, which keeps affine functions of time exact.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use crate::graph::{Interval, Op};
use crate::special::Special;

/// Bounds the relative rounding error of one operation, in any of the engines.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// At `s` into the window, a node's value is `rate * s` plus something from `low` to `high`,
/// however it is rounded. Both ends are NaN if the node is NaN throughout.
#[derive(Clone, Copy, Debug)]
pub struct Enclosure {
    pub rate: f64,
    pub low: f64,
    pub high: f64,
}

impl From<f64> for Enclosure {
    fn from(x: f64) -> Self {
        Self { rate: 0.0, low: x, high: x }
    }
}

impl Enclosure {
    /// Anything, NaN included, as at a pole or at the edge of a function's domain.
    const UNKNOWN: Self = Self { rate: 0.0, low: f64::NEG_INFINITY, high: f64::INFINITY };

    pub fn is_unknown(self) -> bool {
        self.low == f64::NEG_INFINITY && self.high == f64::INFINITY
    }

    pub fn is_nan(self) -> bool {
        self.low.is_nan()
    }

    pub fn is_constant(self) -> bool {
        self.is_nan() || self.rate == 0.0 && self.low == self.high
    }

    pub fn width(self) -> f64 {
        if self.high > self.low { self.high - self.low } else { 0.0 }
    }

    /// For how long the node surely stays in `allowed`.
    pub fn time_within(self, allowed: Interval) -> f64 {
        if !allowed.contains(self.low) || !allowed.contains(self.high) {
            return 0.0;
        }
        let room = if self.rate > 0.0 { allowed.high - self.high } else { self.low - allowed.low };
        if self.rate == 0.0 { f64::INFINITY } else { room / self.rate.abs() }
    }

    fn range(self, window: f64) -> Interval {
        let change = self.rate * window;
        Interval::new(self.low + change.min(0.0), self.high + change.max(0.0))
    }

    /// The ends are moved outward by the rounding error of terms whose sizes add up to `sizes`.
    fn rounded(rate: f64, [low, high]: [f64; 2], sizes: [f64; 2]) -> Self {
        if low.is_nan() && high.is_nan() || low == high && low.is_infinite() {
            return low.into();
        }
        if low.is_nan() || high.is_nan() || !rate.is_finite() {
            return Self::UNKNOWN;
        }
        Self { rate, low: low - ROUNDING * sizes[0], high: high + ROUNDING * sizes[1] }
    }

    /// A sum of weighted terms.
    pub fn sum(terms: impl IntoIterator<Item = (f64, Self)>) -> Self {
        let (mut rate, mut ends, mut sizes, mut varies) = (0.0, [0.0; 2], [0.0; 2], false);
        for (weight, x) in terms {
            if x.is_unknown() {
                return Self::UNKNOWN;
            }
            let own = if weight < 0.0 { [x.high, x.low] } else { [x.low, x.high] };
            for (end, term) in own.map(|end| weight * end).into_iter().enumerate() {
                ends[end] += term;
                sizes[end] += term.abs();
            }
            rate += weight * x.rate;
            varies |= weight != 0.0 && !x.is_constant();
        }
        if varies { Self::rounded(rate, ends, sizes) } else { ends[0].into() }
    }

    /// An operation for which [`has_bounds`] holds, other than a branch.
    pub fn of(op: Op, x: &[Self], window: f64) -> Self {
        let is_factor = |x: Self| x.is_constant() && x.low.is_finite();
        match (op, x) {
            (Op::Add, &[a, b]) => Self::sum([(1.0, a), (1.0, b)]),
            (Op::Sub, &[a, b]) => Self::sum([(1.0, a), (-1.0, b)]),
            (Op::Sum, _) => Self::sum(
                x[1..].chunks_exact(2).map(|term| (term[0].low, term[1])).chain([(1.0, x[0])]),
            ),
            (Op::Mul, &[a, b]) if is_factor(a) => Self::sum([(a.low, b)]),
            (Op::Mul, &[a, b]) if is_factor(b) => Self::sum([(b.low, a)]),
            (Op::Div, &[a, b]) if is_factor(b) && b.low != 0.0 => Self::sum([(b.low.recip(), a)]),
            _ if x.iter().any(|x| x.is_unknown()) => Self::UNKNOWN,
            (Op::Special(Special::Sin), &[a]) => wave(f64::sin, FRAC_PI_2, a.range(window)),
            (Op::Special(Special::Cos), &[a]) => wave(f64::cos, 0.0, a.range(window)),
            _ => monotone(op, x, window),
        }
    }
}

/// The special functions that have an enclosure, each with its number of arguments. All but the
/// first two are [monotone].
#[rustfmt::skip]
const BOUNDED: [(Special, usize); 30] = {
    use Special::*;
    [
        (Sin, 1), (Cos, 1), (Asin, 1), (Acos, 1), (Atan, 1), (Sinh, 1), (Cosh, 1), (Tanh, 1),
        (Asinh, 1), (Acosh, 1), (Atanh, 1), (Expm1, 1), (Log2, 1), (Log10, 1), (Cbrt, 1), (Hypot, 2),
        (LambertW0, 1), (LambertWm1, 1), (Erf, 1), (Erfc, 1), (NormalLcdf, 1), (ScaledNormalLcdf, 1),
        (NormalQuantile, 1), (NormalLogQuantile, 1), (SkewNormalLcdf, 2), (StudentLcdf, 2),
        (LogGammaP, 2), (LogGammaQ, 2), (LogIncBeta, 3), (Log1mExp, 1),
    ]
};

/// Whether an operation that does not branch has an enclosure.
pub fn has_bounds(op: Op) -> bool {
    match op {
        Op::Special(function) => BOUNDED.iter().any(|entry| entry.0 == function),
        Op::Block(_) | Op::Partial(..) => false,
        _ => true,
    }
}

/// A sine or cosine that has a maximum at `crest`.
fn wave(function: fn(f64) -> f64, crest: f64, Interval { low, high }: Interval) -> Enclosure {
    if !(low.is_finite() && high.is_finite()) {
        return if low < high { Enclosure::UNKNOWN } else { f64::NAN.into() };
    }
    let reaches = |phase: f64| ((low - phase) / TAU).ceil() <= ((high - phase) / TAU).floor();
    let (a, b) = (function(low), function(high));
    let least = if reaches(crest + PI) { -1.0 } else { a.min(b) };
    let most = if reaches(crest) { 1.0 } else { a.max(b) };
    Enclosure::rounded(0.0, [least, most], [least.abs(), most.abs()])
}

/// An operation that is monotone in each operand on either side of zero, so that its extremes are
/// where each operand is at an end of its range or at zero.
fn monotone(op: Op, x: &[Enclosure], window: f64) -> Enclosure {
    const MAX_OPERANDS: usize = 3;
    let (mut candidates, mut counts) = ([[0.0; 4]; MAX_OPERANDS], [1; MAX_OPERANDS]);
    for (i, Interval { low, high }) in x.iter().map(|x| x.range(window)).enumerate() {
        candidates[i] = [low, high, -0.0, 0.0];
        counts[i] = if low < 0.0 && 0.0 < high { 4 } else { 1 + usize::from(low < high) };
    }
    let (mut least, mut most, mut has_nan) = (f64::NAN, f64::NAN, false);
    for mut corner in 0..counts.iter().product() {
        let operands: [f64; MAX_OPERANDS] = std::array::from_fn(|i| {
            let which = corner % counts[i];
            corner /= counts[i];
            candidates[i][which]
        });
        let value = op.evaluate(&operands[..x.len()]);
        (least, most, has_nan) = (least.min(value), most.max(value), has_nan || value.is_nan());
    }
    match has_nan && !least.is_nan() {
        true => Enclosure::UNKNOWN,
        false => Enclosure::rounded(0.0, [least, most], [least.abs(), most.abs()]),
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::{BOUNDED, Enclosure};
    use crate::graph::Op;

    #[test]
    fn every_value_in_a_window_lies_in_its_enclosure() {
        let unary = [Op::Sqrt, Op::Exp, Op::Log, Op::Log1p].map(|op| (op, 1));
        let binary = [
            Op::Add,
            Op::Sub,
            Op::Mul,
            Op::Div,
            Op::Pow,
            Op::LogSumExp,
            Op::Softmax2,
            Op::LogSumExpShift,
        ];
        let special = BOUNDED.map(|(function, arity)| (Op::Special(function), arity));
        let mut rng = SmallRng::seed_from_u64(1);
        for (op, arity) in unary.into_iter().chain(binary.map(|op| (op, 2))).chain(special) {
            let mut bounded = 0;
            for _ in 0..300 {
                let window = rng.random_range(-4.0..2.0f64).exp();
                let line = |_| Enclosure {
                    rate: f64::from(rng.random_range(-1..=1)) * rng.random_range(0.0..2.0),
                    ..rng.random_range(-2.0..3.0).into()
                };
                let x: Vec<Enclosure> = (0..arity).map(line).collect();
                let found = Enclosure::of(op, &x, window);
                bounded += usize::from(!found.is_unknown() && !found.is_nan());
                for s in
                    (1..10).map(|i| window * f64::from(i) / 10.0).filter(|_| !found.is_unknown())
                {
                    let at: Vec<f64> = x.iter().map(|x| x.low + x.rate * s).collect();
                    let rest = op.evaluate(&at) - found.rate * s;
                    let slack = if rest.is_finite() { 1e-12 * rest.abs().max(1.0) } else { 0.0 };
                    let holds = found.low - slack <= rest && rest <= found.high + slack;
                    assert!(
                        holds || found.is_nan() && rest.is_nan(),
                        "{op:?} at {at:?}: {found:?}"
                    );
                }
            }
            assert!(bounded > 5, "{op:?}");
        }
    }
}
