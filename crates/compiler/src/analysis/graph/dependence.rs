//! What lies under each node of a factor graph.

use std::hash::{DefaultHasher, Hash, Hasher};

use hmcc_autodiff::{Op, Real, mark_below};
use rustc_hash::FxHashMap;

use super::candidates::{Inputs, is_container};
use super::{Factor, FactorGraph, Term, UNBOUNDED};
use crate::flow::Flow;
use crate::typed::Slot;

/// What a node depends on, as bits.
pub type Flags = u16;
pub const PARAMETER: Flags = 1;
/// An outcome, in any way but through a summary.
pub const OUTCOME: Flags = 1 << 1;
/// An outcome's value, other than through its own density or CDF, or a condition on it.
pub const RAW: Flags = 1 << 2;
/// A condition on outcomes, such as `y[n] == 0`.
pub const CASE: Flags = 1 << 3;
/// A summary of outcomes, such as their mean.
pub const SUMMARY: Flags = 1 << 4;
/// The density of data, or of a fixed number.
pub const LIKELIHOOD: Flags = 1 << 5;
/// The density of parameters, or of a function of them alone.
pub const PRIOR: Flags = 1 << 6;
/// The density of a function of both data and parameters.
pub const RESIDUAL: Flags = 1 << 7;
/// The density of a summary.
pub const POOLED: Flags = 1 << 8;
pub const CDF: Flags = 1 << 9;
pub const DENSITY: Flags = LIKELIHOOD | PRIOR | RESIDUAL | POOLED;
pub const HOLDS_TERM: Flags = DENSITY | CDF;
/// The node is itself a term. No other node inherits this flag, or the next.
pub const TERM: Flags = 1 << 10;
/// The node only marks its second operand as the result of a function such as `mean`.
pub const MARKER: Flags = 1 << 11;

const NONE: [u32; 2] = [u32::MAX, 0];

#[derive(Default)]
pub struct Dependence {
    pub flags: Vec<Flags>,
    /// The inputs of each node's first and last outcomes.
    outcomes: Vec<[u32; 2]>,
    identities: Vec<u64>,
}

impl Dependence {
    pub fn identity(&self, x: Real) -> u64 {
        x.node().map_or_else(|| x.known().map_or(0, f64::to_bits), |node| self.identities[node])
    }

    pub fn first_and_last(&self, x: Real) -> Option<[usize; 2]> {
        Some(self.outcomes[x.node()?])
            .filter(|&ends| ends != NONE)
            .map(|ends| ends.map(|end| end as usize))
    }
}

/// The flags that a node inherits from a condition with these flags.
fn under_condition(flags: Flags) -> Flags {
    if flags & (OUTCOME | PARAMETER) == OUTCOME { flags & !RAW | CASE } else { flags }
}

impl FactorGraph {
    /// What a factor depends on, its path included.
    pub(in crate::analysis) fn factor_flags(&self, factor: &Factor) -> Flags {
        (self.flags(factor.node) | under_condition(self.flags(factor.path))) & !(TERM | MARKER)
    }

    fn inherited(&self, operands: &[Real]) -> Flags {
        operands.iter().fold(0, |flags, &x| flags | self.flags(x)) & !(TERM | MARKER)
    }

    /// Finds the nodes that hold any of the recorded densities, and nothing more.
    pub(super) fn find_priors(&mut self) {
        self.dependence.flags = vec![0; self.graph.nodes()];
        self.terms.keys().for_each(|&node| self.dependence.flags[node] = TERM | PRIOR);
        for node in self.terms.keys().copied().min().unwrap_or(usize::MAX)..self.graph.nodes() {
            self.dependence.flags[node] |= self.inherited(self.graph.operands(node));
        }
    }

    pub(super) fn find_dependence(&mut self, flow: &Flow, summaries: &[usize], absent: &[Slot]) {
        let (nodes, inputs) = (self.graph.nodes(), self.graph.inputs());
        let (mut flags, mut outcomes) = (vec![0; nodes], vec![NONE; nodes]);
        flags[..self.model.dimension()].fill(PARAMETER);
        self.terms.keys().for_each(|&node| flags[node] = TERM);
        summaries.iter().for_each(|&node| flags[node] = MARKER);
        let taken_at = self.terms.keys().map(|&node| self.graph.operands(node)[1]);
        let is_observed = mark_below(nodes, taken_at, |node| {
            let stops = flags[node] == TERM || self.owner(Real::of_node(node)).is_some();
            if stops { &[] } else { self.graph.operands(node) }
        });
        for (slot, nodes) in &self.data {
            for node in nodes.clone().filter(|&node| is_observed[node] || absent.contains(slot)) {
                (flags[node], outcomes[node]) = (OUTCOME | RAW, [node as u32; 2]);
            }
        }
        let mut is_element = vec![false; nodes];
        self.owners.keys().filter_map(|x| x.node()).for_each(|node| is_element[node] = true);
        self.dependence =
            Dependence { flags, outcomes, identities: (0..inputs as u64).map(|i| !i).collect() };

        let (data, mut residuals) =
            (Inputs::new(self.model.program().typed(), flow), FxHashMap::default());
        for (node, &is_element) in is_element.iter().enumerate().skip(inputs) {
            let (x, op, operands) =
                (Real::of_node(node), self.graph.op(node), self.graph.operands(node));
            let (own, mut flags) = (self.flags(x), self.inherited(operands));
            if let Some(term) = self.term(x) {
                let is_residual = || {
                    *residuals
                        .entry(term.call.span)
                        .or_insert_with(|| self.is_residual(term, &data))
                };
                flags = self.term_flags(term, is_residual);
            } else if is_element {
                // A node that reads a parameter does not thereby depend on that parameter's bounds.
                flags = PARAMETER | flags & SUMMARY;
            } else if own == MARKER && flags & (OUTCOME | PARAMETER) == OUTCOME {
                flags = SUMMARY;
            } else if matches!(op, Op::Less | Op::LessEqual | Op::Equal) {
                flags = under_condition(flags);
            } else if op == Op::Select {
                flags = under_condition(self.inherited(&operands[..1]))
                    | self.inherited(&operands[1..]);
            }
            let this = &mut self.dependence;
            this.flags[node] |= flags;
            if flags & OUTCOME != 0 {
                let each = operands.iter().filter_map(|x| Some(this.outcomes[x.node()?]));
                this.outcomes[node] = each.fold(NONE, |a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            }
            // The outputs of a block have one operand, and differ in their places after it.
            let place = if op == Op::Output { node - operands[0].node().unwrap_or(0) } else { 0 };
            let mut hasher = DefaultHasher::new();
            (op, place, (own == TERM).then(|| self.calls[self.terms[&node].0].function))
                .hash(&mut hasher);
            operands.iter().for_each(|&x| hasher.write_u64(this.identity(x)));
            this.identities.push(hasher.finish());
        }
    }

    /// Whether the density of a function of parameters may observe the data that the function reads.
    ///
    /// It cannot if those are single numbers, as in `sigma / scale`, and its parameters have no other
    /// density and lack a bound. They would then have no proper prior, so it is theirs.
    fn is_residual(&self, term: Term, data: &Inputs) -> bool {
        let read = data.read_by_outcome(term.call.span);
        if read.is_empty() || read.iter().any(|one| is_container(one)) {
            return !read.is_empty();
        }
        let [own, others] = [true, false].map(|is_own| {
            let terms = self.all_terms().filter(|other| {
                other.is_density() && (other.call.span == term.call.span) == is_own
            });
            mark_below(self.graph.nodes(), terms.map(|one| self.links(one).outcome), |node| {
                if self.owner(Real::of_node(node)).is_some() {
                    &[]
                } else {
                    self.graph.operands(node)
                }
            })
        });
        self.elements.iter().any(|element| {
            let mut nodes = element.numbers.iter().filter_map(|x| x.node());
            let [lower, upper] = element.bounds();
            let is_open =
                element.structure().is_none() && (lower == UNBOUNDED[0] || upper == UNBOUNDED[1]);
            nodes.any(|node| own[node] && (others[node] || !is_open))
        })
    }

    fn term_flags(&self, term: Term, is_residual: impl FnOnce() -> bool) -> Flags {
        let links = self.links(term);
        let (outcome, given) =
            (self.flags(links.outcome), self.inherited(&[links.truncation, links.parameters]));
        let kind = match (term.is_density(), outcome & OUTCOME != 0, outcome & PARAMETER != 0) {
            (false, true, true) => CDF | RAW,
            (false, ..) => CDF,
            (true, true, true) => RESIDUAL,
            (true, false, true) if !self.is_of_elements(term) && is_residual() => RESIDUAL,
            (true, false, true) => PRIOR | outcome & SUMMARY,
            (true, false, false) if outcome & SUMMARY != 0 => POOLED,
            (true, ..) => LIKELIHOOD,
        };
        let case = if outcome & RAW == 0 { outcome & CASE } else { 0 };
        let inner = term.call.body.map_or(0, |body| self.flags(body) & PRIOR);
        kind | case | inner | (outcome | given) & (PARAMETER | OUTCOME) | given & SUMMARY
    }
}
