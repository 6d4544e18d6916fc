//! The mode of a target, with the covariance of its Laplace approximation, or why there is none.
//!
//! L-BFGS runs in rounds, each in coordinates that the last Hessian whitens, so that neither the
//! parameters' units nor their correlations slow it.

mod curvature;
mod diagnosis;

use std::sync::atomic::AtomicBool;

use crate::chains::Chains;
use crate::climb::{ARRIVED, Climb};
use crate::constants::PILOTS;
use crate::density::{Density, Point};
use crate::error::{Error, Halt, Stopped};
use crate::search::Search;
use crate::settings::Settings;
use crate::sink::Discard;
use crate::target::Target;
use curvature::{Information, Whitening, information};

/// With more dimensions than this no Hessian is computed, so a mode is not confirmed.
pub const MOST_DIMENSIONS: usize = 2000;
/// With more than this, only the best start's climb goes on with Hessians.
const FEW_DIMENSIONS: usize = 100;
const MOST_ROUNDS: usize = 40;

/// Where the climbs ended.
#[derive(Clone, Debug)]
pub struct Summit {
    /// The highest point that was reached.
    pub position: Vec<f64>,
    /// The log density there.
    pub log_density: f64,
    /// What kind of point it is.
    pub shape: Shape,
    /// The log density of each lower mode that another start led to, highest first.
    pub lower_modes: Vec<f64>,
    /// Evaluations of the log density. A Hessian counts as one for each dimension.
    pub gradients: u64,
}

/// What the density is like around a [`Summit`].
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A mode. The inverse of the negative Hessian is the sum of these vectors' outer products.
    Peak(Vec<Vec<f64>>),
    /// The climb has levelled off, but there is no Hessian to tell more: it is not finite, or there are
    /// more than [`MOST_DIMENSIONS`].
    Level,
    /// The density rises towards a limit along this direction. Subtracting it goes back to the start
    /// of the rise.
    Asymptote(Vec<f64>),
    /// The density is flat along some direction, in which these coordinates move.
    Ridge(Vec<usize>),
    /// The density still rises, but the target rejects this point just ahead.
    Wall(Vec<f64>),
    /// The density still rises, most of all in these coordinates, but the climb gets no further.
    Stalled(Vec<usize>),
}

/// Where to climb from, as the search for modes found.
#[derive(Clone, Debug, Default)]
pub struct Starts {
    /// A point of each distinct mode, and the point of greatest mass.
    pub positions: Vec<Vec<f64>>,
    /// From how many random starts the search climbed.
    pub searched: usize,
    /// Its evaluations of the log density.
    pub gradients: u64,
}

/// Runs the search that comes before sampling. Of the settings it reads `seed`, `starts` and `init`.
///
/// # Errors
/// As for [`sample`](crate::sample), except that it gives `None` when `cancel` is raised.
pub fn search(
    target: &mut impl Target,
    settings: &Settings,
    cancel: &AtomicBool,
) -> Result<Option<Starts>, Error> {
    let (settings, failed) = (Settings { chains: 1, ..settings.clone() }, AtomicBool::new(false));
    let (targets, sinks) = (std::slice::from_mut(target), &mut [Discard]);
    let mut chains = Chains::new(&settings, targets, sinks, cancel, &failed)?;
    let Search { peaks, report, .. } = match Search::run(&mut chains) {
        Ok(search) => search,
        Err((chain, halt)) => return halt.into_error(chain).map_or(Ok(None), Err),
    };
    // The other peaks lie in funnels, where a climb would only run down the neck.
    let modes =
        peaks.into_iter().enumerate().filter(|(rank, peak)| *rank == 0 || peak.best.place.is_mode);
    let mut modes: Vec<Point> = modes.map(|(_, peak)| peak.best.place.point).collect();
    modes.sort_by(|a, b| b.log_density.total_cmp(&a.log_density));
    let positions = modes.into_iter().take(PILOTS[0]).map(|mode| mode.position);
    Ok(Some(Starts {
        positions: positions.chain(report.runaway).collect(),
        searched: report.starts,
        gradients: chains.all[0].density.evaluations,
    }))
}

/// Climbs from each start, and examines the highest end. The target must have a Hessian.
///
/// # Errors
/// If `cancel` is raised or the target fails.
///
/// # Panics
/// Unless there is a start, and each has the target's dimension.
pub fn find(
    target: &mut dyn Target,
    starts: &[Vec<f64>],
    cancel: &AtomicBool,
) -> Result<Summit, Stopped> {
    let dimension = target.dimension();
    let (density, mut ends) = (&mut Density::new(target, cancel), Vec::new());
    for start in starts {
        let mut point = Point::new(dimension);
        point.position.copy_from_slice(start);
        density.evaluate(&mut point)?;
        let is_level = if dimension > FEW_DIMENSIONS {
            by_secants(density, &mut point)?
        } else {
            by_hessians(density, &mut point).map(|_| true)?
        };
        ends.push((point, is_level));
    }
    ends.sort_by(|a, b| b.0.log_density.total_cmp(&a.0.log_density));
    let (mut best, is_level) = ends.remove(0);
    let shape = if dimension > MOST_DIMENSIONS {
        if is_level { Shape::Level } else { Shape::Stalled(Vec::new()) }
    } else {
        let known =
            if dimension > FEW_DIMENSIONS { by_hessians(density, &mut best)? } else { None };
        diagnosis::shape(density, &best, known)?
    };
    let mut lower_modes: Vec<f64> = Vec::new();
    for (end, is_level) in ends {
        let above = lower_modes.last().unwrap_or(&best.log_density);
        if is_level
            && end.log_density < above - 0.01
            && dimension <= MOST_DIMENSIONS
            && matches!(diagnosis::shape(density, &end, None)?, Shape::Peak(_))
        {
            lower_modes.push(end.log_density);
        }
    }
    let Point { position, log_density, .. } = best;
    Ok(Summit { position, log_density, shape, lower_modes, gradients: density.evaluations })
}

/// Rescales each round by the last one's steps, and says whether the climb levelled off.
fn by_secants(density: &mut Density, point: &mut Point) -> Result<bool, Halt> {
    let mut scales = vec![1.0; point.position.len()];
    for round in 0..2 * MOST_ROUNDS {
        let before = point.log_density;
        scales = climb(density, point, &Whitening::diagonal(scales), 50 + 5 * round)?;
        if point.log_density - before <= 1e-9 {
            return Ok(point.gradient.iter().zip(&scales).all(|(g, s)| (g * s).abs() < 0.01));
        }
    }
    Ok(false)
}

/// Returns the information where the climb ended, if it took that there.
fn by_hessians(density: &mut Density, point: &mut Point) -> Result<Option<Information>, Halt> {
    let dimension = point.position.len();
    // Far from the mode a Hessian is a poor guide, and soon out of date.
    climb(density, point, &Whitening::diagonal(vec![1.0; dimension]), 30)?;
    let mut last = (f64::NEG_INFINITY, f64::INFINITY);
    for _ in 0..if dimension > FEW_DIMENSIONS { MOST_ROUNDS / 4 } else { MOST_ROUNDS } {
        let information = information(density, point)?;
        let whitening = Whitening::for_climbing(information.0.clone(), point);
        let (height, distance) = (point.log_density, whitening.distance(&point.gradient).powi(2));
        let is_stuck = height - last.0 <= 1e-12 * (1.0 + height.abs()) && distance > 0.5 * last.1;
        if is_stuck || distance < ARRIVED {
            return Ok(Some(information));
        }
        last = (height, distance);
        climb(density, point, &whitening, 30 + dimension.min(FEW_DIMENSIONS))?;
    }
    Ok(None)
}

/// One round of L-BFGS. Returns each coordinate's scale as its steps showed it.
fn climb(
    density: &mut Density,
    point: &mut Point,
    whitening: &Whitening,
    steps: usize,
) -> Result<Vec<f64>, Halt> {
    let solve = |vector: &[f64]| whitening.solve(vector);
    let (mut climb, mut squares) =
        (Climb::to_the_mode(point.position.len()), vec![[0.0; 2]; point.position.len()]);
    for _ in 0..steps {
        let Some(next) = climb.step(density, point, &solve)? else { break };
        for (i, [moved, turned]) in squares.iter_mut().enumerate() {
            *moved += (next.position[i] - point.position[i]).powi(2);
            *turned += (next.gradient[i] - point.gradient[i]).powi(2);
        }
        *point = next;
    }
    let scale = |([moved, turned], &old): ([f64; 2], &f64)| {
        Some((moved / turned).powf(0.25)).filter(|scale| scale.is_normal()).unwrap_or(old)
    };
    Ok(squares.into_iter().zip(whitening.scales()).map(scale).collect())
}
