//! The singular value decomposition by one-sided Jacobi rotations: Demmel and Veselic, "Jacobi's
//! method is more accurate than QR", 1992.
//!
//! nalgebra 0.35 has an SVD, but for some matrices of low rank its factors do not multiply back.

use nalgebra::{DMatrix, DVector};

use super::slices::{dot, rotate};

/// Convergence is quadratic, and takes about ten.
const MOST_SWEEPS: usize = 100;
/// Beside a largest element of one, a column with a smaller squared length counts as zero.
const NEGLIGIBLE: f64 = 1e-140;

/// `[d, u, v]` with `a = u * diag(d) * v'` and the column `d` descending, if `a` is finite.
pub(super) fn decompose(mut a: DMatrix<f64>) -> Option<[DMatrix<f64>; 3]> {
    let (rows, columns) = a.shape();
    if rows < columns {
        return decompose(a.transpose()).map(|[d, v, u]| [d, u, v]);
    }
    a.iter().all(|x| x.is_finite()).then_some(())?;
    let scale = a.amax().max(f64::MIN_POSITIVE);
    a /= scale;
    let mut v = DMatrix::identity(columns, columns);
    (0..MOST_SWEEPS).find(|_| !sweep(&mut a, &mut v))?;

    let lengths: Vec<f64> = a.column_iter().map(|column| column.norm()).collect();
    let mut order: Vec<usize> = (0..columns).collect();
    order.sort_by(|&i, &j| lengths[j].total_cmp(&lengths[i]));
    let (mut d, mut u) = (DMatrix::zeros(columns, 1), DMatrix::zeros(rows, columns));
    for (k, &j) in order.iter().enumerate() {
        if lengths[j].powi(2) > NEGLIGIBLE {
            d[k] = scale * lengths[j];
            u.set_column(k, &(a.column(j) / lengths[j]));
        } else {
            u.set_column(k, &complement(&u));
        }
    }
    Some([d, u, v.select_columns(&order)])
}

/// Makes each pair of columns of `a` orthogonal in turn, and tells whether any was not.
fn sweep(a: &mut DMatrix<f64>, v: &mut DMatrix<f64>) -> bool {
    let tolerance = 4.0 * f64::EPSILON * (a.nrows() as f64).sqrt();
    let mut rotated = false;
    for (i, j) in (0..v.ncols()).flat_map(|j| (0..j).map(move |i| (i, j))) {
        let (x, y) = two_columns(a, i, j);
        let (xx, yy, xy) = (dot(x, x), dot(y, y), dot(x, y));
        if xx.min(yy) > NEGLIGIBLE && xy.abs() > tolerance * (xx * yy).sqrt() {
            let cotangent = (yy - xx) / (2.0 * xy);
            let tangent = (cotangent + cotangent.hypot(1.0).copysign(cotangent)).recip();
            let cosine = tangent.hypot(1.0).recip();
            rotate(x, y, cosine, cosine * tangent);
            let (x, y) = two_columns(v, i, j);
            rotate(x, y, cosine, cosine * tangent);
            rotated = true;
        }
    }
    rotated
}

fn two_columns(a: &mut DMatrix<f64>, first: usize, second: usize) -> (&mut [f64], &mut [f64]) {
    let rows = a.nrows();
    let (front, back) = a.as_mut_slice().split_at_mut(rows * second);
    (&mut front[rows * first..][..rows], &mut back[..rows])
}

/// A unit vector at right angles to the columns of `u`, from the axis that is furthest from them.
fn complement(u: &DMatrix<f64>) -> DVector<f64> {
    let axis = u.map(|x| x * x).column_sum().imin();
    let start = DVector::from_fn(u.nrows(), |i, _| f64::from(i == axis));
    (0..2).fold(start, |x, _| (&x - u * u.tr_mul(&x)).normalize())
}
