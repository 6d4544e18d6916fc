//! Sorts what is added to the target into stated priors, the likelihood, and the rest.

use std::collections::BTreeMap;

use hmcc_autodiff::{Graph, Real};
use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ledger::Ledger;
use super::priors::Pieces;
use super::reads::Reads;
use super::values::Values;
use crate::analysis::sites::Site;

/// What a node is computed from, as bits: the density of data, or a CDF that belongs with one; the
/// density of parameters; and a CDF of some prior's distribution.
const DATA: u8 = 1;
const PRIOR: u8 = 2;
const NORMALISER: u8 = 4;

/// A constant plus a weighted sum of nodes.
#[derive(Default)]
pub(super) struct Sum {
    pub constant: f64,
    pub leaves: Vec<(f64, usize)>,
}

#[derive(Default)]
pub(super) struct Terms {
    /// The density calls that the target adds once at every point.
    pub stated: Vec<usize>,
    /// What each statement adds that is neither one of those nor a part of the likelihood.
    pub rest: Vec<(Span, Sum)>,
    /// Whether that varies other than by priors' CDFs. It may be zero at the points that are checked,
    /// and still a wall elsewhere.
    pub has_penalty: bool,
    /// The distributions of priors whose CDFs are called.
    pub normalised: FxHashSet<Distribution>,
    /// The statements that add to the likelihood.
    pub likelihood: Vec<Span>,
    /// Those that do so other than by built-in densities.
    pub by_hand: Vec<Span>,
    /// Whether one of them adds a constant, which may be the Jacobian of transformed data.
    pub has_constant: bool,
    /// Whether the likelihood is more than the stated calls, as a mixture's is.
    pub is_mixed: bool,
}

/// A family, and the bits of its first observation's parameters at some point.
pub(super) type Distribution = (&'static str, Vec<u64>);

pub(super) fn distribution(call: &Site, values: &mut Values) -> Distribution {
    let parameters = call.rows().take(1).flatten().skip(1);
    (call.family, parameters.map(|x| values.of(x).to_bits()).collect())
}

impl Terms {
    pub fn new(
        graph: &Graph,
        ledger: &Ledger,
        pieces: &[Pieces],
        reads: &Reads,
        values: &mut Values,
    ) -> Self {
        let mut terms = Self::default();
        let sources = terms.sources(graph, &ledger.calls, pieces, reads, values);
        let nodes = ledger.calls.iter().filter_map(|call| call.total.node());
        let calls: FxHashMap<usize, usize> = nodes.zip(0..).collect();
        for (&span, increments) in &ledger.increments {
            let sum = Sum::new(graph, increments, |node| calls.contains_key(&node));
            let all = sum.leaves.iter().fold(0, |all, &(_, node)| all | sources[node]);
            let observes = all & PRIOR == 0 && (all & DATA != 0 || reads.observes(span));
            let (mut rest, mut by_hand) = (Sum::default(), false);
            for (weight, node) in sum.leaves {
                let density = calls.get(&node).copied().filter(|&call| pieces[call].is_density);
                let stated = density.filter(|&call| weight == 1.0 && !pieces[call].is_transformed);
                match (stated, sources[node]) {
                    (Some(call), _) => terms.stated.push(call),
                    (_, source) if source & PRIOR != 0 => rest.leaves.push((weight, node)),
                    (_, NORMALISER) if weight < 0.0 => rest.leaves.push((weight, node)),
                    (_, source) if source & DATA != 0 => terms.is_mixed = true,
                    _ if observes => by_hand = true,
                    _ => rest.leaves.push((weight, node)),
                }
            }
            let has_constant = observes && sum.constant != 0.0;
            rest.constant = if observes { 0.0 } else { sum.constant };
            terms.has_penalty |= rest.leaves.iter().any(|&(_, node)| sources[node] != NORMALISER);
            terms.has_constant |= has_constant;
            terms.likelihood.extend((observes || all & DATA != 0).then_some(span));
            terms.by_hand.extend((by_hand || has_constant).then_some(span));
            if rest.constant != 0.0 || !rest.leaves.is_empty() {
                terms.rest.push((span, rest));
            }
        }
        terms
    }

    /// What each node is computed from.
    fn sources(
        &mut self,
        graph: &Graph,
        calls: &[Site],
        pieces: &[Pieces],
        reads: &Reads,
        values: &mut Values,
    ) -> Vec<u8> {
        let all = || calls.iter().zip(pieces).filter(|(call, _)| call.terms > 0);
        let priors = all().filter(|(_, pieces)| pieces.is_univariate && !pieces.priors.is_empty());
        let priors: FxHashSet<_> = priors.map(|(call, _)| distribution(call, values)).collect();
        let mut sources = vec![0; graph.nodes()];
        for (call, pieces) in all() {
            let varies = |arguments: &[Real]| arguments.iter().any(|x| x.node().is_some());
            // An outcome such as `y - mu` may be observed, but not if no outcome reads any data.
            let is_latent = pieces.is_transformed && reads.outcomes.is_empty();
            let node = call.total.node().expect("the ledger gives each call a node");
            sources[node] = if is_latent || !pieces.priors.is_empty() {
                PRIOR
            } else if pieces.is_density {
                if pieces.is_transformed { 0 } else { DATA }
            } else if priors.contains(&distribution(call, values)) {
                self.normalised.insert(distribution(call, values));
                NORMALISER
            } else if call.rows().next().is_some_and(|row| !varies(&row[..1]) && varies(&row[1..]))
            {
                DATA
            } else {
                0
            };
        }
        for node in 0..graph.nodes() {
            let operands = graph.operands(node).iter().filter_map(|x| x.node());
            sources[node] = operands.fold(sources[node], |all, operand| all | sources[operand]);
        }
        sources
    }
}

impl Sum {
    /// Opens the sums and scalings in `terms`, as far as the nodes that `is_leaf`.
    fn new(graph: &Graph, terms: &[Real], is_leaf: impl Fn(usize) -> bool) -> Self {
        let (mut sum, mut pending) = (Self::default(), BTreeMap::new());
        let mut parts: Vec<(f64, Real)> = terms.iter().map(|&term| (1.0, term)).collect();
        loop {
            for (weight, x) in parts.drain(..) {
                match x.node() {
                    Some(node) => *pending.entry(node).or_insert(0.0) += weight,
                    None => sum.constant += weight * x.known().unwrap_or(f64::NAN),
                }
            }
            let Some((node, weight)) = pending.pop_last() else { return sum };
            let is_sum = !is_leaf(node)
                && graph.each_term(node, |factor, x| parts.push((weight * factor, x)));
            if !is_sum && weight != 0.0 {
                sum.leaves.push((weight, node));
            }
        }
    }

    pub fn value(&self, values: &mut Values) -> f64 {
        let leaves =
            self.leaves.iter().map(|&(weight, node)| weight * values.of(Real::of_node(node)));
        self.constant + leaves.sum::<f64>()
    }
}
