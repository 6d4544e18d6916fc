//! The target as a chain sees it: counted, interruptible, and in the sampler's coordinates.

use std::mem::swap;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::block::LatentBlock;
use crate::centring::{Centring, Element, Hierarchy};
use crate::constants::WORK_MULTIPLE;
use crate::error::Halt;
use crate::target::Target;
use crate::tempering::Reference;
use crate::warp::{Warp, Warped};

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

/// The map from the sampler's coordinates to the target's.
#[derive(Clone, Copy, PartialEq)]
enum Map {
    Identity,
    Hierarchy,
    Block,
}

pub(crate) struct Density<'a> {
    pub target: &'a mut dyn Target,
    cancelled: &'a AtomicBool,
    /// Among several chains, the flag that a failing chain raises to stop the others.
    pub failed: Option<&'a AtomicBool>,
    pub evaluations: u64,
    /// While a replica moves, the power of the target and the reference.
    pub tempering: Option<(f64, Reference)>,
    /// The evaluations after which [`Halt::Spent`] ends the work.
    allowance: u64,
    /// The [`Target::work`] that counts as one evaluation against the allowance.
    usual_work: Option<NonZeroU64>,
    map: Map,
    /// These come before the map, on the way from the sampler's coordinates. Each has its last values.
    warps: Vec<(Warp, Warped)>,
    unwarped: Vec<f64>,
    declared: Vec<f64>,
}

impl<'a> Density<'a> {
    pub fn new(target: &'a mut dyn Target, cancelled: &'a AtomicBool) -> Self {
        let declared = vec![0.0; target.dimension()];
        Density {
            target,
            cancelled,
            failed: None,
            evaluations: 0,
            tempering: None,
            allowance: u64::MAX,
            usual_work: None,
            map: Map::Identity,
            warps: Vec::new(),
            unwarped: Vec::new(),
            declared,
        }
    }

    /// The same target and limits, in the target's coordinates and with no evaluations yet.
    pub fn reborrow(&mut self) -> Density<'_> {
        let (failed, allowance) = (self.failed, self.allowance);
        Density { failed, allowance, ..Density::new(self.target, self.cancelled) }
    }

    /// Lends the target, in its own coordinates, to a part of the search for modes. That may make
    /// `allowance` evaluations, of which a dear one counts as several, and then gives `None`.
    pub fn lend<R>(
        &mut self,
        allowance: u64,
        work: impl FnOnce(&mut Density) -> Result<R, Halt>,
    ) -> Result<Option<R>, Halt> {
        self.target.set_searching(true);
        let mut lent = Density { allowance, ..self.reborrow() };
        let outcome = work(&mut lent);
        self.evaluations += lent.evaluations;
        self.target.set_searching(false);
        self.target.set_budget(None);
        match outcome {
            Err(Halt::Spent) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// The same with no allowance.
    pub fn explore<R>(
        &mut self,
        work: impl FnOnce(&mut Density) -> Result<R, Halt>,
    ) -> Result<R, Halt> {
        self.lend(u64::MAX, work)?.ok_or(Halt::Spent)
    }

    /// From now on, rejects a point that takes far more than this work. Zero lifts the limit.
    pub fn expect_work(&mut self, usual: u64) {
        self.usual_work = NonZeroU64::new(usual);
        self.target.set_budget((usual > 0).then(|| usual.saturating_mul(WORK_MULTIPLE)));
    }

    pub fn unless_cancelled(&self) -> Result<(), Halt> {
        let is_raised = |flag: &AtomicBool| flag.load(Ordering::Relaxed);
        let must_stop = is_raised(self.cancelled) || self.failed.is_some_and(is_raised);
        if must_stop { Err(Halt::Cancelled) } else { Ok(()) }
    }

    /// Puts the target's position for one of the sampler's in `declared`, and returns the log Jacobian.
    fn expand(&mut self, position: &[f64]) -> f64 {
        if self.map == Map::Hierarchy && self.warps.is_empty() {
            return hierarchy(self.target).expand(position, &mut self.declared);
        }
        self.declared.copy_from_slice(position);
        let mut log_jacobian = 0.0;
        for (warp, warped) in &mut self.warps {
            *warped = warp.at(position[warp.coordinate]);
            self.declared[warp.coordinate] = warped.value;
            log_jacobian += warped.log_jacobian();
        }
        log_jacobian
            + match self.map {
                Map::Identity => 0.0,
                Map::Hierarchy => {
                    self.unwarped.clone_from(&self.declared);
                    hierarchy(self.target).expand(&self.unwarped, &mut self.declared)
                }
                Map::Block => block(self.target).expand(&mut self.declared),
            }
    }

    fn pull_back(&mut self, gradient: &mut [f64]) {
        match self.map {
            Map::Identity => {}
            Map::Hierarchy => hierarchy(self.target).pull_back(gradient),
            Map::Block => block(self.target).pull_back(gradient),
        }
        for (warp, warped) in &self.warps {
            gradient[warp.coordinate] = warped.pull_back(gradient[warp.coordinate]);
        }
    }

    /// Fills in the log density and gradient at a position in the sampler's coordinates.
    pub fn evaluate(&mut self, point: &mut Point) -> Result<(), Halt> {
        self.evaluate_target(point)?;
        if let Some((beta, reference)) = &self.tempering {
            reference.temper(*beta, point);
        }
        Ok(())
    }

    fn evaluate_target(&mut self, point: &mut Point) -> Result<(), Halt> {
        if !self.is_reparameterised() {
            return self.evaluate_declared(point);
        }
        let log_jacobian = self.expand(&point.position);
        if !log_jacobian.is_finite() {
            point.log_density = f64::NEG_INFINITY;
            return self.unless_cancelled();
        }
        swap(&mut point.position, &mut self.declared);
        let outcome = self.evaluate_declared(point);
        swap(&mut point.position, &mut self.declared);
        if point.log_density.is_finite() {
            self.pull_back(&mut point.gradient);
            point.log_density += log_jacobian;
        }
        outcome
    }

    /// The same in the target's coordinates.
    pub fn evaluate_declared(&mut self, point: &mut Point) -> Result<(), Halt> {
        self.unless_cancelled()?;
        if self.evaluations >= self.allowance {
            return Err(Halt::Spent);
        }
        self.evaluations += 1;
        let value = self.target.log_density(&point.position, &mut point.gradient);
        // A target that watches the flag too can stop only by failing.
        let value = value.or_else(|fault| self.unless_cancelled().and(Err(fault.into())))?;
        if let Some(usual) = self.usual_work {
            self.allowance = self.allowance.saturating_sub(self.target.work() / usual);
        }
        point.log_density = if value.is_finite() { value } else { f64::NEG_INFINITY };
        Ok(())
    }

    /// The point of the target at a position.
    pub fn point_at(&mut self, position: Vec<f64>) -> Result<Point, Halt> {
        let mut point = Point { gradient: vec![0.0; position.len()], position, log_density: 0.0 };
        self.evaluate_declared(&mut point).map(|()| point)
    }

    /// The target's Hessian. A sampler that asks for it moves in the target's coordinates.
    pub fn hessian(&mut self, position: &[f64], hessian: &mut [f64]) -> Result<(), Halt> {
        debug_assert!(!self.is_reparameterised());
        self.unless_cancelled()?;
        self.evaluations += position.len() as u64;
        Ok(self.target.hessian(position, hessian)?)
    }

    pub fn third_derivatives(&mut self, position: &[f64], third: &mut [f64]) -> Result<(), Halt> {
        self.unless_cancelled()?;
        self.evaluations += (position.len() * (position.len() + 1) / 2) as u64;
        Ok(self.target.third_derivatives(position, third)?)
    }

    pub fn is_reparameterised(&self) -> bool {
        self.map != Map::Identity || !self.warps.is_empty()
    }

    /// Changes the sampler's coordinates, as [`set_centring`](Self::set_centring) does.
    pub fn set_warps(&mut self, warps: &[Warp]) {
        self.warps = warps.iter().map(|&warp| (warp, Warped::default())).collect();
    }

    /// Changes the sampler's coordinates. Points in the old ones no longer apply.
    pub fn set_centring(&mut self, centring: Option<&Centring>) {
        self.map = match centring {
            None => Map::Identity,
            Some(Centring { block: Some(map), .. }) => {
                assert!(block(self.target).set_map(map), "the map is of this target");
                Map::Block
            }
            Some(centring) => {
                hierarchy(self.target).set_centring(centring);
                Map::Hierarchy
            }
        };
    }

    /// The target's position and log density for a point of the sampler.
    pub fn declared<'p>(&'p mut self, point: &'p Point) -> (&'p [f64], f64) {
        if !self.is_reparameterised() {
            return (&point.position, point.log_density);
        }
        let log_jacobian = self.expand(&point.position);
        (&self.declared, point.log_density - log_jacobian)
    }

    /// The target's point, gradient included, for a point of the sampler.
    pub fn declare(&mut self, point: &Point) -> Result<Point, Halt> {
        let mut declared = point.clone();
        if self.is_reparameterised() {
            declared.position.copy_from_slice(self.declared(point).0);
            self.evaluate_declared(&mut declared)?;
        }
        Ok(declared)
    }

    /// The target's position for one of the sampler's, and the log Jacobian of that map.
    pub fn declare_position(&mut self, position: Vec<f64>) -> (Vec<f64>, f64) {
        if !self.is_reparameterised() {
            return (position, 0.0);
        }
        let log_jacobian = self.expand(&position);
        (self.declared.clone(), log_jacobian)
    }

    /// The sampler's position for one of the target's, the hierarchy's elements there, and the log Jacobian of the way back.
    pub fn standardise_position(&mut self, declared: &[f64]) -> (Vec<f64>, Vec<Element>, f64) {
        let (mut position, elements, mut log_jacobian) = self.undo_map(declared);
        for (warp, _) in &self.warps {
            let v = warp.inverse(position[warp.coordinate]);
            position[warp.coordinate] = v;
            log_jacobian += warp.at(v).log_jacobian();
        }
        (position, elements, log_jacobian)
    }

    fn undo_map(&mut self, declared: &[f64]) -> (Vec<f64>, Vec<Element>, f64) {
        let mut position = declared.to_vec();
        match self.map {
            Map::Identity => return (position, Vec::new(), 0.0),
            Map::Block => {
                let log_jacobian = block(self.target).standardise(&mut position);
                return (position, Vec::new(), log_jacobian);
            }
            Map::Hierarchy => {}
        }
        let hierarchy = hierarchy(self.target);
        let mut elements = vec![Element::default(); hierarchy.coordinates().len()];
        hierarchy.describe(declared, &mut elements);
        for (&coordinate, element) in hierarchy.coordinates().iter().zip(&elements) {
            position[coordinate] = (declared[coordinate] - element.shift) / element.spread;
        }
        let log_jacobian = elements.iter().map(|element| element.spread.ln()).sum();
        (position, elements, log_jacobian)
    }

    /// The sampler's point for a point of the target, and the hierarchy's elements there.
    pub fn standardise(&mut self, declared: &Point) -> (Point, Vec<Element>) {
        let (position, elements, _) = self.standardise_position(&declared.position);
        let gradient = declared.gradient.clone();
        let mut point = Point { position, gradient, log_density: declared.log_density };
        if self.is_reparameterised() {
            point.log_density += self.expand(&point.position);
            self.pull_back(&mut point.gradient);
        }
        (point, elements)
    }
}

fn hierarchy(target: &mut dyn Target) -> &mut dyn Hierarchy {
    target.hierarchy().expect("only a target with a hierarchy is reparameterised")
}

fn block(target: &mut dyn Target) -> &mut dyn LatentBlock {
    target.latent_block().expect("only a target with a latent block has a map over one")
}
