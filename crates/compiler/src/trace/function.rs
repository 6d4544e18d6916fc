//! Calls of users' functions.

use hmcc_parser::Span;

use super::statement::Flow;
use super::{Context, Frame, Tracer};
use crate::stop::{Result, Stop};
use crate::value::Value;

/// How many calls a message lists.
const CALLS_SHOWN: usize = 4;

impl Tracer<'_> {
    /// Runs a user's function. One that returns nothing gives an empty tuple.
    pub(super) fn call_user(
        &mut self,
        index: usize,
        arguments: Vec<Value>,
        from: Option<Span>,
    ) -> Result<Value> {
        let function = &self.context.program.typed().functions[index];
        if self.depth > 0 && self.calls.contains(&index) {
            return Err(Stop::retrace(format!(
                "`{}` calls itself under a branch on a parameter",
                function.name
            )));
        }
        let limit = self.context.limits.call_depth;
        if self.calls.len() >= limit {
            return Err(Stop::fault(format!(
                "calls of `{}` are nested over {limit} deep",
                function.name
            )));
        }
        let caller = std::mem::replace(&mut self.frame, Frame::new(arguments, &function.names));
        self.calls.push(index);
        let flow = self.statements(&function.body);
        self.calls.pop();
        self.frame = caller;
        match flow {
            Ok(Flow::Return(Some(value))) => Ok(value),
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
        if self.depth > 0 {
            return Err(Stop::retrace("a solver runs under a branch on a parameter"));
        }
        Ok(Callback(self.context.clone()))
    }
}

/// Lets a solver call users' functions in a recording of its own, now or while it runs.
#[derive(Clone, Debug)]
pub struct Callback(Context);

impl Callback {
    /// Calls `function`. The arguments must hold no nodes of any graph but the one being recorded.
    pub fn invoke(&self, function: &Value, arguments: Vec<Value>) -> Result<Value> {
        Tracer::in_frame(&self.0, Frame::new(Vec::new(), &[])).invoke(function, arguments)
    }
}
