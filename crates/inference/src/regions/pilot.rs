//! A pilot chain: the warmup of one chain of NUTS from one peak, whose draws are not kept.

use std::sync::atomic::AtomicBool;

use super::Wall;
use super::chart::{Chart, Shape};
use crate::centring::Centring;
use crate::chain::Chain;
use crate::chains::Chains;
use crate::constants::{
    LARGEST_FULL_SEARCH, OVERLAP, PILOT_ALLOWANCE, PILOT_DEPTH, PILOT_PATIENCE,
};
use crate::counts::ChainReport;
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::metric::Metric;
use crate::sampler::Sampler;
use crate::search::{Peak, Place};
use crate::settings::{MetricChoice, Settings};
use crate::sink::Discard;
use crate::vector::{add_scaled, mean};
use crate::warmup::{Schedule, Warmup, Window, estimate_metric, moments};

/// From how many of a pilot's draws a jump is tried.
const TRIAL_JUMPS: usize = 15;

pub(super) struct Pilot {
    /// Its number keys its random streams.
    pub report: ChainReport,
    pub walls: Vec<Wall>,
    /// Where it is: at first its peak, and then the mean and standard deviations of its recent draws.
    pub place: Place,
    /// The mode at which it started, until it has been sent back there.
    home: Option<Place>,
    /// Its state, in its own coordinates.
    point: Point,
    pub warmup: Option<Warmup>,
    evaluations: u64,
    /// Whether its warmup has ended, or its allowance is spent.
    pub is_finished: bool,
    /// What its draws say, as of the last round that it completed.
    pub fit: Option<Fit>,
    /// The last positions of the pilots that were merged into this one.
    pub merged: Vec<Vec<f64>>,
    /// The first wave of starts that led here.
    pub wave: usize,
    /// Whether the caller starts a chain here.
    pub is_given: bool,
}

pub(super) struct Fit {
    /// Recent draws, in the target's coordinates.
    pub draws: Vec<Point>,
    pub centring: Option<Centring>,
    pub shape: Shape,
    /// The ELBO of that shape, up to a constant. It only orders the pilots.
    pub elbo: f64,
    /// The transitions behind it.
    pub transitions: usize,
    pub is_climbing: bool,
}

impl Pilot {
    pub fn new(number: usize, peak: &Peak) -> Self {
        Pilot {
            report: ChainReport { chain: number, ..ChainReport::default() },
            place: peak.best.place.clone(),
            home: peak.best.place.is_mode.then(|| peak.best.place.clone()),
            point: peak.best.place.point.clone(),
            walls: Vec::new(),
            warmup: None,
            evaluations: 0,
            is_finished: false,
            fit: None,
            merged: Vec::new(),
            wave: peak.wave,
            is_given: peak.is_given,
        }
    }

    pub fn wall_toward(&self, other: &Pilot) -> Option<&Wall> {
        self.walls.iter().find(|wall| wall.neighbour == other.report.chain)
    }

    /// Whether two pilots are in one region: they cross the wall between them freely, or no valley lies
    /// between their means. For that, pilots from modes must also overlap. Others may be far apart on one ridge.
    pub fn meets(&self, density: &mut Density, other: &Pilot) -> Result<bool, Halt> {
        let walls = self.wall_toward(other).zip(other.wall_toward(self));
        let (own, other) = (&self.place, &other.place);
        let is_near = |i: usize| {
            let apart = (own.point.position[i] - other.point.position[i]).abs();
            apart <= OVERLAP * (own.scales[i] + other.scales[i])
        };
        let is_open = walls.is_some_and(|(forth, back)| forth.is_needless(back));
        let may_join = (0..own.scales.len()).all(is_near) || !(own.is_mode || other.is_mode);
        Ok((is_open && !own.contrasts_with(other))
            || (may_join && !own.is_apart_from(density, other)?))
    }

    /// Starts again at its mode within closer walls, once, and tells whether it did. A pilot that meets
    /// another across a wall may only have strayed into the other's tail, and left its own mass behind.
    pub fn go_home(&mut self) -> bool {
        let Some(home) = self.home.take() else { return false };
        self.walls.iter_mut().for_each(|wall| wall.close_in_on(&home.point.position));
        self.report = ChainReport { chain: self.report.chain, ..ChainReport::default() };
        (self.point, self.place) = (home.point.clone(), home);
        (self.warmup, self.is_finished) = (None, false);
        true
    }

    /// Runs a round on a borrowed target, or at first as many rounds as it takes to say anything.
    pub fn advance(&mut self, host: &mut Density, settings: &Settings) -> Result<(), Halt> {
        let max_depth = settings.max_depth.min(PILOT_DEPTH);
        let own = if settings.sampler == Sampler::Nuts { settings } else { &Settings::default() };
        let (seed, centring) = (settings.seed, settings.centring);
        let settings =
            &Settings { chains: 1, threads: 1, max_depth, seed, centring, ..own.clone() };
        let before = host.evaluations;
        let allowance = PILOT_ALLOWANCE.saturating_sub(self.evaluations);
        let has_ended = host.lend(allowance, |density| {
            let (sink, failed) = (&mut Discard, &AtomicBool::new(false));
            let mut chain = Chain::new(self.report.chain, settings, density.reborrow(), sink);
            chain.walls = std::mem::take(&mut self.walls);
            let mut chains = Chains::alone(chain, failed);
            let outcome = self.run(&mut chains);
            let Chain { density: used, point, report, walls, .. } = chains.all.swap_remove(0);
            self.walls = walls;
            (self.point, self.report, density.evaluations) = (point, report, used.evaluations);
            outcome
        })?;
        self.is_finished = has_ended != Some(false);
        self.evaluations += host.evaluations - before;
        Ok(())
    }

    /// Tells whether warmup has ended.
    fn run(&mut self, chains: &mut Chains) -> Result<bool, Halt> {
        let dimension = chains.dimension();
        let warmup = match &mut self.warmup {
            Some(warmup) => {
                let chain = &mut chains.all[0];
                chain.density.set_centring(warmup.centring.as_ref());
                (chain.point, chain.report) = (self.point.clone(), self.report.clone());
                warmup
            }
            none => {
                let schedule = Schedule::of_pilot(dimension);
                let warmup = Warmup::new(chains, vec![self.point.clone()], schedule);
                none.insert(warmup.map_err(|stop| stop.1)?)
            }
        };
        loop {
            let has_ended = warmup.round(chains).map_err(|stop| stop.1)?;
            if has_ended || warmup.schedule.done() >= PILOT_PATIENCE {
                let density = &mut chains.all[0].density;
                let fit = Fit::new(density, warmup, has_ended);
                let (mean, squares) = moments(fit.draws.iter().map(|draw| &draw.position));
                let count = fit.draws.len() as f64;
                let scales = squares.iter().map(|sum| (sum / count).sqrt()).collect();
                (self.place, self.fit) = (
                    Place { point: density.point_at(mean)?, scales, is_mode: self.place.is_mode },
                    Some(fit),
                );
                return Ok(has_ended);
            }
        }
    }
}

impl Fit {
    fn new(density: &mut Density, warmup: &Warmup, has_ended: bool) -> Self {
        let (adapter, operations) = (&warmup.adapters[0], density.target.operations());
        let window = adapter.history.window(density);
        let draws: Vec<Point> = adapter.history.draws().cloned().collect();

        // Jumps suffer from every direction that is off, and not only from the worst.
        let is_dense = has_ended && density.target.dimension() <= LARGEST_FULL_SEARCH;
        let choice = if is_dense { MetricChoice::Dense } else { MetricChoice::Auto };
        let metric =
            estimate_metric(choice, std::slice::from_ref(&window), &adapter.metric, operations);
        let elbo = mean(&window.log_densities()) + metric.inverse_factor().1;
        let shape = Shape { centre: centre(&window, &metric), metric };
        Fit {
            draws,
            centring: warmup.centring.clone(),
            elbo,
            shape,
            transitions: warmup.schedule.done(),
            is_climbing: adapter.is_climbing,
        }
    }

    pub fn chart(&self) -> Chart<'_> {
        Chart::new(self.centring.as_ref(), &self.shape)
    }

    /// The log Metropolis ratios of jumps from some of these draws to another region, in ascending order.
    pub fn jump_ratios(&self, density: &mut Density, to: &Fit) -> Result<Vec<f64>, Halt> {
        let (own, other, mut ratios) = (self.chart(), to.chart(), Vec::new());
        for draw in self.draws.iter().rev().step_by(self.draws.len().div_ceil(TRIAL_JUMPS)) {
            let whitened = own.whiten(density, &draw.position);
            let (position, log_jacobian) = other.declare(density, &whitened.position);
            let gain = density.point_at(position)?.log_density - draw.log_density;
            ratios.push((gain + log_jacobian - whitened.log_jacobian).max(f64::NEG_INFINITY));
        }
        ratios.sort_by(f64::total_cmp);
        Ok(ratios)
    }
}

/// The mean of the draws, corrected by their mean gradient, which makes it exact for a normal.
fn centre(window: &Window, metric: &Metric) -> Vec<f64> {
    let mut centre = moments(window.points.iter().map(|point| &point.position)).0;
    let gradient = moments(window.points.iter().map(|point| &point.gradient)).0;
    let [mut force, mut step, mut scratch, origin] = [(); 4].map(|()| vec![0.0; centre.len()]);
    metric.whiten(&gradient, &mut force, &mut scratch);
    metric.drift(&origin, 1.0, &force, &mut step, &mut scratch);
    add_scaled(&mut centre, 1.0, &step);
    centre
}
