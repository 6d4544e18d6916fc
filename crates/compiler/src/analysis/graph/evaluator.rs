//! The values of a factor graph's nodes, with the data in place of its inputs.

use hmcc_autodiff::{Op, Real};

use super::{Call, Factor, FactorGraph};
use crate::library::family::Probability;
use crate::stop::{Cause, Result, Stop};
use crate::trace::{Tracer, labelled, total};
use crate::value::Value;

/// Computes what is asked for, once. The results are known numbers if the coordinates are, and
/// otherwise nodes of the graph that is being recorded. What fails is NaN.
pub struct Evaluator<'g> {
    graph: &'g FactorGraph,
    pub tracer: Tracer<'g>,
    images: Vec<Real>,
    is_done: Vec<bool>,
    /// The first thing that failed.
    pub failure: Option<Stop>,
}

impl<'g> Evaluator<'g> {
    pub fn new(graph: &'g FactorGraph, point: &[Real]) -> Self {
        let constants = graph.constants.iter().map(|&x| Real::new(x));
        let mut images: Vec<Real> = point.iter().copied().chain(constants).collect();
        let mut is_done = vec![true; images.len()];
        images.resize(graph.graph.nodes(), Real::NAN);
        is_done.resize(graph.graph.nodes(), false);
        Self { graph, tracer: graph.model.0.plain_tracer(), images, is_done, failure: None }
    }

    /// Gives a node another value, before anything that depends on it is asked for.
    pub fn set(&mut self, x: Real, value: impl Into<Real>) {
        if let Some(node) = x.node() {
            (self.images[node], self.is_done[node]) = (value.into(), true);
        }
    }

    pub fn of(&mut self, x: Real) -> Real {
        let mut pending = Vec::from_iter(x.node().filter(|&node| !self.is_done[node]));
        while let Some(&node) = pending.last() {
            let waiting = pending.len();
            if !self.is_done[node] {
                self.needs(node, &mut |x| pending.extend(x.node().filter(|&x| !self.is_done[x])));
            }
            if pending.len() == waiting {
                pending.pop();
                if !self.is_done[node] {
                    let failure = self.compute(node).err();
                    self.failure = self.failure.take().or(failure);
                    self.is_done[node] = true;
                }
            }
        }
        x.image(&self.images)
    }

    /// The value at a known point.
    pub fn number(&mut self, x: Real) -> f64 {
        self.of(x).known().unwrap_or(f64::NAN)
    }

    pub fn value(&mut self, value: &Value) -> Value {
        value.substitute(&mut |x| self.of(x))
    }

    /// What some factors add to the target.
    pub(in crate::analysis) fn total<'f>(
        &mut self,
        factors: impl IntoIterator<Item = &'f Factor>,
    ) -> Real {
        let one = |one: &Factor| {
            self.of(one.path).branch(|| one.weight * self.of(one.node), || Real::ZERO)
        };
        factors.into_iter().map(one).collect::<Vec<_>>().into_iter().sum()
    }

    /// With ints, a term's guards matter to it alone, so they must not be recorded with another's.
    fn is_by_row(&self) -> bool {
        !self.graph.model.0.ints.is_empty()
    }

    /// Visits what a node needs, as far as that is known yet.
    fn needs(&self, node: usize, visit: &mut dyn FnMut(Real)) {
        let graph = &self.graph.graph;
        match (self.graph.term(Real::of_node(node)), graph.op(node), graph.operands(node)) {
            (Some(term), ..) => match term.call.body {
                Some(body) => visit(body),
                None => {
                    let own = self.is_by_row().then(|| term.arguments());
                    (own.as_ref().unwrap_or(&term.call.arguments).iter())
                        .for_each(|one| one.reals().iter().for_each(|&x| visit(x)));
                    term.call.bounds().into_iter().chain([term.call.path]).for_each(visit);
                }
            },
            (_, Op::Select, &[condition, yes, no]) => match condition.image(&self.images).known() {
                _ if condition.node().is_some_and(|node| !self.is_done[node]) => visit(condition),
                Some(holds) => visit(if holds == 0.0 { no } else { yes }),
                None => [no, yes].into_iter().for_each(visit),
            },
            (_, _, operands) => operands.iter().rev().for_each(|&x| visit(x)),
        }
    }

    fn compute(&mut self, node: usize) -> Result<()> {
        let is_by_row = self.is_by_row();
        let (graph, images) = (&self.graph.graph, &mut self.images);
        match (self.graph.term(Real::of_node(node)), graph.op(node), graph.operands(node)) {
            (Some(term), ..) => match term.call.body {
                Some(body) => images[node] = body.image(images),
                None if is_by_row && term.call.terms.len() > 1 => {
                    let arguments =
                        Vec::from_iter(term.arguments().iter().map(|one| self.value(one)));
                    let terms = self.terms(term.call, &arguments)?;
                    self.images[node] = terms.first().copied().unwrap_or(Real::NAN);
                }
                None => return self.call(term.call),
            },
            (_, Op::Select, &[condition, yes, no]) => {
                images[node] = condition.image(images).select(yes.image(images), no.image(images));
            }
            _ => graph
                .repeat(node, images)
                .map_err(|why| Stop::fault(why).at(labelled(graph.site(node))))?,
        }
        Ok(())
    }

    /// The terms of a call with these arguments. Under a branch on a parameter, one that always fails
    /// has none, since it is never made.
    pub(in crate::analysis) fn terms(
        &mut self,
        call: &Call,
        arguments: &[Value],
    ) -> Result<Vec<Real>> {
        let truncation = call.truncation.as_ref().map(|one| one.substitute(&mut |x| self.of(x)));
        let path = Some(self.of(call.path)).filter(|path| path.node().is_some());
        let terms = self.tracer.under(path.unwrap_or(Real::ONE), |tracer| {
            tracer.density(call.callee, arguments, truncation.as_ref(), call.span)
        });
        match terms {
            Err(stop) if path.is_some() && stop.0.cause != Cause::Retrace => Ok(Vec::new()),
            terms => terms.map_err(|stop| stop.at(call.span)),
        }
    }

    /// Gives all of a call's terms their values.
    fn call(&mut self, call: &Call) -> Result<()> {
        let arguments: Vec<Value> = call.arguments.iter().map(|one| self.value(one)).collect();
        let terms = self.terms(call, &arguments);
        for (row, &x) in call.terms.iter().enumerate() {
            let value = match terms.as_deref() {
                Ok([]) | Err(_) => Real::NAN,
                Ok(terms) if call.function == Probability::Cdf => terms[0].ln(),
                Ok(terms) if terms.len() == call.terms.len() => terms[row],
                Ok(terms) => total(terms),
            };
            if x.node().is_some_and(|node| !self.is_done[node]) {
                self.set(x, value);
            }
        }
        terms.map(drop)
    }
}
