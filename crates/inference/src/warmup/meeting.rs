//! Between rounds, the chains meet and pool what they have learnt.

use super::learner::Learner;
use super::schedule::Schedule;
use super::step_size::StepSize;
use super::window::{self, Window};
use super::{fisher, reach, recentring, stranded};
use crate::Centring;
use crate::team::{Outcome, Team};

/// No chain is restarted before this many transitions, in which it may find a mode of its own.
const PATIENCE: usize = 25;
/// Chains have settled when they disagree less than this: a few effective draws in each half window.
const SETTLED: f64 = 0.3;
/// Where over 1% of trajectories break, curvature varies, and the step size must have met the tails.
/// Warmup then lasts at least this long.
const EXPLORATION: usize = 250;

pub(super) struct Warmup<'t, 'a> {
    pub team: &'t mut Team<'a>,
    pub learners: Vec<Learner>,
    pub schedule: Schedule,
    /// The coordinates of the hierarchy's elements.
    pub coordinates: Vec<usize>,
    pub centring: Option<Centring>,
}

impl Warmup<'_, '_> {
    /// Revises the coordinates and the kernels, and tells whether the chains have settled.
    ///
    /// Chains that lag far behind the leaders are left out of the pool.
    pub fn meet(&mut self) -> Outcome<bool> {
        let mut windows = Vec::new();
        self.refresh(&mut windows);
        let (laggards, leaders) = self.standings(&windows);
        if let Some(centring) = &self.centring {
            let fitted = recentring::fit(centring, &self.coordinates, &pick(&windows, &leaders));
            self.recentre(Some(fitted))?;
            self.refresh(&mut windows);
        }
        let settled = laggards.is_empty() && self.have_settled(&pick(&windows, &leaders));
        let is_ending = self.schedule.is_ending(settled);
        if is_ending && let Some(centring) = &mut self.centring {
            centring.influence =
                recentring::influence(self.coordinates.len(), &pick(&windows, &leaders));
            if !centring.is_worthwhile() {
                self.recentre(None)?;
                self.refresh(&mut windows);
            }
        }
        if is_ending {
            self.share_kernel(&windows, &leaders, &[&leaders[..], &laggards].concat())?;
        } else {
            self.share_kernel(&windows, &leaders, &leaders)?;
            for &laggard in &laggards {
                self.share_kernel(&windows, &[laggard], &[laggard])?;
            }
        }
        for (&laggard, &leader) in laggards.iter().zip(leaders.iter().cycle()) {
            self.restart_if_stranded(laggard, leader);
        }
        Ok(settled)
    }

    /// The laggards, and the leaders, of which there is at least one.
    fn standings(&mut self, windows: &[Window]) -> (Vec<usize>, Vec<usize>) {
        let scales: Vec<&[f64]> =
            self.learners.iter().map(|learner| learner.metric.scales()).collect();
        // At first most gaps only mean that some chains arrive sooner, and pooling speeds up the rest.
        let leniency = if self.schedule.done() < 20 { 50.0 } else { 1.0 };
        let lagging = stranded::lagging(windows, &scales, leniency);
        for (learner, &lags) in self.learners.iter_mut().zip(&lagging) {
            learner.stranded_for = if lags { learner.stranded_for + 1 } else { 0 };
        }
        (0..lagging.len()).partition(|&chain| lagging[chain])
    }

    fn have_settled(&self, windows: &[&Window]) -> bool {
        let (done, learners) = (self.schedule.done(), &self.learners);
        let breaks: usize = learners.iter().map(|learner| learner.breaks).sum();
        (done >= EXPLORATION || 100 * breaks < done * learners.len())
            && learners.iter().all(|learner| !learner.is_climbing)
            && window::disagreement(windows) < SETTLED
    }

    /// Estimates a kernel from the chains `from`, and gives it to the chains `to`.
    fn share_kernel(&mut self, windows: &[Window], from: &[usize], to: &[usize]) -> Outcome<()> {
        let (choice, operations) =
            (self.team.settings.metric, self.team.chains[0].density.target.operations());
        let mut metric = fisher::estimate(
            choice,
            &pick(windows, from),
            &self.learners[from[0]].metric,
            operations,
        );
        let step_size = StepSize::pooled(from.iter().map(|&chain| self.learners[chain].step_size));
        let mut time = reach::LEAST_TIME;
        if self.team.settings.sampler.has_fixed_steps() {
            let chain = &mut self.team.chains[from[0]];
            time = reach::fit(chain, &mut metric, &pick(windows, from))
                .map_err(|halt| (chain.report.chain, halt))?;
        }
        for &chain in to {
            let learner = &mut self.learners[chain];
            (learner.metric, learner.step_size, learner.time) = (metric.clone(), step_size, time);
        }
        Ok(())
    }

    /// Brings the windows up to date. The old ones go first, since they are most of a run's memory.
    fn refresh(&mut self, windows: &mut Vec<Window>) {
        windows.clear();
        let chains = self.team.chains.iter_mut().zip(&self.learners);
        windows.extend(chains.map(|(chain, learner)| learner.history.window(&mut chain.density)));
    }

    /// Moves every chain to new coordinates, or to the declared ones if some state overflows in those.
    pub fn recentre(&mut self, centring: Option<Centring>) -> Outcome<()> {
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
