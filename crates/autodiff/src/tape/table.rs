//! The operands of a batch as a table, and the search for an order of its rows in which the columns
//! are contiguous or constant. A lane costs several times as much when it has to be gathered.

use std::ops::Range;

use crate::graph::Real;
use crate::kernels::instruction::Slot;

/// The shortest run that repays an instruction of its own.
pub const SHORTEST_RUN: usize = 24;

/// An operand as the kernels will find it: a known number, or the slot of an input or a result.
///
/// It borrows the encoding of a [`Real`], so that the table of a large batch stays small.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell(Real);

impl Cell {
    pub const ZERO: Self = Self::known(0.0);
    pub const ONE: Self = Self::known(1.0);

    pub const fn known(number: f64) -> Self {
        Self(Real::new(number))
    }

    pub fn at(slot: Slot) -> Self {
        Self(Real::of_node(slot.0 as usize))
    }

    #[inline]
    pub fn slot(self) -> Option<Slot> {
        self.0.node().map(|slot| Slot(slot as i32))
    }

    /// The number that this is known to be; NaN for a slot.
    #[inline]
    pub fn number(self) -> f64 {
        self.0.number()
    }
}

/// How a column goes from one row to the next, or through a run of rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    /// Known numbers.
    Known,
    /// One slot.
    Same,
    /// One slot after another.
    Rising,
    Scattered,
}

fn pattern(a: Cell, b: Cell) -> Pattern {
    match (a.slot(), b.slot()) {
        (None, None) => Pattern::Known,
        (Some(a), Some(b)) if a == b => Pattern::Same,
        (Some(a), Some(b)) if a + 1 == b => Pattern::Rising,
        _ => Pattern::Scattered,
    }
}

/// Some rows of the table of a batch's operands, in some order. Each row is one lane.
#[derive(Clone, Copy)]
pub struct OperandTable<'a> {
    pub cells: &'a [Cell],
    pub width: usize,
    pub order: &'a [u32],
}

impl<'a> OperandTable<'a> {
    pub fn lanes(self) -> usize {
        self.order.len()
    }

    pub fn row(self, lane: usize) -> &'a [Cell] {
        &self.cells[self.order[lane] as usize * self.width..][..self.width]
    }

    pub fn column(self, column: usize) -> impl Iterator<Item = Cell> + Clone + 'a {
        self.order.iter().map(move |&row| self.cells[row as usize * self.width + column])
    }

    pub fn slice(self, lanes: Range<usize>) -> Self {
        Self { order: &self.order[lanes], ..self }
    }

    /// The pattern of each column through all the rows.
    pub fn patterns(self) -> Vec<Pattern> {
        let second = self.row(1.min(self.lanes() - 1));
        let mut patterns: Vec<Pattern> =
            self.row(0).iter().zip(second).map(|(&a, &b)| pattern(a, b)).collect();
        // A column is read no further than its first break.
        for (column, all) in patterns.iter_mut().enumerate() {
            let cells = self.column(column).skip(1);
            let mut steps = cells.clone().zip(cells.skip(1));
            if *all != Pattern::Scattered && !steps.all(|(a, b)| pattern(a, b) == *all) {
                *all = Pattern::Scattered;
            }
        }
        patterns
    }

    /// Cuts the rows into runs of `shortest` or more that keep their patterns, and the ranges
    /// between those.
    pub fn runs(self, shortest: usize) -> Vec<Range<usize>> {
        let step = |lane: usize| {
            self.row(lane - 1).iter().zip(self.row(lane)).map(|(&a, &b)| pattern(a, b))
        };
        let (mut runs, mut done, mut start, mut first) = (Vec::new(), 0, 0, Vec::new());
        while start + shortest <= self.lanes() {
            first.clear();
            first.extend(step(start + 1));
            let mut end = (start + 2..self.lanes())
                .find(|&lane| !step(lane).eq(first.iter().copied()))
                .unwrap_or(self.lanes());
            // A run with scattered columns is no better for being cut out of its neighbours.
            if end - start
                >= if first.contains(&Pattern::Scattered) { 8 * SHORTEST_RUN } else { shortest }
            {
                runs.extend([done..start, start..end]);
                done = end;
            } else {
                end -= 1;
            }
            start = end;
        }
        runs.push(done..self.lanes());
        runs.retain(|run| !run.is_empty());
        runs
    }

    /// About how many cycles go on starting the runs and gathering their columns.
    pub fn overhead(self) -> usize {
        let gathers = |run: Range<usize>| {
            run.len()
                * self
                    .slice(run)
                    .patterns()
                    .iter()
                    .filter(|&&pattern| pattern == Pattern::Scattered)
                    .count()
        };
        self.runs(SHORTEST_RUN).into_iter().map(|run| SHORTEST_RUN + gathers(run)).sum()
    }
}

/// The cheapest of three orders of a table's rows: as they come, and sorted by their slots from
/// either end.
pub fn best_order(cells: &[Cell], width: usize) -> Vec<u32> {
    // A huge table is judged by a sample from its middle.
    const SAMPLE: usize = 1 << 14;
    let lanes = cells.len() / width;
    let sample = lanes.saturating_sub(SAMPLE) / 2..lanes.min((lanes + SAMPLE) / 2);
    let overhead =
        |order: &[u32]| OperandTable { cells, width, order }.slice(sample.clone()).overhead();
    let good_enough = SHORTEST_RUN + sample.len() / 16;
    let mut best: Vec<u32> = (0..lanes as u32).collect();
    let mut least = if lanes == 1 { 0 } else { overhead(&best) };
    if least <= good_enough {
        return best;
    }
    let patterns = OperandTable { cells, width, order: &best }.patterns();
    let mut varying: Vec<usize> = (0..width)
        .filter(|&i| matches!(patterns[i], Pattern::Rising | Pattern::Scattered))
        .collect();
    for _ in 0..varying.len().min(2) {
        varying.reverse();
        // The slots of three columns and the row's number make one integer, which sorts fastest.
        let key = |(row, number): (&[Cell], u32)| {
            let slots =
                varying.iter().take(3).map(|&i| row[i].slot().map_or(0, |slot| slot.0 as u128 + 1));
            slots.fold(0, |key, slot| key << 32 | slot) << 32 | u128::from(number)
        };
        let mut keys: Vec<u128> = cells.chunks_exact(width).zip(0..).map(key).collect();
        keys.sort_unstable();
        let order: Vec<u32> = keys.into_iter().map(|key| key as u32).collect();
        let cost = overhead(&order);
        if cost < least {
            (best, least) = (order, cost);
        }
        if least <= good_enough {
            break;
        }
    }
    best
}
