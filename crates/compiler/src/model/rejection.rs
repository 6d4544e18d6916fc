//! Points that have no density, and why.

use hmcc_autodiff::{Graph, Op, Real};
use hmcc_parser::Span;

use super::place::source_of;
use super::{Model, Variable};
use crate::diagnostic::{Diagnostic, Error};
use crate::stop::{Cause, Stop};
use crate::value::show;

/// A point without a log density and gradient. It is cheap to make and serves as the key of a
/// tally; [`Model::diagnose`] gives the reason in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, thiserror::Error)]
#[error("{}", kind.words())]
pub struct Rejection {
    /// What kind of thing went wrong.
    pub kind: RejectionKind,
    /// The place in the program, where it is known without further work.
    pub span: Option<Span>,
}

/// What kind of thing went wrong at a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RejectionKind {
    /// An argument was outside its domain, a constraint did not hold, or `reject` ran.
    Domain,
    /// The point or the log density is not finite.
    NotFinite,
    /// A solver gave up, so part of the posterior may be cut off.
    Solver,
    /// The program is at fault, as with an index out of range or `fatal_error`. A run must stop.
    Fatal,
    /// The caller is at fault: a slice does not have the length that the model needs.
    Length,
}

/// Why a point has no outputs, or only those of the earlier blocks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", diagnostic.message)]
pub struct OutputError {
    /// The kind of failure, and its place.
    pub rejection: Rejection,
    /// The reason in words, for [`Program::render`](crate::Program::render).
    pub diagnostic: Box<Diagnostic>,
}

impl Rejection {
    pub(crate) const LENGTH: Self = Self { kind: RejectionKind::Length, span: None };
}

impl RejectionKind {
    fn words(self) -> &'static str {
        match self {
            Self::Domain => "the model rejects the point",
            Self::NotFinite => "the point or its log density is not finite",
            Self::Solver => "a solver failed at the point",
            Self::Fatal => "the program fails at the point",
            Self::Length => "a slice does not have the length that the model needs",
        }
    }
}

/// The fault of a caller's slice, if its length is wrong.
pub(super) fn misfit(what: &str, length: usize, needed: usize) -> Option<Diagnostic> {
    let message = || format!("the {what} has length {length}, and the model needs {needed}");
    (length != needed).then(|| Diagnostic::error(message(), None))
}

impl Stop {
    pub(super) fn rejection(&self) -> Rejection {
        let kind = match self.0.cause {
            Cause::Rejected => RejectionKind::Domain,
            Cause::SolverFailed => RejectionKind::Solver,
            Cause::Fault | Cause::Retrace => RejectionKind::Fatal,
        };
        Rejection { kind, span: self.0.span }
    }
}

impl From<Stop> for OutputError {
    fn from(stop: Stop) -> Self {
        Self { rejection: stop.rejection(), diagnostic: stop.diagnostic().into() }
    }
}

impl Model {
    pub(crate) fn misfit(&self, point: &[f64]) -> Option<Diagnostic> {
        misfit("point", point.len(), self.dimension())
    }

    pub(crate) fn require_dimension(&self, point: &[f64]) -> Result<(), Error> {
        self.misfit(point).map_or(Ok(()), |misfit| Err(self.refusal(misfit)))
    }

    fn owner(&self, coordinate: usize) -> Option<&Variable> {
        self.variables().iter().find(|variable| variable.coordinates.contains(&coordinate))
    }

    /// Why `point` has no finite log density and gradient, with the statement and the value at
    /// fault. There is no answer if nothing is wrong with it. This traces the program again.
    pub fn diagnose(&self, point: &[f64]) -> Option<Diagnostic> {
        if let Some(misfit) = self.misfit(point) {
            return Some(misfit);
        }
        if let Some(at) = point.iter().position(|x| !x.is_finite()) {
            let variable = self.owner(at)?;
            let message = format!(
                "an unconstrained coordinate of `{}` is {}",
                variable.name,
                show(point[at].into())
            );
            return Some(Diagnostic::error(message, Some(variable.span)));
        }
        let (mut graph, target) = self.0.trace_at(point);
        let target = match target {
            Ok(target) => target,
            Err(stop) => return Some(stop.diagnostic()),
        };
        let value = graph.value(target)?;
        if !value.is_finite() {
            let origin = origin(&graph, target);
            let span = origin.map(|node| source_of(self.program().typed(), &graph, node));
            let mut diagnostic =
                Diagnostic::error(format!("the log density is {}", show(value.into())), span);
            diagnostic.notes.extend(origin.map(|node| computation(&graph, node)));
            return Some(diagnostic);
        }
        let gradient = graph.recorded_gradient(target);
        let at = gradient.iter().position(|x| !x.is_finite())?;
        let variable = self.owner(at)?;
        let (derivative, element) = (show(gradient[at].into()), self.coordinate_name(at));
        let steep = graph.first_infinite_derivative(target);
        let span =
            steep.map_or(variable.span, |node| source_of(self.program().typed(), &graph, node));
        let mut diagnostic =
            Diagnostic::error(format!("the gradient in `{element}` is {derivative}"), Some(span));
        diagnostic.notes.extend(
            steep.map(|node| computation(&graph, node) + ", which has no finite derivative"),
        );
        Some(diagnostic)
    }

    /// The parameter that an unconstrained coordinate belongs to, with its index where coordinates
    /// and elements correspond, as in `theta[2,1]`.
    pub fn coordinate_name(&self, coordinate: usize) -> String {
        let Some(variable) = self.owner(coordinate) else {
            return String::new();
        };
        if variable.is_imputed() {
            return variable.element_name(coordinate - variable.coordinates.start);
        }
        let (dims, arrays) = (variable.dims(), variable.shape.dims.len());
        if dims.is_empty() || dims.iter().product::<usize>() != variable.coordinates.len() {
            return variable.name.clone();
        }
        // Coordinates run down a matrix's columns, and then along the arrays from the last.
        let (mut rest, mut index) =
            (coordinate - variable.coordinates.start, vec![String::new(); dims.len()]);
        for dim in (arrays..dims.len()).chain((0..arrays).rev()) {
            (index[dim], rest) = ((rest % dims[dim] + 1).to_string(), rest / dims[dim]);
        }
        format!("{}[{}]", variable.name, index.join(","))
    }
}

/// The node at which the non-finite value of `x` first arose.
fn origin(graph: &Graph, x: Real) -> Option<usize> {
    let spoilt = |x: &&Real| graph.value(**x).is_some_and(|value| !value.is_finite());
    let earlier = |&node: &usize| match (graph.op(node), graph.operands(node)) {
        (Op::Select, &[condition, yes, no]) => {
            if graph.value(condition)? == 0.0 { no } else { yes }.node()
        }
        (_, operands) => operands.iter().filter(spoilt).find_map(|x| x.node()),
    };
    std::iter::successors(x.node(), earlier).last()
}

/// What a node computed, in words.
fn computation(graph: &Graph, node: usize) -> String {
    let shown = |x: Real| show(graph.value(x).unwrap_or(f64::NAN).into());
    let x: Vec<String> = graph.operands(node).iter().take(4).map(|&x| shown(x)).collect();
    let formula = match graph.op(node) {
        Op::Add => x.join(" + "),
        Op::Sub => x.join(" - "),
        Op::Mul => x.join(" * "),
        Op::Div => x.join(" / "),
        Op::Pow => x.join(" ^ "),
        op @ (Op::Exp | Op::Log | Op::Log1p | Op::Sqrt) => {
            format!("{op:?}({})", x[0]).to_lowercase()
        }
        Op::Special(function) => format!("{function:?}({})", x.join(", ")).to_lowercase(),
        _ => "a term".to_owned(),
    };
    let unset = graph.operands(node).contains(&Real::NAN);
    let hint = if unset { "; a real that was never assigned is nan" } else { "" };
    format!("here {formula} is {}{hint}", shown(Real::of_node(node)))
}
