//! Formulas on the cells of large matrices, recorded once for all of them.
//!
//! A symmetric matrix has the same [`Real`] on both sides of its diagonal. Keeping it so halves the
//! work, and spares a check of its symmetry. The diagonal goes apart, since programs add to it.

use super::{Matrix, all_zero};
use crate::arrays::{Formula, Group, by_rows, pays_for};
use crate::graph::Real;

/// A square of so many rows and its mirror image fit in the first cache.
const TILE: usize = 32;

/// Like [`Real::elementwise`], for the cells of matrices of one shape. A single number serves for all.
pub fn cellwise<const N: usize>(
    shape: (usize, usize),
    lists: [&[Real]; N],
    mut formula: impl Fn([Real; N]) -> Real,
) -> Matrix {
    <dyn Formula<N>>::over_cells(&mut formula, shape, lists)
}

impl<const N: usize> dyn Formula<N> + '_ {
    /// Its value in each cell of some matrices of one shape.
    #[inline(never)]
    pub fn over_cells(&mut self, (rows, columns): (usize, usize), lists: [&[Real]; N]) -> Matrix {
        let all =
            |test: fn(usize, &[Real]) -> bool| lists.iter().all(|x| x.len() == 1 || test(rows, x));
        let is_large = rows == columns && rows > 2 && pays_for(rows * columns, &lists);
        let is_mirrored = is_large && all(is_symmetric);
        if !(is_mirrored || is_large && all(is_lower_triangular)) {
            let cells = if rows * columns == 0 { Vec::new() } else { self.over_lists(lists) };
            return Matrix::from_vec(rows, columns, cells);
        }
        let mut on = |part: fn(usize, &[Real]) -> Vec<Real>| {
            let parts = lists.map(|x| if x.len() == 1 { x.to_vec() } else { part(rows, x) });
            self.over_lists(parts.each_ref().map(Vec::as_slice))
        };
        let below = on(below_diagonal);
        let diagonal = on(|n, x| x.iter().copied().step_by(n + 1).collect());
        if is_mirrored {
            return symmetric(&diagonal, &below);
        }
        let above = self.at(lists.map(|x| if x.len() == 1 { x[0] } else { Real::ZERO }));
        triangle(above, &diagonal, &below)
    }
}

/// The symmetric matrix with this diagonal, and these cells below it, column by column.
pub fn symmetric(diagonal: &[Real], below: &[Real]) -> Matrix {
    let mut a = triangle(Real::ZERO, diagonal, below);
    mirror(diagonal.len(), a.as_mut_slice());
    a
}

fn triangle(above: Real, diagonal: &[Real], mut below: &[Real]) -> Matrix {
    let n = diagonal.len();
    let mut cells = Vec::with_capacity(n * n);
    for (j, &x) in diagonal.iter().enumerate() {
        cells.resize(n * j + j, above);
        cells.push(x);
        cells.extend_from_slice(below.split_off(..n - 1 - j).expect("the triangle is whole"));
    }
    Matrix::from_vec(n, n, cells)
}

fn below_diagonal(n: usize, cells: &[Real]) -> Vec<Real> {
    let mut below = Vec::with_capacity(n * n.saturating_sub(1) / 2);
    (0..n).for_each(|j| below.extend_from_slice(&cells[n * j..][j + 1..n]));
    below
}

/// Visits the position of each cell below the diagonal and of its mirror image, while `visit` says so.
fn all_pairs(n: usize, mut visit: impl FnMut(usize, usize) -> bool) -> bool {
    (0..n).step_by(TILE).all(|left| {
        (left + 1..n).all(|i| (left..i.min(left + TILE)).all(|j| visit(i + n * j, j + n * i)))
    })
}

/// Copies the lower triangle of a matrix of `n` rows to the upper.
pub(super) fn mirror<T: Copy>(n: usize, cells: &mut [T]) {
    all_pairs(n, |below, above| {
        cells[above] = cells[below];
        true
    });
}

/// Whether a matrix of `n` rows has the very same numbers on both sides of its diagonal.
pub fn is_symmetric(n: usize, cells: &[Real]) -> bool {
    all_pairs(n, |below, above| cells[below] == cells[above])
}

/// Whether a matrix of `rows` rows has only known zeros above its diagonal.
pub fn is_lower_triangular(rows: usize, cells: &[Real]) -> bool {
    cells.chunks(rows.max(1)).enumerate().all(|(j, column)| all_zero(&column[..j.min(rows)]))
}

/// `formula` of each cell of `a` and the number for its column.
pub(super) fn by_column(
    a: &Matrix,
    numbers: &[Real],
    formula: impl Fn([Real; 2]) -> Real,
) -> Matrix {
    let repeated = a.map_with_location(|_, j, _| numbers[j]);
    Matrix::from_vec(
        a.nrows(),
        a.ncols(),
        Real::elementwise([a.as_slice(), repeated.as_slice()], formula),
    )
}

/// The dot product of each column of `a` with that of `b`.
pub fn column_dots(a: &Matrix, b: &Matrix) -> Vec<Real> {
    let (length, count) = a.shape();
    let at_once = |columns: &[u32]| {
        let row = |x: &Matrix, i| {
            Real::array(&Vec::from_iter(columns.iter().map(|&j| x[(i, j as usize)])))
        };
        let pairs: Vec<_> = (0..length).map(|i| row(a, i).zip(row(b, i))).collect::<Option<_>>()?;
        Some(Real::dot(pairs))
    };
    let varies = || a.iter().chain(b).any(|x| x.node().is_some());
    if count > length
        && pays_for(count, &[])
        && varies()
        && let Some(groups) = by_rows(count, at_once)
    {
        return Group::joined(count, groups);
    }
    (0..count).map(|j| Real::dot((0..length).map(|i| (a[(i, j)], b[(i, j)])))).collect()
}
