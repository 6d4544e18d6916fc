//! The rule that gives each factor its role.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use hmcc_autodiff::{Op, Real, mark_below};
use hmcc_parser::Span;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::obstacle::Obstacle;
use crate::analysis::graph::candidates::{Inputs, is_container};
use crate::analysis::graph::dependence::{
    CDF, LIKELIHOOD, OUTCOME, PARAMETER, POOLED, PRIOR, RAW, RESIDUAL, TERM,
};
use crate::analysis::graph::{Factor, FactorGraph, Links, Term, UNBOUNDED};
use crate::flow::{CONTROL, Flow, INDEX, SIZE, VALUE};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Prior,
    Likelihood,
    /// It divides by a probability, as a truncation does. It is later matched with an observation.
    Normaliser,
    /// It is free of the parameters.
    Constant,
    Unread(Obstacle),
}

/// How a statement reads the data.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Not,
    /// As indexes, sizes or the ends of loops.
    Indexes,
    Values,
}

struct Rule<'g> {
    graph: &'g FactorGraph,
    inputs: Inputs<'g>,
    readings: FxHashMap<Span, Reading>,
    /// The [`shared_parameters`] of the likelihood's densities.
    observed: OnceCell<FxHashSet<u64>>,
    /// Whether anything reads each node, other than as the outcome of a density.
    is_read: OnceCell<Vec<bool>>,
}

pub(super) fn assign(graph: &FactorGraph, flow: &Flow) -> Vec<Role> {
    let (inputs, (readings, observed, is_read)) =
        (Inputs::new(graph.model.program().typed(), flow), Default::default());
    let mut rule = Rule { graph, inputs, readings, observed, is_read };
    graph.factors.iter().map(|factor| rule.role(factor)).collect()
}

impl Rule<'_> {
    fn role(&mut self, factor: &Factor) -> Role {
        let (graph, flags) = (self.graph, self.graph.factor_flags(factor));
        let has = |any| flags & any != 0;
        match () {
            _ if graph.is_unassigned(factor) => Role::Normaliser,
            _ if factor.within.is_some() => Role::Likelihood,
            _ if has(RESIDUAL) => Role::Unread(Obstacle::Residual),
            _ if has(POOLED) => Role::Unread(Obstacle::Pooled),
            _ if has(PRIOR) && has(LIKELIHOOD) => Role::Unread(Obstacle::HoldsPrior),
            _ if has(PRIOR) => self.of_prior(graph.term(factor.node), has(OUTCOME)),
            _ if has(RAW) && has(PARAMETER) => Role::Unread(Obstacle::OtherTerm),
            _ if has(RAW) => Role::Constant,
            _ if has(OUTCOME) => Role::Likelihood,
            _ if has(LIKELIHOOD) && (has(PARAMETER) || graph.data.is_empty()) => Role::Likelihood,
            _ if !has(PARAMETER) => Role::Constant,
            _ if has(CDF) => self.of_cdf(factor),
            _ if factor.is_jacobian => Role::Prior,
            _ => match self.reading(factor.statement) {
                Reading::Not => Role::Prior,
                // Where data only pick the parameters, squares of those are a Gaussian Markov field.
                Reading::Indexes if is_square(graph, factor.node) => Role::Prior,
                _ => Role::Unread(Obstacle::HandWritten),
            },
        }
    }

    /// The role of a density of parameters. `term` is `None` for a mixture of several.
    fn of_prior(&self, term: Option<Term>, reads_outcome: bool) -> Role {
        let is_cut = term.is_some_and(|term| may_be_cut(self.graph, term));
        let informs =
            |term: &Term| is_cut && self.graph.has(self.graph.links(*term).parameters, PARAMETER);
        // A missing outcome that nothing else reads integrates out, even if its density reads observed ones.
        let integrates_out =
            |term: Term| !is_cut && term.call.family().is_some() && self.is_childless(term);
        match term
            .filter(informs)
            .map(|term| [self.is_like_observed(term), self.is_childless(term)])
        {
            Some([true, true]) => Role::Unread(Obstacle::Imputed),
            Some([true, _] | [_, true]) => Role::Unread(Obstacle::MaybeImputed),
            _ if reads_outcome && !term.is_some_and(integrates_out) => {
                Role::Unread(Obstacle::OtherTerm)
            }
            _ => Role::Prior,
        }
    }

    /// The role of CDFs that are not taken at outcomes.
    fn of_cdf(&mut self, factor: &Factor) -> Role {
        let (graph, terms) = (self.graph, self.graph.terms_under([factor.node]));
        let varies = |term: Term| graph.has(graph.links(term).outcome, PARAMETER);
        // A CDF at a literal could be a soft constraint. It is censoring if observed outcomes have its distribution.
        let is_at_data =
            |&term: &Term| !varies(term) && (!term.call.is_literal || self.is_like_observed(term));
        if factor.weight > 0.0 && terms.iter().all(is_at_data) {
            return Role::Likelihood;
        }
        let is_prior = terms.iter().all(|&term| varies(term) && graph.is_of_elements(term));
        if is_prior && self.reading(factor.statement) == Reading::Not {
            Role::Prior
        } else {
            Role::Unread(Obstacle::StrayCdf)
        }
    }

    fn reading(&mut self, statement: Span) -> Reading {
        let read = |ways| self.inputs.read_at(statement, ways);
        *self.readings.entry(statement).or_insert_with(|| match () {
            _ if !read(VALUE).is_empty() => Reading::Values,
            _ if read(VALUE | CONTROL).into_iter().any(is_container) => Reading::Values,
            _ if !read(VALUE | CONTROL | INDEX | SIZE).is_empty() => Reading::Indexes,
            _ => Reading::Not,
        })
    }

    fn is_like_observed(&self, term: Term) -> bool {
        let observed = self.observed.get_or_init(|| {
            let terms =
                self.graph.all_terms().filter(|term| self.graph.has(term.node(), LIKELIHOOD));
            terms.flat_map(|term| shared_parameters(self.graph, term)).collect()
        });
        shared_parameters(self.graph, term).iter().any(|one| observed.contains(one))
    }

    /// Whether a density's outcome is of parameters that nothing else reads.
    fn is_childless(&self, term: Term) -> bool {
        let graph = self.graph;
        let is_read = self.is_read.get_or_init(|| {
            let links = graph.all_terms().flat_map(|term| {
                let Links { truncation, outcome, parameters } = graph.links(term);
                [
                    truncation,
                    parameters,
                    if graph.is_of_elements(term) { Real::ZERO } else { outcome },
                ]
            });
            let roots = links.chain(graph.factors.iter().flat_map(|one| [one.node, one.path]));
            mark_below(graph.graph.nodes(), roots, |node| {
                if graph.has(Real::of_node(node), TERM) { &[] } else { graph.graph.operands(node) }
            })
        });
        graph.is_of_elements(term)
            && !term.outcome().iter().filter_map(|x| x.node()).any(|x| is_read[x])
    }
}

fn is_square(graph: &FactorGraph, x: Real) -> bool {
    let parts = x.node().map(|node| (graph.graph.op(node), graph.graph.operands(node)));
    matches!(parts, Some((Op::Mul, [a, b])) if a == b)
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
        if graph.model.variables()[element.variable].is_imputed() {
            return false;
        }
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
