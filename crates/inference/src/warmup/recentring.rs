//! Fitting each hierarchical element's `q` and `y`.
//!
//! The gradient in an element, less that of its own prior, is the pull of the rest of the density:
//! `-q (θ - y)` if the rest is normal. The gradient is taken in the sampler's coordinates, in which
//! an element's descendants move with it, so the next step of a random walk does not count as data.

use super::window::Window;
use crate::Centring;
use crate::vector::{mean, variance};

/// The centring for a start: non-centred where a scale is small, and centred where it is large, so
/// that neither extreme is a trap.
pub(super) fn initial(elements: usize) -> Centring {
    Centring {
        precision: vec![1.0; elements],
        centre: vec![0.0; elements],
        influence: vec![0.0; elements],
    }
}

/// A better centring than `current`, under which the windows were standardised.
pub(super) fn fit(current: &Centring, coordinates: &[usize], windows: &[&Window]) -> Centring {
    let mut fitted = current.clone();
    let (mut values, mut pulls) = (Vec::new(), Vec::new());
    for (index, &coordinate) in coordinates.iter().enumerate() {
        let (mut value_squares, mut pull_squares, mut products) = (0.0, 0.0, 0.0);
        values.clear();
        pulls.clear();
        for window in windows {
            let first = values.len();
            for (point, elements) in window.points.iter().zip(&window.elements) {
                let element = elements[index];
                values.push(element.shift + element.spread * point.position[coordinate]);
                pulls.push(point.gradient[coordinate] / element.spread - element.prior_gradient);
            }
            let (value_mean, pull_mean) = (mean(&values[first..]), mean(&pulls[first..]));
            for (value, pull) in values[first..].iter().zip(&pulls[first..]) {
                value_squares += (value - value_mean).powi(2);
                pull_squares += (pull - pull_mean).powi(2);
                products += (value - value_mean) * (pull - pull_mean);
            }
        }
        let regression = (-products / value_squares).max(0.0);
        let ratio = (pull_squares / value_squares).sqrt();
        let blend = 0.0;
        let slope = regression.powf(1.0 - blend) * ratio.powf(blend);
        // A steady pull with no slope would put the centre arbitrarily far away.
        let pull = mean(&pulls);
        let precision = slope.max(0.05 * pull * pull);
        let centre = if precision > 0.0 { mean(&values) + pull / precision } else { 0.0 };
        if value_squares > 0.0 && precision.is_finite() && centre.is_finite() {
            (fitted.precision[index], fitted.centre[index]) = (precision, centre);
        }
    }
    fitted
}

/// How much each element's map varies over the windows.
pub(super) fn influence(elements: usize, windows: &[&Window]) -> Vec<f64> {
    let influence = |index: usize| {
        let draws =
            windows.iter().flat_map(|window| &window.elements).map(|elements| elements[index]);
        let (shifts, log_spreads): (Vec<f64>, Vec<f64>) =
            draws.map(|e| (e.shift, e.spread.ln())).unzip();
        let influence =
            (variance(&log_spreads) + variance(&shifts) / (2.0 * mean(&log_spreads)).exp()).sqrt();
        influence.min(f64::MAX)
    };
    (0..elements).map(influence).collect()
}
