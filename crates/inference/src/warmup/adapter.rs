//! What one chain does and remembers in warmup.

use super::schedule::Round;
use super::step_size::StepSize;
use super::trajectory_length;
use super::window::History;
use crate::centring::Centring;
use crate::chain::Chain;
use crate::constants::{BREAK_PENALTY, FIRST_REFINED};
use crate::density::Point;
use crate::error::Halt;
use crate::metric::Metric;
use crate::settings::Settings;
use crate::transition::Tuning;
use crate::warp::Warp;

pub(crate) struct Adapter {
    pub metric: Metric,
    pub(super) step_size: StepSize,
    /// How long a trajectory of fixed length should last.
    pub time: f64,
    pub history: History,
    /// The chain's state in the target's coordinates, as of the last round.
    declared: Point,
    /// The transitions that it has run.
    done: usize,
    /// Whether the log density was still rising in the last round.
    pub is_climbing: bool,
    /// How many trajectories of some length have broken off at an irreversible step.
    pub breaks: usize,
    /// How many transitions were allowed to refine their steps, and how many of them did.
    pub refinable: usize,
    pub refined: usize,
    /// How many of those did not end at an irreversible step.
    pub passed: usize,
    /// How many of those transitions had an implicit step that could not be solved.
    pub unsolved: usize,
}

impl Adapter {
    pub fn new(settings: &Settings, start: Point) -> Self {
        let dimension = start.position.len();
        Adapter {
            metric: (settings.initial_metric.clone())
                .unwrap_or_else(|| Metric::diagonal(vec![1.0; dimension])),
            step_size: StepSize::new(settings.step_size.unwrap_or(1.0)),
            time: trajectory_length::LEAST_TIME,
            history: History::new(dimension, settings.chains),
            declared: start,
            done: 0,
            is_climbing: true,
            breaks: 0,
            refinable: 0,
            refined: 0,
            passed: 0,
            unsolved: 0,
        }
    }

    /// Moves the chain to its declared state in these coordinates, and tells whether it is finite there.
    pub fn recentre(
        &self,
        chain: &mut Chain,
        centring: Option<&Centring>,
        warps: &[Warp],
    ) -> Result<bool, Halt> {
        chain.density.set_centring(centring);
        chain.density.set_warps(warps);
        chain.point = chain.density.standardise(&self.declared).0;
        if !chain.density.is_reparameterised() {
            return Ok(true);
        }
        chain.density.evaluate(&mut chain.point)?;
        Ok(chain.point.is_finite())
    }

    pub(super) fn run(&mut self, chain: &mut Chain, round: Round) -> Result<(), Halt> {
        let (settings, first) = (chain.settings, self.done);
        let planned = round.planned + chain.report.warmup - first;
        let round_start = first / round.pace;
        let target = settings.acceptance_target(chain.point.position.len());
        let max_depth = round.max_depth.min(settings.max_depth);
        let refine = round.is_last || (!self.is_climbing && round_start >= FIRST_REFINED);
        // Under a poor metric, a step may land where a solver takes very long to fail.
        if chain.density.target.work() > 0 {
            chain.density.evaluate_declared(&mut self.declared)?;
            chain.density.expect_work(chain.density.target.work());
        }
        if !chain.point.position.is_empty() && (first > 0 || settings.step_size.is_none()) {
            self.step_size.search(chain, &self.metric)?;
        }
        for transition in first..first + round.length {
            let step_size = self.step_size.get();
            let steps = trajectory_length::steps(settings, self.time, step_size, max_depth);
            let steps = steps.unwrap_or(1);
            let tuning = Tuning { metric: &self.metric, step_size, steps, max_depth, refine };
            let made = chain.transition(tuning, true)?;
            chain.record(&made, true, planned)?;
            let is_broken = made.irreversible && made.statistics.tree_depth >= 3;
            let acceptance = made.plain_acceptance - BREAK_PENALTY * f64::from(is_broken);
            self.step_size.update(acceptance, target);
            self.breaks += usize::from(is_broken);
            self.refinable += usize::from(refine);
            self.refined += usize::from(made.refined);
            self.passed += usize::from(made.refined && !made.irreversible);
            self.unsolved += usize::from(refine && made.unsolved);
            let (paced, ends_pace) = (transition / round.pace, (transition + 1) % round.pace == 0);
            if !round.is_last && ends_pace && self.history.wants(paced) {
                self.history.push(paced, chain.density.declare(&chain.point)?);
            }
        }
        self.done += round.length;
        if !round.is_last {
            self.declared = chain.density.declare(&chain.point)?;
            let done = round_start + round.length / round.pace;
            self.is_climbing = self.history.forget(&mut chain.density, round_start, done);
        }
        chain.density.expect_work(0);
        Ok(())
    }
}
