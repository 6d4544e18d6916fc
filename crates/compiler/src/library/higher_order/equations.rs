//! Integrals and algebraic equations.

use hmcc_autodiff::solvers::{Accuracy, find_root, integrate};
use hmcc_autodiff::{Interval, Real};

use super::closure::{Closure, gave_up};
use super::{DATA, OF_TWO_VECTORS, positive, setting};
use crate::library::require;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Value, show};

const INTEGRAND: &str =
    "(real x, real xc, array[] real theta, data array[] real x_r, data array[] int x_i) -> real";
const RESIDUALS: &str = "(vector y) -> vector";

pub(super) fn register(library: &mut Library) {
    let arguments = format!("function f, real a, real b, array[] real theta, {DATA}");
    let signatures =
        format!("({arguments}) -> real; ({arguments}, data real relative_tolerance) -> real");
    let doc = "The integral of `f(x, xc, theta, x_r, x_i)` from `a` to `b`, where `xc` is the nearer limit less `x`.";
    library.higher_order("integrate_1d", &signatures, INTEGRAND, doc, |call| {
        let relative = setting(call, Some(6), "relative_tolerance", Accuracy::USUAL.relative)?;
        integral(call, Accuracy { relative, ..Accuracy::USUAL }, true, &call.args[3..6])
    });
    for (rule, has_xc, doc) in [
        ("double_exponential", true, "The integral of `f(x, xc, ...)`, as by `integrate_1d`."),
        ("gauss_kronrod", false, "The same, by the same rule, with NaN for `xc`."),
    ] {
        let (name, integrand) = (format!("integrate_1d_{rule}"), "(real x, real xc) -> real");
        let signature = "(function f, real a, real b, ...) -> real";
        library.higher_order(&name, signature, integrand, doc, move |call| {
            integral(call, Accuracy::USUAL, has_xc, &call.args[3..])
        });
        let signature = "(function f, real a, real b, data real relative_tolerance, \
            data real absolute_tolerance, data int max_refinements, ...) -> real";
        let doc = format!(
            "`{name}` to the greater of two tolerances. It refines as often as `integrate_1d`, whatever `max_refinements` is."
        );
        library.higher_order(&format!("{name}_tol"), signature, integrand, &doc, move |call| {
            let relative = positive(call, call.real(3), "relative_tolerance")?;
            call.require(call.real(4), Interval::NON_NEGATIVE, "absolute_tolerance")?;
            call.require(call.real(5), Interval::NON_NEGATIVE, "max_refinements")?;
            let absolute = call.decide(call.real(4), "a tolerance depends on a random draw")?;
            integral(call, Accuracy { relative, absolute }, has_xc, &call.args[6..])
        });
    }

    let settings = "data real step_tolerance, data real function_tolerance";
    for (name, old_name, steps) in
        [("solve_newton", "algebra_solver_newton", 200.0), ("solve_powell", "algebra_solver", 1e3)]
    {
        let doc = "A root of `f(y, ...)` near `guess`, by Newton's method with a line search.";
        let signature = "(function f, vector guess, ...) -> vector";
        library.higher_order(name, signature, RESIDUALS, doc, move |call| {
            root(call, steps, None, &call.args[2..])
        });
        let signature =
            format!("(function f, vector guess, {settings}, int max_steps, ...) -> vector");
        let doc = format!(
            "`{name}` with the largest residual to accept at an ordinary scale, and its most steps. It does not use `step_tolerance`."
        );
        library.higher_order(&format!("{name}_tol"), &signature, RESIDUALS, &doc, move |call| {
            root(call, steps, Some(2), &call.args[5..])
        });

        let old = format!("function f, vector guess, vector theta, {DATA}");
        let signatures =
            format!("({old}) -> vector; ({old}, {settings}, data real max_steps) -> vector");
        let doc = format!("The older form of `{name}`, for `f(y, theta, x_r, x_i)`.");
        library.higher_order(old_name, &signatures, OF_TWO_VECTORS, &doc, move |call| {
            root(call, steps, Some(5), &call.args[2..5])
        });
    }
}

fn integral(
    call: &mut Call,
    accuracy: Accuracy,
    has_xc: bool,
    handed_on: &[Value],
) -> Result<Value> {
    let (a, b) = (call.real(1), call.real(2));
    call.require_within(b - a, Interval::NON_NEGATIVE, || {
        format!("the limits {} and {} do not make a range", show(a), show(b))
    })?;
    let unbounded = [a, b].iter().any(|limit| limit.known().is_some_and(f64::is_infinite));
    let closure = Closure::new(call, handed_on, 0)?;
    let own = closure.parameters.len();
    let system = closure.system(call, 2, 1, move |inputs| {
        vec![
            inputs[own + 1].into(),
            if unbounded || !has_xc { Real::NAN } else { inputs[own] }.into(),
        ]
    })?;
    Ok(integrate(system, a, b, &closure.parameters, accuracy).map_err(gave_up)?.into())
}

/// `settings` is where the three settings begin among the arguments.
fn root(
    call: &mut Call,
    max_steps: f64,
    settings: Option<usize>,
    handed_on: &[Value],
) -> Result<Value> {
    let tolerance = setting(call, settings.map(|first| first + 1), "function_tolerance", 1e-6)?;
    let max_steps = setting(call, settings.map(|first| first + 2), "max_steps", max_steps)? as u64;
    let guess = call.args[1].reals();
    require::each(call, "guess", &guess, Interval::FINITE)?;
    let unknowns = guess.len();
    if unknowns == 0 {
        return Ok(Value::vector([]));
    }
    let closure = Closure::new(call, handed_on, unknowns)?;
    call.elements(&[unknowns, unknowns + closure.parameters.len()])?;
    let system = closure.system(call, 0, unknowns, move |inputs| {
        vec![Value::vector(inputs[..unknowns].iter().copied())]
    })?;
    Ok(Value::vector(
        find_root(system, &guess, &closure.parameters, tolerance, max_steps).map_err(gave_up)?,
    ))
}
