//! Random-walk Metropolis, with a normal proposal that has the metric's shape.

use std::mem::swap;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Context, Kernel, Transition, Tuning, acceptance};
use crate::density::Point;
use crate::error::Halt;
use crate::sink::Statistics;

pub(super) struct Metropolis {
    proposal: Point,
    noise: Vec<f64>,
    scratch: Vec<f64>,
}

impl Metropolis {
    pub fn new(dimension: usize) -> Self {
        let zeros = vec![0.0; dimension];
        Metropolis { proposal: Point::new(dimension), noise: zeros.clone(), scratch: zeros }
    }

    /// Moves along the noise, or against it if `sign` is negative, and returns the log density lost.
    fn propose(&mut self, context: &mut Context, sign: f64) -> Result<f64, Halt> {
        let Metropolis { proposal, noise, scratch } = self;
        let (Tuning { metric, step_size, .. }, from) = (context.tuning, &context.point);
        metric.drift(&from.position, sign * step_size, noise, &mut proposal.position, scratch);
        context.density.evaluate(proposal)?;
        Ok(from.log_density - proposal.log_density)
    }
}

impl Kernel for Metropolis {
    fn transition(&mut self, mut context: Context) -> Result<Transition, Halt> {
        self.noise.fill_with(|| context.rng.sample(StandardNormal));
        let accept_stat = acceptance(self.propose(&mut context, 1.0)?);
        let Context { tuning: Tuning { step_size, .. }, point, rng, trail, .. } = context;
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
    fn probe(&mut self, mut context: Context) -> Result<f64, Halt> {
        self.noise.fill_with(|| context.rng.sample(StandardNormal));
        let (forth, back) = (self.propose(&mut context, 1.0)?, self.propose(&mut context, -1.0)?);
        // Beside a wall, one of the two is rejected however short the step.
        let loss = if forth.max(back).is_finite() { forth.midpoint(back) } else { forth.min(back) };
        Ok(loss.abs() / 2.83)
    }

    fn last_sound_point(&self) -> &Point {
        unreachable!("a random walk has no trajectory to diverge")
    }
}
