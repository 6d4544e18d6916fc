//! Telling a chain that sits in negligible mass from one in a mode that matters.

use super::fisher;
use super::window::Window;
use crate::vector::mean;

/// A gap in log mass that makes the lesser negligible, with room for the noise of a short window.
pub(super) fn margin(dimension: usize) -> f64 {
    8.0 + 2.0 * (dimension as f64).sqrt()
}

/// Whether each chain's surroundings hold less mass than another's, by `leniency` margins.
///
/// The log mass is the mean log density plus the log volume. The volume is only a rough estimate, so
/// unless the density is far lower too, the gap must be much wider.
pub(super) fn lagging(windows: &[Window], scales: &[&[f64]], leniency: f64) -> Vec<bool> {
    let standing = |(window, scales): (&Window, &&[f64])| {
        let level = mean(&window.log_densities());
        (
            level,
            level + fisher::scales(&[window], scales).iter().map(|scale| scale.ln()).sum::<f64>(),
        )
    };
    let standings: Vec<(f64, f64)> = windows.iter().zip(scales).map(standing).collect();
    let margin = leniency * margin(scales[0].len());
    let lags = |(level, mass): (f64, f64), (other_level, other_mass): (f64, f64)| {
        other_mass - mass > if other_level - level > margin { margin } else { 3.0 * margin }
    };
    standings.iter().map(|&chain| standings.iter().any(|&other| lags(chain, other))).collect()
}
