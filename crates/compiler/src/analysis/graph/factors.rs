//! From what the statements add to the target, to factors that are not sums themselves.

use std::collections::BTreeMap;

use hmcc_autodiff::{Op, Real};
use rustc_hash::FxHashMap;

use super::dependence::{CDF, HOLDS_TERM, LIKELIHOOD, MARKER, OUTCOME, PARAMETER, PRIOR, TERM};
use super::{Factor, FactorGraph};
use crate::trace::Increment;

impl FactorGraph {
    pub(super) fn split_increments(&self, increments: &[Increment]) -> Vec<Factor> {
        let mut factors = Vec::new();
        for &Increment { term, path, statement, in_block } in increments {
            let (is_jacobian, statement) = (statement.is_none(), statement.unwrap_or(in_block));
            let sum =
                Factor { node: term, weight: 1.0, path, statement, is_jacobian, within: None };
            if self.is_whole() {
                for factor in self.addends(sum, &|_| true) {
                    factors.extend(self.by_outcome(factor).unwrap_or_else(|| vec![factor]));
                }
            } else if self.has(term, HOLDS_TERM) {
                let holds_term = |x| self.has(x, HOLDS_TERM);
                factors.extend(
                    self.addends(sum, &holds_term).iter().filter(|one| holds_term(one.node)),
                );
            }
        }
        factors
    }

    /// Takes a factor apart, through the weighted sums that it `opens` and, in the whole scope, through
    /// what is added under a condition. The known numbers come last, as one addend.
    pub(in crate::analysis) fn addends(
        &self,
        sum: Factor,
        opens: &dyn Fn(Real) -> bool,
    ) -> Vec<Factor> {
        let (mut found, mut constant, mut pending) = (Vec::new(), 0.0, BTreeMap::new());
        let mut parts = vec![(sum.weight, sum.node)];
        loop {
            for (weight, x) in parts.drain(..).filter(|part| part.0 != 0.0) {
                match x.node() {
                    Some(node) => *pending.entry(node).or_insert(0.0) += weight,
                    None => constant += weight * x.known().unwrap_or(f64::NAN),
                }
            }
            let Some((node, weight)) = pending.pop_last() else { break };
            let (x, operands) = (Real::of_node(node), self.graph.operands(node));
            let mut add = |factor: f64, x| parts.push((weight * factor, x));
            let is_open = match (self.graph.op(node), operands) {
                _ if weight == 0.0 => true,
                _ if self.has(x, TERM) => false,
                (_, &[_, inner, _]) if self.has(x, MARKER) => {
                    self.has(x, PARAMETER).then(|| add(1.0, inner)).is_some()
                }
                (Op::Select, &[path, yes, no]) if self.is_whole() && sum.path == Real::ONE => {
                    self.excess(yes, no).is_some_and(|added| {
                        for (sign, node) in added {
                            found.extend(self.addends(
                                Factor { node, weight: sign * weight, path, ..sum },
                                opens,
                            ));
                        }
                        add(1.0, no);
                        true
                    })
                }
                _ if !opens(x) => false,
                (Op::Div, &[a, b]) => b.known().map(|b| add(b.recip(), a)).is_some(),
                _ => self.graph.each_term(node, add),
            };
            found.extend((!is_open).then_some(Factor { node: x, weight, ..sum }));
        }
        found.reverse();
        found.extend((constant != 0.0).then_some(Factor {
            node: constant.into(),
            weight: 1.0,
            ..sum
        }));
        found
    }

    /// Whether all the terms under a factor are CDFs.
    pub(in crate::analysis) fn is_cdf(&self, factor: &Factor) -> bool {
        self.flags(factor.node) & HOLDS_TERM == CDF
    }

    /// Whether a factor divides by a probability, as a truncation does.
    pub(in crate::analysis) fn is_normaliser(&self, factor: &Factor) -> bool {
        self.is_cdf(factor) && factor.weight < 0.0
    }

    /// Whether a factor is a normaliser under no branch and reads no outcome, so that its observation must be sought.
    pub(in crate::analysis) fn is_unassigned(&self, factor: &Factor) -> bool {
        self.is_normaliser(factor)
            && factor.path == Real::ONE
            && self.flags(factor.node) & (OUTCOME | PARAMETER) == PARAMETER
    }

    /// The signed terms whose sum is `after - before`, if `after` was made by adding them to `before`.
    fn excess(&self, mut after: Real, before: Real) -> Option<Vec<(f64, Real)>> {
        if before == Real::ZERO {
            return Some(vec![(1.0, after)]);
        }
        let mut added = Vec::new();
        while after != before {
            let node = after
                .node()
                .filter(|&node| Some(node) > before.node() && !self.has(after, TERM))?;
            let (op @ (Op::Add | Op::Sub), &[earlier, x]) =
                (self.graph.op(node), self.graph.operands(node))
            else {
                return None;
            };
            added.push((if op == Op::Add { 1.0 } else { -1.0 }, x));
            after = earlier;
        }
        Some(added)
    }

    /// The parts of a user's density of several outcomes, if it is a plain sum with parts for each.
    ///
    /// Every addend but a truncation must belong to one outcome. Each outcome's addends must also have the same
    /// number of nodes, since otherwise the first could hide a term that all the outcomes share.
    fn by_outcome(&self, factor: Factor) -> Option<Vec<Factor>> {
        let term = self.term(factor.node).filter(|term| !term.call.arguments[0].is_scalar())?;
        let (body, links) = (term.call.body?, self.links(term));
        let is_observed =
            self.flags(factor.node) & (LIKELIHOOD | PRIOR | OUTCOME) == LIKELIHOOD | OUTCOME;
        if !is_observed || factor.path != Real::ONE || self.has(links.parameters, OUTCOME) {
            return None;
        }
        let whole = Factor { node: body, within: factor.node.node(), ..factor };
        let parts =
            self.addends(whole, &|x| self.has(x, OUTCOME | CDF) && self.sole_outcome(x).is_none());
        let mut sizes = FxHashMap::<_, usize>::default();
        for part in parts.iter().filter(|part| !self.is_unassigned(part)) {
            let is_density = self.term(part.node).is_some() && self.has(part.node, LIKELIHOOD);
            let outcome = self.sole_outcome(part.node).or(self.sole_outcome(part.path));
            if !self.has(part.node, OUTCOME) && outcome.is_none()
                || !is_density && outcome.is_none()
            {
                return None;
            }
            if !is_density || part.path != Real::ONE {
                *sizes.entry(outcome).or_default() += self.trail(part.node).len();
            }
        }
        let first = sizes.values().next();
        (parts.len() > 1 && sizes.values().all(|size| Some(size) == first)).then_some(parts)
    }
}
