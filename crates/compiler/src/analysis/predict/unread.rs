//! The data that a prediction does not read, which new rows therefore need not have.

use hmcc_autodiff::Real;

use super::probe::{ROUNDING, near};
use super::{Rerun, snapshot};
use crate::analysis::graph::candidates::{self, is_container};
use crate::flow::{self, ANY, Flow, VALUE};
use crate::model::{Model, known};
use crate::typed::{Declaration, Slot};
use crate::value::Value;

impl Model {
    /// The data variables, outcomes aside, that a [`predictor`](Self::predictor) with these arguments
    /// has no use for. An output that reads the outcomes demands nothing, since it may be left out.
    pub fn unread_data(&self, points: &[Vec<f64>], keep: &[String]) -> Vec<String> {
        let (typed, flow) = (self.program().typed(), Flow::new(self.program().typed()));
        let outcomes = candidates::all(typed, &flow, true);
        let reads_outcomes = flow.spread(outcomes.iter().map(|one| flow::value(one.slot)));
        let (variables, wants_replicates) = self.wanted(keep);
        let is_wanted = |one: &&Declaration| {
            variables.iter().any(|own| own.name == one.name)
                && !reads_outcomes[flow::value(one.slot)]
        };
        let outputs = typed.outputs().filter(is_wanted).chain(&typed.parameters);
        let mut roots = Vec::from_iter(outputs.map(|one| (VALUE, flow::value(one.slot))));
        if wants_replicates {
            let calls = flow.densities.values().filter(|call| !call.generated);
            roots.extend(calls.flat_map(|call| &call.others));
        }
        let (needed, fitted) = (flow.reach(&roots, ANY), flow.of_density(typed));
        let is_unread = |one: &&Declaration| {
            let node = flow::value(one.slot);
            is_container(one)
                && !needed[node]
                && !outcomes.iter().any(|outcome| outcome.slot == one.slot)
                && (!(wants_replicates && fitted[node]) || self.is_idle(one.slot, points))
        };
        typed.data.iter().filter(is_unread).map(|one| one.name.clone()).collect()
    }

    /// Whether a variable differs among the fit's rows, and yet each outcome has the same distribution
    /// with its [`filler`]. So it is with one that says which rows are censored, or weights them.
    fn is_idle(&self, slot: Slot, points: &[Vec<f64>]) -> bool {
        let joint = self.joint();
        let (fit, own) = (&*joint.0, &self.0.constants[slot]);
        let rerun = Rerun {
            fit,
            pruned: self.program().clone(),
            absent: Vec::new(),
            summaries: Default::default(),
            points: points
                .iter()
                .filter(|one| one.len() == self.dimension())
                .map(|one| known(&self.0.some_state(one)))
                .collect(),
            replicates: true,
        };
        let mut filled = fit.constants.clone();
        filled[slot] = filler(own, own);
        if filled[slot].reals() == own.reals() || rerun.points.is_empty() {
            return false;
        }
        let both =
            [fit.constants.clone(), filled].map(|data| snapshot::distributions(&rerun, data));
        let [Ok(ours), Ok(theirs)] = both else { return false };
        ours.iter().all(|(key, a)| {
            theirs.get(key).is_some_and(|b| {
                (&a.families, a.numbers.len()) == (&b.families, b.numbers.len())
                    && a.numbers.iter().zip(&b.numbers).all(|(&a, &b)| near(a, b, 0.0, ROUNDING))
            })
        })
    }
}

/// A value with the sizes of `placeholder`, which has the fit's greatest number throughout.
pub(super) fn filler(fitted: &Value, placeholder: &Value) -> Value {
    let greatest = fitted.reals().iter().filter_map(|x| x.known()).reduce(f64::max);
    placeholder.substitute(&mut |x| greatest.map_or(x, Real::new))
}
