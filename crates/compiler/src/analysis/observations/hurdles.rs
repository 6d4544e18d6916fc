//! Checks that the cases of a hurdle or an inflation add up to one.
//!
//! A total under one is always a fault, and is usually a hurdle whose density is not truncated. A total
//! over one need not be: a value may have no term since it marks a missing outcome, or may stand for a
//! censored tail of the density.

use hmcc_autodiff::Real;

use super::ingredients::Ingredients;
use super::obstacle::Obstacle;
use super::recipe::is_one;
use super::{Observation, Split};
use crate::model::known;

impl Split {
    /// `point` is any at which the model has a density.
    pub fn examine_hurdles(&mut self, point: &[f64]) {
        let graph = &self.graph;
        let may_have_cases = |one: &Observation| {
            let main_term = graph.main_terms(one).next().filter(|_| !one.outcomes.is_empty());
            main_term.is_some_and(|term| graph.has_cases(one) || term.call.body.is_some())
        };
        // The cases of a model with ints need add up only over those too.
        let has_ints = graph.elements.iter().any(|element| graph.is_int(element));
        if has_ints || !self.observations.iter().any(may_have_cases) {
            return;
        }
        let mut hurdles: Vec<Ingredients> = (self.observations.iter().zip(self.outcomes()))
            .filter(|(one, _)| may_have_cases(one))
            .filter_map(|(one, outcome)| graph.ingredients(one, &outcome, true).ok())
            .filter(|one| !one.atoms.is_empty() && !one.densities.is_empty() && one.cdfs.is_empty())
            .collect();
        let point = known(point);
        let totals = self.totals(&mut Vec::from_iter(&mut hurdles), &point, true);
        let weights = self.weigh(&Vec::from_iter(&hurdles), &point);
        let mut found = Vec::new();
        for ((one, total), (log_masses, _)) in hurdles.iter().zip(totals).zip(weights) {
            let is_inside = |&y: &f64| {
                one.densities
                    .iter()
                    .any(|(term, _)| term.domain().low < y && y < term.domain().high)
            };
            let may_exceed = log_masses.contains(&Real::ZERO) || one.atoms.iter().any(is_inside);
            if !is_one(total) && (total < 1.0 || total > 1.0 && !may_exceed) {
                found.push((Obstacle::Cases, one.observation.statement()));
            }
        }
        self.obstacles.extend(found);
    }
}
