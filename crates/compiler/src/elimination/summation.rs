//! The marginal density, and draws of the ints from their distribution given the reals.

use hmcc_autodiff::{Graph, Interval, Op, Real, Site, record, set_site};

use super::buckets::{Origin, eliminate};
use super::builder::Builder;
use super::cases::tabulate;
use super::scopes::places;
use super::tables::{Possible, drafts};
use super::{Budget, Joint, MAX_IN_ALL, Refusal, Result};

/// A log density with its ints summed out.
#[derive(Debug)]
pub struct Summation {
    /// Its inputs are the reals.
    graph: Graph,
    target: Real,
    /// The values of each int that the data leave possible.
    values: Vec<Vec<i32>>,
    /// For each sum in order, the ints of its table. The last is the one that is summed over.
    scopes: Vec<Vec<usize>>,
    /// The entries of those tables, end to end.
    weights: Vec<Real>,
}

impl Summation {
    /// Sums the ints out of the node `target`.
    pub fn new(joint: &Joint, target: Real) -> Result<Self> {
        let (graph, summed) = record(joint.reals(), |_| {
            let (builder, budget) = (&mut Builder::new(joint.reals()), &mut Budget(MAX_IN_ALL));
            let (sizes, (terms, faults)) =
                (joint.sizes(), tabulate(joint, &[target], |_| 0, builder, budget)?);
            let drafts =
                drafts(&terms, |term| term.cases.partition.scope.clone(), &sizes, builder, budget)?;
            drop(terms);
            let possible = Possible::in_view_of(&drafts, &sizes)?;
            let value = |(int, place): (usize, usize)| joint.domains[int].start() + place as i32;
            for (number, check) in faults {
                if let Some(entry) = possible.failing(&check, &drafts) {
                    let at = places(&check.partition.scope, &sizes, entry)
                        .map(|one| (one.0, value(one)));
                    return Err(Refusal::Fault(number, at.collect()));
                }
            }
            let own = |(int, all): (usize, &Vec<bool>)| {
                (0..all.len())
                    .filter(|&place| all[place])
                    .map(|place| value((int, place)))
                    .collect()
            };
            let values: Vec<Vec<i32>> = possible.values.iter().enumerate().map(own).collect();
            let finished = drafts.into_iter().map(|draft| draft.finish(&possible, builder));
            let (tables, mut terms): (_, Vec<Real>) =
                finished.map(|(table, shared)| ((Origin::Sum(0), table), shared)).unzip();
            let (buckets, rest) =
                eliminate(tables, &Vec::from_iter(values.iter().map(Vec::len)), budget)?;
            for (origin, table) in rest.into_iter().rev() {
                if let (Origin::Bucket(place), false) = (origin, table.entries[0].is_possible()) {
                    return Err(Refusal::Impossible(buckets[place].scope[0], table.site));
                }
                terms.push(table.entries[0].value);
            }
            Ok((terms.into_iter().sum(), values, buckets))
        });
        let (target, values, buckets) = summed?;
        let weights = buckets.iter().flat_map(|one| &one.weights).map(|one| one.value).collect();
        let scopes = buckets.into_iter().map(|one| one.scope).collect();
        Ok(Self { graph, target, values, scopes, weights })
    }

    /// The marginal log density, as a node of the graph that is being recorded or as a known number.
    /// It fails with the site of a guard or a block whose operands are at hand.
    pub fn log_density(&self, point: &[Real]) -> std::result::Result<Real, Site> {
        Ok(self.repeat(point, &[self.target], true)?[0])
    }

    /// What [`draw`](Self::draw) needs of a point. No guard is checked.
    pub fn weights(&self, point: &[Real]) -> Vec<Real> {
        self.repeat(point, &self.weights, false)
            .unwrap_or_else(|_| vec![Real::NAN; self.weights.len()])
    }

    fn repeat(
        &self,
        point: &[Real],
        wanted: &[Real],
        checks: bool,
    ) -> std::result::Result<Vec<Real>, Site> {
        let (graph, mut images) = (&self.graph, point.to_vec());
        let is_check =
            |&node: &usize| checks && (graph.op(node) == Op::Guard || graph.can_fail(node));
        let roots =
            (0..graph.nodes()).filter(is_check).chain(wanted.iter().filter_map(|x| x.node()));
        images.resize(graph.nodes(), Real::NAN);
        for node in depth_first(graph, roots) {
            let site = graph.site(node);
            let (Op::Guard, &[x, low, high]) = (graph.op(node), graph.operands(node)) else {
                graph.repeat(node, &mut images).map_err(|_| site)?;
                continue;
            };
            let [low, high] = [low, high].map(|end| end.known().expect("a guard's ends are known"));
            set_site(site);
            match x.image(&images).value() {
                Some(x) => Interval::new(low, high).contains(x).then_some(()).ok_or(site)?,
                None => x.image(&images).guard(Interval::new(low, high)),
            }
        }
        Ok(wanted.iter().map(|x| x.image(&images)).collect())
    }

    /// Draws each int given those that were summed over after it, which is exact. `uniform` gives
    /// numbers from zero to below one. It returns the first int that had no possible value, if any;
    /// such an int takes its least.
    pub fn draw(
        &self,
        mut weights: &[f64],
        mut uniform: impl FnMut() -> f64,
        ints: &mut [f64],
    ) -> Option<usize> {
        let mut impossible = None;
        // Until all are drawn, each holds the place of its value.
        for scope in self.scopes.iter().rev() {
            let (&int, given) = scope.split_last().expect("it has the int itself");
            let (size, count) = (self.values[int].len(), self.entries(scope));
            let row =
                given.iter().fold(0, |row, &int| row * self.values[int].len() + ints[int] as usize);
            let table = weights.split_off(weights.len() - count..).expect("they were counted");
            let logs = &table[row * size..][..size];
            let most = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let chances = logs.iter().map(|x| (x - most).exp());
            let mut left = uniform() * chances.clone().sum::<f64>();
            let reached = chances.clone().position(|chance| {
                left -= chance;
                left < 0.0
            });
            // Rounding may leave a trace of the total over.
            let place = reached.or_else(|| logs.iter().position(|&x| x == most));
            impossible = impossible.or((!most.is_finite()).then_some(int));
            ints[int] = place.unwrap_or(0) as f64;
        }
        ints.iter_mut().zip(&self.values).for_each(|(x, values)| *x = values[*x as usize].into());
        impossible
    }

    fn entries(&self, scope: &[usize]) -> usize {
        scope.iter().map(|&int| self.values[int].len()).product()
    }

    /// For each sum, its int, how many ints its table has, and how many entries.
    pub fn sums(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.scopes.iter().map(|scope| (scope[scope.len() - 1], scope.len(), self.entries(scope)))
    }
}

/// The nodes under some roots, each as late as it can be. That is the order of a sum written by hand, in
/// which the terms of one entry lie side by side. The deepest operand goes first, so those of one step of a
/// chain do too.
fn depth_first(graph: &Graph, roots: impl Iterator<Item = usize>) -> Vec<usize> {
    let operands = |node: usize| graph.operands(node).iter().filter_map(|x| x.node());
    let mut depths = vec![0_u32; graph.nodes()];
    for node in 0..graph.nodes() {
        depths[node] = operands(node).map(|operand| depths[operand] + 1).max().unwrap_or(0);
    }
    let mut is_seen = Vec::from_iter((0..graph.nodes()).map(|node| node < graph.inputs()));
    let (mut order, mut stack) = (Vec::new(), Vec::from_iter(roots.map(|root| (root, false))));
    stack.reverse();
    while let Some((node, is_ready)) = stack.pop() {
        if is_ready {
            order.push(node);
        } else if !std::mem::replace(&mut is_seen[node], true) {
            stack.push((node, true));
            let first = stack.len();
            stack.extend(operands(node).rev().map(|operand| (operand, false)));
            stack[first..].sort_by_key(|&(operand, _)| depths[operand]);
        }
    }
    order
}
