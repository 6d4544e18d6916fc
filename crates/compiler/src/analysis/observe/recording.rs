//! A trace of the log density in which the outcomes are inputs of the graph, like the parameters.
//!
//! The graph then shows what depends on which outcome. Densities are not evaluated: each of their
//! terms is a placeholder, so that it can be given its value later, or any other.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use hmcc_autodiff::{Graph, Real, record};
use hmcc_parser::Span;

use crate::analysis::families;
use crate::flow::REDUCTIONS;
use crate::library::Suffix;
use crate::model::Bound;
use crate::shape::Shape;
use crate::stop::Result;
use crate::trace::{Increment, Invocation, Tracer, Truncated, Watcher};
use crate::typed::{Callee, Slot};
use crate::types::Type;
use crate::value::Value;

/// One call of a density. Each observation in it is a piece, and a user's density is one piece.
pub struct Density {
    pub callee: Callee,
    pub span: Span,
    /// The expression of the outcome.
    pub written: Span,
    pub arguments: Vec<Value>,
    pub truncation: Option<Truncated>,
    pub path: Real,
    /// The nodes of the pieces.
    pub pieces: Range<usize>,
    /// The nodes that a user's density recorded on the way.
    pub body: Range<usize>,
    /// Whether it was called by a density of the user's.
    pub nested: bool,
    outcomes: Vec<Real>,
}

impl Density {
    /// The outcome of the piece that is this node.
    pub fn outcome(&self, node: usize) -> &[Real] {
        let width = self.outcomes.len() / self.pieces.len();
        &self.outcomes[(node - self.pieces.start) * width..][..width]
    }

    /// The numbers that the outcome is conditioned on.
    pub fn givens(&self) -> Vec<Real> {
        let bounds = self.truncation.iter().flat_map(|one| one.lower.iter().chain(&one.upper));
        self.arguments[1..].iter().chain(bounds).flat_map(|one| one.reals().into_owned()).collect()
    }
}

/// What a node stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Plain,
    /// A piece of the density with this index.
    Piece(u32),
    /// A mean, a maximum or the like.
    Summary,
    /// A cumulative probability, other than of a truncation.
    Tail,
}

/// The inputs of the graph are the coordinates, an anchor whose value is one, and then the data.
pub struct Recording {
    pub graph: Graph,
    pub anchor: usize,
    /// The value of each input after the anchor.
    pub data: Vec<f64>,
    /// The data variables that are inputs, with their nodes.
    pub inputs: Vec<(Slot, Range<usize>)>,
    pub marks: Vec<Mark>,
    pub densities: Vec<Density>,
    /// What each `~` and `target +=` added, zero where it did not run.
    pub terms: Vec<(Span, Real)>,
    /// All else that the target holds.
    pub jacobian: Real,
    /// The blocks' variables at the end.
    pub variables: Vec<Value>,
    /// The parameters' types, with their bounds.
    pub shapes: Vec<Shape>,
}

impl Recording {
    /// Traces with the data in `slots` as inputs.
    pub fn new(bound: &Bound, slots: &[Slot]) -> Result<Self> {
        // The largest category may well be a size, which must be known.
        Self::attempt(bound, slots, false).or_else(|_| Self::attempt(bound, slots, true))
    }

    fn attempt(bound: &Bound, slots: &[Slot], known_ints: bool) -> Result<Self> {
        let (typed, anchor) = (bound.context.program.typed(), bound.dimension);
        let (mut variables, mut data, mut inputs) = (bound.constants.clone(), vec![], vec![]);
        for &slot in slots {
            let first = anchor + 1 + data.len();
            variables[slot] = variables[slot].substitute(&mut |x| {
                data.push(x.known().unwrap_or(f64::NAN));
                Real::of_node(anchor + data.len())
            });
            inputs.push((slot, first..anchor + 1 + data.len()));
        }
        let recorder = Rc::new(Recorder {
            anchor: Real::of_node(anchor),
            known_ints: known_ints.then_some(&data),
            nesting: Cell::new(0),
            found: RefCell::default(),
        });
        let mut tracer = bound.tracer_with(variables);
        tracer.watch(recorder.clone());
        tracer.set_key(bound.data_key());
        let (graph, traced) = record(anchor + 1 + data.len(), |inputs| -> Result<_> {
            tracer.run(&typed.transformed_data)?;
            let shapes = bound.parameters(&mut tracer, inputs)?;
            bound.add_terms(&mut tracer)?;
            Ok((shapes, tracer.target()))
        });
        let ((shapes, jacobian), variables) = (traced?, std::mem::take(tracer.variables()));
        let Found { densities, terms, marked } = recorder.found.take();
        drop((tracer, recorder));
        let mut marks = vec![Mark::Plain; graph.nodes()];
        marked.into_iter().for_each(|(node, mark)| marks[node] = mark);
        for (density, index) in densities.iter().zip(0..) {
            marks[density.pieces.clone()].fill(Mark::Piece(index));
        }
        Ok(Self {
            graph,
            anchor,
            data,
            inputs,
            marks,
            densities,
            terms,
            jacobian,
            variables,
            shapes,
        })
    }

    /// The density of which a node is a piece.
    pub fn density(&self, node: usize) -> Option<&Density> {
        match self.marks[node] {
            Mark::Piece(index) => Some(&self.densities[index as usize]),
            _ => None,
        }
    }

    /// The operands of a node, or the outcome of a piece.
    pub fn below(&self, node: usize) -> &[Real] {
        self.density(node).map_or_else(|| self.graph.operands(node), |one| one.outcome(node))
    }

    /// What a marked node wraps: a summary, a tail, or the value of a user's density.
    pub fn wrapped(&self, node: usize) -> Real {
        self.graph.operands(node)[1]
    }

    /// Whether a node is a number of the data.
    pub fn is_data(&self, node: usize) -> bool {
        (self.anchor + 1..self.graph.inputs()).contains(&node)
    }
}

#[derive(Default)]
struct Found {
    densities: Vec<Density>,
    terms: Vec<(Span, Real)>,
    marked: Vec<(usize, Mark)>,
}

struct Recorder<'a> {
    anchor: Real,
    /// The inputs' values, if the extremes of ints are to be known numbers.
    known_ints: Option<&'a Vec<f64>>,
    nesting: Cell<usize>,
    found: RefCell<Found>,
}

impl Recorder<'_> {
    /// A new node with the value `x`.
    fn wrap(&self, x: Real) -> usize {
        self.anchor.select(x, self.anchor).node().expect("the anchor is a node")
    }

    fn density(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let &Invocation { callee, arguments, span, .. } = call;
        let (start, nested) = (self.wrap(Real::ZERO) + 1, self.nesting.get() > 0);
        let (pieces, body) = if let Callee::User(_) = callee {
            self.nesting.set(self.nesting.get() + 1);
            let value = tracer.perform(call);
            self.nesting.set(self.nesting.get() - 1);
            let node = self.wrap(value?.real());
            (node..node + 1, start..node)
        } else {
            let count = families::pieces(tracer.name(callee), &arguments[0]);
            (0..count).for_each(|_| _ = self.wrap(Real::ZERO));
            (start..start + count, start..start)
        };
        let total: Real = pieces.clone().map(Real::of_node).sum();
        if !pieces.is_empty() {
            self.found.borrow_mut().densities.push(Density {
                callee,
                span,
                written: call.expressions[0].span,
                arguments: arguments.to_vec(),
                truncation: call.truncation.cloned(),
                path: tracer.path(),
                pieces,
                body,
                nested,
                outcomes: arguments[0].reals().into_owned(),
            });
        }
        Ok(total.into())
    }

    fn marked(&self, value: Value, mark: Mark) -> Value {
        value.substitute(&mut |x| {
            if x.node().is_none() {
                return x;
            }
            let node = self.wrap(x);
            self.found.borrow_mut().marked.push((node, mark));
            Real::of_node(node)
        })
    }
}

impl Watcher for Recorder<'_> {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let name = tracer.name(call.callee);
        if tracer.is_density(call.callee) && call.arguments.iter().any(Value::varies) {
            return self.density(tracer, call);
        }
        let summarises = matches!(call.callee, Callee::Builtin(_))
            && REDUCTIONS.contains(&name)
            && name != "sum"
            && call.arguments.first().is_some_and(|first| !first.is_scalar());
        if let Some(data) = self.known_ints.filter(|_| summarises && *call.ty == Type::Int) {
            let first = self.anchor.node().unwrap_or_default() + 1;
            let known = |x: Real| Some(Real::new(*data.get(x.node()?.checked_sub(first)?)?));
            let arguments = &[call.arguments[0].substitute(&mut |x| known(x).unwrap_or(x))];
            return tracer.perform(&Invocation { arguments, ..*call });
        }
        let value = tracer.perform(call)?;
        Ok(match Suffix::of(name) {
            Suffix::Cdf => self.marked(value, Mark::Tail),
            _ if summarises => self.marked(value, Mark::Summary),
            _ => value,
        })
    }

    fn admits(&self, &Increment { statement, term, .. }: &Increment) -> bool {
        self.found.borrow_mut().terms.extend(statement.map(|statement| (statement, term)));
        statement.is_none()
    }
}
