//! One climb of the search, and the point on it that is worth a closer look.
//!
//! The top of a climb may be the neck of a funnel, where the density is highest and the mass is nil. So,
//! as in Pathfinder (Zhang et al., arXiv:2108.03782), points on the way are scored by the evidence lower
//! bound (ELBO) of a normal around them. Here that normal is diagonal, and its scales come from the
//! change in the gradient over a few short probes. The same scales precondition the climb.

use std::collections::VecDeque;

use rand::RngExt;

use super::Place;
use crate::climb::Climb;
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::random::Stream;

/// The length of a probe, in scales.
const PROBE: f64 = 0.01;
/// The most steps between two estimates of the scales.
const LONGEST_INTERVAL: usize = 8;

/// A climb has levelled off when that many steps gain less than this, and the next promises less. Along a
/// narrow valley it crawls, and a looser test would take that for a mode.
const LEVEL: f64 = 1e-3;
/// After how many estimates that do not raise the ELBO a climb is given up.
const PATIENCE: usize = 4;

/// A point that a climb picked.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub place: Place,
    /// The ELBO, up to a constant.
    pub elbo: f64,
    /// Where the climb first came as near to this height as a typical draw is.
    pub approach: Vec<f64>,
}

/// The error of an ELBO, which sums a noisy scale for each coordinate.
pub(super) fn elbo_noise(dimension: usize) -> f64 {
    3.0 + 0.5 * dimension as f64
}

impl Candidate {
    /// Whether floating point can still tell a step of one scale from none. Deep in a funnel it cannot,
    /// and the density is rounding noise.
    pub(super) fn is_resolved(&self) -> bool {
        let Place { point, scales, .. } = &self.place;
        scales.iter().zip(&point.position).all(|(scale, x)| *scale > 1e-12 * x.abs())
    }

    /// The same in the target's coordinates, in which a mode of other ones is none.
    pub(super) fn declared(self, density: &mut Density) -> Result<Self, Halt> {
        if !density.is_reparameterised() {
            return Ok(self);
        }
        let (point, mut scales) = (density.declare(&self.place.point)?, self.place.scales);
        let elements = density.standardise_position(&point.position).1;
        let coordinates = density.target.hierarchy().into_iter().flat_map(|all| all.coordinates());
        coordinates.zip(elements).for_each(|(&i, element)| scales[i] *= element.spread);
        let approach = density.declare_position(self.approach).0;
        Ok(Candidate { place: Place { point, scales, is_mode: false }, elbo: self.elbo, approach })
    }
}

/// A climb under way.
pub(super) struct Ascent {
    point: Point,
    scales: Vec<f64>,
    /// Points of the path that are not far below the present one, lowest first.
    path: VecDeque<Point>,
    /// The candidate with the highest ELBO so far.
    best: Option<Candidate>,
    /// The mode, once it is reached.
    mode: Option<Candidate>,
}

impl Ascent {
    pub fn new(start: Point) -> Self {
        let (scales, path) = (vec![1.0; start.position.len()], [start.clone()].into());
        Ascent { point: start, scales, path, best: None, mode: None }
    }

    /// The mode, if one was reached, and the best point on the way, unless the mode is as good.
    pub fn candidates(self) -> impl Iterator<Item = Candidate> {
        let Ascent { best, mode, scales, .. } = self;
        let least = mode.as_ref().map(|mode| mode.elbo + elbo_noise(scales.len()));
        mode.into_iter().chain(best.filter(|best| Some(best.elbo) > least))
    }

    /// Climbs until the density levels off, the ELBO has stopped rising, or no step gains.
    pub fn run(&mut self, density: &mut Density, rng: &mut Stream) -> Result<(), Halt> {
        let dimension = self.scales.len();
        let restrained = (0..dimension).filter(|&i| density.target.is_logarithmic(i));
        let mut climb = Climb::rough(restrained.collect());
        let (mut interval, mut idle, mut last_height) = (1, 0, f64::NEG_INFINITY);
        loop {
            for _ in 0..3 {
                if self.rescale(density, rng)? {
                    break;
                }
            }
            let gain = self.point.log_density - last_height;
            let here = self.candidate(gain < LEVEL && self.newton_gain() < LEVEL);
            last_height = self.point.log_density;
            if here.place.is_mode {
                self.mode = Some(here);
                return Ok(());
            }
            idle += 1;
            if self.best.as_ref().is_none_or(|best| here.elbo > best.elbo) {
                (self.best, idle) = (Some(here), 0);
            }
            if gain < 0.1 * LEVEL || idle == PATIENCE {
                return Ok(());
            }
            interval = LONGEST_INTERVAL.min(interval + 1);
            for _ in 0..interval {
                let scales = &self.scales;
                let precondition =
                    |g: &[f64]| g.iter().zip(scales).map(|(g, scale)| g * scale * scale).collect();
                let Some(next) = climb.step(density, &self.point, &precondition)? else { break };
                let gain = next.log_density - self.point.log_density;
                self.move_to(next);
                if gain < 0.01 * LEVEL && self.newton_gain() < 0.01 * LEVEL {
                    break;
                }
            }
        }
    }

    /// What a step would gain if each coordinate were an independent normal with its scale.
    fn newton_gain(&self) -> f64 {
        let scaled = self.point.gradient.iter().zip(&self.scales).map(|(g, scale)| g * scale);
        0.5 * scaled.map(|x| x * x).sum::<f64>()
    }

    fn move_to(&mut self, next: Point) {
        // A typical draw of a normal lies half the dimension below its mode.
        let depth = 1.0 + 0.5 * self.scales.len() as f64;
        self.path.retain(|point| point.log_density >= next.log_density - depth);
        if self.path.back().is_none_or(|last| next.log_density > last.log_density + 0.25 * depth) {
            self.path.push_back(next.clone());
        }
        self.point = next;
    }

    fn candidate(&self, is_mode: bool) -> Candidate {
        // On a slope with no curvature, the density changes over the inverse of the gradient.
        let width = |(scale, g): (&f64, &f64)| scale.min(g.abs().recip()).ln();
        let volume: f64 = self.scales.iter().zip(&self.point.gradient).map(width).sum();
        Candidate {
            place: Place { point: self.point.clone(), scales: self.scales.clone(), is_mode },
            elbo: self.point.log_density + volume,
            approach: self.path[0].position.clone(),
        }
    }

    /// Makes each scale the root of the ratio of a probe's step to the change in its gradient. That is
    /// exact for independent normals, and otherwise converges over several calls. Tells whether
    /// the probes were short enough, which is when no new scale is under a probe's length.
    fn rescale(&mut self, density: &mut Density, rng: &mut Stream) -> Result<bool, Halt> {
        let (from, mut probe) = (&self.point, self.point.clone());
        let mut squares = vec![[0.0; 2]; self.scales.len()];
        let mut is_measured = false;
        for _ in 0..2 {
            for ((x, from), scale) in
                probe.position.iter_mut().zip(&from.position).zip(&self.scales)
            {
                let step: f64 = rng.random_range(-1.0..1.0);
                *x = from + PROBE * scale * (step + 0.5f64.copysign(step));
            }
            density.evaluate(&mut probe)?;
            if probe.is_finite() {
                is_measured = true;
                for (i, [moved, turned]) in squares.iter_mut().enumerate() {
                    *moved += (probe.position[i] - from.position[i]).powi(2);
                    *turned += (probe.gradient[i] - from.gradient[i]).powi(2);
                }
            }
        }
        let mut were_short = is_measured;
        for (scale, [moved, turned]) in self.scales.iter_mut().zip(squares) {
            // A probe that sees no curvature says little of how far that goes on.
            let measured = (moved / turned).sqrt().sqrt().min(*scale / PROBE);
            were_short &= measured > *scale * PROBE;
            *scale = if is_measured { measured } else { *scale * PROBE }.clamp(1e-100, 1e100);
        }
        Ok(were_short)
    }
}
