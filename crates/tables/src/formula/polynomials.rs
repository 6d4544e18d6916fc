//! Orthogonal polynomials, as R's `poly` and `contr.poly` give them, by the three-term recurrence
//! `p[k+1] = (x - a[k]) p[k] - (n[k] / n[k-1]) p[k-1]`, where `n[k]` is the sum of squares of `p[k]`.

/// Walks up the recurrence. `coefficients(k, p[k])` gives `a[k]` and `n[k]`.
fn recur(
    x: &[f64],
    degree: usize,
    mut coefficients: impl FnMut(usize, &[f64]) -> [f64; 2],
) -> Vec<Vec<f64>> {
    let (mut before, mut current, mut last_norm) = (vec![0.0; x.len()], vec![1.0; x.len()], 1.0);
    let mut columns = Vec::new();
    for k in 0..=degree {
        let [a, norm] = coefficients(k, &current);
        columns.extend((k > 0).then(|| current.iter().map(|p| p / norm.sqrt()).collect()));
        for ((before, current), x) in before.iter_mut().zip(&mut current).zip(x) {
            (*before, *current) = (*current, (x - a) * *current - norm / last_norm * *before);
        }
        last_norm = norm;
    }
    columns
}

/// The pairs `a[k]`, `n[k]`, end to end, of the polynomials that are orthogonal over `x`.
pub(super) fn fit(x: &[f64], degree: usize) -> Vec<f64> {
    let mut found = Vec::new();
    recur(x, degree, |_, p| {
        let norm: f64 = p.iter().map(|p| p * p).sum();
        let moment: f64 = p.iter().zip(x).map(|(p, own)| p * p * (own - x[0])).sum();
        let pair = [x[0] + moment / norm, norm];
        found.extend(pair);
        pair
    });
    found
}

/// The polynomials from degree one up, at any points.
pub(super) fn evaluate(x: &[f64], fitted: &[f64]) -> Vec<Vec<f64>> {
    let Some(degree) = (fitted.len() / 2).checked_sub(1) else { return Vec::new() };
    recur(x, degree, |k, _| [fitted[2 * k], fitted[2 * k + 1]])
}
