//! Ancestral sampling from the stated priors, for a sampler's starting points.
//!
//! Only the nodes that the priors read are kept, so a draw costs nothing of the likelihood. The draws
//! need not be exact: a second prior on an element is ignored, and a cycle is cut anywhere.

use std::ops::Range;
use std::sync::Arc;

use hmcc_autodiff::solvers::budgeted;
use hmcc_autodiff::{Graph, Real, record};
use rustc_hash::FxHashMap;

use super::graph::distribution::{ATTEMPTS, Distribution, number};
use super::graph::{Element, FactorGraph};
use super::walk::depth_first;
use crate::library::constraint;
use crate::model::{self, Model};
use crate::shape::Structure;
use crate::trace::Tracer;
use crate::value::Value;

/// A draw of another magnitude has as good as over- or underflowed, as most of `gamma(0.001, 0.001)` do.
const MAGNITUDES: Range<f64> = 1e-30..1e30;
/// The evaluations that a solver in a prior's arguments may make, so that no draw stalls a run.
const SOLVER_BUDGET: u64 = 100_000;

/// Draws unconstrained points from the priors that a model states. Clones share everything.
#[derive(Clone, Debug)]
pub struct Prior(Arc<Plan>);

#[derive(Debug)]
struct Plan {
    model: Model,
    /// What the priors and bounds read, from the unconstrained coordinates.
    graph: Graph,
    groups: Vec<Group>,
    /// Parents come before their children. The groups are counted on from the nodes.
    steps: Vec<usize>,
    is_stated: Vec<bool>,
}

/// Elements that are drawn together. The distributions' draws, end to end, are the elements' numbers.
#[derive(Debug)]
struct Group {
    distributions: Vec<Distribution>,
    elements: Vec<Element>,
}

impl Model {
    /// Draws from the prior, unless the model states none or is retraced at each point. To have the
    /// [hierarchy](Self::hierarchy) too from the same trace, ask the [factor graph](Self::factor_graph).
    pub fn prior(&self) -> Option<Prior> {
        self.factor_graph()?.prior()
    }
}

impl FactorGraph {
    /// Draws from the prior, unless the model states none.
    pub fn prior(&self) -> Option<Prior> {
        self.prior_of(|_| true)
    }

    /// Draws the chosen coordinates alone, given the others.
    pub(super) fn prior_of(&self, is_chosen: impl Fn(usize) -> bool) -> Option<Prior> {
        let mut groups = self.groups();
        groups.retain(|group| group.coordinates().all(&is_chosen));
        let (whole, groups) = (&self.graph, Some(groups).filter(|all| !all.is_empty())?);
        let reads = groups.iter().flat_map(Group::reads);
        let is_read = whole.ancestors(reads);
        let (graph, groups) = record(whole.inputs(), |inputs| {
            let mut images = inputs.to_vec();
            images.resize(whole.nodes(), Real::NAN);
            for node in (whole.inputs()..whole.nodes()).filter(|&node| is_read[node]) {
                whole.repeat_for_every_point(node, &mut images);
            }
            groups.iter().map(|group| group.at(&images)).collect::<Vec<_>>()
        });
        let (nodes, mut owners) = (graph.nodes(), vec![None; graph.inputs()]);
        for (group, step) in groups.iter().zip(nodes..) {
            group.coordinates().for_each(|coordinate| owners[coordinate] = Some(step));
        }
        let parents = |step: usize| {
            let reads = if step < nodes {
                graph.operands(step).to_vec()
            } else {
                groups[step - nodes].reads()
            };
            reads
                .iter()
                .filter_map(|x| x.node())
                .filter_map(|x| *owners.get(x).unwrap_or(&Some(x)))
                .collect()
        };
        let all = nodes..nodes + groups.len();
        let steps = depth_first(all.end, all.rev().collect(), parents, |_| {});
        let is_stated = owners.iter().map(Option::is_some).collect();
        Some(Prior(Arc::new(Plan { model: self.model.clone(), graph, groups, steps, is_stated })))
    }

    /// Pairs the elements with the first densities that have them as outcomes.
    fn groups(&self) -> Vec<Group> {
        let (mut groups, mut is_taken) = (Vec::new(), vec![false; self.elements.len()]);
        let mut univariate = FxHashMap::default();
        for term in self.factors.iter().filter_map(|factor| self.stated(factor)) {
            let outcome = term.outcome();
            let mut owners: Vec<usize> = outcome.iter().filter_map(|&x| self.owner(x)).collect();
            owners.dedup();
            let Some(distribution) = owners.first().and_then(|_| self.distribution(term)) else {
                continue;
            };
            if let [number] = outcome[..] {
                univariate.entry(number).or_insert(distribution);
            } else if owners.iter().flat_map(|&i| &self.elements[i].numbers).eq(&outcome)
                && owners.iter().all(|&i| !std::mem::replace(&mut is_taken[i], true))
            {
                let elements = owners.iter().map(|&i| self.elements[i].clone()).collect();
                groups.push(Group { distributions: vec![distribution], elements });
            }
        }
        for (element, _) in self.elements.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken) {
            let can_be_mended = element.is_ordered()
                || matches!(element.structure(), None | Some(Structure::SumToZero));
            let distributions: Option<Vec<_>> =
                element.numbers.iter().map(|x| univariate.remove(x)).collect();
            if let Some(distributions) = distributions.filter(|_| can_be_mended) {
                groups.push(Group { distributions, elements: vec![element.clone()] });
            }
        }
        groups
    }
}

impl Prior {
    /// For each unconstrained coordinate, whether [`draw`](Self::draw) has a prior for it.
    pub fn is_stated(&self) -> &[bool] {
        &self.0.is_stated
    }

    /// Replaces each coordinate that has a prior by a draw given its parents. The others keep their
    /// fallback values, and so does one whose draws overflow, underflow or keep missing its bounds.
    /// The same key and fallback give the same point. A point of the wrong length is left alone.
    pub fn draw(&mut self, key: u64, point: &mut [f64]) {
        let Plan { model, graph, groups, steps, .. } = &*self.0;
        if point.len() != graph.inputs() {
            return;
        }
        let mut tracer = model.0.plain_tracer();
        tracer.set_key(model::key(key, [0, 0]).into());
        let mut values = model::known(point);
        values.resize(graph.nodes(), Real::NAN);
        for &step in steps {
            let Some(group) = step.checked_sub(graph.nodes()).map(|index| &groups[index]) else {
                // A block that fails leaves NaN, which no generator accepts.
                let _ = budgeted(Some(SOLVER_BUDGET), || graph.repeat(step, &mut values));
                continue;
            };
            let drawn = group.at(&values).draw(&mut tracer).unwrap_or_default();
            for (coordinate, x) in group.coordinates().zip(drawn) {
                (point[coordinate], values[coordinate]) = (x, x.into());
            }
        }
    }
}

impl Group {
    fn coordinates(&self) -> impl Iterator<Item = usize> {
        self.elements.iter().flat_map(|element| &element.coordinates).copied()
    }

    fn reads(&self) -> Vec<Real> {
        let mut reads = Vec::new();
        self.substitute(&mut |x| {
            reads.push(x);
            x
        });
        reads
    }

    fn at(&self, images: &[Real]) -> Self {
        self.substitute(&mut |x| x.image(images))
    }

    fn substitute(&self, f: &mut impl FnMut(Real) -> Real) -> Self {
        let distributions = self.distributions.iter().map(|one| one.substitute(f)).collect();
        let element = |one: &Element| Element { shape: one.shape.substitute(f), ..one.clone() };
        Self { distributions, elements: self.elements.iter().map(element).collect() }
    }

    /// The coordinates of a draw, once all that the group reads is known.
    fn draw(&self, tracer: &mut Tracer) -> Option<Vec<f64>> {
        let first = &self.elements[0];
        let least = if first.is_ordered() { number(first.bounds()[0]) } else { f64::NEG_INFINITY };
        for _ in 0..ATTEMPTS {
            let mut numbers = Vec::new();
            for distribution in &self.distributions {
                numbers.extend(distribution.attempt(tracer, least).ok()??);
            }
            if numbers.len() == 1 && !MAGNITUDES.contains(&numbers[0].abs()) {
                return None;
            }
            let mut rest = &mut numbers[..];
            let free = self
                .elements
                .iter()
                .map(|one| unconstrain(tracer, one, rest.split_off_mut(..one.numbers.len())?));
            if let Some(free) = free.collect::<Option<Vec<_>>>() {
                return Some(free.concat());
            }
        }
        None
    }
}

/// The coordinates of these numbers, once sorted or centred as the type needs, if it allows them.
fn unconstrain(tracer: &mut Tracer, element: &Element, numbers: &mut [f64]) -> Option<Vec<f64>> {
    if element.is_ordered() {
        numbers.sort_by(f64::total_cmp);
    } else if element.structure() == Some(Structure::SumToZero) {
        let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
        numbers.iter_mut().for_each(|x| *x -= mean);
    }
    let value = Value::vector(model::known(numbers));
    let free = tracer
        .library(Default::default(), |call| constraint::unconstrain(call, &element.shape, &value));
    let free: Vec<f64> = free.ok()?.into_iter().map(number).collect();
    free.iter().all(|x| x.is_finite()).then_some(free)
}
