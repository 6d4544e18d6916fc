//! The inner loops of the hand-written algorithms.

#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let lanes =
        a.iter().zip(b).fold([0.0; 4], |sum, (a, b)| std::array::from_fn(|i| sum[i] + a[i] * b[i]));
    a_rest
        .iter()
        .zip(b_rest)
        .fold((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]), |sum, (a, b)| sum + a * b)
}

#[inline]
pub(crate) fn add_multiple(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}

/// Turns each pair of elements by the angle with this cosine and sine.
#[inline]
pub(super) fn rotate(x: &mut [f64], y: &mut [f64], c: f64, s: f64) {
    x.iter_mut().zip(y).for_each(|(x, y)| (*x, *y) = (c * *x - s * *y, s * *x + c * *y));
}
