//! Factors: `sum(w a s)` becomes `s sum(w a)`, and likewise for a common divisor.
//!
//! This is the distributive law. It is applied only to a finite factor or a divisor that is not
//! zero, for which it also holds where the other terms are infinite or NaN.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::builder::{Builder, Form};
use crate::graph::{Op, Real};

const MIN_TERMS: usize = 4;

impl Builder {
    pub fn take_out_factors(&mut self, form: &mut Form) {
        if form.terms.len() < MIN_TERMS {
            return;
        }
        let mut counts = FxHashMap::<_, usize>::default();
        for &(_, term) in &form.terms {
            self.factorings(term)
                .for_each(|(op, factor, _)| *counts.entry((op, factor)).or_default() += 1);
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        form.terms.retain(|&(weight, term)| {
            let counted = self
                .factorings(term)
                .map(|(op, factor, rest)| (counts[&(op, factor)], op, factor, rest));
            let Some((MIN_TERMS.., op, factor, rest)) = counted.max_by_key(|way| way.0) else {
                return true;
            };
            groups.entry((factor.index(), op == Op::Div)).or_default().push((weight, rest));
            false
        });
        for ((factor, divides), terms) in groups {
            let rest = self.sum_of(terms);
            form.terms.push((
                1.0,
                self.apply(if divides { Op::Div } else { Op::Mul }, &[rest, Real::of_node(factor)]),
            ));
        }
    }

    /// The ways to write a term that nothing else needs as an operation, a factor and the rest.
    fn factorings(&self, term: Real) -> impl Iterator<Item = (Op, Real, Real)> {
        let ways = match (self.pair(term, Op::Mul), self.pair(term, Op::Div)) {
            _ if !self.used_at_most(term, 1) => [None, None],
            (Some((a, b)), _) if a != b => [Some((Op::Mul, a, b)), Some((Op::Mul, b, a))],
            (_, Some((a, b))) if b.node().is_some() => [Some((Op::Div, b, a)), None],
            _ => [None, None],
        };
        let safe = |&(op, factor, _): &_| {
            self.range(factor).is_some_and(|range| op == Op::Mul || !range.contains(0.0))
        };
        ways.into_iter().flatten().filter(safe)
    }
}
