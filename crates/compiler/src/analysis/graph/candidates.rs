//! What the program's text tells of the data: which may be outcomes, and which an expression reads.

use hmcc_parser::Span;

use crate::flow::{self, DensityCall, Flow, VALUE, Ways};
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
        // In `y - mu` the `y` may be an outcome.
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

/// The data, less the ints that are only sizes of parameters.
pub struct Inputs<'t> {
    flow: &'t Flow,
    variables: Vec<&'t Declaration>,
}

impl<'t> Inputs<'t> {
    pub fn new(typed: &'t Typed, flow: &'t Flow) -> Self {
        let sizes = |all: &mut dyn Iterator<Item = &Declaration>| {
            flow.reach(&all.map(|one| (VALUE, flow::sizes(one.slot))).collect::<Vec<_>>(), VALUE)
        };
        let (of_parameters, of_outcomes) =
            (sizes(&mut typed.parameters.iter()), sizes(&mut all(typed, flow, false).into_iter()));
        let is_size = |one: &Declaration| {
            let node = flow::value(one.slot);
            !is_container(one) && of_parameters[node] && !of_outcomes[node]
        };
        Self { flow, variables: typed.data.iter().filter(|one| !is_size(one)).collect() }
    }

    /// Those that `roots` depend on in these ways.
    fn read_by(&self, roots: &[(Ways, usize)], ways: Ways) -> Vec<&'t Declaration> {
        let reached = self.flow.reach(roots, ways);
        self.variables.iter().copied().filter(|one| reached[flow::value(one.slot)]).collect()
    }

    /// Those whose values enter the outcome of a call of a density.
    pub fn read_by_outcome(&self, call: Span) -> Vec<&'t Declaration> {
        self.read_by(self.flow.densities.get(&call).map_or(&[], |call| &call.outcome), VALUE)
    }

    /// Those that a statement depends on in these ways.
    pub fn read_at(&self, statement: Span, ways: Ways) -> Vec<&'t Declaration> {
        self.read_by(self.flow.statements.get(&statement).map_or(&[], Vec::as_slice), ways)
    }
}
