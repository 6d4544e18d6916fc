//! Each routine against plain loops over what defines it, at sizes around each threshold.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::packed::column;

const SIZES: [usize; 10] = [0, 1, 2, 8, 9, 16, 17, 32, 33, 75];
const LAYOUTS: [Layout; 4] =
    [Layout::FULL, Layout::FULL.transpose(), Layout::LOWER, Layout::LOWER.transpose()];

fn random(length: usize, seed: u64) -> Vec<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..length).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// A packed triangle with a dominant diagonal.
fn dominant(n: usize) -> Vec<f64> {
    let mut a = random(packed_length(n), 1);
    diagonal_positions(n).for_each(|at| a[at] += 1.0 + n as f64);
    a
}

/// Scratch that an earlier call has left full of NaN.
fn dirty() -> Vec<f64> {
    vec![f64::NAN; 30_000]
}

fn cell(x: &[f64], layout: Layout, (rows, columns): (usize, usize), i: usize, j: usize) -> f64 {
    match layout {
        Layout::FULL => x[i + rows * j],
        Layout::LOWER if i < j => 0.0,
        Layout::LOWER => x[column(rows, j).start + i - j],
        _ => cell(x, layout.transpose(), (columns, rows), j, i),
    }
}

fn plain(product: Product, a: &[f64], b: &[f64]) -> Vec<f64> {
    let Product { rows, inner, columns, left, right, lower, negated } = product;
    let term =
        |i, k, j| cell(a, left, (rows, inner), i, k) * cell(b, right, (inner, columns), k, j);
    (0..columns)
        .flat_map(|j| (if lower { j } else { 0 }..rows).map(move |i| (i, j)))
        .map(|(i, j)| (0..inner).map(|k| term(i, k, j)).sum::<f64>())
        .map(|x| if negated { -x } else { x })
        .collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (x, y) in found.iter().zip(expected) {
        assert!((x - y).abs() < 1e-11 * (1.0 + y.abs()), "{x} is not {y}");
    }
}

#[test]
fn products_in_every_layout() {
    let sizes = [1, 5, 37];
    for [rows, inner, columns] in (0..27).map(|k| [k % 3, k / 3 % 3, k / 9].map(|k| sizes[k])) {
        for flags in 0..64 {
            let (left, right) = (LAYOUTS[flags % 4], LAYOUTS[flags / 4 % 4]);
            let (lower, negated) = (flags & 16 != 0, flags & 32 != 0);
            if left.lower && rows != inner
                || right.lower && inner != columns
                || lower && rows != columns
            {
                continue;
            }
            let product = Product { rows, inner, columns, left, right, lower, negated };
            let [a, b, mut c] = [0, 1, 2].map(|k| random(product.lengths()[k], k as u64));
            c.fill(f64::NAN);
            product.compute(&a, &b, &mut c, &mut dirty());
            assert_close(&c, &plain(product, &a, &b));
        }
    }
}

#[test]
fn a_factor_multiplies_back_and_its_adjoint_solves_its_equation() {
    for n in SIZES {
        let (a, b) = (dominant(n), random(packed_length(n), 2));
        let (mut l, mut s) = (a.clone(), a.clone());
        cholesky(n, &a, &mut l, &mut dirty());
        let lower = Product { right: Layout::LOWER, lower: true, ..Product::new(n, n, n) };
        let gram = Product { left: Layout::LOWER, right: Layout::LOWER.transpose(), ..lower };
        assert_close(&plain(gram, &l, &l), &a);
        cholesky_adjoint(n, &l, &b, &mut s, &mut dirty());
        let half = |i, j| cell(&s, Layout::LOWER, (n, n), i, j);
        let s: Vec<f64> = (0..n * n).map(|k| half(k % n, k / n) + half(k / n, k % n)).collect();
        assert_close(&plain(lower, &s, &l), &b);
    }
}

#[test]
fn a_factor_shows_the_first_block_that_is_not_positive_definite() {
    for failing in 0..75 {
        for bad in [0.0, -1.0, f64::NAN] {
            let (mut a, mut l) = (dominant(75), dominant(75));
            a[column(75, failing).start] = bad;
            cholesky(75, &a, &mut l, &mut dirty());
            assert_eq!(diagonal_positions(75).take_while(|&at| l[at] > 0.0).count(), failing);
        }
    }
}

#[test]
fn solutions_multiply_back() {
    for (n, columns) in SIZES.into_iter().flat_map(|n| [0, 1, 3, 4, 70].map(|k| (n, k))) {
        let (l, a, b) = (dominant(n), random(n * n, 2), random(n * columns, 3));
        for left in [Layout::LOWER, Layout::LOWER.transpose()] {
            let mut x = b.clone();
            solve_lower(n, &l, left.transposed, &mut x, &mut dirty());
            assert_close(&plain(Product { left, ..Product::new(n, n, columns) }, &l, &x), &b);
        }
        let (mut x, mut inverted) = (b.clone(), a.clone());
        solve(n, &a, &mut x, &mut dirty());
        assert_close(&plain(Product::new(n, n, columns), &a, &x), &b);
        inverse(n, &a, &mut inverted, &mut dirty());
        assert_close(&plain(Product::new(n, n, columns), &inverted, &b), &x);
    }
}

/// Reversing the columns of a triangle takes `n / 2` swaps.
#[test]
fn determinants_of_reversed_triangles_and_of_singular_matrices() {
    for n in [2, 4, 16, 17, 18, 40] {
        let l = dominant(n);
        let mut a: Vec<f64> =
            (0..n * n).map(|k| cell(&l, Layout::LOWER, (n, n), n - 1 - k / n, k % n)).collect();
        let magnitude: f64 = diagonal_positions(n).map(|at| l[at]).product();
        let expected = [magnitude * (-1f64).powi(n as i32 / 2), magnitude.ln()];
        assert_close(&determinant(n, &a, &mut dirty()), &expected);
        a[n..2 * n].fill(0.0);
        assert_eq!(determinant(n, &a, &mut dirty()), [0.0, f64::NEG_INFINITY]);
        let (mut x, mut inverted) = (vec![1.0; n], a.clone());
        solve(n, &a, &mut x, &mut dirty());
        inverse(n, &a, &mut inverted, &mut dirty());
        assert!(x.iter().chain(&inverted).all(|x| x.is_nan()));
    }
}

/// Large enough for faer to divide and conquer.
#[test]
fn large_singular_value_decompositions_multiply_back() {
    for (rows, columns, rank) in [(150, 140, 140), (140, 150, 3), (400, 20, 7)] {
        let (left, right) = (random(rows * rank, 1), random(rank * columns, 2));
        let (a, inner) =
            (plain(Product::new(rows, rank, columns), &left, &right), rows.min(columns));
        let [mut d, mut u, mut v] = [1, rows, columns].map(|length| vec![0.0; length * inner]);
        svd((rows, columns), &a, [&mut d, &mut u, &mut v], &mut dirty());
        u.iter_mut().enumerate().for_each(|(at, x)| *x *= d[at / rows]);
        let back =
            Product { right: Layout::FULL.transpose(), ..Product::new(rows, inner, columns) };
        assert_close(&plain(back, &u, &v), &a);
    }
}

/// A chain's draws must not depend on where its thread's memory happens to lie.
#[test]
fn results_have_the_same_bits_at_every_alignment() {
    let n = 75;
    let run = |offset: usize| {
        let shifted = |x: Vec<f64>| [vec![0.0; offset], x].concat();
        let (a, l) = (shifted(random(n * n, 1)), shifted(dominant(n)));
        let (a, l, mut out) = (&a[offset..], &l[offset..], shifted(random(3 * n * n, 2)));
        let (out, work) = (&mut out[offset..], &mut vec![0.0; 1000 * offset]);
        let mut bits = Vec::new();
        let mut keep = |x: &[f64]| bits.extend(x.iter().map(|x| x.to_bits()));
        for (rows, columns) in [(n, n), (1, n), (n, 1), (1, 1), (3, 3)] {
            for k in 0..4 {
                let (left, right) = (LAYOUTS[k % 2], LAYOUTS[k / 2]);
                let product = Product { left, right, ..Product::new(rows, n, columns) };
                product.compute(
                    &a[..rows * n],
                    &a[..n * columns],
                    &mut out[..rows * columns],
                    work,
                );
                keep(out);
            }
        }
        cholesky(n, l, &mut out[..l.len()], work);
        keep(out);
        cholesky_adjoint(n, l, l, &mut out[..l.len()], work);
        for columns in [1, 9] {
            solve_lower(n, l, true, &mut out[..n * columns], work);
            solve(n, a, &mut out[..n * columns], work);
        }
        keep(out);
        inverse(n, a, &mut out[..n * n], work);
        keep(out);
        let (u, rest) = out.split_at_mut(n * n);
        let (v, d) = rest.split_at_mut(n * n);
        svd((n, n), a, [&mut d[..n], u, v], work);
        keep(out);
        bits
    };
    let first = run(0);
    (1..8).for_each(|offset| assert!(run(offset) == first, "at offset {offset}"));
}
