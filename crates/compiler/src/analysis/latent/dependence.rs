//! Which coordinates are latent, and how each node depends on those.

use hmcc_autodiff::{Graph, Op, Real, Site};

/// The most statements whose products are examined. Each takes a few passes over the graph.
const MOST_SITES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dependence {
    /// It reads only hyperparameters, or nothing reads it.
    None,
    /// It is affine in the latent coordinates, with coefficients that may read hyperparameters.
    Linear,
    Nonlinear,
}

/// A simplified log density, in which every sum is an [`Op::Sum`].
pub(super) struct Marked {
    pub graph: Graph,
    pub target: Real,
    pub is_live: Vec<bool>,
    dependence: Vec<Dependence>,
}

impl Marked {
    /// The latent coordinates are the candidates, less those that act as scales: where a statement
    /// multiplies something linear in some by a function of others, the smaller set is left out.
    pub fn new(graph: Graph, target: Real, mut is_latent: Vec<bool>) -> Self {
        let is_live = graph.ancestors([target]);
        let mut this = Self { graph, target, is_live, dependence: Vec::new() };
        this.mark(&is_latent);
        let mut examined = Vec::new();
        while examined.len() < MOST_SITES {
            let next =
                this.products().map(|product| product.0).find(|site| !examined.contains(site));
            let Some(site) = next else { break };
            examined.push(site);
            let [linear, other] = [0, 1].map(|side| {
                let roots = this
                    .products()
                    .filter(|product| product.0 == site)
                    .map(|product| product.1[side]);
                let is_read = this.graph.ancestors(roots);
                Vec::from_iter((0..is_latent.len()).filter(|&i| is_latent[i] && is_read[i]))
            });
            if !other.iter().any(|coordinate| linear.binary_search(coordinate).is_ok()) {
                let scales = if linear.len() < other.len() { linear } else { other };
                scales.into_iter().for_each(|coordinate| is_latent[coordinate] = false);
                this.mark(&is_latent);
            }
        }
        this
    }

    pub fn of(&self, x: Real) -> Dependence {
        x.node().map_or(Dependence::None, |node| self.dependence[node])
    }

    pub fn latent_coordinates(&self) -> Vec<usize> {
        (0..self.graph.inputs()).filter(|&i| self.dependence[i] == Dependence::Linear).collect()
    }

    /// If a node is another times or over something free of the latent coordinates: that other node, the
    /// factor, and whether it divides.
    pub fn scaling(&self, node: usize) -> Option<(Real, Real, bool)> {
        match (self.graph.op(node), self.graph.operands(node)) {
            (op @ (Op::Mul | Op::Div), &[a, b]) if self.of(b) == Dependence::None => {
                Some((a, b, op == Op::Div))
            }
            (Op::Mul, &[a, b]) if self.of(a) == Dependence::None => Some((b, a, false)),
            (Op::Sum, &[offset, weight, x]) if offset.known() == Some(0.0) => {
                Some((x, weight, false))
            }
            _ => None,
        }
    }

    fn mark(&mut self, is_latent: &[bool]) {
        self.dependence.clear();
        for node in 0..self.graph.nodes() {
            let most = self.graph.operands(node).iter().map(|&x| self.of(x)).max();
            let dependence = match (self.graph.op(node), most.unwrap_or(Dependence::None)) {
                _ if !self.is_live[node] => Dependence::None,
                _ if is_latent.get(node) == Some(&true) => Dependence::Linear,
                (op, Dependence::Linear) if op != Op::Sum && self.scaling(node).is_none() => {
                    Dependence::Nonlinear
                }
                (_, most) => most,
            };
            self.dependence.push(dependence);
        }
    }

    /// The site of each product or quotient of something linear by something else that is latent, and those two.
    fn products(&self) -> impl Iterator<Item = (Site, [Real; 2])> {
        let nonlinear =
            (0..self.graph.nodes()).filter(|&node| self.dependence[node] == Dependence::Nonlinear);
        nonlinear.filter_map(|node| {
            let sides = match (self.graph.op(node), self.graph.operands(node)) {
                (Op::Mul | Op::Div, &[a, b]) if self.of(a) == Dependence::Linear => [a, b],
                (Op::Mul, &[a, b]) if self.of(b) == Dependence::Linear => [b, a],
                _ => return None,
            };
            (sides[0] != sides[1]).then(|| (self.graph.site(node), sides))
        })
    }
}
