//! A user's function with the arguments that a solver hands on to it.

use hmcc_autodiff::solvers::System;
use hmcc_autodiff::{Interval, Real, record};
use rustc_hash::FxHashMap;

use crate::library::Call;
use crate::library::require::matching;
use crate::stop::{Cause, Result, Stop};
use crate::value::Value;

/// The known numbers among the arguments are folded into the function. The others are the
/// solver's parameters, and become inputs of a graph of the function's own.
pub struct Closure {
    pub parameters: Vec<Real>,
    /// The arguments, with each parameter replaced by its input of that graph.
    arguments: Vec<Value>,
    first_input: usize,
    inputs: FxHashMap<Real, Real>,
}

impl Closure {
    /// The parameters will be the inputs from `first_input` on.
    pub fn new(call: &mut Call, arguments: &[Value], first_input: usize) -> Result<Self> {
        let mut closure = Self {
            parameters: Vec::new(),
            arguments: Vec::new(),
            first_input,
            inputs: FxHashMap::default(),
        };
        closure.arguments = closure.capture_all(arguments)?;
        closure
            .parameters
            .iter()
            .try_for_each(|&x| call.require(x, Interval::FINITE, "an argument of the function"))?;
        Ok(closure)
    }

    fn capture_all(&mut self, values: &[Value]) -> Result<Vec<Value>> {
        values.iter().map(|value| self.capture(value)).collect()
    }

    fn capture(&mut self, value: &Value) -> Result<Value> {
        let input = &mut |x: Real| {
            if x.node().is_none() {
                return x;
            }
            *self.inputs.entry(x).or_insert_with(|| {
                self.parameters.push(x);
                Real::of_node(self.first_input + self.parameters.len() - 1)
            })
        };
        Ok(match value {
            Value::Array(items) => Value::array(self.capture_all(items)?),
            Value::Tuple(fields) => Value::tuple(self.capture_all(fields)?),
            _ if value.is_int() => value.int()?.into(),
            _ => value.map(input),
        })
    }

    /// The call's function as a system with `outputs` outputs. It is differentiated in the inputs
    /// up to the last parameter, after which come `undifferentiated` more. `own` makes the
    /// function's first arguments from the inputs.
    pub fn system(
        &self,
        call: &Call,
        undifferentiated: usize,
        outputs: usize,
        own: impl Fn(&[Real]) -> Vec<Value> + Send + Sync + 'static,
    ) -> Result<System> {
        let (callback, function, arguments) =
            (call.solver()?, call.args[0].clone(), self.arguments.clone());
        let (shapes, settings) = (callback.shapes().clone(), call.settings());
        let trace = move |inputs: &[Real]| {
            let results = callback
                .invoke(&function, [own(inputs), arguments.clone()].concat())?
                .reals()
                .into_owned();
            matching(
                "the size of the function's result",
                results.len(),
                "the number of unknowns",
                outputs,
            )?;
            Ok::<_, Stop>(results)
        };
        let varied = self.first_input + self.parameters.len();
        let (graph, results) = record(varied + undifferentiated, &trace);
        let trace = Box::new(move |inputs: &[Real]| trace(inputs).map_err(|stop| stop.0.message));
        match results {
            Ok(results) => Ok(System::compiled(graph, &results, varied, &shapes, settings, trace)),
            Err(stop) if stop.0.cause == Cause::Retrace => {
                Ok(System::retraced(varied + undifferentiated, outputs, varied, settings, trace))
            }
            Err(stop) => Err(stop),
        }
    }
}

pub fn gave_up(reason: String) -> Stop {
    Stop::new(Cause::SolverFailed, reason)
}
