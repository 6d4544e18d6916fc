//! Solves, inverses and determinants of general square matrices, by LU with partial pivoting.

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::lu::partial_pivoting::{factor, inverse as invert, solve as substitute};
use faer::linalg::{temp_mat_scratch, temp_mat_zeroed};
use faer::mat::AsMatMut;
use faer::perm::PermRef;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef, Par};

use crate::scratch::stack;
use crate::slices::add_multiple;

/// Up to this many rows, plain elimination is faster than faer.
const FEW_ROWS: usize = 16;

/// Replaces the columns of `b` by the solutions of `a * x = b`, where `a` has `n` rows.
pub fn solve(n: usize, a: &[f64], b: &mut [f64], work: &mut Vec<f64>) {
    let Some(columns) = b.len().checked_div(n) else { return };
    if n <= FEW_ROWS {
        return solve_small(n, a, b, work);
    }
    let b = MatMut::from_column_major_slice_mut(b, n, columns);
    let needed = substitute::solve_in_place_scratch::<usize, f64>(n, columns, Par::Seq);
    factored(n, a, needed, work, |lu, stack| {
        if lu.is_singular() {
            return { b }.fill(f64::NAN);
        }
        substitute::solve_in_place(lu.factors, lu.factors, lu.rows, b, Par::Seq, stack);
    });
}

/// Writes the inverse of `a`, which has `n` rows.
pub fn inverse(n: usize, a: &[f64], result: &mut [f64], work: &mut Vec<f64>) {
    if n <= FEW_ROWS {
        result.fill(0.0);
        result.iter_mut().step_by(n + 1).for_each(|x| *x = 1.0);
        return solve(n, a, result, work);
    }
    let result = MatMut::from_column_major_slice_mut(result, n, n);
    factored(n, a, invert::inverse_scratch::<usize, f64>(n, Par::Seq), work, |lu, stack| {
        if lu.is_singular() {
            return { result }.fill(f64::NAN);
        }
        invert::inverse(result, lu.factors, lu.factors, lu.rows, Par::Seq, stack);
    });
}

/// The determinant of `a`, which has `n` rows, and the logarithm of its absolute value.
pub fn determinant(n: usize, a: &[f64], work: &mut Vec<f64>) -> [f64; 2] {
    let (mut product, mut sum) = (1.0, 0.0);
    let sign = each_pivot(n, a, work, &mut |pivot| {
        product *= pivot;
        sum += pivot.abs().ln();
    });
    [sign * product, sum]
}

/// Visits the pivots, and returns the sign of the permutation.
fn each_pivot(n: usize, a: &[f64], work: &mut Vec<f64>, visit: &mut dyn FnMut(f64)) -> f64 {
    if n <= FEW_ROWS {
        let sign = eliminate(n, a, &mut [], work);
        work.iter().step_by(n + 1).for_each(|&pivot| visit(pivot));
        return sign;
    }
    factored(n, a, StackReq::EMPTY, work, |lu, _| {
        // faer divides by a zero pivot, so those after it are NaN.
        for pivot in lu.pivots() {
            visit(pivot);
            if pivot == 0.0 {
                break;
            }
        }
        lu.sign
    })
}

struct Lu<'a> {
    factors: MatRef<'a, f64>,
    rows: PermRef<'a, usize>,
    sign: f64,
}

impl Lu<'_> {
    fn pivots(&self) -> impl Iterator<Item = f64> {
        (0..self.factors.nrows()).map(|k| self.factors[(k, k)])
    }

    fn is_singular(&self) -> bool {
        self.pivots().any(|pivot| pivot == 0.0)
    }
}

/// Factors `a` for `then`, which gets the stack that it `needs`.
fn factored<T>(
    n: usize,
    a: &[f64],
    needs: StackReq,
    work: &mut Vec<f64>,
    then: impl FnOnce(Lu, &mut MemStack) -> T,
) -> T {
    let to_factor = factor::lu_in_place_scratch::<usize, f64>(n, n, Par::Seq, Default::default());
    let kept = temp_mat_scratch::<f64>(n, n).and(StackReq::new::<usize>(2 * n));
    let (mut factors, stack) =
        temp_mat_zeroed::<f64, _, _>(n, n, stack(work, kept.and(to_factor.or(needs))));
    let (mut order, stack) = stack.make_with(2 * n, |_| 0usize);
    let (mut factors, (forward, backward)) = (factors.as_mat_mut(), order.split_at_mut(n));
    factors.copy_from(MatRef::from_column_major_slice(a, n, n));
    let (info, rows) = factor::lu_in_place(
        factors.rb_mut(),
        forward,
        backward,
        Par::Seq,
        stack,
        Default::default(),
    );
    let sign = if info.transposition_count.is_multiple_of(2) { 1.0 } else { -1.0 };
    then(Lu { factors: factors.rb(), rows, sign }, stack)
}

/// Gaussian elimination, which leaves the upper triangular factor of `a` in `upper` and does the
/// same to the rows of `b`. It returns the sign of the permutation.
fn eliminate(n: usize, a: &[f64], b: &mut [f64], upper: &mut Vec<f64>) -> f64 {
    a[..n * n].clone_into(upper);
    let mut sign = 1.0;
    for k in 0..n {
        let (column, later) = upper[n * k..].split_at_mut(n);
        let pivot =
            (k..n).fold(k, |best, i| if column[i].abs() > column[best].abs() { i } else { best });
        if column[pivot] == 0.0 {
            continue;
        }
        column.swap(k, pivot);
        sign = if pivot == k { sign } else { -sign };
        let reciprocal = column[k].recip();
        column[k + 1..].iter_mut().for_each(|x| *x *= reciprocal);
        for other in later.chunks_exact_mut(n).chain(b.chunks_exact_mut(n)) {
            other.swap(k, pivot);
            let factor = -other[k];
            add_multiple(&mut other[k + 1..], factor, &column[k + 1..]);
        }
    }
    sign
}

fn solve_small(n: usize, a: &[f64], b: &mut [f64], upper: &mut Vec<f64>) {
    eliminate(n, a, b, upper);
    if upper.iter().step_by(n + 1).any(|&pivot| pivot == 0.0) {
        return b.fill(f64::NAN);
    }
    for x in b.chunks_exact_mut(n) {
        for (k, column) in upper.chunks_exact(n).enumerate().rev() {
            x[k] /= column[k];
            let factor = -x[k];
            add_multiple(&mut x[..k], factor, column);
        }
    }
}
