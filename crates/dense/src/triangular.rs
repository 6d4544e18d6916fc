//! Solves with a lower triangular matrix or its transpose.

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, Par};

use crate::packed::{column, unpack};
use crate::scratch::matrices;
use crate::slices::{add_multiple, dot, vectorised};

/// Up to this many columns are solved one by one, straight from the packed triangle.
const FEW_COLUMNS: usize = 3;

/// Replaces the columns of `b` by the solutions of `L * x = b`, or of `L' * x = b`, where the packed
/// `l` has `n` rows.
pub fn solve_lower(n: usize, l: &[f64], transposed: bool, b: &mut [f64], work: &mut Vec<f64>) {
    let Some(columns) = b.len().checked_div(n) else { return };
    if columns <= FEW_COLUMNS {
        return b.chunks_exact_mut(n).for_each(|x| substitute(l, transposed, x));
    }
    // faer's substitution takes a row at a time, so it is fastest where rows are contiguous.
    let [mut square, x] = matrices(work, [(n, n), (columns, n)]);
    let (mut x, mut b) = (x.transpose_mut(), MatMut::from_column_major_slice_mut(b, n, columns));
    unpack(l, square.rb_mut());
    x.copy_from(b.rb());
    if transposed {
        solve_upper_triangular_in_place(square.rb().transpose(), x.rb_mut(), Par::Seq);
    } else {
        solve_lower_triangular_in_place(square.rb(), x.rb_mut(), Par::Seq);
    }
    b.copy_from(x.rb());
}

fn substitute(l: &[f64], transposed: bool, x: &mut [f64]) {
    let n = x.len();
    vectorised(
        #[inline(always)]
        || {
            for step in 0..n {
                let j = if transposed { n - 1 - step } else { step };
                let (l, (x, later)) = (&l[column(n, j)], x.split_at_mut(j + 1));
                let reciprocal = l[0].recip();
                if transposed {
                    x[j] = (x[j] - dot(&l[1..], later)) * reciprocal;
                } else {
                    x[j] *= reciprocal;
                    add_multiple(later, -x[j], &l[1..]);
                }
            }
        },
    );
}
