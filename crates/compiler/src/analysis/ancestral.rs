//! Ancestral sampling from the stated priors, for a sampler's starting points.
//!
//! Only the nodes that the priors read are kept, so a draw costs nothing of the likelihood. The draws
//! need not be exact: a second prior on an element is ignored, and a cycle is cut anywhere.

use std::ops::Range;
use std::sync::Arc;

use hmcc_autodiff::{Graph, Real, record};
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::families::{self, Piece};
use super::sites::{FactorGraph, Traced};
use super::space::UNBOUNDED;
use super::walk::mark_below;
use crate::library::constraint;
use crate::model::{self, Model};
use crate::shape::{Constraint, Shape, Structure};
use crate::trace::Tracer;
use crate::typed::Callee;
use crate::types::Type;
use crate::value::Value;

/// How often a draw may fall outside its bounds before the fallback is kept.
const ATTEMPTS: usize = 16;
/// A draw of another magnitude has as good as over- or underflowed, as most of `gamma(0.001, 0.001)` do.
const MAGNITUDES: Range<f64> = 1e-30..1e30;

/// Draws unconstrained points from the priors that a model states. Clones share everything.
#[derive(Clone, Debug)]
pub struct Prior(Arc<Plan>);

#[derive(Debug)]
struct Plan {
    model: Model,
    /// What the priors and bounds read, from the unconstrained coordinates.
    graph: Graph,
    groups: Vec<Group>,
    /// Parents come before their children.
    steps: Vec<Step>,
    is_stated: Vec<bool>,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Node(usize),
    Group(usize),
}

/// Elements that are drawn together. The generators' draws, end to end, are the elements' numbers.
#[derive(Debug)]
struct Group {
    generators: Vec<Generator>,
    elements: Vec<Element>,
}

#[derive(Clone, Debug)]
struct Generator {
    callee: Callee,
    arguments: Vec<Value>,
    truncation: [Real; 2],
    span: Span,
}

/// One number of a parameter, or one vector or matrix that its type holds together.
#[derive(Clone, Debug)]
struct Element {
    shape: Shape,
    coordinates: Range<usize>,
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
        let (whole, groups) = (&self.traced.graph, groups(&self.traced));
        let reads = groups.iter().flat_map(Group::reads);
        let is_read = mark_below(whole.nodes(), reads, |node| whole.operands(node));
        let (graph, groups) = record(whole.inputs(), |inputs| {
            let mut images = inputs.to_vec();
            images.resize(whole.nodes(), Real::NAN);
            for node in (whole.inputs()..whole.nodes()).filter(|&node| is_read[node]) {
                whole.repeat(node, &mut images).expect("a block runs only on known inputs");
            }
            groups.iter().map(|group| group.at(&images)).collect::<Vec<_>>()
        });
        let mut owners = vec![None; graph.inputs()];
        for (index, group) in groups.iter().enumerate() {
            group.coordinates().for_each(|coordinate| owners[coordinate] = Some(index));
        }
        let (steps, is_stated) =
            (order(&graph, &groups, &owners), owners.iter().map(Option::is_some).collect());
        (!groups.is_empty()).then(|| {
            Prior(Arc::new(Plan { model: self.model.clone(), graph, groups, steps, is_stated }))
        })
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
            match step {
                // A block that fails leaves NaN, which no generator accepts.
                Step::Node(node) => drop(graph.repeat(node, &mut values)),
                Step::Group(index) => {
                    let drawn = groups[index].at(&values).draw(&mut tracer).unwrap_or_default();
                    for (coordinate, x) in groups[index].coordinates().zip(drawn) {
                        (point[coordinate], values[coordinate]) = (x, x.into());
                    }
                }
            }
        }
    }
}

/// Pairs the parameters' elements with the first densities that have them as outcomes.
fn groups(traced: &Traced) -> Vec<Group> {
    let (mut elements, mut next) = (Vec::new(), 0);
    for (shape, value) in &traced.parameters {
        let visited = shape.for_each_field("", value, &mut |_, shape, value| {
            for (shape, numbers) in constraint::split(shape, value) {
                let coordinates = next..next + constraint::coordinates(&shape)?;
                next = coordinates.end;
                elements.push((Element { shape, coordinates }, numbers));
            }
            Ok(())
        });
        visited.expect("the coordinates were counted before");
    }
    let numbers =
        elements.iter().enumerate().flat_map(|(i, one)| one.1.iter().map(move |&x| (x, i)));
    let owners: FxHashMap<Real, usize> = numbers.filter(|(x, _)| x.node().is_some()).collect();

    let (mut groups, mut is_taken) = (Vec::new(), vec![false; elements.len()]);
    let mut univariate = FxHashMap::default();
    for site in traced.sites.iter().filter(|site| !site.family.ends_with("glm")) {
        let Some(callee) = families::builtin(&format!("{}_rng", site.family)) else { continue };
        let (density, outcome) = (format!("{}_lpdf", site.family), &site.arguments[0]);
        let (count, numbers) = (families::pieces(&density, outcome), outcome.reals());
        for (index, numbers) in numbers.chunks((numbers.len() / count.max(1)).max(1)).enumerate() {
            let mut owned: Vec<usize> =
                numbers.iter().filter_map(|x| owners.get(x)).copied().collect();
            owned.dedup();
            let distribution = || Piece { index, count }.distribution(&density, &site.arguments);
            let Some((_, arguments)) = owned.first().and_then(|_| distribution()) else { continue };
            let truncation = site.truncation.unwrap_or(UNBOUNDED);
            let generator = Generator { callee, arguments, truncation, span: site.span };
            if let [number] = numbers {
                univariate.entry(*number).or_insert(generator);
            } else if owned.iter().flat_map(|&i| &elements[i].1).eq(numbers)
                && owned.iter().all(|&i| !std::mem::replace(&mut is_taken[i], true))
            {
                let elements = owned.iter().map(|&i| elements[i].0.clone()).collect();
                groups.push(Group { generators: vec![generator], elements });
            }
        }
    }
    for ((element, numbers), _) in elements.into_iter().zip(is_taken).filter(|(_, taken)| !taken) {
        use Structure::{Ordered, PositiveOrdered, SumToZero};
        let can_be_mended = match element.shape.constraint {
            Constraint::Structure(structure) => {
                matches!(structure, Ordered | PositiveOrdered | SumToZero)
            }
            _ => true,
        };
        let generators: Option<Vec<_>> = numbers.iter().map(|x| univariate.remove(x)).collect();
        if let Some(generators) = generators.filter(|all| can_be_mended && !all.is_empty()) {
            groups.push(Group { generators, elements: vec![element] });
        }
    }
    groups
}

/// A depth-first order, in which a coordinate stands for the group that `owners` gives it.
fn order(graph: &Graph, groups: &[Group], owners: &[Option<usize>]) -> Vec<Step> {
    let (mut steps, mut is_seen) = (Vec::new(), vec![false; graph.nodes() + groups.len()]);
    let mut pending: Vec<_> = (0..groups.len()).rev().map(|i| (Step::Group(i), false)).collect();
    while let Some((step, is_ready)) = pending.pop() {
        let place = match step {
            Step::Node(node) => node,
            Step::Group(index) => graph.nodes() + index,
        };
        if is_ready {
            steps.push(step);
        } else if !std::mem::replace(&mut is_seen[place], true) {
            pending.push((step, true));
            let reads = match step {
                Step::Node(node) => graph.operands(node).to_vec(),
                Step::Group(index) => groups[index].reads(),
            };
            let source = |node| {
                owners.get(node).map_or(Some(Step::Node(node)), |x: &Option<_>| x.map(Step::Group))
            };
            pending.extend(reads.iter().filter_map(|x| Some((source(x.node()?)?, false))));
        }
    }
    steps
}

impl Group {
    fn coordinates(&self) -> impl Iterator<Item = usize> {
        self.elements.iter().flat_map(|element| element.coordinates.clone())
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
        let generator = |one: &Generator| Generator {
            arguments: one.arguments.iter().map(|x| x.substitute(f)).collect(),
            truncation: one.truncation.map(&mut *f),
            ..*one
        };
        let generators = self.generators.iter().map(generator).collect();
        let element = |one: &Element| Element {
            shape: one.shape.substitute(f),
            coordinates: one.coordinates.clone(),
        };
        Self { generators, elements: self.elements.iter().map(element).collect() }
    }

    /// The coordinates of a draw, once all that the group reads is known.
    fn draw(&self, tracer: &mut Tracer) -> Option<Vec<f64>> {
        let is_positive = matches!(
            self.elements[0].shape.constraint,
            Constraint::Structure(Structure::PositiveOrdered)
        );
        for _ in 0..ATTEMPTS {
            let mut numbers = Vec::new();
            for generator in &self.generators {
                numbers.extend(generator.draw(tracer, is_positive)?);
            }
            if numbers.len() == 1 && !MAGNITUDES.contains(&numbers[0].abs()) {
                return None;
            }
            let mut rest = &mut numbers[..];
            let free = self.elements.iter().map(|element| {
                let numbers = rest.split_off_mut(..element.shape.numbers())?;
                element.unconstrain(tracer, numbers, self.generators[0].span)
            });
            if let Some(free) = free.collect::<Option<Vec<_>>>() {
                return Some(free.concat());
            }
        }
        None
    }
}

impl Generator {
    fn draw(&self, tracer: &mut Tracer, is_positive: bool) -> Option<Vec<f64>> {
        let [lower, upper] = self.truncation.map(number);
        let lower = if is_positive { lower.max(0.0) } else { lower };
        for _ in 0..ATTEMPTS {
            let drawn = tracer.apply(self.callee, &self.arguments, &Type::Real, self.span).ok()?;
            let drawn: Vec<f64> = drawn.reals().iter().copied().map(number).collect();
            if drawn.iter().all(|x| (lower..=upper).contains(x)) {
                return Some(drawn);
            }
        }
        None
    }
}

impl Element {
    /// The coordinates of these numbers, once sorted or centred as the type needs, if it allows them.
    fn unconstrain(
        &self,
        tracer: &mut Tracer,
        numbers: &mut [f64],
        span: Span,
    ) -> Option<Vec<f64>> {
        match self.shape.constraint {
            Constraint::Structure(Structure::Ordered | Structure::PositiveOrdered) => {
                numbers.sort_by(f64::total_cmp);
            }
            Constraint::Structure(Structure::SumToZero) => {
                let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
                numbers.iter_mut().for_each(|x| *x -= mean);
            }
            _ => {}
        }
        let value = Value::vector(model::known(numbers));
        let free = tracer.library(span, |call| constraint::unconstrain(call, &self.shape, &value));
        let free: Vec<f64> = free.ok()?.into_iter().map(number).collect();
        free.iter().all(|x| x.is_finite()).then_some(free)
    }
}

fn number(x: Real) -> f64 {
    x.known().unwrap_or(f64::NAN)
}
