//! Warmup: the chains find the mass, and agree on coordinates, a metric and a step size.

mod fisher;
mod learner;
mod meeting;
mod memory;
mod rank;
mod reach;
mod recentring;
mod schedule;
mod start;
mod step_size;
mod stranded;
mod window;

use crate::team::{Outcome, Team};
use crate::{Adaptation, Sampler};
use learner::Learner;
use meeting::Warmup;
pub use memory::memory_bound;
use schedule::{Pace, Schedule};
use step_size::StepSize;

/// The share of transitions with a refined step over which curvature counts as varying.
const OFTEN_REFINED: f64 = 0.03;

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

    let learners = team.each(Learner::new)?;

    let starts: Vec<&[f64]> =
        learners.iter().map(|learner| &learner.declared.position[..]).collect();
    let centring = (!coordinates.is_empty()).then(|| recentring::initial(&coordinates, &starts));

    let mut warmup = Warmup { team, learners, schedule, coordinates, centring: None };
    warmup.recentre(centring)?;
    warmup.team.each_with(&mut warmup.learners, |chain, learner| learner.prepare(chain))?;
    let mut settled = false;
    loop {
        let round = warmup.schedule.next(settled);
        warmup
            .team
            .each_with(&mut warmup.learners, |chain, learner| learner.run(chain, round, pace))?;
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
