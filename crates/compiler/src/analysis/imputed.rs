//! The check that each missing cell has a distribution.
//!
//! The cell itself must be the outcome. A density of `log(y)` is enough for data, but for a parameter
//! it lacks a Jacobian, and would give a wrong posterior.

use std::cell::RefCell;
use std::rc::Rc;

use hmcc_autodiff::{Real, record, record_at};
use rustc_hash::FxHashSet;

use crate::diagnostic::Diagnostic;
use crate::library::family::Probability;
use crate::model::BoundModel;
use crate::stop::{Cause, Result};
use crate::trace::{Invocation, Tracer, Watcher};
use crate::value::Value;

/// Collects the outcomes of densities. A built-in density of data is not computed.
#[derive(Default)]
struct Outcomes(RefCell<FxHashSet<Real>>);

impl Watcher for Outcomes {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let named = Probability::named(tracer.name(call.callee));
        if named.is_none_or(|(_, function)| function != Probability::LogDensity) {
            return tracer.perform(call);
        }
        let outcome = call.arguments[0].reals();
        self.0.borrow_mut().extend(outcome.iter().filter(|x| x.node().is_some()));
        match call.callee {
            crate::typed::Callee::Builtin(_) => Ok(Real::ZERO.into()),
            crate::typed::Callee::User(_) => tracer.perform(call),
        }
    }
}

/// Refuses each variable that has a missing cell with no distribution.
pub(crate) fn require_distributions(bound: &BoundModel) -> Result<(), Vec<Diagnostic>> {
    if bound.imputed().next().is_none() {
        return Ok(());
    }
    let trace = |state: &[Real]| -> Result<_> {
        let (outcomes, mut tracer) = (Rc::new(Outcomes::default()), bound.tracer());
        tracer.watch(outcomes.clone());
        bound.sum_over(&mut tracer, state);
        let mut values = bound.parameters(&mut tracer, state)?;
        bound.add_terms(&mut tracer)?;
        Ok((values.split_off(bound.context.program.typed().parameters.len()), outcomes.0.take()))
    };
    let traced = match record(bound.state_size(), trace).1 {
        Err(stop) if stop.0.cause == Cause::Retrace && bound.ints.is_empty() => {
            // A model that is traced at each point is looked at at one, which it must not reject.
            let at = |x: f64| record_at(&vec![x; bound.dimension], trace).1;
            [0.0, -0.5, 1.5].into_iter().fold(at(0.5), |last, x| last.or_else(|_| at(x)))
        }
        Err(stop) if stop.0.cause == Cause::Retrace => return Ok(()),
        traced => traced,
    };
    let (values, outcomes) = traced.map_err(|stop| vec![stop.diagnostic()])?;
    let faults = bound.imputed().zip(values).filter_map(|((_, variable), (_, cells))| {
        let cells = cells.reals();
        let mut lacking = (0..cells.len())
            .filter(|&at| cells[at].node().is_some() && !outcomes.contains(&cells[at]));
        let (cell, name) = (variable.element_name(lacking.next()?), &variable.name);
        let others = match lacking.count() {
            0 => String::new(),
            count => format!(", nor {count} more of `{name}`"),
        };
        let message =
            format!("`{cell}` is missing, but no statement gives it a distribution{others}");
        let family = if variable.is_summed() {
            "categorical(...)` or `bernoulli(...)"
        } else {
            "normal(mu, sigma)"
        };
        let notes = [
            format!(
                "add one to the model, such as `{} ~ {family}`, with parameters of its own",
                variable.as_outcome()
            ),
            format!("its left side must be `{name}` itself, and not a function of it"),
        ];
        Some(Diagnostic::error(message, Some(variable.span)).with_notes(notes))
    });
    let faults: Vec<Diagnostic> = faults.collect();
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}
