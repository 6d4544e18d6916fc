//! The sparse matrix `A` whose rows are the affine forms that are squared.

use rustc_hash::FxHashMap;

use super::Squares;
use crate::graph::Real;
use crate::simplify::builder::{Builder, Form};
use crate::simplify::sums::LARGE_OFFSET;

/// The column of the forms' offsets, until the columns are ordered. The others are nodes.
const OFFSET: usize = usize::MAX;

/// Columns and their values, row after row.
#[derive(Default)]
pub struct Design {
    entries: Vec<(usize, f64)>,
    ends: Vec<usize>,
}

impl Design {
    /// How many entries the rows have in all.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = &[(usize, f64)]> {
        self.ends
            .iter()
            .scan(0, |start, &end| Some(&self.entries[std::mem::replace(start, end)..end]))
    }

    /// Numbers the columns from zero, and returns what each multiplies, unless there are over `most`.
    /// Rare ones go first, so that a group's column fills in nothing but its own row.
    pub fn order_columns(&mut self, most: usize) -> Option<Vec<Real>> {
        let mut counts = FxHashMap::<usize, usize>::default();
        self.entries.iter().for_each(|&(column, _)| *counts.entry(column).or_default() += 1);
        if counts.len() > most {
            return None;
        }
        let mut order: Vec<usize> = counts.keys().copied().collect();
        order.sort_by_key(|column| (counts[column], *column));
        let numbers: FxHashMap<usize, usize> = order.iter().copied().zip(0..).collect();
        self.entries.iter_mut().for_each(|(column, _)| *column = numbers[column]);
        let mut start = 0;
        for &end in &self.ends {
            self.entries[start..end].sort_unstable_by_key(|entry| entry.0);
            start = end;
        }
        let factor = |column| if column == OFFSET { Real::ONE } else { Real::of_node(column) };
        Some(order.into_iter().map(factor).collect())
    }
}

impl Builder {
    /// The forms as rows, if they are finite and not much larger for being written out.
    pub(super) fn design(&self, squares: &Squares, deep: bool) -> Option<Design> {
        const MAX_SUMS_IN_A_ROW: usize = 16;
        let (mut design, mut form, mut pending) = (Design::default(), Form::default(), Vec::new());
        for &(_, residual) in squares {
            self.range(residual)?;
            form.offset = 0.0;
            form.terms.clear();
            pending.push((1.0, residual));
            let mut sums = 0;
            while let Some((weight, x)) = pending.pop() {
                // A sum with a large offset is exact only as it stands.
                let opens = |offset: f64| {
                    sums == 0 || deep && (offset.abs() <= LARGE_OFFSET || form.offset == 0.0)
                };
                match self.affine(x).filter(|(offset, _)| opens(*offset)) {
                    Some(_) if sums == MAX_SUMS_IN_A_ROW => return None,
                    Some((offset, terms)) => {
                        sums += 1;
                        form.offset += weight * offset;
                        pending.extend(terms.map(|(inner, x)| (weight * inner, x)));
                    }
                    None => form.terms.extend((weight != 0.0).then_some((weight, x))),
                }
            }
            form.terms.sort_unstable_by_key(|(_, x)| x.index());
            let merged = form
                .terms
                .chunk_by(|a, b| a.1 == b.1)
                .map(|same| (same[0].1.index(), same.iter().map(|term| term.0).sum()));
            design.entries.extend(merged.chain([(OFFSET, form.offset)]));
            design.ends.push(design.entries.len());
        }
        Some(design)
    }
}
