//! The means of random draws, against the distributions' known moments.

use crate::compile;

const DRAWS: u64 = 20_000;

const CONSTANTS: &str = "transformed data {
    vector[3] theta = [0.2, 0, 0.8]';
    vector[2] mu = [1, -2]';
    matrix[2, 2] S = [[4, -1.2], [-1.2, 1]];
    matrix[2, 2] L = cholesky_decompose(S);
}";

/// Draws `x` by `statements`, and compares the mean of each expression with its expected value.
#[track_caller]
fn assert_means(statements: &str, moments: &[(&str, f64)]) {
    let list = moments.iter().map(|moment| moment.0).collect::<Vec<_>>().join(", ");
    let size = moments.len();
    let model = compile(&format!(
        "{CONSTANTS} generated quantities {{ row_vector[{size}] m; {{ {statements}; m = [{list}]; }} }}"
    ));
    let (mut workspace, mut row, mut sums) =
        (model.workspace(), vec![0.0; size], vec![(0.0, 0.0); size]);
    for draw in 0..DRAWS {
        workspace.outputs(&[], [0, draw], &mut row).unwrap();
        sums.iter_mut().zip(&row).for_each(|(sum, x)| *sum = (sum.0 + x, sum.1 + x * x));
    }
    for ((sum, squares), (expression, expected)) in sums.into_iter().zip(moments) {
        let mean = sum / DRAWS as f64;
        let error = ((squares / DRAWS as f64 - mean * mean).abs() / DRAWS as f64).sqrt();
        assert!(
            (mean - expected).abs() <= 4.5 * error + 1e-12,
            "{statements}: {expression} has mean {mean}, not {expected}"
        );
    }
}

#[test]
fn categories() {
    assert_means(
        "int x = categorical_rng(theta)",
        &[("x == 1", 0.2), ("x == 2", 0.0), ("x == 3", 0.8)],
    );
    assert_means(
        "int x = categorical_logit_rng(log([1, 3, 4]'))",
        &[("x == 1", 0.125), ("x == 2", 0.375)],
    );
    assert_means("int x = categorical_logit_rng(log(theta))", &[("x == 1", 0.2), ("x == 2", 0.0)]);
    assert_means(
        "array[3] int x = multinomial_logit_rng(log(theta), 5)",
        &[("x[1]", 1.0), ("x[2]", 0.0)],
    );
    assert_means("int x = bernoulli_logit_rng(negative_infinity())", &[("x", 0.0)]);
    assert_means(
        "int x = ordered_logistic_rng(1, 1 + log([0.25, 3]'))",
        &[("x == 1", 0.2), ("x == 2", 0.55), ("x == 3", 0.25)],
    );
    assert_means(
        "int x = ordered_probit_rng(1, [1, 2]')",
        &[("x == 1", 0.5), ("x == 3", 0.158655254)],
    );
    let glm = "array[2] int x = bernoulli_logit_glm_rng([[1, 0], [1, 1]], [-1, 1 + log(3)]', mu)";
    assert_means(glm, &[("x[1]", 0.5), ("x[2]", 0.75), ("x[1] * x[2]", 0.375)]);
}

#[test]
fn counts_and_shares() {
    assert_means(
        "array[3] int x = multinomial_rng(theta, 10)",
        &[("x[1]", 2.0), ("x[1] ^ 2", 5.6), ("x[2]", 0.0), ("sum(x)", 10.0)],
    );
    assert_means("array[3] int x = multinomial_rng(theta, 0)", &[("max(x)", 0.0)]);
    assert_means(
        "array[3] int x = multinomial_logit_rng(log([1, 3, 4]'), 8)",
        &[("x[2]", 3.0), ("x[2] * x[3]", 10.5)],
    );
    assert_means(
        "array[3] int x = dirichlet_multinomial_rng([1, 3, 4]', 8)",
        &[("x[3]", 4.0), ("(x[3] - 4) ^ 2", 32.0 / 9.0)],
    );
    assert_means(
        "vector[3] x = dirichlet_rng([1, 3, 4]')",
        &[("x[1]", 0.125), ("x[2] * x[3]", 1.0 / 6.0), ("sum(x)", 1.0)],
    );
    assert_means("vector[2] x = dirichlet_rng([1e-4, 3e-4]')", &[("x[1]", 0.25), ("sum(x)", 1.0)]);
}

#[test]
fn vectors() {
    let calls = [
        ("multi_normal_rng(mu, S)", 1.0),
        ("multi_normal_cholesky_rng({-mu, mu}, L)[2]", 1.0),
        ("multi_student_t_rng(10, mu', S)", 1.25),
        ("multi_student_t_cholesky_rng(10, mu, L)", 1.25),
    ];
    for (call, spread) in calls {
        let moments = [
            ("x[1]", 0.0),
            ("x[2]", 0.0),
            ("x[1] ^ 2", 4.0),
            ("x[1] * x[2]", -1.2),
            ("x[2] ^ 2", 1.0),
        ];
        assert_means(
            &format!("vector[2] x = {call} - mu"),
            &moments.map(|(name, moment)| (name, spread * moment)),
        );
    }
    assert_means(
        "array[2] vector[2] x = multi_normal_rng({mu, mu}, S)",
        &[("x[1, 1] * x[2, 1]", 1.0)],
    );
}

#[test]
fn matrices() {
    for call in ["lkj_corr_rng(4, 1.5)", "tcrossprod(lkj_corr_cholesky_rng(4, 1.5))"] {
        // Every correlation has variance 1 / (2 eta + K - 1).
        let moments = [
            ("x[4, 4]", 1.0),
            ("x[3, 2]", 0.0),
            ("x[1, 2] ^ 2", 1.0 / 6.0),
            ("x[4, 3] ^ 2", 1.0 / 6.0),
        ];
        assert_means(&format!("matrix[4, 4] x = {call}"), &moments);
    }
    for call in ["wishart_rng(3, S)", "tcrossprod(wishart_cholesky_rng(3, L))"] {
        let moments = [
            ("x[1, 1]", 12.0),
            ("x[2, 1]", -3.6),
            ("x[2, 2]", 3.0),
            ("(x[1, 2] + 3.6) ^ 2", 3.0 * 5.44),
        ];
        assert_means(&format!("matrix[2, 2] x = {call}"), &moments);
    }
    for call in ["inv_wishart_rng(11, S)", "tcrossprod(inv_wishart_cholesky_rng(11, L))"] {
        let moments = [
            ("x[1, 1]", 0.5),
            ("x[2, 1]", -0.15),
            ("x[2, 2]", 0.125),
            ("inverse(x)[1, 1]", 11.0 / 2.56),
        ];
        assert_means(&format!("matrix[2, 2] x = {call}"), &moments);
    }
}

/// The four paths have weights 0.4 * 2 * 0.9, 0.4 * 2 * 0.1 * 3, 0.6 * 0.3 and 0.6 * 0.7 * 3.
#[test]
fn hidden_states() {
    let states = "array[2] int x = hmm_latent_rng(log([[2, 1], [1, 3]]), [[0.9, 0.1], [0.3, 0.7]], [0.4, 0.6]')";
    assert_means(
        states,
        &[("x[1] + x[2] == 2", 0.3), ("x[1] < x[2]", 0.1), ("x[1] > x[2]", 0.075)],
    );
}

/// The state never changes, and the second observation undoes the first but for odds of 3.
#[test]
fn a_hidden_state_comes_back_from_underflow() {
    assert_means(
        "array[2] int x = hmm_latent_rng([[-900, log(3)], [0, -900]], identity_matrix(2), [0.5, 0.5]')",
        &[("x[1] == 1", 0.75), ("x[1] == x[2]", 1.0)],
    );
}
