//! Sums: nested additions and scalings become one weighted sum.
//!
//! This only reorders additions and distributes known factors. A sum is absorbed into its user only
//! if it has no other, so a running total stays linear in size. One with a large offset, such as
//! the residual `1e8 - x`, keeps its own node: it cancels exactly, and would not once scaled or
//! reordered. The root absorbs even those, since only its absolute error matters.

use rustc_hash::FxHashMap;

use super::builder::{Builder, Form};
use crate::graph::{Graph, Interval, Op, Operation, Real};
use crate::note::Change;
use crate::settings::{Optimisation, Settings};

pub const LARGE_OFFSET: f64 = 1e4;

/// A sum of this many terms or more keeps fewer than this many zeros, or a quarter of its terms.
pub const BAND: usize = 8;

/// Whether multiplying such weights together is far from overflow and underflow.
fn is_moderate(weight: f64) -> bool {
    (1e-60..1e60).contains(&weight.abs())
}

/// Reads the sums of an old graph with those that they absorb.
pub struct Flattener<'a, O> {
    graph: &'a Graph<O>,
    distribute: bool,
    absorbed: Vec<bool>,
    pending: Vec<(f64, usize)>,
}

impl<'a, O: Operation> Flattener<'a, O> {
    pub fn new(graph: &'a Graph<O>, uses: &[u32], root: Option<Real>, settings: Settings) -> Self {
        let mut this = Self {
            graph,
            distribute: settings.uses(Optimisation::Sums),
            absorbed: Vec::new(),
            pending: Vec::new(),
        };
        let (mut absorbed, mut in_root) = (vec![false; graph.nodes()], vec![false; graph.nodes()]);
        // The magnitude of each absorbed node's weight in the sum that it ends up in.
        let mut scales = vec![1f32; graph.nodes()];
        root.and_then(Real::node).into_iter().for_each(|root| in_root[root] = true);
        for node in (0..graph.nodes()).rev().filter(|&node| this.distribute && uses[node] > 0) {
            this.each_term(node, |weight, x| {
                let Some(inner) = x.node().filter(|&inner| uses[inner] == 1) else { return };
                let scale = scales[node] * weight.abs() as f32;
                let fits = |offset: f64| {
                    in_root[node] || offset.abs() <= LARGE_OFFSET && !graph.adds_large_data(inner)
                };
                if (1e-30..1e30).contains(&scale) && this.offset(inner).is_some_and(fits) {
                    (absorbed[inner], in_root[inner], scales[inner]) = (true, in_root[node], scale);
                }
            });
        }
        this.absorbed = absorbed;
        this
    }

    /// Whether the node is part of another's sum, and needs no copy of its own.
    pub fn absorbs(&self, node: usize) -> bool {
        self.absorbed[node]
    }

    /// Fills `form` with the node's terms in the new graph, if it is linear in its operands.
    pub fn flatten(&mut self, node: usize, images: &[Real], form: &mut Form) -> bool {
        if self.offset(node).is_none() {
            return false;
        }
        form.offset = 0.0;
        form.terms.clear();
        let mut pending = std::mem::take(&mut self.pending);
        pending.push((1.0, node));
        while let Some((scale, node)) = pending.pop() {
            self.each_term(node, |weight, x| match x.node() {
                Some(inner) if self.absorbed[inner] => pending.push((scale * weight, inner)),
                Some(_) => form.terms.push((scale * weight, x.image(images))),
                None => form.offset += scale * weight * x.number(),
            });
        }
        self.pending = pending;
        true
    }

    /// The known term of a node that is linear in its operands.
    fn offset(&self, node: usize) -> Option<f64> {
        match (self.graph.op(node).recorded()?, self.graph.operands(node)) {
            (Op::Sum, operands) => operands[0].known(),
            (Op::Add | Op::Sub, [a, b]) => a.known().or(b.known()).or(Some(0.0)),
            (Op::Mul, [a, b]) => a.known().or(b.known()).map(|_| 0.0),
            (Op::Div, [_, b]) => {
                b.known().filter(|&b| self.distribute && is_moderate(b)).map(|_| 0.0)
            }
            _ => None,
        }
    }

    /// Visits the weighted operands of a linear node, the known ones included.
    fn each_term(&self, node: usize, mut visit: impl FnMut(f64, Real)) {
        if !self.graph.each_term(node, &mut visit)
            && let (Some(_), &[a, b]) = (self.offset(node), self.graph.operands(node))
        {
            visit(b.number().recip(), a);
        }
    }
}

impl<O: Operation> Graph<O> {
    /// Whether a sum adds a column, or an input that stands for data, which is a large offset.
    pub(super) fn adds_large_data(&self, node: usize) -> bool {
        let is_large =
            |range: Interval| (LARGE_OFFSET..f64::MAX).contains(&range.high.max(-range.low));
        let range = |x: usize| match (self.op(x).recorded()?, self.operands(x)) {
            (Op::Input, _) => self.input_range(x),
            (Op::Column(_), &[low, high]) => Some(Interval::new(low.number(), high.number())),
            _ => None,
        };
        self.operands(node).iter().filter_map(|x| range(x.node()?)).any(is_large)
    }
}

impl<O: Operation> Builder<O> {
    /// Splits `x` into a weight and the rest, where it is a scaling.
    pub fn unscaled(&self, x: Real) -> (f64, Real) {
        match self.operands_of(x, Op::Sum) {
            Some(&[Real::ZERO, weight, inner])
                if is_moderate(weight.number()) && self.settings.uses(Optimisation::Sums) =>
            {
                (weight.number(), inner)
            }
            _ => (1.0, x),
        }
    }

    /// Sorts the terms, adds up those of one node, and drops zeros.
    pub fn normalise(&mut self, form: &mut Form) {
        form.terms.retain_mut(|(weight, x)| {
            if let Some(known) = x.known() {
                form.offset += *weight * known;
                return false;
            }
            let (factor, inner) = self.unscaled(*x);
            if *weight == 0.0 || is_moderate(*weight) {
                (*weight, *x) = (*weight * factor, inner);
            }
            true
        });
        form.terms.sort_by_key(|(_, x)| x.index());
        if !self.settings.uses(Optimisation::Sums) {
            return;
        }
        self.note_repeats(form);
        form.terms.dedup_by(|(weight, x), (total, kept)| {
            // Where the node may be infinite, `2x - x` is NaN and not `x`.
            let same = x == kept && (*weight * *total > 0.0 || self.range(*x).is_some());
            *total += if same { *weight } else { 0.0 };
            same
        });
        // The rows of a matrix with a few zeros run fastest if they all keep the same terms.
        let zeros = form.terms.iter().filter(|term| term.0 == 0.0).count();
        if form.terms.len() < BAND || zeros > (BAND - 1).max(form.terms.len() / 4) {
            self.drop_zeros(form);
        }
    }

    /// Drops the terms of weight zero that cannot hide a NaN.
    pub fn drop_zeros(&self, form: &mut Form) {
        form.terms.retain(|&(weight, x)| weight != 0.0 || self.range(x).is_none());
    }

    fn note_repeats(&mut self, form: &Form) {
        const WORTH_NOTING: usize = 16;
        if form.terms.len() < WORTH_NOTING {
            return;
        }
        let mut counts = FxHashMap::<_, (usize, usize)>::default();
        for repeats in form.terms.chunk_by(|a, b| a.1 == b.1) {
            let node = repeats[0].1.index();
            let (before, after) =
                counts.entry((self.graph.site(node), self.graph.op(node))).or_default();
            (*before, *after) = (*before + repeats.len(), *after + 1);
        }
        for ((site, op), (before, after)) in counts {
            if before >= after + WORTH_NOTING && op != Op::Input.into() {
                self.note(site, Change::Merged, before, after);
            }
        }
    }
}
