//! Hamiltonian Monte Carlo with trajectories of a fixed number of steps, whose end is accepted or not.

use std::mem::swap;

use rand::RngExt;

use super::leapfrog::{Leapfrog, Phase};
use super::{Context, DIVERGENCE, Kernel, Transition, Tuning, acceptance};
use crate::density::Point;
use crate::error::Halt;

/// Each trajectory's step size is uniform within this share of the kernel's. With one fixed length,
/// a trajectory might go right round its orbit every time.
const JITTER: f64 = 0.3;

/// A reversible integrator that keeps volume, and the state that it moves.
pub(super) trait Flow: Send {
    /// Starts at the point with a fresh momentum, and returns the energy.
    fn launch(&mut self, context: &mut Context) -> Result<f64, Halt>;

    /// Takes a step, and returns the energy, which is infinite at a rejected point and never NaN.
    /// There is none if the step's equations have no reversible solution.
    fn step(&mut self, context: &mut Context, step_size: f64) -> Result<Option<f64>, Halt>;

    /// Where the last step ended.
    fn point(&self) -> &Point;

    /// Where it began.
    fn previous(&self) -> &Point;
}

impl<F: Flow> Kernel for F {
    fn transition(&mut self, mut context: Context) -> Result<Transition, Halt> {
        let Tuning { step_size, steps, .. } = context.tuning;
        let step_size = step_size * (1.0 + JITTER * context.rng.random_range(-1.0..1.0));
        let start_energy = self.launch(&mut context)?;
        let mut outcome = Transition::default();
        let statistics = &mut outcome.statistics;
        let (mut energy, mut sound_steps) = (start_energy, 0);
        while sound_steps < steps && !statistics.divergent && !outcome.unsolved {
            statistics.n_leapfrog += 1;
            match self.step(&mut context, step_size)? {
                None => outcome.unsolved = true,
                Some(next) if next - start_energy > DIVERGENCE => {
                    statistics.divergent = true;
                    context.trail.diverge(true);
                    context.trail.visit(true, self.point());
                }
                Some(next) => {
                    (energy, sound_steps) = (next, sound_steps + 1);
                    context.trail.visit(true, self.point());
                }
            }
        }
        let Context { point, rng, trail, .. } = context;
        let sound_acceptance = acceptance(energy - start_energy);
        statistics.accept_stat = if sound_steps == steps { sound_acceptance } else { 0.0 };
        if rng.random::<f64>() < statistics.accept_stat {
            point.copy_from(self.point());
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

    fn probe(&mut self, mut context: Context) -> Result<f64, Halt> {
        let (start_energy, step_size) = (self.launch(&mut context)?, context.tuning.step_size);
        let energy = self.step(&mut context, step_size)?;
        Ok(energy.map_or(f64::INFINITY, |energy| (energy - start_energy).abs()))
    }

    fn last_sound_point(&self) -> &Point {
        self.previous()
    }
}

/// The leapfrog integrator under a metric that is the same everywhere.
pub(super) struct Euclidean {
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
    fn launch(&mut self, context: &mut Context) -> Result<f64, Halt> {
        let mut leapfrog = Leapfrog::new(context.density, context.tuning.metric, &mut self.scratch);
        leapfrog.launch(context.point, &mut self.here, context.rng);
        Ok(self.here.energy)
    }

    fn step(&mut self, context: &mut Context, step_size: f64) -> Result<Option<f64>, Halt> {
        swap(&mut self.here, &mut self.before);
        let mut leapfrog = Leapfrog::new(context.density, context.tuning.metric, &mut self.scratch);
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
