//! Hamiltonian Monte Carlo with trajectories of a fixed number of steps, whose end is accepted or not.

use std::mem::swap;

use rand::RngExt;

use super::leapfrog::{Leapfrog, Phase};
use super::{DIVERGENCE, Kernel, Trail, Transition, acceptance};
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::{Metric, Stream};

/// Each trajectory's step size is uniform within this share of the kernel's. With one fixed length,
/// a trajectory might go right round its orbit every time.
const JITTER: f64 = 0.3;

/// A reversible integrator that keeps volume, and the state that it moves.
pub(super) trait Flow {
    /// Starts at `point` with a fresh momentum, and returns the energy.
    fn launch(
        &mut self,
        density: &mut Density,
        metric: &Metric,
        point: &Point,
        rng: &mut Stream,
    ) -> Result<f64, Halt>;

    /// Takes a step, and returns the energy, which is infinite at a rejected point and never NaN.
    /// There is none if the step's equations have no reversible solution.
    fn step(
        &mut self,
        density: &mut Density,
        metric: &Metric,
        step_size: f64,
    ) -> Result<Option<f64>, Halt>;

    /// Where the last step ended.
    fn point(&self) -> &Point;

    /// Where it began.
    fn previous(&self) -> &Point;
}

pub(super) fn transition(
    flow: &mut impl Flow,
    density: &mut Density,
    Kernel { metric, step_size, steps, .. }: Kernel,
    point: &mut Point,
    rng: &mut Stream,
    trail: &mut Trail,
) -> Result<Transition, Halt> {
    let step_size = step_size * (1.0 + JITTER * rng.random_range(-1.0..1.0));
    let start_energy = flow.launch(density, metric, point, rng)?;
    let mut outcome = Transition::default();
    let statistics = &mut outcome.statistics;
    let (mut energy, mut sound_steps) = (start_energy, 0);
    while sound_steps < steps && !statistics.divergent && !outcome.unsolved {
        statistics.n_leapfrog += 1;
        match flow.step(density, metric, step_size)? {
            None => outcome.unsolved = true,
            Some(next) if next - start_energy > DIVERGENCE => {
                statistics.divergent = true;
                trail.diverge(true);
                trail.visit(true, flow.point());
            }
            Some(next) => {
                (energy, sound_steps) = (next, sound_steps + 1);
                trail.visit(true, flow.point());
            }
        }
    }
    let sound_acceptance = acceptance(energy - start_energy);
    statistics.accept_stat = if sound_steps == steps { sound_acceptance } else { 0.0 };
    if rng.random::<f64>() < statistics.accept_stat {
        point.copy_from(flow.point());
    } else {
        energy = start_energy;
        trail.refuse();
    }
    (statistics.log_density, statistics.step_size, statistics.energy) =
        (point.log_density, step_size, energy);
    // Shorter steps would meet a wall just as often, so the sound steps before one count for tuning.
    outcome.plain_acceptance = if statistics.divergent {
        sound_acceptance * f64::from(sound_steps) / f64::from(sound_steps + 1)
    } else {
        statistics.accept_stat
    };
    Ok(outcome)
}

/// The size of the energy error of one step from `point`, with a fresh momentum.
pub(super) fn probe(
    flow: &mut impl Flow,
    density: &mut Density,
    metric: &Metric,
    step_size: f64,
    point: &Point,
    rng: &mut Stream,
) -> Result<f64, Halt> {
    let start_energy = flow.launch(density, metric, point, rng)?;
    let energy = flow.step(density, metric, step_size)?;
    Ok(energy.map_or(f64::INFINITY, |energy| (energy - start_energy).abs()))
}

/// The leapfrog integrator under a metric that is the same everywhere.
pub(crate) struct Euclidean {
    here: Phase,
    before: Phase,
    scratch: Vec<f64>,
}

impl Euclidean {
    pub fn new(dimension: usize) -> Self {
        let phase = Phase::new(dimension);
        Euclidean { here: phase.clone(), before: phase, scratch: vec![0.0; dimension] }
    }
}

impl Flow for Euclidean {
    fn launch(
        &mut self,
        density: &mut Density,
        metric: &Metric,
        point: &Point,
        rng: &mut Stream,
    ) -> Result<f64, Halt> {
        let mut leapfrog = Leapfrog { density, metric, scratch: &mut self.scratch, steps: 0 };
        leapfrog.launch(point, &mut self.here, rng);
        Ok(self.here.energy)
    }

    fn step(
        &mut self,
        density: &mut Density,
        metric: &Metric,
        step_size: f64,
    ) -> Result<Option<f64>, Halt> {
        swap(&mut self.here, &mut self.before);
        let mut leapfrog = Leapfrog { density, metric, scratch: &mut self.scratch, steps: 0 };
        leapfrog.step(&self.before, step_size, &mut self.here)?;
        Ok(Some(self.here.energy))
    }

    fn point(&self) -> &Point {
        &self.here.point
    }

    fn previous(&self) -> &Point {
        &self.before.point
    }
}
