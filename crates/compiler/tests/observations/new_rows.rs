use hmcc_compiler::analysis::{NewData, Predictor};

use super::*;

/// A predictor for rows with these values of `x`, and no outcomes.
fn predictor(blocks: Blocks, x: &[f64], keep: &[&str]) -> Result<Predictor, Error> {
    let (model, data) = (blocks.bind(), rows(&vec![0; x.len()]).with("x", x));
    let keep: Vec<String> = keep.iter().map(|&name| name.into()).collect();
    let new = NewData { data: &data, absent: &["y".to_owned()] };
    model.predictor(&[point(&model)], Some(new), &keep)
}

fn predicted(blocks: Blocks, x: &[f64], keep: &[&str]) -> Vec<f64> {
    let predictor = predictor(blocks, x, keep).unwrap_or_else(|why| panic!("{why}"));
    predictor.sampler()(&point(&blocks.bind()), 0, [1, 1]).0
}

#[test]
fn a_row_is_centred_and_scaled_as_in_the_fit_whatever_comes_with_it() {
    let [a, b, ..] = parameters();
    let (mean, sd) = (1.375, (13.6875f64 / 3.0).sqrt());
    let functions = "vector scaled(vector x) { return (x - mean(x)) / sd(x); }";
    let by_columns =
        "matrix[N, 2] Z = append_col(2 * x, x); for (j in 1:2) for (n in 1:N) Z[n, j] += 0;
        for (j in 1:2) Z[, j] = (Z[, j] - mean(Z[, j])) / sd(Z[, j]);";
    for (data, z) in [
        ("vector[N] z = (x - mean(x)) / sd(x);", "z"),
        ("real m = mean(x), d = sqrt(variance(x));", "(x - m) / d"),
        ("vector[N] z; for (n in 1:N) z[n] = (x[n] - mean(x)) / sd(x);", "z"),
        (by_columns, "Z[, 2]"),
        ("", "(x - mean(x)) / sd(x)"),
        ("", "scaled(x)"),
    ] {
        // With so small a scale, a replicate shows its mean.
        let (text, generated) = (
            format!("y ~ normal(a + b * ({z}), 1e-13);"),
            format!("vector[N] mu = a + b * ({z});"),
        );
        let blocks = Blocks { functions, data, generated: &generated, ..model(&text) };
        for x in [&[7.0][..], &[7.0, -3.0, 20.0], &[20.0, 7.0], &[1.0, 2.0, 3.0, 7.0]] {
            let expected: Vec<f64> = x.iter().map(|x| a + b * (x - mean) / sd).collect();
            assert_close(&predicted(blocks, x, &[]), &expected.repeat(2), data);
        }
    }
}

#[test]
fn what_pools_the_rows_in_any_other_way_is_refused_with_its_line() {
    for (data, z, line) in [
        ("vector[N] z = x - sum(x) / N;", "z", 3),
        ("real m = 0; for (n in 1:N) m += x[n] / N;", "x - m", 3),
        ("vector[N] z = qr_thin_Q(to_matrix(x))[, 1] * sqrt(N - 1);", "z", 3),
        ("vector[N] z = cumulative_sum(x);", "z", 3),
        ("vector[N] z = x - x[1];", "z", 3),
        ("vector[N] z = linspaced_vector(N, 1, N);", "z", 3),
        ("", "x / sqrt(N)", 7),
        ("", "b * x - mean(b * x)", 7),
    ] {
        let text = format!("y ~ normal(a + b * ({z}), s);");
        for x in [&[7.0][..], &[7.0, -3.0, 20.0], &[1.0, 2.0, 3.0, 7.0]] {
            assert_refused(predictor(Blocks { data, ..model(&text) }, x, &[]), line, "rows", &text);
        }
    }
    for generated in [
        "vector[N] share = x / sum(x);",
        "array[N] int z = bernoulli_logit_rng(b * (x - x[1]));",
        "array[N] real z; for (n in 1:N) z[n] = normal_rng(a * n, s);",
    ] {
        let blocks = Blocks { generated, ..model("y ~ normal(a + b * x, s);") };
        assert_refused(predictor(blocks, &[7.0, 1.0], &[]), 8, "other rows", generated);
        assert_eq!(predicted(blocks, &[7.0, 1.0], &["y"]).len(), 2);
    }
    let (data, generated) = ("real root = sqrt(N);", "real slope = b / root;");
    let blocks = Blocks { data, generated, ..model("y ~ normal(b / root * x, s);") };
    assert_refused(predictor(blocks, &[7.0, 1.0], &["slope"]), 3, "other rows", generated);
}

#[test]
fn a_model_that_needs_sorted_rows_predicts_for_sorted_rows() {
    let [a, b, ..] = parameters();
    let sorted =
        Blocks { data: "vector[N] z = sort_asc(x);", ..model("y ~ normal(a + b * z, 1e-13);") };
    assert_close(&predicted(sorted, &[1.0, 7.0], &[]), &[a + b, a + 7.0 * b], "sorted");
    assert_refused(predictor(sorted, &[1.0, 7.0, 3.0], &[]), 3, "other rows", "unsorted");
    let many: Vec<f64> = (0..1000).map(|i| f64::from(if i == 501 { 0 } else { i })).collect();
    assert_refused(predictor(sorted, &many, &[]), 3, "other rows", "many");

    let decay = Blocks {
        functions: "vector slope(real t, vector z, real b) { return -b * z; }",
        transformed: "array[N] vector[1] z = ode_rk45(slope, [a]', -2, to_array_1d(x), b);",
        ..model("y ~ normal(z[, 1], 1e-13);")
    };
    for (found, t) in predicted(decay, &[0.0, 1.0, 8.0], &[]).into_iter().zip([2.0, 3.0, 10.0]) {
        assert!((found - a * (-b * t).exp()).abs() < 1e-5, "{found} at {t}");
    }
}

#[test]
fn totals_are_of_the_new_rows_and_what_needs_the_outcomes_is_left_out() {
    let [a, b, ..] = parameters();
    let generated = "real intercept = a - b * mean(x), total = sum(x), level = mean(y);
        vector[N] log_lik, positive, joint = multi_normal_rng(x, identity_matrix(N) + 1);
        for (n in 1:N) { log_lik[n] = normal_lpdf(y[n] | a, s); positive[n] = -1;
          while (positive[n] < 0) positive[n] = normal_rng(0, 1); }
        real<lower=0> worst = -min(log_lik);";
    let blocks = Blocks { generated, ..model("y ~ normal(a + b * (x - mean(x)), s);") };
    let found = predictor(blocks, &[7.0, 1.0], &[]).unwrap_or_else(|why| panic!("{why}"));
    let names: Vec<&str> = found.variables().iter().map(|one| &*one.name).collect();
    assert_eq!(names, ["intercept", "total", "positive", "joint"]);
    assert!(found.notes().concat().contains("`level`, `log_lik`, `worst`"));
    assert_close(&predicted(blocks, &[7.0, 1.0], &[])[..2], &[a - b * 1.375, 8.0], "totals");
}

#[test]
fn a_standardised_outcome_keeps_the_scale_of_the_fit() {
    let (data, generated) = ("real m = mean(y); vector[N] z = y - m;", "vector[N] mu = m + b * x;");
    let blocks = Blocks { data, generated, ..model("z ~ normal(b * x, 1e-13);") };
    assert_close(
        &predicted(blocks, &[5.0], &[]),
        &[1.6875 + 5.0 * POINT[1], 5.0 * POINT[1]],
        "scale",
    );
}

#[test]
fn draws_are_not_reused_for_other_parameters() {
    for (parameters, text, cause) in [
        (
            "vector[N] e;",
            "e ~ std_normal(); y ~ normal(e + x, s);",
            "belong to the rows of the fit",
        ),
        (
            "vector[size(x)] e;",
            "e ~ std_normal(); y ~ normal(e + x, s);",
            "belong to the rows of the fit",
        ),
        ("real<lower=x[1]> e;", "y ~ normal(e + x, s);", "bounds"),
    ] {
        let blocks = Blocks { parameters, ..model(text) };
        assert_refused(predictor(blocks, &[1.0, 2.0, 3.0, 7.0], &[]), 4, cause, parameters);
        assert_refused(predictor(blocks, &[1.0, 2.0], &[]), 4, "parameter `e`", parameters);
    }
}

#[test]
fn an_index_may_repeat_or_name_each_row_once() {
    let predict = |declared: &str, statement: &str, fit: &str, new: &str| {
        let source = format!(
            "data {{ int N, M; vector[N] x; {declared} }} parameters {{ real b; }}
             model {{ {statement} }}"
        );
        let [fit, new] = [fit, new].map(|text| Data::from_json("d", text).unwrap());
        let model = Model::new(&Program::new("m.hmc", &source).unwrap(), &fit, &Options::default())
            .unwrap();
        let new = NewData { data: &new, absent: &["y".to_owned()] };
        model
            .predictor(&[vec![2.0]], Some(new), &[])
            .map(|made| made.sampler()(&[2.0], 0, [1, 1]).0)
    };
    let table = "array[M] int<lower=1, upper=N> i; vector[M] y;";
    let fit = r#"{"N": 3, "M": 4, "x": [1, 2, 6], "i": [1, 3, 3, 2], "y": [0, 0, 0, 0]}"#;
    let new = r#"{"N": 2, "M": 3, "x": [4, 9], "i": [2, 2, 1], "y": [0, 0, 0]}"#;
    let found = predict(table, "y ~ normal(b * (x[i] - mean(x)), 1e-13);", fit, new).unwrap();
    assert_close(&found, &[12.0, 12.0, 2.0], "repeated");
    let pooled = "y ~ normal(b * (x[i] - sum(x) / N), 1);";
    assert_refused(predict(table, pooled, fit, new), 2, "other rows", pooled);

    let fit = r#"{"N": 3, "M": 0, "x": [1, 2, 6], "i": [1, 2, 3], "y": [0, 0, 0]}"#;
    let new = r#"{"N": 2, "M": 0, "x": [4, 9], "i": [2, 1], "y": [0, 0]}"#;
    let found = predict(
        "array[N] int<lower=1, upper=N> i; vector[N] y;",
        "y ~ normal(b * x[i], 1e-13);",
        fit,
        new,
    );
    assert_close(&found.unwrap(), &[18.0, 8.0], "unique");
}

#[test]
fn censoring_and_truncation_inside_a_users_function_leave_each_row_its_own() {
    let [a, b, ..] = parameters();
    let functions = "real cut_lpdf(vector y, vector m) { return normal_lpdf(y | m, 1e-13) - normal_lccdf(-9 | m, 1e-13); }
        real late_lpdf(real y, real m, int k) { return k ? normal_lpdf(y | m, 1e-13) : normal_lccdf(y | m, 1e-13); }";
    for text in ["y ~ cut(a + b * x);", "for (n in 1:N) y[n] ~ late(a + b * x[n], k[n]);"] {
        let found = predicted(Blocks { functions, ..model(text) }, &[7.0, -3.0], &[]);
        assert_close(&found, &[a + 7.0 * b, a - 3.0 * b], text);
    }
}

#[test]
fn a_multinomial_whose_counts_are_absent_is_not_replicated() {
    for family in ["multinomial_logit", "own"] {
        let source = format!(
            "functions {{ real own_lpmf(array[] int y, vector m) {{ return multinomial_lpmf(y | softmax(m)); }} }}
             data {{ int N; vector[N] x; array[N, 2] int y; }} parameters {{ real b; }}
             model {{ for (n in 1:N) y[n] ~ {family}([0, b * x[n]]'); }}"
        );
        let fit = r#"{"N": 2, "x": [1, 2], "y": [[1, 4], [3, 2]]}"#;
        let new = r#"{"N": 1, "x": [4], "y": [[0, 0]]}"#;
        let [fit, new] = [fit, new].map(|text| Data::from_json("d", text).unwrap());
        let program = Program::new("m.hmc", &source).unwrap();
        let model = Model::new(&program, &fit, &Options::default()).unwrap();
        let new = NewData { data: &new, absent: &["y".to_owned()] };
        let predictor = model.predictor(&[vec![0.5]], Some(new), &[]).unwrap();
        assert_refused(predictor.observed().map_err(Error::clone), 3, "number of trials", family);
    }
}
