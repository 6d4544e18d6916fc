//! A graph under construction, in which equal nodes are one (hash-consing).

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::graph::{Block, BlockCall, Graph, Interval, Op, Operation, Real, Site, range, terms};
use crate::note::{Change, Note};
use crate::settings::{Optimisation, Settings};

/// An affine form: an offset plus weighted terms.
#[derive(Clone, Default)]
pub struct Form {
    pub offset: f64,
    pub terms: Vec<(f64, Real)>,
}

pub struct Builder<O = Op> {
    pub graph: Graph<O>,
    pub settings: Settings,
    /// The site of the nodes that are added now.
    pub site: Site,
    /// The first nodes whose newest operand is each node. Most nodes are found here, in memory that was
    /// just written, where a large table would miss the cache.
    first_users: Vec<[u32; 2]>,
    /// Each other node with the upper half of its hash, which spares most looks at the graph.
    table: HashTable<(u32, u32)>,
    blocks: FxHashMap<BlockCall, usize>,
    ranges: Vec<Interval>,
    /// How often the nodes that became each node were used. It guides choices, never validity.
    uses: Vec<u32>,
    operands: Vec<Real>,
}

const NONE: u32 = u32::MAX;

/// Where a new node is to be filed.
enum Vacancy {
    Beside(usize, usize),
    InTable(u32),
}

fn hash(op: impl Hash, operands: &[Real]) -> u32 {
    (FxBuildHasher.hash_one((op, operands)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<O: Operation> Builder<O> {
    /// Builds on a graph that has only inputs.
    pub fn new(graph: Graph<O>, settings: Settings) -> Self {
        let inputs = graph.inputs();
        Self {
            settings,
            site: 0,
            first_users: vec![[NONE; 2]; inputs],
            table: HashTable::new(),
            blocks: FxHashMap::default(),
            ranges: (0..inputs).map(|i| graph.input_range(i).unwrap_or(range::UNKNOWN)).collect(),
            uses: vec![u32::MAX; inputs],
            operands: Vec::new(),
            graph,
        }
    }

    /// The node with this operation and these operands, if there is one.
    pub fn find(&self, op: Op, operands: &[Real]) -> Option<Real> {
        self.search(op.into(), operands).ok().map(|node| Real::of_node(node as usize))
    }

    /// The node with this operation and these operands, or else where to file it.
    fn search(&self, op: O, operands: &[Real]) -> Result<u32, Vacancy> {
        let same = |node: u32| {
            self.graph.op(node as usize) == op && self.graph.operands(node as usize) == operands
        };
        if let Some(newest) = operands.iter().filter_map(|x| x.node()).max() {
            for (place, &user) in self.first_users[newest].iter().enumerate() {
                if user == NONE {
                    return Err(Vacancy::Beside(newest, place));
                } else if same(user) {
                    return Ok(user);
                }
            }
        }
        let hash = hash(op, operands);
        let found = self.table.find(widen(hash), |&(theirs, node)| theirs == hash && same(node));
        found.map(|&(_, node)| node).ok_or(Vacancy::InTable(hash))
    }

    /// The node with this operation and these operands, as they are.
    pub fn node(&mut self, op: impl Into<O>, operands: &[Real]) -> Real {
        let op: O = op.into();
        if self.settings.uses(Optimisation::Sharing) || op.is_always_shared() {
            let node = self.graph.nodes() as u32;
            match self.search(op, operands) {
                Ok(found) => return Real::of_node(found as usize),
                Err(Vacancy::Beside(operand, place)) => self.first_users[operand][place] = node,
                Err(Vacancy::InTable(hash)) => {
                    self.table.insert_unique(widen(hash), (hash, node), |&(hash, _)| widen(hash));
                }
            }
        }
        self.first_users.push([NONE; 2]);
        self.ranges.push(op.range(operands, |x| self.range(x)).unwrap_or(range::UNKNOWN));
        self.uses.push(0);
        self.graph.push(op, operands, self.site)
    }

    /// Like [`Builder::node`], for an operation whose rows need not be those of its operands.
    pub fn structure(&mut self, op: impl Into<O>, x: &[Real], rows: usize) -> Real {
        let op: O = op.into();
        let reads_scalar = self.graph.rows(x[0]) == 1;
        match op.recorded() {
            Some(Op::Element | Op::Gather(_)) if reads_scalar => x[0],
            Some(Op::Total) if reads_scalar => self.scale(x[1].number(), x[0]),
            Some(Op::Total) if self.unscaled(x[0]).0 != 1.0 => {
                let (weight, inner) = self.unscaled(x[0]);
                let total = self.structure(op, &[inner, x[1]], 1);
                self.scale(weight, total)
            }
            _ => {
                let node = self.node(op, x);
                if rows > 1 || self.graph.has_arrays() {
                    self.graph.set_rows(node, rows);
                }
                node
            }
        }
    }

    /// Adds a block, and returns the node of its first output.
    pub fn block(&mut self, block: &Arc<dyn Block>, inputs: &[Real]) -> usize {
        let mut push = || self.graph.push_block(block.clone(), inputs, self.site);
        let node = match block.identity().filter(|_| self.settings.uses(Optimisation::Sharing)) {
            Some(identity) => *self.blocks.entry((identity, inputs.to_vec())).or_insert_with(push),
            None => push(),
        };
        self.ranges.resize(self.graph.nodes(), range::UNKNOWN);
        self.first_users.resize(self.graph.nodes(), [NONE; 2]);
        self.uses.resize(self.graph.nodes(), u32::MAX);
        node + 1
    }

    /// The operands of `x`, if it is a node with this operation.
    pub fn operands_of(&self, x: Real, op: Op) -> Option<&[Real]> {
        x.node().filter(|&node| self.graph.is(node, op)).map(|node| self.graph.operands(node))
    }

    /// The two operands of `x`, if it is a node with this binary operation.
    pub fn pair(&self, x: Real, op: Op) -> Option<(Real, Real)> {
        self.operands_of(x, op).map(|x| (x[0], x[1]))
    }

    /// Where `x` lies, if only overflow can make it infinite or NaN. See [`range`].
    pub fn range(&self, x: Real) -> Option<Interval> {
        match x.node() {
            Some(node) => Some(self.ranges[node]).filter(|range| !range.low.is_nan()),
            None => range::of_number(x.number()),
        }
    }

    pub fn count_uses(&mut self, x: Real, uses: u32) {
        if let Some(node) = x.node() {
            self.uses[node] = self.uses[node].saturating_add(uses);
        }
    }

    /// Whether `x` is read at most this many times.
    pub fn used_at_most(&self, x: Real, times: u32) -> bool {
        x.node().is_some_and(|node| self.uses[node] <= times)
    }

    pub fn note(&mut self, site: Site, change: Change, before: usize, after: usize) {
        self.graph.notes.push(Note { site, change, before, after });
    }

    /// The node, or known number, that is the value of a form.
    pub fn sum(&mut self, form: &mut Form) -> Real {
        self.normalise(form);
        match form.terms[..] {
            [] => form.offset.into(),
            [(1.0, only)] if form.offset == 0.0 => only,
            _ => {
                let mut operands = std::mem::take(&mut self.operands);
                form.write(1.0, &mut operands);
                let sum = self.node(Op::Sum, &operands);
                self.operands = operands;
                sum
            }
        }
    }

    /// The sum of some weighted terms.
    pub fn sum_of(&mut self, terms: impl IntoIterator<Item = (f64, Real)>) -> Real {
        self.sum(&mut Form { offset: 0.0, terms: terms.into_iter().collect() })
    }

    /// `weight * x`.
    pub fn scale(&mut self, weight: f64, x: Real) -> Real {
        if weight == 1.0 { x } else { self.sum_of([(weight, x)]) }
    }

    /// The offset and terms of `x`, if it is a sum.
    pub fn affine(&self, x: Real) -> Option<(f64, impl ExactSizeIterator<Item = (f64, Real)>)> {
        self.operands_of(x, Op::Sum).map(|operands| (operands[0].number(), terms(operands)))
    }
}

impl Form {
    /// Writes the operands of the sum that is this form times `sign`.
    pub fn write(&self, sign: f64, operands: &mut Vec<Real>) {
        // Adding zero makes a negative zero positive, so that equal sums have equal bits.
        operands.clear();
        operands.push((sign * self.offset + 0.0).into());
        operands
            .extend(self.terms.iter().flat_map(|&(weight, x)| [(sign * weight + 0.0).into(), x]));
    }
}
