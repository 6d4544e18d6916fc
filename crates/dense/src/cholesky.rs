//! The Cholesky factor, and its reverse rule.

use std::mem::MaybeUninit;

use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place};
use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::{matmul, triangular};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use crate::packed::{column, column_of, column_of_mut, diagonal_positions, pack, unpack};
use crate::scratch::matrices;
use crate::slices::{add_multiple, dot, vectorised};

/// Both algorithms go by panels of this many columns.
const PANEL: usize = 64;
/// The reverse rule takes this many columns one by one.
const STRIP: usize = 8;

/// Writes the packed `L` with `L * L' = a`, from the packed lower triangle of `a`. If the leading
/// `k` by `k` block is the first that is not positive definite, the diagonal is positive before
/// column `k`, and all else is NaN.
pub fn cholesky(n: usize, a: &[f64], l: &mut [f64], work: &mut Vec<f64>) {
    let [mut square] = matrices(work, [(n, n)]);
    unpack(a, square.rb_mut());
    for start in (0..n).step_by(PANEL) {
        let mut rest = square.rb_mut().get_mut(start.., start..);
        let width = PANEL.min(n - start);
        if let Err(LltError::NonPositivePivot { index }) = eliminate(rest.rb_mut(), width) {
            l.fill(f64::NAN);
            return (0..start + index).for_each(|k| l[column(n, k).start] = square[(k, k)]);
        }
        pack(rest.rb().get(.., ..width), &mut l[column(n, start).start..]);
    }
}

/// Factors the first `width` columns of `a`, and takes their share from the others.
fn eliminate(a: MatMut<f64>, width: usize) -> Result<(), LltError> {
    let (mut corner, _, mut below, rest) = a.split_at_mut(width, width);
    let mut pivots = [MaybeUninit::<f64>::uninit(); 2 * PANEL];
    let stack = MemStack::new_any(&mut pivots);
    cholesky_in_place(corner.rb_mut(), Default::default(), Par::Seq, stack, Default::default())?;
    if below.nrows() > 0 {
        solve_lower_triangular_in_place(corner.rb(), below.rb_mut().transpose_mut(), Par::Seq);
        let (a, b) = (below.rb(), below.rb().transpose());
        triangular::matmul(
            rest,
            TriangularLower,
            Accum::Add,
            a,
            Rectangular,
            b,
            Rectangular,
            -1.0,
            Par::Seq,
        );
    }
    Ok(())
}

/// Writes the adjoint of the lower triangle that was factored, given the factor and its adjoint.
/// All three are packed.
///
/// With its diagonal doubled, that is the lower half of the symmetric `S` for which the lower
/// triangle of `S * L` is `l_bar`. So `S` follows by substitution, from the last column to the
/// first, in twice the work of the factor (compare Murray, arXiv:1602.07527).
pub fn cholesky_adjoint(
    n: usize,
    l: &[f64],
    l_bar: &[f64],
    a_bar: &mut [f64],
    work: &mut Vec<f64>,
) {
    let [mut s, mut room] = matrices(work, [(n, n), (n, PANEL.min(n))]);
    for start in (0..n).step_by(PANEL).rev() {
        let (from, rows, width) = (column(n, start).start, n - start, PANEL.min(n - start));
        let mut panel = room.rb_mut().get_mut(..rows, ..width);
        let mut s = s.rb_mut().get_mut(start.., start..);
        unpack(&l[from..], panel.rb_mut());
        unpack(&l_bar[from..], s.rb_mut().get_mut(.., ..width));
        substitute(panel.rb(), s.rb_mut());
        pack(s.rb().get(.., ..width), &mut a_bar[from..]);
    }
    diagonal_positions(n).for_each(|at| a_bar[at] *= 0.5);
}

/// Solves for the first columns and rows of `s`, given those columns of `L` and the rest of `s`.
fn substitute(l: MatRef<f64>, s: MatMut<f64>) {
    let width = l.ncols();
    let (mut corner, mut beside, mut below, rest) = s.split_at_mut(width, width);
    let (l_corner, l_below) = l.split_at_row(width);
    if rest.nrows() > 0 {
        matmul(below.rb_mut(), Accum::Add, rest.rb(), l_below, -1.0, Par::Seq);
        solve_upper_triangular_in_place(
            l_corner.transpose(),
            below.rb_mut().transpose_mut(),
            Par::Seq,
        );
        beside.copy_from(below.rb().transpose());
        matmul(corner.rb_mut(), Accum::Add, beside.rb(), l_below, -1.0, Par::Seq);
    }
    if width <= STRIP {
        return substitute_columns(l_corner, corner);
    }
    for start in (0..width).step_by(STRIP).rev() {
        let end = width.min(start + STRIP);
        substitute(l_corner.get(start.., start..end), corner.rb_mut().get_mut(start.., start..));
    }
}

fn substitute_columns(l: MatRef<f64>, mut s: MatMut<f64>) {
    let n = l.nrows();
    vectorised(
        #[inline(always)]
        || {
            for j in (0..n).rev() {
                let (left, mut later) = s.rb_mut().split_at_col_mut(j + 1);
                let (l, (x, below)) = (column_of(l, j), column_of_mut(left, j).split_at_mut(j + 1));
                let (reciprocal, l) = (l[j].recip(), &l[j + 1..]);
                for (k, &weight) in l.iter().enumerate() {
                    add_multiple(below, -weight, &column_of(later.rb(), k)[j + 1..]);
                }
                for (k, x) in below.iter_mut().enumerate() {
                    *x *= reciprocal;
                    later[(j, k)] = *x;
                }
                x[j] = (x[j] - dot(below, l)) * reciprocal;
            }
        },
    );
}
