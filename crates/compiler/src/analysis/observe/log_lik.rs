//! The outcomes of a log likelihood that the program computes for itself.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashSet;

use super::identity::{Outcomes, distinct, numbers};
use super::{Analysis, Purpose};
use crate::analysis::{candidates, families, walk};
use crate::flow::{self, Flow, VALUE};
use crate::model::{Model, known};
use crate::stop::Result;
use crate::trace::{Invocation, Tracer, Watcher};
use crate::typed::{Callee, Slot, Statement};
use crate::value::Value;

impl Model {
    /// The outcomes of an output variable that holds a pointwise log likelihood. They are those of
    /// the densities that compute it at `point`, or, if it is written out by hand, the model's own.
    pub fn outcomes_of(&self, variable: &str, point: &[f64]) -> Option<Outcomes> {
        let (bound, typed) = (&*self.0, self.program().typed());
        let variable = self.variable(variable)?;
        self.require_dimension(point).ok()?;
        let blocks = [&typed.transformed_parameters[..], &typed.generated_quantities];
        let slot = typed.outputs().find(|one| one.name == variable.name)?.slot;
        let flow = Flow::new(typed, &Default::default());
        let feeding = flow.reach(&[(VALUE, flow::value(slot))], VALUE);
        let feeds = |one: &&Statement| flow::stores(one).iter().any(|&at| feeding[flow::value(at)]);
        let parts = walk::expressions(walk::statements(blocks).filter(feeds));

        let of_data = |call: &flow::DensityCall| {
            !candidates::has_parameter(typed, &flow.reach(&call.outcome, VALUE))
                && !candidates::of_call(typed, &flow, call).is_empty()
        };
        let observer = Rc::new(Observer {
            feeding: parts.map(|part| part.span).collect(),
            of_data: flow
                .densities
                .iter()
                .filter(|(_, call)| of_data(call))
                .map(|(&at, _)| at)
                .collect(),
            inside: Cell::new(false),
            seen: RefCell::default(),
        });
        let mut tracer = bound.tracer();
        tracer.watch(observer.clone());
        bound.parameters(&mut tracer, &known(point)).ok()?;
        blocks.iter().try_for_each(|block| tracer.run(block)).ok()?;

        let (count, Seen { mut pieces, totals, spans, kinds }) =
            (variable.columns.len(), observer.seen.take());
        if spans.is_empty() {
            let calls_density = observer.feeding.iter().any(|at| flow.densities.contains_key(at));
            let own = Analysis::new(bound, Purpose::Replicates, None, &[])
                .ok()
                .filter(|_| !calls_density);
            let own = own.and_then(|own| {
                Some(Outcomes::observed(count, &own.names(bound).ok()?, &own, bound))
            });
            return Some(own.unwrap_or(Outcomes { count, ..Outcomes::default() }));
        }
        let sources =
            spans.iter().flat_map(|at| candidates::of_call(typed, &flow, &flow.densities[at]));
        let mut sources: Vec<Slot> = sources.map(|one| one.slot).collect();
        sources.sort_unstable();
        sources.dedup();
        // A density of `log(y)` less `log(y)`, its Jacobian, is a density of `y`.
        let terms = tracer.variables()[slot].reals().into_owned();
        let has_jacobian = |((term, total), log_y): ((&Real, &f64), &Vec<f64>)| {
            let gap = term.known().map_or(f64::NAN, |term| term - total + log_y[0]);
            log_y.len() == 1 && gap.abs() <= 1e-12 * (total.abs() + log_y[0].abs())
        };
        if [pieces.len(), totals.len()] == [count; 2]
            && kinds == [false, true]
            && terms.iter().zip(&totals).zip(&pieces).all(has_jacobian)
        {
            pieces.iter_mut().for_each(|log_y| log_y[0] = log_y[0].exp());
        }
        // The components of a mixture each see the same outcome.
        let each = pieces.len() / count.max(1);
        let is_regular = each > 0
            && each * count == pieces.len()
            && pieces.chunks(each).all(|chunk| chunk.iter().all(|one| *one == chunk[0]));
        let is_scalar = pieces.iter().all(|one| one.len() == 1) && sources.len() == 1;
        let ordered = (is_regular && is_scalar && variable.dims().len() == 1)
            .then(|| pieces.iter().step_by(each).map(|one| one[0]).collect());
        let (distinct, sources) = (distinct(&pieces.concat()), numbers(bound, sources.into_iter()));
        Some(Outcomes { count, ordered, distinct, sources, kinds })
    }
}

#[derive(Default)]
struct Seen {
    pieces: Vec<Vec<f64>>,
    /// The value of each call.
    totals: Vec<f64>,
    spans: FxHashSet<Span>,
    kinds: [bool; 2],
}

/// Collects the outcomes of the densities of data that some expressions call.
struct Observer {
    feeding: FxHashSet<Span>,
    of_data: FxHashSet<Span>,
    /// Whether one of those expressions is under way.
    inside: Cell<bool>,
    seen: RefCell<Seen>,
}

impl Watcher for Observer {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let feeds = self.inside.get() || self.feeding.contains(&call.span);
        let observes = feeds && self.of_data.contains(&call.span);
        if observes {
            let (name, outcome) = (tracer.name(call.callee), &call.arguments[0]);
            let values: Vec<f64> = outcome.reals().iter().filter_map(|x| x.known()).collect();
            let count = match call.callee {
                Callee::Builtin(_) => families::pieces(name, outcome),
                Callee::User(_) => 1,
            };
            let seen = &mut *self.seen.borrow_mut();
            seen.pieces
                .extend(values.chunks((values.len() / count.max(1)).max(1)).map(<[f64]>::to_vec));
            seen.spans.insert(call.span);
            seen.kinds[usize::from(name.ends_with("_lpdf") || !outcome.holds_ints())] = true;
        }
        let outer = self.inside.replace(feeds && !tracer.is_density(call.callee));
        let value = tracer.perform(call)?;
        self.inside.set(outer);
        if observes {
            self.seen.borrow_mut().totals.extend(value.real().known());
        }
        Ok(value)
    }
}
