//! Random-walk Metropolis, with a normal proposal that has the metric's shape.

use std::mem::swap;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Kernel, Trail, Transition, acceptance};
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::{Metric, Statistics, Stream};

pub(crate) struct Metropolis {
    proposal: Point,
    noise: Vec<f64>,
    scratch: Vec<f64>,
}

impl Metropolis {
    pub fn new(dimension: usize) -> Self {
        let zeros = vec![0.0; dimension];
        Metropolis { proposal: Point::new(dimension), noise: zeros.clone(), scratch: zeros }
    }

    pub fn transition(
        &mut self,
        density: &mut Density,
        Kernel { metric, step_size, .. }: Kernel,
        point: &mut Point,
        rng: &mut Stream,
        trail: &mut Trail,
    ) -> Result<Transition, Halt> {
        self.noise.fill_with(|| rng.sample(StandardNormal));
        let accept_stat = acceptance(self.propose(density, metric, step_size, point)?);
        trail.visit(true, &self.proposal);
        if rng.random::<f64>() < accept_stat {
            swap(point, &mut self.proposal);
        } else {
            trail.refuse();
        }
        let statistics = Statistics {
            log_density: point.log_density,
            accept_stat,
            step_size,
            energy: -point.log_density,
            ..Statistics::default()
        };
        Ok(Transition { statistics, plain_acceptance: accept_stat, ..Transition::default() })
    }

    /// The mean loss of two opposite proposals, in which any slope cancels and the curvature is left.
    /// It is scaled by its value at the best step for a normal target, 2.38² / 2.
    pub fn probe(
        &mut self,
        density: &mut Density,
        metric: &Metric,
        step_size: f64,
        point: &Point,
        rng: &mut Stream,
    ) -> Result<f64, Halt> {
        self.noise.fill_with(|| rng.sample(StandardNormal));
        let forth = self.propose(density, metric, step_size, point)?;
        let back = self.propose(density, metric, -step_size, point)?;
        // Beside a wall, one of the two is rejected however short the step.
        let loss = if forth.max(back).is_finite() { forth.midpoint(back) } else { forth.min(back) };
        Ok(loss.abs() / 2.83)
    }

    /// Moves along the noise, and returns the log density that is lost.
    fn propose(
        &mut self,
        density: &mut Density,
        metric: &Metric,
        step_size: f64,
        from: &Point,
    ) -> Result<f64, Halt> {
        let Metropolis { proposal, noise, scratch } = self;
        metric.drift(&from.position, step_size, noise, &mut proposal.position, scratch);
        density.evaluate(proposal)?;
        Ok(from.log_density - proposal.log_density)
    }
}
