//! Guards: one that its node's range satisfies is dropped, and one that only asks a sum to be finite
//! moves to the terms, since a sum of finite terms is finite but for overflow. Without that, each
//! row of a regression would have to be computed just to be checked. Likewise a sum with one doubtful
//! term is NaN only if that term is.

use super::builder::Builder;
use crate::graph::{Interval, Op, Operation, Real};
use crate::settings::Optimisation;

impl<O: Operation> Builder<O> {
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
            if let Some(terms) = self.doubtful_terms(x)
                && (wanted == Interval::FINITE || wanted == Interval::NUMBER && terms.len() == 1)
            {
                for term in terms {
                    self.node(Op::Guard, &[term, low.into(), high.into()]);
                }
                return;
            }
        }
        self.node(Op::Guard, &[x, low.into(), high.into()]);
    }

    /// The terms of a sum that may not be finite, if they alone can make it so.
    fn doubtful_terms(&self, x: Real) -> Option<Vec<Real>> {
        let (_, terms) = self.affine(x).filter(|(offset, _)| offset.is_finite())?;
        let doubtful =
            terms.filter(|&(weight, term)| !weight.is_finite() || self.range(term).is_none());
        doubtful.map(|(weight, term)| weight.is_normal().then_some(term)).collect()
    }
}
