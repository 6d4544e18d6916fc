//! The expression graph: nodes in topological order, each an operation on [`Real`] operands.

mod allowance;
mod block;
mod functions;
mod interval;
mod op;
mod operators;
pub(crate) mod range;
mod real;
pub(crate) mod recorder;
pub(crate) mod tables;

use std::sync::Arc;

use crate::arrays::Policy;
use crate::note::Note;
use tables::Table;

pub use allowance::Allowance;
pub(crate) use block::BlockCall;
pub use block::{Block, Evaluation, Likeness, Scratch};
pub use interval::Interval;
pub use op::Op;
pub use op::Operation;
pub(crate) use op::{parts, terms};
pub use real::Real;
pub(crate) use recorder::affords;
pub(crate) use recorder::push_block as apply_block;
pub use recorder::{allow, record, record_at, set_site};

/// The caller's label for where a node came from. Nodes of one site are batched together, and a
/// [`Failure`] reports it.
pub type Site = u32;

/// Why a graph has no value at a point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The site of the guard or block that failed.
    pub site: Site,
    /// A block's reason. A guard gives none, so that rejecting a point costs nothing.
    pub reason: Option<String>,
}

/// A straight-line program. Its first nodes are its inputs.
///
/// Only a graph of recorded operations can be extended, differentiated or run node by node.
#[derive(Clone, Debug)]
pub struct Graph<O = Op> {
    inputs: usize,
    /// Where each input lies, if more or less is known than that it is finite.
    input_ranges: Vec<Option<Interval>>,
    ops: Vec<O>,
    sites: Vec<Site>,
    /// Node `i` owns `operands[ends[i - 1]..ends[i]]`.
    ends: Vec<u32>,
    operands: Vec<Real>,
    blocks: Vec<Arc<dyn Block>>,
    /// How many rows each node has. It is empty until one has more than one.
    rows: Vec<u32>,
    pub(crate) columns: Table<f64>,
    pub(crate) indexes: Table<u32>,
    pub(crate) array_blocks: Vec<Arc<dyn Block>>,
    /// The node of each array whose elements have been handed out.
    pub(crate) listed: Vec<Real>,
    /// Which lists are recorded as arrays.
    pub(crate) policy: Policy,
    /// Each node's value, in a graph that was recorded at a point.
    values: Option<Vec<f64>>,
    /// Whether it is the trace of a region, in which nodes can be [decided](Real::decided).
    pub(crate) follows_a_path: bool,
    /// The first node of the reverse sweep, which takes the elements of a vector from the last.
    pub(crate) backward_from: Option<usize>,
    /// What the simplifier did on the way to this graph.
    pub(crate) notes: Vec<Note>,
}

impl Default for Graph {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<O: Operation> Graph<O> {
    pub(crate) fn new(inputs: usize) -> Self {
        Self {
            inputs,
            ops: vec![Op::Input.into(); inputs],
            sites: vec![0; inputs],
            ends: vec![0; inputs],
            input_ranges: Vec::new(),
            operands: Vec::new(),
            blocks: Vec::new(),
            rows: Vec::new(),
            columns: Table::default(),
            indexes: Table::default(),
            array_blocks: Vec::new(),
            listed: Vec::new(),
            policy: Policy::SCALARS,
            values: None,
            follows_a_path: false,
            backward_from: None,
            notes: Vec::new(),
        }
    }

    /// An empty graph with an input for each range. `None` allows any number at all.
    pub(crate) fn with_input_ranges(input_ranges: Vec<Option<Interval>>) -> Self {
        let empty = Self::new(input_ranges.len());
        Self { input_ranges, ..empty }
    }

    /// An empty graph with the same inputs.
    pub(crate) fn alike<P: Operation>(&self) -> Graph<P> {
        let (input_ranges, policy) = (self.input_ranges.clone(), self.policy);
        Graph { input_ranges, policy, ..Graph::new(self.inputs) }
    }

    /// Whether some node is an array.
    #[inline]
    pub(crate) fn has_arrays(&self) -> bool {
        !self.rows.is_empty()
    }

    /// How many rows a node has. A known number has one.
    #[inline]
    pub(crate) fn rows(&self, x: Real) -> usize {
        x.node().and_then(|node| self.rows.get(node)).map_or(1, |&rows| rows as usize)
    }

    /// Gives a structural node its rows.
    pub(crate) fn set_rows(&mut self, x: Real, rows: usize) {
        self.rows.resize(self.nodes(), 1);
        self.rows[x.index()] = rows as u32;
    }

    /// The numbers of a node that is a column.
    pub(crate) fn column(&self, x: Real) -> Option<&tables::Column> {
        match self.ops.get(x.node()?)?.recorded()? {
            Op::Column(number) => Some(self.columns.get(number)),
            _ => None,
        }
    }

    /// Frees the columns and indexes that only dead nodes refer to.
    pub(crate) fn free_tables(&mut self, uses: &[u32]) {
        let (mut columns, mut indexes) = (Vec::new(), Vec::new());
        for node in (0..self.rows.len()).filter(|&node| uses[node] > 0) {
            self.ops[node].tables(self.operands(node), &mut columns, &mut indexes);
        }
        self.columns.retain(columns.into_iter());
        self.indexes.retain(indexes.into_iter());
    }

    /// Takes over another graph's columns, indexes and blocks of arrays, under the same numbers.
    pub(crate) fn share_tables<P>(&mut self, other: &Graph<P>) {
        (self.columns, self.indexes) = (other.columns.clone(), other.indexes.clone());
        self.array_blocks = other.array_blocks.clone();
    }

    /// Makes the guards among these nodes harmless, so that all of them are dead.
    pub(crate) fn abandon(&mut self, nodes: impl Iterator<Item = usize>) {
        for node in nodes {
            if self.is(node, Op::Guard) {
                self.ops[node] = Op::Select.into();
            }
        }
    }

    pub(crate) fn input_range(&self, input: usize) -> Option<Interval> {
        self.input_ranges.get(input).copied().unwrap_or(Some(Interval::FINITE))
    }

    /// How many operands the nodes have in all.
    pub(crate) fn size(&self) -> usize {
        self.operands.len()
    }

    /// How many inputs the graph has.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// How many nodes the graph has, inputs included.
    pub fn nodes(&self) -> usize {
        self.ops.len()
    }

    /// The operation of a node.
    pub fn op(&self, node: usize) -> O {
        self.ops[node]
    }

    /// Whether a node has this recorded operation.
    #[inline]
    pub(crate) fn is(&self, node: usize, op: Op) -> bool {
        self.ops[node] == op.into()
    }

    /// The site of a node.
    pub fn site(&self, node: usize) -> Site {
        self.sites[node]
    }

    /// The operands of a node: known numbers and earlier nodes.
    pub fn operands(&self, node: usize) -> &[Real] {
        let start = if node == 0 { 0 } else { self.ends[node - 1] };
        &self.operands[start as usize..self.ends[node] as usize]
    }

    /// Visits the weighted operands of a sum, a difference or a scaling, the known ones included,
    /// and tells whether the node is one.
    #[inline]
    pub fn each_term(&self, node: usize, mut visit: impl FnMut(f64, Real)) -> bool {
        let Some(op) = self.op(node).recorded() else { return false };
        match (op, self.operands(node)) {
            (Op::Sum, operands) => {
                visit(1.0, operands[0]);
                terms(operands).for_each(|(weight, x)| visit(weight, x));
            }
            (op @ (Op::Add | Op::Sub), &[a, b]) => {
                visit(1.0, a);
                visit(if op == Op::Add { 1.0 } else { -1.0 }, b);
            }
            (Op::Mul, &[a, b]) if a.known().is_some() => visit(a.number(), b),
            (Op::Mul, &[a, b]) if b.known().is_some() => visit(b.number(), a),
            _ => return false,
        }
        true
    }

    /// The value of `x` at the point where the graph was recorded, if it was recorded at one.
    pub fn value(&self, x: Real) -> Option<f64> {
        match x.node() {
            None => x.known(),
            Some(node) => Some(self.values.as_ref()?[node]),
        }
    }

    /// Whether a node is a block that can fail.
    pub fn can_fail(&self, node: usize) -> bool {
        !self.is(node, Op::Guard) && self.is_root(node)
    }

    pub(crate) fn block(&self, index: u32) -> &Arc<dyn Block> {
        &self.blocks[index as usize]
    }

    /// Whether a node matters even when nothing uses it, because it can reject the point.
    pub(crate) fn is_root(&self, node: usize) -> bool {
        match self.ops[node].recorded() {
            Some(Op::Guard) => true,
            Some(Op::Block(index)) => self.block(index).can_fail(),
            _ => false,
        }
    }

    /// Whether each node is one of `roots`, or is read on the way to one.
    pub fn ancestors(&self, roots: impl IntoIterator<Item = Real>) -> Vec<bool> {
        mark_below(self.nodes(), roots, |node| self.operands(node))
    }

    /// How often each node is read on the way to `outputs` and the roots. Zero marks a dead node.
    pub(crate) fn uses(&self, outputs: &[Real]) -> Vec<u32> {
        let mut uses = vec![0u32; self.nodes()];
        for node in outputs.iter().filter_map(|x| x.node()) {
            uses[node] += 1;
        }
        for node in (0..self.nodes()).rev() {
            uses[node] += u32::from(self.is_root(node));
            if uses[node] > 0 {
                for operand in self.operands(node).iter().filter_map(|x| x.node()) {
                    uses[operand] += 1;
                }
            }
        }
        uses
    }

    pub(crate) fn push(&mut self, op: impl Into<O>, operands: &[Real], site: Site) -> Real {
        if self.has_arrays() {
            let rows = operands.iter().map(|&x| self.rows(x)).max();
            self.rows.push(rows.unwrap_or(1) as u32);
        }
        self.operands.extend_from_slice(operands);
        self.ends.push(u32::try_from(self.operands.len()).expect("the caller limits graph size"));
        self.ops.push(op.into());
        self.sites.push(site);
        Real::of_node(self.ops.len() - 1)
    }

    /// Adds a block's node and, straight after it, one node for each of its outputs.
    pub(crate) fn push_block(
        &mut self,
        block: Arc<dyn Block>,
        inputs: &[Real],
        site: Site,
    ) -> usize {
        let (node, outputs) = (self.nodes(), block.outputs());
        let head = self.push(Op::Block(self.blocks.len() as u32), inputs, site);
        self.blocks.push(block);
        for _ in 0..outputs {
            self.push(Op::Output, &[head], site);
        }
        node
    }

    /// The outputs of the block whose node is `node`.
    pub(crate) fn block_outputs(&self, node: usize) -> std::ops::Range<usize> {
        let Some(Op::Block(index)) = self.ops[node].recorded() else { unreachable!("not a block") };
        node + 1..node + 1 + self.block(index).outputs()
    }
}

/// Whether each of so many `nodes` lies at or under `roots`. `below` gives earlier nodes, and is
/// asked from the last node to the first.
pub fn mark_below<'g>(
    nodes: usize,
    roots: impl IntoIterator<Item = Real>,
    mut below: impl FnMut(usize) -> &'g [Real],
) -> Vec<bool> {
    let mut marked = vec![false; nodes];
    roots.into_iter().filter_map(Real::node).for_each(|node| marked[node] = true);
    for node in (0..nodes).rev() {
        if marked[node] {
            below(node).iter().filter_map(|x| x.node()).for_each(|x| marked[x] = true);
        }
    }
    marked
}
