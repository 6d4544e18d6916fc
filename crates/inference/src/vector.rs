//! Loops over slices, written so that they vectorise.

const LANES: usize = 8;

/// Compiles a function for each vector width, and picks one at run time. Sums are taken in a fixed
/// number of lanes, so every width gives the same bits.
macro_rules! vectorised {
    ($function:item) => {
        #[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
        $function
    };
}
pub(crate) use vectorised;

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut total = 0.0;
    if !a_chunks.is_empty() {
        let mut lanes = [0.0; LANES];
        for (a, b) in a_chunks.iter().zip(b_chunks) {
            for lane in 0..LANES {
                lanes[lane] += a[lane] * b[lane];
            }
        }
        total = lanes.iter().sum();
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        total += a * b;
    }
    total
}

/// The products of `x` with four vectors that lie end to end. Their sums do not wait for each other.
#[inline(always)]
pub(crate) fn four_dots(four: &[f64], x: &[f64]) -> [f64; 4] {
    let row = |k: usize| four[k * x.len()..][..x.len()].as_chunks::<LANES>();
    let (a, b, c, d) = (row(0), row(1), row(2), row(3));
    let (chunks, rest) = x.as_chunks::<LANES>();
    let mut lanes = [[0.0; LANES]; 4];
    for ((((x, a), b), c), d) in chunks.iter().zip(a.0).zip(b.0).zip(c.0).zip(d.0) {
        for (lanes, row) in lanes.iter_mut().zip([a, b, c, d]) {
            *lanes = std::array::from_fn(|lane| lanes[lane] + row[lane] * x[lane]);
        }
    }
    // Without this, the compiler puts the four sums in one vector and transposes all their terms.
    let lanes = std::hint::black_box(lanes);
    let mut sums = [0.0; 4];
    for ((sum, lanes), tail) in sums.iter_mut().zip(lanes).zip([a.1, b.1, c.1, d.1]) {
        *sum = lanes.iter().sum::<f64>() + dot(tail, rest);
    }
    sums
}

/// Adds to `y` four vectors that lie end to end, each times its weight.
#[inline(always)]
pub(crate) fn add_four(y: &mut [f64], weights: [f64; 4], four: &[f64]) {
    let [a, b, c, d] = std::array::from_fn(|k| &four[k * y.len()..][..y.len()]);
    for ((((y, a), b), c), d) in y.iter_mut().zip(a).zip(b).zip(c).zip(d) {
        *y += (weights[0] * a + weights[1] * b) + (weights[2] * c + weights[3] * d);
    }
}

/// `y += a x`.
#[inline(always)]
pub(crate) fn add_scaled(y: &mut [f64], a: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += a * x;
    }
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The sample variance.
pub(crate) fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / (values.len() as f64 - 1.0)
}
