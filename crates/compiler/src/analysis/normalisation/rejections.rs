//! The points that the program rejects: by `reject`, by a transformed parameter's bound, or by a
//! function's domain.
//!
//! A check of an outcome needs no proof: an outcome beyond its support has a density of zero, and other
//! data would have passed. Any other check fails whatever the data are, also if it is of a likelihood's
//! scale. The integrals for all possible data then add up to the prior probability of passing, so that
//! must be shown to be one.

use std::rc::Rc;

use hmcc_autodiff::{Graph, Interval, Real, record, set_site};
use rustc_hash::{FxHashMap, FxHashSet};

use super::definite::{Proofs, split};
use super::priors::Priors;
use super::ranges::Ranges;
use super::{Finding, Flaw};
use crate::analysis::graph::dependence::{OUTCOME, SUMMARY};
use crate::analysis::graph::evaluator::Evaluator;
use crate::analysis::graph::{Element, FactorGraph, Factorisations, MatrixCall};
use crate::analysis::walk::{guards, visit_below};
use crate::shape::Structure;
use crate::stop::Result;
use crate::trace::labelled;
use crate::value::{Matrix, Value};

/// The inputs after the coordinates. The first two are ones, by which a number is multiplied to mark it
/// as data that are observed, or as needing no check. The third stands for the value of any term.
const OBSERVED: usize = 0;
const EXEMPT: usize = 1;
const ANY: usize = 2;

/// A guard this narrow tests an identity, such as a simplex's sum, which holds everywhere if it holds
/// at the draws.
const IDENTITY: f64 = 1e-7;

/// All that the program checks, with its data in place.
pub(super) struct Checks<'g> {
    model: &'g FactorGraph,
    graph: Graph,
    /// The copy of each number of the parameters, and of their bounds.
    copies: FxHashMap<Real, Real>,
    /// Whether each node depends on [`OBSERVED`], and on [`EXEMPT`].
    marks: Vec<[bool; 2]>,
    /// The densities of outcomes that count at every point.
    likelihood: Vec<Real>,
    outcomes: FxHashSet<Real>,
    matrix_calls: Vec<MatrixCall>,
    factorisations: Vec<[Matrix; 2]>,
}

impl<'g> Checks<'g> {
    pub fn new(model: &'g FactorGraph) -> Result<Self> {
        let dimension = model.model.dimension();
        let stated: FxHashSet<Real> =
            model.factors.iter().filter_map(|one| Some(model.stated(one)?.node())).collect();
        let (mut likelihood, mut outcomes) = (Vec::new(), FxHashSet::default());
        let (mut matrix_calls, factorisations) = (Vec::new(), Rc::new(Factorisations::default()));
        let (graph, copies) = record(dimension + 3, |inputs| -> Result<_> {
            let (point, extra) = inputs.split_at(dimension);
            let (mut values, any) = (Evaluator::new(model, point), extra[ANY]);
            let log_probability = -any.exp();
            for term in model.all_terms() {
                values.set(term.node(), if term.is_density() { any } else { log_probability });
            }
            values.tracer.watch(factorisations.clone());
            for pair in &model.factorisations {
                let copy = pair.each_ref().map(|matrix| matrix.map(|x| values.of(x)));
                factorisations.0.borrow_mut().push(copy);
            }
            for call in &model.calls {
                let mut arguments: Vec<Value> =
                    call.arguments.iter().map(|x| values.value(x)).collect();
                let is_observed = call.arguments[0].reals().iter().any(|&x| model.has(x, OUTCOME));
                outcomes.extend(arguments[0].reals().iter().filter(|_| is_observed));
                if !arguments[0].holds_ints() || !model.model.0.ints.is_empty() {
                    let mark = extra[if is_observed { OBSERVED } else { EXEMPT }];
                    arguments[0] = arguments[0].substitute(&mut |x| x * mark);
                }
                let terms = match call.body {
                    _ if values.of(call.path) == Real::ZERO => continue,
                    Some(body) => vec![values.of(body)],
                    None => values.terms(call, &arguments)?,
                };
                let counts = |(_, own): &(_, &Real)| is_observed && stated.contains(own);
                likelihood
                    .extend(terms.into_iter().zip(&call.terms).filter(counts).map(|pair| pair.0));
            }
            for (node, x, wanted) in guards(&model.graph) {
                let mark = if model.has(x, OUTCOME) { extra[OBSERVED] } else { Real::ONE };
                let copy = values.of(x) * mark;
                set_site(model.graph.site(node));
                copy.guard(wanted);
            }
            let needed =
                model.matrix_calls.iter().filter(|_| !factorisations.0.borrow().is_empty());
            matrix_calls.extend(needed.map(|call| MatrixCall {
                rule: call.rule,
                arguments: call.arguments.iter().map(|x| values.value(x)).collect(),
                result: values.value(&call.result),
            }));
            let numbers = model
                .elements
                .iter()
                .flat_map(|one| one.numbers.iter().copied().chain(one.bounds()));
            Ok(numbers.map(|x| (x, values.of(x))).collect())
        });
        let mut marks: Vec<[bool; 2]> = Vec::with_capacity(graph.nodes());
        for node in 0..graph.nodes() {
            let below = || graph.operands(node).iter().filter_map(|x| x.node());
            marks.push(
                [OBSERVED, EXEMPT]
                    .map(|mark| node == dimension + mark || below().any(|x| marks[x][mark])),
            );
        }
        let (copies, factorisations) = (copies?, factorisations.0.take());
        Ok(Self { model, graph, copies, marks, likelihood, outcomes, matrix_calls, factorisations })
    }

    fn ranges(&self, adjust: impl Fn(usize, Option<Interval>) -> Option<Interval>) -> Ranges<'_> {
        let ones = self.model.model.dimension()..self.model.model.dimension() + ANY;
        Ranges::new(&self.graph, |node, range| {
            if ones.contains(&node) { Some(Interval::new(1.0, 1.0)) } else { adjust(node, range) }
        })
    }

    /// Whether a parameter's lower (0) or upper (1) bound is computed from the outcomes, and the
    /// likelihood is zero beyond it.
    pub fn is_implied_by_likelihood(&self, element: &Element, side: usize) -> bool {
        let (bound, number) = (element.bounds()[side], self.copies[&element.numbers[0]].node());
        let is_of_outcomes = self.model.has(bound, OUTCOME | SUMMARY)
            || self.outcomes.contains(&self.copies[&bound]);
        let Some(end) =
            self.copies[&bound].known().filter(|_| is_of_outcomes && element.structure().is_none())
        else {
            return false;
        };
        let beyond = [
            Interval::new(f64::NEG_INFINITY, end.next_down()),
            Interval::new(end.next_up(), f64::INFINITY),
        ][side];
        let ranges =
            self.ranges(|node, range| if Some(node) == number { Some(beyond) } else { range });
        let fails = |(node, x, wanted): (usize, Real, Interval)| {
            self.marks[node][OBSERVED]
                && ranges
                    .of(x)
                    .is_some_and(|range| range.high < wanted.low || range.low > wanted.high)
        };
        guards(&self.graph).any(fails)
            || self
                .likelihood
                .iter()
                .any(|&x| ranges.of(x).is_some_and(|range| range.high == f64::NEG_INFINITY))
    }

    /// The open interval in which the priors keep each number of the parameters.
    fn allowed(&self, priors: &Priors) -> FxHashMap<usize, Interval> {
        let (model, mut allowed, mut alike) =
            (self.model, FxHashMap::default(), FxHashMap::default());
        let mut values = model.known_values();
        for element in &model.elements {
            let bounds = match element.structure() {
                Some(Structure::Simplex) => [Real::ZERO, Real::ONE],
                Some(Structure::CorrMatrix) => [Real::new(-1.0), Real::ONE],
                _ => element.bounds(),
            };
            for (place, &x) in element.numbers.iter().enumerate() {
                let prior = priors
                    .of(x)
                    .first()
                    .map(|&term| (model.distribution_key(term), term.call.bounds()));
                // In a simplex or an ordered vector, a number's marginal is not its stated prior, so only its bounds count.
                let is_int = model.is_int(element);
                let own = if element.structure().is_none() && !is_int { x } else { Real::NAN };
                let mut range = *alike
                    .entry((prior.filter(|_| own == x), bounds))
                    .or_insert_with(|| priors.range(own, bounds, &mut values));
                if is_int {
                    range = Interval::new(range.low.next_down(), range.high.next_up());
                } else if element.structure() == Some(Structure::CovMatrix)
                    && place % (element.numbers.len().isqrt() + 1) == 0
                {
                    range.low = 0.0;
                }
                allowed.extend(self.copies[&x].node().map(|node| (node, range)));
            }
        }
        allowed
    }

    /// The parameters whose types make them positive definite.
    fn declared_definite(&self) -> Vec<Matrix> {
        let is_definite = |one: &&Element| {
            matches!(one.structure(), Some(Structure::CovMatrix | Structure::CorrMatrix))
        };
        let copy = |one: &Element| {
            let size = one.numbers.len().isqrt();
            Matrix::from_iterator(size, size, one.numbers.iter().map(|x| self.copies[x]))
        };
        self.model.elements.iter().filter(is_definite).map(copy).collect()
    }

    /// Where each node lies, wherever the priors reach. The Cholesky factor of a matrix that is proved to be
    /// definite has a positive diagonal, which may in turn prove another.
    fn ranges_under(&self, priors: &Priors) -> Ranges<'_> {
        let (mut allowed, declared) = (self.allowed(priors), self.declared_definite());
        let mut pending = Vec::from_iter(&self.factorisations);
        loop {
            let ranges = self.ranges(|node, range| {
                let Some(allowed) = allowed.get(&node) else { return range };
                let range = range.unwrap_or(Interval::NUMBER);
                Some(Interval::new(
                    range.low.max(allowed.low.next_up()),
                    range.high.min(allowed.high.next_down()),
                ))
            });
            let proofs = Proofs::new(&ranges, &declared, &self.matrix_calls);
            let proved = pending.extract_if(.., |[matrix, _]| proofs.is_definite(matrix));
            let pivots: Vec<Real> = proved.flat_map(|[_, factor]| split(factor).0).collect();
            if pivots.is_empty() {
                return ranges;
            }
            allowed.extend(pivots.iter().filter_map(|x| Some((x.node()?, Interval::NON_NEGATIVE))));
        }
    }

    /// The checks that are not shown to pass wherever the priors reach, each with a parameter that it reads.
    pub fn unproved(&self, priors: &Priors) -> Vec<Finding> {
        let (model, ranges) = (self.model, self.ranges_under(priors));
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        for (node, x, wanted) in
            guards(&self.graph).filter(|guard| self.marks[guard.0] == [false; 2])
        {
            let is_identity = wanted.low < wanted.high && wanted.high - wanted.low < IDENTITY;
            let passes = |range: Interval| {
                wanted.low <= range.low.max(f64::MIN) && range.high.min(f64::MAX) <= wanted.high
            };
            if !is_identity && !ranges.of(x).is_some_and(passes) {
                let mut first = usize::MAX;
                visit_below(vec![x], &mut seen, |node, below| {
                    first = first.min(node);
                    below.extend(self.graph.operands(node));
                });
                let variable =
                    model.model.variables().iter().position(|one| one.coordinates.contains(&first));
                if variable.is_some() || found.is_empty() {
                    found.push((variable, Flaw::Rejected, labelled(self.graph.site(node))));
                }
            }
        }
        found
    }
}
