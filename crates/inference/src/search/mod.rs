//! The search for modes, which runs before the chains and apart from them.
//!
//! It climbs from starts in the usual box, from the prior, and from very wide scales where there is no
//! prior. The climbs' ends are sorted into peaks. How much mass a peak holds is not decided here, but by
//! the chains' [jumps](crate::regions).

mod ascent;
mod peaks;
mod place;
mod plateau;
mod starts;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::centring::Centring;
use crate::chains::{Chains, Outcome};
use crate::constants::{
    CLIMB_ALLOWANCE, LEAST_EVALUATIONS, MOST_BATCHES, NEGLIGIBLE, RUNAWAY, STARTS,
    STARTS_OPERATIONS, WAVES, WORK_BUDGETS,
};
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
    /// The coordinates along each of which, alone, the density never falls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub level: Vec<usize>,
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
    /// The candidates that lie beyond any sensible number.
    runaways: Vec<Candidate>,
    /// The [`Target::work`](crate::Target::work) of an ordinary evaluation.
    usual_work: u64,
}

impl Search {
    pub fn run(chains: &mut Chains) -> Outcome<Self> {
        let given =
            chains.each(|chain| starts::is_given(chain).then(|| in_the_box(chain)).transpose())?;
        let settings = chains.settings;
        let usual_work = chains.explore(|density| usual_work(density, settings))?;
        let mut search = Search { given, usual_work, ..Search::default() };
        match settings.starts {
            Some(count) => search.add_starts(chains, count, 0)?,
            None => search.add_waves(chains)?,
        }
        search.drop_runaways();
        let hopeless: Vec<bool> =
            search.peaks.iter().map(|peak| peak.is_hopeless(&search.peaks)).collect();
        let mut hopeless = hopeless.into_iter();
        search.peaks.retain(|_| hopeless.next() == Some(false));
        Ok(search)
    }

    /// Takes as many starts as are cheap, and then more for as long as they find more.
    fn add_waves(&mut self, chains: &mut Chains) -> Outcome<()> {
        let operations = chains.all[0].density.target.operations().max(20 * chains.dimension())
            + 50 * self.usual_work as usize;
        let batch = (STARTS_OPERATIONS / operations).clamp(STARTS[0], STARTS[1]);
        self.add_starts(chains, batch, 0)?;
        let spent: u64 = chains.all.iter().map(|chain| chain.density.evaluations).sum();
        let total = (batch * LEAST_EVALUATIONS / spent.max(1) as usize).min(MOST_BATCHES * batch);
        self.add_starts(chains, total.saturating_sub(batch), 0)?;
        for wave in 1..WAVES {
            if !self.is_finding_modes(wave - 1) {
                break;
            }
            self.add_starts(chains, self.report.starts + batch, wave)?;
        }
        Ok(())
    }

    /// Climbs from this many more random starts, and the first time also from the caller's.
    fn add_starts(&mut self, chains: &mut Chains, count: usize, wave: usize) -> Outcome<()> {
        let (settings, usual_work, first) = (chains.settings, self.usual_work, self.report.starts);
        let mut given: Vec<_> = self.given.iter().flatten().filter(|_| first == 0).collect();
        given.dedup();
        let random = (first..first + count).map(|number| (number, None));
        let starts = random.chain(given.into_iter().map(|point| (0, Some(point.clone()))));
        let ends = chains.deal(starts, |density, (number, given)| {
            let is_given = given.is_some();
            let candidates = climb(density, settings, usual_work, number, given)?;
            Ok(candidates.into_iter().map(|one| (one, is_given)).collect::<Vec<_>>())
        })?;
        self.report.starts += count;
        let mut ends: Vec<(Candidate, bool)> = ends.into_iter().flatten().collect();
        ends.sort_by(|a, b| b.0.elbo.total_cmp(&a.0.elbo));
        chains.explore(|density| {
            density.expect_work(usual_work);
            for (end, is_given) in ends {
                if density.target.magnitude(&end.place.point.position) > RUNAWAY {
                    self.runaways.push(end);
                } else if end.is_resolved() {
                    peaks::add(&mut self.peaks, density, end, wave, is_given)?;
                }
            }
            Ok(())
        })
    }

    /// Reports a climb that ran off to infinity without losing mass on the way.
    fn drop_runaways(&mut self) {
        let least = self.peaks.first().map(|best| best.best.elbo - NEGLIGIBLE);
        // A posterior that lies wholly at a mode out there only has odd units.
        let matters = |end: &Candidate| least.map_or(!end.place.is_mode, |least| end.elbo > least);
        self.report.runaway =
            self.runaways.drain(..).find(matters).map(|end| end.place.point.position);
        if self.report.runaway.is_some() && self.peaks.iter().any(|peak| peak.best.place.is_mode) {
            // The climbs that found no mode were on their way there.
            self.peaks.retain(|peak| peak.best.place.is_mode || peak.is_given);
        }
    }

    /// Reports the coordinates along which the density never falls, far out from the best peak.
    pub fn try_plateaus(&mut self, chains: &mut Chains) -> Outcome<()> {
        let Some(best) = self.peaks.first() else { return Ok(()) };
        self.report.level = chains.explore(|density| {
            density.expect_work(self.usual_work);
            plateau::level_coordinates(density, &best.best.place.point)
        })?;
        Ok(())
    }

    /// Whether more starts may find more: this wave added a mode that rivals the best peak, or there are
    /// several modes and the best was found only by luck.
    fn is_finding_modes(&self, wave: usize) -> bool {
        let Some(best) = self.peaks.first() else { return true };
        let mut others = self.peaks.iter().skip(1).filter(|peak| peak.best.place.is_mode);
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
    density.explore(|density| {
        density.set_centring(non_centred.as_ref());
        let candidates = ascent.into_iter().flat_map(Ascent::candidates);
        candidates.map(|candidate| candidate.declared(density)).collect()
    })
}

/// The work of an evaluation at an ordinary start: the least of a few, under the least budget that lets
/// some of them finish.
///
/// If none does at first, a fault of the target is from then on an error, as it would be in a chain. A loop that
/// never ends is thus reported once, and does not run to its limit at every start.
fn usual_work(density: &mut Density, settings: &Settings) -> Result<u64, Halt> {
    let mut works = Vec::new();
    for budget in WORK_BUDGETS {
        density.target.set_budget(Some(budget));
        for number in 0..4 {
            let rng = &mut stream(settings.seed, settings.first_chain, number, Purpose::Search);
            let start = starts::random(density, number % 2, radius(settings), rng)?;
            works.extend(start.map(|_| density.target.work()));
            if works == [0] {
                break;
            }
        }
        if let Some(&least) = works.iter().min() {
            return Ok(least);
        }
        density.target.set_searching(false);
    }
    Ok(0)
}
