//! The recent draws of a chain, from which warmup learns.

use std::sync::Arc;

use crate::centring::Element;
use crate::constants::FEWEST_DRAWS;
use crate::density::{Density, Point};
use crate::vector::{mean, variance};

/// A chain's recent warmup draws, in the target's coordinates so that they outlast a change of centring.
pub(crate) struct History {
    /// Each draw with the number of its transition.
    draws: Vec<(usize, Arc<Point>)>,
    /// One draw in this many is kept, which bounds memory and the cost of an estimate.
    stride: usize,
    capacity: usize,
}

impl History {
    pub fn new(dimension: usize, chains: usize) -> Self {
        History { draws: Vec::new(), stride: 1, capacity: Self::capacity(dimension, chains) }
    }

    /// The most draws that a chain keeps. Over 16 chains share the room of 16.
    pub fn capacity(dimension: usize, chains: usize) -> usize {
        ((1 << 26) / chains.max(16) / dimension.max(1)).clamp(32, 640)
    }

    pub fn draws(&self) -> impl Iterator<Item = &Point> {
        self.draws.iter().map(|(_, draw)| &**draw)
    }

    pub fn wants(&self, transition: usize) -> bool {
        transition.is_multiple_of(self.stride)
    }

    pub fn push(&mut self, transition: usize, declared: Point) {
        self.draws.push((transition, declared.into()));
        if self.draws.len() > self.capacity {
            self.stride *= 2;
            self.draws.retain(|draw| draw.0.is_multiple_of(self.stride));
        }
    }

    /// Forgets the first part of warmup, and any draws from before the chain reached its present level.
    /// Returns whether it reached that level only after transition `round_start`.
    pub fn forget(&mut self, density: &mut Density, round_start: usize, done: usize) -> bool {
        let oldest = round_start.min(if done < 30 { done / 2 } else { done / 3 });
        self.draws.retain(|draw| draw.0 >= oldest);
        let levels = self.window(density).log_densities();
        let Some(latest) = levels.len().checked_sub(FEWEST_DRAWS) else { return true };
        let dimension = self.draws[0].1.position.len() as f64;
        // In a normal distribution's typical set, the log density has a variance of half the dimension.
        let floor = mean(&levels[levels.len() - FEWEST_DRAWS.max(levels.len() / 2)..])
            - 3.0
            - 3.0 * (0.5 * dimension).sqrt();
        let arrival = levels.iter().position(|&level| level >= floor).unwrap_or(latest);
        let is_climbing = arrival > 0 && self.draws[arrival].0 > round_start;
        self.draws.drain(..arrival.min(latest));
        is_climbing
    }

    /// The draws in the sampler's present coordinates.
    pub fn window(&self, density: &mut Density) -> Window {
        let standardise = |(_, draw): &(usize, Arc<Point>)| {
            if !density.is_reparameterised() {
                return (draw.clone(), Vec::new());
            }
            let (point, elements) = density.standardise(draw);
            (point.into(), elements)
        };
        let (points, elements) = self.draws.iter().map(standardise).unzip();
        Window { points, elements }
    }
}

/// Consecutive draws of one chain, in the sampler's coordinates.
#[derive(Default)]
pub(crate) struct Window {
    /// Without a centring, they are the history's own.
    pub points: Vec<Arc<Point>>,
    /// The hierarchy's elements at each point.
    pub elements: Vec<Vec<Element>>,
}

impl Window {
    pub fn log_densities(&self) -> Vec<f64> {
        self.points.iter().map(|point| point.log_density).collect()
    }
}

/// The mean of each coordinate over some vectors, and the sum of its squared deviations.
pub(crate) fn moments<'a>(
    vectors: impl ExactSizeIterator<Item = &'a Vec<f64>> + Clone,
) -> (Vec<f64>, Vec<f64>) {
    let count = vectors.len() as f64;
    // Summing about the first vector keeps a constant coordinate's spread at exactly zero.
    let Some(first) = vectors.clone().next() else { return Default::default() };
    let (mut means, mut squares) = (vec![0.0; first.len()], vec![0.0; first.len()]);
    for vector in vectors.clone() {
        means.iter_mut().zip(vector).zip(first).for_each(|((sum, x), first)| *sum += x - first);
    }
    means.iter_mut().zip(first).for_each(|(mean, first)| *mean = first + *mean / count);
    for vector in vectors {
        squares
            .iter_mut()
            .zip(vector)
            .zip(&means)
            .for_each(|((sum, x), mean)| *sum += (x - mean).powi(2));
    }
    (means, squares)
}

/// The variance between the halves of the windows over that within them, in the worst coordinate.
/// It is about `R-hat² - 1`, or the inverse of the effective draws in half a window.
pub(super) fn disagreement(windows: &[Window]) -> f64 {
    let pieces = if windows.len() == 1 { 4 } else { 2 };
    if windows.iter().any(|window| window.points.len() < pieces * FEWEST_DRAWS) {
        return f64::INFINITY;
    }
    let halves: Vec<_> = (windows.iter())
        .flat_map(|window| window.points.chunks_exact(window.points.len() / pieces))
        .map(|half| (moments(half.iter().map(|point| &point.position)), half.len() as f64))
        .collect();
    let ratio = |i: usize| {
        let means: Vec<f64> = halves.iter().map(|((means, _), _)| means[i]).collect();
        let within: Vec<f64> =
            halves.iter().map(|((_, squares), count)| squares[i] / (count - 1.0)).collect();
        Some(variance(&means) / mean(&within))
            .filter(|ratio| !ratio.is_nan())
            .unwrap_or(f64::INFINITY)
    };
    (0..windows[0].points[0].position.len()).map(ratio).fold(0.0, f64::max)
}
