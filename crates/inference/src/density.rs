//! The target as a chain sees it: counted and interruptible.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::Target;
use crate::error::Halt;

/// A position with its log density and gradient.
#[derive(Clone, Debug)]
pub(crate) struct Point {
    pub position: Vec<f64>,
    pub gradient: Vec<f64>,
    pub log_density: f64,
}

impl Point {
    pub fn new(dimension: usize) -> Self {
        Point { position: vec![0.0; dimension], gradient: vec![0.0; dimension], log_density: 0.0 }
    }

    pub fn copy_from(&mut self, other: &Point) {
        self.position.copy_from_slice(&other.position);
        self.gradient.copy_from_slice(&other.gradient);
        self.log_density = other.log_density;
    }

    pub fn is_finite(&self) -> bool {
        self.log_density.is_finite() && self.gradient.iter().all(|g| g.is_finite())
    }
}

/// The flags that stop a chain: the caller's, and the one that a failing chain raises.
#[derive(Clone, Copy)]
pub(crate) struct Signals<'a> {
    pub cancelled: &'a AtomicBool,
    pub failed: &'a AtomicBool,
}

impl Signals<'_> {
    pub fn check(self) -> Result<(), Halt> {
        let raised = self.cancelled.load(Ordering::Relaxed) || self.failed.load(Ordering::Relaxed);
        if raised { Err(Halt::Cancelled) } else { Ok(()) }
    }
}

pub(crate) struct Density<'a> {
    pub target: &'a mut dyn Target,
    pub signals: Signals<'a>,
    pub evaluations: u64,
}

impl Density<'_> {
    /// Fills in the log density and gradient at the point's position.
    pub fn evaluate(&mut self, point: &mut Point) -> Result<(), Halt> {
        self.signals.check()?;
        self.evaluations += 1;
        let value = self.target.log_density(&point.position, &mut point.gradient)?;
        point.log_density = if value.is_finite() { value } else { f64::NEG_INFINITY };
        Ok(())
    }
}
