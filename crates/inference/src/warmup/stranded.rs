//! Telling a chain that sits in negligible mass from one in a mode that matters.

use super::fisher;
use super::window::Window;
use crate::vector::mean;

/// Whether each chain's surroundings hold negligible mass beside the best chain's.
///
/// The log mass is the mean log density plus the log volume. The density must be far lower too, so
/// that neither the mouth of a funnel nor an error in the volume condemns a chain.
pub(super) fn lagging(windows: &[Window], scales: &[&[f64]]) -> Vec<bool> {
    let standing = |(window, scales): (&Window, &&[f64])| {
        let level = mean(&window.log_densities());
        (
            level,
            level + fisher::scales(&[window], scales).iter().map(|scale| scale.ln()).sum::<f64>(),
        )
    };
    let standings: Vec<(f64, f64)> = windows.iter().zip(scales).map(standing).collect();
    let margin = 8.0 + 2.0 * (scales[0].len() as f64).sqrt();
    let lags = |a: &(f64, f64), b: &(f64, f64)| a.0 < b.0 - margin && a.1 < b.1 - margin;
    standings.iter().map(|chain| standings.iter().any(|other| lags(chain, other))).collect()
}
