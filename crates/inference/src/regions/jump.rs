//! A transition among several regions (after Pompe et al., arXiv:1812.02609).
//!
//! The state gains a label `i`, the region that it belongs to, with the joint density `π(x) p(i | x)`.
//! Here `p(i | x)` is in proportion to a Student's t around each region. It sums to one, so the draws of
//! `x` are from `π` however well the regions are fitted. Each step leaves the joint density invariant:
//!
//! 1. The label is drawn from `p(i | x)`.
//! 2. A jump proposes the same whitened position in another region. The map is its own inverse, so
//!    Metropolis accepts it by the ratio of the joint densities times the map's Jacobian.
//! 3. The region's own kernel moves `x`. It is reversible under `π`, so the move is accepted by the
//!    ratio of `p(i | x)` alone, which is 1 when the regions lie apart.
//!
//! No region's mass is estimated, and a poor fit only makes jumps rarer.

use rand::RngExt;

use super::Region;
use super::chart::{Chart, Whitened};
use crate::chain::Chain;
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::psis::log_sum_exp;
use crate::random::{Purpose, Stream};
use crate::transition::Transition;

/// The charts of all the regions.
pub(crate) struct Atlas<'a> {
    regions: &'a [Region],
    charts: Vec<Chart<'a>>,
    /// A planted bias, which the invariance tests must detect.
    #[cfg(test)]
    pub drops_jacobian: bool,
    /// Another.
    #[cfg(test)]
    pub ignores_membership: bool,
}

/// A position as every region sees it.
struct Located {
    whitened: Vec<Whitened>,
    /// `log p(i | x)`.
    log_membership: Vec<f64>,
}

impl<'a> Atlas<'a> {
    pub fn new(regions: &'a [Region]) -> Self {
        let chart =
            |region: &'a Region| Chart::new(region.adaptation.centring.as_ref(), &region.shape);
        Atlas {
            regions,
            charts: regions.iter().map(chart).collect(),
            #[cfg(test)]
            drops_jacobian: false,
            #[cfg(test)]
            ignores_membership: false,
        }
    }

    fn locate(&self, density: &mut Density, position: &[f64]) -> Located {
        let whitened: Vec<_> =
            self.charts.iter().map(|one| one.whiten(density, position)).collect();
        // Where no region's map is defined, all are alike.
        let affinities: Vec<f64> = whitened.iter().map(|x| x.log_affinity().max(-1e15)).collect();
        let total = log_sum_exp(&affinities);
        Located { whitened, log_membership: affinities.iter().map(|x| x - total).collect() }
    }

    /// The region to which a position most probably belongs.
    pub fn region_of(&self, density: &mut Density, position: &[f64]) -> usize {
        let membership = self.locate(density, position).log_membership;
        (0..membership.len()).max_by(|&a, &b| membership[a].total_cmp(&membership[b])).unwrap_or(0)
    }

    /// Moves a chain whose point is in the target's coordinates.
    pub fn transition(&self, chain: &mut Chain, warmup: bool) -> Result<Transition, Halt> {
        let (rng, count) = (&mut chain.stream(Purpose::Jump), self.regions.len());
        let mut here = self.locate(&mut chain.density, &chain.point.position);
        let mut left: f64 = rng.random();
        let drawn = here.log_membership.iter().position(|log| {
            left -= log.exp();
            left < 0.0
        });
        let mut label = drawn.unwrap_or(count - 1);

        let Chain { density, point, report, .. } = chain;
        report.visits.resize(count, 0);
        report.jumps.resize(count, 0);
        for _ in 0..count / 2 {
            let other = (label + rng.random_range(1..count)) % count;
            if let Some(arrival) = self.jump(density, (point, &here), [label, other], rng)? {
                ((*point, here), label) = (arrival, other);
                report.jumps[label] += 1;
            }
        }
        report.visits[label] += 1;

        let (start, adaptation) = (point.clone(), &self.regions[label].adaptation);
        density.set_centring(adaptation.centring.as_ref());
        *point = density.standardise(&start).0;
        let tuning = adaptation.tuning(report.draws, chain.settings.max_depth);
        let made = chain.transition(tuning, warmup)?;
        let end = chain.density.declare(&chain.point)?;
        let there = self.locate(&mut chain.density, &end.position);
        let log_ratio = there.log_membership[label] - here.log_membership[label];
        #[cfg(test)]
        let log_ratio = if self.ignores_membership { 0.0 } else { log_ratio };
        chain.point = if accepts(log_ratio, rng) && end.is_finite() { end } else { start };
        Ok(made)
    }

    /// Where a jump lands, if it is accepted.
    fn jump(
        &self,
        density: &mut Density,
        (point, here): (&Point, &Located),
        [from, to]: [usize; 2],
        rng: &mut Stream,
    ) -> Result<Option<(Point, Located)>, Halt> {
        let whitened = &here.whitened[from];
        let (position, log_jacobian) = self.charts[to].declare(density, &whitened.position);
        let log_jacobian = log_jacobian - whitened.log_jacobian;
        if !log_jacobian.is_finite() {
            return Ok(None);
        }
        #[cfg(test)]
        let log_jacobian = if self.drops_jacobian { 0.0 } else { log_jacobian };
        let proposal = density.point_at(position)?;
        let there = self.locate(density, &proposal.position);
        let log_ratio = (proposal.log_density + there.log_membership[to])
            - (point.log_density + here.log_membership[from])
            + log_jacobian;
        Ok((proposal.is_finite() && accepts(log_ratio, rng)).then_some((proposal, there)))
    }
}

fn accepts(log_ratio: f64, rng: &mut Stream) -> bool {
    rng.random::<f64>() < log_ratio.exp()
}
