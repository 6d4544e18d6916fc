//! Outcomes: successes and failures with one predictor share a term.
//!
//! Since `softplus(-x) = softplus(x) - x`, the terms `a softplus(x) + b softplus(-x)` are
//! `(a + b) softplus(x) - b x`. With weights of one sign the total is at least `min(a, b) |x|`, so
//! the subtraction loses no more digits than the ratio of two counts has.

use super::builder::{Builder, Form};
use crate::graph::{Op, Real};
use crate::note::Change;

impl Builder {
    /// Takes a form whose terms are sorted.
    pub fn merge_outcomes(&mut self, form: &mut Form) {
        let (mut linear, mut site, mut softpluses) = (Vec::new(), 0, 0);
        let (mut predictor, mut operands) = (Form::default(), Vec::new());
        for i in 0..form.terms.len() {
            let (b, term) = form.terms[i];
            let Some((negated, Real::ZERO)) = self.pair(term, Op::LogSumExp) else { continue };
            softpluses += 1;
            let Some((offset, terms)) =
                self.affine(negated).filter(|_| self.range(negated).is_some())
            else {
                continue;
            };
            predictor.offset = offset;
            predictor.terms.clear();
            predictor.terms.extend(terms);
            predictor.write(-1.0, &mut operands);
            let x = if let [Real::ZERO, Real::ONE, x] = operands[..] {
                Some(x)
            } else {
                self.find(Op::Sum, &operands)
            };
            let Some((x, twin)) =
                x.and_then(|x| Some((x, self.find(Op::LogSumExp, &[x, Real::ZERO])?)))
            else {
                continue;
            };
            let Ok(j) = form.terms.binary_search_by_key(&twin.index(), |(_, x)| x.index()) else {
                continue;
            };
            // A predictor that is all zeros is its own negation.
            if j != i && (1e-6..1e6).contains(&(form.terms[j].0 / b)) {
                form.terms[j].0 += b;
                form.terms[i].0 = 0.0;
                linear.push((-b, x));
                site = self.graph.site(term.index());
            }
        }
        if !linear.is_empty() {
            self.note(site, Change::Merged, softpluses, softpluses - linear.len());
            form.terms.append(&mut linear);
            self.normalise(form);
            self.drop_zeros(form);
        }
    }
}
