//! Evaluating a model on one thread.

use hmcc_autodiff::solvers::budgeted;
use hmcc_autodiff::{Arena, Failure};
use rustc_hash::FxHashMap;

use super::bind::key;
use super::rejection::misfit;
use super::{Engine, IntSampler, Model, OutputError, Plan, Rejection, RejectionKind, known};
use crate::trace::{STEPS_BETWEEN_CHECKS, labelled};

const NOT_FINITE: Rejection = Rejection { kind: RejectionKind::NotFinite, span: None };

/// Budgets are multiples of the usual work, and a loop that is usually short should still have room.
const MIN_WORK_OF_LOOPS: u64 = 100;

/// The memory in which one thread evaluates a [`Model`]. Results never depend on earlier calls.
///
/// Inside [`interruptible`](crate::interruptible), another thread can stop any of its evaluations.
#[derive(Debug)]
pub struct Workspace {
    model: Model,
    density: Option<Arena>,
    outputs: Option<Arena>,
    int_sampler: IntSampler,
    /// The state whose outputs are wanted, and the key of their random draws.
    inputs: Vec<f64>,
    /// What the failure of each guard means, found by retracing the first point that fails it.
    meanings: FxHashMap<hmcc_autodiff::Site, Rejection>,
    solver_budget: Option<u64>,
    solver_evaluations: u64,
    retraced_points: u64,
}

impl Workspace {
    pub(super) fn new(model: Model) -> Self {
        Self {
            model,
            density: None,
            outputs: None,
            int_sampler: IntSampler::default(),
            inputs: Vec::new(),
            meanings: FxHashMap::default(),
            solver_budget: None,
            solver_evaluations: 0,
            retraced_points: 0,
        }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Sets how often one call of [`log_density`](Self::log_density) may evaluate right-hand sides,
    /// integrands and residuals, over all its solvers. In a loop on a parameter or a retraced model,
    /// every few hundred steps count as one more. A point that needs more is rejected with
    /// [`RejectionKind::Solver`]. There is no budget at first, and outputs never have one.
    pub fn set_solver_budget(&mut self, evaluations: Option<u64>) {
        self.solver_budget = evaluations;
    }

    /// How many such evaluations the last call of [`log_density`](Self::log_density) made. The
    /// count depends only on the point and the budget.
    pub fn solver_evaluations(&self) -> u64 {
        self.solver_evaluations
    }

    /// At how many points the whole model was traced for its density. Tests tell by it that a loop
    /// on a parameter gave an answer of its own.
    #[doc(hidden)]
    pub fn retraced_points(&self) -> u64 {
        self.retraced_points
    }

    /// The log density at an unconstrained point, with constants and Jacobian. It is finite, though
    /// `gradient` may not be. After a rejection `gradient` holds nothing of use.
    ///
    /// Both slices must have the model's dimension. Only the first call allocates, unless the model
    /// is retraced, or has a loop on a parameter or a solver.
    pub fn log_density(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Rejection> {
        let bound = &*self.model.0;
        self.solver_evaluations = 0;
        if point.len() != bound.dimension || gradient.len() != bound.dimension {
            return Err(Rejection::LENGTH);
        }
        if !hmcc_autodiff::all_finite(point) {
            return Err(NOT_FINITE);
        }
        let value = match bound.density() {
            Plan::Compiled(tape) => {
                let arena = self.density.get_or_insert_with(|| tape.arena());
                let (outputs, usage) = budgeted(self.solver_budget, || tape.run(arena, point));
                self.solver_evaluations = usage.evaluations;
                let has_regions = bound.density_regions.get().is_some();
                if has_regions {
                    self.solver_evaluations = usage.evaluations.max(MIN_WORK_OF_LOOPS);
                }
                match outputs {
                    // A region treats data as it does parameters, so it misses the library's special
                    // cases for data at the edge of a domain.
                    Ok(outputs) if has_regions && !outputs.iter().all(|x| x.is_finite()) => {
                        self.retrace(point, gradient)?
                    }
                    Ok(outputs) => {
                        gradient.copy_from_slice(&outputs[1..]);
                        outputs[0]
                    }
                    Err(failure) if usage.exhausted => return Err(rejection(&failure)),
                    // A region gives up on any point at which something is out of the ordinary.
                    Err(Failure { reason: Some(_), .. }) if has_regions => {
                        self.retrace(point, gradient)?
                    }
                    Err(failure) => {
                        return Err(budgeted(self.budget_of_a_trace(), || {
                            self.meaning(&failure, point)
                        })
                        .0);
                    }
                }
            }
            Plan::Retraced(_) => self.retrace(point, gradient)?,
        };
        if value.is_finite() { Ok(value) } else { Err(NOT_FINITE) }
    }

    /// The budget was set for the regions alone, and a trace also runs the model around them.
    fn budget_of_a_trace(&self) -> Option<u64> {
        let around = self.model.0.regions().map_or(0, |regions| regions.steps_around);
        Some(self.solver_budget?.saturating_add(2 * around.div_ceil(STEPS_BETWEEN_CHECKS)))
    }

    fn retrace(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Rejection> {
        let (value, usage) = budgeted(self.budget_of_a_trace(), || self.trace(point, gradient));
        self.solver_evaluations += usage.evaluations;
        self.retraced_points += 1;
        value
    }

    fn trace(&self, point: &[f64], gradient: &mut [f64]) -> Result<f64, Rejection> {
        let (mut graph, target) = self.model.0.trace_at(point);
        let target = target.map_err(|stop| stop.rejection())?;
        gradient.copy_from_slice(&match self.model.0.engine {
            Engine::Compiled => graph.recorded_gradient(target),
            Engine::Dual => {
                graph.dual_gradient(point, target).map_err(|failure| rejection(&failure))?
            }
        });
        Ok(graph.value(target).expect("the graph was recorded at a point"))
    }

    #[cold]
    fn meaning(&mut self, failure: &Failure, point: &[f64]) -> Rejection {
        let plain = rejection(failure);
        // A solver may have failed on a point that the program rejects before it gets there.
        if plain.kind != RejectionKind::Solver
            && let Some(&known) = self.meanings.get(&failure.site)
        {
            return known;
        }
        match self.model.0.run_at(point).map_err(|stop| stop.rejection()) {
            // The tape may meet its guards in another order than the program, so only an error
            // at this guard's own place tells what the guard means. For the same reason a fatal
            // error is never assumed: the program may reject the next point before it gets there.
            Err(found)
                if !matches!(found.kind, RejectionKind::Solver | RejectionKind::Fatal)
                    && found.span.zip(plain.span).is_some_and(|(a, b)| {
                        a.file == b.file && a.start < b.end && b.end <= a.end
                    }) =>
            {
                *self.meanings.entry(failure.site).or_insert(found)
            }
            found => found.err().unwrap_or(plain),
        }
    }

    /// Fills `row` with the parameters, transformed parameters and generated quantities at a point.
    /// The ints and the other random draws depend on the model's seed and on `stream`, such as a chain and an iteration.
    ///
    /// `point` must have the model's dimension and `row` its width. After an error, the columns of
    /// the block that failed and of later blocks are NaN.
    pub fn outputs(
        &mut self,
        point: &[f64],
        stream: [u64; 2],
        row: &mut [f64],
    ) -> Result<(), OutputError> {
        let bound = &*self.model.0;
        let misfit = misfit("row", row.len(), self.model.width());
        if let Some(diagnostic) = self.model.misfit(point).or(misfit) {
            row.fill(f64::NAN);
            return Err(OutputError {
                rejection: Rejection::LENGTH,
                diagnostic: diagnostic.into(),
            });
        }
        let inputs = &mut self.inputs;
        inputs.clear();
        let key = key(bound.seed, stream);
        inputs.extend(self.int_sampler.state(bound, point, key).iter().chain(&[key]));
        if let Plan::Compiled(tape) = bound.outputs()
            && point.iter().all(|x| x.is_finite())
            && let Ok(outputs) = tape.run(self.outputs.get_or_insert_with(|| tape.arena()), inputs)
            && (bound.output_regions.get().is_none() || outputs.iter().all(|x| x.is_finite()))
        {
            row.copy_from_slice(outputs);
            return Ok(());
        }
        let mut values = Vec::with_capacity(row.len());
        let result = bound.row(&known(inputs), &mut values);
        row.fill(f64::NAN);
        row.iter_mut().zip(values).for_each(|(cell, x)| *cell = x.known().unwrap_or(f64::NAN));
        Ok(result?)
    }
}

fn rejection(failure: &Failure) -> Rejection {
    let kind = if failure.reason.is_some() { RejectionKind::Solver } else { RejectionKind::Domain };
    Rejection { kind, span: Some(labelled(failure.site)) }
}
