//! Coordinates along which the density levels off or rises for ever, so that it has no finite integral.
//!
//! A climb has no reason to go out on a plateau, and may not come to a slope beyond a valley. So each
//! coordinate is tried at three distances from the best peak, far beyond any prior that is meant to hold it.

use crate::centring::Centring;
use crate::density::{Density, Point};
use crate::error::Halt;

/// The most coordinates that are tried, the bounded ones first.
const MOST_COORDINATES: usize = 32;
/// The distances for a logarithm or a logit, and for any other coordinate.
const DISTANCES: [[f64; 3]; 2] = [[40.0, 80.0, 120.0], [1e20, 2e20, 3e20]];
/// The change in log density between two that counts as none. A gamma(0.001, 0.001) prior makes 0.04.
const LEVEL: f64 = 0.005;
/// A plateau that is lower than this could not matter in any range that floating point holds.
const DEEPEST: f64 = 1000.0;

pub(super) fn level_coordinates(density: &mut Density, peak: &Point) -> Result<Vec<usize>, Halt> {
    let elements = density.target.hierarchy().map_or(Vec::new(), |all| all.coordinates().to_vec());
    let (mut coordinates, mut level) = (Vec::from_iter(0..peak.position.len()), Vec::new());
    coordinates.retain(|i| elements.binary_search(i).is_err());
    coordinates.sort_by_key(|&i| !density.target.is_logarithmic(i));
    coordinates.truncate(MOST_COORDINATES);
    for &i in &coordinates {
        if steady_rise(density, peak, i, 1.0)? > -LEVEL
            || steady_rise(density, peak, i, -1.0)? > -LEVEL
        {
            level.push(i);
        }
    }
    if elements.is_empty() {
        return Ok(level);
    }
    // A hierarchy's scale goes to zero together with its elements. With every location at zero they
    // follow it without rounding. A rise there is only a funnel that was not re-centred.
    density.set_centring(Some(&Centring::non_centred(elements.len())));
    coordinates.retain(|&i| density.target.is_logarithmic(i) && !level.contains(&i));
    let mut origin = Point::new(peak.position.len());
    coordinates.iter().for_each(|&i| origin.position[i] = peak.position[i]);
    density.evaluate(&mut origin)?;
    for i in coordinates {
        level.extend((steady_rise(density, &origin, i, -1.0)? < LEVEL).then_some(i));
    }
    Ok(level)
}

/// The rise in log density between the first two distances along a coordinate, if the rise to the third
/// is the same. Rounding noise is never so regular. Otherwise it is NaN.
fn steady_rise(density: &mut Density, from: &Point, i: usize, side: f64) -> Result<f64, Halt> {
    let [near, middle, far] = DISTANCES[usize::from(!density.target.is_logarithmic(i))];
    let mut height = |distance: f64| {
        let mut point = from.clone();
        point.position[i] += side * distance;
        density.evaluate(&mut point).map(|()| point.log_density)
    };
    let first = height(near)?;
    if first < from.log_density - DEEPEST {
        return Ok(f64::NAN);
    }
    let rise = height(middle)? - first;
    let is_steady = rise > -LEVEL && (height(far)? - first - 2.0 * rise).abs() < LEVEL;
    Ok(if is_steady { rise } else { f64::NAN })
}
