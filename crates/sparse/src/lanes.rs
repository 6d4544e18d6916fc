//! Arithmetic on short vectors, whose fixed order gives the same bits at every vector width.

/// The numbers in one block of a dense row.
pub(crate) const LANES: usize = 8;

/// `y += a x`.
#[inline(always)]
pub(crate) fn add_scaled<const L: usize>(y: &mut [f64; L], a: f64, x: [f64; L]) {
    if L > 1 {
        // Without this, the compiler vectorises the caller's loop across its blocks, with slow gathers.
        std::hint::black_box(());
    }
    let mut sum = *y;
    for lane in 0..L {
        sum[lane] += a * x[lane];
    }
    *y = sum;
}

/// `y += a x`, lane by lane.
#[inline(always)]
pub(crate) fn add_product<const L: usize>(y: &mut [f64; L], a: [f64; L], x: [f64; L]) {
    let mut sum = *y;
    for lane in 0..L {
        sum[lane] += a[lane] * x[lane];
    }
    *y = sum;
}

/// Block `q` of the sum of some rows of `blocks` each, under as many weights.
#[inline(always)]
pub(crate) fn combination<const L: usize>(
    weights: &[[f64; L]],
    rows: &[[f64; L]],
    blocks: usize,
    q: usize,
) -> [f64; L] {
    let mut sums = [[0.0; L]; 2];
    for (weights, rows) in weights.iter().zip(rows.chunks_exact(L * blocks)) {
        for lane in 0..L {
            add_scaled(&mut sums[lane % 2], weights[lane], rows[lane * blocks + q]);
        }
    }
    let [mut sum, other] = sums;
    add_scaled(&mut sum, 1.0, other);
    sum
}

#[inline(always)]
pub(crate) fn scaled<const L: usize>(a: f64, mut x: [f64; L]) -> [f64; L] {
    for x in &mut x {
        *x *= a;
    }
    x
}

/// The product of two rows of blocks. `L` is a power of two.
#[inline(always)]
pub(crate) fn block_dot<const L: usize>(a: &[[f64; L]], b: &[[f64; L]]) -> f64 {
    let mut lanes = [-0.0; L];
    for (a, b) in a.iter().zip(b) {
        add_product(&mut lanes, *a, *b);
    }
    let mut half = L / 2;
    while half > 0 {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
        half /= 2;
    }
    lanes[0]
}

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (a, b)| sum + a * b);
    if a.is_empty() { rest } else { block_dot(a, b) + rest }
}
