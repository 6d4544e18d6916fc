//! The terms for leave-one-out in a model with ints.
//!
//! An observation's density at the drawn ints would be wrong: without the observation, the ints may take
//! values that no draw has. So they are summed out, given the other observations.

use hmcc_autodiff::{Graph, Real, record};
use rustc_hash::FxHashMap;

use super::Split;
use super::obstacle::Purpose;
use crate::analysis::graph::Factor;
use crate::analysis::graph::evaluator::Evaluator;
use crate::analysis::walk::guards;
use crate::diagnostic::Diagnostic;
use crate::elimination::Joint;

pub const NOTE: &str =
    "The ints are summed out of each observation's term, given the other observations.";

impl Split {
    /// The term of each set of factors, as a function of the real parameters. The `others` are always kept.
    pub(super) fn summed_terms(
        &self,
        rows: &[Vec<Factor>],
        others: &[Factor],
    ) -> Result<(Graph, Vec<Real>), Diagnostic> {
        let (whole, bound) = (&self.graph, &*self.graph.model.0);
        // A check on an outcome, as in a user's density, is left out with that outcome.
        let mut checks = FxHashMap::<Option<usize>, Vec<Real>>::default();
        for (node, x, _) in guards(&whole.graph) {
            checks.entry(whole.first_outcome(x)).or_default().push(Real::of_node(node));
        }
        let (graph, (sums, ends, failure)) = record(bound.dimension, |state| {
            let (mut values, mut sums, mut ends) =
                (Evaluator::new(whole, state), Vec::new(), Vec::new());
            for factors in std::iter::once(others).chain(rows.iter().map(Vec::as_slice)) {
                let outcomes = factors.iter().flat_map(|one| whole.trail(one.node)).map(Some);
                let own = [None].into_iter().chain(outcomes);
                for check in own.filter_map(|key| checks.remove(&key)).flatten() {
                    values.of(check);
                }
                sums.push(values.total(factors));
                ends.push(Graph::recording(Graph::nodes));
            }
            (sums, ends, values.failure)
        });
        failure.map_or(Ok(()), |stop| Err(Purpose::LeaveOneOut.untraceable(stop)))?;
        let joint = Joint { graph: &graph, domains: &bound.ints, facts: 0..0, faults: &[] };
        let terms = joint.leave_each_out(&sums, |guard| ends.partition_point(|&end| end <= guard));
        terms.map_err(|refusal| bound.refused(refusal, &[]))
    }
}
