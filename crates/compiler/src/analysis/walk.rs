//! Ways through a graph and through a typed program.

use hmcc_autodiff::{Graph, Interval, Op, Real};
use rustc_hash::FxHashSet;

use crate::typed::{Expr, Statement};

/// Calls `visit` on each node at or under `pending` that is not yet `seen`, in time that does not grow
/// with the rest of the graph. `visit` adds what lies below the node.
pub fn visit_below(
    mut pending: Vec<Real>,
    seen: &mut FxHashSet<usize>,
    mut visit: impl FnMut(usize, &mut Vec<Real>),
) {
    while let Some(x) = pending.pop() {
        if let Some(node) = x.node().filter(|&node| seen.insert(node)) {
            visit(node, &mut pending);
        }
    }
}

/// Each guard's node, what it checks, and where that must lie.
pub fn guards(graph: &Graph) -> impl Iterator<Item = (usize, Real, Interval)> {
    (0..graph.nodes()).filter_map(|node| match (graph.op(node), graph.operands(node)) {
        (Op::Guard, &[x, low, high]) => Some((node, x, Interval::new(low.known()?, high.known()?))),
        _ => None,
    })
}

/// Every statement of these blocks, however deeply it is nested.
pub fn statements<'t>(
    blocks: impl IntoIterator<Item = &'t [Statement]>,
) -> impl Iterator<Item = &'t Statement> {
    blocks.into_iter().flat_map(Statement::walk)
}

/// Every part of these statements' own expressions.
pub fn expressions<'t>(
    statements: impl IntoIterator<Item = &'t Statement>,
) -> impl Iterator<Item = &'t Expr> {
    statements.into_iter().flat_map(Statement::expressions).flat_map(Expr::walk)
}

/// The vertices at or under `roots`, each after those that `edges` gives it. An edge that closes a
/// cycle is passed over, and `on_cycle` gets the path that led to it.
pub fn depth_first(
    vertices: usize,
    roots: Vec<usize>,
    edges: impl Fn(usize) -> Vec<usize>,
    mut on_cycle: impl FnMut(&[usize]),
) -> Vec<usize> {
    let (mut is_seen, mut is_done) = (vec![false; vertices], vec![false; vertices]);
    let (mut order, mut path, mut pending) = (Vec::new(), Vec::new(), vec![roots]);
    while let Some(left) = pending.last_mut() {
        match left.pop() {
            None => {
                pending.pop();
                order.extend(path.pop().inspect(|&vertex: &usize| is_done[vertex] = true));
            }
            Some(next) if !std::mem::replace(&mut is_seen[next], true) => {
                path.push(next);
                pending.push(edges(next));
            }
            Some(next) if !is_done[next] => on_cycle(&path),
            Some(_) => {}
        }
    }
    order
}
