//! Fitting each hierarchical element's `q` and `y`.
//!
//! The gradient in an element, less that of its own prior, is the pull of the rest of the density:
//! `-q (θ - y)` if the rest is normal. The gradient is taken in the sampler's coordinates, in which
//! an element's descendants move with it, so the next step of a random walk does not count as data.
//! The fit runs over all chains together: a slope from one chain's small moves may be far off
//! where the others are.

use super::window::Window;
use crate::centring::Centring;
use crate::vector::{mean, variance};

/// The centring for these starts: non-centred where a scale is small, and centred where it is large,
/// so that neither extreme is a trap.
pub(super) fn initial(coordinates: &[usize], starts: &[&[f64]]) -> Centring {
    let centre = |&coordinate: &usize| {
        mean(&starts.iter().map(|start| start[coordinate]).collect::<Vec<_>>())
    };
    let (precision, influence) = (vec![1.0; coordinates.len()], vec![0.0; coordinates.len()]);
    Centring { precision, centre: coordinates.iter().map(centre).collect(), influence, block: None }
}

/// A better centring than `current`, under which the windows were standardised.
pub(super) fn fit(current: &Centring, coordinates: &[usize], windows: &[Window]) -> Centring {
    let mut fitted = current.clone();
    let (mut values, mut pulls) = (Vec::new(), Vec::new());
    for (index, &coordinate) in coordinates.iter().enumerate() {
        values.clear();
        pulls.clear();
        for (point, elements) in
            windows.iter().flat_map(|window| window.points.iter().zip(&window.elements))
        {
            let element = elements[index];
            values.push(element.shift + element.spread * point.position[coordinate]);
            pulls.push(point.gradient[coordinate] / element.spread - element.prior_gradient);
        }
        let (value, pull, value_variance) = (mean(&values), mean(&pulls), variance(&values));
        let products: f64 = values.iter().zip(&pulls).map(|(x, r)| (x - value) * (r - pull)).sum();
        let regression = -products / (values.len() as f64 - 1.0) / value_variance;
        // Where other coordinates move the pull too, as an intercept does, regression finds next to
        // nothing however strong the data are. The pull's spread still shows their strength.
        let slope = regression.max(0.4 * (variance(&pulls) / value_variance).sqrt());
        // A steady pull with no slope would put the centre arbitrarily far away.
        let precision = slope.max(0.05 * pull * pull);
        let centre = if precision > 0.0 { value + pull / precision } else { 0.0 };
        if value_variance > 0.0 && precision.is_finite() && centre.is_finite() {
            (fitted.precision[index], fitted.centre[index]) = (precision, centre);
        }
    }
    fitted
}

/// How much each element's map varies over the windows.
pub(super) fn influence(elements: usize, windows: &[Window]) -> Vec<f64> {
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
