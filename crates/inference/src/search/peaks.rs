//! Sorting the candidates of many climbs into peaks, between which the density dips.

use super::ascent::{Candidate, elbo_noise};
use crate::constants::{NEGLIGIBLE, hopeless_gap};
use crate::density::Density;
use crate::error::Halt;

/// With how many of the nearest peaks a candidate is compared.
const NEIGHBOURS: usize = 4;

/// The candidates that no valley parts from the best of them.
pub(crate) struct Peak {
    pub best: Candidate,
    /// The approaches of those candidates that are about as good.
    pub approaches: Vec<Vec<f64>>,
    /// The wave of starts that found it.
    pub wave: usize,
    /// Whether the caller starts a chain on its slopes.
    pub is_given: bool,
}

/// Adds a candidate to its peak, or as a new one. The peaks stay in order of their ELBO.
pub(super) fn add(
    peaks: &mut Vec<Peak>,
    density: &mut Density,
    candidate: Candidate,
    wave: usize,
    is_given: bool,
) -> Result<(), Halt> {
    let distance = |peak: &Peak| {
        let (from, to) = (&candidate.place, &peak.best.place);
        from.distance(&to.point.position).max(to.distance(&from.point.position))
    };
    let mut nearest: Vec<(f64, usize)> = peaks.iter().map(distance).zip(0..).collect();
    nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut found = None;
    for &(_, index) in nearest.iter().take(NEIGHBOURS) {
        if !candidate.place.is_apart_from(density, &peaks[index].best.place)? {
            found = Some(index);
            break;
        }
    }
    let (approach, noise) = (candidate.approach.clone(), elbo_noise(candidate.place.scales.len()));
    if let Some(peak) = found.map(|index| &mut peaks[index]) {
        peak.is_given |= is_given;
        if candidate.elbo > peak.best.elbo + noise {
            (peak.best, peak.approaches) = (candidate, vec![approach]);
        } else if candidate.elbo > peak.best.elbo - noise {
            peak.approaches.push(approach);
            if candidate.place.is_mode && !peak.best.place.is_mode {
                peak.best = candidate;
            }
        }
    } else {
        peaks.push(Peak { best: candidate, approaches: vec![approach], wave, is_given });
    }
    peaks.sort_by(|a, b| b.best.elbo.total_cmp(&a.best.elbo));
    Ok(())
}

impl Peak {
    /// Starts for this many chains. R-hat can show only what the chains do not share from the outset, so
    /// they are spread evenly over the approaches, from the nearest to the peak to the farthest.
    pub fn starts(&self, count: usize) -> Vec<Vec<f64>> {
        let mut approaches: Vec<&Vec<f64>> = self.approaches.iter().collect();
        approaches
            .sort_by(|a, b| self.best.place.distance(a).total_cmp(&self.best.place.distance(b)));
        let place = |chain: usize| (2 * chain + 1) * approaches.len() / (2 * count);
        (0..count).map(|chain| approaches[place(chain)].clone()).collect()
    }

    /// Whether its ELBO is near enough to the best peak's that it may well matter.
    pub(super) fn rivals(&self, best: &Peak) -> bool {
        self.best.elbo > best.best.elbo - NEGLIGIBLE - elbo_noise(self.best.place.scales.len())
    }

    /// Whether another peak is so much higher, by both measures, that this one needs no closer look.
    pub fn is_hopeless(&self, peaks: &[Peak]) -> bool {
        let (own, gap) = (&self.best, hopeless_gap(self.best.place.scales.len()));
        let dwarfs = |Peak { best: other, .. }: &Peak| {
            other.elbo > own.elbo + gap
                && other.place.point.log_density > own.place.point.log_density + gap
        };
        !self.is_given && peaks.iter().any(dwarfs)
    }
}
