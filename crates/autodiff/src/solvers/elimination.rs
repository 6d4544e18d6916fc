//! Small linear systems, one in each lane, by Gaussian elimination with partial pivoting.

use crate::kernels::lanes::{Vector, mask, replace};

/// `rows` holds the `n` rows of a square matrix, each followed by its right-hand sides. In `lanes`
/// those become the solutions, which are not finite if the matrix is singular.
#[inline(always)]
pub(super) fn solve_in_lanes<V: Vector>(rows: &mut [V], n: usize, lanes: u32) {
    let width = rows.len() / n;
    for k in 0..n {
        let (pivot, below) = rows[k * width..].split_at_mut(width);
        for row in below.chunks_exact_mut(width) {
            let larger = lanes & V::bits(pivot[k].abs().less(row[k].abs()));
            if larger != 0 {
                let larger = mask::<V>(larger);
                for (a, b) in pivot[k..].iter_mut().zip(&mut row[k..]) {
                    let old = *a;
                    replace(a, larger, *b);
                    replace(b, larger, old);
                }
            }
        }
        let reciprocal = V::splat(1.0) / pivot[k];
        for x in &mut pivot[k + 1..] {
            *x = *x * reciprocal;
        }
        for row in below.chunks_exact_mut(width) {
            subtract(row[k], &pivot[k + 1..], &mut row[k + 1..], lanes);
        }
    }
    for k in (1..n).rev() {
        let (above, solved) = rows.split_at_mut(k * width);
        for row in above.chunks_exact_mut(width) {
            subtract(row[k], &solved[n..width], &mut row[n..], lanes);
        }
    }
}

/// Takes a multiple of `x` from `row`. Most multiples are zero in a sparse system.
#[inline(always)]
fn subtract<V: Vector>(multiple: V, x: &[V], row: &mut [V], lanes: u32) {
    if lanes & !V::bits(multiple.equal(V::splat(0.0))) != 0 {
        let negated = V::splat(0.0) - multiple;
        for (y, &x) in row.iter_mut().zip(x) {
            *y = negated.mul_add(x, *y);
        }
    }
}
