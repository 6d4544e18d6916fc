//! How the log density reads its linear nodes: as squares, which are exactly normal, or as the
//! predictors of other terms, whose curvature has to be fitted.

use hmcc_autodiff::{Op, Real};

use super::dependence::{Dependence, Marked};
use super::factors::{Factor, Factors, ONE};

/// Predictors that meet in one term are probed apart, in at most this many passes.
const MOST_COLOURS: u8 = 8;

/// The log density adds `-precision * factor * residual² / 2`.
pub(super) struct Square {
    pub node: usize,
    pub residual: Real,
    pub precision: f64,
    pub factor: Factor,
}

/// A linear node through which other terms read the latent coordinates.
pub(super) struct Predictor {
    pub node: usize,
    /// Predictors that meet in a term have different colours.
    pub colour: u8,
}

/// How the log density reads a nonlinear node.
#[derive(Clone, Copy)]
enum Reading {
    /// It adds the node with this weight and factor.
    Added((f64, Factor)),
    Otherwise,
}

/// The highest linear node through which all the readings of a node pass, and whether they only add it.
#[derive(Clone, Copy)]
struct Channel {
    node: usize,
    is_added: bool,
}

pub(super) fn find(marked: &Marked, factors: &mut Factors) -> (Vec<Square>, Vec<Predictor>) {
    let (graph, nodes) = (&marked.graph, marked.graph.nodes());
    let (mut readings, mut channels) = (vec![None; nodes], vec![None::<Channel>; nodes]);
    let (mut squares, mut predictors, mut terms) =
        (Vec::new(), Vec::new(), Terms(Vec::from_iter(0..nodes as u32)));
    let read = |readings: &mut [Option<Reading>], x: Real, reading: Reading| {
        let Some(node) = x.node() else { return };
        readings[node] = Some(match (readings[node], reading) {
            (None, _) => reading,
            (Some(Reading::Added((a, first))), Reading::Added((b, factor))) if first == factor => {
                Reading::Added((a + b, factor))
            }
            _ => Reading::Otherwise,
        });
    };
    let reach = |channels: &mut [Option<Channel>], node: usize, new: Channel| {
        let joined = |old: Channel| Channel { node, is_added: old.is_added && new.is_added };
        channels[node] = Some(channels[node].map_or(new, joined));
    };
    read(&mut readings, marked.target, Reading::Added((1.0, ONE)));
    for node in (0..nodes).rev() {
        let (op, operands) = (graph.op(node), graph.operands(node));
        let with = |wanted| {
            operands.iter().filter(move |&&x| marked.of(x) == wanted).filter_map(|x| x.node())
        };
        let linear = || with(Dependence::Linear);
        if let Some(channel) = channels[node] {
            match linear().count() {
                1 => linear().for_each(|inner| {
                    reach(&mut channels, inner, channel);
                    terms.join(node, inner);
                }),
                // A sum that is only added has no curvature, and would make a needlessly wide row.
                2.. if channel.is_added => linear()
                    .for_each(|node| reach(&mut channels, node, Channel { node, is_added: true })),
                _ => predictors.push(channel.node),
            }
        }
        let (Dependence::Nonlinear, Some(reading)) =
            (marked.of(Real::of_node(node)), readings[node])
        else {
            continue;
        };
        match (reading, op, marked.scaling(node)) {
            (Reading::Added(weight), _, Some((inner, by, divides))) => {
                read(&mut readings, inner, Reading::Added(factors.scale(weight, by, divides)))
            }
            (Reading::Added(weight), Op::Sum, _) => {
                for term in operands[1..].chunks_exact(2) {
                    read(
                        &mut readings,
                        term[1],
                        Reading::Added(factors.scale(weight, term[0], false)),
                    );
                }
            }
            (Reading::Added((weight @ ..0.0, factor)), Op::Mul, _)
                if operands[0] == operands[1] && linear().count() == 2 =>
            {
                squares.push(Square {
                    node,
                    residual: operands[0],
                    precision: -2.0 * weight,
                    factor,
                });
                continue;
            }
            _ => {
                operands.iter().for_each(|&x| read(&mut readings, x, Reading::Otherwise));
                with(Dependence::Nonlinear)
                    .chain(linear())
                    .for_each(|operand| terms.join(node, operand));
            }
        }
        linear()
            .for_each(|node| reach(&mut channels, node, Channel { node, is_added: op == Op::Sum }));
    }
    squares.reverse();
    predictors.sort_unstable();
    let mut counts = vec![0u8; nodes];
    let coloured = |node: usize| {
        let count = &mut counts[terms.root(node)];
        Predictor { node, colour: std::mem::replace(count, (*count + 1) % MOST_COLOURS) }
    };
    (squares, predictors.into_iter().map(coloured).collect())
}

/// The nodes that belong to one term, as disjoint sets.
struct Terms(Vec<u32>);

impl Terms {
    fn root(&mut self, mut node: usize) -> usize {
        while self.0[node] as usize != node {
            self.0[node] = self.0[self.0[node] as usize];
            node = self.0[node] as usize;
        }
        node
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[b] = a as u32;
    }
}
