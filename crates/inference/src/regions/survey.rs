//! From the peaks of the search to the regions that may matter.

use super::Region;
use super::pilot::{Fit, Pilot};
use super::wall::Wall;
use crate::adaptation::Adaptation;
use crate::chains::{Chains, Outcome};
use crate::constants::{LEAST_JUMP_RATE, NEGLIGIBLE, PILOT_PATIENCE, PILOTS, RUNAWAY, WAVES};
use crate::density::Density;
use crate::error::Halt;
use crate::psis::log_sum_exp;
use crate::sampler::Sampler;
use crate::search::{Peak, SearchReport};
use crate::settings::Settings;
use crate::vector::mean;

/// The pilot chains that are left, from the highest ELBO to the lowest.
pub(crate) struct Survey {
    pilots: Vec<Pilot>,
}

impl Survey {
    /// Runs a pilot chain from each peak, until one is left or all have ended their warmup.
    pub fn run(chains: &mut Chains, peaks: &[Peak], report: &mut SearchReport) -> Outcome<Self> {
        let (settings, mut room) = (chains.settings, PILOTS);
        let (mut pilots, mut has_more_modes) = (Vec::new(), false);
        for peak in peaks {
            let room = &mut room[usize::from(!peak.best.place.is_mode)];
            if *room > 0 || peak.is_given {
                // No chain has such a number, so none shares a pilot's random streams.
                let number = !settings.first_chain.wrapping_mul(1 << 16).wrapping_add(pilots.len());
                pilots.push(Pilot::new(number, peak));
                *room = room.saturating_sub(1);
            } else {
                has_more_modes |= peak.best.place.is_mode;
            }
        }
        let mut survey = Survey { pilots };
        // A pilot that starts at no mode first moves to where its mass is, so that walls can be placed.
        let adrift = survey.pilots.iter_mut().filter(|pilot| !pilot.place.is_mode);
        chains.deal(adrift, |density, pilot| pilot.advance(density, settings))?;
        loop {
            chains.explore(|density| survey.build_walls(density))?;
            let running = survey.pilots.iter_mut().filter(|pilot| !pilot.is_finished);
            chains.deal(running, |density, pilot| pilot.advance(density, settings))?;
            chains.explore(|density| survey.thin(density, report))?;
            if survey.pilots.len() < 2 || survey.pilots.iter().all(|pilot| pilot.is_finished) {
                break;
            }
        }
        report.is_incomplete = (has_more_modes && survey.pilots.len() > 1)
            || survey.pilots.iter().any(|pilot| pilot.wave == WAVES - 1);
        Ok(survey)
    }

    /// Builds a wall across each valley that has none.
    fn build_walls(&mut self, density: &mut Density) -> Result<(), Halt> {
        for (a, b) in (0..self.pilots.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let sides =
                [&self.pilots[a], &self.pilots[b]].map(|one| (one.report.chain, &one.place));
            if self.pilots[a].wall_toward(&self.pilots[b]).is_none()
                && let Some([forth, back]) = Wall::between(density, sides)?
            {
                self.pilots[a].walls.push(forth);
                self.pilots[b].walls.push(back);
            }
        }
        Ok(())
    }

    /// Drops the pilots that ran away or are in negligible mass, and merges those that overlap.
    fn thin(&mut self, density: &mut Density, report: &mut SearchReport) -> Result<(), Halt> {
        // A pilot that could not complete its first rounds is on no ground that a chain could use.
        self.pilots.retain(|pilot| pilot.fit.is_some() && pilot.warmup.is_some());
        self.pilots.retain(|pilot| {
            let position = &pilot.place.point.position;
            let has_run_away = density.target.magnitude(position) > RUNAWAY;
            if has_run_away && position.iter().all(|x| x.is_finite()) {
                report.runaway.get_or_insert_with(|| position.clone());
            }
            !has_run_away
        });
        self.pilots.sort_by(|a, b| fit(b).elbo.total_cmp(&fit(a).elbo));
        let mut kept: Vec<Pilot> = Vec::new();
        'pilots: for mut pilot in std::mem::take(&mut self.pilots) {
            for better in kept.iter_mut().filter(|better| better.warmup.is_some()) {
                if better.meets(density, &pilot)? {
                    if better.wall_toward(&pilot).is_some() && (better.go_home() | pilot.go_home())
                    {
                        kept.push(pilot);
                        continue 'pilots;
                    }
                    better
                        .merged
                        .extend(fit(&pilot).draws.last().map(|draw| draw.position.clone()));
                    better.merged.extend(pilot.merged);
                    better.wave = better.wave.min(pilot.wave);
                    better.is_given |= pilot.is_given;
                    continue 'pilots;
                }
            }
            let own = fit(&pilot);
            // A short pilot may not yet have seen the whole width of its region.
            let doubt = (10 + pilot.place.scales.len().min(60)) * PILOT_PATIENCE / own.transitions;
            let margin = NEGLIGIBLE + if pilot.is_finished { 0.0 } else { doubt as f64 };
            let best = kept.iter().map(fit).find(|better| !better.is_climbing);
            if let Some(best) = best.filter(|_| !pilot.is_given)
                && log_most_share(&own.jump_ratios(density, best)?) < -margin
            {
                continue;
            }
            kept.push(pilot);
        }
        let numbers: Vec<usize> = kept.iter().map(|pilot| pilot.report.chain).collect();
        for pilot in &mut kept {
            pilot.walls.retain(|wall| numbers.contains(&wall.neighbour));
        }
        self.pilots = kept;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.pilots.len()
    }

    /// Starts for this many chains, which take the regions in turn, those of the caller's starts last.
    /// With them comes the number of regions that then have no chain.
    pub fn starts(&self, first_chain: usize, count: usize) -> (Vec<Vec<f64>>, usize) {
        let (given, free): (Vec<&Pilot>, Vec<&Pilot>) =
            self.pilots.iter().partition(|pilot| pilot.is_given);
        let unreached = free.len().saturating_sub(count);
        let mut pilots = [free, given].concat();
        if pilots.is_empty() {
            return (Vec::new(), 0);
        }
        // Chains that run apart take turns as well.
        let turn = if count == 1 { first_chain.saturating_sub(1) % pilots.len() } else { 0 };
        pilots.rotate_left(turn);
        let each = count.div_ceil(pilots.len());
        let start = |chain: usize| {
            let (pilot, turn) = (pilots[chain % pilots.len()], chain / pilots.len());
            let draws = &fit(pilot).draws;
            let own = &draws[draws.len() - 1 - turn * draws.len() / each].position;
            turn.checked_sub(1).and_then(|turn| pilot.merged.get(turn)).unwrap_or(own).clone()
        };
        ((0..count).map(start).collect(), unreached)
    }

    /// The regions, if there are several and jumps join them all. The pilots have tuned no kernel for a
    /// sampler other than NUTS, so its chains do not jump.
    pub fn regions(
        &self,
        density: &mut Density,
        settings: &Settings,
    ) -> Result<Option<Vec<Region>>, Halt> {
        let count = self.pilots.len();
        if count < 2 || settings.sampler != Sampler::Nuts {
            return Ok(None);
        }
        let (mut regions, mut links) = (Vec::new(), Vec::new());
        for (from, pilot) in self.pilots.iter().enumerate() {
            let (mut log_share, mut exit_rate) = (0.0f64, 0.0);
            for to in (0..count).filter(|&to| to != from) {
                let ratios = fit(pilot).jump_ratios(density, fit(&self.pilots[to]))?;
                log_share = log_share.min(log_most_share(&ratios));
                let rates: Vec<f64> = ratios.iter().map(|log| log.min(0.0).exp()).collect();
                exit_rate += mean(&rates) / (count - 1) as f64;
                links.extend((mean(&rates) >= LEAST_JUMP_RATE).then_some([from, to]));
            }
            let Fit { centring, shape, .. } = fit(pilot);
            let warmup = pilot.warmup.as_ref().expect("a pilot with a fit has a warmup");
            regions.push(Region {
                position: pilot.place.point.position.clone(),
                deviations: pilot.place.scales.clone(),
                most_share: log_share.exp(),
                exit_rate,
                adaptation: Adaptation {
                    centring: centring.clone(),
                    ..warmup.adaptation(settings, pilot.report.warmup)
                },
                shape: shape.clone(),
            });
        }
        let mut joined = vec![0];
        while let Some(link) = links.iter().find(|[a, b]| joined.contains(a) != joined.contains(b))
        {
            joined.push(if joined.contains(&link[0]) { link[1] } else { link[0] });
        }
        Ok((joined.len() == count).then_some(regions))
    }
}

fn fit(pilot: &Pilot) -> &Fit {
    pilot.fit.as_ref().expect("pilots with no fit are dropped")
}

/// A bound on a region's share of the mass, from the sorted log ratios of jumps out of it.
///
/// A ratio's expectation is the mass that the jumps reach over the region's own, whatever the maps. By
/// Markov's inequality, at most half of the ratios are twice that, and their mean is seldom 50 times that.
fn log_most_share(ratios: &[f64]) -> f64 {
    let log_mean = log_sum_exp(ratios) - (ratios.len() as f64).ln();
    f64::min(2f64.ln() - ratios[(ratios.len() - 1) / 2], 50f64.ln() - log_mean)
}
