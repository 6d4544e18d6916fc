//! Priors that depend on their own outcomes. Such conditionals multiply to no normalised density.

use hmcc_autodiff::{Graph, Real};

use super::priors::Priors;
use super::{Flaw, Found};

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    New,
    Open,
    Closed,
}

/// Searches depth first, from each parameter to its bounds and the arguments of its priors, and from
/// any other node to its operands.
pub(super) fn find(graph: &Graph, priors: &Priors) -> Vec<Found> {
    let owner = |node| priors.space.owner(Real::of_node(node));
    let edges = |node: usize| -> Vec<usize> {
        let Some(part) = owner(node) else {
            return graph.operands(node).iter().filter_map(|x| x.node()).collect();
        };
        let bounds = priors.space.parts[part].domain.bounds().into_iter().flatten();
        let given = priors.claims[part].first().map(|prior| prior.given);
        bounds.chain(given).filter_map(Real::node).collect()
    };
    let (mut marks, mut found) = (vec![Mark::New; graph.nodes()], Vec::new());
    let roots = priors.space.parts.iter().flat_map(|part| &part.numbers).filter_map(|x| x.node());
    // Each open node, with the edges that are left and the latest part on the way to it.
    let mut path = vec![(None, roots.collect::<Vec<usize>>(), None)];
    while let Some((node, left, part)) = path.last_mut() {
        let part: Option<usize> = *part;
        match left.pop().map(|next| (next, marks[next])) {
            None => {
                node.iter().for_each(|&node: &usize| marks[node] = Mark::Closed);
                path.pop();
            }
            Some((next, Mark::New)) => {
                marks[next] = Mark::Open;
                path.push((Some(next), edges(next), owner(next).or(part)));
            }
            Some((_, Mark::Open)) => found.extend(part.map(|part| {
                (Some(priors.space.parts[part].variable), Flaw::Circular, priors.place(part))
            })),
            Some((_, Mark::Closed)) => {}
        }
    }
    found
}
