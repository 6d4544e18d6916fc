//! The factor graph: the log density as a sum of factors, with what each is a distribution of and
//! what it reads.
//!
//! A [`Factor`] is a node of the expression graph with a weight, a path condition and a statement. Its
//! node is a [`Term`] of a density or a CDF, or arithmetic that may have such terms under it, as a
//! mixture does. [`Flags`] say what lies under each node, and the parameters are cut into [`Element`]s.
//!
//! There are two scopes. [`FactorGraph::of_priors`] records the graph that is sampled, and only the
//! factors that hold densities of parameters, so that it costs no more than a plain trace.
//! [`FactorGraph::whole`] has every factor. Its outcomes are inputs, like the parameters, and its terms
//! are placeholders with [`Links`] for operands, to which an [`Evaluator`] gives their values or any others.

pub mod candidates;
pub mod dependence;
pub mod distribution;
pub mod evaluator;
mod factors;
mod record;
mod without_ints;

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;

use hmcc_autodiff::{Graph, Interval, Real};
use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::walk::visit_below;
use crate::library::Definite;
use crate::library::family::{Family, Probability};
use crate::model::Model;
use crate::shape::{Constraint, Shape, Structure};
use crate::trace::{Truncated, Watcher};
use crate::typed::{Callee, Slot};
use crate::value::{Matrix, Value};
use dependence::{Dependence, Flags, HOLDS_TERM, OUTCOME, TERM};
use evaluator::Evaluator;

pub const UNBOUNDED: [Real; 2] = [Real::new(f64::NEG_INFINITY), Real::new(f64::INFINITY)];

/// A model's log density, factor by factor. It takes one trace, however many queries follow.
pub struct FactorGraph {
    pub(super) model: Model,
    /// Its inputs are the coordinates; in the whole scope, then an anchor of one, and the `data`.
    pub(super) graph: Graph,
    /// The log density. Beside the factors, it has the Jacobians of the declared constraints.
    pub(super) target: Real,
    pub(super) factors: Vec<Factor>,
    pub(super) calls: Vec<Call>,
    pub(super) elements: Vec<Element>,
    /// The data variables that may be outcomes, with their inputs.
    pub(super) data: Vec<(Slot, Range<usize>)>,
    /// The blocks' variables at the end of the trace.
    pub(super) variables: Vec<Value>,
    /// In the whole scope, the calls that may give semi-definite matrices, and the Cholesky factorisations.
    pub(super) matrix_calls: Vec<MatrixCall>,
    pub(super) factorisations: Vec<[Matrix; 2]>,
    /// The value of each input after the coordinates.
    constants: Vec<f64>,
    /// The call and the row of each node that is a term.
    terms: FxHashMap<usize, (usize, usize)>,
    /// The element of each number of the parameters.
    owners: FxHashMap<Real, usize>,
    dependence: Dependence,
}

/// One addend of the log density: `weight * node` wherever `path` is not zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Factor {
    pub node: Real,
    pub weight: f64,
    pub path: Real,
    pub statement: Span,
    /// Whether `jacobian +=` adds it.
    pub is_jacobian: bool,
    /// If this factor is one row's share of a user's density of many outcomes, the node of that call.
    pub within: Option<usize>,
}

/// One call of a density or a CDF.
pub(super) struct Call {
    pub callee: Callee,
    pub function: Probability,
    pub span: Span,
    /// The expression of the outcome, and whether that is free of variables.
    pub written: Span,
    pub is_literal: bool,
    /// The outcome, then the parameters.
    pub arguments: Vec<Value>,
    pub truncation: Option<Truncated>,
    pub path: Real,
    /// One for each outcome. A user's function has one for all.
    pub terms: Vec<Real>,
    /// What a user's function returns, as a logarithm, unless it must be run again at each point.
    pub body: Option<Real>,
    /// The nodes that a user's function recorded.
    pub interior: Range<usize>,
}

/// One call of a function whose result is a square matrix, and may be positive semi-definite.
pub(super) struct MatrixCall {
    pub rule: Definite,
    pub arguments: Vec<Value>,
    pub result: Value,
}

/// Collects the matrices that must be positive definite, each with its Cholesky factor.
#[derive(Default)]
pub(super) struct Factorisations(pub RefCell<Vec<[Matrix; 2]>>);

impl Watcher for Factorisations {
    fn factored(&self, matrix: &Matrix, factor: &Matrix) {
        self.0.borrow_mut().push([matrix.clone(), factor.clone()]);
    }
}

/// The log density or log CDF of one outcome.
#[derive(Clone, Copy)]
pub(super) struct Term<'g> {
    pub call: &'g Call,
    pub row: usize,
}

/// The operands of a term's placeholder. Each is a node that depends on just those numbers.
pub(super) struct Links {
    pub truncation: Real,
    pub outcome: Real,
    pub parameters: Real,
}

/// The smallest part of a parameter that can have a prior: a number, or a vector or matrix that its
/// type holds together.
#[derive(Clone, Debug)]
pub(super) struct Element {
    /// The index of its parameter.
    pub variable: usize,
    pub shape: Shape,
    pub numbers: Vec<Real>,
    pub coordinates: Vec<usize>,
}

impl Model {
    /// The factor graph of the model's priors, unless it is retraced at each point.
    pub fn factor_graph(&self) -> Option<FactorGraph> {
        FactorGraph::of_priors(self).ok()
    }
}

impl fmt::Debug for FactorGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FactorGraph({} factors)", self.factors.len())
    }
}

impl FactorGraph {
    fn is_whole(&self) -> bool {
        !self.constants.is_empty()
    }

    pub(super) fn flags(&self, x: Real) -> Flags {
        x.node().map_or(0, |node| self.dependence.flags[node])
    }

    /// Whether a node has any of these flags.
    pub(super) fn has(&self, x: Real, flags: Flags) -> bool {
        self.flags(x) & flags != 0
    }

    /// A number that two nodes share if they are the same expression. It needs the whole scope.
    pub(super) fn identity(&self, x: Real) -> u64 {
        self.dependence.identity(x)
    }

    /// A number that two terms share if they have the same family and parameters.
    pub(super) fn distribution_key(&self, term: Term) -> u64 {
        self.identity(self.links(term).parameters)
    }

    /// The values of what is free of the parameters. All else is NaN.
    pub(super) fn known_values(&self) -> Evaluator<'_> {
        Evaluator::new(self, &vec![Real::NAN; self.model.dimension()])
    }

    /// The term that a node is.
    pub(super) fn term(&self, x: Real) -> Option<Term<'_>> {
        let &(call, row) = self.terms.get(&x.node().filter(|_| self.has(x, TERM))?)?;
        Some(Term { call: &self.calls[call], row })
    }

    pub(super) fn all_terms(&self) -> impl Iterator<Item = Term<'_>> {
        self.calls.iter().flat_map(|call| (0..call.terms.len()).map(move |row| Term { call, row }))
    }

    /// Whether the distribution of a term depends on outcomes.
    pub(super) fn is_lagged(&self, term: Term) -> bool {
        let Links { truncation, parameters, .. } = self.links(term);
        self.has(truncation, OUTCOME) || self.has(parameters, OUTCOME)
    }

    /// The factor as a density, if it is one with a weight of one and under no branch.
    pub(super) fn stated(&self, factor: &Factor) -> Option<Term<'_>> {
        let is_plain = factor.weight == 1.0 && factor.path == Real::ONE;
        self.term(factor.node).filter(|term| is_plain && term.is_density())
    }

    pub(super) fn links(&self, term: Term) -> Links {
        match term.node().node().map(|node| self.graph.operands(node)) {
            Some(&[truncation, outcome, parameters]) => Links { truncation, outcome, parameters },
            _ => unreachable!("in the whole scope every term is a placeholder"),
        }
    }

    /// The outermost terms at or under `roots`, in the order of the trace.
    pub(super) fn terms_under(&self, roots: impl IntoIterator<Item = Real>) -> Vec<Term<'_>> {
        let mut found = Vec::new();
        visit_below(
            roots.into_iter().collect(),
            &mut FxHashSet::default(),
            |node, below| match self.term(Real::of_node(node)) {
                Some(term) => found.push(term),
                None => below
                    .extend(self.graph.operands(node).iter().filter(|&&x| self.has(x, HOLDS_TERM))),
            },
        );
        found.sort_unstable_by_key(|term| term.node().node());
        found
    }

    /// What a node is computed from, or what a term is a distribution of.
    pub(super) fn toward_outcomes(&self, node: usize) -> &[Real] {
        let operands = self.graph.operands(node);
        if self.has(Real::of_node(node), TERM) { &operands[1..2] } else { operands }
    }

    /// The nodes between `root` and the outcomes that it reads, both included. The outcomes are the inputs among them.
    pub(super) fn trail(&self, root: Real) -> Vec<usize> {
        let mut found = Vec::new();
        visit_below(vec![root], &mut FxHashSet::default(), |node, below| {
            if self.has(Real::of_node(node), OUTCOME) {
                found.push(node);
                below.extend(self.toward_outcomes(node));
            }
        });
        found
    }

    /// The outcome that a node depends on, if there is just one.
    pub(super) fn sole_outcome(&self, x: Real) -> Option<usize> {
        self.dependence.first_and_last(x).filter(|[first, last]| first == last).map(|ends| ends[0])
    }

    /// The first outcome that a node depends on.
    pub(super) fn first_outcome(&self, x: Real) -> Option<usize> {
        self.dependence.first_and_last(x).map(|ends| ends[0])
    }

    /// The index of the element of which `x` is a number.
    pub(super) fn owner(&self, x: Real) -> Option<usize> {
        self.owners.get(&x).copied()
    }

    pub(super) fn is_int(&self, element: &Element) -> bool {
        self.model.variables()[element.variable].is_summed()
    }

    /// Whether a term's outcome consists of untransformed parameters, and perhaps of constants.
    pub(super) fn is_of_elements(&self, term: Term) -> bool {
        term.outcome().iter().all(|&x| x.node().is_none() || self.owner(x).is_some())
    }

    /// The name of a term's distribution.
    pub(super) fn family_name(&self, term: Term) -> &str {
        let name = self.model.program().typed().name(term.call.callee);
        Probability::named(name).map_or(name, |(family, _)| family)
    }
}

impl Call {
    /// The library's facts. A user's function has none.
    pub fn family(&self) -> Option<&'static Family> {
        match self.callee {
            Callee::Builtin(builtin) => builtin.family.as_ref(),
            Callee::User(_) => None,
        }
    }

    /// The bounds of `T[,]`. One that is left out is infinite.
    pub fn bounds(&self) -> [Real; 2] {
        let Some(Truncated { lower, upper, .. }) = &self.truncation else { return UNBOUNDED };
        [(lower, 0), (upper, 1)]
            .map(|(end, side)| end.as_ref().map_or(UNBOUNDED[side], Value::real))
    }
}

impl Term<'_> {
    pub fn node(self) -> Real {
        self.call.terms[self.row]
    }

    pub fn is_density(self) -> bool {
        self.call.function == Probability::LogDensity
    }

    /// Its own part of the call's argument at `place`.
    pub fn argument(self, place: usize) -> Value {
        let whole = &self.call.arguments[place];
        let family = self.call.family().filter(|_| self.call.function != Probability::Cdf);
        family.map_or_else(|| whole.clone(), |family| family.item(place, whole, self.row))
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..self.call.arguments.len()).map(|place| self.argument(place)).collect()
    }

    pub fn outcome(self) -> Vec<Real> {
        self.argument(0).reals().into_owned()
    }

    /// Where the outcome of a built-in density of one number can lie.
    pub fn domain(self) -> Interval {
        let Callee::Builtin(builtin) = self.call.callee else { return Interval::NUMBER };
        builtin.domains.first().copied().unwrap_or(Interval::NUMBER)
    }

    /// Whether it is a distribution of ints.
    pub fn is_discrete(self) -> bool {
        self.call
            .family()
            .map_or_else(|| self.call.arguments[0].holds_ints(), |family| family.is_discrete)
    }
}

impl Element {
    pub fn structure(&self) -> Option<Structure> {
        match self.shape.constraint {
            Constraint::Structure(structure) => Some(structure),
            _ => None,
        }
    }

    pub fn is_ordered(&self) -> bool {
        matches!(self.structure(), Some(Structure::Ordered | Structure::PositiveOrdered))
    }

    /// The bounds of a number, or of the first of an ordered vector.
    pub fn bounds(&self) -> [Real; 2] {
        if self.structure() == Some(Structure::PositiveOrdered) {
            return [Real::ZERO, UNBOUNDED[1]];
        }
        [0, 1].map(|side| self.shape.bounds()[side].map_or(UNBOUNDED[side], Value::real))
    }
}
