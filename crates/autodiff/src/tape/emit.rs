//! Turns batches into instructions, giving out slots in the order of work.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::batches::Plan;
use super::rows::{Pattern, Rows, SHORTEST_RUN, best_order};
use crate::kernels::instruction::{Code, Instruction, OVERRUN, Operand, Slot};
use crate::{Change, Graph, Note, Op, Real, Site};

/// Batches of this many lanes start on a cache line.
const ALIGNED_FROM: usize = 32;

pub struct Emitter<'a> {
    pub(super) graph: &'a Graph,
    pub(super) plan: &'a Plan<'a>,
    pub(super) code: Code,
    /// The slot of each node that has been computed.
    slots: Vec<u32>,
    constants: FxHashMap<Real, Slot>,
    /// Lists of cells that have been copied side by side, and where.
    copies: FxHashMap<Vec<Real>, Slot>,
    /// The slots from here on were written one at a time, and recently.
    pub(super) scalar_from: usize,
    /// The slot after the last that was written by itself.
    pub(super) scalar_end: usize,
    /// The slots that were given out last.
    last_placed: Range<usize>,
    cost: usize,
    /// For each site, how many nodes were or were not batched, and in how many batches.
    counts: BTreeMap<(Site, Change), (usize, usize)>,
}

impl<'a> Emitter<'a> {
    pub fn new(graph: &'a Graph, plan: &'a Plan) -> Self {
        Self {
            graph,
            plan,
            code: Code { constants: vec![1.0], slots: graph.inputs(), ..Code::default() },
            slots: (0..graph.nodes() as u32).collect(),
            constants: [(Real::ONE, -1)].into_iter().collect(),
            copies: FxHashMap::default(),
            scalar_from: usize::MAX,
            scalar_end: 0,
            last_placed: 0..0,
            cost: 0,
            counts: BTreeMap::new(),
        }
    }

    pub fn batch(&mut self, nodes: &[u32]) {
        let first = nodes[0] as usize;
        let (op, site, arity) =
            (self.graph.op(first), self.graph.site(first), self.graph.operands(first).len());
        let count = self
            .counts
            .entry((site, if nodes.len() < 4 { Change::Scalar } else { Change::Batched }))
            .or_default();
        *count = (count.0 + nodes.len(), count.1 + 1);
        self.cost += nodes.len() * cost(op, arity);
        if nodes.len() >= ALIGNED_FROM {
            self.code.slots = self.code.slots.next_multiple_of(8);
        }
        match op {
            Op::Sum | Op::Mul => self.sums(nodes),
            Op::Block(_) => nodes.iter().for_each(|&node| self.block(node as usize)),
            Op::SumLog { plus_one } => nodes.iter().for_each(|&node| self.sum_log(node, plus_one)),
            _ => self.elementwise(op, nodes),
        }
    }

    /// Puts the outputs side by side, and returns the first one's slot.
    pub fn outputs(&mut self, outputs: &[Real]) -> Slot {
        self.side_by_side(outputs.iter().map(|&x| self.cell(x)).collect())
    }

    /// The code, its cost in arithmetic operations, and what was done to get it.
    pub fn finish(self) -> (Code, usize, Vec<Note>) {
        let batches = self.counts.into_iter().map(|((site, change), (before, after))| Note {
            site,
            change,
            before,
            after,
        });
        (self.code, self.cost, self.graph.notes.iter().copied().chain(batches).collect())
    }

    /// A known number as it is, or a node's slot written as a node.
    pub(super) fn cell(&self, x: Real) -> Real {
        x.node().map_or(x, |node| Real::of_node(self.slots[node] as usize))
    }

    /// The slot that holds a cell's value.
    pub(super) fn slot(&mut self, cell: Real) -> Slot {
        let constants = &mut self.code.constants;
        match cell.node() {
            Some(slot) => slot as Slot,
            None => *self.constants.entry(cell).or_insert_with(|| {
                constants.push(cell.number());
                -(constants.len() as Slot)
            }),
        }
    }

    /// Gives the next slots to these nodes, and returns the first.
    pub(super) fn place(&mut self, nodes: impl Iterator<Item = u32>) -> Slot {
        let first = self.code.slots as Slot;
        for node in nodes {
            self.slots[node as usize] = self.code.slots as u32;
            self.code.slots += 1;
        }
        self.last_placed = first as usize..self.code.slots;
        first
    }

    pub(super) fn push(&mut self, instruction: Instruction) {
        self.code.instructions.push(instruction);
    }

    pub(super) fn operand(&mut self, rows: Rows, column: usize, pattern: Pattern) -> Operand {
        let (first, cells) = (rows.row(0)[column], rows.column(column));
        match pattern {
            Pattern::Same => Operand::Splat(self.slot(first)),
            Pattern::Known if cells.clone().all(|cell| cell == first) => {
                Operand::Splat(self.slot(first))
            }
            Pattern::Known => {
                let start = self.code.constants.len();
                self.code.constants.extend(cells.map(Real::number));
                self.code.constants[start..].reverse();
                Operand::Run(-(self.code.constants.len() as Slot))
            }
            Pattern::Rising if rows.lanes() > 4 || !self.stalls(first.index(), rows.lanes()) => {
                Operand::Run(self.slot(first))
            }
            _ => {
                let place = self.code.indexes.len() as u32;
                for cell in cells {
                    let slot = self.slot(cell);
                    self.code.indexes.push(slot);
                }
                // The lanes past the end repeat the last, so that they wait for no other result.
                let last = self.code.indexes[self.code.indexes.len() - 1];
                self.code.indexes.resize(place as usize + rows.lanes().next_multiple_of(4), last);
                Operand::Gather(place)
            }
        }
    }

    /// Whether loading a vector here spans several fresh stores, which takes longer than a gather.
    fn stalls(&self, first: usize, lanes: usize) -> bool {
        let straddles = self.last_placed.contains(&first)
            && !(first - self.last_placed.start).is_multiple_of(4);
        straddles || first + lanes > self.scalar_from
    }

    /// The first of a run of slots that hold these cells, copied there if need be.
    pub(super) fn side_by_side(&mut self, cells: Vec<Real>) -> Slot {
        if let Some(&slot) = self.copies.get(&cells) {
            return slot;
        }
        let order: Vec<u32> = (0..cells.len() as u32).collect();
        let (rows, first) =
            (Rows { cells: &cells, width: 1, order: &order }, self.code.slots as Slot);
        for run in rows.runs(SHORTEST_RUN) {
            let (mut part, to) = (rows.part(run), self.code.slots as Slot);
            let lanes = part.lanes();
            // Known numbers are put in place once, but for those that an earlier batch overruns.
            if lanes > 4 * OVERRUN && part.patterns()[0] == Pattern::Known {
                let preset = part.column(0).skip(OVERRUN).map(Real::number).collect();
                self.code.presets.push((to + OVERRUN as Slot, preset));
                part = part.part(0..OVERRUN);
            }
            match self.operand(part, 0, part.patterns()[0]) {
                Operand::Run(slot) | Operand::Splat(slot) if cells.len() == 1 => return slot,
                Operand::Run(slot) if part.lanes() == cells.len() => return slot,
                from => self.push(Instruction::Copy { to, lanes: part.lanes() as u32, from }),
            }
            self.code.slots += lanes;
        }
        self.copies.insert(cells, first);
        first
    }

    fn cells(&self, node: usize) -> impl Iterator<Item = Real> {
        self.graph.operands(node).iter().map(|&x| self.cell(x))
    }

    fn elementwise(&mut self, op: Op, nodes: &[u32]) {
        let (site, width) =
            (self.graph.site(nodes[0] as usize), self.graph.operands(nodes[0] as usize).len());
        let cells: Vec<Real> = nodes.iter().flat_map(|&node| self.cells(node as usize)).collect();
        let rows = Rows { cells: &cells, width, order: &best_order(&cells, width) };
        for part in rows.runs(SHORTEST_RUN).into_iter().map(|run| rows.part(run)) {
            let lanes = part.lanes() as u32;
            let operands: Box<[Operand]> = (0..)
                .zip(part.patterns())
                .map(|(column, pattern)| self.operand(part, column, pattern))
                .collect();
            if op == Op::Guard {
                self.push(Instruction::Guard {
                    site,
                    lanes,
                    operands: [operands[0], operands[1], operands[2]],
                });
            } else {
                let to = self.place(part.order.iter().map(|&row| nodes[row as usize]));
                self.push(Instruction::Map { op, to, lanes, operands });
                self.scalar_from = usize::MAX;
            }
        }
    }

    fn sum_log(&mut self, node: u32, plus_one: bool) {
        let mut cells: Vec<Real> = self.cells(node as usize).collect();
        cells.sort_by_key(|cell| cell.node());
        let order: Vec<u32> = (0..cells.len() as u32).collect();
        let rows = Rows { cells: &cells, width: 1, order: &order };
        let parts = rows.runs(2 * SHORTEST_RUN).into_iter().map(|run| rows.part(run));
        let runs = parts
            .map(|part| (self.operand(part, 0, part.patterns()[0]), part.lanes() as u32))
            .collect();
        let to = self.place([node].into_iter());
        self.push(Instruction::SumLog { to, runs, plus_one });
    }

    fn block(&mut self, node: usize) {
        let Op::Block(index) = self.graph.op(node) else {
            unreachable!("a batch has one operation")
        };
        let (block, site, all) = (
            self.graph.block(index).clone(),
            self.graph.site(node),
            self.graph.block_outputs(node),
        );
        let outputs =
            all.clone().rposition(|output| self.plan.is_live(output)).map_or(0, |last| last + 1);
        let cells: Vec<Real> = self.cells(node).collect();
        let (inputs, from) = (cells.len() as u32, self.side_by_side(cells));
        let to = self.place(all.take(outputs).map(|output| output as u32));
        self.cost += block.cost();
        let scratch = self.code.blocks as u32;
        self.code.blocks += 1;
        self.push(Instruction::Block {
            block,
            site,
            from,
            inputs,
            to,
            outputs: outputs as u32,
            scratch,
        });
    }
}

/// About how many arithmetic operations a node takes.
fn cost(op: Op, arity: usize) -> usize {
    match op {
        Op::Exp | Op::Log | Op::Log1p | Op::Decay => 25,
        Op::Div | Op::Sqrt | Op::Portion => 8,
        Op::Pow | Op::Special(_) | Op::Partial(..) => 200,
        _ => arity,
    }
}
