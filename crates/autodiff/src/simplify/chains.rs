//! Chains: a recurrence of log-sum-exps, such as a hidden Markov model's, runs in probability space.
//!
//! Each link is kept as `shift + ln(mantissa)`. The shifts follow the same recurrence with a maximum
//! for the log-sum-exp, and count as constants. The exponentials need only the shifts, so they run
//! side by side, and what is left for the mantissas is linear. Every link has its own shift and a
//! mantissa of at least one, so nothing that matters can underflow. Only links that are finite are
//! rewritten, since a mantissa of zero would have no derivative.

use crate::graph::{Graph, Op, Real, range, set_site, terms};

/// The fewest links that repay the second exponential.
const SHORTEST: u32 = 8;
/// A mantissa that may have more bits than this starts afresh, long before it could overflow.
const MAX_BITS: f64 = 200.0;

#[derive(Clone, Copy)]
struct Split {
    shift: Real,
    mantissa: Real,
    /// The mantissa is at most two to this power.
    bits: f64,
}

impl Graph {
    /// An equivalent graph with its long chains in probability space, and `outputs` in it.
    pub(super) fn with_linear_chains(mut self, outputs: Vec<Real>) -> (Graph, Vec<Real>) {
        let Some(in_chain) = self.chains() else { return (self, outputs) };
        let mut images: Vec<Real> = (0..self.nodes()).map(Real::of_node).collect();
        let mut splits: Vec<Option<Split>> = vec![None; self.nodes()];
        let mut graph = self.alike();
        graph.notes = std::mem::take(&mut self.notes);
        graph.extend(|| {
            for node in self.inputs()..self.nodes() {
                self.repeat_for_every_point(node, &mut images);
                if in_chain[node] {
                    set_site(self.site(node));
                    splits[node] = self.split(node, &mut images, &splits);
                }
            }
        });
        (graph, outputs.iter().map(|x| x.image(&images)).collect())
    }

    /// Rewrites a node of a chain. What it returns for an exponential serves only to count bits.
    fn split(&self, node: usize, images: &mut [Real], splits: &[Option<Split>]) -> Option<Split> {
        let x = self.operands(node);
        let linked = |x: Real| {
            let node = x.node().filter(|&node| self.op(node) != Op::Exp)?;
            splits[node].filter(|split| split.bits <= MAX_BITS)
        };
        let split_of = |x: Real| {
            linked(x).unwrap_or(Split { shift: x.image(images), mantissa: Real::ONE, bits: 0.0 })
        };
        let larger_shift = |a: Split, b: Split| Real::apply(Op::LogSumExpShift, [a.shift, b.shift]);
        let (image, split) = match self.op(node) {
            Op::Sum => {
                let (place, link) = terms(x).enumerate().find_map(|(place, (weight, term))| {
                    Some((place, linked(term).filter(|_| weight == 1.0)?))
                })?;
                let mut rest: Vec<Real> = x.iter().map(|x| x.image(images)).collect();
                rest[2 + 2 * place] = link.shift;
                return Some(Split { shift: Real::operation(Op::Sum, &rest), ..link });
            }
            Op::LogSumExp => {
                let (a, b) = (split_of(x[0]), split_of(x[1]));
                let shift = larger_shift(a, b);
                let mantissa = [a, b].iter().map(|x| x.mantissa * (x.shift - shift).exp()).sum();
                let split = Split { shift, mantissa, bits: a.bits.max(b.bits) + 1.0 };
                (shift + mantissa.ln(), Some(split))
            }
            // The three that follow are a log-sum-exp of more than two terms, as it is recorded.
            Op::LogSumExpShift => (larger_shift(split_of(x[0]), split_of(x[1])), None),
            Op::Exp => {
                let exponent = split_of(x[0]);
                (exponent.mantissa * exponent.shift.exp(), Some(exponent))
            }
            _ => {
                let terms = terms(self.operands(x[0].index()));
                let most =
                    |(weight, term): (f64, Real)| Some(weight * splits[term.index()]?.bits.exp2());
                let bits = terms.map(most).sum::<Option<f64>>()?.log2();
                return Some(Split { shift: Real::ZERO, mantissa: x[0].image(images), bits });
            }
        };
        images[node] = image;
        split
    }

    /// Whether a node is a log-sum-exp, or the logarithm in one of many terms.
    fn is_link(&self, node: usize) -> bool {
        let operands_of =
            |x: Real, op: Op| x.node().filter(|&x| self.op(x) == op).map(|x| self.operands(x));
        let is_shifted = |(weight, term): (f64, Real)| {
            let exponent = operands_of(term, Op::Exp).and_then(|x| operands_of(x[0], Op::Sum));
            let less_shift =
                |(weight, x)| weight == -1.0 && operands_of(x, Op::LogSumExpShift).is_some();
            weight >= 1.0 && exponent.is_some_and(|exponent| terms(exponent).any(less_shift))
        };
        match self.op(node) {
            Op::LogSumExp => true,
            Op::Log => operands_of(self.operands(node)[0], Op::Sum)
                .is_some_and(|sum| sum[0] == Real::ZERO && terms(sum).all(is_shifted)),
            _ => false,
        }
    }

    /// Whether each node lies on a long chain of finite links, if any does.
    fn chains(&self) -> Option<Vec<bool>> {
        let is_link: Vec<bool> = (0..self.nodes()).map(|node| self.is_link(node)).collect();
        let carries = |node: usize| {
            is_link[node] || matches!(self.op(node), Op::Sum | Op::LogSumExpShift | Op::Exp)
        };
        let operands = |node: usize| self.operands(node).iter().filter_map(|x| x.node());
        let own = |node: usize| u32::from(is_link[node]);
        let mut before = vec![0u32; self.nodes()];
        for node in (0..self.nodes()).filter(|&node| carries(node)) {
            before[node] = own(node) + operands(node).map(|x| before[x]).max().unwrap_or(0);
        }
        before.iter().find(|&&links| links >= SHORTEST)?;
        let mut after = vec![0u32; self.nodes()];
        for node in (0..self.nodes()).rev().filter(|&node| carries(node)) {
            let links = after[node] + own(node);
            operands(node).for_each(|x| after[x] = after[x].max(links));
        }
        let mut ranges = Vec::with_capacity(self.nodes());
        for node in 0..self.nodes() {
            ranges.push(range::of_node(self, node, |operand| ranges[operand]));
        }
        let in_chain = |node: usize| {
            let leads_on = after[node] + own(node) > 0;
            carries(node)
                && leads_on
                && before[node] + after[node] >= SHORTEST
                && ranges[node].is_some()
        };
        Some((0..self.nodes()).map(in_chain).collect())
    }
}
