//! Tracing a region along one path: a graph that serves every point which makes the same decisions.
//!
//! The graph depends on the outcomes of the decisions and on nothing else. The first outcomes are
//! given, and the rest are guessed from a point. A wrong guess only records a path that is not needed yet.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use scoped_tls::scoped_thread_local;

use crate::graph::{Graph, Op, Real, Scratch};
use crate::solvers::budgeted;

/// The most nodes and decisions that a path may have.
pub(super) const LONGEST: usize = 1 << 19;
/// A trace guesses on up to this length, or to `GROWTH` times that of the outcomes it was given. So an
/// endless loop costs little more than was run of it, and a long one is traced in linear time.
pub(super) const FIRST_LENGTH: usize = 1 << 14;
const GROWTH: usize = 4;

/// A number on which it depends how the trace goes on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Decision {
    pub on: Real,
    /// Whether it matters only if the number is zero. The outcome is then zero or one.
    pub is_test: bool,
    /// How many nodes were recorded before it.
    pub nodes: usize,
}

#[derive(Default)]
pub(super) struct Path {
    pub decisions: Vec<Decision>,
    /// If the trace was cut short, the last decision has none.
    pub outcomes: Vec<f64>,
    /// The length after which nothing more is guessed.
    length: usize,
    given: usize,
    /// The values of the first nodes at the point.
    values: Vec<f64>,
    made: FxHashMap<(Real, bool), f64>,
}

scoped_thread_local!(static PATH: RefCell<Path>);

impl Path {
    /// Records `trace`, which meets the `given` outcomes first.
    pub fn follow<T>(
        point: &[f64],
        given: Vec<f64>,
        length: usize,
        trace: impl FnOnce(&[Real]) -> T,
    ) -> (Graph, Self, T) {
        let (values, outcomes) = (point.to_vec(), given);
        let path = RefCell::new(Self {
            given: outcomes.len(),
            outcomes,
            length,
            values,
            ..Self::default()
        });
        let mut graph = Graph::with_input_ranges(vec![None; point.len()]);
        graph.follows_a_path = true;
        let inputs: Vec<Real> = (0..point.len()).map(Real::of_node).collect();
        // Whether a path has to be traced depends on earlier points, so it is free of the budget.
        let (result, _) = budgeted(None, || PATH.set(&path, || graph.extend(|| trace(&inputs))));
        (graph, path.into_inner(), result)
    }

    /// Whether the trace was stopped at its last decision. What it did after that means nothing.
    pub fn is_cut(&self) -> bool {
        self.decisions.len() > self.outcomes.len()
    }

    fn decide(&mut self, on: Real, is_test: bool) -> Option<f64> {
        if self.is_cut() {
            return None;
        }
        if let Some(&outcome) = self.made.get(&(on, is_test)).filter(|_| !is_test) {
            return Some(outcome);
        }
        let (index, nodes) = (self.decisions.len(), Graph::recording(Graph::nodes));
        self.decisions.push(Decision { on, is_test, nodes });
        if index < self.given {
            self.length = self.length.max(GROWTH * (nodes + index));
        } else if nodes + index > self.length.min(LONGEST) {
            return None;
        } else {
            let value = self.guess(on.index());
            self.outcomes.push(outcome(value, is_test)?);
        }
        if !is_test {
            self.made.insert((on, is_test), self.outcomes[index]);
        }
        Some(self.outcomes[index])
    }

    fn guess(&mut self, wanted: usize) -> f64 {
        let (values, mut x) = (&mut self.values, Vec::new());
        while values.len() <= wanted {
            let node = values.len();
            // A block may record, so it cannot run while the graph is being looked at.
            let block = Graph::recording(|graph| {
                x.clear();
                x.extend(graph.operands(node).iter().map(|x| x.image(values)));
                let (value, block) = match graph.op(node) {
                    Op::Block(index) => (0.0, Some(graph.block(index).clone())),
                    Op::Guard => (0.0, None),
                    op => (op.evaluate(&x), None),
                };
                values.push(value);
                block
            });
            if let Some(block) = block {
                values.resize(node + 1 + block.outputs(), f64::NAN);
                // If it fails, any guess will do.
                let _ = block.evaluate(&x, &mut values[node + 1..], &mut Scratch::default());
            }
        }
        values[wanted]
    }
}

/// The outcome of a decision on a number. NaN counts as true, but is no value to go on with.
pub(super) fn outcome(value: f64, is_test: bool) -> Option<f64> {
    if is_test { Some(f64::from(value != 0.0)) } else { (!value.is_nan()).then_some(value + 0.0) }
}

fn decide(on: Real, is_test: bool) -> Option<f64> {
    let follows_a_path = Graph::recording(|graph| graph.follows_a_path);
    follows_a_path.then(|| PATH.with(|path| path.borrow_mut().decide(on, is_test)))?
}

impl Real {
    /// Like [`Real::value`]. In the trace of a [`Region`](crate::Region) a node has one too, and
    /// what is recorded next serves only the points at which it has that value.
    #[inline]
    pub fn decided(self) -> Option<f64> {
        self.value().or_else(|| {
            self.split_rows();
            decide(self, false)
        })
    }

    /// Whether the number is not zero, which is [decided](Real::decided) in the same way.
    #[inline]
    pub fn tested(self) -> Option<bool> {
        self.truth().or_else(|| decide(self, true).map(|x| x != 0.0))
    }
}
