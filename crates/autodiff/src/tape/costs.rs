//! What a batch of sums costs when it is laid out in one way or another, in about cycles.

use super::table::{Cell, OperandTable, Pattern};
use crate::settings::Settings;

/// The most terms that a lone sum runs in the scalar stream.
pub const SHORT: usize = 8;

/// A graph with more operands than this is unlikely to become machine code.
const MAX_OPERANDS_GENERATED: usize = 800_000;

/// In machine code, the instructions that put a vector together, beyond one load.
const GATHER: usize = 4;

/// Two sums side by side wait longer for shuffles than they save.
const MIN_LANES: usize = 3;

#[derive(Clone, Copy)]
pub struct Costs {
    /// The lanes of the vectors that will run a batch.
    pub lanes: usize,
    /// Machine code spends nothing on starting an instruction or decoding a term.
    pub is_generated: bool,
}

impl Costs {
    pub fn new(settings: Settings, operands: usize) -> Self {
        let is_generated = settings.generates_code() && operands <= MAX_OPERANDS_GENERATED;
        Self { lanes: if is_generated { 4 } else { settings.kernels().lanes() }, is_generated }
    }

    /// Whether these rows are cheaper with one in each lane than one by one.
    pub fn runs_side_by_side(self, rows: OperandTable, patterns: &[Pattern]) -> bool {
        rows.lanes() >= MIN_LANES
            && self.side_by_side(rows, patterns) <= rows.lanes() * self.alone(rows.row(0))
    }

    fn side_by_side(self, rows: OperandTable, patterns: &[Pattern]) -> usize {
        let (vectors, terms) = (rows.lanes().div_ceil(self.lanes), rows.width / 3 - 1);
        let gathers = patterns.iter().filter(|&&pattern| pattern == Pattern::Scattered).count();
        if self.is_generated {
            return vectors * (1 + multiplications(rows.row(0)) + GATHER * gathers);
        }
        8 + terms * (3 * vectors.div_ceil(8) + vectors) + self.lanes * gathers * vectors
    }

    fn alone(self, row: &[Cell]) -> usize {
        let terms = row.len() / 3 - 1;
        if terms <= SHORT {
            return 1 + if self.is_generated {
                multiplications(row) + terms / 2
            } else {
                3 * terms
            };
        }
        let order: Vec<u32> = (0..terms as u32).collect();
        10 + terms / self.lanes
            + OperandTable { cells: &row[3..], width: 3, order: &order }.overhead()
    }
}

/// One for each term of a row, and two if it has a weight and two factors.
fn multiplications(row: &[Cell]) -> usize {
    let has_three = |term: &[Cell]| term[0].number().abs() != 1.0 && term[1] != Cell::ONE;
    row[3..].chunks_exact(3).map(|term| 1 + usize::from(has_three(term))).sum()
}
