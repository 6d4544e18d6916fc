//! The trace that a factor graph comes from.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use hmcc_autodiff::arrays::{self, Policy};
use hmcc_autodiff::{Real, record};
use rustc_hash::FxBuildHasher;

use super::without_ints::WithoutInts;
use super::{Call, Element, FactorGraph, Factorisations, MatrixCall};
use crate::flow::{Flow, REDUCTIONS};
use crate::library::family::Probability;
use crate::library::{Builtin, constraint};
use crate::model::Model;
use crate::shape::Shape;
use crate::stop::{Cause, Result, Stop};
use crate::trace::{Increment, Invocation, Tracer, Watcher, total};
use crate::typed::{Callee, Slot};
use crate::types::Type;
use crate::value::Value;

impl FactorGraph {
    /// The factors that hold densities of parameters. It fails for a model that is retraced.
    pub(in crate::analysis) fn of_priors(model: &Model) -> Result<Self> {
        Self::trace(model, None, &[], &[], false)
    }

    /// Every factor, with the data in `slots` as inputs. All the numbers of the `absent` variables
    /// are outcomes, and of the others those that some density or CDF is taken at.
    pub(in crate::analysis) fn whole(
        model: &Model,
        flow: &Flow,
        slots: &[Slot],
        absent: &[Slot],
    ) -> Result<Self> {
        // If `max(y)` is a size, the first trace fails, and the second keeps it a known number.
        let trace = |known_ints| Self::trace(model, Some(flow), slots, absent, known_ints);
        trace(false).or_else(|_| trace(true))
    }

    /// Only the whole scope has a `flow`.
    fn trace(
        model: &Model,
        flow: Option<&Flow>,
        slots: &[Slot],
        absent: &[Slot],
        known_ints: bool,
    ) -> Result<Self> {
        let (bound, typed, first) = (&*model.0, model.program().typed(), model.dimension());
        let (mut variables, mut data) = (bound.constants.clone(), Vec::new());
        let mut constants = Vec::from_iter(flow.map(|_| 1.0));
        for &slot in slots {
            let start = first + constants.len();
            variables[slot] = variables[slot].substitute(&mut |x| {
                constants.push(x.known().unwrap_or(f64::NAN));
                Real::of_node(first + constants.len() - 1)
            });
            data.push((slot, start..first + constants.len()));
        }
        let anchor = flow.map(|_| Real::of_node(first));
        let known_ints = known_ints.then(|| constants.clone());
        let recorder = Rc::new(Recorder { anchor, known_ints, ..Recorder::default() });
        let mut tracer = bound.tracer_with(variables);
        let factorisations = Rc::new(Factorisations::default());
        tracer.watch(recorder.clone());
        let (graph, traced) = record(first + constants.len(), |inputs| -> Result<_> {
            let mut state = inputs[..first].to_vec();
            if flow.is_some() {
                tracer.watch(factorisations.clone());
                tracer.set_key(bound.data_key());
                if !bound.transforms_imputed() {
                    tracer.run(&typed.transformed_data)?;
                }
            } else {
                bound.regions().into_iter().for_each(|regions| tracer.use_regions(regions));
                bound.omission.iter().for_each(|one| tracer.watch(one.amendment.watcher()));
                if !bound.ints.is_empty() && first > 0 {
                    let watcher;
                    (watcher, state) = WithoutInts::new(bound, inputs);
                    tracer.watch(Rc::new(watcher));
                }
            }
            if state.len() < bound.state_size() {
                return Err(Stop::retrace("it has ints to sum out").at(bound.int_variable(0).span));
            }
            bound.sum_over(&mut tracer, &state);
            let parameters = bound.parameters(&mut tracer, &state)?;
            recorder.has_begun.set(true);
            // The likelihood of many rows then costs next to nothing.
            arrays::allow(if flow.is_some() { Policy::SCALARS } else { bound.policy().lazy() });
            bound.add_terms(&mut tracer)?;
            let target = tracer.target().scalar();
            arrays::allow(Policy::SCALARS);
            Ok((parameters, target))
        });
        let ((parameters, target), variables) = (traced?, std::mem::take(tracer.variables()));
        let (calls, elements) = (recorder.calls.take(), elements(model, &parameters));
        let terms = calls.iter().enumerate().flat_map(|(index, call)| {
            call.terms
                .iter()
                .enumerate()
                .filter_map(move |(row, x)| Some((x.node()?, (index, row))))
        });
        let numbers =
            elements.iter().zip(0..).flat_map(|(one, i)| one.numbers.iter().map(move |&x| (x, i)));
        let mut this = Self {
            model: model.clone(),
            terms: terms.collect(),
            owners: numbers.filter(|(x, _)| x.node().is_some()).collect(),
            factors: Vec::new(),
            dependence: Default::default(),
            matrix_calls: recorder.matrix_calls.take(),
            factorisations: factorisations.0.take(),
            graph,
            target,
            calls,
            elements,
            data,
            variables,
            constants,
        };
        match flow {
            Some(flow) => this.find_dependence(flow, &recorder.summaries.take(), absent),
            None => this.find_priors(),
        }
        this.factors = this.split_increments(&recorder.increments.take());
        Ok(this)
    }
}

/// An element with nothing to vary, such as a simplex of size one, is left out.
fn elements(model: &Model, parameters: &[(Shape, Value)]) -> Vec<Element> {
    let (mut elements, all) = (Vec::new(), parameters.iter().zip(model.variables()).enumerate());
    for (variable, ((shape, value), own)) in all.filter(|one| !one.1.1.coordinates.is_empty()) {
        let mut next = own.coordinates.start;
        let visited = shape.for_each_field("", value, &mut |_, shape, value| {
            let parts =
                constraint::split(shape, value, next).into_iter().filter(|part| !part.2.is_empty());
            elements.extend(parts.map(|(shape, numbers, coordinates)| Element {
                variable,
                shape,
                numbers,
                coordinates,
            }));
            next += constraint::coordinates(shape)?;
            Ok(())
        });
        visited.expect("the coordinates were counted before");
    }
    elements
}

#[derive(Default)]
struct Recorder {
    /// In the whole scope, an input whose value is one.
    anchor: Option<Real>,
    /// The values of the inputs from the anchor on, if the extremes of ints are to be known numbers.
    known_ints: Option<Vec<f64>>,
    /// Whether the parameters have their values.
    has_begun: Cell<bool>,
    calls: RefCell<Vec<Call>>,
    matrix_calls: RefCell<Vec<MatrixCall>>,
    increments: RefCell<Vec<Increment>>,
    /// The nodes that are a mean, a maximum or the like.
    summaries: RefCell<Vec<usize>>,
}

/// A new node with the value `x`.
fn wrap(anchor: Real, x: Real) -> usize {
    anchor.select(x, anchor).node().expect("the anchor is a node")
}

/// A node that only records a dependence on all of `numbers`; its value means nothing. Two such nodes are the
/// same expression only for the same numbers and `label`. It is a sum in which each weight encodes a position.
fn join(label: impl Hash, numbers: &[Real]) -> Real {
    let mut hasher = FxBuildHasher.build_hasher();
    label.hash(&mut hasher);
    numbers.iter().for_each(|x| x.known().map(f64::to_bits).hash(&mut hasher));
    let nodes = numbers.iter().zip(2..).filter(|(x, _)| x.node().is_some());
    let offset = (Real::ONE, Real::new(hasher.finish() as f64));
    Real::dot(nodes.map(|(&x, place)| (f64::from(place).into(), x)).chain([offset]))
}

impl Recorder {
    /// Records a placeholder for each outcome. Only a user's function is run.
    fn placeholders(
        &self,
        anchor: Real,
        tracer: &mut Tracer,
        invocation: &Invocation,
        call: &mut Call,
    ) -> Result<()> {
        if let Callee::User(_) = call.callee {
            let start = wrap(anchor, Real::ZERO);
            call.body = match tracer.perform(invocation) {
                Ok(value) if call.function == Probability::Cdf => Some(value.real().ln()),
                Ok(value) => Some(value.real()),
                Err(stop) if stop.0.cause == Cause::Retrace => None,
                Err(stop) => return Err(stop),
            };
            call.interior = start..wrap(anchor, Real::ZERO);
        }
        let name = Probability::named(tracer.name(call.callee)).map(|(name, _)| name);
        let family = call.family().filter(|_| call.function != Probability::Cdf);
        let link = |x: &Value| match x.reals()[..] {
            [only] => only,
            ref numbers => join((), numbers),
        };
        let (mut counts, mut shared) = (Vec::new(), Vec::new());
        for (place, argument) in call.arguments.iter().enumerate() {
            let count = family.and_then(|family| family.items(place, argument));
            shared.push(count.is_none().then(|| link(argument)));
            counts.extend(count);
        }
        if counts.iter().any(|&count| count != counts[0]) {
            // The sizes differ, and the call itself gives the error.
            tracer.perform(invocation)?;
        }
        let truncation =
            call.bounds().into_iter().filter(|x| x.node().is_some()).sum::<Real>() + anchor;
        for row in 0..counts.into_iter().min().unwrap_or(1) {
            let own = |(place, shared): (usize, &Option<Real>)| {
                shared.unwrap_or_else(|| link(&super::Term { call, row }.argument(place)))
            };
            let links: Vec<Real> = shared.iter().enumerate().map(own).collect();
            call.terms.push(truncation.select(links[0], join(name, &links[1..])));
        }
        Ok(())
    }

    /// Marks the result of a function such as `mean`.
    fn summary(&self, anchor: Real, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        if let Some(values) = self.known_ints.as_ref().filter(|_| *call.ty == Type::Int) {
            let known =
                |x: Real| Some(Real::new(*values.get(x.node()?.checked_sub(anchor.node()?)?)?));
            let arguments = &[call.arguments[0].substitute(&mut |x| known(x).unwrap_or(x))];
            return tracer.perform(&Invocation { arguments, ..*call });
        }
        Ok(tracer.perform(call)?.substitute(&mut |x| {
            let Some(node) = x.node().map(|_| wrap(anchor, x)) else { return x };
            self.summaries.borrow_mut().push(node);
            Real::of_node(node)
        }))
    }
}

/// Whether a call is a log density or log CDF of data, and of so much that it would be traced as arrays.
fn is_large_likelihood(tracer: &Tracer, call: &Invocation) -> bool {
    let Some(outcome) = call.arguments.first() else { return false };
    let is_logarithm = || {
        Probability::named(tracer.name(call.callee))
            .is_some_and(|named| named.1 != Probability::Cdf)
    };
    let is_large = || {
        let vectors: Vec<&[Real]> = call.arguments.iter().filter_map(Value::as_vector).collect();
        !outcome.is_scalar() && arrays::pays_for(outcome.dims().iter().product(), &vectors)
    };
    match arrays::is_in_rows() {
        true => is_logarithm() && outcome.reals().iter().all(|x| x.is_data()),
        false => is_logarithm() && is_large() && !outcome.varies(),
    }
}

impl Watcher for Recorder {
    fn call(&self, tracer: &mut Tracer, invocation: &Invocation) -> Result<Value> {
        let &Invocation { callee, arguments, truncation, span, expressions, .. } = invocation;
        if self.anchor.is_none() && is_large_likelihood(tracer, invocation) {
            return Ok(Real::ZERO.into());
        }
        let function = match (callee, self.anchor) {
            (Callee::Builtin(builtin), _) => builtin.family.as_ref().map(|family| family.function),
            (Callee::User(_), Some(_)) => {
                Probability::named(tracer.name(callee)).map(|named| named.1)
            }
            (Callee::User(_), None) => None,
        };
        let function = function.filter(|&function| match self.anchor {
            None => function == Probability::LogDensity && arguments[0].varies(),
            Some(_) if self.has_begun.get() && function != Probability::Cdf => true,
            Some(_) => arguments.iter().any(Value::varies),
        });
        let Some(function) = function else {
            let summarises =
                |name| name != "sum" && REDUCTIONS.contains(&name) && !arguments[0].is_scalar();
            return match (callee, self.anchor) {
                (Callee::Builtin(builtin), Some(anchor)) if summarises(&*builtin.name) => {
                    self.summary(anchor, tracer, invocation)
                }
                (Callee::Builtin(&Builtin { definite: Some(rule), .. }), Some(_)) => {
                    let result = tracer.perform(invocation)?;
                    if matches!(&result, Value::Matrix(matrix) if matrix.is_square()) {
                        let (arguments, result) = (arguments.to_vec(), result.clone());
                        self.matrix_calls.borrow_mut().push(MatrixCall { rule, arguments, result });
                    }
                    Ok(result)
                }
                _ => tracer.perform(invocation),
            };
        };
        if arrays::refuse() {
            return Err(Stop::retrace("priors are recorded one by one"));
        }
        let arguments: &[Value] =
            &Vec::from_iter(arguments.iter().map(|x| x.substitute(&mut Real::scalar)));
        let truncation = truncation.map(|bounds| bounds.substitute(&mut Real::scalar));
        let mut call = Call {
            callee,
            function,
            span,
            written: expressions[0].span,
            is_literal: self.anchor.is_some() && expressions[0].variables().next().is_none(),
            arguments: arguments.to_vec(),
            truncation: truncation.clone(),
            path: tracer.path(),
            terms: Vec::new(),
            body: None,
            interior: 0..0,
        };
        match self.anchor {
            Some(anchor) => self.placeholders(anchor, tracer, invocation, &mut call)?,
            None => {
                let policy = arrays::allow(Policy::SCALARS);
                let terms = tracer.density(callee, arguments, truncation.as_ref(), span);
                arrays::allow(policy);
                call.terms = terms?;
            }
        }
        let value = total(&call.terms);
        self.calls.borrow_mut().push(call);
        Ok(if function == Probability::Cdf { value.exp() } else { value }.into())
    }

    fn admits(&self, increment: &Increment) -> bool {
        if self.has_begun.get() && !arrays::is_in_rows() {
            self.increments
                .borrow_mut()
                .push(Increment { term: increment.term.scalar(), ..*increment });
        }
        true
    }

    fn withdraw(&self, terms: usize) {
        let mut increments = self.increments.borrow_mut();
        let kept = increments.len().saturating_sub(terms);
        increments.truncate(kept);
    }

    /// A model that prints is retraced, so it has no graph that is sampled.
    fn prints(&self) -> bool {
        self.anchor.is_none()
    }
}
