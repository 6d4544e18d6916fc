//! The map is checked against differences, and against the priors that it must make standard.

use nalgebra::DMatrix;

use super::Hierarchy;
use crate::{Data, Model, Options, Program};

fn model(parameters: &str, statements: &str) -> Model {
    let source = format!("parameters {{ {parameters} }} model {{ {statements} }}");
    Model::new(&Program::new("m.hmc", &source).unwrap(), &Data::default(), &Options::default())
        .unwrap()
}

fn point(model: &Model) -> Vec<f64> {
    (1..=model.dimension()).map(|i| (1.7 * i as f64).sin()).collect()
}

/// The log density and its gradient in standardised coordinates.
fn standardised(model: &Model, hierarchy: &mut Hierarchy, z: &[f64]) -> (f64, Vec<f64>) {
    let (mut position, mut gradient) = (z.to_vec(), z.to_vec());
    let log_jacobian = hierarchy.expand(z, &mut position);
    let log_density = model.workspace().log_density(&position, &mut gradient).unwrap();
    hierarchy.pull_back(&mut gradient);
    (log_density + log_jacobian, gradient)
}

#[track_caller]
fn assert_close(got: f64, expected: f64, what: &str) {
    assert!((got - expected).abs() < 1e-6 * (1.0 + expected.abs()), "{what}: {got} for {expected}");
}

/// Under an arbitrary centring, the Jacobian, the gradient and the inverse all belong to one map.
fn assert_consistent(model: &Model, mut hierarchy: Hierarchy, what: &str) {
    let (z, elements) = (point(model), hierarchy.coordinates().to_vec());
    let fitted =
        |scale: f64| (0..elements.len()).map(|i| scale * (i % 3 + 1) as f64).collect::<Vec<_>>();
    hierarchy.set_centring(&fitted(0.7), &fitted(-0.2));
    let gradient = standardised(model, &mut hierarchy, &z).1;
    let mut jacobian = DMatrix::zeros(z.len(), z.len());
    for j in 0..z.len() {
        let [(above, high), (below, low)] = [1e-5, -1e-5].map(|step| {
            let (mut z, mut position) = (z.clone(), z.clone());
            z[j] += step;
            hierarchy.expand(&z, &mut position);
            (position, standardised(model, &mut hierarchy, &z).0)
        });
        assert_close(gradient[j], (high - low) / 2e-5, what);
        (0..z.len()).for_each(|i| jacobian[(i, j)] = (above[i] - below[i]) / 2e-5);
    }
    let mut position = z.clone();
    assert_close(hierarchy.expand(&z, &mut position), jacobian.determinant().ln(), what);
    for (&i, [shift, spread, _]) in elements.iter().zip(hierarchy.describe(&position).unwrap()) {
        assert_close(shift + spread * z[i], position[i], what);
    }
}

/// With no data, the non-centred form leaves each element nothing but its own prior. Unless the prior
/// changes shape, that is then free of the other coordinates.
fn assert_standard(model: &Model, mut hierarchy: Hierarchy, what: &str) {
    let (z, elements) = (point(model), hierarchy.coordinates().to_vec());
    let gradient = standardised(model, &mut hierarchy, &z).1;
    let mut position = z.clone();
    hierarchy.expand(&z, &mut position);
    for (&i, [_, spread, prior_gradient]) in
        elements.iter().zip(hierarchy.describe(&position).unwrap())
    {
        assert_close(gradient[i], spread * prior_gradient, what);
    }
    for &i in &elements {
        let moved: Vec<f64> =
            (0..z.len()).map(|j| if j == i { z[j] } else { z[j] + 0.3 }).collect();
        assert_close(standardised(model, &mut hierarchy, &moved).1[i], gradient[i], what);
    }
}

#[track_caller]
fn expect(parameters: &str, statements: &str, coordinates: &[usize]) -> Model {
    let model = model(parameters, statements);
    let hierarchy = model.hierarchy();
    assert_eq!(
        hierarchy.as_ref().map_or(&[][..], Hierarchy::coordinates),
        coordinates,
        "{statements}"
    );
    hierarchy.into_iter().for_each(|hierarchy| assert_consistent(&model, hierarchy, statements));
    model
}

#[track_caller]
fn expect_standard(parameters: &str, statements: &[&str], coordinates: &[usize]) {
    for statements in statements {
        let model = expect(parameters, statements, coordinates);
        assert_standard(&model, model.hierarchy().unwrap(), statements);
    }
}

const GROUPS: &str = "real mu; real<lower=0> tau; vector[3] x;";

#[test]
fn location_and_scale_families_however_they_are_written() {
    let statements = [
        "x ~ normal(mu, tau);",
        "for (j in 1:3) target += normal_lpdf(x[j] | mu * j, sqrt(tau));",
        "x ~ student_t(4, mu, tau);",
        "x ~ cauchy(0, tau);",
        "x ~ double_exponential(mu, tau);",
        "x ~ logistic(square(mu), 2);",
        "x ~ gumbel(mu, tau);",
    ];
    expect_standard(GROUPS, &statements, &[2, 3, 4]);
}

#[test]
fn nested_priors_and_chains_in_any_order() {
    let statements = [
        "x[1] ~ normal(mu, tau); x[2:3] ~ normal(x[1:2], tau);",
        "x[1] ~ normal(x[2], exp(x[3])); x[2] ~ normal(x[3], tau); x[3] ~ normal(mu, 1);",
        "x[1] ~ normal(0, tau); x[2:3] - x[1:2] ~ student_t(3, 0, tau);",
        "x ~ multi_normal(rep_vector(mu, 3), add_diag(rep_matrix(tau, 3, 3), 1));",
        "x ~ multi_normal_cholesky([mu, 0, 1]', [[tau, 0, 0], [1, 2, 0], [mu, 1, tau]]);",
    ];
    expect_standard(GROUPS, &statements, &[2, 3, 4]);
}

#[test]
fn positive_parameters_on_the_log_scale() {
    let statements = [
        "x ~ lognormal(mu, tau);",
        "log(x) ~ normal(mu, tau); target += -sum(log(x));",
        "x ~ normal(0, tau);",
        "x ~ cauchy(0, tau) T[0, ];",
        "x ~ exponential(tau);",
        "x ~ gamma(3, tau);",
        "x ~ inv_gamma(3, tau);",
        "x ~ weibull(exp(mu), tau);",
    ];
    expect_standard("real mu; real<lower=0> tau; vector<lower=0>[2] x;", &statements, &[2, 3]);
}

#[test]
fn bare_arithmetic() {
    let statements = [
        "target += -0.5 * dot_self(x) * exp(-mu) - 1.5 * mu;",
        "target += -sum(square(x - mu)) / (2 * tau^2) - 3 * log(tau);",
        "for (j in 1:3) target += -0.5 * (x[j] - mu) * (x[j] - mu) / square(tau);",
        "for (j in 1:3) target += -pow((x[j] - 3) / tau, 2);",
        "target += -0.5 * (square(mu / 3) + dot_self(x / exp(mu / 2)));",
        "target += -sum(abs(x)) / tau;",
        "target += -2.5 * sum(log1p(square(x) * exp(-mu) / 4));",
        "for (j in 1:3) target += -log(1 + square((x[j] - mu) / tau));",
        "for (j in 1:3) 0 ~ normal(x[j] - square(mu), 0.1);",
    ];
    expect_standard(GROUPS, &statements, &[2, 3, 4]);
    expect_standard(
        "real y; real x;",
        &["target += -square(x) / 2 - 200 * square(y - x^2 + 1);"],
        &[0],
    );
}

#[test]
fn a_vector_that_sums_to_zero() {
    expect_standard(
        "real<lower=0> tau; sum_to_zero_vector[4] x;",
        &["x ~ normal(0, tau);"],
        &[1, 2, 3],
    );
}

#[test]
fn a_cycle_loses_one_element() {
    expect(GROUPS, "x[1] ~ normal(x[3], tau); x[2:3] ~ normal(x[1:2], tau);", &[2, 4]);
    expect(GROUPS, "x ~ normal(mean(x), tau);", &[]);
}

#[test]
fn what_is_not_hierarchical_is_left_alone() {
    for statements in [
        "x ~ normal(1, 2); tau ~ exponential(1);",
        "[1, 2, 0, 4]' ~ normal(mu + x[1] * [1, 2, 3, 4]', tau);",
        "[1, 2, 0, 4]' - mu ~ normal(0, tau);",
        "x ~ std_normal(); [1, 0, 3]' ~ normal(mu + tau * x, exp(mu));",
        "target += -dot_self(x[2:3] - x[1:2]);",
        "if (mu > 0) x ~ normal(mu, tau); else x ~ std_normal();",
        "target += log_mix(0.5, normal_lpdf(x | mu, tau), std_normal_lpdf(x));",
    ] {
        expect(GROUPS, statements, &[]);
    }
}

/// Their priors change shape with the hyperparameters, so only the priors' gradients are known exactly.
#[test]
fn proportions_and_simplexes() {
    for (declared, statements) in [
        ("vector<lower=0, upper=1>[2] x;", "x ~ beta(exp(mu), tau);"),
        ("vector<lower=0, upper=1>[2] x;", "x ~ beta_proportion(inv_logit(mu), tau);"),
        ("vector<lower=-2, upper=5>[2] x;", "x ~ normal(mu, tau);"),
        ("simplex[3] x;", "x ~ dirichlet(tau * [1, 2, exp(mu)]');"),
    ] {
        let model = expect(&format!("real mu; real<lower=0> tau; {declared}"), statements, &[2, 3]);
        let (position, mut gradient) = (point(&model), [0.0; 4]);
        model.workspace().log_density(&position, &mut gradient).unwrap();
        for (element, exact) in
            model.hierarchy().unwrap().describe(&position).unwrap().iter().zip(&gradient[2..])
        {
            assert_close(element[2], *exact, statements);
        }
    }
}

#[test]
fn an_element_that_is_already_non_centred_stays_as_it_is() {
    let parameters = "real mu; real<lower=0> tau; real<offset=mu, multiplier=tau> x;";
    let model = expect(parameters, "x ~ normal(mu, tau);", &[2]);
    let [shift, spread, _] = model.hierarchy().unwrap().describe(&point(&model)).unwrap()[0];
    assert!(shift.abs() < 1e-12 && (spread - 1.0).abs() < 1e-12);
}
