//! What a climb's end means for the declared parameters.

use hmcc_common::message;
use hmcc_common::message::{Message, Setting};
use hmcc_common::words::{file_and_line, grouped, listed};
use hmcc_compiler::{Model, Role};
use hmcc_inference::mode::{MOST_DIMENSIONS, Shape, Summit};

use super::collapse::{Collapse, collapsing_scales};
use super::table::significant;
use super::{Estimate, NoMode};
use crate::sampling::incident::reason;
use crate::summary::finding::Finding;

/// A coordinate beyond this leaves a bounded parameter within about `exp(-FAR)` of its bound.
const FAR: f64 = 10.0;
/// A climb that stalls with a parameter beyond this was on its way to infinity.
const HUGE: f64 = 1e12;

pub(super) fn find(
    model: &Model,
    summit: &Summit,
    estimates: &[Estimate],
) -> (Option<NoMode>, Vec<Finding>) {
    let end = End { model, position: &summit.position, estimates };
    let fault = match &summit.shape {
        Shape::Peak(_) => None,
        Shape::Level => end.on_bounds(&end.far_out(0..summit.position.len())),
        Shape::Asymptote(direction) => end
            .unbounded(direction)
            .or_else(|| end.on_bounds(direction))
            .or_else(|| Some(end.flat(&[]))),
        Shape::Ridge(loose) => {
            end.on_bounds(&end.far_out(loose.iter().copied())).or_else(|| Some(end.flat(loose)))
        }
        Shape::Wall(point) => end.collapse().or_else(|| Some(end.wall(point))),
        Shape::Stalled(coordinates) => end.collapse().or_else(|| Some(end.stalled(coordinates))),
    };
    let (no_mode, message) = fault.unzip();
    let mut findings = Vec::from_iter(message.map(Finding::untrusted));
    if no_mode.is_none() {
        findings.extend(only_local(model, summit));
        findings.extend((summit.shape == Shape::Level).then(|| unconfirmed(model)));
    }
    if let Some(next) = summit.lower_modes.first() {
        findings.push(Finding::caution(match no_mode {
            None => message![
                format!(
                    "The starts led to several modes; the next has a log density of {next:.2}. \
                There may be a higher one, so try more "
                ),
                Setting::Starts,
                "."
            ],
            Some(_) => message![
                format!(
                    "Another start led to a local mode, with a log density of {next:.2}. To see \
                one, start near it with "
                ),
                Setting::Init,
                "."
            ],
        }));
    }
    (no_mode, findings)
}

fn only_local(model: &Model, summit: &Summit) -> Option<Finding> {
    let Collapse { unbounded, higher } = collapsing_scales(model, summit);
    let (scales, trend) = match (&unbounded[..], &higher[..]) {
        ([], []) => return None,
        ([], _) => (higher, "is higher where"),
        _ => (unbounded, "has no highest point: it grows without limit as"),
    };
    let mut scales = Vec::from_iter(scales.into_iter().map(|scale| model.coordinate_name(scale)));
    scales.dedup();
    Some(Finding::caution(format!(
        "This is only a local mode. The density {trend} a hierarchical scale collapses, with all its \
         effects equal. That can happen through {}. Use `hmcc run`.",
        listed(&scales)
    )))
}

fn unconfirmed(model: &Model) -> Finding {
    let why = if model.dimension() > MOST_DIMENSIONS {
        format!("With over {} dimensions no Hessian is computed", grouped(MOST_DIMENSIONS))
    } else {
        "The Hessian is undefined here, as it is where eigenvalues repeat".to_owned()
    };
    Finding::caution(format!(
        "{why}, so there are no standard errors. The climb levelled off, but it also would on a flat \
         ridge or under separation."
    ))
}

type Fault = (NoMode, Message);

struct End<'a> {
    model: &'a Model,
    position: &'a [f64],
    estimates: &'a [Estimate],
}

/// How a parameter's column behaves along a direction.
struct Trend<'a> {
    column: &'a Estimate,
    /// Where it goes: a bound, or an infinity.
    limit: f64,
}

impl End<'_> {
    /// The part of the position in those of these coordinates that are far from zero.
    fn far_out(&self, coordinates: impl Iterator<Item = usize>) -> Vec<f64> {
        let mut part = vec![0.0; self.position.len()];
        coordinates
            .filter(|&i| self.position[i].abs() > FAR)
            .for_each(|i| part[i] = self.position[i]);
        part
    }

    /// The columns that `direction` moves. One that has all but stopped has met a bound.
    fn trends(&self, direction: &[f64]) -> Vec<Trend<'_>> {
        let at = |by: f64| {
            let point: Vec<f64> =
                self.position.iter().zip(direction).map(|(x, d)| x + by * d).collect();
            self.model.constrain(&point).unwrap_or_default()
        };
        let trend = |((ahead, behind), column): ((f64, f64), _)| {
            let column: &Estimate = column;
            let (rest, past) = (ahead - column.estimate, column.estimate - behind);
            let has_stopped = rest.abs() < 1e-2 * past.abs();
            let bound = if ahead.abs() < 1e-4 * past.abs() { 0.0 } else { ahead };
            let limit = if has_stopped { bound } else { f64::INFINITY.copysign(past) };
            (past.abs() > 0.0).then_some(Trend { column, limit })
        };
        at(0.25).into_iter().zip(at(-1.0)).zip(self.estimates).filter_map(trend).collect()
    }

    fn unbounded(&self, direction: &[f64]) -> Option<Fault> {
        let limits =
            described(self.trends(direction).iter().filter(|one| one.limit.is_infinite()))?;
        let message = format!(
            "There is no finite mode: the density keeps rising as {limits}. One cause is \
             separation, where predictors fit some outcomes perfectly. Add a proper prior."
        );
        Some((NoMode::Infinite, message.into()))
    }

    fn on_bounds(&self, direction: &[f64]) -> Option<Fault> {
        let limits = described(self.trends(direction).iter().filter(|one| one.limit.is_finite()))?;
        let message = message![
            format!(
                "The mode is on a boundary: the density is highest as {limits}, so there are no \
                standard errors. Try "
            ),
            Setting::Jacobian,
            ", a prior that vanishes there, or `hmcc run`."
        ];
        Some((NoMode::Boundary, message))
    }

    /// A climb that ends on a slope, with a parameter that the floating-point numbers cannot follow.
    fn collapse(&self) -> Option<Fault> {
        let beyond = |least: f64| {
            let far = (0..self.position.len()).filter(|&i| self.position[i].abs() > least);
            self.trends(&self.far_out(far))
        };
        // Others may rest on their bounds meanwhile, but the one that gains goes much further.
        let bounded = |least| described(beyond(least).iter().filter(|one| one.limit.is_finite()));
        if let Some(limits) = bounded(10.0 * FAR).or_else(|| bounded(FAR)) {
            let message = format!(
                "There is no finite mode: the density grows without limit as {limits}. That happens \
                 when a hierarchical scale collapses, with all its effects equal, or when a density is \
                 infinite at a bound. Use `hmcc run`."
            );
            return Some((NoMode::Collapse, message.into()));
        }
        let trends = beyond(FAR);
        let limits = described(trends.iter().filter(|one| one.column.estimate.abs() > HUGE))?;
        let message = format!(
            "There is no finite mode: the density grows without limit as {limits}. Add a proper prior."
        );
        Some((NoMode::Infinite, message.into()))
    }

    fn flat(&self, coordinates: &[usize]) -> Fault {
        let message = format!(
            "There is no single mode: the density is flat along some direction{}, or at least does \
             not curve down. If the model does not identify every parameter, remove a redundant one \
             or add a proper prior.",
            self.among(coordinates)
        );
        (NoMode::Flat, message.into())
    }

    fn wall(&self, point: &[f64]) -> Fault {
        let why = reason(self.model, point, None);
        let place = why.span.map(|span| file_and_line(self.model.program(), span) + ": ");
        let place = place.unwrap_or_default();
        let message = format!(
            "The climb ended on a boundary, beyond which the model rejects points ({place}{}). \
             Declare that bound on the parameter.",
            why.message
        );
        (NoMode::Boundary, message.into())
    }

    fn stalled(&self, coordinates: &[usize]) -> Fault {
        let message = format!(
            "The climb stopped where the density still has a slope{}. It may have a kink or a jump \
             there, as `abs` and `double_exponential` do, or a solver's tolerances may be too loose.",
            self.among(coordinates)
        );
        (NoMode::Stalled, message.into())
    }

    /// " in" and the names of these coordinates' columns, or of their variables where they have none.
    fn among(&self, coordinates: &[usize]) -> String {
        let mut point = self.position.to_vec();
        coordinates
            .iter()
            .for_each(|&i| point[i] -= 0.5 * point[i].abs().max(1.0).copysign(point[i]));
        let moved = self.model.constrain(&point).unwrap_or_default();
        let mut names = Vec::new();
        for variable in self.model.variables().iter().filter(|one| one.role == Role::Parameter) {
            if !coordinates.iter().any(|i| variable.coordinates.contains(i)) {
                continue;
            }
            let has_moved = |&at: &usize| moved.get(at) != Some(&self.estimates[at].estimate);
            let columns: Vec<usize> = variable.columns.clone().filter(has_moved).collect();
            if columns.len() == variable.columns.len() || columns.is_empty() {
                names.push(variable.name.clone());
            } else {
                names.extend(columns.iter().map(|&at| self.estimates[at].name.clone()));
            }
        }
        if names.is_empty() { String::new() } else { format!(" in {}", listed(&names)) }
    }
}

fn described<'a>(trends: impl Iterator<Item = &'a Trend<'a>>) -> Option<String> {
    let words = |Trend { column, limit }: &Trend| match *limit {
        f64::INFINITY => format!("{} goes to infinity", column.name),
        f64::NEG_INFINITY => format!("{} goes to minus infinity", column.name),
        bound => format!("{} goes to {}", column.name, significant(bound, 3)),
    };
    Some(listed(&trends.map(words).collect::<Vec<_>>())).filter(|words| !words.is_empty())
}
