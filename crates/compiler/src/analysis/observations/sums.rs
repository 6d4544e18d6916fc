//! Sums of chosen factors, as functions of the parameters.

use std::sync::Arc;

use hmcc_autodiff::{Graph, Real, Tape, record};
use rustc_hash::FxHashSet;

use crate::analysis::graph::distribution::number;
use crate::analysis::graph::evaluator::Evaluator;
use crate::analysis::graph::{Call, Factor, FactorGraph};
use crate::diagnostic::{Diagnostic, Error};
use crate::model::{Model, known};
use crate::stop::{Cause, Result};
use crate::trace::{labelled, total};

/// Some parts of a log density.
#[derive(Debug)]
pub struct Sums {
    /// The model whose points it takes. It is the graph's own, unless ints are summed out.
    model: Model,
    pub(super) graph: Arc<FactorGraph>,
    pub(super) sets: Vec<Vec<Factor>>,
    /// Whether they are observations that the points were not fitted to. Such a one may be
    /// impossible at a point, and its log likelihood is then minus infinity.
    are_unseen: bool,
    /// There is none if a user's density must be run again at each point.
    tape: Option<Box<Tape>>,
}

impl Sums {
    pub(super) fn new(
        graph: Arc<FactorGraph>,
        sets: Vec<Vec<Factor>>,
        are_unseen: bool,
    ) -> Result<Self, Diagnostic> {
        let mut this = Self { model: graph.model.clone(), graph, sets, are_unseen, tape: None };
        let model = &this.model;
        let (graph, (totals, failure)) = record(model.dimension(), |point| {
            let (totals, values) = this.totals(point);
            (totals, values.failure)
        });
        this.tape = match failure {
            None => Some(model.0.exact_tape(graph, &totals).into()),
            Some(stop) if stop.0.cause == Cause::Retrace => None,
            Some(stop) => return Err(stop.diagnostic()),
        };
        Ok(this)
    }

    /// The sums of a model's joint `graph`, where `terms` stand for them with the ints summed out.
    pub(super) fn summed(
        model: &Model,
        terms: (Graph, Vec<Real>),
        graph: FactorGraph,
        sets: Vec<Vec<Factor>>,
    ) -> Self {
        let tape = Some(model.0.exact_tape(terms.0, &terms.1).into());
        Self { model: model.clone(), graph: graph.into(), sets, are_unseen: false, tape }
    }

    fn totals(&self, point: &[Real]) -> (Vec<Real>, Evaluator<'_>) {
        let mut values = Evaluator::new(&self.graph, point);
        if self.are_unseen {
            let all = self.sets.concat();
            self.graph.evaluate_apart(&mut values, &all, &all);
        }
        (self.sets.iter().map(|factors| values.total(factors)).collect(), values)
    }

    /// A function for one thread, from an unconstrained point to each sum.
    pub fn evaluator(&self) -> impl FnMut(&[f64]) -> Result<Vec<f64>, Error> + '_ {
        let (model, mut arena) = (&self.model, None);
        move |point| {
            model.require_dimension(point)?;
            let run = |tape: &Tape| {
                tape.run(arena.get_or_insert_with(|| tape.arena()), point).map(<[f64]>::to_vec)
            };
            let place = match self.tape.as_deref().map(run) {
                Some(Ok(totals)) => return Ok(totals),
                Some(Err(failure)) if !self.are_unseen => Some(labelled(failure.site)),
                _ => match self.totals(&known(point)) {
                    (_, Evaluator { failure: Some(stop), .. }) if !self.are_unseen => stop.0.span,
                    (totals, _) => {
                        let possible = |x| number(x).max(f64::NEG_INFINITY);
                        return Ok(totals.into_iter().map(possible).collect());
                    }
                },
            };
            Err(model.refusal(Diagnostic::error("this has no value at one of the draws", place)))
        }
    }
}

impl FactorGraph {
    /// Evaluates the `wanted` factors' terms one by one, wherever they share a vectorised call with
    /// one of the `others`. The checks of one row then reject no other.
    pub(super) fn evaluate_apart(
        &self,
        values: &mut Evaluator,
        wanted: &[Factor],
        others: &[Factor],
    ) {
        let terms = |factors: &[Factor]| self.terms_under(factors.iter().map(|one| one.node));
        let calls: FxHashSet<*const Call> = terms(others).iter().map(|one| one.call as _).collect();
        for term in terms(wanted) {
            let call = term.call;
            // The rows of a multivariate density share the factorisation of its matrix.
            let is_shared = call.terms.len() > 1 && calls.contains(&(call as _));
            if !is_shared || term.outcome().len() > 1 || values.of(call.path) == Real::ZERO {
                continue;
            }
            let arguments = Vec::from_iter(term.arguments().iter().map(|one| values.value(one)));
            let value = match values.terms(call, &arguments) {
                Ok(terms) if terms.is_empty() => Real::NAN,
                Ok(terms) => total(&terms),
                Err(stop) => {
                    values.failure.get_or_insert(stop);
                    Real::NAN
                }
            };
            values.set(term.node(), value);
        }
    }
}
