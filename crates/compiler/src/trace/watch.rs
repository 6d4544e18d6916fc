//! Watchers: how an analysis follows a trace, or stands in for parts of it, with no evaluator of its own.

use std::rc::Rc;

use hmcc_autodiff::Real;
use hmcc_parser::Span;

use super::{Tracer, Truncated, total};
use crate::stop::Result;
use crate::typed::{Callee, Expr};
use crate::types::Type;
use crate::value::{Matrix, Value};

/// A call or a distribution statement, with its arguments evaluated.
pub struct Invocation<'a> {
    pub callee: Callee,
    pub expressions: &'a [Expr],
    pub arguments: &'a [Value],
    pub truncation: Option<&'a Truncated>,
    pub ty: &'a Type,
    pub span: Span,
    /// How many watchers have yet to see it.
    pub unseen: usize,
}

/// A term on its way to the target.
#[derive(Clone, Copy)]
pub struct Increment {
    pub term: Real,
    /// Zero at the points where execution does not come this way.
    pub path: Real,
    /// The `~` or `target +=` that adds it. A Jacobian has none.
    pub statement: Option<Span>,
    /// The statement of the blocks that is running, which may have called that one's function.
    pub in_block: Span,
}

/// Sees what the program itself calls and adds. The calls that a solver makes are not watched.
pub trait Watcher {
    /// The value of a call. [`Tracer::perform`] gives the one that it would have without this watcher.
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        tracer.perform(call)
    }

    /// Whether a term goes into the target.
    fn admits(&self, _: &Increment) -> bool {
        true
    }

    /// Hears that so many of the latest terms have been taken out of the target again.
    fn withdraw(&self, _terms: usize) {}

    /// Sees a matrix that must be positive definite, and its Cholesky factor.
    fn factored(&self, _matrix: &Matrix, _factor: &Matrix) {}

    /// Whether `print` statements run.
    fn prints(&self) -> bool {
        false
    }
}

impl<'p> Tracer<'p> {
    /// Adds a watcher, which sees each call and term before the earlier ones do.
    pub fn watch(&mut self, watcher: Rc<dyn Watcher + 'p>) {
        self.watchers.push(watcher);
    }

    /// See [`Watcher::factored`].
    pub fn report_factor(&self, matrix: &Matrix, factor: &Matrix) {
        self.watchers.iter().for_each(|watcher| watcher.factored(matrix, factor));
    }

    /// The name of a function.
    pub fn name(&self, callee: Callee) -> &'p str {
        self.context.program.typed().name(callee)
    }

    /// Passes a call on to the next watcher, or makes it if all have seen it.
    pub fn perform(&mut self, call: &Invocation) -> Result<Value> {
        if let Some(unseen) = call.unseen.checked_sub(1) {
            return self.watchers[unseen].clone().call(self, &Invocation { unseen, ..*call });
        }
        let &Invocation { callee, arguments, truncation, ty, span, .. } = call;
        match truncation {
            None => self.apply(callee, arguments, ty, span),
            Some(_) => Ok(total(&self.density(callee, arguments, truncation, span)?).into()),
        }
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

    /// Adds the term of a `~` or `target +=` statement, or else a Jacobian.
    pub(super) fn add_to_target(&mut self, statement: Option<Span>, term: Real) {
        let increment = Increment { term, path: self.path, statement, in_block: self.in_block };
        if self.watchers.iter().rev().all(|watcher| watcher.admits(&increment)) {
            self.target.push(self.path.select(term, 0.0));
        }
    }
}
