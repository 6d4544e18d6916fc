//! Whether a hierarchical model's density is higher where a scale collapses than at its local mode.
//!
//! With every effect at the centre of its prior, shrinking their scale raises the density by the same
//! factor again and again, unless the scale's own prior falls faster. The hierarchy only says where to
//! look: the answer is read from the density itself, so a prior that is misread gives no false alarm.

use hmcc_compiler::Model;
use hmcc_inference::mode::Summit;

/// The most scales that are tried. Those of the most effects come first.
const MAX_SCALES: usize = 32;
/// Where a scale's coordinate is tried: far beyond any units, and short of an overflow.
const DEPTHS: [f64; 2] = [40.0, 80.0];
/// The gap between the points that are tried on the way there from the mode.
const STEP: f64 = 2.0;

/// The coordinates along which a scale goes to zero, by what the log density does there.
#[derive(Default)]
pub(super) struct Collapse {
    /// It rises at a steady rate.
    pub unbounded: Vec<usize>,
    /// It passes that of the mode before the scale's prior turns it back.
    pub higher: Vec<usize>,
}

pub(super) fn collapsing_scales(model: &Model, summit: &Summit) -> Collapse {
    let Some(mut hierarchy) = model.hierarchy() else { return Collapse::default() };
    let origin = vec![0.0; model.dimension()];
    // At the origin scales are 1, so the effects equal their locations with no rounding.
    let mut centre = origin.clone();
    if !hierarchy.expand(&origin, &mut centre).is_finite() {
        return Collapse::default();
    }
    // With no gradient to pull back, what is left is that of the sum of the effects' log scales.
    let mut widening = origin.clone();
    hierarchy.pull_back(&mut widening);
    let mut scales: Vec<usize> = (0..origin.len()).filter(|&i| widening[i].abs() > 0.1).collect();
    scales.sort_by(|&a, &b| widening[b].abs().total_cmp(&widening[a].abs()));
    scales.truncate(MAX_SCALES);

    let (mut workspace, mut gradient) = (model.workspace(), origin);
    let (unbounded, mut higher): (Vec<usize>, _) = scales.into_iter().partition(|&scale| {
        let inwards = -widening[scale].signum();
        let [near, far] = DEPTHS.map(|depth| {
            let mut point = centre.clone();
            point[scale] = inwards * depth;
            let density = workspace.log_density(&point, &mut gradient);
            density.map_or(f64::NAN, |_| inwards * gradient[scale])
        });
        far > 1e-3 && (far - near).abs() < 1e-6
    });

    let mut pooled = summit.position.clone();
    hierarchy.coordinates().iter().for_each(|&element| pooled[element] = 0.0);
    higher.retain(|&scale| {
        let (mut standardised, mut point) = (pooled.clone(), pooled.clone());
        (0..(DEPTHS[1] / STEP) as usize).any(|_| {
            standardised[scale] -= STEP * widening[scale].signum();
            hierarchy.expand(&standardised, &mut point).is_finite()
                && workspace
                    .log_density(&point, &mut gradient)
                    .is_ok_and(|height| height > summit.log_density)
        })
    });
    Collapse { unbounded, higher }
}
