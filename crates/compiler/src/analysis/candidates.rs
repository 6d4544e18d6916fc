//! Which data may be outcomes, as far as the program's text tells.

use crate::flow::{self, DensityCall, Flow, VALUE};
use crate::shape::Element;
use crate::typed::{Declaration, Typed};

/// Whether a variable is declared with sizes.
pub fn is_container(declared: &Declaration) -> bool {
    !declared.shape.dims.is_empty()
        || !matches!(declared.shape.element, Element::Int | Element::Real)
}

/// Whether any parameter is among the `reached` nodes.
pub fn has_parameter(typed: &Typed, reached: &[bool]) -> bool {
    typed.parameters.iter().any(|parameter| reached[flow::value(parameter.slot)])
}

/// The data that the outcome of a density is made of.
pub fn of_call<'t>(typed: &'t Typed, flow: &Flow, call: &DensityCall) -> Vec<&'t Declaration> {
    let (outcome, others) = (flow.reach(&call.outcome, VALUE), flow.reach(&call.others, VALUE));
    let mut data: Vec<_> = typed.data.iter().filter(|one| outcome[flow::value(one.slot)]).collect();
    if has_parameter(typed, &outcome) {
        // In `sigma / scale ~ std_normal()` the scale is no outcome. In `y - mu` the `y` may be.
        data.retain(|one| is_container(one) && !call.nested);
        return data;
    }
    // In `(y - centre) ./ n ~ normal(mu, sigma / sqrt(n))` the outcome is `y`.
    let is_private = |one: &Declaration| !others[flow::value(one.slot)];
    for prefers in [&is_container as &dyn Fn(&Declaration) -> bool, &is_private] {
        if data.iter().any(|one| prefers(one)) {
            data.retain(|one| prefers(one));
        }
    }
    data
}

/// The data that any density's outcome is made of, in the order of the declarations.
pub fn all<'t>(typed: &'t Typed, flow: &Flow, with_generated: bool) -> Vec<&'t Declaration> {
    let calls = flow.densities.values().filter(|call| with_generated || !call.generated);
    let mut all: Vec<_> = calls.flat_map(|call| of_call(typed, flow, call)).collect();
    all.sort_by_key(|one| one.slot);
    all.dedup_by_key(|one| one.slot);
    all
}
