//! Which terms of the log density are observations, and whether they can be taken apart.
//!
//! Leave-one-out, replicated outcomes and the prior alone all rest on this one analysis. The model
//! is traced with its outcomes as inputs of the graph, the target is split into terms, and the
//! terms that share an outcome form an observation. Whatever else depends on an outcome, or may
//! belong to the likelihood, is an obstacle: a refusal is better than a number that looks right.

mod dependence;
mod generate;
mod groups;
mod identity;
mod image;
mod log_lik;
mod miscounts;
mod mixture;
mod names;
mod obstacle;
mod pointwise;
mod prior;
mod recipe;
mod recording;
mod replicates;
mod rest;
mod terms;
mod weights;

pub use identity::Outcomes;
pub use miscounts::Miscounts;
pub use names::Observed;
pub use obstacle::Purpose;
pub use pointwise::Pointwise;
pub(crate) use prior::leave_out_observations;
pub use replicates::Replicates;

use super::candidates;
use crate::diagnostic::{Diagnostic, Error};
use crate::flow::Flow;
use crate::model::{Bound, Model};
use crate::stop::{Cause, Stop};
use crate::typed::Slot;
use dependence::{Dependence, OUTCOME};
use groups::Observation;
use obstacle::{Obstacle, Obstacles};
use recording::Recording;
use terms::Term;

/// A model's target, divided into observations and the rest.
pub(crate) struct Analysis {
    dependence: Dependence,
    observations: Vec<Observation>,
    rest: Vec<Term>,
    obstacles: Obstacles,
}

impl Analysis {
    /// Divides the target, or says why that cannot be done for this purpose.
    ///
    /// `point` is one at which the model has a density. Without it, or if some variables are
    /// `absent` and hold only placeholders, the weights of mixtures are not examined.
    pub fn new(
        bound: &Bound,
        purpose: Purpose,
        point: Option<&[f64]>,
        absent: &[Slot],
    ) -> Result<Self, Diagnostic> {
        let mut this = Self::divide(bound, purpose, absent)?;
        this.obstacles.refuse(purpose)?;
        if let Some(point) = point.filter(|_| absent.is_empty()) {
            this.examine_weights(&mut bound.plain_tracer(), point)?;
        }
        let last = bound.context.program.typed().model.last();
        match &this.observations[..] {
            // Some rows by themselves may well have no observation.
            [] if point.is_none() && purpose == Purpose::Replicates => {}
            [] => this.obstacles.add(Obstacle::Nothing, last.map(|last| last.span)),
            [only] => this.obstacles.add(Obstacle::Joint, only.statement()),
            _ => {}
        }
        this.obstacles.refuse(purpose)?;
        Ok(this)
    }

    /// Divides the target, and notes the obstacles that show without a point.
    fn divide(bound: &Bound, purpose: Purpose, absent: &[Slot]) -> Result<Self, Diagnostic> {
        let typed = bound.context.program.typed();
        let flow = Flow::new(typed, &Default::default());
        if let Some(span) = flow.reads_target {
            return Err(Obstacle::ReadsTarget.diagnostic(Some(span), purpose));
        }
        let mut slots: Vec<_> =
            candidates::all(typed, &flow, false).iter().map(|one| one.slot).collect();
        slots.extend(absent);
        slots.sort_unstable();
        slots.dedup();
        let recording = Recording::new(bound, &slots).map_err(|stop| untraceable(stop, purpose))?;
        let dependence = Dependence::new(recording, absent);

        let (terms, offsets) = terms::of_target(&dependence);
        let (observed, rest): (Vec<_>, _) =
            terms.into_iter().partition(|term| dependence.has(term.node, OUTCOME));
        let observations = groups::group(&dependence, &observed);
        let mut this = Self { dependence, observations, rest, obstacles: Obstacles::default() };
        this.obstacles = this.examine_rest(typed, &flow, &offsets);
        groups::examine(&this.dependence, &this.observations, &mut this.obstacles);
        Ok(this)
    }

    /// The sizes of a variable.
    pub fn dims(&self, slot: Slot) -> Vec<usize> {
        self.dependence.recording.variables[slot].dims()
    }
}

fn untraceable(stop: Stop, purpose: Purpose) -> Diagnostic {
    if stop.0.cause != Cause::Retrace {
        return stop.diagnostic();
    }
    let reason = stop.0.message.replace(" or a random draw", "");
    let reason = reason.replace("a parameter", "a parameter or an outcome");
    Obstacle::Untraceable(reason).diagnostic(stop.0.span, purpose)
}

impl Model {
    /// The data variables that the outcome of some density is made of. New data may lack them.
    pub fn outcome_variables(&self) -> Vec<String> {
        let typed = self.program().typed();
        let flow = Flow::new(typed, &Default::default());
        candidates::all(typed, &flow, true).iter().map(|one| one.name.clone()).collect()
    }

    /// The outcomes that the model observes, or the line that keeps them from being told. `point`
    /// is any at which the model has a density.
    pub fn observed(&self, point: &[f64]) -> Result<Vec<Observed>, Error> {
        self.require_dimension(point)?;
        let analysis = Analysis::new(&self.0, Purpose::Replicates, Some(point), &[]);
        let names = analysis.and_then(|one| Ok(one.names(&self.0)?));
        Ok(names.map_err(|why| self.refusal(why))?.observed)
    }
}
