//! Watchers: how an analysis follows a trace, or stands in for parts of it, with no evaluator of its own.

use std::rc::Rc;

use hmcc_autodiff::Real;
use hmcc_parser::Span;

use super::{Tracer, Truncated};
use crate::stop::Result;
use crate::typed::{Callee, Expr};
use crate::types::Type;
use crate::value::Value;

/// A call or a distribution statement, with its arguments evaluated.
pub struct Invocation<'a> {
    pub callee: Callee,
    pub expressions: &'a [Expr],
    pub arguments: &'a [Value],
    pub truncation: Option<&'a Truncated>,
    pub ty: &'a Type,
    pub span: Span,
}

/// Sees what the program itself calls and adds. The calls that a solver makes are not watched.
pub trait Watcher {
    /// The value of a call. [`Tracer::perform`] gives the one that the program means.
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value>;

    /// Whether the term of a `~` or `target +=` statement goes into the target. It counts only
    /// where `path` is not zero.
    fn admits(&self, _statement: Span, _path: Real, _term: Real) -> bool {
        true
    }

    /// Whether `print` statements run.
    fn prints(&self) -> bool {
        false
    }
}

impl<'p> Tracer<'p> {
    pub fn watch(&mut self, watcher: Rc<dyn Watcher + 'p>) {
        self.watcher = Some(watcher);
    }

    /// The name of a function.
    pub fn name(&self, callee: Callee) -> &'p str {
        self.context.program.typed().name(callee)
    }

    /// Whether a function is an `_lpdf` or an `_lpmf`.
    pub fn is_density(&self, callee: Callee) -> bool {
        self.context.program.typed().suffix(callee).is_density()
    }

    /// Makes a call as the program means it.
    pub fn perform(&mut self, call: &Invocation) -> Result<Value> {
        let &Invocation { callee, arguments, truncation, ty, span, .. } = call;
        if self.is_density(callee) {
            let terms = self.density(callee, arguments, truncation, span)?;
            return Ok(self.total_of(callee, arguments, terms, span).into());
        }
        self.apply(callee, arguments, ty, span)
    }

    /// Calls a function on behalf of the source at `span`.
    pub fn apply(
        &mut self,
        callee: Callee,
        arguments: &[Value],
        ty: &Type,
        span: Span,
    ) -> Result<Value> {
        match callee {
            Callee::Builtin(builtin) => self.call_builtin(builtin, arguments, ty, span),
            Callee::User(index) => {
                self.call_user(index, self.promote_arguments(index, arguments), Some(span))
            }
        }
    }

    /// The pointwise terms of a density, truncation included.
    pub fn density(
        &mut self,
        callee: Callee,
        arguments: &[Value],
        truncation: Option<&Truncated>,
        span: Span,
    ) -> Result<Vec<Real>> {
        let terms = self.terms(callee, arguments, span)?;
        self.truncate(terms, truncation, arguments, span)
    }

    /// Zero at the points where execution does not come this way.
    pub fn path(&self) -> Real {
        self.path
    }

    /// Runs `run` so that its guards hold only where `path` is not zero.
    pub fn under<T>(&mut self, path: Real, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.path, path);
        let result = run(self);
        self.path = outer;
        result
    }

    /// Adds the term of a `~` or `target +=` statement.
    pub(super) fn add_term(&mut self, statement: Span, term: Real) {
        if self.watcher.as_ref().is_none_or(|watcher| watcher.admits(statement, self.path, term)) {
            self.add_to_target(term);
        }
    }
}
