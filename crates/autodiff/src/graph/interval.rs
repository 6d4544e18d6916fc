//! Closed intervals of floating-point numbers.

/// The numbers from `low` to `high`, both included. NaN is in no interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The least member.
    pub low: f64,
    /// The greatest member.
    pub high: f64,
}

impl Interval {
    /// Everything but NaN.
    pub const NUMBER: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    /// Everything but NaN and the infinities.
    pub const FINITE: Self = Self::new(f64::MIN, f64::MAX);
    /// Above zero, infinity included.
    pub const POSITIVE: Self = Self::new(0f64.next_up(), f64::INFINITY);
    /// Above zero and finite.
    pub const POSITIVE_FINITE: Self = Self::new(0f64.next_up(), f64::MAX);
    /// Zero or above, infinity included.
    pub const NON_NEGATIVE: Self = Self::new(0.0, f64::INFINITY);
    /// Zero or above, and finite.
    pub const NON_NEGATIVE_FINITE: Self = Self::new(0.0, f64::MAX);
    /// From zero to one.
    pub const UNIT: Self = Self::new(0.0, 1.0);

    /// The interval from `low` to `high`.
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// The least interval that holds both.
    pub(crate) fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// Whether `x` is a member.
    pub fn contains(self, x: f64) -> bool {
        self.low <= x && x <= self.high
    }
}
