use super::*;

const DRAWS: u64 = 4000;

/// Every draw of each column.
fn draws(blocks: Blocks) -> Vec<Vec<f64>> {
    let model = blocks.bind();
    let replicates = model.replicates(&point(&model)).unwrap_or_else(|why| panic!("{why}"));
    let mut sample = replicates.sampler();
    let rows: Vec<_> = (0..DRAWS).map(|draw| sample(&point(&model), 1, [1, draw])).collect();
    assert_eq!(rows[0].1, None, "{}", blocks.model);
    (0..rows[0].0.len()).map(|column| rows.iter().map(|row| row.0[column]).collect()).collect()
}

#[track_caller]
fn assert_mean(draws: impl Iterator<Item = f64> + Clone, expected: f64, what: &str) {
    let mean = draws.clone().sum::<f64>() / DRAWS as f64;
    let error = draws.map(|x| (x - mean).powi(2)).sum::<f64>().sqrt() / DRAWS as f64;
    assert!((mean - expected).abs() < 4.5 * error, "{what}: {mean} ± {error}, not {expected}");
}

#[test]
fn replicates_have_the_means_of_their_distributions() {
    let [a, b, _, w] = parameters();
    let (eta, chance) = (a + b * X[3], |x: f64| 1.0 / (1.0 + (-x).exp()));
    let functions = "real up_lpdf(real y, real m) { return normal_lpdf(y | m + 5, 1); }
        real up_rng(real m) { return normal_rng(m + 5, 1); }";
    let mixture = "for (n in 1:N) target += log_sum_exp({log(w) + normal_lpdf(y[n] | 10, s),
        log1m(w) - log(2) + normal_lpdf(y[n] | x[n], 1), log1m(w) - log(2) + normal_lpdf(y[n] | -8, 1)});";
    for (text, last) in [
        ("y ~ normal(a + b * x, s);", eta),
        ("y ~ normal_id_glm(to_matrix(x), a, [b]', s);", eta),
        ("log(y) ~ normal(a + b * x, s);", eta),
        ("y ~ normal(a + b * x, s); w ~ normal(0, sd(y));", eta),
        ("k ~ poisson_log_glm(to_matrix(x), a, [b]');", eta.exp()),
        ("k ~ neg_binomial_2_log_glm(to_matrix(x), a, [b]', s);", eta.exp()),
        ("k ~ binomial_logit(5, a + b * x);", 5.0 * chance(eta)),
        ("k ~ binomial_logit_glm(5, to_matrix(x), a, [b]');", 5.0 * chance(eta)),
        ("k[3:] ~ ordered_logistic(a + b * x[3:], [1]');", 1.0 + chance(eta - 1.0)),
        ("k[3:] ~ ordered_logistic_glm(to_matrix(x[3:]), [b]', [-a]');", 1.0 + chance(eta)),
        ("k[3:] ~ categorical_logit_glm(to_matrix(x[3:]), [0, a]', [[0, b]]);", 1.0 + chance(eta)),
        ("k ~ multinomial([w, w, w, 1 - 3 * w]');", 6.0 * (1.0 - 3.0 * w)),
        ("v ~ multi_normal_prec([a, b], [[2, 1], [1, 2]]);", b),
        ("for (n in 1:N) y[n] ~ up(x[n]);", X[3] + 5.0),
        ("for (n in 1:N) if (x[n] > a) y[n] ~ normal(9, s); else y[n] ~ normal(0, s);", 9.0),
        (mixture, 10.0 * w + (1.0 - w) * (X[3] - 8.0) / 2.0),
    ] {
        assert_mean(
            draws(Blocks { functions, ..model(text) }).pop().unwrap().into_iter(),
            last,
            text,
        );
    }
    let pairs = draws(model("v ~ multi_normal([0, 0], [[2, 1], [1, 2]]);"));
    assert_mean(pairs[0].iter().zip(&pairs[4]).map(|(a, b)| a * b), 1.0, "within a vector");
    assert_mean(pairs[0].iter().zip(&pairs[1]).map(|(a, b)| a * b), 0.0, "between vectors");
}

#[test]
fn replicates_respect_truncation_even_far_in_a_tail() {
    let zero_truncated = |rate: f64| rate / -(-rate).exp_m1();
    for (text, low, high, mean) in [
        ("y ~ exponential(1) T[0.25, ];", 0.25, f64::INFINITY, 1.25),
        ("y[2] ~ exponential(200) T[0.5, ];", 0.5, f64::INFINITY, 0.505),
        ("y[2] ~ double_exponential(60, 2) T[, 3];", f64::NEG_INFINITY, 3.0, 1.0),
        ("y[2] ~ uniform(0, 1e4) T[0.5, 3];", 0.5, 3.0, 1.75),
        ("k[2] ~ poisson(2) T[1, ];", 1.0, f64::INFINITY, zero_truncated(2.0)),
        ("k[2] ~ poisson(0.02) T[1, ];", 1.0, f64::INFINITY, zero_truncated(0.02)),
        ("k[2] ~ discrete_range(0, 999) T[, 3];", 0.0, 3.0, 1.5),
    ] {
        let column = draws(model(text)).remove(0);
        assert!(column.iter().all(|y| (low..=high).contains(y)), "{text}");
        assert_mean(column.into_iter(), mean, text);
    }
}

#[test]
fn hurdles_and_zero_inflation_have_their_zeros_and_their_means() {
    let [a, _, s, w] = parameters();
    let cases = |y, zero, other| {
        format!(
            "for (n in 1:N) if ({y}[n] == 0) target += {zero}; else {{ 0 ~ bernoulli(w); {y}[n] ~ {other}; }}"
        )
    };
    let (inflated, none) = ("log_mix(w, 0, poisson_lpmf(k[n] | s))", (-s).exp());
    for (text, zeros, mean) in [
        (cases("k", inflated, "poisson(s)"), w + (1.0 - w) * none, s),
        (cases("k", "log(w)", "poisson(s) T[1, ]"), w, s / (1.0 - none)),
        (cases("y", "log(w)", "lognormal(a, 0.5)"), w, (a + 0.125).exp()),
    ] {
        let column = draws(model(&text)).remove(1);
        assert_mean(column.iter().map(|&y| f64::from(y == 0.0)), zeros, &text);
        assert_mean(column.into_iter(), (1.0 - w) * mean, &text);
    }
}

#[test]
fn outcomes_are_named_as_the_model_wrote_them() {
    let blocks = Blocks {
        data: "vector[N] z = 2 * x;",
        ..model("for (n in 2:3) log(y[n]) ~ normal(a, s); z ~ normal(a, s);")
    };
    let observed = blocks.bind().observed(&POINT).unwrap();
    assert_eq!(observed[0].columns, ["log_y.2", "log_y.3"]);
    assert_close(&observed[0].values, &[Y[1].ln(), Y[2].ln()], "log(y)");
    assert_eq!(
        (&*observed[1].name, &observed[1].dims[..], &observed[1].lines[..]),
        ("z", &[4][..], &[7][..])
    );
}

#[test]
fn many_outcomes_that_are_each_made_of_all_the_data_are_refused_before_they_are_counted() {
    let text =
        "for (n in 1:N) target += log_mix(w, normal_lpdf(z[n] | a, s), normal_lpdf(z[n] | b, s));";
    let blocks = Blocks { data: "vector[N] z = y - sum(y) / N;", ..model(text) };
    let model = blocks.bind_with(&rows(&[0, 1, 2, 3].repeat(2500)), &Options::default()).unwrap();
    assert_refused(model.replicates(&POINT), 7, "counted", text);
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let functions = "real own_lpdf(real y, real m) { return -abs(y - m) - log(2); }";
    for (text, cause) in [
        ("y - a ~ normal(0, s);", "not data alone"),
        ("y ~ normal(a, s); target += normal_lccdf(5 | a, s);", "censored"),
        ("y[2:] ~ normal(y[:3], s);", "lagged"),
        ("for (n in 1:N) y[n] ~ normal([a, b], s);", "counted"),
        ("for (n in 1:N) if (k[n] > 0) k[n] ~ poisson(s);", "depends on the outcome"),
        ("for (n in 1:N) y[n] ~ own(a);", "own_rng"),
        (
            "for (n in 1:N) if (k[n] == 1) 1 ~ bernoulli(w); else k[n] ~ poisson(s);",
            "depends on the outcome",
        ),
        ("target += log_mix(w, normal_lpdf(y | a, s), normal_lpdf(y | b, s));", "joins"),
    ] {
        assert_refused(
            Blocks { functions, ..model(text) }.bind().replicates(&POINT),
            7,
            cause,
            text,
        );
    }
}
