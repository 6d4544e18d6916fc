//! The generalised leapfrog integrator, under a metric that depends on the position.
//!
//! Two of a step's three stages are implicit, and are solved by fixed-point iteration. An iteration
//! may fail, or find a solution from which the same iteration would not lead back. So each step is
//! also solved in reverse, and a trajectory is rejected unless every step passes both ways. That
//! test reads the same in both directions of time, which keeps the transition exact.

mod softabs;
mod survey;

use std::mem::swap;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::Context;
use super::hmc::Flow;
use crate::density::{Density, Point};
use crate::error::Halt;
use softabs::{Force, Matrix, SoftAbs, Vector};
pub(crate) use survey::Survey;

/// The change at which an iteration has converged, in the metric's own units.
const CONVERGED: f64 = 1e-6;
/// How near to its start a reversed step must end, in the same units.
const REVERSED: f64 = 1e-3;
const MOST_ITERATIONS: usize = 40;
/// An iteration that changes by this much is running away.
const RUNAWAY: f64 = 1e3;

pub(super) struct Riemannian {
    /// The linear map from whitened steps to the target's coordinates.
    factor: Matrix,
    point: Point,
    previous: Point,
    /// Whitened.
    momentum: Vector,
    /// There is none where the Hessian is not finite, and no step leads there or away.
    force: Option<Force>,
}

/// Where the implicit stages of a step lead.
struct Solution {
    /// The momentum half way.
    momentum: Vector,
    /// The whitened step.
    step: Vector,
    position: Vector,
    metric: SoftAbs,
}

enum Failure {
    /// Even the first guess, which is this position, has no Hessian.
    Blocked(Vector),
    Unsolved,
}

impl Riemannian {
    pub fn new(dimension: usize) -> Self {
        Riemannian {
            factor: Matrix::zeros(0, 0),
            point: Point::new(dimension),
            previous: Point::new(dimension),
            momentum: Vector::zeros(dimension),
            force: None,
        }
    }

    /// Solves `p' = p + ε/2 F(q, p')`, and then `q' = q + ε/2 (v(q, p') + v(q', p'))`.
    fn solve(
        &self,
        density: &mut Density,
        (point, force, momentum): (&Point, &Force, &Vector),
        step_size: f64,
    ) -> Result<Result<Solution, Failure>, Halt> {
        let half = 0.5 * step_size;
        let Some(momentum) = self.kick(force, momentum, half) else {
            return Ok(Err(Failure::Unsolved));
        };
        let origin = Vector::from_column_slice(&point.position);
        let first_half = half * force.metric.velocity(&momentum);
        let mut step = 2.0 * &first_half;
        for iteration in 0..MOST_ITERATIONS {
            let position = &origin + &self.factor * &step;
            let Some(metric) = SoftAbs::at(density, &self.factor, position.as_slice())? else {
                let is_first = iteration == 0;
                return Ok(Err(if is_first {
                    Failure::Blocked(position)
                } else {
                    Failure::Unsolved
                }));
            };
            let next = &first_half + half * metric.velocity(&momentum);
            match force.metric.step_length(&(&next - &step)) {
                ..CONVERGED => return Ok(Ok(Solution { momentum, step, position, metric })),
                ..RUNAWAY => step = next,
                _ => break,
            }
        }
        Ok(Err(Failure::Unsolved))
    }

    /// Solves `p' = p + time F(q, p')`.
    fn kick(&self, force: &Force, momentum: &Vector, time: f64) -> Option<Vector> {
        let mut guess = momentum + time * force.on(&self.factor, momentum);
        for _ in 0..MOST_ITERATIONS {
            let next = momentum + time * force.on(&self.factor, &guess);
            match force.metric.momentum_size(&(&next - &guess)) {
                ..CONVERGED => return Some(next),
                ..RUNAWAY => guess = next,
                _ => break,
            }
        }
        None
    }

    fn energy(&self) -> f64 {
        let kinetic = |force: &Force| force.metric.kinetic_energy(&self.momentum);
        self.force.as_ref().map_or(0.0, kinetic) - self.point.log_density
    }
}

impl Flow for Riemannian {
    fn launch(
        &mut self,
        Context { density, tuning, point, rng, .. }: &mut Context,
    ) -> Result<f64, Halt> {
        self.factor = tuning.metric.factor();
        self.point.copy_from(point);
        self.force = None;
        if let Some(metric) = SoftAbs::at(density, &self.factor, &point.position)? {
            let noise = Vector::from_fn(point.position.len(), |_, _| rng.sample(StandardNormal));
            self.momentum = metric.momentum(noise);
            self.force = Some(Force::at(density, &self.factor, point, metric)?);
        }
        Ok(self.energy())
    }

    fn step(
        &mut self,
        Context { density, .. }: &mut Context,
        step_size: f64,
    ) -> Result<Option<f64>, Halt> {
        let Some(force) = self.force.take() else { return Ok(None) };
        let solution = self.solve(density, (&self.point, &force, &self.momentum), step_size)?;
        let position = match &solution {
            Ok(Solution { position, .. }) | Err(Failure::Blocked(position)) => position,
            Err(Failure::Unsolved) => return Ok(None),
        };
        swap(&mut self.point, &mut self.previous);
        self.point.position.copy_from_slice(position.as_slice());
        density.evaluate(&mut self.point)?;
        if !self.point.is_finite() {
            return Ok(Some(f64::INFINITY));
        }
        let Ok(forth) = solution else { return Ok(None) };

        let arrival = Force::at(density, &self.factor, &self.point, forth.metric)?;
        self.momentum =
            &forth.momentum + 0.5 * step_size * arrival.on(&self.factor, &forth.momentum);
        let back = self.solve(density, (&self.point, &arrival, &self.momentum), -step_size)?;
        let reverses = back.is_ok_and(|back| {
            arrival.metric.momentum_size(&(back.momentum - forth.momentum)) < REVERSED
                && force.metric.step_length(&(back.step + forth.step)) < REVERSED
        });
        self.force = Some(arrival);
        Ok(reverses.then(|| self.energy()))
    }

    fn point(&self) -> &Point {
        &self.point
    }

    fn previous(&self) -> &Point {
        &self.previous
    }
}
