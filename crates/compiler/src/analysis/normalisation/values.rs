//! The values of a graph's nodes at one point, whether or not its guards reject the point.

use hmcc_autodiff::{Graph, Real};

use crate::model::known;

pub(super) struct Values<'g> {
    graph: &'g Graph,
    images: Vec<Real>,
    is_done: Vec<bool>,
}

impl<'g> Values<'g> {
    /// Inputs beyond `point` are zero.
    pub fn new(graph: &'g Graph, point: &[f64]) -> Self {
        let mut images = known(point);
        images.resize(graph.inputs(), Real::ZERO);
        images.resize(graph.nodes(), Real::NAN);
        Self { graph, images, is_done: vec![false; graph.nodes()] }
    }

    /// Computes only what `x` needs, and only once. `x` must not be a guard.
    pub fn of(&mut self, x: Real) -> f64 {
        let mut pending = Vec::from_iter(x.node());
        while let Some(&node) = pending.last() {
            if self.is_done[node] {
                pending.pop();
                continue;
            }
            let operands = self.graph.operands(node).iter().filter_map(|x| x.node());
            let before = pending.len();
            pending.extend(operands.filter(|&operand| !self.is_done[operand]));
            if pending.len() == before {
                // The outputs of a block that fails stay NaN.
                let _ = self.graph.repeat(node, &mut self.images);
                self.is_done[node] = true;
            }
        }
        x.image(&self.images).known().unwrap_or(f64::NAN)
    }

    pub fn all(&mut self, xs: &[Real]) -> Vec<f64> {
        xs.iter().map(|&x| self.of(x)).collect()
    }
}
