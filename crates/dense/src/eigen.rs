//! The symmetric QR algorithm: Golub and Van Loan, Matrix Computations, section 8.3.
//!
//! faer has one too. This one's reflections and rotations have the signs of Stan's, so its
//! eigenvectors do as well.

use crate::packed::column;
use crate::slices::{add_multiple, dot, rotate, vectorised};

/// Writes the ascending eigenvalues and the eigenvectors of the symmetric matrix with this packed
/// lower triangle.
pub fn symmetric_eigen(
    lower: &[f64],
    values: &mut [f64],
    vectors: &mut [f64],
    work: &mut Vec<f64>,
) {
    let succeeded = values.is_empty()
        || vectorised(
            #[inline(always)]
            || diagonalise(lower, values, vectors, work),
        );
    if !succeeded {
        values.fill(f64::NAN);
        vectors.fill(f64::NAN);
    }
}

#[inline(always)]
fn diagonalise(
    lower: &[f64],
    values: &mut [f64],
    vectors: &mut [f64],
    work: &mut Vec<f64>,
) -> bool {
    let n = values.len();
    if !lower.iter().all(|x| x.is_finite()) {
        return false;
    }
    let scale = lower
        .iter()
        .fold(f64::MIN_POSITIVE, |largest, x| if x.abs() > largest { x.abs() } else { largest });
    work.resize(n * (n + 2), 0.0);
    let (a, rest) = work.split_at_mut(n * n);
    let (off_diagonal, weights) = rest.split_at_mut(n);
    for j in 0..n {
        for i in j..n {
            a[i + n * j] = lower[column(n, j).start + i - j] / scale;
            a[j + n * i] = a[i + n * j];
        }
    }
    reduce(a, values, off_diagonal, weights);
    accumulate(a, weights, vectors);
    if !iterate(values, off_diagonal, vectors) {
        return false;
    }
    for i in 0..n {
        let least = (i..n).fold(i, |least, k| if values[k] < values[least] { k } else { least });
        values.swap(i, least);
        values[i] *= scale;
        if least != i {
            let (front, back) = vectors.split_at_mut(n * least);
            front[n * i..][..n].swap_with_slice(&mut back[..n]);
        }
    }
    true
}

/// Makes `a` tridiagonal by reflections `I - weight * v * v'`, and leaves each `v` below the diagonal.
#[inline(always)]
fn reduce(a: &mut [f64], diagonal: &mut [f64], off_diagonal: &mut [f64], weights: &mut [f64]) {
    let n = diagonal.len();
    for k in 0..n {
        let (column, later) = a[n * k..].split_at_mut(n);
        diagonal[k] = column[k];
        let v = &mut column[k + 1..];
        let Some((&mut first, tail)) = v.split_first_mut() else { break };
        let tail_squared = dot(tail, tail);
        if tail_squared <= f64::MIN_POSITIVE {
            (off_diagonal[k], weights[k]) = (first, 0.0);
            continue;
        }
        let image = (first * first + tail_squared).sqrt() * if first >= 0.0 { -1.0 } else { 1.0 };
        let (weight, shrink) = ((image - first) / image, (first - image).recip());
        tail.iter_mut().for_each(|x| *x *= shrink);
        (v[0], off_diagonal[k], weights[k]) = (1.0, image, weight);

        let p = &mut diagonal[k + 1..];
        for (p, column) in p.iter_mut().zip(later.chunks_exact(n)) {
            *p = weight * dot(&column[k + 1..], v);
        }
        add_multiple(p, -0.5 * weight * dot(p, v), v);
        for (j, column) in later.chunks_exact_mut(n).enumerate() {
            let (p_j, v_j) = (p[j], v[j]);
            column[k + 1..]
                .iter_mut()
                .zip(v.iter().zip(&*p))
                .for_each(|(x, (v, p))| *x -= v * p_j + p * v_j);
        }
    }
}

/// Writes the product of the reflections.
#[inline(always)]
fn accumulate(a: &[f64], weights: &[f64], q: &mut [f64]) {
    let n = weights.len();
    q.fill(0.0);
    q.iter_mut().step_by(n + 1).for_each(|x| *x = 1.0);
    for k in (0..n - 1).rev() {
        let v = &a[n * k..][k + 1..n];
        for column in q.chunks_exact_mut(n).skip(k + 1) {
            let column = &mut column[k + 1..];
            add_multiple(column, -weights[k] * dot(column, v), v);
        }
    }
}

/// Drives the off-diagonal `e` to zero, and returns whether that took the usual few steps.
#[inline(always)]
fn iterate(d: &mut [f64], e: &mut [f64], q: &mut [f64]) -> bool {
    let (n, mut start, mut end) = (d.len(), 0, d.len() - 1);
    for _ in 0..30 * d.len() {
        for i in start..end {
            if (e[i] / f64::EPSILON).powi(2) <= d[i].abs() + d[i + 1].abs() || e[i].abs() < 1e-140 {
                e[i] = 0.0;
            }
        }
        let Some(last) = e[..end].iter().rposition(|&x| x != 0.0) else { return true };
        end = last + 1;
        start = e[..end].iter().rposition(|&x| x == 0.0).map_or(0, |zero| zero + 1);
        chase_bulge(&mut d[start..=end], &mut e[start..end], &mut q[n * start..], n);
    }
    false
}

/// One implicit QR step with Wilkinson's shift, on the block whose columns of `n` rows begin `q`.
#[inline(always)]
fn chase_bulge(d: &mut [f64], e: &mut [f64], q: &mut [f64], n: usize) {
    let last = e.len();
    let (half_gap, corner) = (0.5 * (d[last - 1] - d[last]), e[last - 1].powi(2));
    let shift =
        d[last] - corner / (half_gap + (half_gap * half_gap + corner).sqrt().copysign(half_gap));
    let (mut x, mut bulge) = (d[0] - shift, e[0]);
    for k in 0..last {
        let squared = x * x + bulge * bulge;
        if bulge == 0.0 || squared < f64::MIN_POSITIVE {
            break;
        }
        // The root and the reciprocal do not wait for each other.
        let (length, reciprocal) = (squared.sqrt(), squared.recip());
        let (c, s) = (x * reciprocal * length, -bulge * reciprocal * length);
        if k > 0 {
            e[k - 1] = length;
        }
        let (upper, lower) = (s * d[k] + c * e[k], s * e[k] + c * d[k + 1]);
        d[k] = c * (c * d[k] - s * e[k]) - s * (c * e[k] - s * d[k + 1]);
        (d[k + 1], e[k]) = (s * upper + c * lower, c * upper - s * lower);
        x = e[k];
        if k + 1 < last {
            (bulge, e[k + 1]) = (-s * e[k + 1], c * e[k + 1]);
        }
        let (left, right) = q[n * k..][..2 * n].split_at_mut(n);
        rotate(left, right, c, s);
    }
}
