//! The rule that gives each factor its role.

use std::cell::LazyCell;
use std::hash::BuildHasher;

use hmcc_autodiff::{Op, Real};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::obstacle::Obstacle;
use crate::analysis::graph::candidates::{Inputs, is_container};
use crate::analysis::graph::dependence::{
    CDF, LIKELIHOOD, OUTCOME, PARAMETER, POOLED, PRIOR, RAW, RESIDUAL, TERM,
};
use crate::analysis::graph::{Factor, FactorGraph, Term, UNBOUNDED};
use crate::analysis::walk::mark_below;
use crate::flow::{CONTROL, Flow, INDEX, SIZE, VALUE};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Prior,
    Likelihood,
    /// It divides by a probability. Once it is matched, it is that of an observation.
    Normaliser,
    /// It is free of the parameters.
    Constant,
    Unread(Obstacle),
}

pub(super) fn assign(graph: &FactorGraph, flow: &Flow) -> Vec<Role> {
    let (inputs, mut reads) =
        (Inputs::new(graph.model.program().typed(), flow), FxHashMap::default());
    let all_terms = || {
        graph.calls.iter().flat_map(|call| (0..call.terms.len()).map(move |row| Term { call, row }))
    };
    let observed = LazyCell::new(|| {
        let terms = all_terms().filter(|term| graph.has(term.node(), LIKELIHOOD));
        terms.flat_map(|term| shared_parameters(graph, term)).collect::<FxHashSet<_>>()
    });
    let is_like_observed =
        |term: Term| shared_parameters(graph, term).iter().any(|one| observed.contains(one));
    let is_read = LazyCell::new(|| {
        let links = all_terms().flat_map(|term| {
            let links = graph.links(term);
            [
                links.truncation,
                links.parameters,
                if graph.is_of_elements(term) { Real::ZERO } else { links.outcome },
            ]
        });
        let roots = links.chain(graph.factors.iter().flat_map(|factor| [factor.node, factor.path]));
        mark_below(graph.graph.nodes(), roots, |node| {
            if graph.has(Real::of_node(node), TERM) { &[] } else { graph.graph.operands(node) }
        })
    });
    // Nothing but its own density reads the outcome.
    let is_barren = |term: Term| {
        term.outcome()
            .iter()
            .all(|&x| x.node().is_none_or(|node| graph.owner(x).is_some() && !is_read[node]))
    };

    let of_prior = |factor: &Factor, reads_outcome: bool| {
        let term = graph.term(factor.node);
        let is_cut = term.is_some_and(|term| may_be_cut(graph, term));
        let informs =
            term.filter(|&term| is_cut && graph.has(graph.links(term).parameters, PARAMETER));
        // A missing outcome integrates out, whatever it is given.
        let integrates_out =
            |term: Term| !is_cut && term.call.family().is_some() && is_barren(term);
        match informs.map(|term| [is_like_observed(term), is_barren(term)]) {
            Some([true, true]) => Role::Unread(Obstacle::Imputed),
            Some([true, _] | [_, true]) => Role::Unread(Obstacle::MaybeImputed),
            _ if reads_outcome && !term.is_some_and(integrates_out) => {
                Role::Unread(Obstacle::OtherTerm)
            }
            _ => Role::Prior,
        }
    };
    // A CDF at a literal could as well be a soft constraint, unless outcomes have its distribution.
    let is_at_data = |term: Term| {
        !graph.has(graph.links(term).outcome, PARAMETER)
            && (!term.call.is_literal || is_like_observed(term))
    };
    let role = |factor: &Factor| {
        let flags = graph.factor_flags(factor);
        let has = |any| flags & any != 0;
        match () {
            _ if factor.within.is_some() => Role::Likelihood,
            _ if has(RESIDUAL) => Role::Unread(Obstacle::Residual),
            _ if has(POOLED) => Role::Unread(Obstacle::Pooled),
            _ if has(PRIOR) && has(LIKELIHOOD) => Role::Unread(Obstacle::HoldsPrior),
            _ if has(PRIOR) => of_prior(factor, has(OUTCOME)),
            _ if has(RAW) && has(PARAMETER) => Role::Unread(Obstacle::OtherTerm),
            _ if has(RAW) => Role::Constant,
            _ if has(OUTCOME) || has(LIKELIHOOD) && (has(PARAMETER) || graph.data.is_empty()) => {
                Role::Likelihood
            }
            _ if !has(PARAMETER) => Role::Constant,
            _ if graph.is_normaliser(factor) && factor.path == Real::ONE => Role::Normaliser,
            _ if has(CDF) => {
                let terms = graph.terms_under([factor.node]);
                let is_of_parameters = |term: &Term| {
                    graph.is_of_elements(*term) && graph.has(graph.links(*term).outcome, PARAMETER)
                };
                match (terms.iter().all(is_of_parameters), terms.iter().copied().all(is_at_data)) {
                    (false, true) if factor.weight > 0.0 => Role::Likelihood,
                    (true, _) if inputs.read_at(factor.statement, VALUE | CONTROL).is_empty() => {
                        Role::Prior
                    }
                    _ => Role::Unread(Obstacle::StrayCdf),
                }
            }
            _ if factor.is_jacobian => Role::Prior,
            _ => {
                let (by_value, at_all) = *reads.entry(factor.statement).or_insert_with(|| {
                    let read = |ways| inputs.read_at(factor.statement, ways);
                    let by_value = !read(VALUE).is_empty()
                        || read(VALUE | CONTROL).into_iter().any(is_container);
                    (by_value, !read(VALUE | CONTROL | INDEX | SIZE).is_empty())
                });
                // Where data only pick the parameters, squares of those are a Gaussian Markov field.
                let is_square = || {
                    factor.node.node().is_some_and(|node| {
                    matches!((graph.graph.op(node), graph.graph.operands(node)), (Op::Mul, [a, b]) if a == b)
                })
                };
                if by_value || at_all && !is_square() {
                    Role::Unread(Obstacle::HandWritten)
                } else {
                    Role::Prior
                }
            }
        }
    };
    graph.factors.iter().map(role).collect()
}

/// A key for each varying parameter of a term. Two terms share one if they are of one family, vary in
/// the same parameters, and have the same expression for that one.
fn shared_parameters(graph: &FactorGraph, term: Term) -> Vec<u64> {
    let Some(node) = graph.links(term).parameters.node() else { return Vec::new() };
    let pairs = graph.graph.operands(node)[1..].chunks(2);
    let places: Vec<Real> = pairs.clone().map(|pair| pair[0]).collect();
    let family = graph.family_name(term);
    pairs
        .map(|pair| FxBuildHasher.hash_one((family, &places, pair[0], graph.identity(pair[1]))))
        .collect()
}

/// Whether the parameters in a density's outcome may not range over all of its support.
fn may_be_cut(graph: &FactorGraph, term: Term) -> bool {
    let (domain, truncation) = (term.domain(), term.call.bounds());
    let is_cut = |x: Real| {
        let Some(element) = graph.owner(x).map(|index| &graph.elements[index]) else {
            return x.node().is_some();
        };
        let cuts = |(side, bound): (usize, Real)| {
            let is_beyond = bound
                .known()
                .is_some_and(|x| if side == 0 { x <= domain.low } else { x >= domain.high });
            bound != UNBOUNDED[side]
                && !is_beyond
                && graph.identity(bound) != graph.identity(truncation[side])
        };
        element.is_ordered() || element.bounds().into_iter().enumerate().any(cuts)
    };
    term.outcome().into_iter().any(is_cut)
}
