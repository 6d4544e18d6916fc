//! The target as a chain sees it: counted, interruptible, and in the sampler's coordinates.

use std::mem::swap;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::Halt;
use crate::{Centring, Element, Hierarchy, Target};

/// A position with its log density and gradient.
#[derive(Clone, Debug, PartialEq)]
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

pub(crate) struct Density<'a> {
    pub target: &'a mut dyn Target,
    cancelled: &'a AtomicBool,
    /// In a team, the flag that a failing chain raises to stop the others.
    pub failed: Option<&'a AtomicBool>,
    pub evaluations: u64,
    /// Whether the sampler's coordinates differ from the target's.
    centred: bool,
    declared: Vec<f64>,
}

impl<'a> Density<'a> {
    pub fn new(target: &'a mut dyn Target, cancelled: &'a AtomicBool) -> Self {
        let declared = vec![0.0; target.dimension()];
        Density { target, cancelled, failed: None, evaluations: 0, centred: false, declared }
    }

    pub fn unless_cancelled(&self) -> Result<(), Halt> {
        let is_raised = |flag: &AtomicBool| flag.load(Ordering::Relaxed);
        let must_stop = is_raised(self.cancelled) || self.failed.is_some_and(is_raised);
        if must_stop { Err(Halt::Cancelled) } else { Ok(()) }
    }

    /// Fills in the log density and gradient at a position in the sampler's coordinates.
    pub fn evaluate(&mut self, point: &mut Point) -> Result<(), Halt> {
        if !self.centred {
            return self.evaluate_declared(point);
        }
        let log_jacobian = hierarchy(self.target).expand(&point.position, &mut self.declared);
        if !log_jacobian.is_finite() {
            point.log_density = f64::NEG_INFINITY;
            return self.unless_cancelled();
        }
        swap(&mut point.position, &mut self.declared);
        let outcome = self.evaluate_declared(point);
        swap(&mut point.position, &mut self.declared);
        if point.log_density.is_finite() {
            hierarchy(self.target).pull_back(&mut point.gradient);
            point.log_density += log_jacobian;
        }
        outcome
    }

    /// The same in the target's coordinates.
    pub fn evaluate_declared(&mut self, point: &mut Point) -> Result<(), Halt> {
        self.unless_cancelled()?;
        self.evaluations += 1;
        let value = self.target.log_density(&point.position, &mut point.gradient)?;
        point.log_density = if value.is_finite() { value } else { f64::NEG_INFINITY };
        Ok(())
    }

    /// The target's Hessian. A sampler that asks for it moves in the target's coordinates.
    pub fn hessian(&mut self, position: &[f64], hessian: &mut [f64]) -> Result<(), Halt> {
        debug_assert!(!self.centred);
        self.unless_cancelled()?;
        self.evaluations += position.len() as u64;
        Ok(self.target.hessian(position, hessian)?)
    }

    pub fn third_derivatives(&mut self, position: &[f64], third: &mut [f64]) -> Result<(), Halt> {
        self.unless_cancelled()?;
        self.evaluations += (position.len() * (position.len() + 1) / 2) as u64;
        Ok(self.target.third_derivatives(position, third)?)
    }

    pub fn is_centred(&self) -> bool {
        self.centred
    }

    /// Changes the sampler's coordinates. Points in the old ones no longer apply.
    pub fn set_centring(&mut self, centring: Option<&Centring>) {
        self.centred = centring.is_some();
        if let Some(centring) = centring {
            hierarchy(self.target).set_centring(centring);
        }
    }

    /// The target's position and log density for a point of the sampler.
    pub fn declared<'p>(&'p mut self, point: &'p Point) -> (&'p [f64], f64) {
        if !self.centred {
            return (&point.position, point.log_density);
        }
        let log_jacobian = hierarchy(self.target).expand(&point.position, &mut self.declared);
        (&self.declared, point.log_density - log_jacobian)
    }

    /// The target's point, gradient included, for a point of the sampler.
    pub fn declare(&mut self, point: &Point) -> Result<Point, Halt> {
        let mut declared = point.clone();
        if self.centred {
            declared.position.copy_from_slice(self.declared(point).0);
            self.evaluate_declared(&mut declared)?;
        }
        Ok(declared)
    }

    /// The sampler's point for a point of the target, and the hierarchy's elements there.
    pub fn standardise(&mut self, declared: &Point) -> (Point, Vec<Element>) {
        let mut point = declared.clone();
        if !self.centred {
            return (point, Vec::new());
        }
        let hierarchy = hierarchy(self.target);
        let mut elements = vec![Element::default(); hierarchy.coordinates().len()];
        hierarchy.describe(&declared.position, &mut elements);
        for (&coordinate, element) in hierarchy.coordinates().iter().zip(&elements) {
            point.position[coordinate] =
                (declared.position[coordinate] - element.shift) / element.spread;
        }
        point.log_density += hierarchy.expand(&point.position, &mut self.declared);
        hierarchy.pull_back(&mut point.gradient);
        (point, elements)
    }
}

fn hierarchy(target: &mut dyn Target) -> &mut dyn Hierarchy {
    target.hierarchy().expect("only a target with a hierarchy is centred")
}
