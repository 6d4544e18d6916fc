//! An order in which every element follows whatever its prior depends on.

use hmcc_autodiff::{Graph, Real};

use super::prior::Prior;

/// The search may look at this many operands for each node of the graph. Elements that share one
/// large cycle would otherwise take quadratic time to drop.
const EFFORT: usize = 50;

pub(super) struct Order {
    /// The priors that are in no cycle, by ascending coordinate.
    pub priors: Vec<Prior>,
    /// The nodes that the intercepts and slopes need, and the elements' inputs, each after all it needs.
    pub nodes: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Unseen,
    Open,
    Done,
}

impl Order {
    /// A depth-first search in which an element's input needs its intercept and slope. An element that
    /// closes a cycle is dropped, and is sampled as declared.
    pub fn new(graph: &Graph, mut priors: Vec<Option<Prior>>) -> Self {
        let mut marks = vec![Mark::Unseen; graph.nodes()];
        let (mut nodes, mut effort) = (Vec::new(), EFFORT * graph.nodes() + 1_000_000);
        for root in 0..priors.len() {
            if marks[root] == Mark::Done {
                continue;
            }
            // Each open node, with how many of its needs are met.
            let mut path = vec![(root, 0)];
            while let Some(&mut (node, ref mut met)) = path.last_mut() {
                marks[node] = Mark::Open;
                let need = match priors.get(node) {
                    Some(Some(prior)) => [prior.intercept, prior.slope].get(*met).copied(),
                    _ => graph.operands(node).get(*met).copied(),
                };
                *met += 1;
                match need.map(Real::node) {
                    None => {
                        marks[node] = Mark::Done;
                        nodes.push(node);
                        path.pop();
                    }
                    Some(Some(need)) if marks[need] == Mark::Open || effort == 0 => {
                        while let Some((node, met)) = path.pop_if(|open| open.0 >= priors.len()) {
                            marks[node] = Mark::Unseen;
                            effort = effort.saturating_sub(met);
                        }
                        priors[path.last().expect("the root is an input").0] = None;
                    }
                    Some(Some(need)) if marks[need] == Mark::Unseen => path.push((need, 0)),
                    Some(_) => {}
                }
            }
        }
        Order { priors: priors.into_iter().flatten().collect(), nodes }
    }
}
