//! Tells a mode from the other places where a climb ends.
//!
//! A small gradient is not enough: it also vanishes on the way to a bound or to infinity, and there
//! the Hessian is still negative definite. But there the Hessian changes within a Newton step. Where it
//! holds over a region several such steps wide, that region has a mode in it.

use nalgebra::DMatrix;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::curvature::{Information, Whitening, information};
use super::{FEW_DIMENSIONS, Shape};
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::random::{Purpose, stream};
use crate::vector::{add_scaled, dot};

/// The widths, in standard errors, over which the Hessian may be shown to hold. A curved ridge needs a
/// narrow one, and a solver's noise a wide one.
const WIDTHS: [f64; 4] = [0.02, 1e-3, 1e-4, 0.2];
/// How many Newton steps such a width must span.
const STEPS: f64 = 5.0;
/// A change in the log density that counts as none.
const NOTHING: f64 = 1e-5;

/// `known` is the information at the point, if the caller has it.
pub(super) fn shape(
    density: &mut Density,
    point: &Point,
    known: Option<Information>,
) -> Result<Shape, Halt> {
    let dimension = point.position.len();
    let (information, is_known) = known.map_or_else(|| information(density, point), Ok)?;
    let cautious = Whitening::for_climbing(information.clone(), point);
    let distance = cautious.distance(&point.gradient);
    if !(0.0..=WIDTHS[3] / STEPS).contains(&distance) {
        return stalled(density, point, &cautious);
    }
    let whitening = Whitening::new(information.clone());
    let axis = |i: usize| (0..dimension).map(|j| f64::from(i == j)).collect::<Vec<_>>();
    let mut loose = Vec::new();
    let is_plain = dimension > FEW_DIMENSIONS
        && !whitening.is_damped
        && holds_in_all(density, point, &whitening)?;
    for i in (0..dimension).filter(|_| !is_plain) {
        // One standard error in this coordinate, with the others following it.
        let mut direction = whitening.solve(&axis(i));
        let error = direction[i].sqrt();
        direction.iter_mut().for_each(|x| *x /= error);
        let newton_step = distance.max(dot(&point.gradient, &direction).abs());
        if !holds(density, point, &direction, newton_step)? {
            loose.push(i);
        }
    }
    if is_known && loose.is_empty() && !whitening.is_damped {
        return Ok(Shape::Peak((0..dimension).map(|i| whitening.expand(&axis(i))).collect()));
    }
    let direction = without_curvature(information, &point.position);
    Ok(match asymptote(density, point, &direction, &loose)? {
        Some(direction) => Shape::Asymptote(direction),
        None if is_known => Shape::Ridge(loose),
        None => Shape::Level,
    })
}

/// If the density falls behind `point` along `direction` and not ahead, the part of that direction
/// in which it has risen.
fn asymptote(
    density: &mut Density,
    point: &Point,
    direction: &[f64],
    loose: &[usize],
) -> Result<Option<Vec<f64>>, Halt> {
    let mut fall = |by: f64, direction: &[f64]| {
        moved(density, point, by, direction).map(|there| point.log_density - there.log_density)
    };
    if fall(0.25, direction)? > NOTHING || fall(-1.0, direction)? < 100.0 * NOTHING {
        return Ok(None);
    }
    let part = |coordinates: &[usize]| {
        let mut part = vec![0.0; direction.len()];
        coordinates.iter().for_each(|&i| part[i] = direction[i]);
        part
    };
    let mut moving = loose.to_vec();
    moving.retain(|&i| direction[i].abs() > 0.05 * point.position[i].abs());
    // A coordinate that is all but zero seems to have no curvature too, but gains nothing by its value.
    let mut needed = Vec::new();
    for &i in &moving {
        needed.extend((fall(-1.0, &part(&[i]))? > NOTHING).then_some(i));
    }
    Ok([needed, moving].iter().find(|found| !found.is_empty()).map(|found| part(found)))
}

fn moved(density: &mut Density, from: &Point, by: f64, direction: &[f64]) -> Result<Point, Halt> {
    let mut point = from.clone();
    add_scaled(&mut point.position, by, direction);
    density.evaluate(&mut point).map(|()| point)
}

/// Whether the curvature along `direction` is within a factor of two of one, to both sides.
fn holds(
    density: &mut Density,
    at: &Point,
    direction: &[f64],
    distance: f64,
) -> Result<bool, Halt> {
    let slope = dot(&at.gradient, direction);
    for width in WIDTHS.into_iter().filter(|&width| width >= STEPS * distance) {
        let mut side = |by: f64| {
            let there = moved(density, at, by, direction)?;
            let curvature = (slope - dot(&there.gradient, direction)) / by;
            Ok::<_, Halt>(there.is_finite() && (0.5..2.0).contains(&curvature))
        };
        if side(width)? && side(-width)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the Hessian foretells the whole gradient closely, hundreds of Newton steps away along a few
/// random directions. That is a stricter test than [`holds`] in each coordinate, and far cheaper in many.
fn holds_in_all(density: &mut Density, at: &Point, whitening: &Whitening) -> Result<bool, Halt> {
    /// Each has a part under `MISS` along a given direction once in twelve times.
    const DIRECTIONS: usize = 8;
    const MISS: f64 = 0.1;
    let (width, mut rng) = (WIDTHS[1], stream(0, 0, 0, Purpose::Adaptation));
    let mut holds = width >= 100.0 * STEPS * whitening.distance(&at.gradient);
    for _ in 0..DIRECTIONS {
        let step: Vec<f64> = at.position.iter().map(|_| rng.sample(StandardNormal)).collect();
        for by in [width, -width] {
            if !holds {
                return Ok(false);
            }
            let mut there = moved(density, at, by, &whitening.expand(&step))?;
            add_scaled(&mut there.gradient, -1.0, &at.gradient);
            let mut miss = step.clone();
            add_scaled(&mut miss, by.recip(), &whitening.whiten(&there.gradient));
            holds = there.is_finite() && dot(&miss, &miss) < MISS * MISS;
        }
    }
    Ok(holds)
}

/// The part of `position` that lies in directions of no curvature. Each coordinate is measured in
/// units of itself, so that the parameters' own units do not matter.
fn without_curvature(mut information: DMatrix<f64>, position: &[f64]) -> Vec<f64> {
    for (j, mut column) in information.column_iter_mut().enumerate() {
        column.iter_mut().zip(position).for_each(|(x, down)| *x *= down * position[j]);
        column[j] += NOTHING;
    }
    let shares = Whitening::new(information).solve(&vec![NOTHING; position.len()]);
    shares.iter().zip(position).map(|(share, x)| share * x).collect()
}

fn stalled(density: &mut Density, point: &Point, whitening: &Whitening) -> Result<Shape, Halt> {
    let direction = whitening.solve(&point.gradient);
    let by = 1e-4 / dot(&point.gradient, &direction).sqrt();
    let ahead = moved(density, point, by, &direction)?;
    if ahead.log_density == f64::NEG_INFINITY && by.is_finite() {
        return Ok(Shape::Wall(ahead.position));
    }
    let steepness = |i: usize| (point.gradient[i] * whitening.scales()[i]).abs();
    let all = 0..point.position.len();
    let steepest = all.clone().map(steepness).fold(0.0, f64::max);
    Ok(Shape::Stalled(all.filter(|&i| steepness(i) >= 0.3 * steepest).collect()))
}
