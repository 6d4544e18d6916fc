//! Logs: many logarithms with one weight and site in the log density become one node, whose kernel takes
//! the logarithm of their product and keeps its exponent apart so that it cannot overflow.
//!
//! Each factor adds a rounding error to the total where it used to have one relative to its term.
//! That is why only the root is rewritten, and only for modest weights.

use std::collections::BTreeMap;

use super::builder::{Builder, Form};
use super::lower::Lowered;
use crate::graph::Op;

const MIN_TERMS: usize = 32;
const LARGEST_WEIGHT: f64 = 1e3;

impl Builder<Lowered> {
    pub fn multiply_before_log(&mut self, form: &mut Form) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (_, term) in form.terms.iter_mut().filter(|term| term.0.abs() <= LARGEST_WEIGHT) {
            let Some((log, _)) = self.pair(*term, Op::Total) else { continue };
            let plus_one = self.graph.is(log.index(), Op::Log1p);
            if (plus_one || self.graph.is(log.index(), Op::Log))
                && self.used_at_most(log, 1)
                && self.used_at_most(*term, 1)
            {
                let argument = self.graph.operands(log.index())[0];
                *term = self.structure(Lowered::TotalLog { plus_one }, &[argument], 1);
            }
        }
        form.terms.retain(|&(weight, term)| {
            let plus_one = self.graph.is(term.index(), Op::Log1p);
            let joins = (plus_one || self.graph.is(term.index(), Op::Log))
                && weight.abs() <= LARGEST_WEIGHT
                && self.used_at_most(term, 1);
            if joins {
                let site = self.graph.site(term.index());
                groups.entry((weight.to_bits(), plus_one, site)).or_default().push(term);
            }
            !joins
        });
        for ((weight, plus_one, _), mut logs) in groups {
            if logs.len() >= MIN_TERMS {
                let arguments: Vec<_> =
                    logs.iter().map(|log| self.graph.operands(log.index())[0]).collect();
                logs = vec![self.node(Lowered::SumLog { plus_one }, &arguments)];
            }
            form.terms.extend(logs.into_iter().map(|log| (f64::from_bits(weight), log)));
        }
    }
}
