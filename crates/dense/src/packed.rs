//! Lower triangles, packed column by column.

use std::ops::Range;

use faer::reborrow::ReborrowMut;
use faer::{MatMut, MatRef};

/// How many numbers a lower triangle of `n` rows has.
pub const fn packed_length(n: usize) -> usize {
    n * (n + 1) / 2
}

/// Where the diagonal of a lower triangle of `n` rows lies.
pub fn diagonal_positions(n: usize) -> impl Iterator<Item = usize> {
    (0..n).map(move |j| column(n, j).start)
}

/// Where column `j` lies.
#[inline(always)]
pub(crate) fn column(n: usize, j: usize) -> Range<usize> {
    let start = j * (2 * n + 1 - j) / 2;
    start..start + n - j
}

#[inline(always)]
pub(crate) fn column_of(a: MatRef<'_, f64>, j: usize) -> &[f64] {
    a.col(j).try_as_col_major().expect("columns are contiguous").as_slice()
}

#[inline(always)]
pub(crate) fn column_of_mut(a: MatMut<'_, f64>, j: usize) -> &mut [f64] {
    a.col_mut(j).try_as_col_major_mut().expect("columns are contiguous").as_slice_mut()
}

/// Fills `a` on and below its diagonal from the first columns of a triangle with as many rows.
pub(crate) fn unpack(packed: &[f64], mut a: MatMut<f64>) {
    for j in 0..a.ncols() {
        let from = &packed[column(a.nrows(), j)];
        column_of_mut(a.rb_mut(), j)[j..].copy_from_slice(from);
    }
}

/// The inverse of [`unpack`].
pub(crate) fn pack(a: MatRef<f64>, packed: &mut [f64]) {
    for j in 0..a.ncols() {
        packed[column(a.nrows(), j)].copy_from_slice(&column_of(a, j)[j..]);
    }
}
