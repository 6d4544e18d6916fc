//! The part of a density that reads no int, which is all that the graph of the priors has.

use std::cell::RefCell;

use hmcc_autodiff::{Graph, Real};

use crate::library::Builtin;
use crate::model::BoundModel;
use crate::stop::Result;
use crate::trace::{Increment, Invocation, Tracer, Watcher};
use crate::typed::Callee;
use crate::value::Value;

/// Whether each node so far reads an int.
pub struct WithoutInts(RefCell<Vec<bool>>);

impl WithoutInts {
    /// The watcher, and a state in which each int is a node of its own. The point must not be empty.
    pub fn new(bound: &BoundModel, point: &[Real]) -> (Self, Vec<Real>) {
        let ints =
            bound.ints.iter().map(|domain| point[0].less(Real::NAN) + f64::from(*domain.start()));
        let state: Vec<Real> = point.iter().copied().chain(ints).collect();
        let reads = (0..Graph::recording(Graph::nodes)).map(|node| node >= point.len());
        (Self(RefCell::new(reads.collect())), state)
    }

    fn are_read_by(&self, numbers: &[Real]) -> bool {
        let mut reads = self.0.borrow_mut();
        let any = |reads: &[bool], x: &[Real]| x.iter().filter_map(|x| x.node()).any(|x| reads[x]);
        Graph::recording(|graph| {
            for node in reads.len()..graph.nodes() {
                let next = any(&reads, graph.operands(node));
                reads.push(next);
            }
        });
        any(&reads, numbers)
    }
}

impl Watcher for WithoutInts {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let bounds = call.truncation.iter().flat_map(|one| one.lower.iter().chain(&one.upper));
        let mut values = call.arguments.iter().chain(bounds);
        let is_left_out = matches!(call.callee, Callee::Builtin(Builtin { family: Some(_), .. }))
            && (self.are_read_by(&[tracer.path()]) || values.any(|x| self.are_read_by(&x.reals())));
        if is_left_out { Ok(Real::ZERO.into()) } else { tracer.perform(call) }
    }

    fn admits(&self, increment: &Increment) -> bool {
        !self.are_read_by(&[increment.term, increment.path])
    }
}
