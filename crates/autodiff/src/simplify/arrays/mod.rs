//! The column forms of the simplifier's rewrites: each leaves arrays with fewer rows.

mod classes;
mod collapse;
mod lower;
mod restrict;
mod totals;

use crate::graph::{Graph, Op, Real, set_site};

impl Graph {
    /// Records a copy of the live nodes. `node` stores the image of each, unless it has none.
    fn recopied(
        &self,
        outputs: &[Real],
        uses: &[u32],
        mut copy: impl FnMut(usize, &mut [Real]),
    ) -> (Graph, Vec<Real>) {
        let mut images: Vec<Real> = (0..self.nodes()).map(Real::of_node).collect();
        let mut graph = self.alike();
        graph.notes = self.notes.clone();
        graph.extend(|| {
            for node in (self.inputs()..self.nodes())
                .filter(|&node| uses[node] > 0 && !self.is(node, Op::Output))
            {
                set_site(self.site(node));
                copy(node, &mut images);
            }
        });
        (graph, outputs.iter().map(|x| x.image(&images)).collect())
    }

    /// Whether a node is an array whose rows can each be computed by itself.
    fn is_by_rows(&self, node: usize) -> bool {
        self.rows(Real::of_node(node)) > 1
            && !matches!(self.op(node), Op::Pack | Op::Scatter | Op::ArrayBlock(_) | Op::Guard)
    }
}
