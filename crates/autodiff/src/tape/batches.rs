//! The order of work: which nodes run side by side.
//!
//! The scheduler takes the node farthest from the outputs, and with it every ready node of its kind.
//! Going by distance lets the work that feeds a recurrence gather before it, and the work that
//! follows from it gather after it. Batching by depth would spread both along its steps.

use rustc_hash::FxHashMap;

use super::costs::Costs;
use crate::graph::{Graph, Op, Operation, Real, terms};
use crate::settings::{Optimisation, Settings};
use crate::simplify::Lowered;

/// A kind with no more nodes than this shares batches with its like from other sites.
const FEW: u32 = 3;

/// A factor with this many uses is taken to be the same in all the lanes of a batch.
const SHARED_BY: u32 = 16;
/// The most sums that may each compute one product.
const MAX_REPEATS: u32 = 8;

/// Which nodes of a graph need work of their own.
pub struct Plan<'a> {
    graph: &'a Graph<Lowered>,
    uses: Vec<u32>,
    /// Products whose only users are sums, which compute them as they go.
    fused: Vec<bool>,
    batching: bool,
    pub costs: Costs,
}

impl<'a> Plan<'a> {
    pub fn new(graph: &'a Graph<Lowered>, outputs: &[Real], settings: Settings) -> Self {
        let uses = graph.uses(outputs);
        let mut in_sums = vec![0u32; graph.nodes()];
        let sums = (0..graph.nodes()).filter(|&node| uses[node] > 0 && graph.is(node, Op::Sum));
        for sum in sums.filter(|_| settings.uses(Optimisation::Sums)) {
            terms(graph.operands(sum)).for_each(|(_, x)| in_sums[x.index()] += 1);
        }
        // A factor that many products share is multiplied into the term's weight once for the whole
        // batch, so such a product costs nothing to compute again in each sum.
        let repeats_freely = |node: usize| {
            let shared = |x: &Real| x.node().is_some_and(|x| uses[x] >= SHARED_BY);
            uses[node] <= MAX_REPEATS
                && graph.operands(node).iter().filter(|x| shared(x)).count() == 1
        };
        let fuses = |node: usize| {
            let only_in_sums =
                graph.is(node, Op::Mul) && uses[node] > 0 && uses[node] == in_sums[node];
            only_in_sums && (uses[node] == 1 || repeats_freely(node))
        };
        let fused = (0..graph.nodes()).map(fuses).collect();
        let costs = Costs::new(settings, graph.size());
        Self { graph, uses, fused, batching: settings.uses(Optimisation::Batching), costs }
    }

    pub fn is_live(&self, node: usize) -> bool {
        self.uses[node] > 0
    }

    /// The two factors of a sum's term: those of a fused product, or else one and the term itself.
    pub fn factors(&self, term: Real) -> [Real; 2] {
        match *self.graph.operands(term.index()) {
            [a, b] if self.fused[term.index()] => [a, b],
            _ => [Real::ONE, term],
        }
    }

    /// How many of the terms of a sum or a product are products.
    pub fn products(&self, node: usize) -> usize {
        match self.graph.op(node).recorded() {
            Some(Op::Mul) => 1,
            _ => terms(self.graph.operands(node)).filter(|term| self.fused[term.1.index()]).count(),
        }
    }

    fn is_work(&self, node: usize) -> bool {
        self.is_live(node)
            && !self.fused[node]
            && !matches!(self.graph.op(node).recorded(), Some(Op::Input | Op::Output | Op::Element))
    }

    /// Visits the work that must be done before a node's.
    fn for_each_need(&self, node: usize, mut visit: impl FnMut(usize)) {
        let nodes = |node: usize| self.graph.operands(node).iter().filter_map(|x| x.node());
        let mut need = |node: usize| match self.graph.op(node).recorded() {
            Some(Op::Input) => {}
            Some(Op::Output | Op::Element) => visit(self.graph.operands(node)[0].index()),
            _ => visit(node),
        };
        for operand in nodes(node) {
            if self.fused[operand] { nodes(operand).for_each(&mut need) } else { need(operand) }
        }
    }

    /// Visits batches of like nodes, each after all that it needs.
    pub fn for_each_batch(&self, mut visit: impl FnMut(&[u32])) {
        let mut work: Vec<u32> =
            (0..self.graph.nodes() as u32).filter(|&node| self.is_work(node as usize)).collect();
        if !self.batching {
            return work.chunks(1).for_each(visit);
        }
        let count = self.graph.nodes();
        let (mut distances, mut waits, mut ends) =
            (vec![0u32; count], vec![0u32; count], vec![0u32; count + 1]);
        for &node in work.iter().rev() {
            let node = node as usize;
            self.for_each_need(node, |need| {
                distances[need] = distances[need].max(distances[node] + 1);
                waits[node] += 1;
                ends[need] += 1;
            });
        }
        for node in 0..count {
            ends[node + 1] += ends[node];
        }
        // Filling each node's list from its end leaves `starts` at the lists' beginnings.
        let (mut users, mut starts) = (vec![0u32; ends[count] as usize], ends);
        for &node in work.iter().rev() {
            self.for_each_need(node as usize, |need| {
                starts[need] -= 1;
                users[starts[need] as usize] = node;
            });
        }

        let (kinds, kind_count) = self.kinds(&work);
        let mut ready = vec![Vec::new(); kind_count];
        work.iter()
            .filter(|&&node| waits[node as usize] == 0)
            .for_each(|&node| ready[kinds[node as usize] as usize].push(node));
        work.sort_by_key(|&node| std::cmp::Reverse(distances[node as usize]));
        let (mut done, mut batch) = (vec![false; count], Vec::new());
        for node in work {
            if done[node as usize] {
                continue;
            }
            batch.clear();
            std::mem::swap(&mut batch, &mut ready[kinds[node as usize] as usize]);
            batch.sort();
            let backward_from = self.graph.backward_from.unwrap_or(count);
            let forward = batch.partition_point(|&node| (node as usize) < backward_from);
            batch[forward..].reverse();
            visit(&batch);
            for &node in &batch {
                let node = node as usize;
                done[node] = true;
                for &user in &users[starts[node] as usize..starts[node + 1] as usize] {
                    waits[user as usize] -= 1;
                    if waits[user as usize] == 0 {
                        ready[kinds[user as usize] as usize].push(user);
                    }
                }
            }
        }
    }

    /// Numbers the kinds of node: those of one operation, arity and site.
    fn kinds(&self, work: &[u32]) -> (Vec<u32>, usize) {
        let mut numbers = FxHashMap::default();
        let (mut kinds, mut found) = (vec![0; self.graph.nodes()], Vec::new());
        for &node in work {
            let node = node as usize;
            let (op, arity) = match (self.graph.op(node), self.graph.operands(node).len()) {
                (Lowered::Recorded(Op::Block(_)), arity) => (Op::Block(0).into(), arity),
                // A product runs as a sum of one term.
                (Lowered::Recorded(Op::Mul), _) => (Op::Sum.into(), 3),
                other => other,
            };
            let key = (op, arity, Some(self.graph.site(node)));
            kinds[node] = *numbers.entry(key).or_insert_with(|| {
                found.push((key, 0));
                found.len() as u32 - 1
            });
            found[kinds[node] as usize].1 += 1;
        }
        // Guards of different sites stay apart, since a failure reports only the site of its batch.
        let shared =
            |(kind, &((op, arity, _), size)): (u32, &((Lowered, usize, _), u32))| match size <= FEW
                && op != Op::Guard.into()
            {
                true => *numbers.entry((op, arity, None)).or_insert(kind),
                false => kind,
            };
        let merged: Vec<u32> = (0..).zip(&found).map(shared).collect();
        work.iter().for_each(|&node| kinds[node as usize] = merged[kinds[node as usize] as usize]);
        (kinds, found.len())
    }
}
