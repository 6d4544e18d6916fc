//! The thin singular value decomposition.

use faer::linalg::svd::{self, ComputeSvdVectors::Thin};
use faer::linalg::{temp_mat_scratch, temp_mat_zeroed};
use faer::mat::AsMatMut;
use faer::reborrow::Reborrow;
use faer::{ColMut, MatMut, Par};

use crate::scratch::stack;

/// Writes the descending `d`, and `u` and `v`, with `a = u * diag(d) * v'`. The element of largest
/// magnitude in each column of `v` is positive.
pub fn svd(
    (rows, columns): (usize, usize),
    a: &[f64],
    [d, u, v]: [&mut [f64]; 3],
    work: &mut Vec<f64>,
) {
    let rank = rows.min(columns);
    if rank == 0 {
        return;
    }
    let needed = svd::svd_scratch::<f64>(rows, columns, Thin, Thin, Par::Seq, Default::default());
    let stack = stack(work, temp_mat_scratch::<f64>(rows, columns).and(needed));
    // Squares of the scaled elements neither overflow nor all vanish.
    let scale = a.iter().fold(f64::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
    let (mut scaled, stack) = temp_mat_zeroed::<f64, _, _>(rows, columns, stack);
    let mut scaled = scaled.as_mat_mut();
    a.iter().enumerate().for_each(|(at, x)| scaled[(at % rows, at / rows)] = x / scale);
    let succeeded = a.iter().all(|x| x.is_finite())
        && svd::svd(
            scaled.rb(),
            ColMut::from_slice_mut(d).as_diagonal_mut(),
            Some(MatMut::from_column_major_slice_mut(u, rows, rank)),
            Some(MatMut::from_column_major_slice_mut(v, columns, rank)),
            Par::Seq,
            stack,
            Default::default(),
        )
        .is_ok();
    if !succeeded {
        return [d, u, v].into_iter().for_each(|part| part.fill(f64::NAN));
    }
    d.iter_mut().for_each(|x| *x *= scale);
    for (u, v) in u.chunks_exact_mut(rows).zip(v.chunks_exact_mut(columns)) {
        if v.iter().fold(0f64, |largest, &x| if x.abs() > largest.abs() { x } else { largest })
            < 0.0
        {
            u.iter_mut().chain(v).for_each(|x| *x = -*x);
        }
    }
}
