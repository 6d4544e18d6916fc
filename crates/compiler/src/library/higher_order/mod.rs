//! Functions that take a user's function: solvers, `reduce_sum` and `map_rect`.

mod closure;
mod equations;
mod ode;

use hmcc_autodiff::{Interval, Real};

use super::{Call, Library};
use crate::library::require::matching;
use crate::stop::Result;
use crate::value::Value;

/// The arguments that the older solvers hand on to the user's function.
const DATA: &str = "data array[] real x_r, array[] int x_i";

/// The function of `map_rect` and of the older algebraic solvers.
const OF_TWO_VECTORS: &str =
    "(vector, vector, data array[] real x_r, data array[] int x_i) -> vector";

pub(super) fn register(library: &mut Library) {
    library.section("Solvers and higher-order functions");
    ode::register(library);
    equations::register(library);
    for name in ["reduce_sum", "reduce_sum_static"] {
        let signature = "(function f, array[] T x, int grain_size, ...) -> real";
        library.higher_order(
            name,
            signature,
            "(T slice, data int start, data int end) -> real",
            "`f(x, 1, size(x), ...)`, as one slice on one thread.",
            reduce_sum,
        );
    }
    let signature = "(function f, vector phi, array[] vector theta, data array[,] real x_r, array[,] int x_i) -> vector";
    library.higher_order(
        "map_rect",
        signature,
        OF_TWO_VECTORS,
        "The vectors `f(phi, theta[j], x_r[j], x_i[j])`, end to end.",
        map_rect,
    );
}

fn reduce_sum(call: &mut Call) -> Result<Value> {
    call.require(call.real(2), Interval::POSITIVE, "grain_size")?;
    let (args, size) = (call.args, call.args[1].items().len() as i32);
    if size == 0 {
        return Ok(Real::ZERO.into());
    }
    call.invoke(&args[0], [&[args[1].clone(), 1.into(), size.into()], &args[3..]].concat())
}

fn map_rect(call: &mut Call) -> Result<Value> {
    let args = call.args;
    let [theta, x_r, x_i] = [2, 3, 4].map(|i| args[i].items());
    matching("the size of theta", theta.len(), "that of x_r", x_r.len())?;
    matching("the size of theta", theta.len(), "that of x_i", x_i.len())?;
    let mut results = Vec::new();
    for j in 0..theta.len() {
        let arguments = [&args[1], &theta[j], &x_r[j], &x_i[j]].map(Value::clone);
        results.extend_from_slice(&call.invoke(&args[0], arguments.into())?.reals());
    }
    Ok(Value::vector(results))
}

/// Argument `i`, a positive setting of a solver, or `default` if there is no such argument.
fn setting(call: &mut Call, i: Option<usize>, name: &str, default: f64) -> Result<f64> {
    let Some(x) = i.and_then(|i| call.args.get(i)).map(Value::real) else { return Ok(default) };
    positive(call, x, name)
}

/// A setting of a solver, which must be positive.
fn positive(call: &mut Call, x: Real, name: &str) -> Result<f64> {
    call.require(x, Interval::POSITIVE_FINITE, name)?;
    call.decide(x, "a solver's setting depends on a parameter or a random draw")
}
