//! Warmup: the chains find the mass, and agree on coordinates, a metric and a step size.

mod fisher;
mod learner;
mod meeting;
mod rank;
mod reach;
mod recentring;
mod schedule;
mod start;
mod step_size;
mod stranded;
mod window;

use serde::{Deserialize, Serialize};

use crate::driver::{Outcome, Team};
use crate::transition::Kernel;
use crate::{Centring, Metric, Sampler};
use learner::Learner;
use meeting::Warmup;
use schedule::{Pace, Schedule};
use step_size::StepSize;

/// The share of transitions with a refined step over which curvature counts as varying.
const OFTEN_REFINED: f64 = 0.03;

/// What warmup settled on. It fixes the kernel of every kept draw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adaptation {
    /// How many warmup transitions each chain made.
    pub warmup: usize,
    /// The step size, before any jitter or refinement.
    pub step_size: f64,
    /// The steps of a trajectory, for a sampler that has a fixed number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<u32>,
    /// Whether every fourth transition takes shorter steps, because curvature varies.
    #[serde(default)]
    pub varies_step_size: bool,
    /// The metric, in the coordinates that `centring` gives.
    pub metric: Metric,
    /// The map over the target's [`Hierarchy`](crate::Hierarchy), unless it is sampled as declared.
    pub centring: Option<Centring>,
}

impl Adaptation {
    /// The kernel of a transition after warmup.
    pub(crate) fn kernel(&self, draw: usize, max_depth: u32) -> Kernel<'_> {
        let parts = self.parts_at(draw);
        let step_size = self.step_size / f64::from(parts);
        let steps = self.steps.unwrap_or(1).saturating_mul(parts);
        Kernel { metric: &self.metric, step_size, steps, max_depth, refine: true }
    }

    /// Into how many parts a transition after warmup cuts its steps.
    ///
    /// Refinement carries a chain into a narrow tail only rarely, and then out of it as rarely, since
    /// many steps at its edge are irreversible; and so do Riemannian steps that often cannot be solved.
    /// Occasional short steps pass freely. The choice does not depend on the state, so each
    /// transition still leaves the target invariant.
    fn parts_at(&self, draw: usize) -> u32 {
        if self.varies_step_size && draw % 4 == 3 { 3 } else { 1 }
    }
}

pub(crate) fn run(team: &mut Team) -> Outcome<Adaptation> {
    let settings = team.settings;
    let target = &mut *team.chains[0].density.target;
    let length = if target.dimension() == 0 { Some(0) } else { settings.warmup };
    let pace = Pace::new(settings.sampler, target.dimension(), length);
    let schedule = Schedule::new(length.map(|length| length / pace.each), settings.chains);
    // The Riemannian metric is made of the target's own derivatives.
    let centres = settings.centring && settings.sampler != Sampler::Riemannian;
    let hierarchy = if centres && !schedule.is_spent() { target.hierarchy() } else { None };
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
        warmup.team.each(&mut warmup.learners, |chain, learner| learner.run(chain, round, pace))?;
        if round.is_last {
            break;
        }
        settled = warmup.meet()?;
    }
    let Warmup { mut learners, schedule, centring, .. } = warmup;
    let tuned = StepSize::pooled(learners.iter().map(|learner| learner.step_size)).get();
    let is_kept = settings.sampler != Sampler::Nuts || schedule.done() == 0;
    let step_size = settings.step_size.filter(|_| is_kept).unwrap_or(tuned);
    let steps = reach::steps(settings, learners[0].time, step_size, settings.max_depth);
    let total = |count: fn(&Learner) -> usize| learners.iter().map(count).sum::<usize>() as f64;
    let is_tuned = settings.steps.is_none() && settings.step_size.is_none();
    let varies_step_size = (is_tuned && total(|learner| learner.unsolved) > 0.0)
        || total(|learner| learner.refined) > OFTEN_REFINED * total(|learner| learner.refinable);
    Ok(Adaptation {
        warmup: schedule.done() * pace.each + pace.left_over,
        step_size,
        steps: settings.sampler.has_fixed_steps().then_some(steps),
        varies_step_size,
        metric: learners.swap_remove(0).metric,
        centring,
    })
}
