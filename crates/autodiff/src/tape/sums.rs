//! Instructions for sums and products.
//!
//! Each node is a row of terms, and each term three cells that are multiplied: a known weight and two
//! factors. Rows run side by side in lanes, or one by one with the lanes across their terms, or in
//! the scalar stream, whichever looks cheapest.

use super::costs::SHORT;
use super::emit::Emitter;
use super::table::{Cell, OperandTable, Pattern, SHORTEST_RUN, best_order};
use crate::graph::{Op, Real, terms};
use crate::kernels::instruction::{
    Factors, Instruction, Operand, Segment, Slot, Step, Stream, Term, WIDEST,
};

impl Emitter<'_> {
    pub(super) fn sums(&mut self, nodes: &[u32]) {
        // A column that mixes plain terms with products would have to gather its ones.
        let mut sorted: Vec<(usize, u32)> =
            nodes.iter().map(|&node| (self.plan.products(node as usize), node)).collect();
        sorted.sort_by_key(|row| row.0);
        for alike in sorted.chunk_by(|a, b| a.0 == b.0) {
            self.like_sums(&alike.iter().map(|row| row.1).collect::<Vec<_>>());
        }
    }

    fn like_sums(&mut self, nodes: &[u32]) {
        let (mut cells, mut products) = (Vec::new(), Vec::new());
        for &node in nodes {
            self.row(node as usize, nodes.len() <= 2, &mut cells, &mut products);
        }
        let width = cells.len() / nodes.len();
        let rows = OperandTable { cells: &cells, width, order: &best_order(&cells, width) };
        for run in rows.runs(SHORTEST_RUN).into_iter().map(|run| rows.slice(run)) {
            let nodes = run.order.iter().map(|&row| nodes[row as usize]);
            let patterns = run.patterns();
            if self.plan.costs.runs_side_by_side(run, &patterns) {
                self.side_by_side_sums(run, &patterns, nodes);
            } else {
                for (lane, node) in nodes.enumerate() {
                    if width / 3 <= SHORT + 1 {
                        self.steps(run.row(lane), node)
                    } else {
                        self.total(run.row(lane), node)
                    }
                }
            }
        }
    }

    /// Appends a node's terms: its offset, the plain ones and the products, each in the order of their slots.
    fn row(&self, node: usize, alone: bool, cells: &mut Vec<Cell>, products: &mut Vec<[Cell; 3]>) {
        let product = |weight: f64, factors: [Real; 2]| {
            let [a, b] = factors.map(|x| self.cell(x));
            if a.slot() <= b.slot() {
                [Cell::known(weight), a, b]
            } else {
                [Cell::known(weight), b, a]
            }
        };
        let operands = self.graph.operands(node);
        if self.graph.is(node, Op::Mul) {
            cells.extend([Cell::ZERO, Cell::ONE, Cell::ONE]);
            return cells.extend(product(1.0, [operands[0], operands[1]]));
        }
        products.clear();
        products.extend(terms(operands).map(|(weight, x)| product(weight, self.plan.factors(x))));
        // The newest result goes last, where a recurrence waits for it least.
        let newest = products.iter().map(|[.., b]| b.slot()).max().flatten();
        products.sort_by_key(|[_, a, b]| {
            (a.slot().is_some() || alone && b.slot() == newest, b.slot(), a.slot())
        });
        cells.extend([self.cell(operands[0]), Cell::ONE, Cell::ONE]);
        cells.extend(products.as_flattened());
    }

    fn side_by_side_sums(
        &mut self,
        rows: OperandTable,
        patterns: &[Pattern],
        nodes: impl Iterator<Item = u32>,
    ) {
        let no_offset = rows.column(0).all(|offset| offset == Cell::ZERO);
        let terms = (usize::from(no_offset)..rows.width / 3)
            .map(|i| self.term(rows, 3 * i, &patterns[3 * i..][..3]))
            .collect();
        let to = self.place(nodes);
        self.push(Instruction::Sums { to, lanes: rows.lanes() as u32, terms });
        self.scalar_from = usize::MAX;
    }

    fn total(&mut self, row: &[Cell], node: u32) {
        // A run of plain terms and a run of products never merge into anything cheap.
        let (plain, products): (Vec<&[Cell]>, _) =
            row[3..].chunks_exact(3).partition(|term| term[1] == Cell::ONE);
        let offset = if row[0] == Cell::ZERO { &[] } else { &row[..3] };
        let mut segments = Vec::new();
        for cells in [offset.to_vec(), plain.concat(), products.concat()]
            .iter()
            .filter(|cells| !cells.is_empty())
        {
            let rows = OperandTable { cells, width: 3, order: &best_order(cells, 3) };
            for run in rows.runs(SHORT).into_iter().map(|run| rows.slice(run)) {
                // A few terms are cheaper one by one than with two factors gathered.
                let patterns = run.patterns();
                let gathers =
                    patterns.iter().filter(|&&pattern| pattern == Pattern::Scattered).count();
                let lanes = if run.lanes() <= 2 || gathers > 1 && run.lanes() <= SHORT {
                    1
                } else {
                    run.lanes()
                };
                for part in run.order.chunks(lanes).map(|order| OperandTable { order, ..run }) {
                    let term = match lanes == run.lanes() {
                        true => self.term(part, 0, &patterns),
                        false => self.term(part, 0, &part.patterns()),
                    };
                    segments.push(Segment { term, lanes: lanes as u32, ends_sum: false });
                }
            }
        }
        segments.last_mut().into_iter().for_each(|last| last.ends_sum = true);
        let (follows, to) = self.place_scalar(node);
        match self.code.instructions.last_mut() {
            Some(Instruction::Totals { segments: all, .. }) if follows => all.append(&mut segments),
            _ => self.push(Instruction::Totals { to, segments }),
        }
    }

    fn steps(&mut self, row: &[Cell], node: u32) {
        let (follows, to) = self.place_scalar(node);
        let follows =
            follows && matches!(self.code.instructions.last(), Some(Instruction::Steps { .. }));
        if !follows {
            self.push(Instruction::Steps { to, steps: Vec::new() });
        }
        let count = row.len() / 3 - 1;
        for (i, term) in row[3..].chunks_exact(3).enumerate() {
            let (mut factors, ends_sum) =
                ([self.slot(term[1]), self.slot(term[2])], i + 1 == count);
            let chained = ends_sum && follows && factors[1] + 1 == to;
            if chained {
                factors[1] = Slot::ONE;
            }
            if let Some(Instruction::Steps { steps, .. }) = self.code.instructions.last_mut() {
                steps.push(Step {
                    offset: row[0].number(),
                    weight: term[0].number(),
                    factors,
                    chained,
                    ends_sum,
                });
            }
        }
    }

    /// Gives a node the next slot, and tells whether that follows the last scalar result's.
    fn place_scalar(&mut self, node: u32) -> (bool, Slot) {
        let follows = self.scalar_end == self.code.slots;
        self.scalar_from = self.scalar_from.min(self.code.slots);
        self.scalar_end = self.code.slots + 1;
        (follows, self.place([node].into_iter()))
    }

    /// The term whose three cells start at `column` in each row.
    fn term(&mut self, rows: OperandTable, column: usize, patterns: &[Pattern]) -> Term {
        let (mut weight, mut shared) = (rows.row(0)[column], [Slot::ONE; 2]);
        let (mut weights, mut runs, mut gather) = (None, Vec::new(), None);
        if rows.column(column).any(|other| other != weight) {
            if rows.lanes() >= WIDEST {
                self.code.weights.resize(self.code.weights.len().next_multiple_of(WIDEST), 0.0);
            }
            weights = Some(Stream::Weights(self.code.weights.len() as u32));
            self.code.weights.extend(rows.column(column).map(Cell::number));
            weight = Cell::ONE;
        }
        // At most one factor is gathered on the fly, beside at most one that is contiguous.
        let varying = patterns[1..]
            .iter()
            .filter(|&&pattern| matches!(pattern, Pattern::Rising | Pattern::Scattered))
            .count();
        let may_gather = varying + usize::from(weights.is_some()) < 3;
        for i in [2, 1] {
            if varying == 2 && (!may_gather || gather.is_some()) && patterns[i] != Pattern::Same {
                runs.push(self.side_by_side(rows.column(column + i).collect()));
                continue;
            }
            match self.operand(rows, column + i, patterns[i]) {
                Operand::Splat(slot) => shared[i - 1] = slot,
                Operand::Run(slot) => runs.push(slot),
                Operand::Gather(place) => gather = Some(place),
            }
        }
        let first = weights.or_else(|| runs.pop().map(Stream::Arena));
        let factors = match (first, &runs[..], gather) {
            (None, _, None) => Factors::None,
            (None, _, Some(place)) => Factors::Gather(place),
            (Some(a), [], Some(place)) => Factors::OneAndGather(a, place),
            (Some(a), [], None) => Factors::One(a),
            (Some(a), &[b], None) => Factors::Two(a, b),
            (Some(a), &[b, c], None) => Factors::Three(a, b, c),
            _ => unreachable!("a gather has at most one companion"),
        };
        Term { weight: weight.number(), shared, factors }
    }
}
