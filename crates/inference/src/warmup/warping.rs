//! Fitting a [`Warp`] to each coordinate that it makes clearly more normal.
//!
//! The measure is the product of the variances of the draws and of their gradients. It is 1 for an
//! independent normal, and more for any other coordinate, so a diagonal metric can do no better.

use std::sync::Arc;

use super::window::Window;
use crate::constants::{KNEES, LEAST_WARP_GAIN, WARP_DRAWS};
use crate::vector::variance;
use crate::warp::Warp;

/// The warps of some of these coordinates, to which the windows are then moved.
pub(super) fn fit(coordinates: &[usize], windows: &mut [Window]) -> Vec<Warp> {
    let points = Vec::from_iter(windows.iter().flat_map(|window| &window.points));
    let stride = points.len().div_ceil(WARP_DRAWS);
    let best = |&coordinate: &usize| {
        let few = points.iter().step_by(stride);
        let draws = few.map(|point| (point.position[coordinate], point.gradient[coordinate]));
        best_warp(coordinate, &Vec::from_iter(draws))
    };
    let warps = Vec::from_iter(coordinates.iter().filter_map(best));
    for point in windows.iter_mut().flat_map(|window| &mut window.points) {
        warps.iter().for_each(|warp| warp.standardise(Arc::make_mut(point)));
    }
    warps
}

/// `draws` has the coordinate's values with their gradients.
fn best_warp(coordinate: usize, draws: &[(f64, f64)]) -> Option<Warp> {
    let (mut best, mut least) = (None, misfit(draws.iter().copied()) / LEAST_WARP_GAIN);
    if least < 1.0 {
        return None;
    }
    let mut values = Vec::from_iter(draws.iter().map(|draw| draw.0));
    values.sort_by(f64::total_cmp);
    let (low, median, high) = (values[0], values[values.len() / 2], values[values.len() - 1]);
    let is_reflected = high - median > median - low;
    let (median, high) = if is_reflected { (-median, -low) } else { (median, high) };
    for log_knee in KNEES.map(|knee| median + knee) {
        let range = (high - log_knee).exp();
        let warp = Warp { coordinate, is_reflected, log_knee, range: range.max(1.0) };
        let own = misfit(draws.iter().map(|&(u, gradient)| {
            let v = warp.inverse(u);
            (v, warp.at(v).pull_back(gradient))
        }));
        if own < least {
            (best, least) = (Some(warp), own);
        }
    }
    best
}

fn misfit(draws: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (values, gradients): (Vec<f64>, Vec<f64>) = draws.unzip();
    variance(&values) * variance(&gradients)
}
