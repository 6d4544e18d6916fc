//! What a built-in sees of the evaluator: its arguments, and the few effects that it may have.

use std::fmt::Display;

use hmcc_autodiff::arrays::pays_for;
use hmcc_autodiff::{Interval, Real, Settings};
use rand::rngs::Xoshiro256PlusPlus;

use super::{Body, LIBRARY};
use crate::stop::{Result, Stop};
use crate::trace::{Callback, Tracer, draw};
use crate::types::Type;
use crate::value::{Matrix, Value, show};

/// One call of a built-in. The evaluator adds the function's name and place to any error.
pub struct Call<'a, 'p> {
    /// The arguments as they were written: an int may stand where the signature has a real.
    pub args: &'a [Value],
    /// The type of the result, which an empty array among the arguments cannot tell.
    pub result: &'a Type,
    tracer: &'a mut Tracer<'p>,
}

impl<'a, 'p> Call<'a, 'p> {
    pub(crate) fn new(tracer: &'a mut Tracer<'p>, args: &'a [Value], result: &'a Type) -> Self {
        Self { args, result, tracer }
    }

    /// Argument `i`, a scalar, as a real.
    pub fn real(&self, i: usize) -> Real {
        self.args[i].real()
    }

    /// Argument `i`, an int that is a size.
    pub fn size(&self, i: usize) -> Result<usize> {
        let n = self.args[i].int()?;
        let size = usize::try_from(n)
            .map_err(|_| Stop::fault(format!("a size is {n}, but must be at least 0")))?;
        self.elements(&[size])
    }

    /// How many numbers a container of these sizes holds, if that is within the limit.
    pub fn elements(&self, dims: &[usize]) -> Result<usize> {
        self.tracer.room_for(dims)
    }

    /// The value of `x`, for a decision that no select can express. It asks for retracing unless
    /// `x` is known, or the trace is at a point or in a region.
    pub fn decide(&self, x: Real, reason: &str) -> Result<f64> {
        x.decided().ok_or_else(|| Stop::retrace(reason).for_want_of(x))
    }

    /// Rejects the point unless `x` is in `interval`: "`what` is -2.5, but must be positive".
    #[inline]
    pub fn require(&mut self, x: Real, interval: Interval, what: impl Display) -> Result<()> {
        self.require_within(x, interval, || {
            format!("{what} is {}, but must be {}", show(x), describe(interval))
        })
        .map_err(|stop| stop.about(x.value()))
    }

    /// Rejects the point, with `message`, unless `x` is in `interval`.
    #[inline]
    pub fn require_within(
        &mut self,
        x: Real,
        interval: Interval,
        message: impl FnOnce() -> String,
    ) -> Result<()> {
        match x.value() {
            Some(value) if interval.contains(value) => {}
            Some(_) => return Err(Stop::reject(message())),
            None => self.tracer.guard(x, interval),
        }
        Ok(())
    }

    /// Guards a long list all at once, and tells whether that was enough. If not, the caller goes through it.
    pub fn guards_at_once(&mut self, list: &[Real], interval: Interval) -> bool {
        let mut passes = pays_for(list.len(), &[list]);
        if passes {
            Real::elementwise([list], |[x]| {
                passes &= self.require_within(x, interval, String::new).is_ok();
                Real::ZERO
            });
        }
        passes
    }

    /// Rejects the point, with `message`, unless `condition` is one, as a comparison's result is.
    pub fn require_that(
        &mut self,
        condition: Real,
        message: impl FnOnce() -> String,
    ) -> Result<()> {
        self.require_within(condition, Interval::new(1.0, 1.0), message)
    }

    /// The int that a whole-numbered real holds, or a fault if it is too large for one.
    pub fn int(&mut self, x: Real) -> Result<Value> {
        let message = || {
            let (x, end) = (show(x), i32::MAX);
            format!("integer overflow: {x} is outside the range of an int, which ends at {end}")
        };
        self.require_within(x, Interval::new(i32::MIN.into(), i32::MAX.into()), message)
            .map_err(|stop| Stop::fault(stop.0.message))?;
        Ok(Value::int_of(x))
    }

    /// The terms of the built-in density `name` at other arguments.
    pub fn terms(&mut self, name: &str, args: &[Value]) -> Result<Vec<Real>> {
        match LIBRARY.named(name).next().map(|entry| &entry.body) {
            Some(Body::Terms(terms)) => terms(&mut Call::new(self.tracer, args, &Type::Real)),
            _ => unreachable!("not a density: {name}"),
        }
    }

    /// A random number. `sample` gets the values of `parameters`, which may be invalid on the
    /// untaken side of a branch; it must then still return, with any number.
    pub fn draw(
        &mut self,
        parameters: &[Real],
        sample: fn(&mut Xoshiro256PlusPlus, &[f64]) -> f64,
    ) -> Real {
        draw(self.tracer.next_stream(), parameters, sample)
    }

    /// Tells the watchers of a matrix that must be positive definite, and of its Cholesky factor.
    pub fn report_factor(&self, matrix: &Matrix, factor: &Matrix) {
        self.tracer.report_factor(matrix, factor);
    }

    /// Adds to the log Jacobian, as `jacobian +=` does.
    pub fn add_jacobian(&mut self, term: Real) {
        self.tracer.add_jacobian(term);
    }

    /// See [`Tracer::hold_length`].
    pub fn hold_length(&mut self, coordinates: &[Real]) {
        self.tracer.hold_length(coordinates);
    }

    /// Calls the user's function that `function` holds, with ints promoted as its declaration needs.
    pub fn invoke(&mut self, function: &Value, args: Vec<Value>) -> Result<Value> {
        self.tracer.invoke(function, args)
    }

    /// Prepares for a solver, which can fail and so cannot run on the untaken side of a branch.
    pub fn solver(&self) -> Result<Callback> {
        self.tracer.callback()
    }

    /// How to compile a solver's sub-graph.
    pub fn settings(&self) -> Settings {
        self.tracer.settings()
    }
}

fn describe(interval: Interval) -> String {
    let Interval { low, high } = interval;
    let from = match low {
        f64::NEG_INFINITY | f64::MIN => None,
        _ if low == 0f64.next_up() => Some("positive".to_owned()),
        _ if low.fract() != 0.0 && low.next_down().fract() == 0.0 => {
            Some(format!("above {}", low.next_down()))
        }
        _ => Some(format!("at least {}", show(low.into()))),
    };
    let to = match high {
        f64::INFINITY => None,
        f64::MAX => Some("finite".to_owned()),
        _ if high.fract() != 0.0 && high.next_up().fract() == 0.0 => {
            Some(format!("below {}", high.next_up() + 0.0))
        }
        _ => Some(format!("at most {}", show(high.into()))),
    };
    match (from, to) {
        (Some(from), Some(to)) => format!("{from} and {to}"),
        (Some(one), None) | (None, Some(one)) => one,
        (None, None) => "a number".to_owned(),
    }
}
