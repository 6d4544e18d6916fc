//! The simplifier. Each pass copies the live nodes of a graph into a [`Builder`], which shares and
//! rewrites them as they arrive. Each optimisation is one file here, and has one switch.
//!
//! In the result every addition, subtraction and scaling is an [`Op::Sum`] whose terms are in the
//! order of their nodes. A rewrite keeps NaN and infinity where they were, overflow aside.

mod algebra;
mod builder;
mod chains;
mod collapse;
mod factors;
mod guards;
mod logs;
mod lower;
mod outcomes;

pub mod range;
mod sums;
#[cfg(test)]
mod tests;

use builder::{Builder, Form};
use sums::Flattener;

use crate::{Graph, Op, Optimisation, Real, Settings};

/// What a pass does beyond sharing and flattening. The rewrites of whole sums need to know which
/// nodes have one user, so each follows a pass that has done the sharing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Share,
    Shrink,
    /// Splits operations into the parts that kernels run. The result cannot be differentiated.
    Lower,
    Finish,
}

impl Graph {
    /// An equivalent graph that is cheaper to differentiate and to run, and `outputs` in it.
    pub fn simplified(self, outputs: &[Real], settings: Settings) -> (Graph, Vec<Real>) {
        let (mut graph, mut outputs) = self.copy(outputs, Pass::Share, settings);
        if settings.uses(Optimisation::Chains) {
            (graph, outputs) = graph.with_linear_chains(outputs);
        }
        graph.copy(&outputs, Pass::Shrink, settings)
    }

    /// An equivalent graph that the scheduler can take, and `outputs` in it.
    pub(crate) fn lowered(self, outputs: &[Real], settings: Settings) -> (Graph, Vec<Real>) {
        let (graph, outputs) = self.copy(outputs, Pass::Lower, settings);
        graph.copy(&outputs, Pass::Finish, settings)
    }

    fn copy(mut self, outputs: &[Real], pass: Pass, settings: Settings) -> (Graph, Vec<Real>) {
        let mut new = Builder::new(self.alike(), settings);
        new.graph.notes = std::mem::take(&mut self.notes);
        let uses = self.uses(outputs);
        let mut flattener = Flattener::new(&self, &uses, outputs.first().copied(), settings);
        let divisions =
            if pass == Pass::Lower { lower::divisions(&self, &uses) } else { Vec::new() };
        let mut images: Vec<Real> = (0..self.nodes()).map(Real::of_node).collect();
        let (mut x, mut form) = (Vec::new(), Form::default());
        for node in self.inputs()..self.nodes() {
            if self.backward_from == Some(node) {
                new.graph.backward_from = Some(new.graph.nodes());
            }
            if uses[node] == 0 || flattener.absorbs(node) || self.op(node) == Op::Output {
                continue;
            }
            new.site = match (self.op(node), self.operands(node)) {
                // A predictor that is negated for some outcomes should still be batched with the rest.
                (Op::Mul, &[x, sign]) if sign == -Real::ONE && x.index() >= self.inputs() => {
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
                new.rewrite_sum(&mut form, pass, is_root);
                new.sum(&mut form)
            } else {
                x.clear();
                x.extend(self.operands(node).iter().map(|x| x.image(&images)));
                match self.op(node) {
                    Op::Block(index) => {
                        let first = new.block(self.block(index), &x);
                        self.block_outputs(node)
                            .zip(first..)
                            .for_each(|(old, new)| images[old] = Real::of_node(new));
                        continue;
                    }
                    Op::Guard => {
                        new.guard(x[0], x[1].number(), x[2].number());
                        continue;
                    }
                    op if pass == Pass::Lower => {
                        let divisor = self.operands(node).last().and_then(|x| x.node());
                        new.lower(op, &x, divisor.map_or(0, |divisor| divisions[divisor]))
                    }
                    op => new.apply(op, &x),
                }
            };
            new.count_uses(images[node], uses[node]);
        }
        (new.graph, outputs.iter().map(|x| x.image(&images)).collect())
    }
}

impl Builder {
    fn rewrite_sum(&mut self, form: &mut Form, pass: Pass, is_root: bool) {
        type Rewrite = fn(&mut Builder, &mut Form);
        let rewrites: &[(Optimisation, Rewrite)] = match pass {
            Pass::Shrink => &[
                (Optimisation::Outcomes, Self::merge_outcomes),
                (Optimisation::Collapse, Self::collapse_squares),
                (Optimisation::Factors, Self::take_out_factors),
            ],
            Pass::Finish if is_root => &[(Optimisation::Logs, Self::multiply_before_log)],
            _ => &[],
        };
        for &(optimisation, rewrite) in rewrites {
            if form.terms.len() > 1 && self.settings.uses(optimisation) {
                rewrite(self, form);
            }
        }
    }
}
