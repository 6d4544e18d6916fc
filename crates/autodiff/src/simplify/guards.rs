//! Guards: one that its node's range satisfies is dropped, and one that only asks a sum to be finite
//! moves to the terms, since a sum of finite terms is finite but for overflow. Without that, each
//! row of a regression would have to be computed just to be checked.

use super::builder::Builder;
use crate::{Interval, Op, Optimisation, Real};

impl Builder {
    /// Adds a guard that `x` lies from `low` to `high`, unless it must.
    pub fn guard(&mut self, x: Real, low: f64, high: f64) {
        let wanted = Interval::new(low, high);
        if x.known().is_some_and(|x| wanted.contains(x)) {
            return;
        }
        if self.settings.uses(Optimisation::Guards) {
            if self.range(x).is_some_and(|range| {
                low <= range.low.max(f64::MIN) && range.high.min(f64::MAX) <= high
            }) {
                return;
            }
            if wanted == Interval::FINITE
                && let Some(operands) = self.parts(x, Op::Sum)
            {
                for term in operands
                    .iter()
                    .copied()
                    .filter(|&x| self.range(x).is_none())
                    .collect::<Vec<_>>()
                {
                    self.node(Op::Guard, &[term, low.into(), high.into()]);
                }
                return;
            }
        }
        self.node(Op::Guard, &[x, low.into(), high.into()]);
    }
}
