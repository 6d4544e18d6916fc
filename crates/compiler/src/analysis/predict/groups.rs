//! The effects of groups that a fit never saw.
//!
//! Give the fit's data more groups, with no rows. If the only factors that read the new elements are
//! one density of each, then the posterior is the fit's times those densities. So a draw of the fit
//! becomes a draw of the larger model by ancestral sampling of the new elements.

use rustc_hash::{FxHashMap, FxHashSet};

use super::probe::{ROUNDING, near};
use crate::analysis::ancestral::Prior;
use crate::analysis::graph::distribution::number;
use crate::analysis::graph::evaluator::Evaluator;
use crate::analysis::graph::{Element, FactorGraph};
use crate::diagnostic::{Diagnostic, Error};
use crate::flow::Flow;
use crate::model::{Model, flatten, key, known};

/// Extends a model's points to those of the same program with more groups.
#[derive(Debug)]
pub struct NewGroups {
    /// For each coordinate of the larger model, the one that it was, unless it is new.
    sources: Vec<Option<usize>>,
    prior: Option<Prior>,
}

impl Model {
    /// Finds how to draw the parameters that `larger` adds, or says which line prevents that. `point`
    /// is any at which this model has a density.
    pub fn new_groups(&self, larger: &Self, point: &[f64]) -> Result<NewGroups, Error> {
        self.require_dimension(point)?;
        self.require_no_ints("new groups cannot be drawn")?;
        NewGroups::new(self, larger, point).map_err(|why| larger.refusal(why))
    }
}

fn refusal(cause: &str, span: hmcc_parser::Span) -> Diagnostic {
    let advice = "the model can draw a new group's effects itself, in `generated quantities`";
    Diagnostic::error(format!("new groups cannot be drawn: {cause}"), Some(span))
        .with_notes([advice.to_owned()])
}

impl FactorGraph {
    /// The elements, by their variable, the indices of their first number, and their size.
    fn elements_by_index(&self) -> FxHashMap<(usize, Vec<usize>, usize), &Element> {
        let mut places = FxHashMap::default();
        for declared in &self.model.program().typed().parameters {
            let mut numbers = Vec::new();
            flatten(&self.variables[declared.slot], &mut numbers);
            places.extend(numbers.into_iter().zip(0_usize..));
        }
        let index = |one: &Element| {
            let first = one.numbers.iter().find(|x| x.node().is_some());
            let mut place = first.and_then(|x| places.get(x)).copied().unwrap_or_default();
            let dims = self.model.variables()[one.variable].dims().into_iter();
            let mut index = Vec::from_iter(dims.map(|size| {
                let own = place % size;
                place /= size;
                own
            }));
            index.push(place);
            (one.variable, index, one.numbers.len())
        };
        self.elements.iter().map(|one| (index(one), one)).collect()
    }
}

impl NewGroups {
    fn new(fit: &Model, larger: &Model, point: &[f64]) -> Result<Self, Diagnostic> {
        let (before, after) = (FactorGraph::of_priors(fit)?, FactorGraph::of_priors(larger)?);
        let (elements, mut sources) = (after.elements_by_index(), vec![None; larger.dimension()]);
        for (index, old) in before.elements_by_index() {
            let tied =
                || refusal("this type ties all the groups together", fit.variables()[index.0].span);
            let pairs =
                elements.get(&index).ok_or_else(tied)?.coordinates.iter().zip(&old.coordinates);
            pairs.for_each(|(&new, &old)| sources[new] = Some(old));
        }
        let this =
            Self { prior: after.prior_of(|coordinate| sources[coordinate].is_none()), sources };
        for variable in larger.variables() {
            let is_drawn =
                |at: usize| this.prior.as_ref().is_some_and(|prior| prior.is_stated()[at]);
            if variable.coordinates.clone().any(|at| this.sources[at].is_none() && !is_drawn(at)) {
                return Err(refusal(
                    "no statement gives each group of this a distribution of its own",
                    variable.span,
                ));
            }
        }
        this.check(fit, larger, point).map(|()| this)
    }

    /// Refuses a model in which anything but their own densities changes with the new elements, or
    /// in which the old ones change with the number of groups.
    fn check(&self, fit: &Model, larger: &Model, point: &[f64]) -> Result<(), Diagnostic> {
        let graph = FactorGraph::whole(larger, &Flow::new(larger.program().typed()), &[], &[])?;
        let is_new = |one: &Element| self.sources[one.coordinates[0]].is_none();
        let points = [0.3, -0.4].map(|shift| {
            let value = |(at, source): (usize, &Option<usize>)| {
                source.map_or(shift * (2.0 + (at as f64).sin()), |old| point[old])
            };
            known(&Vec::from_iter(self.sources.iter().enumerate().map(value)))
        });
        let (mut values, mut seen) =
            (points.each_ref().map(|at| Evaluator::new(&graph, at)), FxHashSet::default());
        for factor in &graph.factors {
            let outcome = graph.stated(factor).map(|term| term.outcome()).unwrap_or_default();
            let is_own =
                |&x| graph.owner(x).is_some_and(|at| is_new(&graph.elements[at])) && seen.insert(x);
            if outcome.is_empty() || !outcome.iter().all(is_own) {
                let [a, b] = values.each_mut().map(|values| values.total([factor]));
                if !near(a, b, 0.0, 1e-12) {
                    return Err(refusal(
                        "this ties a group's effects to those of the others",
                        factor.statement,
                    ));
                }
            }
        }
        let (mut tracer, mut fitted) = (fit.0.tracer(), Vec::new());
        fit.0.parameters(&mut tracer, &known(point))?;
        for (at, declared) in fit.program().typed().parameters.iter().enumerate() {
            fitted.clear();
            fitted.extend(tracer.variables()[declared.slot].reals().iter().copied().map(number));
            let old = graph.elements.iter().filter(|one| one.variable == at && !is_new(one));
            fitted.sort_by(f64::total_cmp);
            let is_kept = |x: f64| {
                let slack = ROUNDING * x.abs();
                fitted
                    .get(fitted.partition_point(|&y| y < x - slack))
                    .is_some_and(|&y| y <= x + slack)
            };
            if !old.flat_map(|one| &one.numbers).all(|&x| is_kept(values[0].number(x))) {
                return Err(refusal(
                    "the bounds of this change with the number of groups",
                    declared.span,
                ));
            }
        }
        Ok(())
    }

    /// A point of the larger model. The same seed and stream give the same point. A coordinate that
    /// cannot be drawn is NaN.
    pub fn extend(&self, point: &[f64], seed: u64, stream: [u64; 2]) -> Vec<f64> {
        let old = |source: &Option<usize>| source.and_then(|at| point.get(at).copied());
        let mut larger =
            Vec::from_iter(self.sources.iter().map(|one| old(one).unwrap_or(f64::NAN)));
        if let Some(mut prior) = self.prior.clone() {
            // The generated quantities and the replicates have the seed and its complement.
            prior.draw(key(seed ^ 0x5eed, stream).to_bits(), &mut larger);
        }
        larger
    }
}
