//! What one chain does and remembers in warmup.

use super::schedule::{Pace, Round};
use super::step_size::StepSize;
use super::window::History;
use super::{reach, start};
use crate::chain::Chain;
use crate::density::Point;
use crate::error::Halt;
use crate::transition::Kernel;
use crate::{Centring, Metric};

/// What a broken trajectory takes off the acceptance statistic. Along a thin ridge a step that is too
/// long breaks most trajectories, while the few steps before the break are accepted well enough.
const BREAK_PENALTY: f64 = 8.0;

#[derive(Clone)]
pub(super) struct Learner {
    pub metric: Metric,
    pub step_size: StepSize,
    /// How long a trajectory of fixed length should last.
    pub time: f64,
    pub history: History,
    /// The chain's state in the target's coordinates, as of the last meeting.
    pub declared: Point,
    /// Whether the log density was still rising in the last round.
    pub is_climbing: bool,
    /// For how many meetings in a row the chain has rested in negligible mass.
    pub stranded_for: usize,
    /// How many trajectories have broken off at an irreversible step.
    pub breaks: usize,
    /// How many transitions were allowed to refine their steps, and how many of them did.
    pub refinable: usize,
    pub refined: usize,
    /// How many of those transitions had a Riemannian step that could not be solved.
    pub unsolved: usize,
}

impl Learner {
    pub fn new(chain: &mut Chain) -> Result<Self, Halt> {
        let declared = start::find(chain)?;
        let dimension = declared.position.len();
        Ok(Learner {
            metric: Metric::diagonal(vec![1.0; dimension]),
            step_size: StepSize::new(chain.settings.step_size.unwrap_or(1.0)),
            time: reach::LEAST_TIME,
            history: History::new(dimension, chain.settings.chains),
            declared,
            is_climbing: true,
            stranded_for: 0,
            breaks: 0,
            refinable: 0,
            refined: 0,
            unsolved: 0,
        })
    }

    /// Moves the chain to its declared state in these coordinates, and tells whether it is finite there.
    pub fn recentre(&self, chain: &mut Chain, centring: Option<&Centring>) -> Result<bool, Halt> {
        chain.density.set_centring(centring);
        chain.point = chain.density.standardise(&self.declared).0;
        if centring.is_some() {
            chain.density.evaluate(&mut chain.point)?;
        }
        Ok(centring.is_none() || chain.point.is_finite())
    }

    /// Improves the start, unless the caller gave it or wants no warmup, and finds a first step size.
    pub fn prepare(&mut self, chain: &mut Chain) -> Result<(), Halt> {
        if chain.point.position.is_empty() {
            return Ok(());
        }
        if chain.settings.warmup != Some(0) && start::given(chain).is_none() {
            start::improve(chain, &self.declared)?;
        }
        if chain.settings.step_size.is_none() {
            self.step_size.search(chain, &self.metric)?;
        }
        Ok(())
    }

    pub fn run(&mut self, chain: &mut Chain, round: Round, pace: Pace) -> Result<(), Halt> {
        let (settings, first) = (chain.settings, chain.report.warmup);
        let round_start = first / pace.each;
        let length = round.length * pace.each + if round.is_last { pace.left_over } else { 0 };
        let planned = round.planned * pace.each + pace.left_over;
        let usual_target = settings.sampler.target_accept(chain.point.position.len());
        let target = settings.target_accept.unwrap_or(usual_target);
        let max_depth = round.max_depth.min(settings.max_depth);
        // Far from the mass, energy errors are large at any step size and do no harm.
        let refine =
            round.is_last || (!self.is_climbing && self.stranded_for == 0 && round_start >= 30);
        if round_start > 0 {
            self.step_size.search(chain, &self.metric)?;
        }
        for transition in first..first + length {
            let step_size = self.step_size.get();
            let steps = reach::steps(settings, self.time, step_size, max_depth);
            let kernel = Kernel { metric: &self.metric, step_size, steps, max_depth, refine };
            let outcome = chain.advance(kernel, true, planned)?;
            let broken = outcome.irreversible && outcome.statistics.tree_depth >= 3;
            let acceptance = outcome.plain_acceptance - BREAK_PENALTY * f64::from(broken);
            self.step_size.update(acceptance, target);
            self.breaks += usize::from(broken);
            self.refinable += usize::from(refine);
            self.refined += usize::from(outcome.refined);
            self.unsolved += usize::from(refine && outcome.unsolved);
            let (paced, ends_pace) = (transition / pace.each, (transition + 1) % pace.each == 0);
            if !round.is_last && ends_pace && self.history.wants(paced) {
                self.history.push(paced, chain.density.declare(&chain.point)?);
            }
        }
        if !round.is_last {
            self.declared = chain.density.declare(&chain.point)?;
            self.is_climbing =
                self.history.forget(&mut chain.density, round_start, round_start + round.length);
        }
        Ok(())
    }
}
