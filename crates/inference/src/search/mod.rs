//! The search for modes, which runs before the chains and apart from them.
//!
//! It climbs from starts in the usual box, from the prior, and from very wide scales where there is no
//! prior. The climbs' ends are sorted into peaks. How much mass a peak holds is not decided here, but by
//! the chains' [jumps](crate::regions).

mod ascent;
mod peaks;
mod place;
mod starts;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::centring::Centring;
use crate::chains::{Chains, Outcome};
use crate::constants::{CLIMB_ALLOWANCE, NEGLIGIBLE, RUNAWAY, STARTS, STARTS_OPERATIONS, WAVES};
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::random::{Purpose, stream};
use crate::settings::{Init, Settings};
use ascent::{Ascent, Candidate};
pub(crate) use peaks::Peak;
pub(crate) use place::Place;
pub(crate) use starts::in_the_box;

/// What the search for modes did, and what it could not settle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchReport {
    /// From how many starts it climbed.
    pub starts: usize,
    /// A position far out in a direction in which the density never falls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runaway: Option<Vec<f64>>,
    /// Whether it was still finding modes that matter when it stopped.
    pub is_incomplete: bool,
    /// How many regions that may matter have no chain, and cannot be reached by a jump.
    pub unreached: usize,
}

/// What the search found.
#[derive(Default)]
pub(crate) struct Search {
    /// The peaks that deserve a closer look, by their ELBO from the highest.
    pub peaks: Vec<Peak>,
    /// The start that the caller gave for each chain.
    pub given: Vec<Option<Point>>,
    pub report: SearchReport,
}

impl Search {
    pub fn run(chains: &mut Chains) -> Outcome<Self> {
        let given =
            chains.each(|chain| starts::is_given(chain).then(|| in_the_box(chain)).transpose())?;
        let settings = chains.settings;
        let usual_work = chains.with_density(|density| usual_work(density, settings))?;
        let operations = chains.all[0].density.target.operations().max(20 * chains.dimension())
            + 50 * usual_work as usize;
        let first_wave = (STARTS_OPERATIONS / operations).clamp(STARTS[1], STARTS[0]);

        let mut search = Search { given, ..Search::default() };
        let mut runaways = Vec::new();
        for wave in 0..if settings.starts.is_some() { 1 } else { WAVES } {
            let (first, count) =
                (search.report.starts, settings.starts.unwrap_or(first_wave << wave));
            search.report.starts += count;
            let mut starts: Vec<_> = (first..first + count).map(|number| (number, None)).collect();
            if wave == 0 {
                let mut given: Vec<_> = search.given.iter().flatten().collect();
                given.dedup();
                starts.extend(given.into_iter().map(|point| (0, Some(point.clone()))));
            }
            let ends = chains.deal(starts, |density, (number, given)| {
                let is_given = given.is_some();
                let candidates = climb(density, settings, usual_work, number, given)?;
                Ok(candidates.into_iter().map(|one| (one, is_given)).collect::<Vec<_>>())
            })?;
            let mut ends: Vec<(Candidate, bool)> = ends.into_iter().flatten().collect();
            ends.sort_by(|a, b| b.0.elbo.total_cmp(&a.0.elbo));
            chains.with_density(|density| {
                density.lend(u64::MAX, |density| {
                    density.expect_work(usual_work);
                    for (end, is_given) in ends {
                        if density.target.magnitude(&end.place.point.position) > RUNAWAY {
                            runaways.push(end);
                        } else if end.is_resolved() {
                            peaks::add(&mut search.peaks, density, end, wave, is_given)?;
                        }
                    }
                    Ok(())
                })
            })?;
            if !search.is_finding_modes(wave) {
                break;
            }
        }
        let least = search.peaks.first().map(|best| best.best.elbo - NEGLIGIBLE);
        // A posterior that lies wholly at a mode out there only has odd units.
        let runaway =
            (runaways.into_iter()).find(|end| least.map_or(!end.is_mode, |least| end.elbo > least));
        search.report.runaway = runaway.map(|end| end.place.point.position);
        if search.report.runaway.is_some() && search.peaks.iter().any(|peak| peak.best.is_mode) {
            // The climbs that found no mode were on their way there.
            search.peaks.retain(|peak| peak.best.is_mode || peak.is_given);
        }
        let hopeless: Vec<bool> =
            search.peaks.iter().map(|peak| peak.is_hopeless(&search.peaks)).collect();
        let mut hopeless = hopeless.into_iter();
        search.peaks.retain(|_| hopeless.next() == Some(false));
        Ok(search)
    }

    /// Whether more starts may find more: this wave added a mode that rivals the best peak, or there are
    /// several modes and the best was found only by luck.
    fn is_finding_modes(&self, wave: usize) -> bool {
        let Some(best) = self.peaks.first() else { return true };
        let mut others = self.peaks.iter().skip(1).filter(|peak| peak.best.is_mode);
        let was_luck = best.wave == wave && best.approaches.len() <= 2;
        others.any(|peak| was_luck || (peak.wave == wave && peak.rivals(best)))
    }
}

fn radius(settings: &Settings) -> f64 {
    if settings.init.radius > 0.0 { settings.init.radius } else { Init::default().radius }
}

/// The candidates of the climb from the start with this number, or from one that the caller gave.
fn climb(
    density: &mut Density,
    settings: &Settings,
    usual_work: u64,
    number: usize,
    given: Option<Point>,
) -> Result<Vec<Candidate>, Halt> {
    let rng = &mut stream(settings.seed, settings.first_chain, number, Purpose::Search);
    // The mass of a hierarchy may lie towards its neck, at no mode. A climb in the declared coordinates
    // passes it by, but one in non-centred coordinates comes out of the neck and through it.
    let elements = density.target.hierarchy().map(|all| all.coordinates().to_vec());
    let elements = elements.filter(|_| number % 3 == 2 && settings.centring);
    let non_centred = elements.as_ref().map(|all| Centring::non_centred(all.len()));
    let mut ascent = None;
    density.lend(CLIMB_ALLOWANCE, |density| {
        density.expect_work(usual_work);
        let start = match given {
            None => starts::random(density, number, radius(settings), rng)?,
            given => given,
        };
        let Some(mut start) = start else { return Ok(()) };
        if let Some(elements) = &elements {
            density.set_centring(non_centred.as_ref());
            elements.iter().for_each(|&i| start.position[i] = rng.random_range(-1.0..1.0));
            density.evaluate(&mut start)?;
        }
        if start.is_finite() { ascent.insert(Ascent::new(start)).run(density, rng) } else { Ok(()) }
    })?;
    let candidates = density.lend(u64::MAX, |density| {
        density.set_centring(non_centred.as_ref());
        let candidates = ascent.into_iter().flat_map(Ascent::candidates);
        candidates.map(|candidate| candidate.declared(density)).collect()
    })?;
    Ok(candidates.unwrap_or_default())
}

/// The work of an evaluation at an ordinary start: the median of a few, under the least budget that lets
/// some of them finish.
fn usual_work(density: &mut Density, settings: &Settings) -> Result<u64, Halt> {
    let measured = density.lend(u64::MAX, |density| {
        let mut works = Vec::new();
        for budget in [1e5 as u64, 1e6 as u64, 1e7 as u64] {
            density.target.set_budget(Some(budget));
            for number in 0..4 {
                let rng = &mut stream(settings.seed, settings.first_chain, number, Purpose::Search);
                let start = starts::random(density, number % 2, radius(settings), rng)?;
                works.extend(start.map(|_| density.target.work()));
                if works == [0] {
                    break;
                }
            }
            works.sort_unstable();
            if let Some(&median) = works.get(works.len() / 2) {
                return Ok(median);
            }
        }
        Ok(0)
    })?;
    Ok(measured.unwrap_or(0))
}
