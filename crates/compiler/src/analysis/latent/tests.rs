//! The map is checked against differences, and against the normals that it must make standard.

use nalgebra::DMatrix;

use super::{Coupling, LatentBlock};
use crate::{Data, Model, Options, Program};

const DATA: &str = "transformed data {
    array[24] int g, h, count; vector[24] x, y; matrix[24, 5] B;
    for (n in 1:24) {
        g[n] = 1 + n % 4; h[n] = 1 + n * n % 5; count[n] = n * n % 7; x[n] = sin(n); y[n] = 3 * cos(n * n);
        for (k in 1:5) B[n, k] = cos(k * x[n]);
    } }";

/// Each model's latent parameters come first.
fn model(parameters: &str, statements: &str) -> Model {
    let source = format!(
        "{DATA} parameters {{ {parameters} vector<lower=0>[3] s; }} model {{ {statements} }}"
    );
    Model::new(&Program::new("m.hmc", &source).unwrap(), &Data::default(), &Options::default())
        .unwrap()
}

fn point(model: &Model, phase: f64) -> Vec<f64> {
    (1..=model.dimension()).map(|i| (phase * i as f64).sin()).collect()
}

fn fitted(model: &Model, coupling: Coupling, at: &[f64]) -> LatentBlock {
    let mut block = model.latent_block();
    let coefficients = block.fit(&[coupling], &[at]).remove(0).unwrap();
    assert!(!block.set(coupling, &coefficients[1..]) && block.set(coupling, &coefficients));
    block
}

/// The model's position, and the log density and its gradient in standardised coordinates.
fn standardised(model: &Model, block: &mut LatentBlock, z: &[f64]) -> (Vec<f64>, f64, Vec<f64>) {
    let (mut position, mut gradient) = (z.to_vec(), z.to_vec());
    let log_jacobian = block.expand(&mut position);
    let log_density = model.workspace().log_density(&position, &mut gradient).unwrap();
    block.pull_back(&mut gradient);
    (position, log_density + log_jacobian, gradient)
}

#[track_caller]
fn assert_close(got: f64, expected: f64, what: &str) {
    assert!((got - expected).abs() < 2e-6 * (1.0 + expected.abs()), "{what}: {got} for {expected}");
}

fn moved(z: &[f64], j: usize) -> [Vec<f64>; 2] {
    [1e-5, -1e-5]
        .map(|step| z.iter().enumerate().map(|(i, z)| z + step * f64::from(i == j)).collect())
}

/// Each has this many latent coordinates, which are exactly normal given the others.
const NORMAL: &[(usize, &str, &str)] = &[
    (
        10,
        "real m; vector[4] a; vector[5] b;",
        "m ~ normal(1, 5); a ~ normal(m, s[1]); b ~ normal(0, s[2]); y ~ normal(a[g] + b[h], s[3]);",
    ),
    (
        10,
        "real m; vector[4] a; vector[5] b;",
        "a ~ std_normal(); b ~ std_normal(); y ~ normal(m + s[1] * a[g] + s[2] * b[h], s[3]);",
    ),
    (
        8,
        "matrix[2, 4] z; cholesky_factor_corr[2] L;",
        "matrix[2, 4] r = diag_pre_multiply(s[1:2], L) * z; to_vector(z) ~ std_normal();
        for (n in 1:24) y[n] ~ normal(r[1, g[n]] + r[2, g[n]] * x[n], s[3]);",
    ),
    (
        8,
        "array[4] vector[2] r; cholesky_factor_corr[2] L;",
        "r ~ multi_normal_cholesky([1, 2]', diag_pre_multiply(s[1:2], L));
        for (n in 1:24) y[n] ~ normal(r[g[n], 1] + r[g[n], 2] * x[n], s[3]);",
    ),
    (5, "vector[5] z;", "z ~ std_normal(); y ~ normal(s[3] + B * (s[1] * z), s[2]);"),
    (24, "vector[24] w; real phi;", "w[2:] ~ normal(phi * w[:23], s[1]); y ~ normal(w, s[2]);"),
    (
        5,
        "vector[5] w;",
        "target += -0.5 * s[1] * dot_self(w[2:] - w[:4]); sum(w) ~ normal(0, 0.1); y ~ normal(w[h], 1);",
    ),
    (4, "vector[4] a; real v;", "a ~ normal(0, exp(v / 2));"),
];

const OTHERS: &[(usize, &str, &str)] = &[
    (
        6,
        "real m; vector[5] b;",
        "m ~ student_t(3, 0, 2); b ~ std_normal(); count ~ poisson_log(m + s[1] * b[h]);",
    ),
    (
        6,
        "real m; vector[5] b;",
        "b ~ std_normal(); count ~ neg_binomial_2_log(m * x + s[1] * b[h], s[2]);",
    ),
    (5, "vector[5] b; ordered[3] c;", "b ~ std_normal(); g ~ ordered_logistic(s[1] * b[h], c);"),
    (
        5,
        "vector[5] z; vector[4] a;",
        "z ~ std_normal(); y ~ normal(B * (s[1] * z), exp(0.2 * a[g] .* x));",
    ),
];

#[test]
fn a_normal_block_is_standard_at_any_hyperparameters() {
    for &(size, parameters, statements) in NORMAL {
        let model = model(parameters, statements);
        let (mut block, z) =
            (fitted(&model, Coupling::Joint, &point(&model, 0.6)), point(&model, 1.7));
        assert_eq!(block.coordinates(), Vec::from_iter(0..size), "{statements}");
        let gradient = standardised(&model, &mut block, &z).2;
        (0..size).for_each(|i| assert_close(gradient[i], -z[i], statements));
    }
}

#[test]
fn any_other_block_has_unit_curvature_where_it_was_fitted() {
    for &(size, parameters, statements) in OTHERS {
        let model = model(parameters, statements);
        let mut z = point(&model, 0.6);
        let mut block = fitted(&model, Coupling::Joint, &z);
        assert_eq!(block.coordinates(), Vec::from_iter(0..size), "{statements}");
        block.standardise(&mut z);
        for j in 0..size {
            let [above, below] = moved(&z, j).map(|z| standardised(&model, &mut block, &z).2);
            assert_close(above[j].midpoint(below[j]), -z[j], statements);
            (0..size).for_each(|i| {
                assert_close((below[i] - above[i]) / 2e-5, f64::from(i == j), statements)
            });
        }
    }
}

#[test]
fn the_jacobian_the_gradient_and_the_inverse_belong_to_one_map() {
    let untaken_nan = (
        4,
        "vector[4] a;",
        "a ~ std_normal(); if (s[1] < 1.5) y ~ normal(sqrt(1.5 - s[1]) * a[g], 1);",
    );
    for (&(_, parameters, statements), coupling) in
        (NORMAL.iter().chain(OTHERS).chain([&untaken_nan])).flat_map(|case| {
            [Coupling::Joint, Coupling::Grouped, Coupling::Fixed].map(|one| (case, one))
        })
    {
        let model = model(parameters, statements);
        let (mut block, z) = (fitted(&model, coupling, &point(&model, 0.6)), point(&model, 1.7));
        let (mut position, _, gradient) = standardised(&model, &mut block, &z);
        let mut jacobian = DMatrix::zeros(z.len(), z.len());
        for j in 0..z.len() {
            let [above, below] = moved(&z, j).map(|z| standardised(&model, &mut block, &z));
            assert_close(gradient[j], (above.1 - below.1) / 2e-5, statements);
            (0..z.len()).for_each(|i| jacobian[(i, j)] = (above.0[i] - below.0[i]) / 2e-5);
        }
        assert_close(block.expand(&mut z.clone()), jacobian.determinant().abs().ln(), statements);
        assert_close(
            block.standardise(&mut position),
            jacobian.determinant().abs().ln(),
            statements,
        );
        (0..z.len()).for_each(|i| assert_close(position[i], z[i], statements));
    }
}

#[test]
fn a_grouped_map_is_exact_for_independent_groups_and_for_one_basis() {
    for (size, parameters, statements) in [NORMAL[2], NORMAL[4]] {
        let model = model(parameters, statements);
        let (mut block, z) =
            (fitted(&model, Coupling::Grouped, &point(&model, 0.6)), point(&model, 1.7));
        let gradient = standardised(&model, &mut block, &z).2;
        (0..size).for_each(|i| assert_close(gradient[i], -z[i], statements));
    }
}

#[test]
fn a_fixed_map_is_exact_at_the_hyperparameters_where_it_was_fitted() {
    for &(size, parameters, statements) in NORMAL {
        let model = model(parameters, statements);
        let z = point(&model, 0.6);
        let gradient = standardised(&model, &mut fitted(&model, Coupling::Fixed, &z), &z).2;
        (0..size).for_each(|i| assert_close(gradient[i], -z[i], statements));
    }
}

#[test]
fn a_model_with_nothing_latent_has_no_map() {
    let model = model("", "s ~ exponential(1);");
    assert_eq!(model.latent_block().operations(Coupling::Joint), None);
    assert!(model.latent_block().expand(&mut point(&model, 1.0)).is_nan());
}
