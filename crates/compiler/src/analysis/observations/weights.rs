//! Checks that an observation of several densities, or of arithmetic on one, is still a density.
//!
//! Replace each log density by `s` times its number of outcomes. A proper observation of `n` outcomes then
//! has the value `n s`. A larger derivative in `s` means that an outcome counts twice, and the value at
//! `s = 0` is the logarithm of the sum of a mixture's weights. A mixture must also be linear in its components'
//! densities, which is tested by giving the first a different `s` from the others.

use hmcc_autodiff::Real;

use super::obstacle::Obstacle;
use super::{Observation, Split};
use crate::analysis::graph::Factor;
use crate::analysis::graph::evaluator::Evaluator;
use crate::model::known;

const TOLERANCE: f64 = 1e-6;

impl Split {
    /// `point` is any at which the model has a density. Outcomes that turn out to have no term, as in
    /// `(y[n] != missing) * normal_lpdf(y[n] | ...)`, are dropped.
    pub fn examine_weights(&mut self, point: &[f64]) {
        let graph = &self.graph;
        let own = |one: &Observation| -> Vec<Factor> {
            one.factors.iter().copied().filter(|one| !graph.is_cdf(one)).collect()
        };
        let is_simple = |one: &Observation| match (&one.densities[..], &own(one)[..]) {
            ([density], [factor]) => factor.node == *density,
            (densities, _) => densities.is_empty() || one.outcomes.is_empty(),
        };
        // How many outcomes a density has. A function of several outcomes is taken to read all of them.
        let count = |one: &Observation, density: Real| -> usize {
            let numbers = graph.term(density).map_or(Vec::new(), |term| term.outcome());
            let each = numbers.into_iter().filter(|x| x.node().is_some());
            each.map(|x| graph.sole_outcome(x).map_or(one.outcomes.len(), |_| 1)).sum()
        };
        if self.observations.iter().all(is_simple) {
            return;
        }
        let mut values =
            [(0.0, 0.0), (-1.0, -1.0), (0.0, -1.0), (-1.0, 0.0)].map(|(first, others)| {
                let mut values = Evaluator::new(graph, &known(point));
                for one in &self.observations {
                    for (index, &density) in one.densities.iter().enumerate() {
                        values.set(
                            density,
                            if index == 0 { first } else { others } * count(one, density) as f64,
                        );
                    }
                }
                values
            });
        self.observations.retain(|one| {
            if is_simple(one) {
                return true;
            }
            let [level, lowered, first, others] = values
                .each_mut()
                .map(|values| values.total(&own(one)).known().unwrap_or(f64::NAN) / one.weight);
            let derivative = (level - lowered) / one.outcomes.len() as f64;
            let near = |x: f64, wanted: f64| (x - wanted).abs() < TOLERANCE;
            let has_cases = graph.has_cases(one);
            // A zero may come from a point mass as well as from the density.
            let is_zero =
                one.outcomes.iter().all(|&node| values[0].number(Real::of_node(node)) == 0.0);
            let is_mixture =
                one.densities.iter().all(|&density| count(one, density) == one.outcomes.len());
            let obstacle = if !(near(derivative, 1.0)
                || has_cases && (near(derivative, 0.0) || is_zero && derivative < 1.0))
            {
                Some(Obstacle::Miscounted)
            } else if !(has_cases || near(level, 0.0)) {
                Some(Obstacle::Unnormalised)
            } else {
                let is_linear = near(first.exp() + others.exp(), level.exp() + lowered.exp());
                (!has_cases && is_mixture && !is_linear).then_some(Obstacle::Combined)
            };
            self.obstacles.extend(obstacle.map(|obstacle| (obstacle, one.statement())));
            (level, lowered) != (0.0, 0.0) || one.factors.iter().any(|factor| graph.is_cdf(factor))
        });
    }
}
