//! Priors of parameters with two bounds and of simplexes, read on the scale of their coordinates.
//!
//! Those coordinates are contrasts of logarithms, and under a beta or a Dirichlet prior the logarithms
//! are those of independent gamma variables.

use hmcc_autodiff::Real;

use super::prior::{Claims, Prior, log_gamma_moments};
use super::stated::{Term, rows, terms};
use crate::analysis::graph::{Call, FactorGraph};
use crate::library::constraint::{self, contrast_length};
use crate::library::family::Form;
use crate::shape::{Constraint, Structure};

/// The squared slope of a logit whose prior is flat, which has a variance of π² / 3.
const FLAT_LOGIT: f64 = 0.3;

pub(super) fn read(graph: &FactorGraph, call: &Call, claims: &mut Claims) {
    terms(call).for_each(|term| between_bounds(graph, term, claims));
    match call.family().and_then(|family| family.form) {
        Some(Form::Beta) => rows(call).for_each(|x| beta(graph, x[0], [x[1], x[2]], claims)),
        Some(Form::BetaProportion) => {
            rows(call).for_each(|x| beta(graph, x[0], [x[1] * x[2], (1.0 - x[1]) * x[2]], claims))
        }
        Some(Form::Dirichlet) => dirichlet(graph, call, claims),
        _ => {}
    }
}

/// The coordinate and the bounds of `x`, if it is a parameter with two.
fn bounded(graph: &FactorGraph, x: Real) -> Option<(usize, [Real; 2])> {
    let element = &graph.elements[graph.owner(x)?];
    let (&[coordinate], Constraint::Bounds { .. }) =
        (&element.coordinates[..], &element.shape.constraint)
    else {
        return None;
    };
    let bounds = *constraint::bounds(&element.shape).ok()?.first()?;
    let is_finite = |bound: &Real| bound.known().is_none_or(f64::is_finite);
    bounds.iter().all(is_finite).then_some((coordinate, bounds))
}

/// A location and a scale, carried to the logit by its derivative.
fn between_bounds(graph: &FactorGraph, term: Term, claims: &mut Claims) {
    let Term { outcome, location, scale, shape } = term;
    let Some((coordinate, [lower, upper])) = bounded(graph, outcome) else { return };
    claims.claim(coordinate, &[location, scale], || {
        // How many scales the mass lies from each bound. They are positive wherever the location is.
        let [below, above] =
            [location - lower, upper - location].map(|room| (room / scale).softplus());
        let slope = ((below * above / (below + above)).square() + FLAT_LOGIT).sqrt();
        let share = Real::of_node(coordinate).inv_logit();
        let rate = (upper - lower) * share * (1.0 - share) / scale;
        let gradient = rate * shape.score((outcome - location) / scale) + 1.0 - 2.0 * share;
        let centre = ((below + 0.1) / (above + 0.1)).ln();
        Prior { coordinate, intercept: -centre * slope, slope, gradient }
    });
}

fn beta(graph: &FactorGraph, outcome: Real, [a, b]: [Real; 2], claims: &mut Claims) {
    let Some((coordinate, bounds)) = bounded(graph, outcome) else { return };
    if bounds == [Real::ZERO, Real::ONE] {
        claims.claim(coordinate, &[a, b], || {
            let (of_a, of_b) = (log_gamma_moments(a), log_gamma_moments(b));
            let gradient = a - (a + b) * outcome;
            Prior::with_moments(coordinate, of_a.0 - of_b.0, of_a.1 + of_b.1, gradient)
        });
    }
}

/// A simplex's coordinate `k` contrasts the logarithms of the first `k + 1` numbers with the next.
fn dirichlet(graph: &FactorGraph, call: &Call, claims: &mut Claims) {
    let (outcomes, shapes) = (call.arguments[0].reals(), call.arguments[1].reals());
    let Some(&size) = call.arguments[1].dims().last().filter(|&&size| size > 1) else { return };
    for (x, shapes) in outcomes.chunks_exact(size).zip(shapes.chunks_exact(size).cycle()) {
        let Some(element) = graph.owner(x[0]).map(|index| &graph.elements[index]) else { continue };
        let is_simplex =
            matches!(element.shape.constraint, Constraint::Structure(Structure::Simplex));
        if !is_simplex || element.numbers != x || shapes.iter().all(|a| a.known().is_some()) {
            continue;
        }
        let total: Real = shapes.iter().copied().sum();
        // The mean, the variance and the prior's gradient of one logarithm.
        let of_logarithm = |k: usize| {
            let (mean, variance) = log_gamma_moments(shapes[k]);
            [mean, variance, shapes[k] - total * x[k]]
        };
        let mut earlier = of_logarithm(0);
        for (k, &coordinate) in element.coordinates.iter().enumerate() {
            let (next, weight, length) = (of_logarithm(k + 1), (k + 1) as f64, contrast_length(k));
            let [mean, gradient] = [0, 2].map(|i| (earlier[i] - weight * next[i]) / length);
            let variance = (earlier[1] + weight * weight * next[1]) / (length * length);
            claims.claim(coordinate, &[total], || {
                Prior::with_moments(coordinate, mean, variance, gradient)
            });
            earlier = [0, 1, 2].map(|i| earlier[i] + next[i]);
        }
    }
}
