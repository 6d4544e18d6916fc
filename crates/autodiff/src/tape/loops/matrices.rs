//! Sums over the same arrays are a matrix product, and so are totals of products.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::body::Body;
use super::forms::{Forms, Product};
use crate::graph::{Graph, Op, Real};
use crate::kernels::tiles::Stream;
use crate::simplify::Lowered;

/// The fewest arrays in the sums of a matrix product.
const MIN_INNER: usize = 6;

/// Sums that have the same arrays as terms of their own, under the first of them.
pub(super) fn matrix_products(
    order: &[usize],
    forms: &Forms,
    old: &Graph<Lowered>,
) -> FxHashMap<usize, Vec<usize>> {
    let mut alike = BTreeMap::<Vec<usize>, Vec<usize>>::new();
    for &node in order.iter().filter(|&&node| old.is(node, Op::Sum)) {
        let mut arrays: Vec<usize> = forms[&node]
            .iter()
            .filter(|term| term.is_of_matrix())
            .map(|term| term.arrays[0].index())
            .collect();
        arrays.sort_unstable();
        if arrays.len() >= MIN_INNER {
            alike.entry(arrays).or_default().push(node);
        }
    }
    alike.into_values().filter(|sums| sums.len() > 1).map(|sums| (sums[0], sums)).collect()
}

/// The totals of the products of each of some arrays with each of some others.
pub(super) struct Dots {
    left: Vec<Real>,
    right: Vec<Real>,
    /// For each on the left in turn, its total with each on the right.
    totals: Vec<usize>,
}

/// The totals that are computed in blocks. The last of a block has it.
pub(super) fn dots(
    sinks: &[usize],
    forms: &Forms,
    old: &Graph<Lowered>,
) -> FxHashMap<usize, Option<Dots>> {
    // An adjoint is newer than what it multiplies.
    let mut by_newer = BTreeMap::<usize, Vec<(usize, usize)>>::new();
    for &sink in sinks.iter().filter(|&&sink| old.is(sink, Op::Total)) {
        if let [a, b] = forms[&sink][0].arrays[..] {
            by_newer
                .entry(a.index().max(b.index()))
                .or_default()
                .push((a.index().min(b.index()), sink));
        }
    }
    let mut blocks = BTreeMap::<Vec<usize>, (Vec<Real>, Vec<usize>)>::new();
    for (newer, mut older) in by_newer.into_iter().filter(|entry| entry.1.len() > 1) {
        older.sort_unstable();
        let (left, totals) = blocks.entry(older.iter().map(|pair| pair.0).collect()).or_default();
        left.push(Real::of_node(newer));
        totals.extend(older.iter().map(|pair| pair.1));
    }
    let mut found = FxHashMap::default();
    for (right, (left, totals)) in blocks {
        found.extend(totals.iter().map(|&sink| (sink, None)));
        let last = totals.iter().copied().max().unwrap_or_default();
        found.insert(
            last,
            Some(Dots { left, right: right.into_iter().map(Real::of_node).collect(), totals }),
        );
    }
    found
}

impl Product {
    fn is_of_matrix(&self) -> bool {
        self.arrays.len() == 1 && (self.weight.abs() != 1.0 || !self.scalars.is_empty())
    }
}

impl Body<'_, '_> {
    /// Computes the terms that these sums have in common, and leaves them the rest.
    pub(super) fn matrix_product(&mut self, sums: &[usize], forms: &mut Forms) {
        let mut rows = Vec::new();
        for sum in sums {
            let form = forms.get_mut(sum).expect("a sum has a form");
            let mut row: Vec<Product> = form.extract_if(.., |term| term.is_of_matrix()).collect();
            row.sort_by_key(|term| term.arrays[0].index());
            rows.push(row);
        }
        let from: Vec<Stream> = rows[0].iter().map(|term| self.stream(term.arrays[0])).collect();
        let first = self.coefficients.len() as u32;
        rows.iter().flatten().for_each(|term| _ = self.coefficient(term));
        let results = self.draft.product(from, first, sums.len());
        self.streams.extend(sums.iter().copied().zip(results));
    }

    pub(super) fn dots(&mut self, dots: &Dots, totals: &mut Vec<(usize, u32)>) {
        let [left, right] =
            [&dots.left, &dots.right].map(|all| all.iter().map(|&x| self.stream(x)).collect());
        totals.extend(dots.totals.iter().copied().zip(self.draft.dots(left, right)..));
    }
}
