//! Warmup: the chains find the mass, and agree on coordinates, a metric and a step size.

mod fisher;
mod learner;
mod rank;
mod recentring;
mod schedule;
mod start;
mod step_size;
mod stranded;
mod window;

use serde::{Deserialize, Serialize};

use crate::driver::{Outcome, Team};
use crate::{Centring, Metric};
use learner::Learner;
use schedule::Schedule;
use step_size::StepSize;
use window::Window;

/// No chain is restarted before this many transitions, in which it may find a mode of its own.
const PATIENCE: usize = 25;

/// What warmup settled on. Every kept draw comes from the one kernel that this fixes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adaptation {
    /// How many warmup transitions each chain made.
    pub warmup: usize,
    /// The leapfrog step size, before any refinement.
    pub step_size: f64,
    /// The metric, in the coordinates that `centring` gives.
    pub metric: Metric,
    /// The map over the target's [`Hierarchy`](crate::Hierarchy), unless it is sampled as declared.
    pub centring: Option<Centring>,
}

pub(crate) fn run(team: &mut Team) -> Outcome<Adaptation> {
    let settings = team.settings;
    let target = &mut *team.chains[0].density.target;
    let length = if target.dimension() == 0 { Some(0) } else { settings.warmup };
    let schedule = Schedule::new(length, settings.chains);
    let hierarchy =
        if settings.centring && !schedule.is_spent() { target.hierarchy() } else { None };
    let coordinates = hierarchy.map_or(Vec::new(), |hierarchy| hierarchy.coordinates().to_vec());

    let learners = team.each(&mut vec![(); settings.chains], |chain, ()| Learner::new(chain))?;

    let starts: Vec<&[f64]> =
        learners.iter().map(|learner| &learner.declared.position[..]).collect();
    let centring = (!coordinates.is_empty()).then(|| recentring::initial(&coordinates, &starts));

    let mut warmup = Warmup { team, learners, schedule, coordinates, centring: None };
    warmup.recentre(centring)?;
    warmup.team.each(&mut warmup.learners, |chain, learner| learner.prepare(chain))?;
    let mut settled = false;
    loop {
        let round = warmup.schedule.next(settled);
        warmup.team.each(&mut warmup.learners, |chain, learner| learner.run(chain, round))?;
        if round.is_last {
            break;
        }
        settled = warmup.meet()?;
    }
    let Warmup { mut learners, schedule, centring, .. } = warmup;
    let tuned = StepSize::pooled(learners.iter().map(|learner| learner.step_size)).get();
    let step_size = settings.step_size.filter(|_| schedule.done() == 0).unwrap_or(tuned);
    Ok(Adaptation {
        warmup: schedule.done(),
        step_size,
        metric: learners.swap_remove(0).metric,
        centring,
    })
}

struct Warmup<'t, 'a> {
    team: &'t mut Team<'a>,
    learners: Vec<Learner>,
    schedule: Schedule,
    /// The coordinates of the hierarchy's elements.
    coordinates: Vec<usize>,
    centring: Option<Centring>,
}

impl Warmup<'_, '_> {
    /// Pools what the chains have learnt, and tells whether they have settled.
    ///
    /// Chains that lag far behind are left out of the pool, and keep a metric of their own.
    fn meet(&mut self) -> Outcome<bool> {
        let mut windows = self.windows();
        let scales: Vec<&[f64]> =
            self.learners.iter().map(|learner| learner.metric.scales()).collect();
        // At first most gaps only mean that some chains arrive sooner, and pooling speeds up the rest.
        let leniency = if self.schedule.done() < 20 { 50.0 } else { 1.0 };
        let lagging = stranded::lagging(&windows, &scales, leniency);
        let (laggards, leaders): (Vec<usize>, Vec<usize>) =
            (0..lagging.len()).partition(|&chain| lagging[chain]);
        if let Some(centring) = &self.centring {
            let fitted = recentring::fit(centring, &self.coordinates, &pick(&windows, &leaders));
            self.recentre(Some(fitted))?;
            windows = self.windows();
        }
        let disagreement = window::disagreement(&pick(&windows, &leaders));
        let is_calm =
            laggards.is_empty() && self.learners.iter().all(|learner| !learner.is_climbing);
        let breaks: usize = self.learners.iter().map(|learner| learner.breaks).sum();
        let done = self.schedule.done();
        let is_explored = done >= 250 || 100 * breaks < done * self.learners.len();
        let settled = is_calm && is_explored && disagreement < 0.3;
        let is_ending = self.schedule.is_ending(settled);
        if let (Some(centring), true) = (&mut self.centring, is_ending) {
            centring.influence =
                recentring::influence(self.coordinates.len(), &pick(&windows, &leaders));
            if centring.recentred().next().is_none() {
                self.recentre(None)?;
                windows = self.windows();
            }
        }

        let (choice, operations) =
            (self.team.settings.metric, self.team.chains[0].density.target.operations());
        let metric = fisher::estimate(
            choice,
            &pick(&windows, &leaders),
            &self.learners[leaders[0]].metric,
            operations,
        );
        let step_size =
            StepSize::pooled(leaders.iter().map(|&chain| self.learners[chain].step_size));
        for (chain, learner) in self.learners.iter_mut().enumerate() {
            learner.stranded_for = if lagging[chain] { learner.stranded_for + 1 } else { 0 };
            if lagging[chain] && !is_ending {
                learner.metric =
                    fisher::estimate(choice, &[&windows[chain]], &learner.metric, operations);
                learner.step_size = StepSize::pooled([learner.step_size].into_iter());
            } else {
                (learner.metric, learner.step_size) = (metric.clone(), step_size);
            }
        }
        for (&laggard, &leader) in laggards.iter().zip(leaders.iter().cycle()) {
            self.restart_if_stranded(laggard, leader);
        }
        Ok(settled)
    }

    fn windows(&mut self) -> Vec<Window> {
        let chains = self.team.chains.iter_mut().zip(&self.learners);
        chains.map(|(chain, learner)| learner.history.window(&mut chain.density)).collect()
    }

    /// Moves every chain to new coordinates, or to the declared ones if some state overflows in those.
    fn recentre(&mut self, centring: Option<Centring>) -> Outcome<()> {
        for (chain, learner) in self.team.chains.iter_mut().zip(&self.learners) {
            if !learner
                .recentre(chain, centring.as_ref())
                .map_err(|halt| (chain.report.chain, halt))?
            {
                return self.recentre(None);
            }
        }
        self.centring = centring;
        Ok(())
    }

    /// Moves a laggard to a leader's place, once it has stopped climbing or has had time enough.
    /// Their random streams differ, so they part at once.
    fn restart_if_stranded(&mut self, laggard: usize, leader: usize) {
        let Learner { is_climbing, stranded_for, .. } = self.learners[laggard];
        let done = self.schedule.done();
        let has_had_time = done >= if is_climbing { 4 * PATIENCE } else { PATIENCE };
        if has_had_time && stranded_for >= 2 {
            self.learners[laggard] = self.learners[leader].clone();
            self.team.chains[laggard].point = self.team.chains[leader].point.clone();
            self.team.chains[laggard].report.restarts += 1;
        }
    }
}

fn pick<'w>(windows: &'w [Window], chains: &[usize]) -> Vec<&'w Window> {
    chains.iter().map(|&chain| &windows[chain]).collect()
}
