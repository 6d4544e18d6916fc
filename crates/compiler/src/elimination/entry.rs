//! The entries of tables, and their sums and products.
//!
//! An entry is a logarithm. Where it is that of a few probabilities, their product is kept as well, so that a
//! sum takes no exponentials. That is done only if some term of the sum cannot underflow while each
//! probability is over `exp(TINY)`, or 1e-65. What the other terms lose to underflow is then too small to count.

use hmcc_autodiff::{Graph, Op, Real};

use super::IMPOSSIBLE;
use super::builder::Ranges;

const TINY: f64 = -150.0;
/// The logarithm of the least weight that has all its digits, with room for a factor of `LARGEST`.
const SAFE: f64 = -630.0;
const LARGEST: f64 = 1e15;
/// The most probabilities in a product.
const LONGEST: u8 = 16;

/// A log weight.
#[derive(Clone, Copy)]
pub struct Entry {
    pub value: Real,
    /// Whether it is finite at every point, but for overflow.
    is_finite: bool,
    weight: Option<Weight>,
}

/// A weight that is not a logarithm.
#[derive(Clone, Copy)]
struct Weight {
    value: Real,
    most: f64,
    log_least: f64,
}

impl Weight {
    fn known(log: f64) -> Option<Self> {
        let value = log.exp();
        (log.abs() < LARGEST.ln()).then_some(Self {
            value: value.into(),
            most: value,
            log_least: log,
        })
    }

    /// The probability whose logarithm `x` is.
    fn inside(x: Real, ranges: &Ranges) -> Option<Self> {
        let node = x.node().filter(|_| ranges.of(x).is_some_and(|range| range.high <= 0.0))?;
        let (op, operand) =
            Graph::recording(|graph| (graph.op(node), graph.operands(node).first().copied()));
        let value = match op {
            Op::Log => operand?,
            Op::Log1p => 1.0 + operand?,
            _ => return None,
        };
        Some(Self { value, most: 1.0, log_least: TINY })
    }

    fn product(all: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let all: Vec<Self> = all.collect::<Option<_>>()?;
        let most = all.iter().map(|one| one.most.max(1.0)).product();
        let log_least = all.iter().map(|one| one.log_least.min(0.0)).sum();
        let value = || all.iter().fold(Real::ONE, |product, one| product * one.value);
        (most < LARGEST && log_least >= TINY * f64::from(LONGEST)).then(|| Self {
            value: value(),
            most,
            log_least,
        })
    }

    fn sum(all: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let all: Vec<Self> = all.collect::<Option<_>>()?;
        let log_least = all.iter().map(|one| one.log_least).fold(f64::NEG_INFINITY, f64::max);
        let (value, most) = (all.iter().map(|one| one.value), all.iter().map(|one| one.most));
        (log_least > SAFE).then(|| Self { value: value.sum(), most: most.sum(), log_least })
    }
}

impl Entry {
    pub const IMPOSSIBLE: Self = Self { value: IMPOSSIBLE, is_finite: false, weight: None };

    pub fn known(log: f64) -> Self {
        Self { value: log.into(), is_finite: true, weight: Weight::known(log) }
    }

    /// Weighted nodes plus some entries. It may be NaN until it is [masked](Self::masked).
    pub fn total(terms: &[(f64, Real)], more: &[Self], ranges: &Ranges) -> Self {
        let is_finite = terms.iter().all(|term| ranges.of(term.1).is_some())
            && more.iter().all(|one| one.is_finite);
        let own = terms.iter().map(|&(weight, x)| (weight.into(), x));
        let value = Real::dot(own.chain(more.iter().map(|one| (Real::ONE, one.value))));
        let factors = terms.iter().flat_map(|&(power, x)| {
            let is_small = (1..=LONGEST).any(|whole| f64::from(whole) == power);
            let factor = is_small.then(|| Weight::inside(x, ranges)).flatten();
            std::iter::repeat_n(factor, if is_small { power as usize } else { 1 })
        });
        let weight = Weight::product(more.iter().map(|one| one.weight).chain(factors));
        Self { value, is_finite, weight }
    }

    /// The same, but minus infinity for NaN. Where it is either, no derivative passes through it.
    pub fn masked(self) -> Self {
        let masked = || IMPOSSIBLE.less(self.value).select(self.value, IMPOSSIBLE);
        Self { value: if self.is_finite { self.value } else { masked() }, ..self }
    }

    pub fn is_possible(self) -> bool {
        self.value != IMPOSSIBLE
    }

    /// The product of weights.
    pub fn sum(all: impl Iterator<Item = Self> + Clone) -> Self {
        if !all.clone().all(Self::is_possible) {
            return Self::IMPOSSIBLE;
        }
        Self {
            value: all.clone().map(|one| one.value).sum(),
            is_finite: all.clone().all(|one| one.is_finite),
            weight: Weight::product(all.map(|one| one.weight)),
        }
    }

    /// The sum of weights.
    pub fn log_sum_exp(all: impl Iterator<Item = Self>) -> Self {
        match Vec::from_iter(all.filter(|one| one.is_possible()))[..] {
            [] => Self::IMPOSSIBLE,
            [only] => only,
            ref all => {
                let weight = Weight::sum(all.iter().map(|one| one.weight));
                let of_logs =
                    || Real::log_sum_exp(&Vec::from_iter(all.iter().map(|one| one.value)));
                let value = weight.map_or_else(of_logs, |weight| weight.value.ln());
                Self { value, is_finite: all.iter().any(|one| one.is_finite), weight }.masked()
            }
        }
    }
}
