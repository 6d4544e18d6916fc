//! Turns batches into instructions, giving out slots in the order of work.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::batches::Plan;
use super::loops::Routine;
use super::table::{Cell, OperandTable, Pattern, SHORTEST_RUN, best_order};
use crate::graph::{Graph, Op, Real, Site};
use crate::kernels::instruction::{Code, Instruction, KernelOp, OVERRUN, Operand, Slot};
use crate::kernels::tiles::BLOCK;
use crate::note::{Change, Note};
use crate::simplify::Lowered;

/// Batches of this many lanes start on a cache line.
const ALIGNED_FROM: usize = 32;

pub struct Emitter<'a> {
    pub(super) graph: &'a Graph<Lowered>,
    pub(super) plan: &'a Plan<'a>,
    pub(super) code: Code,
    /// The routines that the graph's nodes name, until each has been given its instruction.
    pub(super) routines: Vec<Option<Routine>>,
    /// The slot of each input, and of each node that has been computed.
    slots: Vec<Slot>,
    constants: FxHashMap<Cell, Slot>,
    /// Lists of cells that have been copied side by side, and where.
    copies: FxHashMap<Vec<Cell>, Slot>,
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
    pub fn new(graph: &'a Graph<Lowered>, plan: &'a Plan) -> Self {
        Self {
            graph,
            plan,
            code: Code { constants: vec![1.0], slots: graph.inputs(), ..Code::default() },
            routines: Vec::new(),
            slots: (0..graph.nodes()).map(|input| Slot::FIRST + input).collect(),
            constants: [(Cell::ONE, Slot::ONE)].into_iter().collect(),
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
        if matches!(op, Lowered::Routine(_) | Lowered::Recorded(Op::Pack)) {
            return nodes.iter().for_each(|&node| self.array(node as usize));
        }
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
            Lowered::Recorded(Op::Sum | Op::Mul) => self.sums(nodes),
            Lowered::Recorded(Op::Block(_)) => {
                nodes.iter().for_each(|&node| self.block(node as usize))
            }
            Lowered::SumLog { plus_one } => {
                nodes.iter().for_each(|&node| self.sum_log(node, plus_one))
            }
            _ => self.elementwise(op, nodes),
        }
    }

    /// Puts the outputs side by side, and returns the first one's slot.
    pub fn outputs(&mut self, outputs: &[Real]) -> Slot {
        let first = self.side_by_side(outputs.iter().map(|&x| self.cell(x)).collect());
        self.code.outputs = first.0..(first + outputs.len()).0;
        first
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

    pub(super) fn cell(&self, x: Real) -> Cell {
        let Some(node) = x.node() else { return Cell::known(x.number()) };
        if self.graph.has_arrays() && self.graph.is(node, Op::Element) {
            let x = self.graph.operands(node);
            return Cell::at(self.slots[x[0].index()] + x[1].number() as usize);
        }
        Cell::at(self.slots[node])
    }

    /// Lays scalars side by side, or runs a routine on whole arrays where they lie.
    fn array(&mut self, node: usize) {
        let Lowered::Routine(number) = self.graph.op(node) else {
            self.slots[node] = self.side_by_side(self.cells(node).collect());
            return;
        };
        let routine = self.routines[number as usize].take().expect("one node names a routine");
        let starts: Vec<Slot> =
            self.graph.operands(node).iter().map(|x| self.slots[x.index()]).collect();
        // A loop reads whole blocks of rows, also at the end of an array.
        self.code.slots = (self.code.slots + BLOCK).next_multiple_of(8);
        let to = self.place([node as u32].into_iter());
        let from = starts.iter().copied().min().unwrap_or(to);
        let block = routine.at(starts.iter().map(|start| (start.0 - from.0) as usize).collect());
        let (inputs, outputs, scratch) =
            ((to.0 - from.0) as u32, block.outputs() as u32, self.code.blocks as u32);
        self.code.slots += block.outputs() - 1;
        (self.code.blocks, self.cost) = (self.code.blocks + 1, self.cost + block.cost());
        self.scalar_from = usize::MAX;
        let site = self.graph.site(node);
        self.push(Instruction::Block { block, site, from, inputs, to, outputs, scratch });
    }

    /// The first slot that has not been given out.
    fn next_slot(&self) -> Slot {
        Slot::FIRST + self.code.slots
    }

    /// The slot that holds a cell's value.
    pub(super) fn slot(&mut self, cell: Cell) -> Slot {
        let constants = &mut self.code.constants;
        match cell.slot() {
            Some(slot) => slot,
            None => *self.constants.entry(cell).or_insert_with(|| {
                constants.push(cell.number());
                Slot(-(constants.len() as i32))
            }),
        }
    }

    /// Gives the next slots to these nodes, and returns the first.
    pub(super) fn place(&mut self, nodes: impl Iterator<Item = u32>) -> Slot {
        let (first, start) = (self.next_slot(), self.code.slots);
        for node in nodes {
            self.slots[node as usize] = self.next_slot();
            self.code.slots += 1;
        }
        self.last_placed = start..self.code.slots;
        first
    }

    pub(super) fn push(&mut self, instruction: Instruction) {
        self.code.instructions.push(instruction);
    }

    pub(super) fn operand(
        &mut self,
        rows: OperandTable,
        column: usize,
        pattern: Pattern,
    ) -> Operand {
        let (first, cells) = (rows.row(0)[column], rows.column(column));
        match pattern {
            Pattern::Same => Operand::Splat(self.slot(first)),
            Pattern::Known if cells.clone().all(|cell| cell == first) => {
                Operand::Splat(self.slot(first))
            }
            Pattern::Known => {
                let start = self.code.constants.len();
                self.code.constants.extend(cells.map(Cell::number));
                self.code.constants[start..].reverse();
                Operand::Run(Slot(-(self.code.constants.len() as i32)))
            }
            Pattern::Rising if rows.lanes() > 4 || !self.stalls(first, rows.lanes()) => {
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
    fn stalls(&self, first: Cell, lanes: usize) -> bool {
        let Some(first) = first.slot().map(|slot| slot.0 as usize) else { return false };
        let straddles = self.last_placed.contains(&first)
            && !(first - self.last_placed.start).is_multiple_of(4);
        straddles || first + lanes > self.scalar_from
    }

    /// The first of a run of slots that hold these cells, copied there if need be.
    pub(super) fn side_by_side(&mut self, cells: Vec<Cell>) -> Slot {
        if let Some(&slot) = self.copies.get(&cells) {
            return slot;
        }
        let order: Vec<u32> = (0..cells.len() as u32).collect();
        let (rows, first) =
            (OperandTable { cells: &cells, width: 1, order: &order }, self.next_slot());
        for run in rows.runs(SHORTEST_RUN) {
            let (mut run, to) = (rows.slice(run), self.next_slot());
            let lanes = run.lanes();
            // Known numbers are put in place once, but for those that an earlier batch overruns.
            let pattern = run.patterns()[0];
            if lanes > 4 * OVERRUN && pattern == Pattern::Known {
                let preset = run.column(0).skip(OVERRUN).map(Cell::number).collect();
                self.code.presets.push((to + OVERRUN, preset));
                run = run.slice(0..OVERRUN);
            }
            match self.operand(run, 0, pattern) {
                Operand::Run(slot) | Operand::Splat(slot) if cells.len() == 1 => return slot,
                Operand::Run(slot) if run.lanes() == cells.len() => return slot,
                from => self.push(Instruction::Copy { to, lanes: run.lanes() as u32, from }),
            }
            self.code.slots += lanes;
        }
        self.copies.insert(cells, first);
        first
    }

    fn cells(&self, node: usize) -> impl Iterator<Item = Cell> {
        self.graph.operands(node).iter().map(|&x| self.cell(x))
    }

    fn elementwise(&mut self, op: Lowered, nodes: &[u32]) {
        let (site, width) =
            (self.graph.site(nodes[0] as usize), self.graph.operands(nodes[0] as usize).len());
        let cells: Vec<Cell> = nodes.iter().flat_map(|&node| self.cells(node as usize)).collect();
        let rows = OperandTable { cells: &cells, width, order: &best_order(&cells, width) };
        for run in rows.runs(SHORTEST_RUN).into_iter().map(|run| rows.slice(run)) {
            let lanes = run.lanes() as u32;
            let operands: Box<[Operand]> = (0..)
                .zip(run.patterns())
                .map(|(column, pattern)| self.operand(run, column, pattern))
                .collect();
            if op == Op::Guard.into() {
                self.push(Instruction::Guard {
                    site,
                    lanes,
                    operands: [operands[0], operands[1], operands[2]],
                });
            } else {
                let to = self.place(run.order.iter().map(|&row| nodes[row as usize]));
                self.push(Instruction::Map { op: kernel(op), to, lanes, operands });
                self.scalar_from = usize::MAX;
            }
        }
    }

    fn sum_log(&mut self, node: u32, plus_one: bool) {
        let mut cells: Vec<Cell> = self.cells(node as usize).collect();
        cells.sort_by_key(|cell| cell.slot());
        let order: Vec<u32> = (0..cells.len() as u32).collect();
        let rows = OperandTable { cells: &cells, width: 1, order: &order };
        let parts = rows.runs(2 * SHORTEST_RUN).into_iter().map(|run| rows.slice(run));
        let runs = parts
            .map(|run| (self.operand(run, 0, run.patterns()[0]), run.lanes() as u32))
            .collect();
        let to = self.place([node].into_iter());
        self.push(Instruction::SumLog { to, runs, plus_one });
    }

    fn block(&mut self, node: usize) {
        let Lowered::Recorded(Op::Block(index)) = self.graph.op(node) else {
            unreachable!("a batch has one operation")
        };
        let (block, site, all) = (
            self.graph.block(index).clone(),
            self.graph.site(node),
            self.graph.block_outputs(node),
        );
        let outputs =
            all.clone().rposition(|output| self.plan.is_live(output)).map_or(0, |last| last + 1);
        let cells: Vec<Cell> = self.cells(node).collect();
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

/// The kernel of an operation that is not a sum, a guard or a block.
pub(crate) fn kernel(op: Lowered) -> KernelOp {
    match op {
        Lowered::Recorded(Op::Div) => KernelOp::Div,
        Lowered::Recorded(Op::Sqrt) => KernelOp::Sqrt,
        Lowered::Recorded(Op::Exp) => KernelOp::Exp,
        Lowered::Recorded(Op::Log) => KernelOp::Log,
        Lowered::Recorded(Op::Log1p) => KernelOp::Log1p,
        Lowered::Recorded(Op::Abs) => KernelOp::Abs,
        Lowered::Recorded(Op::Pow) => KernelOp::Pow,
        Lowered::Recorded(Op::LogSumExpShift) => KernelOp::LogSumExpShift,
        Lowered::Recorded(Op::Less) => KernelOp::Less,
        Lowered::Recorded(Op::LessEqual) => KernelOp::LessEqual,
        Lowered::Recorded(Op::Equal) => KernelOp::Equal,
        Lowered::Recorded(Op::Select) => KernelOp::Select,
        Lowered::Recorded(Op::Special(function)) => KernelOp::Special(function),
        Lowered::Recorded(Op::Partial(function, argument)) => KernelOp::Partial(function, argument),
        Lowered::ExpNegAbsDiff => KernelOp::ExpNegAbsDiff,
        Lowered::Max => KernelOp::Max,
        Lowered::Softmax2FromExp => KernelOp::Softmax2FromExp,
        _ => unreachable!("{op:?} is not elementwise"),
    }
}

/// About how many arithmetic operations a node takes.
pub(super) fn cost(op: Lowered, arity: usize) -> usize {
    match op {
        Lowered::Recorded(Op::Exp | Op::Log | Op::Log1p) | Lowered::ExpNegAbsDiff => 25,
        Lowered::Recorded(Op::Div | Op::Sqrt) | Lowered::Softmax2FromExp => 8,
        Lowered::Recorded(Op::Pow | Op::Special(_) | Op::Partial(..)) => 200,
        _ => arity,
    }
}
