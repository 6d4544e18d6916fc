//! Matrices and slices that are large enough to stay arrays, against the plain engine.

use hmcc_compiler::{Engine, Model};

use super::{bind, close, evaluate};

const POINT: [f64; 3] = [0.3, -0.2, 0.1];

/// A program with `n` points, `x` on a line and `p` in a plane, and a kernel `K` with its factor `L`.
fn model(n: usize, statements: &str, engine: Engine) -> Model {
    let source = format!(
        "transformed data {{
           int n = {n};
           array[n] real x; array[n] vector[2] p; vector[n] y; matrix[n, n] D;
           for (i in 1:n) {{
             x[i] = 3 * sin(i); p[i] = [cos(2 * i), sin(i % 5)]'; y[i] = cos(i);
             for (j in 1:n) D[i, j] = sin(i * j + i) / n;
           }}
         }}
         parameters {{ real<lower=0> a; real<lower=0> r; real b; }}
         model {{
           matrix[n, n] K = add_diag(gp_matern32_cov(x, a, r), 1);
           matrix[n, n] L = cholesky_decompose(K);
           vector[n] v = exp(b * y);
           {statements}
         }}"
    );
    bind(&source, "{}", engine).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_agree(n: usize, statements: &str) {
    let [found, expected] = [Engine::Compiled, Engine::Dual]
        .map(|engine| evaluate(&model(n, statements, engine), &POINT));
    let agree = match (&found, &expected) {
        (Ok(found), Ok(expected)) => close(found, expected, 1e-9),
        (Err(found), Err(expected)) => found == expected && statements.contains("rejected"),
        _ => false,
    };
    assert!(agree, "{statements}\nfound {found:?}, expected {expected:?}");
}

#[test]
fn kernels_and_densities() {
    for statements in [
        "y ~ multi_normal_cholesky(rep_vector(0, n), L);",
        "y ~ multi_normal(v, K + gp_exp_quad_cov(p, a, {r, a}) .* gp_periodic_cov(x, 1, r, a));",
        "y ~ multi_normal_prec(v, K + gp_dot_prod_cov(p, a) + diag_matrix(v));",
        "y ~ multi_student_t(3 + a, v, quad_form_diag(K, v));",
        "y ~ multi_normal(v, a * gp_exponential_cov(to_array_1d(v), a, r) + K);",
        "y ~ multi_normal_cholesky(v, r * diag_pre_multiply(v, L));",
        "y ~ multi_normal(v, K * K);",
        "{y, v, y .* v} ~ multi_normal({v, y, y}, K);",
        "y ~ normal(L * v + gp_matern52_cov(p, p[2:n], a, r) * v[2:n], 3);",
        "D ~ multi_gp(K, v);",
        "K ~ wishart(n + a, add_diag(D * D', r));",
        "L ~ inv_wishart_cholesky(n + a, diag_post_multiply(L, v));",
    ] {
        assert_agree(31, statements);
    }
}

#[test]
fn a_gaussian_process_has_no_operation_for_each_cell() {
    let statements = "y ~ multi_normal(v, K + gp_exp_quad_cov(p, 1, {r, a}) * b^2);";
    let lines = model(150, statements, Engine::Compiled).explain().join("\n");
    let counts = lines
        .split([':', ';'])
        .filter(|part| part.contains("operations batched") || part.contains("one by one"));
    let scalars: usize =
        counts.map(|part| part.split_whitespace().next().unwrap().parse::<usize>().unwrap()).sum();
    assert!((1..150 * 150 / 4).contains(&scalars), "{lines}");
}

#[test]
fn solves_and_decompositions() {
    for expression in [
        "mdivide_left_tri_low(L, D)",
        "mdivide_right_tri_low(K, L)",
        "(K + D) \\ (v * y')",
        "inverse(K + D)",
        "inverse_spd(K)",
        "chol2inv(L)",
        "log_determinant(K + D) * D + determinant(add_diag(b * D, 1))",
        "quad_form(K, D) + quad_form(K, v) + tcrossprod(L) + crossprod(D * b)",
        "eigenvectors_sym(K + diag_matrix(v)) * diag_matrix(eigenvalues_sym(K))",
        "svd_U(L + D) + diag_post_multiply(svd_V(L + D), singular_values(L))",
        "generalized_inverse(L + D)",
        "rows_dot_product(L, K) * columns_dot_self(L)",
        "b > 1 ? cholesky_decompose(-K) * D : exp(L)",
    ] {
        assert_agree(31, &format!("target += sum(D .* ({expression}));"));
    }
    assert_agree(450, "target += sum(sin(rows_dot_self(L[:, 1:3])));");
}

#[test]
fn faults_in_a_large_matrix_are_named() {
    for statements in [
        "K[20, 20] = -a; y ~ multi_normal(v, K);",
        "K[20, 3] = a; y ~ multi_normal(v, K);",
        "y ~ multi_normal(v, K + b * D);",
        "y ~ multi_normal_cholesky(v, K);",
        "L[20, 20] = -a; y ~ multi_normal_cholesky(v, L);",
    ] {
        assert_agree(31, &format!("{statements} // rejected"));
    }
}

#[test]
fn reductions_of_overlapping_slices() {
    for slice in [
        "i:n",
        "1:i",
        "(n + 1 - i):n",
        "1:(n + 1 - i)",
        "i:min(n, i + 29)",
        "max(1, n - i - 40):(n + 1 - i)",
    ] {
        assert_agree(
            101,
            &format!(
                "vector[n] wide = 900 * y * a; vector[n] gaps = v;
                 gaps[50] = 0; gaps[51] = 0; gaps[70] = gaps[60];
                 for (i in 1:n) {{
                   target += y[i] * (log_sum_exp(wide[{slice}]) + log_sum_exp(gaps[{slice}]));
                   target += sin(sum(gaps[{slice}])) + mean(v[{slice}]) + prod(v[{slice}]);
                   target += max(v[{slice}]) * min(wide[{slice}]);
                 }}"
            ),
        );
    }
}

#[test]
fn risk_sets_take_linear_work() {
    let cost = |n: usize| {
        let source = format!(
            "parameters {{ vector[{n}] e; }}
             model {{ for (i in 1:{n}) target += e[i] - log_sum_exp(e[i:{n}]); }}"
        );
        bind(&source, "{}", Engine::Compiled).unwrap().cost()
    };
    assert!(cost(1200) < 5 * cost(300));
}

/// A loop that fell back on a node for each number would still be right, but slow to compile.
#[test]
fn long_loops_are_traced_once() {
    for (body, phrase) in [
        ("for (i in 1:n) y[i] ~ normal(v[g[i]] * x[i], a);", "on arrays"),
        (
            "vector[n] m; for (i in 1:n) m[i] = exp(v[g[i]] + x[i]); y ~ student_t(3, m, a);",
            "on arrays",
        ),
        ("matrix[n, 3] e = x * v'; for (i in 1:n) g[i] ~ categorical_logit(e[i]');", "on arrays"),
        (
            "matrix[3, 3] P = diag_matrix(exp(v));
             for (i in 1:n) {
               P = inverse(quad_form(P, P + x[i]) + diag_matrix(exp(v)));
               P = P * P' * P * P' * P * P' * P * P' + diag_matrix(exp(v));
               y[i] ~ normal(P[1, 2], a);
             }",
            "one compiled step",
        ),
    ] {
        let source = format!(
            "transformed data {{
               int n = 3000; vector[n] x, y; array[n] int g;
               for (i in 1:n) {{ x[i] = sin(i); y[i] = cos(i); g[i] = 1 + i * i % 7 % 3; }}
             }}
             parameters {{ real<lower=0> a; vector[3] v; }}
             model {{ {body} }}"
        );
        let lines = bind(&source, "{}", Engine::Compiled).unwrap().explain().join("\n");
        assert!(lines.contains(phrase) && !lines.contains("000 operations"), "{body}\n{lines}");
    }
}

/// Here the mean or the chance underflows to zero in most rows, all of which have a count of zero.
#[test]
fn a_count_of_zero_needs_no_logarithm() {
    for body in [
        "y ~ poisson(a * exp(-b * x));",
        "y ~ binomial(3, Phi(a - b * x));",
        "for (i in 1:n) {y[i], 2} ~ multinomial(softmax([-b * x[i], a]'));",
    ] {
        let source = format!(
            "transformed data {{
               int n = 500; vector[n] x; array[n] int y;
               for (i in 1:n) {{ x[i] = square(i - 1); y[i] = i < 3; }}
             }}
             parameters {{ real<lower=0> a, b; }}
             model {{ {body} }}"
        );
        let [found, expected] = [Engine::Compiled, Engine::Dual]
            .map(|engine| evaluate(&bind(&source, "{}", engine).unwrap(), &POINT[..2]).unwrap());
        assert!(close(&found, &expected, 1e-9), "{body}\nfound {found:?}, expected {expected:?}");
    }
}
