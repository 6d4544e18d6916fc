//! The ints that each node reads, and how a table over some ints is laid out.
//!
//! A table has an entry for each combination of values, with the last int of its scope changing fastest.

use std::rc::Rc;

use hmcc_autodiff::{Graph, Op, Real};
use rustc_hash::FxHashSet;

use super::{Joint, MAX_ENTRIES};

/// Some ints in ascending order, unless a table over them would be too large.
pub type Scope = Option<Rc<[usize]>>;

/// How many entries a table over these ints has.
pub fn entries(scope: &[usize], sizes: &[usize]) -> usize {
    scope.iter().fold(1, |count, &int| count.saturating_mul(sizes[int]))
}

/// For each entry of a table over `scope`, the entry with the same values in one over `part`.
pub fn projection(scope: &[usize], part: &[usize], sizes: &[usize]) -> Vec<u32> {
    scope.iter().fold(vec![0], |outer, int| {
        let place = part.iter().position(|other| other == int);
        let stride = place.map_or(0, |place| entries(&part[place + 1..], sizes));
        let inner = |start: u32| (0..sizes[*int]).map(move |value| start + (value * stride) as u32);
        outer.into_iter().flat_map(inner).collect()
    })
}

/// Each int of a table with the place of its value in one entry.
pub fn places<'a>(
    scope: &'a [usize],
    sizes: &'a [usize],
    mut entry: usize,
) -> impl Iterator<Item = (usize, usize)> + 'a {
    scope.iter().rev().map(move |&int| {
        let place = entry % sizes[int];
        entry /= sizes[int];
        (int, place)
    })
}

pub fn union<'a>(scopes: impl IntoIterator<Item = &'a [usize]>) -> Vec<usize> {
    let mut all: Vec<usize> = scopes.into_iter().flatten().copied().collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// A node's operands, with zero for those that are multiplied by zero.
pub fn read_by(graph: &Graph, node: usize) -> impl Iterator<Item = Real> {
    let (op, operands) = (graph.op(node), graph.operands(node));
    let is_zero = |x: &Real| x.known() == Some(0.0);
    let is_lost = move |place: usize| match op {
        Op::Sum => place > 0 && place.is_multiple_of(2) && is_zero(&operands[place - 1]),
        Op::Mul => operands.iter().any(is_zero),
        _ => false,
    };
    (0..operands.len()).map(move |place| if is_lost(place) { Real::ZERO } else { operands[place] })
}

pub struct Scopes<'a> {
    joint: &'a Joint<'a>,
    pub sizes: Vec<usize>,
    of_nodes: Vec<Scope>,
    empty: Scope,
}

impl<'a> Scopes<'a> {
    pub fn new(joint: &'a Joint<'a>) -> Self {
        let (graph, sizes, empty): (_, _, Scope) = (joint.graph, joint.sizes(), Some([].into()));
        let mut of_nodes = vec![empty.clone(); joint.reals()];
        of_nodes
            .extend((0..sizes.len()).map(|int| (sizes[int] <= MAX_ENTRIES).then(|| [int].into())));
        let mut this = Self { joint, sizes, of_nodes, empty };
        for node in graph.inputs()..graph.nodes() {
            let all =
                read_by(graph, node).fold(this.empty.clone(), |all, x| this.join(&all, this.of(x)));
            this.of_nodes.push(all);
        }
        this
    }

    pub fn of(&self, x: Real) -> &Scope {
        x.node().map_or(&self.empty, |node| &self.of_nodes[node])
    }

    pub fn is_free(&self, x: Real) -> bool {
        self.of(x).as_ref().is_some_and(|scope| scope.is_empty())
    }

    pub fn join(&self, a: &Scope, b: &Scope) -> Scope {
        let (a, b) = (a.as_ref()?, b.as_ref()?);
        let covers = |a: &[usize], b: &[usize]| b.iter().all(|int| a.contains(int));
        if covers(a, b) || covers(b, a) {
            return Some(if a.len() < b.len() { b } else { a }.clone());
        }
        let both = union([&**a, b]);
        (entries(&both, &self.sizes) <= MAX_ENTRIES).then(|| both.into())
    }

    /// All the ints under some nodes, however many.
    pub fn under(&self, mut pending: Vec<Real>) -> Vec<usize> {
        let (mut seen, mut ints) = (FxHashSet::default(), Vec::new());
        while let Some(x) = pending.pop() {
            match (x.node().filter(|&node| seen.insert(node)), self.of(x)) {
                (None, _) => {}
                (_, Some(scope)) => ints.extend_from_slice(scope),
                (Some(node), _) if node < self.joint.graph.inputs() => {
                    ints.push(node - self.joint.reals())
                }
                (Some(node), _) => pending.extend(read_by(self.joint.graph, node)),
            }
        }
        union([&ints[..]])
    }
}
