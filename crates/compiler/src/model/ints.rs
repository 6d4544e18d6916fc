//! Int parameters: their values, the density without them, and their draws.
//!
//! The **state** of a model is a point followed by the values of its ints. The blocks always run at a
//! state, and only the sampler's density is a function of the point alone.

use std::sync::Arc;

use hmcc_autodiff::interrupt::uninterrupted;
use hmcc_autodiff::{Arena, Graph, Interval, Real, Tape, record, record_at};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::blocks::constrain;
use super::{BoundModel, Model, Variable, key, known};
use crate::diagnostic::{Diagnostic, Error};
use crate::elimination::{Domain, Joint, MAX_ENTRIES, Summation, range_in};
use crate::library::constraint;
use crate::shape::{Constraint, Shape};
use crate::stop::{Cause, Result, Stop};
use crate::trace::{Tracer, labelled};
use crate::typed::Declaration;
use crate::value::Value;

impl Model {
    /// A function for one thread, from a point and a stream to that point followed by the ints which
    /// [`Workspace::outputs`](super::Workspace::outputs) draws there.
    pub fn with_ints(&self) -> impl FnMut(&[f64], [u64; 2]) -> Vec<f64> + '_ {
        let mut int_sampler = IntSampler::default();
        move |point, stream| int_sampler.state(&self.0, point, key(self.0.seed, stream)).to_vec()
    }

    /// Refuses a model with ints, saying `what` cannot be done.
    pub(crate) fn require_no_ints(&self, what: &str) -> Result<(), Error> {
        if self.0.ints.is_empty() {
            return Ok(());
        }
        let Variable { name, span, .. } = self.0.int_variable(0);
        let message = format!("{what}, since `{name}` has ints that are summed out");
        Err(self.refusal(Diagnostic::error(message, Some(*span))))
    }

    /// The model in which the ints are coordinates like the others, so that its points are this one's
    /// states. It serves the analyses, and has no compiled density.
    pub(crate) fn joint(&self) -> Self {
        let bound = &*self.0;
        if bound.state_size() == bound.dimension {
            return self.clone();
        }
        let own = |one: &Variable| Variable { coordinates: one.state.clone(), ..one.clone() };
        Self(Arc::new(BoundModel {
            dimension: bound.state_size(),
            is_joint: true,
            variables: bound.variables.iter().map(own).collect(),
            ..bound.uncompiled()
        }))
    }
}

/// The memory in which one thread draws the ints.
#[derive(Debug, Default)]
pub(crate) struct IntSampler {
    arena: Option<Arena>,
    state: Vec<f64>,
    /// The first int that had no possible value in the last draw.
    impossible: Option<usize>,
}

impl IntSampler {
    /// A point with a draw of the ints, given the key of the point's random draws.
    pub fn state<'a>(&'a mut self, bound: &BoundModel, point: &'a [f64], key: f64) -> &'a [f64] {
        let (Some(summation), true) = (&bound.summation, point.len() == bound.dimension) else {
            return point;
        };
        let tape = bound.weights.get_or_init(|| {
            let (graph, weights) = record(bound.dimension, |point| summation.weights(point));
            uninterrupted(|| Tape::new(graph, &weights, bound.context.settings))
        });
        let arena = self.arena.get_or_insert_with(|| tape.arena());
        let compiled =
            hmcc_autodiff::all_finite(point).then(|| tape.run(arena, point).ok()).flatten();
        let plain: Vec<f64>;
        let weights = match compiled {
            Some(weights) => weights,
            None => {
                let weights = summation.weights(&known(point)).into_iter();
                plain = weights.map(|x| x.known().unwrap_or(f64::NAN)).collect();
                &plain
            }
        };
        // The program's own draws are numbered from one, and so have other seeds.
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(key.to_bits());
        point.clone_into(&mut self.state);
        self.state.resize(bound.state_size(), 0.0);
        self.impossible = summation.draw(weights, || rng.random(), &mut self.state[point.len()..]);
        &self.state
    }
}

/// The least and greatest values that a variable's ints can have, given those of the earlier ints.
pub(super) fn domains(shape: &Shape, reals: usize, earlier: &[Domain]) -> Result<Vec<Domain>> {
    let ints = earlier.iter().map(|one| Interval::new((*one.start()).into(), (*one.end()).into()));
    let inputs = std::iter::repeat_n(Interval::FINITE, reals).chain(ints);
    let ranges = range_in(inputs, constraint::bounds(shape)?.as_flattened());
    let domain = |ends: &[Option<Interval>]| match ends[0].zip(ends[1]) {
        Some((Interval { low, .. }, Interval { high, .. })) if low > high => Err(Stop::fault(
            format!("the lower bound is {low}, but must be at most the upper bound, {high}"),
        )),
        Some((Interval { low, .. }, Interval { high, .. })) if high - low < MAX_ENTRIES as f64 => {
            Ok(low as i32..=high as i32)
        }
        _ => Err(Stop::over_limit(format!(
            "its bounds allow more values than the limit of {MAX_ENTRIES}"
        ))),
    };
    ranges.chunks(2).map(domain).collect()
}

impl BoundModel {
    pub(crate) fn state_size(&self) -> usize {
        self.dimension + if self.is_joint { 0 } else { self.ints.len() }
    }

    /// The place of the first int in a state.
    pub(super) fn first_int(&self) -> usize {
        self.state_size() - self.ints.len()
    }

    /// A state at a point whose numbers are at hand, for uses in which any draw will do.
    pub(crate) fn some_state(&self, point: &[f64]) -> Vec<f64> {
        IntSampler::default().state(self, point, 0.0).to_vec()
    }

    /// Lets a trace for every state take the ints case by case.
    pub(crate) fn sum_over(&self, tracer: &mut Tracer, state: &[Real]) {
        let ints = state[self.first_int()..].iter().zip(&self.ints);
        ints.for_each(|(&int, domain)| tracer.sum_over(int, domain.clone()));
    }

    /// The numbers of a variable in a state. An int that has one value is a known number.
    pub(super) fn numbers_of(&self, variable: &Variable, state: &[Real]) -> Vec<Real> {
        let number =
            |place: usize| match place.checked_sub(self.first_int()).map(|int| &self.ints[int]) {
                Some(domain) if domain.start() == domain.end() => f64::from(*domain.start()).into(),
                _ => state[place],
            };
        variable.state.clone().map(number).collect()
    }

    /// Gives an int parameter its values.
    pub(super) fn define_ints<'p>(
        &self,
        tracer: &mut Tracer<'p>,
        (declaration, variable): (&'p Declaration, &Variable),
        state: &[Real],
    ) -> Result<(Shape, Value)> {
        let (shape, numbers) = (tracer.shape(declaration)?, self.numbers_of(variable, state));
        let value = constraint::assemble(&shape.dims, &shape.element, &mut numbers.into_iter());
        tracer.define(declaration.slot, value.clone());
        // A bound may be another int.
        if shape.constraint.operands().any(Value::varies) || !value.varies() {
            tracer.validate(declaration)?;
        }
        Ok((shape, value))
    }

    /// Finds the values of the declared ints. Those of the missing cells are already there.
    pub(super) fn find_domains(&mut self) -> Result<()> {
        let (program, first) = (self.context.program.clone(), self.first_int());
        let declared = program.typed().parameters.iter().zip(self.variables.clone());
        for (count, (declaration, variable)) in
            declared.enumerate().filter(|one| one.1.1.is_summed())
        {
            let mut tracer = self.tracer();
            let (_, found) = record(self.state_size(), |state| {
                self.sum_over(&mut tracer, state);
                self.impute(&mut tracer, state)?;
                let mut is_read =
                    declaration.shape.expressions().into_iter().flat_map(|one| one.variables());
                let reads_parameters =
                    is_read.any(|(slot, _)| slot >= program.typed().parameters[0].slot);
                for earlier in program.typed().parameters.iter().zip(&self.variables).take(count) {
                    if reads_parameters {
                        self.define_parameter(&mut tracer, earlier, state)?;
                    }
                }
                domains(&tracer.shape(declaration)?, first, &self.ints)
            });
            drop(tracer);
            let found =
                found.map_err(|stop| not_summed(stop.within(&variable.name).at(variable.span)))?;
            self.ints[variable.state.start - first..][..found.len()].clone_from_slice(&found);
        }
        Ok(())
    }

    pub(super) fn define_parameter<'p>(
        &self,
        tracer: &mut Tracer<'p>,
        (declaration, variable): (&'p Declaration, &Variable),
        state: &[Real],
    ) -> Result<(Shape, Value)> {
        match variable.is_summed() {
            true => self.define_ints(tracer, (declaration, variable), state),
            false => constrain(tracer, declaration, &state[variable.state.clone()]),
        }
    }

    /// Traces the density of the state, and sums the ints out of it.
    pub(super) fn sum_out(&self) -> Result<Summation, Diagnostic> {
        let (typed, mut tracer) = (self.context.program.typed(), self.tracer());
        let (graph, traced) = record(self.state_size(), |state| {
            self.sum_over(&mut tracer, state);
            self.begin(&mut tracer, state)?;
            // That a simplex sums to one need not be checked again for each value that picks it.
            let first = Graph::recording(Graph::nodes);
            let has_structure =
                |one: &&Declaration| matches!(one.shape.constraint, Constraint::Structure(_));
            typed
                .parameters
                .iter()
                .filter(has_structure)
                .try_for_each(|one| tracer.validate(one))?;
            let facts = first..Graph::recording(Graph::nodes);
            self.add_terms(&mut tracer)?;
            Ok((facts, tracer.target()))
        });
        let ((facts, target), faults) = (traced.map_err(not_summed)?, tracer.take_faults());
        drop(tracer);
        let joint = Joint { graph: &graph, domains: &self.ints, facts, faults: &faults };
        Summation::new(&joint, target).map_err(|refusal| self.refused(refusal, &faults))
    }

    /// The marginal density, or at a point that has none, the reason in the program's own words.
    pub(super) fn marginal(&self, summation: &Summation, point: &[Real]) -> Result<Real> {
        let total = summation.log_density(point);
        if let Ok(total) = total
            && total.value().is_none_or(f64::is_finite)
        {
            return Ok(total);
        }
        // A total that is known without a point is the same at all.
        let point: Vec<f64> = point.iter().map(|x| x.value().unwrap_or(0.5)).collect();
        let (mut int_sampler, mut tracer) = (IntSampler::default(), self.tracer());
        let state = known(int_sampler.state(self, &point, 0.0));
        let (_, run) = record_at(&[], |_| {
            self.begin(&mut tracer, &state)?;
            self.add_terms(&mut tracer)
        });
        match (run, total, int_sampler.impossible) {
            (Err(stop), Err(_), None) => Err(stop),
            (Err(mut stop), ..) => {
                stop.0.cause = Cause::Rejected;
                stop.0.message += "; other values of the ints give no density either";
                Err(stop)
            }
            (Ok(()), _, Some(int)) => {
                let message =
                    format!("every value of `{}` has probability zero", self.int_name(int));
                Err(Stop::reject(message).at(self.int_variable(int).span))
            }
            (Ok(()), total, None) => {
                total.map_err(|site| Stop::reject("this has no value").at(labelled(site)))
            }
        }
    }

    pub(crate) fn int_variable(&self, int: usize) -> &Variable {
        let owns = |one: &&Variable| one.state.contains(&(self.first_int() + int));
        self.variables.iter().find(owns).expect("each int belongs to a variable")
    }

    pub(super) fn int_name(&self, int: usize) -> String {
        let variable = self.int_variable(int);
        variable.element_name(self.first_int() + int - variable.state.start)
    }
}

/// A model with ints cannot fall back on being traced at each point.
fn not_summed(mut stop: Stop) -> Stop {
    if stop.0.cause == Cause::Retrace {
        let reason = stop
            .0
            .message
            .replace(" or a random draw", "")
            .replace("a parameter", "a real parameter");
        (stop.0.cause, stop.0.message) =
            (Cause::Fault, format!("the ints cannot be summed out, because {reason}"));
    }
    stop
}
