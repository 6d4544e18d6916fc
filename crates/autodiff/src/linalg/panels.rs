//! Triangular algorithms that go by panels of columns, so that nalgebra's matrix product does most
//! of the work. Matrices are square and lie column by column, and nothing above a diagonal is read.

use std::ops::Range;

use nalgebra::{DMatrixView, DMatrixViewMut};

use super::slices::{add_multiple, dot};

const PANEL: usize = 16;

fn panels(n: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..n).step_by(PANEL).map(move |start| start..n.min(start + PANEL))
}

/// The transpose of `a`, in `work`.
fn transposed<'a>(a: DMatrixView<f64>, work: &'a mut Vec<f64>) -> DMatrixView<'a, f64> {
    work.resize(work.len().max(a.len()), 0.0);
    a.transpose_to(&mut DMatrixViewMut::from_slice(work, a.ncols(), a.nrows()));
    DMatrixView::from_slice(work, a.ncols(), a.nrows())
}

/// Replaces a lower triangle by its Cholesky factor, and leaves numbers of no use above the diagonal.
pub(super) fn factor(a: &mut [f64], n: usize, work: &mut Vec<f64>) {
    for Range { start, end } in panels(n) {
        if start > 0 {
            let mut a = DMatrixViewMut::from_slice(a, n, n);
            let (done, mut panel) = a.columns_range_pair_mut(..start, start..end);
            let beside = transposed(done.rows_range(start..end), work);
            panel.rows_range_mut(start..).gemm(-1.0, &done.rows_range(start..), &beside, 1.0);
        }
        for j in start..end {
            let (done, column) = a.split_at_mut(n * j);
            let column = &mut column[j..n];
            for earlier in done[n * start..].chunks_exact(n) {
                add_multiple(column, -earlier[j], &earlier[j..]);
            }
            column[0] = column[0].sqrt();
            let reciprocal = column[0].recip();
            column[1..].iter_mut().for_each(|x| *x *= reciprocal);
        }
    }
}

/// Runs [`factor`] backwards: replaces the adjoint of the factor `l`, which is zero above its
/// diagonal, by the adjoint of the lower triangle that it came from.
pub(super) fn unfactor(l: &[f64], adjoint: &mut [f64], n: usize, work: &mut Vec<f64>) {
    for Range { start, end } in panels(n).rev() {
        for j in (start..end).rev() {
            let (done, column) = adjoint.split_at_mut(n * j);
            let (column, factor) = (&mut column[j..n], &l[n * j..][j..n]);
            let reciprocal = factor[0].recip();
            column[1..].iter_mut().for_each(|x| *x *= reciprocal);
            column[0] = 0.5 * reciprocal * (column[0] - dot(&column[1..], &factor[1..]));
            for (earlier, factor) in done.chunks_exact_mut(n).zip(l.chunks_exact(n)).skip(start) {
                add_multiple(&mut earlier[j..], -factor[j], column);
                earlier[j] -= dot(column, &factor[j..]);
            }
        }
        if start > 0 {
            let (l, mut adjoint) =
                (DMatrixView::from_slice(l, n, n), DMatrixViewMut::from_slice(adjoint, n, n));
            let (mut done, panel) = adjoint.columns_range_pair_mut(..start, start..end);
            let panel = panel.rows_range(start..);
            done.rows_range_mut(start..).gemm(
                -1.0,
                &panel,
                &l.view_range(start..end, ..start),
                1.0,
            );
            done.rows_range_mut(start..end).gemm(
                -1.0,
                &transposed(panel, work),
                &l.view_range(start.., ..start),
                1.0,
            );
        }
    }
}

/// Replaces the columns of `b` by the solutions of `L * x = b`, or of `L' * x = b`.
pub(super) fn substitute(l: &[f64], n: usize, transpose: bool, b: &mut [f64], work: &mut Vec<f64>) {
    let columns = b.len() / n;
    let within = |b: &mut [f64], Range { start, end }: Range<usize>| {
        for step in 0..end - start {
            let k = if transpose { end - 1 - step } else { start + step };
            let (reciprocal, below) = (l[k + n * k].recip(), &l[n * k..][k + 1..end]);
            for x in b.chunks_exact_mut(n) {
                let (x, later) = x[..end].split_at_mut(k + 1);
                if transpose {
                    x[k] = (x[k] - dot(below, later)) * reciprocal;
                } else {
                    x[k] *= reciprocal;
                    add_multiple(later, -x[k], below);
                }
            }
        }
    };
    // A product with only a few columns does not repay its packing.
    if columns < PANEL / 2 {
        return within(b, 0..n);
    }
    let l = DMatrixView::from_slice(l, n, n);
    for Range { start, end } in
        panels(n).filter(|_| !transpose).chain(panels(n).rev().filter(|_| transpose))
    {
        within(b, start..end);
        let mut b = DMatrixViewMut::from_slice(b, n, columns);
        if transpose && start > 0 {
            let (mut rest, solved) = b.rows_range_pair_mut(..start, start..end);
            rest.gemm(-1.0, &transposed(l.view_range(start..end, ..start), work), &solved, 1.0);
        } else if !transpose && end < n {
            let (solved, mut rest) = b.rows_range_pair_mut(start..end, end..);
            rest.gemm(-1.0, &l.view_range(end.., start..end), &solved, 1.0);
        }
    }
}
