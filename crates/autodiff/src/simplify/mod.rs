//! The simplifier. Each pass copies the live nodes of a graph into a [`Builder`], which shares and
//! rewrites them as they arrive. Each optimisation is one file here, and has one switch.
//!
//! In the result every addition, subtraction and scaling is an [`Op::Sum`] whose terms are in the
//! order of their nodes. A rewrite keeps NaN and infinity where they were, overflow aside.

mod algebra;
mod arrays;
mod builder;
mod chains;
mod collapse;
mod factors;
mod guards;
mod logs;
mod lower;
mod outcomes;
mod side_by_side;
mod sums;
#[cfg(test)]
mod tests;

use builder::{Builder, Form};
pub use lower::Lowered;
use sums::Flattener;

use crate::graph::{Graph, Op, Operation, Real};
use crate::settings::{Optimisation, Settings};

/// A rewrite of a whole sum. It needs to know which nodes have one user, so it runs only in a pass
/// that follows one that has done the sharing.
type Rewrite<O> = (Optimisation, fn(&mut Builder<O>, &mut Form));

/// What a pass does to sums, beyond sharing and flattening.
struct Rewrites<'a, O> {
    every_sum: &'a [Rewrite<O>],
    root: &'a [Rewrite<O>],
}

impl<O> Rewrites<'_, O> {
    const NONE: Self = Self { every_sum: &[], root: &[] };
}

const SUM_REWRITES: [Rewrite<Op>; 3] = [
    (Optimisation::Outcomes, Builder::merge_outcomes),
    (Optimisation::Collapse, Builder::collapse_squares),
    (Optimisation::Factors, Builder::take_out_factors),
];

impl Graph {
    /// An equivalent graph that is cheaper to differentiate and to run, and `outputs` in it.
    pub fn simplified(self, outputs: &[Real], settings: Settings) -> (Graph, Vec<Real>) {
        let (mut graph, mut outputs) = self.restricted(outputs);
        (graph, outputs) = graph.rewritten(&outputs, Rewrites::NONE, settings);
        if graph.has_arrays() {
            (graph, outputs) = graph.with_fewer_rows(&outputs, settings);
            (graph, outputs) = graph.restricted(&outputs);
            (graph, outputs) = graph.rewritten(&outputs, Rewrites::NONE, settings);
        }
        if settings.uses(Optimisation::Chains) {
            (graph, outputs) = graph.with_linear_chains(outputs);
        }
        graph.rewritten(&outputs, Rewrites { every_sum: &SUM_REWRITES, root: &[] }, settings)
    }

    /// An equivalent graph that the scheduler can take, and `outputs` in it.
    pub(crate) fn lowered(
        self,
        outputs: &[Real],
        settings: Settings,
    ) -> (Graph<Lowered>, Vec<Real>) {
        let uses = self.uses(outputs);
        let divisions = lower::divisions(&self, &uses);
        let (graph, outputs) =
            self.copy(outputs, &uses, Rewrites::NONE, settings, |new, old, node, x| {
                if old.op(node).is_structural() {
                    return new.lower_structure(old.op(node), x, old.rows(Real::of_node(node)));
                }
                let divisor = old.operands(node).last().and_then(|x| x.node());
                new.lower(old.op(node), x, divisor.map_or(0, |divisor| divisions[divisor]))
            });
        drop((uses, divisions));
        let (graph, outputs) = graph.with_merged_calls(outputs, settings);
        let root: &[Rewrite<Lowered>] = &[(Optimisation::Logs, Builder::multiply_before_log)];
        graph.rewritten(&outputs, Rewrites { every_sum: &[], root }, settings)
    }
}

impl<O: Operation> Graph<O> {
    /// A pass that keeps to the same operations.
    fn rewritten(
        self,
        outputs: &[Real],
        rewrites: Rewrites<O>,
        settings: Settings,
    ) -> (Self, Vec<Real>) {
        let uses = self.uses(outputs);
        self.copy(outputs, &uses, rewrites, settings, |new, old, node, x| {
            match old.op(node).recorded() {
                _ if old.op(node).is_structural() => {
                    new.structure(old.op(node), x, old.rows(Real::of_node(node)))
                }
                Some(op) => new.apply(op, x),
                None => new.node(old.op(node), x),
            }
        })
    }

    /// One pass. `operation` copies a node that is no sum, guard or block, given its new operands.
    fn copy<P: Operation>(
        mut self,
        outputs: &[Real],
        uses: &[u32],
        rewrites: Rewrites<P>,
        settings: Settings,
        operation: impl Fn(&mut Builder<P>, &Self, usize, &[Real]) -> Real,
    ) -> (Graph<P>, Vec<Real>) {
        let mut new = Builder::new(self.alike(), settings);
        new.graph.notes = std::mem::take(&mut self.notes);
        self.free_tables(uses);
        new.graph.share_tables(&self);
        let mut flattener = Flattener::new(&self, uses, outputs.first().copied(), settings);
        let mut images: Vec<Real> = (0..self.nodes()).map(Real::of_node).collect();
        let (mut x, mut form) = (Vec::new(), Form::default());
        for node in self.inputs()..self.nodes() {
            if self.backward_from == Some(node) {
                new.graph.backward_from = Some(new.graph.nodes());
            }
            if uses[node] == 0 || flattener.absorbs(node) || self.is(node, Op::Output) {
                continue;
            }
            new.site = match (self.op(node).recorded(), self.operands(node)) {
                // A predictor that is negated for some outcomes should still be batched with the rest.
                (Some(Op::Mul), &[x, sign]) if sign == -Real::ONE && x.index() >= self.inputs() => {
                    self.site(x.index())
                }
                _ => self.site(node),
            };
            images[node] = if flattener.flatten(node, &images, &mut form) {
                new.normalise(&mut form);
                let is_root = outputs.first() == Some(&Real::of_node(node));
                if is_root && settings.uses(Optimisation::Sums) {
                    new.drop_zeros(&mut form);
                }
                let of_root = rewrites.root.iter().filter(|_| is_root);
                for &(optimisation, rewrite) in rewrites.every_sum.iter().chain(of_root) {
                    if form.terms.len() > 1 && settings.uses(optimisation) {
                        rewrite(&mut new, &mut form);
                    }
                }
                new.sum(&mut form)
            } else {
                x.clear();
                x.extend(self.operands(node).iter().map(|x| x.image(&images)));
                match self.op(node).recorded() {
                    Some(Op::Block(index)) => {
                        let first = new.block(self.block(index), &x);
                        self.block_outputs(node)
                            .zip(first..)
                            .for_each(|(old, new)| images[old] = Real::of_node(new));
                        continue;
                    }
                    Some(Op::Guard) => {
                        new.guard(x[0], x[1].number(), x[2].number());
                        continue;
                    }
                    _ => operation(&mut new, &self, node, &x),
                }
            };
            new.count_uses(images[node], uses[node]);
        }
        (new.graph, outputs.iter().map(|x| x.image(&images)).collect())
    }
}
