//! The outcomes of a log likelihood that the program computes for itself.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use hmcc_autodiff::{Real, record_at};
use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Split;
use super::identity::{Outcomes, distinct, numbers};
use crate::analysis::graph::candidates;
use crate::analysis::walk::visit_below;
use crate::flow::{DensityCall, Flow, VALUE};
use crate::library::family::Probability;
use crate::model::{Model, flatten, known};
use crate::stop::Result;
use crate::trace::{Invocation, Tracer, Watcher};
use crate::value::Value;

impl Model {
    /// The outcomes of an output variable that holds a pointwise log likelihood. They are those of
    /// the densities that compute it at `point`, or, if it is written out by hand, the model's own.
    pub fn outcomes_of(&self, variable: &str, point: &[f64]) -> Option<Outcomes> {
        let (bound, typed) = (&*self.0, self.program().typed());
        self.require_dimension(point).ok()?;
        let slot = typed.outputs().find(|one| one.name == variable)?.slot;
        let flow = Flow::new(typed);
        let sources = |call: &DensityCall| match candidates::has_parameter(
            typed,
            &flow.reach(&call.outcome, VALUE),
        ) {
            true => Vec::new(),
            false => candidates::of_call(typed, &flow, call),
        };
        let sources: FxHashMap<Span, _> =
            flow.densities.iter().map(|(&at, call)| (at, sources(call))).collect();
        let (marker, mut tracer) = (Rc::new(Marker::default()), bound.tracer());
        tracer.watch(marker.clone());
        let (graph, ran) = record_at(&[1.0], |_| {
            bound.parameters(&mut tracer, &known(point))?;
            [&typed.transformed_parameters, &typed.generated_quantities]
                .into_iter()
                .try_for_each(|block| tracer.run(block))
        });
        let (marked, mut terms, mut seen) = (marker.calls.take(), Vec::new(), FxHashSet::default());
        ran.ok()?;
        flatten(&tracer.variables()[slot], &mut terms);

        let (mut each, mut slots, mut kinds, mut has_density) =
            (Vec::new(), BTreeSet::new(), [false; 2], false);
        // A density of `log(y)` less `log(y)`, its Jacobian, is a density of `y`.
        let mut has_jacobian = true;
        for &term in &terms {
            let mut calls: Vec<&Marked> = Vec::new();
            visit_below(vec![term], &mut seen, |node, below| match marked.get(&node) {
                Some(call) => calls.push(call),
                None => below.extend(graph.operands(node)),
            });
            has_density |= !calls.is_empty();
            let of_data =
                |call: &&Marked| sources.get(&call.span).is_some_and(|all| !all.is_empty());
            let observing: Vec<&Marked> = calls.iter().copied().filter(of_data).collect();
            slots
                .extend(observing.iter().flat_map(|call| &sources[&call.span]).map(|one| one.slot));
            observing.iter().for_each(|call| kinds[usize::from(!call.is_discrete)] = true);
            // A term with no density of data may be that of a censored outcome.
            let censoring =
                calls.iter().find(|call| observing.is_empty() && !sources.contains_key(&call.span));
            kinds[0] |= censoring.is_some();
            let values = distinct(&Vec::from_iter(
                observing.iter().chain(censoring).flat_map(|call| call.outcome.clone()),
            ));
            has_jacobian &= match (&observing[..], &values[..], graph.value(term)) {
                ([call], [log_y], Some(term)) => {
                    (term - call.value + log_y).abs() <= 1e-12 * (call.value.abs() + log_y.abs())
                }
                _ => false,
            };
            each.push(values);
        }
        let count = terms.len();
        if slots.is_empty() {
            let own = Split::for_replicates(&self.joint(), &[]).ok().filter(|_| !has_density);
            let own = own.map(|own| Outcomes::observed(count, &own.names(), &own));
            return Some(own.unwrap_or(Outcomes { count, ..Outcomes::default() }));
        }
        let all: Vec<f64> = each
            .concat()
            .into_iter()
            .map(|y| if has_jacobian && !kinds[0] { y.exp() } else { y })
            .collect();
        let is_ordered = each.iter().all(|values| values.len() == 1)
            && slots.len() == 1
            && tracer.variables()[slot].dims().len() == 1;
        let (distinct, sources) = (distinct(&all), numbers(bound, slots.into_iter()));
        Some(Outcomes { count, ordered: is_ordered.then_some(all), distinct, sources, kinds })
    }
}

/// A call of a density or a CDF.
struct Marked {
    span: Span,
    outcome: Vec<f64>,
    is_discrete: bool,
    value: f64,
}

/// Makes a node of each density and CDF, so that the graph shows which terms they go into.
#[derive(Default)]
struct Marker {
    calls: RefCell<FxHashMap<usize, Marked>>,
}

impl Watcher for Marker {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let value = tracer.perform(call)?;
        if Probability::named(tracer.name(call.callee)).is_none() {
            return Ok(value);
        }
        let value = value.real().value().unwrap_or(f64::NAN);
        let (outcome, node) =
            (&call.arguments[0], Real::of_node(0).select(value, Real::of_node(0)));
        let is_discrete = outcome.holds_ints() && !tracer.name(call.callee).ends_with("_lpdf");
        let marked = Marked {
            span: call.span,
            outcome: outcome.reals().iter().filter_map(|x| x.value()).collect(),
            is_discrete,
            value,
        };
        self.calls.borrow_mut().extend(node.node().map(|node| (node, marked)));
        Ok(node.into())
    }
}
