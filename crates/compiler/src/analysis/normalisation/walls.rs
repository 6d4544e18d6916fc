//! Points that the priors allow and the program rejects: by `reject`, by a transformed parameter's
//! bound, or by a function's domain. They cut the prior as a declared bound would.

use hmcc_autodiff::{Graph, Op, Real};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::mass::Masses;
use super::priors::Priors;
use super::values::Values;
use super::{Flaw, Found, NEGLIGIBLE};
use crate::analysis::families::has_cdf;
use crate::analysis::space::UNBOUNDED;
use crate::trace::labelled;
use crate::{Model, RejectionKind};

const PROBES: usize = 48;
/// How many of a parameter's rejected probes are traced, which is slow.
const MOST_TRACED: usize = 6;
/// A guard that fails by less than this may have failed by rounding or underflow.
const MARGIN: f64 = 1e-6;

/// Moves one parameter at a time away from `start`: to points near the origin, and to points near
/// its own place, on scales from a half to 16.
pub(super) fn find(
    model: &Model,
    graph: &Graph,
    priors: &Priors,
    masses: &mut Masses,
    start: &[f64],
) -> Vec<Found> {
    let (mut rng, mut found) = (Xoshiro256PlusPlus::seed_from_u64(0), Vec::new());
    let (mut workspace, mut gradient) = (model.workspace(), start.to_vec());
    let parameters = model.variables().iter().enumerate();
    for (index, variable) in parameters.filter(|(_, one)| !one.coordinates.is_empty()) {
        let probes = (0..PROBES).map(|probe| {
            let (mut point, radius) = (start.to_vec(), 0.5 * f64::from(1 << (probe % 6)));
            for x in &mut point[variable.coordinates.clone()] {
                let centre = if probe % 12 < 6 { 0.0 } else { *x };
                *x = centre + radius * rng.random_range(-1.0..1.0);
            }
            point
        });
        let rejected = probes.filter(|point| {
            let result = workspace.log_density(point, &mut gradient);
            result.is_err_and(|rejection| rejection.kind == RejectionKind::Domain)
        });
        let allowed = rejected.filter_map(|point| {
            let mut values = Values::new(graph, &point);
            is_allowed(priors, index, masses, &mut values).then_some(values)
        });
        let wall = allowed.take(MOST_TRACED).find_map(|mut values| wall(graph, &mut values));
        found.extend(wall.map(|node| (Some(index), Flaw::Rejected, labelled(graph.site(node)))));
    }
    found
}

/// Whether every number is within its prior's support, and those of `variable` not far in a tail.
fn is_allowed(priors: &Priors, variable: usize, masses: &mut Masses, at: &mut Values) -> bool {
    priors.space.parts.iter().zip(&priors.claims).all(|(part, claims)| {
        let Some(prior) = claims.first() else { return true };
        let call = &priors.calls[prior.call];
        if !has_cdf(call.family) || call.family == "von_mises" {
            return true;
        }
        let x = at.of(prior.outcome[0]);
        let [from, to] = call.truncation.unwrap_or(UNBOUNDED).map(|bound| at.of(bound));
        let is_moved = part.variable == variable;
        let least = if is_moved { NEGLIGIBLE.ln() } else { f64::NEG_INFINITY };
        let parameters = at.all(&prior.parameters);
        let is_within = match masses.log_tails(call.family, &parameters, x) {
            Some(tails) => tails.iter().all(|&tail| tail > least),
            // Either the outcome is beyond the support, or a parameter beyond its domain.
            None => !is_moved && !masses.accepts(call.family, &parameters),
        };
        is_within && from <= x && x <= to
    })
}

/// The first guard that fails, unless an overflow or rounding may be behind it.
fn wall(graph: &Graph, values: &mut Values) -> Option<usize> {
    for node in 0..graph.nodes() {
        if graph.op(node) == Op::Guard {
            let [x, low, high] = values.all(graph.operands(node))[..] else { return None };
            if !(low..=high).contains(&x) {
                return (x < low - MARGIN || x > high + MARGIN).then_some(node);
            }
        } else if !matches!(graph.op(node), Op::Block(_))
            && values.of(Real::of_node(node)).is_infinite()
        {
            return None;
        }
    }
    None
}
