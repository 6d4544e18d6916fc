//! Ordinary differential equations.

use hmcc_autodiff::Interval;
use hmcc_autodiff::solvers::{Method, Ode};

use super::closure::{Closure, gave_up};
use super::{DATA, positive, setting};
use crate::library::containers::sequence;
use crate::library::require::{self, matching, not_empty};
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::types::Type;
use crate::value::{Value, show};

/// The most steps between two output times, unless the program says otherwise.
const MAX_STEPS: f64 = 1e6;

/// The ending of a name, the method that serves it, and the default of both tolerances.
const METHODS: [(&str, Method, f64); 4] = [
    ("rk45", Method::DormandPrince, 1e-6),
    ("ckrk", Method::DormandPrince, 1e-6),
    ("adams", Method::DormandPrince, 1e-10),
    ("bdf", Method::Bdf, 1e-10),
];

const RIGHT_HAND_SIDE: &str = "(real t, vector y) -> vector";
const OLD_RIGHT_HAND_SIDE: &str = "(real t, array[] real y, array[] real theta, data array[] real x_r, \
    data array[] int x_i) -> array[] real";

pub(super) fn register(library: &mut Library) {
    let new = "function f, vector y0, real t0, array[] real times";
    let old = format!(
        "function f, array[] real y0, real t0, array[] real times, array[] real theta, {DATA}"
    );
    let tolerances = "data real relative_tolerance, data real absolute_tolerance";
    for (ending, method, tolerance) in METHODS {
        let by = if method == Method::Bdf {
            "backward differentiation, for stiff systems"
        } else {
            "the Dormand-Prince method"
        };
        let doc = format!(
            "The solution of `dy/dt = f(t, y, ...)` at `times`, by {by}, with tolerances of {tolerance:e}."
        );
        library.higher_order(
            &format!("ode_{ending}"),
            &format!("({new}, ...) -> array[] vector"),
            RIGHT_HAND_SIDE,
            &doc,
            move |call| solve(call, method, tolerance, None, &call.args[4..]),
        );
        let signature = format!("({new}, {tolerances}, int max_steps, ...) -> array[] vector");
        let doc =
            format!("`ode_{ending}` with its tolerances, and its most steps between two times.");
        library.higher_order(
            &format!("ode_{ending}_tol"),
            &signature,
            RIGHT_HAND_SIDE,
            &doc,
            move |call| solve(call, method, tolerance, Some(4), &call.args[7..]),
        );

        let name = if ending == "ckrk" {
            "integrate_ode".to_owned()
        } else {
            format!("integrate_ode_{ending}")
        };
        let signatures = format!(
            "({old}) -> array[,] real; ({old}, {tolerances}, data real max_steps) -> array[,] real"
        );
        let doc = format!("The older form of `ode_{ending}`, for `f(t, y, theta, x_r, x_i)`.");
        library.higher_order(&name, &signatures, OLD_RIGHT_HAND_SIDE, &doc, move |call| {
            solve(call, method, tolerance, Some(7), &call.args[4..7])
        });
    }
    let signature = format!(
        "({new}, data real relative_forward, data vector absolute_forward, data real relative_backward, \
        data vector absolute_backward, data real relative_quadrature, data real absolute_quadrature, \
        int max_steps, int steps_between_checkpoints, int interpolation, int solver_forward, \
        int solver_backward, ...) -> array[] vector"
    );
    let doc = "`ode_adams_tol` if `solver_forward` is 1 and `ode_bdf_tol` if it is 2, at the least of the tolerances. The gradient comes from forward sensitivities, so no adjoint is solved.";
    library.higher_order("ode_adjoint_tol_ctl", &signature, RIGHT_HAND_SIDE, doc, adjoint);
}

fn adjoint(call: &mut Call) -> Result<Value> {
    let (args, states) = (call.args, call.args[1].reals().len());
    for at in [5, 7] {
        matching(
            "the number of absolute tolerances",
            args[at].reals().len(),
            "the size of y0",
            states,
        )?;
    }
    let mut least = |name: &str, places: [usize; 3]| {
        let mut all = places.iter().flat_map(|&at| args[at].reals().into_owned());
        all.try_fold(f64::INFINITY, |least, x| positive(call, x, name).map(|x| x.min(least)))
    };
    let relative_tolerance = least("a relative tolerance", [4, 6, 8])?;
    let absolute_tolerance = least("an absolute tolerance", [5, 7, 9])?;
    let max_steps = positive(call, call.real(10), "max_steps")? as u64;
    positive(call, call.real(11), "steps_between_checkpoints")?;
    for (at, name) in (12..).zip(["interpolation", "solver_forward", "solver_backward"]) {
        call.require(call.real(at), Interval::new(1.0, 2.0), name)?;
    }
    let is_stiff = positive(call, call.real(13), "solver_forward")? == 2.0;
    let method = if is_stiff { Method::Bdf } else { Method::DormandPrince };
    solve_by(call, Ode { method, relative_tolerance, absolute_tolerance, max_steps }, &args[15..])
}

/// `settings` is where the three settings begin among the arguments.
fn solve(
    call: &mut Call,
    method: Method,
    tolerance: f64,
    settings: Option<usize>,
    handed_on: &[Value],
) -> Result<Value> {
    let at = |offset: usize| settings.map(|first| first + offset);
    let ode = Ode {
        method,
        relative_tolerance: setting(call, at(0), "relative_tolerance", tolerance)?,
        absolute_tolerance: setting(call, at(1), "absolute_tolerance", tolerance)?,
        max_steps: setting(call, at(2), "max_steps", MAX_STEPS)? as u64,
    };
    solve_by(call, ode, handed_on)
}

fn solve_by(call: &mut Call, ode: Ode, handed_on: &[Value]) -> Result<Value> {
    let (state, start, times) = (call.args[1].reals(), call.real(2), call.args[3].reals());
    for (name, numbers) in [("y0", &state), ("times", &times)] {
        not_empty(name, numbers.len())?;
        require::each(call, name, numbers, Interval::FINITE)?;
    }
    call.require(start, Interval::FINITE, "t0")?;
    call.require_that(start.less(times[0]), || {
        format!("times[1] is {}, but must be after t0, {}", show(times[0]), show(start))
    })?;
    for (i, pair) in times.windows(2).enumerate() {
        call.require_that(pair[0].less_equal(pair[1]), || {
            format!(
                "times[{}] is {}, but must be at least the time before, {}",
                i + 2,
                show(pair[1]),
                show(pair[0])
            )
        })?;
    }

    let states = state.len();
    let ty =
        if let Value::Vector(_) = call.args[1] { Type::Vector } else { Type::Real.in_arrays(1) };
    let closure = Closure::new(call, handed_on, states)?;
    call.elements(&[times.len(), states, states + closure.parameters.len() + 3])?;
    let state_type = ty.clone();
    let system = closure.system(call, 1, states, move |inputs| {
        vec![
            inputs[inputs.len() - 1].into(),
            sequence(&state_type, inputs[..states].iter().copied()),
        ]
    })?;
    let solution =
        ode.solve(system, &state, &closure.parameters, start, &times).map_err(gave_up)?;
    Ok(Value::array(
        solution.chunks_exact(states).map(|state| sequence(&ty, state.iter().copied())),
    ))
}
