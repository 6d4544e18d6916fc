//! Finding and tuning the step size.

use crate::chain::Chain;
use crate::constants::{FEW_IRREVERSIBLE, LOG_STEP_RANGE};
use crate::error::Halt;
use crate::metric::Metric;
use crate::random::Purpose;
use crate::vector::mean;

/// Robbins and Monro's stochastic approximation, on the log step size.
#[derive(Clone, Copy, Debug)]
pub(super) struct StepSize {
    log: f64,
    /// How many transitions the estimate is worth.
    evidence: f64,
}

impl StepSize {
    pub fn new(step_size: f64) -> Self {
        StepSize { log: step_size.ln(), evidence: 0.0 }
    }

    pub fn get(self) -> f64 {
        self.log.exp()
    }

    /// The step size for kept draws, if this share of trajectories ended at an irreversible step. That
    /// share goes about as the step's cube.
    pub fn shortened(self, irreversible: f64) -> f64 {
        self.get() * (FEW_IRREVERSIBLE / irreversible).cbrt().clamp(0.5, 1.0)
    }

    pub fn update(&mut self, acceptance: f64, target: f64) {
        // Near the target, the rejection rate goes as the square of the step size. The inverse of
        // that slope is the gain under which the estimate converges fastest.
        let gain = (0.5 / (1.0 - target)).max(1.5) / (self.evidence + 2.0);
        let change = (gain * (acceptance - target)).max(-2.0);
        self.log = (self.log + change).clamp(LOG_STEP_RANGE.0, LOG_STEP_RANGE.1);
        self.evidence += 1.0;
    }

    /// The mean of several chains' estimates, ready to follow a metric that has changed a little.
    pub fn pooled(estimates: impl Iterator<Item = StepSize>) -> Self {
        StepSize {
            log: mean(&estimates.map(|estimate| estimate.log).collect::<Vec<_>>()),
            evidence: 2.0,
        }
    }

    /// Starts afresh if single steps show the estimate to be far off, as after a great change of metric.
    pub fn search(&mut self, chain: &mut Chain, metric: &Metric) -> Result<(), Halt> {
        let mut rng = chain.stream(Purpose::Adaptation);
        let mut error = |log: f64| chain.probe(metric, log.exp(), &mut rng);
        let mut log = self.log;
        // The error of one step goes as its cube, so a doubling seldom jumps this band.
        while log < LOG_STEP_RANGE.1 && error(log)? < 0.02 && error(log + 2f64.ln())? < 0.5 {
            log += 2f64.ln();
        }
        while log > LOG_STEP_RANGE.0 && error(log)? > 2.0 {
            log -= 2f64.ln();
        }
        if log != self.log {
            *self = StepSize { log, evidence: 0.0 };
        }
        Ok(())
    }
}
