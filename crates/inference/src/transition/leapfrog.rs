//! The leapfrog integrator, with whitened momenta.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::density::{Density, Point};
use crate::error::Halt;
use crate::metric::Metric;
use crate::random::Stream;
use crate::vector::{add_scaled, dot, vectorised};

/// A point of phase space.
#[derive(Clone)]
pub(super) struct Phase {
    pub point: Point,
    /// Whitened, so that the kinetic energy is half its square.
    pub momentum: Vec<f64>,
    /// The whitened gradient.
    force: Vec<f64>,
    /// The Hamiltonian: infinite at a rejected point, and never NaN.
    pub energy: f64,
}

impl Phase {
    pub fn new(dimension: usize) -> Self {
        let zeros = vec![0.0; dimension];
        Phase { point: Point::new(dimension), momentum: zeros.clone(), force: zeros, energy: 0.0 }
    }

    pub fn copy_from(&mut self, other: &Phase) {
        self.point.copy_from(&other.point);
        self.momentum.copy_from_slice(&other.momentum);
        self.force.copy_from_slice(&other.force);
        self.energy = other.energy;
    }
}

/// A Hamiltonian system, for the length of one trajectory.
pub(super) struct Leapfrog<'s, 'a> {
    density: &'s mut Density<'a>,
    metric: &'s Metric,
    scratch: &'s mut [f64],
    /// The steps taken so far.
    pub steps: u64,
}

impl<'s, 'a> Leapfrog<'s, 'a> {
    pub fn new(density: &'s mut Density<'a>, metric: &'s Metric, scratch: &'s mut [f64]) -> Self {
        Leapfrog { density, metric, scratch, steps: 0 }
    }

    /// Places `phase` at `point`, with a fresh momentum.
    pub fn launch(&mut self, point: &Point, phase: &mut Phase, rng: &mut Stream) {
        phase.point.copy_from(point);
        phase.momentum.fill_with(|| rng.sample(StandardNormal));
        kick(self.metric, 0.0, phase, self.scratch);
    }

    /// One step, backwards in time if `step` is negative.
    pub fn step(&mut self, from: &Phase, step: f64, to: &mut Phase) -> Result<(), Halt> {
        kick_and_drift(self.metric, from, step, to, self.scratch);
        self.density.evaluate(&mut to.point)?;
        kick(self.metric, 0.5 * step, to, self.scratch);
        self.steps += 1;
        Ok(())
    }
}

vectorised! {
    fn kick_and_drift(metric: &Metric, from: &Phase, step: f64, to: &mut Phase, scratch: &mut [f64]) {
        for ((to, from), force) in to.momentum.iter_mut().zip(&from.momentum).zip(&from.force) {
            *to = from + 0.5 * step * force;
        }
        metric.drift(&from.point.position, step, &to.momentum, &mut to.point.position, scratch);
    }
}

vectorised! {
    /// Brings the force and the energy up to date with the point, and lets the force act for `time`.
    fn kick(metric: &Metric, time: f64, phase: &mut Phase, scratch: &mut [f64]) {
        metric.whiten(&phase.point.gradient, &mut phase.force, scratch);
        add_scaled(&mut phase.momentum, time, &phase.force);
        let energy = 0.5 * dot(&phase.momentum, &phase.momentum) - phase.point.log_density;
        phase.energy = if energy.is_nan() { f64::INFINITY } else { energy };
    }
}
