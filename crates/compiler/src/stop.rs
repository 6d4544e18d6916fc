//! The reasons for which the evaluator stops early.

use hmcc_autodiff::Real;
use hmcc_parser::Span;

use crate::diagnostic::Diagnostic;

pub type Result<T, E = Stop> = std::result::Result<T, E>;

/// Why evaluation stopped, and where. It is boxed so that a `Result<Value>` stays small.
#[derive(Clone, Debug)]
pub struct Stop(pub Box<Stopped>);

#[derive(Clone, Debug)]
pub struct Stopped {
    pub cause: Cause,
    pub message: String,
    /// Whether the fault is that the program took too much, so that it is best not run again.
    pub is_over_limit: bool,
    /// Whether that limit is one on steps.
    pub is_over_steps: bool,
    /// The innermost expression or statement, filled in as the evaluator unwinds.
    pub span: Option<Span>,
    /// The calls of users' functions that led there, innermost first.
    pub calls: Vec<Span>,
    /// The number that was outside its domain, or the index that was out of range.
    pub culprit: Option<f64>,
    /// Parts of the failed expression, each with what is known of its value.
    pub labels: Vec<(Span, String)>,
    /// The node whose value would have let the trace go on.
    pub undecided: Option<Real>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The point has no density: an argument is outside its domain, or `reject` ran.
    Rejected,
    /// A solver gave up. The point is rejected, although it may well have a density.
    SolverFailed,
    /// The program is wrong: an index is out of range, sizes differ, or `fatal_error` ran.
    Fault,
    /// No one graph serves every point, so the program must be traced again at each.
    Retrace,
}

impl Stop {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self(Box::new(Stopped {
            cause,
            message: message.into(),
            is_over_limit: false,
            is_over_steps: false,
            span: None,
            calls: Vec::new(),
            culprit: None,
            labels: Vec::new(),
            undecided: None,
        }))
    }

    pub fn reject(message: impl Into<String>) -> Self {
        Self::new(Cause::Rejected, message)
    }

    pub fn fault(message: impl Into<String>) -> Self {
        Self::new(Cause::Fault, message)
    }

    pub fn over_limit(message: impl Into<String>) -> Self {
        let mut stop = Self::fault(message);
        stop.0.is_over_limit = true;
        stop
    }

    pub fn over_steps(message: impl Into<String>) -> Self {
        let mut stop = Self::over_limit(message);
        stop.0.is_over_steps = true;
        stop
    }

    /// `reason` completes the sentence "This line is traced again at every point, because ...".
    pub fn retrace(reason: impl Into<String>) -> Self {
        Self::new(Cause::Retrace, reason)
    }

    /// Records the number that the message is about.
    pub fn about(mut self, culprit: Option<f64>) -> Self {
        self.0.culprit = culprit;
        self
    }

    /// Records the node whose value was needed, if this asks for retracing and names none yet.
    pub fn for_want_of(mut self, x: Real) -> Self {
        if self.0.cause == Cause::Retrace {
            self.0.undecided.get_or_insert(x);
        }
        self
    }

    /// Names the place, unless a narrower one is known.
    pub fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Puts the name of a function or variable before the message, if it has no place yet.
    pub fn within(mut self, name: &str) -> Self {
        if self.0.span.is_none() && self.0.cause != Cause::Retrace {
            self.0.message = format!("{name}: {}", self.0.message);
        }
        self
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let calls = self.0.calls.iter().map(|&span| (span, "called from here".to_owned()));
        let related = self.0.labels.iter().cloned().chain(calls).collect();
        let is_over_steps = self.0.is_over_steps;
        Diagnostic { related, is_over_steps, ..Diagnostic::error(&self.0.message, self.0.span) }
    }
}

impl From<Stop> for Diagnostic {
    fn from(stop: Stop) -> Self {
        stop.diagnostic()
    }
}
