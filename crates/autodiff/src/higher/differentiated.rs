//! A graph with its gradient, ready to be differentiated again.

use crate::graph::{Graph, Op, Real, Site};
use crate::settings::Settings;

#[derive(Debug)]
pub(super) struct Differentiated {
    pub graph: Graph,
    pub gradient: Vec<Real>,
    /// The nodes that the gradient needs, in order, less inputs and the outputs of blocks.
    pub live: Vec<usize>,
    /// Which nodes are selects by which the reverse sweep keeps an untaken NaN out.
    ///
    /// A mask replaces an adjoint that is zero by the constant zero. An adjoint that only passes
    /// through zero, as at a mode, must keep its derivative. So where a mask's two sides are equal
    /// and the first has finite derivatives, it has those.
    pub is_mask: Vec<bool>,
}

impl Differentiated {
    /// The gradient of `output`, or the site of a solver that it passes through.
    pub fn new(graph: Graph, output: Real, settings: Settings) -> Result<Self, Site> {
        let (mut graph, outputs) = graph.simplified(&[output], settings);
        let forward = graph.nodes();
        let gradient = graph.pull_back(&[(outputs[0], Real::ONE)], graph.inputs());
        let this = Self::of(graph, forward, gradient);
        match this.live.iter().find(|&&node| this.graph.can_fail(node)) {
            Some(&solver) => Err(this.graph.site(solver)),
            None => Ok(this),
        }
    }

    /// `graph` has had a reverse sweep appended to its first `forward` nodes.
    pub fn of(graph: Graph, forward: usize, gradient: Vec<Real>) -> Self {
        let is_live = graph.ancestors(gradient.iter().copied());
        let live = (graph.inputs()..graph.nodes())
            .filter(|&node| is_live[node] && graph.op(node) != Op::Output)
            .collect();

        let (mut is_branch, mut is_mask) = (vec![false; graph.nodes()], vec![false; graph.nodes()]);
        for (node, is_mask) in is_mask.iter_mut().enumerate() {
            match (graph.op(node), graph.operands(node).first().and_then(|x| x.node())) {
                (Op::Select, Some(condition)) if node < forward => is_branch[condition] = true,
                (Op::Select, Some(condition)) => *is_mask = !is_branch[condition],
                _ => {}
            }
        }
        Self { graph, gradient, live, is_mask }
    }
}
