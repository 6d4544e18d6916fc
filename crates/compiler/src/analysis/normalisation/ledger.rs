//! What each statement adds to the target, and every density and CDF call on the way.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use hmcc_autodiff::{Graph, Real, record};
use hmcc_parser::Span;

use crate::analysis::sites::Site;
use crate::analysis::space::Space;
use crate::model::Bound;
use crate::stop::Result;
use crate::trace::{Increment, Invocation, Tracer, Watcher};
use crate::value::Value;

#[derive(Default)]
pub(super) struct Ledger {
    /// The terms of each statement of the blocks, over all the times that it ran. What a function
    /// adds belongs to the statement that called it.
    pub increments: BTreeMap<Span, Vec<Real>>,
    /// The total of each is a node of its own, even if it is the same at every point. Whether a
    /// prior integrates to one turns on just those constants.
    pub calls: Vec<Site>,
}

impl Ledger {
    /// Traces without the declarations' Jacobians. The graph's inputs are the coordinates, and then a
    /// zero. It fails for a model that must be retraced.
    pub fn new(bound: &Bound) -> Result<(Graph, Space, Self)> {
        let (typed, mut tracer) = (bound.context.program.typed(), bound.tracer());
        let zero = Real::of_node(bound.dimension);
        let keeper = Rc::new(Keeper { zero, ledger: RefCell::default() });
        let (graph, shapes) = record(bound.dimension + 1, |inputs| {
            let shapes = bound.parameters(&mut tracer, inputs)?;
            tracer.watch(keeper.clone());
            bound.add_terms(&mut tracer).map(|()| shapes)
        });
        Ok((graph, Space::new(typed, &shapes?, tracer.variables()), keeper.ledger.take()))
    }
}

struct Keeper {
    /// An input of the graph that is zero at every point.
    zero: Real,
    ledger: RefCell<Ledger>,
}

impl Watcher for Keeper {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let Some(site) = Site::perform(tracer, call, |_| true)? else {
            return tracer.perform(call);
        };
        let total = site.total - self.zero;
        self.ledger.borrow_mut().calls.push(Site { total, ..site });
        Ok(total.into())
    }

    fn admits(&self, increment: &Increment) -> bool {
        let increments = &mut self.ledger.borrow_mut().increments;
        increments.entry(increment.in_block).or_default().push(increment.term);
        true
    }
}
