//! Replicated outcomes. A tape computes the distributions' arguments, and the library's own
//! generators draw from them: on a second tape if each outcome takes just one call, else one by one.

use std::rc::Rc;
use std::sync::OnceLock;

use hmcc_autodiff::{Real, Tape, record};
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::obstacle::Purpose;
use super::recipe::Recipe;
use super::roles::Role;
use super::{Censoring, Observed, Split};
use crate::analysis::graph::dependence::OUTCOME;
use crate::analysis::graph::evaluator::Evaluator;
use crate::analysis::walk::guards;
use crate::diagnostic::{Diagnostic, Error};
use crate::library::Builtin;
use crate::model::{IntSampler, Model, OutputError, Rejection, key, known};
use crate::stop::{Cause, Result, Stop};
use crate::trace::{Invocation, Tracer, Watcher, labelled};
use crate::typed::{Callee, Slot};
use crate::types::Type;
use crate::value::Value;

const CENSORED: &str = "The replicates are of the outcomes before the censoring at {}, so they \
                        need not look like the data.";
const WEIGHTED: &str = "The replicates take no account of the weights at {}.";

/// Draws a model's outcomes anew, given its parameters.
#[derive(Debug)]
pub struct Replicates {
    model: Model,
    /// The model whose ints complete a point, if `model` takes them as coordinates.
    summed: Option<Model>,
    observed: Vec<Observed>,
    /// The node numbers in them are places among the tape's outputs.
    recipes: Vec<Recipe>,
    statements: Vec<Span>,
    notes: Vec<String>,
    columns: Vec<Vec<usize>>,
    censoring: Vec<Censoring>,
    tape: Tape,
    /// How many outputs it has.
    arguments: usize,
    /// From those outputs and a key to the row. It is compiled on first use, if it can be.
    generators: OnceLock<Option<Tape>>,
    /// Whether that tape gives expected values in place of draws.
    are_expected: bool,
}

impl Model {
    /// Finds how to draw the outcomes, or says which line prevents that. `point` is any at which
    /// the model has a density, such as a posterior draw.
    pub fn replicates(&self, point: &[f64]) -> Result<Replicates, Error> {
        self.require_dimension(point)?;
        let made = Replicates::new(&self.joint(), &self.0.some_state(point), &[]);
        Ok(Replicates { summed: Some(self.clone()), ..made.map_err(|why| self.refusal(why))? })
    }
}

impl Replicates {
    pub(crate) fn new(model: &Model, point: &[f64], absent: &[Slot]) -> Result<Self, Diagnostic> {
        let (bound, split) = (&*model.0, Split::for_replicates(model, absent)?);
        split.require_observations(Purpose::Replicates)?;
        let (graph, recipes) = record(bound.dimension, |at| {
            // The recipes leave out a branch that fails, so the program's checks must come with them.
            let (model, mut values) = (&split.graph, Evaluator::new(&split.graph, at));
            for (node, ..) in guards(&model.graph).filter(|guard| !model.has(guard.1, OUTCOME)) {
                values.of(Real::of_node(node));
            }
            split.recipes(point, at, absent.is_empty())
        });
        let (mut recipes, names) = (recipes?, split.names());
        let censoring =
            split.factors(Role::Likelihood).filter(|factor| split.graph.censors(factor));
        let weighted = split.observations.iter().filter(|one| one.weight != 1.0);
        let notes = [
            split.note(censoring.map(|factor| factor.statement), CENSORED),
            split.note(weighted.map(|one| one.statement()), WEIGHTED),
        ];
        let (mut outputs, mut places) = (Vec::new(), FxHashMap::default());
        for recipe in &mut recipes {
            *recipe = recipe.substitute(&mut |x| match x.node() {
                None => x,
                Some(node) => *places.entry(node).or_insert_with(|| {
                    outputs.push(x);
                    Real::of_node(outputs.len() - 1)
                }),
            });
        }
        let tape = bound.exact_tape(graph, &outputs);
        Ok(Self {
            model: model.clone(),
            censoring: split.censoring(&names),
            are_expected: false,
            summed: None,
            observed: names.observed,
            recipes,
            statements: split.observations.iter().map(|one| one.statement()).collect(),
            notes: notes.into_iter().flatten().collect(),
            columns: names.columns,
            tape,
            arguments: outputs.len(),
            generators: OnceLock::new(),
        })
    }

    /// The outcomes, in the order of their columns.
    pub fn observed(&self) -> &[Observed] {
        &self.observed
    }

    /// Whether the data are censored in each column.
    pub fn censoring(&self) -> &[Censoring] {
        &self.censoring
    }

    /// Makes the sampler give each outcome's expected value given the parameters, in place of a
    /// draw, or says which line has none.
    pub fn expected(mut self) -> Result<Self, Error> {
        let bound = &*self.model.0;
        let (graph, row) = record(self.arguments + 1, |_| -> Result<_, Diagnostic> {
            let (mut tracer, mut row) =
                (bound.plain_tracer(), vec![Real::NAN; self.censoring.len()]);
            for (recipe, columns) in self.recipes.iter().zip(&self.columns) {
                columns.iter().zip(recipe.expected(&mut tracer)?).for_each(|(&at, x)| row[at] = x);
            }
            Ok(row)
        });
        let tape = bound.exact_tape(graph, &row.map_err(|why| self.model.refusal(why))?);
        (self.generators, self.are_expected) = (OnceLock::from(Some(tape)), true);
        self.observed.iter_mut().for_each(|one| one.integer = false);
        Ok(self)
    }

    /// What a user should know, a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A function for one thread, from an unconstrained point, a seed and a stream, such as a chain
    /// and an iteration, to a draw of every column. An outcome that cannot be drawn there is
    /// NaN, and the reason for the first such comes with the row.
    pub fn sampler(
        &self,
    ) -> impl FnMut(&[f64], u64, [u64; 2]) -> (Vec<f64>, Option<OutputError>) + '_ {
        let (bound, mut arena) = (&*self.model.0, self.tape.arena());
        let width = self.observed.iter().map(|one| one.columns.len()).sum();
        let generators = self.generators.get_or_init(|| self.compile_generators(width));
        let mut generators = generators.as_ref().map(|tape| (tape, tape.arena(), Vec::new()));
        let (summed, mut drawer) =
            (self.summed.as_ref().unwrap_or(&self.model), IntSampler::default());
        move |point, seed, stream| {
            let point = drawer.state(&summed.0, point, key(seed, stream));
            let mut row = vec![f64::NAN; width];
            if let Some(misfit) = self.model.misfit(point) {
                return (
                    row,
                    Some(OutputError { rejection: Rejection::LENGTH, diagnostic: misfit.into() }),
                );
            }
            let outputs = match self.tape.run(&mut arena, point) {
                Ok(outputs) => outputs,
                Err(failure) => {
                    let reason = failure.reason.unwrap_or_else(|| "this has no value".to_owned());
                    let unexplained = || Stop::reject(reason).at(labelled(failure.site));
                    return (
                        row,
                        Some(self.run_program(point).err().unwrap_or_else(unexplained).into()),
                    );
                }
            };
            // The generated quantities have the stream of the seed itself.
            let key = key(!seed, stream);
            if let Some((tape, arena, inputs)) = &mut generators {
                inputs.clear();
                inputs.extend(outputs.iter().copied().chain([key]));
                // If it fails, drawing one by one finds the outcomes at fault and keeps the others.
                if let Ok(drawn) = tape.run(arena, inputs) {
                    row.copy_from_slice(drawn);
                    return (row, None);
                } else if self.are_expected {
                    return (row, None);
                }
            }
            let (mut tracer, mut failure) = (bound.plain_tracer(), None);
            tracer.set_key(Real::new(key));
            let mut value = |x: Real| Real::new(x.image(outputs));
            for ((recipe, columns), &statement) in
                self.recipes.iter().zip(&self.columns).zip(&self.statements)
            {
                match recipe.draw(&mut tracer, &mut value) {
                    Ok(drawn) => columns.iter().zip(drawn).for_each(|(&at, x)| row[at] = x),
                    Err(mut stop) => {
                        // A draw that overflows an int is no fault of the program.
                        stop.0.cause = Cause::Rejected;
                        failure.get_or_insert_with(|| stop.at(statement).into());
                    }
                }
            }
            (row, failure)
        }
    }

    /// The draws have the same numbers as those that are made one by one, and so the same values.
    fn compile_generators(&self, width: usize) -> Option<Tape> {
        let bound = &*self.model.0;
        let plain: Vec<_> = self.recipes.iter().map(Recipe::plain).collect::<Option<_>>()?;
        let (graph, row) = record(self.arguments + 1, |inputs| {
            let (mut tracer, mut row) = (bound.plain_tracer(), vec![Real::NAN; width]);
            tracer.set_key(inputs[self.arguments]);
            for (one, columns) in plain.into_iter().zip(&self.columns) {
                let drawn = tracer.apply(one.generator, &one.parameters(), &Type::Real, one.span);
                let (drawn, &[column]) = (drawn.ok()?, &columns[..]) else { return None };
                let [drawn] = drawn.reals()[..] else { return None };
                row[column] = drawn;
            }
            Some(row)
        });
        graph.compiles_within(self.model.program().limits().memory).ok()?;
        Some(bound.exact_tape(graph, &row?))
    }

    /// Runs the program at a point, to learn why the tape failed there.
    fn run_program(&self, point: &[f64]) -> Result<()> {
        let (bound, mut tracer) = (&self.model.0, self.model.0.tracer());
        tracer.watch(Rc::new(WithoutDensities));
        bound.parameters(&mut tracer, &known(point))?;
        bound.add_terms(&mut tracer)
    }
}

/// Skips the built-in densities, which could reject outcomes that are only placeholders.
struct WithoutDensities;

impl Watcher for WithoutDensities {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        match call.callee {
            Callee::Builtin(Builtin { family: Some(_), .. }) => Ok(Real::ZERO.into()),
            _ => tracer.perform(call),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Data, Model, Options, Program};

    #[test]
    fn compiled_generators_draw_what_they_draw_one_by_one() {
        let text = "data { vector[3] x, y; array[3] int k, m; }
            parameters { real a; real<lower=0> s; }
            model {
              y ~ student_t(4, a * x, s);
              k ~ poisson_log(a + x);
              m ~ ordered_logistic(a * x, [-s, s]');
            }";
        let data = Data::default().with("x", [-1.0, 0.5, 2.0]).with("y", [0.1, 0.2, 0.3]);
        let data = data.with("k", [0, 3, 1]).with("m", [1, 3, 2]);
        let program = Program::new("m.hmc", text).unwrap();
        let model = Model::new(&program, &data, &Options::default()).unwrap();
        let [compiled, plain] = [(); 2].map(|()| model.replicates(&[0.3, 0.1]).unwrap());
        plain.generators.set(None).unwrap();
        let (mut ours, mut theirs) = (compiled.sampler(), plain.sampler());
        assert!(compiled.generators.get().unwrap().is_some());
        // At the last point, one of the rates is too large for a count.
        for (draw, a) in (0..).zip([0.3, -1.0, 2.0, 19.5]) {
            let [ours, theirs] = [&mut ours, &mut theirs].map(|one| one(&[a, 0.1], 7, [1, draw]));
            assert_eq!(ours.1.is_some(), a == 19.5);
            assert_eq!(format!("{ours:?}"), format!("{theirs:?}"));
        }
    }
}
