//! How a program uses the ints of its data: as indexes, as categories or as quantities.
//!
//! Labels may be numbered in any order only if the program treats their places alike, and two
//! variables need the same numbering if they index the same thing. One pass follows each array of
//! ints through assignments and calls. Where it loses track, it counts the use as a quantity.
//! Unlike `flow`, it goes in the program's order and keeps the dimensions of a variable apart.

mod walk;

use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::typed::{Slot, Typed};

/// A dimension, the length that an int gives, or the range of an array's values. Nodes that are
/// joined form one axis.
type Node = usize;

/// What is known of a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Known {
    /// The data arrays whose elements it may hold.
    codes: Vec<Slot>,
    dims: Vec<Option<Node>>,
    /// For a scalar int, the length that it gives.
    length: Option<Node>,
    /// For a loop's variable, the axis that it runs over.
    counts: Option<Node>,
    /// Whether, as an index, it singles out a place: a literal, a size, or arithmetic.
    particular: bool,
    /// Whether its elements come in an order of their own, as a literal's or a running total's do.
    sequence: bool,
    is_data: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Uses {
    pub index: bool,
    pub category: bool,
    pub quantity: Option<Span>,
}

#[derive(Default)]
pub struct Usage {
    /// A union-find forest, until `number_axes` puts each node's axis in its place.
    parents: Vec<Node>,
    /// For a root, whether a data int gives its length.
    sized: Vec<bool>,
    orders: Vec<(Node, Span)>,
    /// For each data array of ints, the range of its values and how they are used.
    codes: FxHashMap<Slot, (Node, Uses)>,
    /// The blocks' variables.
    globals: Vec<Known>,
    /// Each function is followed once for each thing that is known of its arguments.
    seen: FxHashSet<(usize, Vec<Known>)>,
    pending: Vec<(usize, Vec<Known>)>,
}

impl Usage {
    pub fn of(typed: &Typed) -> Self {
        let mut usage = Self::default();
        walk::program(&mut usage, typed);
        usage
    }

    /// Numbers the axes, and says how many there are. The methods below need this done.
    pub fn number_axes(&mut self) -> usize {
        let mut numbers = FxHashMap::default();
        let roots: Vec<Node> = (0..self.parents.len()).map(|node| self.root(node)).collect();
        for (node, root) in roots.into_iter().enumerate() {
            let next = numbers.len();
            self.parents[node] = *numbers.entry(root).or_insert(next);
        }
        numbers.len()
    }

    pub fn axes(&self, slot: Slot) -> Vec<usize> {
        self.globals[slot].dims.iter().flatten().map(|&node| self.parents[node]).collect()
    }

    pub fn length_of(&self, slot: Slot) -> Option<usize> {
        self.globals[slot].length.map(|node| self.parents[node])
    }

    pub fn values_of(&self, slot: Slot) -> Option<usize> {
        self.codes.get(&slot).map(|&(node, _)| self.parents[node])
    }

    pub fn uses(&self, slot: Slot) -> Uses {
        self.codes.get(&slot).map(|&(_, uses)| uses).unwrap_or_default()
    }

    pub fn orders(&self) -> impl Iterator<Item = (usize, Span)> {
        self.orders.iter().map(|&(node, span)| (self.parents[node], span))
    }

    fn node(&mut self, sized: bool) -> Node {
        self.parents.push(self.parents.len());
        self.sized.push(sized);
        self.parents.len() - 1
    }

    fn root(&mut self, mut node: Node) -> Node {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    /// Axes with sizes of their own stay apart unless `certain`, since a scratch array may serve both.
    fn join(&mut self, a: Node, b: Node, certain: bool) {
        let (a, b) = (self.root(a), self.root(b));
        if certain || !(self.sized[a] && self.sized[b]) {
            self.parents[a] = b;
            self.sized[b] |= self.sized[a];
        }
    }

    /// Notes a use of each data array in `known`, and gives the ranges of their values.
    fn mark(&mut self, known: &Known, mark: impl Fn(&mut Uses)) -> Vec<Node> {
        let mut one = |slot| {
            let (node, uses) = self.codes.get_mut(slot).expect("codes come from data arrays");
            mark(uses);
            *node
        };
        known.codes.iter().map(&mut one).collect()
    }

    fn order(&mut self, nodes: impl IntoIterator<Item = Node>, span: Span) {
        self.orders.extend(nodes.into_iter().map(|node| (node, span)));
    }

    fn quantity(&mut self, known: &Known, span: Span) {
        self.mark(known, |uses| _ = uses.quantity.get_or_insert(span));
        self.order(known.counts, span);
    }

    /// The ints at `nodes` pick places along a dimension of `container`.
    fn pick(&mut self, nodes: Vec<Node>, container: &Known, dimension: usize, span: Span) {
        if let Some(&Some(dimension)) = container.dims.get(dimension) {
            nodes.iter().for_each(|&node| self.join(node, dimension, container.is_data));
        }
        if container.sequence {
            self.order(nodes, span);
        }
    }
}

impl Known {
    /// Adds the codes of a value that this one may also be.
    fn include(&mut self, other: &Known) {
        self.codes.extend(&other.codes);
        self.codes.sort_unstable();
        self.codes.dedup();
        self.particular |= other.particular;
    }
}
