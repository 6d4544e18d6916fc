//! Like calls of a block become one block, which runs them side by side.
//!
//! A node's depth is the most such calls on any path to it, so the calls of one depth need nothing of
//! each other. The nodes are put in order of depth, and the like calls of each depth are merged. Each
//! call computes what it did before, and the merged block fails if any of them does.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::graph::{Block, Graph, Op, Operation, Real};
use crate::merged::{Group, Merged};
use crate::note::{Change, Note};
use crate::settings::{Optimisation, Settings};

/// The most calls that one thread runs together.
const GROUP_CALLS: usize = 64;

/// A call that can be merged.
#[derive(Clone, Copy)]
struct Call {
    node: usize,
    depth: u32,
    /// Like calls have the same number.
    kind: usize,
    /// How many outputs it has in the merged block.
    outputs: usize,
}

impl<O: Operation> Graph<O> {
    /// An equivalent graph, which can no longer be differentiated, and `outputs` in it.
    pub(super) fn with_merged_calls(
        mut self,
        outputs: Vec<Real>,
        settings: Settings,
    ) -> (Self, Vec<Real>) {
        let may_merge = |node| self.block_at(node).is_some_and(|block| block.likeness(0).is_some());
        if !settings.uses(Optimisation::Lanes) || !(0..self.nodes()).any(may_merge) {
            return (self, outputs);
        }
        let uses = self.uses(&outputs);
        let (depths, mut calls) = self.depths_and_calls(&uses);
        calls.sort_by_key(|call| (call.kind, call.depth));
        let mut blocks = FxHashMap::default();
        for kind in calls.chunk_by(|a, b| a.kind == b.kind) {
            let sets: Vec<&[Call]> = kind.chunk_by(|a, b| a.depth == b.depth).collect();
            let merged = self.merge(&sets, settings);
            blocks.extend(sets.iter().zip(merged).map(|(&set, block)| (set[0].node, (set, block))));
        }

        let mut is_call = vec![false; self.nodes()];
        calls.iter().for_each(|call| is_call[call.node] = true);
        let mut order: Vec<usize> = (self.inputs()..self.nodes())
            .filter(|&node| uses[node] > 0 && !self.is(node, Op::Output))
            .collect();
        order.sort_by_key(|&node| (depths[node], !is_call[node]));

        let mut new = self.alike();
        new.notes = std::mem::take(&mut self.notes);
        new.share_tables(&self);
        let mut images: Vec<Real> = (0..self.nodes()).map(Real::of_node).collect();
        let mut x = Vec::new();
        for node in order {
            if self.backward_from.is_some_and(|first| node >= first) {
                new.backward_from.get_or_insert(new.nodes());
            }
            let site = self.site(node);
            x.clear();
            if let Some((set, block)) = blocks.remove(&node) {
                let inputs = set.iter().flat_map(|call| self.operands(call.node));
                x.extend(inputs.map(|x| x.image(&images)));
                let head = new.push_block(Arc::new(block), &x, site);
                let old = set.iter().flat_map(|x| self.block_outputs(x.node).take(x.outputs));
                old.zip(head + 1..).for_each(|(old, new)| images[old] = Real::of_node(new));
                if set.len() > 1 {
                    new.notes.push(Note {
                        site,
                        change: Change::Lanes,
                        before: set.len(),
                        after: 1,
                    });
                }
            } else if !is_call[node] {
                x.extend(self.operands(node).iter().map(|x| x.image(&images)));
                match self.block_at(node) {
                    Some(block) => (self.block_outputs(node))
                        .zip(new.push_block(block.clone(), &x, site) + 1..)
                        .for_each(|(old, new)| images[old] = Real::of_node(new)),
                    None => images[node] = new.push(self.op(node), &x, site),
                }
                if self.op(node).is_structural() {
                    new.set_rows(images[node], self.rows(Real::of_node(node)));
                }
            }
        }
        (new, outputs.iter().map(|x| x.image(&images)).collect())
    }

    fn block_at(&self, node: usize) -> Option<&Arc<dyn Block>> {
        match self.op(node).recorded() {
            Some(Op::Block(index)) => Some(self.block(index)),
            _ => None,
        }
    }

    /// The reverse sweep counts as deeper than all before it, so that it stays in one piece.
    fn depths_and_calls(&self, uses: &[u32]) -> (Vec<u32>, Vec<Call>) {
        let (mut depths, mut least) = (vec![0; self.nodes()], 0);
        let (mut kinds, mut calls) = (FxHashMap::default(), Vec::new());
        for node in self.inputs()..self.nodes() {
            if self.backward_from == Some(node) {
                least = depths.iter().max().map_or(0, |deepest| deepest + 1);
            }
            let operands = self.operands(node).iter().filter_map(|x| x.node());
            depths[node] = operands.fold(least, |depth, x| depth.max(depths[x]));
            let Some(block) = self.block_at(node).filter(|_| uses[node] > 0) else { continue };
            let last_read = self.block_outputs(node).rposition(|output| uses[output] > 0);
            if let Some(likeness) = block.likeness(last_read.map_or(0, |last| last + 1)) {
                let key = ((&**block as &dyn Any).type_id(), self.site(node), likeness.key);
                let next = kinds.len();
                let kind = *kinds.entry(key).or_insert(next);
                depths[node] += 1;
                calls.push(Call { node, depth: depths[node], kind, outputs: likeness.outputs });
            }
        }
        (depths, calls)
    }

    /// One block for each set of calls, all of which are alike.
    fn merge(&self, sets: &[&[Call]], settings: Settings) -> Vec<Merged> {
        fn groups(set: &[Call]) -> impl Iterator<Item = &[Call]> {
            set.chunks(set.len().div_ceil(set.len().div_ceil(GROUP_CALLS)))
        }
        let block = |call: &Call| self.block_at(call.node).expect("a call is a block");
        let all = sets.iter().flat_map(|set| groups(set));
        let all: Vec<Vec<_>> =
            all.map(|group| group.iter().map(block).cloned().collect()).collect();
        let mut evaluations = all[0][0].merge(sets[0][0].outputs, &all, settings).into_iter();
        let mut group = |calls: &[Call]| Group {
            evaluate: evaluations.next().expect("there is one for each group"),
            inputs: calls.iter().map(|call| self.operands(call.node).len()).sum(),
            outputs: calls.iter().map(|call| call.outputs).sum(),
        };
        let merged = sets.iter().map(|set| Merged {
            groups: groups(set).map(&mut group).collect(),
            can_fail: set.iter().any(|call| block(call).can_fail()),
            cost: set.iter().map(|call| block(call).cost()).sum(),
        });
        merged.collect()
    }
}
