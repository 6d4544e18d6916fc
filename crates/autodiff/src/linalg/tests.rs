//! Every block against differences of its own values, to second order, and against what defines it.

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::graph::record;
use crate::higher::HigherDerivatives;
use crate::settings::Settings;
use num_dual::Dual64;

fn random(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    DMatrix::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

fn known(x: &Matrix) -> DMatrix<f64> {
    x.map(|x| x.known().unwrap())
}

fn column(x: Vec<Real>) -> Matrix {
    Matrix::from_vec(x.len(), 1, x)
}

fn definite(a: &Matrix) -> Matrix {
    gram(a).zip_map(&identity(a.nrows()), |a, b| a + b)
}

/// The reverse rule, the forward rule and differences agree on the derivative of a weighted sum of the
/// squares of `f`, and the last two on the derivative of its gradient.
#[track_caller]
fn assert_derivatives(rows: usize, columns: usize, f: impl Fn(&Matrix) -> Matrix) {
    let (point, direction) = (random(rows, columns, 1), random(rows, columns, 2));
    let (mut graph, total) = record(point.len(), |x| {
        let y = f(&Matrix::from_column_slice(rows, columns, x));
        Real::dot(
            random(y.len(), 1, 3).iter().zip(&y).map(|(&weight, y)| (weight.into(), y.square())),
        )
    });
    let outputs = [vec![total], graph.pull_back(&[(total, Real::ONE)], point.len())].concat();
    let at = |step: f64| graph.evaluate((&point + step * &direction).as_slice(), &outputs).unwrap();
    let (before, here, after) = (at(-1e-6), at(0.0), at(1e-6));
    let duals =
        graph.evaluate_dual(point.zip_map(&direction, Dual64::new).as_slice(), &outputs).unwrap();
    let scale = duals.iter().fold(1.0, |scale, x| x.eps.abs().max(scale));
    for (i, dual) in duals.iter().enumerate() {
        let difference = (after[i] - before[i]) / 2e-6;
        assert!(
            (dual.eps - difference).abs() < 1e-6 * scale,
            "output {i}: {} against {difference}",
            dual.eps
        );
    }
    let reverse: f64 =
        here[1..].iter().zip(&direction).map(|(derivative, step)| derivative * step).sum();
    assert!((reverse - duals[0].eps).abs() < 1e-11 * scale, "{reverse} against {}", duals[0].eps);
}

#[test]
fn triangular_derivatives_at_sizes_around_each_threshold() {
    for size in [1, UNROLLED_ROWS, UNROLLED_ROWS + 1, 16, 17, 35] {
        assert_derivatives(size, size, |a| cholesky(&definite(a)));
        for columns in [1, 9] {
            assert_derivatives(size, columns, |b| solve_lower(&definite(b), b));
            assert_derivatives(size, columns, |b| solve_lower_transposed(&definite(b), b));
        }
    }
}

#[test]
fn derivatives_of_products_with_triangles() {
    for size in [8, UNROLLED_ROWS + 1, 20] {
        let triangles: [fn(&Matrix) -> Matrix; 3] =
            [Matrix::clone, lower_triangle, |a| lower_triangle(a).transpose()];
        for left in triangles {
            assert_derivatives(size, size, |a| gram(&left(a)));
            assert_derivatives(size, size, |a| product(&left(a), &a.columns(0, 1).into()));
            assert_derivatives(size, size, |a| product(&a.rows(0, 2).into(), &left(a)));
            for right in triangles {
                assert_derivatives(size, size, |a| product(&left(a), &right(a)));
            }
        }
    }
}

#[test]
fn inverses_and_their_derivatives() {
    for size in [1, 3, UNROLLED_ROWS + 1, 17, 35] {
        let a = definite(&random(size, size, 1).map(Real::new));
        for found in [inverse(&a), inverse_from_factor(&cholesky(&a))] {
            assert!((known(&found) * known(&a)).is_identity(1e-12));
        }
        let skewed = |a: &Matrix| definite(a).map_with_location(|i, _, x| x * (1 + i % 3) as f64);
        assert_derivatives(size, 2, |a| inverse(&skewed(a)));
        assert_derivatives(size, 2, |a| column(vec![log_determinant(&skewed(a))]));
        assert_derivatives(size, 2, |a| solve(&skewed(a), a));
        assert_derivatives(size, 2, |a| inverse_from_factor(&cholesky(&definite(a))));
    }
}

#[test]
fn other_derivatives() {
    assert_derivatives(5, 2, |b| {
        solve(&definite(b).map_with_location(|i, j, x| x * (1 + i + 2 * j) as f64), b)
    });
    assert_derivatives(4, 4, |a| column(vec![determinant(a), log_determinant(a)]));
    (1..=5).for_each(|size| assert_derivatives(size, size, exponential));
    assert_derivatives(9, 8, |a| product(a, &definite(&a.transpose())));
    assert_derivatives(5, 5, |a| column(symmetric_eigen(a).0));
    assert_derivatives(5, 5, |a| symmetric_eigen(a).1);
    for (rows, columns) in [(5, 3), (3, 3), (2, 4)] {
        assert_derivatives(rows, columns, |a| svd(a).0);
        assert_derivatives(rows, columns, |a| column(svd(a).1));
        assert_derivatives(rows, columns, |a| svd(a).2);
        assert_derivatives(rows, columns, pseudo_inverse);
        assert_derivatives(rows, columns, |a| Qr::new(a).q(rows));
    }
}

/// The squares of the eigenvalues of `[[1 + a, b], [b, 1 + a]]`, or of its singular values, add up
/// to `2 (1 + a)^2 + 2 b^2`. At `b = 0` they are equal, and `b` mixes their vectors.
#[test]
fn a_hessian_at_a_repeated_eigenvalue_is_right_or_nan() {
    let spectra: [fn(&Matrix) -> Vec<Real>; 2] = [|a| symmetric_eigen(a).0, |a| svd(a).1];
    for spectrum in spectra {
        let (graph, total) = record(2, |x| {
            let a = Matrix::from_row_slice(2, 2, &[1.0 + x[0], x[1], x[1], 1.0 + x[0]]);
            spectrum(&a).into_iter().map(Real::square).sum()
        });
        let higher = HigherDerivatives::new(graph, total, Settings::default()).unwrap();
        let mut hessian = [0.0; 4];
        higher.hessian(&[0.0, 0.0], &mut hessian);
        assert!((hessian[0] - 4.0).abs() < 1e-12 && hessian[3].is_nan(), "{hessian:?}");
        higher.hessian(&[0.0, 1e-3], &mut hessian);
        assert!((hessian[3] - 4.0).abs() < 1e-9, "{hessian:?}");
    }
}

/// Random, of low rank, graded over many orders of magnitude, with repeated eigenvalues, and zero.
fn awkward_symmetric(size: usize) -> Vec<DMatrix<f64>> {
    let (a, thin) = (random(size, size, 4), random(size, 2, 5));
    let (symmetric, low_rank) = (&a + a.transpose(), &thin * thin.transpose());
    let graded = symmetric.map_with_location(|i, j, x| x * 0.001f64.powi((i + j) as i32));
    let smooth =
        DMatrix::from_fn(size, size, |i, j| (-0.01 * (i.abs_diff(j) as f64).powi(2)).exp());
    let repeated = &low_rank + DMatrix::identity(size, size);
    vec![
        &symmetric * 1e150,
        &symmetric * 1e-150,
        symmetric,
        low_rank,
        graded,
        smooth,
        repeated,
        a * 0.0,
    ]
}

#[test]
fn decompositions_multiply_back() {
    for (size, a) in [1, 2, 3, 8, 40]
        .into_iter()
        .flat_map(|size| awkward_symmetric(size).into_iter().map(move |a| (size, a)))
    {
        let orthogonal =
            |q: &DMatrix<f64>| (q.tr_mul(q) - DMatrix::identity(size, size)).amax() < 1e-13;
        let restores = |u: &DMatrix<f64>, d: &[Real], v: &DMatrix<f64>| {
            (u.map_with_location(|_, j, x| x * d[j].known().unwrap()) * v.transpose() - &a).amax()
                <= 1e-12 * a.amax()
        };
        let reals = a.map(Real::new);
        let (values, vectors) = symmetric_eigen(&reals);
        let vectors = known(&vectors);
        assert!(
            orthogonal(&vectors) && restores(&vectors, &values, &vectors),
            "eigenvectors of {a:e}"
        );
        assert!(values.is_sorted_by_key(|x| x.known()));
        let (u, d, v) = svd(&reals);
        assert!(
            orthogonal(&known(&u)) && restores(&known(&u), &d, &known(&v)),
            "singular vectors of {a:e}"
        );
        assert!(d.iter().rev().is_sorted_by_key(|x| x.known()));
    }
}

#[test]
fn singular_values_of_low_rank_and_badly_scaled_matrices() {
    for seed in 0..3000 {
        let (rows, columns, rank) =
            (2 + seed as usize % 5, 2 + seed as usize / 5 % 5, 1 + seed as usize / 25 % 4);
        let (left, right) = (random(rows, rank, seed), random(rank, columns, !seed));
        let a = match seed / 100 % 3 {
            0 => left * right,
            1 => (left * right).map_with_location(|_, j, x| x * 1e-4f64.powi(j as i32)),
            _ => (2.0 * left).map(f64::round) * (2.0 * right).map(f64::round),
        };
        let (u, d, v) = svd(&a.map(Real::new));
        let scaled = known(&u.map_with_location(|_, j, x| x * d[j]));
        let error = (scaled * known(&v).transpose() - &a).amax();
        assert!(error <= 1e-13 * a.amax(), "an error of {error:e} for {a}");
        assert!([u, v].iter().map(known).all(|q| q.tr_mul(&q).is_identity(1e-13)), "{a}");
    }
}

#[test]
fn exponentials_with_known_values() {
    for scale in [1e-9, 0.01, 0.2, 0.9, 2.0, 5.0, 300.0] {
        let exp = |cells: [f64; 4]| {
            known(&exponential(
                &DMatrix::from_row_slice(2, 2, &cells).map(|x| Real::new(scale * x)),
            ))
        };
        let (sin, cos, decay) = (scale.sin(), scale.cos(), (-scale).exp());
        let cases = [
            (exp([0.0, 1.0, -1.0, 0.0]), [cos, sin, -sin, cos]),
            (exp([0.0, 1.0, 0.0, 0.0]), [1.0, scale, 0.0, 1.0]),
            (exp([-1.0, 1.0, 0.0, -1.0]), [decay, scale * decay, 0.0, decay]),
            (exp([-1.0, 0.0, 1.0, 0.0]), [decay, 0.0, 1.0 - decay, 1.0]),
            (
                exp([-1e9, 1e9, 0.0, 0.0]),
                [(-1e9 * scale).exp(), -(-1e9 * scale).exp_m1(), 0.0, 1.0],
            ),
            (exp([0.0; 4]), [1.0, 0.0, 0.0, 1.0]),
        ];
        for (found, expected) in cases {
            let expected = DMatrix::from_row_slice(2, 2, &expected);
            assert!(
                (&found - &expected).amax() <= 1e-12 * expected.amax(),
                "{found} is not {expected}"
            );
        }
    }
}

#[test]
fn a_dense_product_equals_its_dot_products() {
    let (a, b) = (random(11, 8, 7), random(8, 9, 8));
    let block = product(&a.map(Real::new), &b.map(Real::new));
    assert!(
        (known(&block) - DMatrix::from_fn(11, 9, |i, j| a.row(i).tr_dot(&b.column(j)))).amax()
            < 1e-14
    );
}

/// The adjoint of the product in `trace(a * a)` is the identity, and its gradient is `2 a'`.
#[test]
fn a_product_that_is_mostly_zeros_takes_no_node_for_them() {
    let (n, point) = (40, random(40, 40, 9));
    let (mut graph, trace) = record(n * n, |x| {
        let a = Matrix::from_column_slice(n, n, x);
        product(&a, &a).diagonal().iter().copied().sum()
    });
    let gradient = graph.pull_back(&[(trace, Real::ONE)], n * n);
    assert!(graph.size() < 20 * n * n, "{}", graph.size());
    let want = 2.0 * point.transpose();
    assert_eq!(graph.evaluate(point.as_slice(), &gradient).unwrap(), want.as_slice());
}

#[test]
fn numbers_out_of_range_give_nan_and_no_hang() {
    for x in [f64::NAN, f64::INFINITY, f64::MAX, -1e300, 1e-320] {
        for size in [2, 3, 20] {
            let mut a = random(size, size, 6).map(Real::new);
            a[(1, 0)] = x.into();
            let results = [
                cholesky(&a),
                exponential(&a),
                symmetric_eigen(&a).1,
                svd(&a).0,
                pseudo_inverse(&a),
                solve(&a, &a),
                inverse(&a),
            ];
            assert!(
                !x.is_nan() || results.iter().all(|result| result.iter().any(|&x| x == Real::NAN))
            );
        }
    }
}
