//! How each observation is drawn.
//!
//! A recipe is a few point masses, for the values that a hurdle or an inflation tests for, and a mixture
//! of distributions for all other values. Its weights are read from the observation itself: a point
//! mass is its value at that outcome, and a component's weight is its value when that component's
//! density is one and the others' are zero. Then the recipe must add up to one, and give the
//! observation's value for any densities, or it is refused.

use hmcc_autodiff::Real;

use super::Split;
use super::ingredients::Ingredients;
use super::obstacle::Purpose;
use crate::analysis::graph::Term;
use crate::analysis::graph::distribution::{Distribution, number, uniform};
use crate::analysis::graph::evaluator::Evaluator;
use crate::diagnostic::Diagnostic;
use crate::library::Side;
use crate::library::family::Probability;
use crate::model::{Model, known};
use crate::stop::{Result, Stop};
use crate::trace::{Tracer, Truncated};
use crate::typed::{Callee, Slot};
use crate::value::Value;

const TOLERANCE: f64 = 1e-6;
/// How often a draw may hit a point mass, which has all of that value's probability.
const MAX_REDRAWS: usize = 100_000;

pub(super) fn is_one(total: f64) -> bool {
    (total - 1.0).abs() < TOLERANCE
}

#[derive(Clone, Debug)]
pub struct Recipe {
    /// Values with their log probabilities.
    pub atoms: Vec<(f64, Real)>,
    /// Distributions with their log weights.
    pub components: Vec<(Real, Distribution)>,
}

impl Split {
    /// The observations that have outcomes to replicate.
    pub fn for_replicates(model: &Model, absent: &[Slot]) -> Result<Self, Diagnostic> {
        let mut split = Self::for_purpose(model, Purpose::Replicates, absent)?;
        split.observations.retain(|one| !one.outcomes.is_empty());
        Ok(split)
    }

    /// The recipes at `at`, as they are checked at `point`. Outcomes are `known` unless new data lack them.
    pub fn recipes(
        &self,
        point: &[f64],
        at: &[Real],
        are_known: bool,
    ) -> Result<Vec<Recipe>, Diagnostic> {
        let all = self
            .observations
            .iter()
            .zip(self.outcomes())
            .map(|(one, numbers)| self.graph.ingredients(one, &numbers, are_known));
        let mut all = all.collect::<Result<Vec<_>, _>>()?;
        let is_plain = |one: &Ingredients| match (&one.factors[..], &one.densities[..]) {
            ([factor], [(term, _)]) => factor.node == term.node() && factor.path == Real::ONE,
            _ => false,
        };
        let mut composite: Vec<&mut Ingredients> =
            all.iter_mut().filter(|one| !is_plain(one)).collect();
        let totals = self.totals(&mut composite, &known(point), are_known);
        if let Some((one, _)) = composite.iter().zip(totals).find(|(_, total)| !is_one(*total)) {
            return Err(Purpose::Replicates.refusal(&one.doubt, Some(one.observation.statement())));
        }

        let is_weighed = |one: &Ingredients| !one.atoms.is_empty() || one.densities.len() > 1;
        let mut weights =
            self.weigh(&Vec::from_iter(all.iter().filter(|one| is_weighed(one))), at).into_iter();
        let mut values = Evaluator::new(&self.graph, at);
        let recipe = |one: &Ingredients| {
            let (atoms, weights) = if is_weighed(one) {
                weights.next().unwrap_or_default()
            } else {
                (Vec::new(), vec![Real::ZERO])
            };
            let distributions =
                one.densities.iter().map(|(_, one)| one.substitute(&mut |x| values.of(x)));
            Recipe {
                atoms: one.atoms.iter().copied().zip(atoms).collect(),
                components: weights.into_iter().zip(distributions).collect(),
            }
        };
        let recipes = all.iter().map(recipe).collect();
        values.failure.map_or(Ok(recipes), |stop| Err(stop.diagnostic()))
    }

    /// An evaluator in which each outcome equals its point mass number `atom`. With no `atom`, each outcome
    /// is away from its point masses, and its log density number `i` is `density(i)`.
    fn values<'g>(
        &'g self,
        all: &[&Ingredients],
        at: &[Real],
        atom: Option<usize>,
        density: impl Fn(usize) -> f64,
    ) -> Evaluator<'g> {
        let mut values = Evaluator::new(&self.graph, at);
        for one in all {
            let other = one.atoms.last().map(|last| last.abs() + 1.0);
            atom.map_or(other, |index| one.atoms.get(index).copied())
                .into_iter()
                .for_each(|y| values.set(one.outcome, y));
            for (index, (term, _)) in one.densities.iter().enumerate().filter(|_| atom.is_none()) {
                values.set(term.node(), density(index));
            }
        }
        values
    }

    /// For each observation, the log probabilities of its atoms and the log weights of its densities.
    pub(super) fn weigh(&self, all: &[&Ingredients], at: &[Real]) -> Vec<(Vec<Real>, Vec<Real>)> {
        let mut found = vec![(Vec::new(), Vec::new()); all.len()];
        for index in
            0..all.iter().map(|one| one.atoms.len().max(one.densities.len())).max().unwrap_or(0)
        {
            let mut at_atom = self.values(all, at, Some(index), |_| 0.0);
            let mut alone =
                self.values(
                    all,
                    at,
                    None,
                    |other| if other == index { 0.0 } else { f64::NEG_INFINITY },
                );
            for (one, (atoms, weights)) in all.iter().zip(&mut found) {
                atoms.extend(
                    (index < one.atoms.len())
                        .then(|| at_atom.total(&one.factors) / one.observation.weight),
                );
                weights.extend(
                    (index < one.densities.len())
                        .then(|| alone.total(&one.factors) / one.observation.weight),
                );
            }
        }
        found
    }

    /// The total probability of each recipe, with the truncation by hand that makes it one, if any does.
    /// It is NaN where the recipe does not give its observation's value.
    pub(super) fn totals(
        &self,
        all: &mut [&mut Ingredients],
        point: &[Real],
        are_known: bool,
    ) -> Vec<f64> {
        if all.is_empty() {
            return Vec::new();
        }
        let read: Vec<&Ingredients> = all.iter().map(|one| &**one).collect();
        let trial = |index: usize| -1.0 - 1.0 / (index as f64 + 2.0);
        let (weights, mut tried) =
            (self.weigh(&read, point), self.values(&read, point, None, trial));
        let most = read.iter().map(|one| one.atoms.len()).max().unwrap_or(0);
        let mut at_atoms: Vec<_> =
            (0..most).map(|index| self.values(&read, point, Some(index), trial)).collect();
        let (mut values, mut totals) = (Evaluator::new(&self.graph, point), Vec::new());
        for (one, (atoms, weights)) in all.iter_mut().zip(weights) {
            let mixed = Real::log_sum_exp(&Vec::from_iter(
                weights.iter().enumerate().map(|(i, &w)| w + trial(i)),
            ));
            let is_linear = weights.is_empty()
                || number(tried.total(&one.factors) / one.observation.weight - mixed).abs()
                    < TOLERANCE;
            let mut total_of = |truncated: Option<&Distribution>, values: &mut Evaluator| {
                let truncated = truncated.map(|one| one.substitute(&mut |x| values.of(x)));
                let ends = truncated.as_ref().map_or([None; 2], Distribution::ends);
                let is_within = |y: f64| {
                    ends[0].is_none_or(|low| low <= y) && ends[1].is_none_or(|high| y <= high)
                };
                let log_mass = truncated
                    .map_or(Ok(0.0), |one| one.log_mass(&mut values.tracer, ends))
                    .unwrap_or(f64::NAN);
                let mut total: f64 = atoms.iter().map(|&x| number(x).exp()).sum();
                for ((term, _), &weight) in one.densities.iter().zip(&weights) {
                    let taken = one
                        .atoms
                        .iter()
                        .zip(&mut at_atoms)
                        .filter(|(y, _)| term.is_discrete() && is_within(**y));
                    // The density is NaN at a point mass beyond its truncation, and counts as zero there.
                    let taken: f64 = taken
                        .map(|(_, values)| {
                            (number(weight) + values.number(term.node())).exp().max(0.0)
                        })
                        .sum();
                    total += (number(weight) + log_mass).exp() - taken;
                }
                let y = values.number(one.outcome);
                if !are_known || is_within(y) || one.atoms.contains(&y) { total } else { f64::NAN }
            };
            let truncated = self
                .truncated(one, &mut values)
                .filter(|one| is_one(total_of(Some(one), &mut values)));
            let total = if truncated.is_some() { 1.0 } else { total_of(None, &mut values) };
            totals.push(if is_linear { total } else { f64::NAN });
            truncated.into_iter().for_each(|truncated| one.densities[0].1 = truncated);
        }
        totals
    }

    /// An observation's one distribution, between the points of its CDFs.
    fn truncated(&self, one: &Ingredients, values: &mut Evaluator) -> Option<Distribution> {
        let [(term, distribution @ Distribution { truncation: None, .. })] = &one.densities[..]
        else {
            return None;
        };
        let mut point = |cdf: &Term| values.number(self.graph.links(*cdf).outcome);
        let (lower, upper) = match one.cdfs[..] {
            [cdf] if cdf.call.function == Probability::LogCdf(Side::Upper) => (Some(cdf), None),
            [cdf] => (None, Some(cdf)),
            [a, b] if point(&a) < point(&b) => (Some(a), Some(b)),
            [a, b] => (Some(b), Some(a)),
            _ => return None,
        };
        let (discrete, [lcdf, lccdf]) =
            (term.is_discrete(), ["lcdf", "lccdf"].map(|one| self.graph.sibling(*term, one)));
        // The CDF of a count is taken below its least value.
        let lower = match lower.map(|cdf| cdf.argument(0)) {
            Some(Value::Int(n)) if discrete => Some(Value::Int(n.checked_add(1)?)),
            Some(_) if discrete => return None,
            lower => lower,
        };
        let truncation =
            Truncated { lower, upper: upper.map(|cdf| cdf.argument(0)), lcdf, lccdf, discrete };
        let are_numbers = truncation.lower.iter().chain(&truncation.upper).all(Value::is_scalar);
        are_numbers.then(|| Distribution { truncation: Some(truncation), ..distribution.clone() })
    }
}

impl Recipe {
    pub fn substitute(&self, f: &mut impl FnMut(Real) -> Real) -> Self {
        let atoms = self.atoms.iter().map(|&(y, x)| (y, f(x))).collect();
        Self {
            atoms,
            components: self.components.iter().map(|(x, one)| (f(*x), one.substitute(f))).collect(),
        }
    }

    /// Its distribution, if one call of a built-in generator draws its one number.
    pub fn plain(&self) -> Option<&Distribution> {
        let ([], [(Real::ZERO, one)]) = (&self.atoms[..], &self.components[..]) else {
            return None;
        };
        let is_plain = matches!(one.generator, Callee::Builtin(_)) && one.truncation.is_none();
        (is_plain && one.arguments[0].is_scalar()).then_some(one)
    }

    /// Draws an outcome, given the values of the nodes.
    pub fn draw(
        &self,
        tracer: &mut Tracer,
        value: &mut impl FnMut(Real) -> Real,
    ) -> Result<Vec<f64>> {
        let mut left = if self.atoms.is_empty() { 0.0 } else { uniform(tracer) };
        for (index, &(y, log_probability)) in self.atoms.iter().enumerate() {
            left -= number(value(log_probability)).exp();
            if left < 0.0
                || left.is_finite() && self.components.is_empty() && index + 1 == self.atoms.len()
            {
                return Ok(vec![y]);
            }
        }
        for _ in 0..MAX_REDRAWS {
            // The Gumbel trick picks a component in proportion to its weight.
            let noise = |tracer: &mut Tracer| {
                if self.components.len() > 1 { (-uniform(tracer).ln()).ln() } else { 0.0 }
            };
            let scored = self
                .components
                .iter()
                .map(|(weight, one)| (number(value(*weight)) - noise(tracer), one));
            let best = scored
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .filter(|best| (best.0 + left).is_finite());
            let (_, chosen) =
                best.ok_or_else(|| Stop::reject("the weights of this mixture are not finite"))?;
            let drawn = chosen.substitute(value).draw(tracer)?;
            if !self.atoms.iter().any(|&(y, _)| drawn == [y]) {
                return Ok(drawn);
            }
        }
        Err(Stop::reject(
            "this distribution gives next to nothing but the values that have cases of their own",
        ))
    }
}
