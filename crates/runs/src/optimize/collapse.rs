//! Whether a hierarchical model's density is unbounded, whatever local mode it has.
//!
//! With every effect at the centre of its prior, shrinking their scale raises the density by the same
//! factor again and again, unless the scale's own prior falls faster. The hierarchy only says where to
//! look: the answer is read from the density itself, so a prior that is misread gives no false alarm.

use hmcc_compiler::Model;

/// The most scales that are tried. Those of the most effects come first.
const MOST_SCALES: usize = 32;
/// Where a scale's coordinate is tried: far beyond any units, and short of an overflow.
const DEPTHS: [f64; 2] = [40.0, 80.0];

/// The coordinates along which a scale goes to zero and the log density rises at a steady rate.
pub(super) fn collapsing_scales(model: &Model) -> Vec<usize> {
    let Some(mut hierarchy) = model.hierarchy() else { return Vec::new() };
    let origin = vec![0.0; model.dimension()];
    // At the origin scales are 1, so the effects equal their locations with no rounding.
    let mut centre = origin.clone();
    if !hierarchy.expand(&origin, &mut centre).is_finite() {
        return Vec::new();
    }
    // With no gradient to pull back, what is left is that of the sum of the effects' log scales.
    let mut widening = origin.clone();
    hierarchy.pull_back(&mut widening);
    let mut scales: Vec<usize> = (0..origin.len()).filter(|&i| widening[i].abs() > 0.1).collect();
    scales.sort_by(|&a, &b| widening[b].abs().total_cmp(&widening[a].abs()));
    scales.truncate(MOST_SCALES);

    let (mut workspace, mut gradient) = (model.workspace(), origin);
    scales.retain(|&scale| {
        let inwards = -widening[scale].signum();
        let [near, far] = DEPTHS.map(|depth| {
            let mut point = centre.clone();
            point[scale] = inwards * depth;
            let density = workspace.log_density(&point, &mut gradient);
            density.map_or(f64::NAN, |_| inwards * gradient[scale])
        });
        far > 1e-3 && (far - near).abs() < 1e-6
    });
    scales
}
