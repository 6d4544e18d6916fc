//! Calls of users' functions.

use std::cell::RefCell;

use hmcc_parser::Span;

use super::statement::Control;
use super::{Context, Frame, Tracer};
use crate::stop::{Result, Stop, Stopped};
use crate::value::Value;

/// How many calls a message lists.
const CALLS_SHOWN: usize = 4;

/// The stack that a solver takes between its caller and its function.
const SOLVER_BYTES: usize = 16 << 10;

impl Tracer<'_> {
    /// Runs a user's function. One that returns nothing gives an empty tuple.
    pub(super) fn call_user(
        &mut self,
        index: usize,
        arguments: Vec<Value>,
        from: Option<Span>,
    ) -> Result<Value> {
        if let Some(result) = self.function_as_region(index, &arguments, from) {
            return Ok(result);
        }
        let function = &self.context.program.typed().functions[index];
        if self.depth > self.ints.open_cases() && self.calls.contains(&index) {
            return Err(Stop::retrace(format!(
                "`{}` calls itself under a branch on a parameter",
                function.name
            )));
        }
        let limit = self.context.program.limits().call_depth;
        if self.outer_calls + self.calls.len() >= limit {
            return Err(Stop::over_limit(format!(
                "calls of `{}` are nested over {limit} deep",
                function.name
            )));
        }
        self.hold(size_of::<Value>() * function.names.len())?;
        let starts_recursion = !self.meter.has_deadline() && self.calls.contains(&index);
        let caller = std::mem::replace(&mut self.frame, Frame::new(arguments, &function.names));
        self.calls.push(index);
        let body = |tracer: &mut Self| tracer.statements(&function.body);
        let control = match starts_recursion {
            true => self.open_ended(&format!("the recursion of `{}`", function.name), from, body),
            false => body(self),
        };
        self.calls.pop();
        self.frame = caller;
        self.meter.held -= size_of::<Value>() * function.names.len();
        match control {
            Ok(Control::Return(Some(value))) => Ok(value),
            Ok(_) => Ok(Value::tuple([])),
            Err(mut stop) => {
                if stop.0.calls.len() < CALLS_SHOWN && stop.0.calls.last() != from.as_ref() {
                    stop.0.calls.extend(from);
                }
                Err(stop)
            }
        }
    }

    pub(super) fn promote_arguments(&self, index: usize, arguments: &[Value]) -> Vec<Value> {
        let types = &self.context.program.typed().functions[index].arguments;
        arguments.iter().zip(types).map(|(argument, ty)| argument.promoted(ty)).collect()
    }

    /// Calls the function that a higher-order built-in was given.
    pub fn invoke(&mut self, function: &Value, arguments: Vec<Value>) -> Result<Value> {
        let Value::Function(index) = *function else {
            unreachable!("not a function: {function:?}")
        };
        self.call_user(index, self.promote_arguments(index, &arguments), None)
    }

    pub fn callback(&self) -> Result<Callback> {
        if self.depth > self.ints.open_cases() {
            return Err(Stop::retrace("a solver runs under a branch on a parameter"));
        }
        if hmcc_autodiff::arrays::refuse() {
            return Err(Stop::retrace("a solver takes one row at a time"));
        }
        let calls = self.outer_calls + self.calls.len();
        Ok(Callback {
            context: self.context.clone(),
            calls,
            held: self.meter.total() + SOLVER_BYTES,
        })
    }
}

/// Lets a solver call users' functions in a recording of its own, now or while it runs.
#[derive(Clone, Debug)]
pub struct Callback {
    context: Context,
    /// The calls and the memory around the solver, which count towards the limits.
    calls: usize,
    held: usize,
}

thread_local! {
    /// The limit that a solver's function has run into. A solver takes any failure for a bad step and
    /// tries again, so its later calls must fail at once, and the user must hear of the limit.
    static RUNAWAY: RefCell<Option<Stop>> = const { RefCell::new(None) };
}

pub(super) fn forget_runaway() {
    RUNAWAY.take();
}

/// Why a built-in failed: for `stop`, or because its function ran into a limit.
#[cold]
pub(super) fn or_runaway(stop: Stop) -> Stop {
    RUNAWAY.take().unwrap_or(stop)
}

impl Callback {
    /// The solvers' functions that the model has compiled.
    pub fn shapes(&self) -> &hmcc_autodiff::solvers::Shapes {
        &self.context.shapes
    }

    /// Calls `function`. The arguments must hold no nodes of any graph but the one being recorded.
    pub fn invoke(&self, function: &Value, arguments: Vec<Value>) -> Result<Value> {
        RUNAWAY.with_borrow(Clone::clone).map_or(Ok(()), Err)?;
        let mut tracer = Tracer::in_frame(&self.context, Frame::new(Vec::new(), &[]), self.held);
        tracer.outer_calls = self.calls;
        tracer.limit_as_retraced();
        let result = tracer.capped(|tracer| tracer.invoke(function, arguments));
        RUNAWAY.set(result.as_ref().err().filter(|stop| stop.0.is_over_limit).cloned());
        // Its nodes mean nothing in the caller's graph.
        result.map_err(|stop| Stop(Box::new(Stopped { undecided: None, ..*stop.0 })))
    }
}
