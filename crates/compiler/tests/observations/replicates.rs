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
fn point_masses_inside_a_users_function_need_no_generator() {
    let [_, _, s, w] = parameters();
    let functions = "real zip_lpmf(int k, real r, real w) { if (k == 0) return log_mix(w, 0, poisson_lpmf(0 | r)); return bernoulli_lpmf(0 | w) + poisson_lpmf(k | r); }
        real hurdle_lpmf(int k, real r, real w) { return k ? log1m(w) + poisson_lpmf(k | r) - log1m_exp(-r) : log(w); }
        real all_lpmf(array[] int k, real r, real w) { real lp = 0; for (n in k) lp += zip_lpmf(n | r, w); return lp; }
        real loop_lpmf(array[] int k, real r, real w) { real lp = 0; for (n in k) if (n == 0) lp += log_mix(w, 0, -r); else lp += log1m(w) + poisson_lpmf(n | r); return lp; }
        real ends_lpdf(real y, real w) { if (y == 0) return log(w); if (y == 1) return log(0.5); return log(0.5 - w) + beta_lpdf(y | 1, 3); }
        real table_lpmf(int k, vector p) { if (k == 0) return log1m(sum(p)); return log(p[k]); }";
    let none = (-s).exp();
    for (text, zeros, mean) in [
        ("for (n in 1:N) k[n] ~ zip(s, w);", w + (1.0 - w) * none, (1.0 - w) * s),
        ("k ~ loop(s, w);", w + (1.0 - w) * none, (1.0 - w) * s),
        ("k ~ all(s, w);", w + (1.0 - w) * none, (1.0 - w) * s),
        ("for (n in 1:N) k[n] ~ hurdle(s, w);", w, (1.0 - w) * s / (1.0 - none)),
        ("for (n in 1:N) z[n] ~ ends(w);", w, 0.5 + (0.5 - w) / 4.0),
        ("for (n in 1:N) k[n] ~ table([0.1, 0.2, 0.7 - w]');", w, 2.6 - 3.0 * w),
    ] {
        let blocks = Blocks {
            functions: &functions.replace('\n', " "),
            data: "vector[N] z = y / 3;",
            ..model(text)
        };
        let column = draws(blocks).remove(1);
        assert_mean(column.iter().map(|&y| f64::from(y == 0.0)), zeros, text);
        assert_mean(column.into_iter(), mean, text);
    }
}

#[test]
fn censoring_and_weights_are_left_out_of_a_replicate_and_truncation_by_hand_is_kept() {
    let [_, _, s, _] = parameters();
    for (text, mean, note) in [
        ("y[:3] ~ exponential(s); target += exponential_lccdf(y[4] | s);", 1.0 / s, "censoring"),
        (
            "for (n in 1:N) if (y[n] < 2) y[n] ~ exponential(s); else target += exponential_lccdf(2 | s);",
            1.0 / s,
            "censoring",
        ),
        (
            "for (n in 1:N) if (n < 3) y[n] ~ exponential(s); else target += log_diff_exp(exponential_lcdf(9 | s), exponential_lcdf(y[n] | s));",
            1.0 / s,
            "censoring",
        ),
        ("y ~ exponential(s); target += 3 * exponential_lccdf(5 | s);", 1.0 / s, "censoring"),
        ("for (n in 1:N) target += (k[n] + 1) * exponential_lpdf(y[n] | s);", 1.0 / s, "weights"),
        ("y ~ exponential(s); target += -N * exponential_lccdf(0.25 | s);", 0.25 + 1.0 / s, ""),
        ("k[2:] ~ poisson(s); target += -3 * poisson_lccdf(0 | s);", s / -(-s).exp_m1(), ""),
        (
            "for (n in 1:N) target += uniform_lpdf(y[n] | 0, 9 * s) - log_diff_exp(uniform_lcdf(4 | 0, 9 * s), uniform_lcdf(0.5 | 0, 9 * s));",
            2.25,
            "",
        ),
    ] {
        assert_mean(draws(model(text)).pop().unwrap().into_iter(), mean, text);
        let notes = model(text).bind().replicates(&POINT).unwrap().notes().concat();
        assert!(notes.contains(note) && notes.is_empty() == note.is_empty(), "{text}: {notes}");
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
    assert_refused(model.replicates(&POINT), 7, "joins", text);
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let functions = "real own_lpdf(real y, real m) { return -abs(y - m) - log(2); } real half_lpdf(real y, real m) { return normal_lpdf(y | m, 1) - log(Phi(m)); }";
    for (text, cause) in [
        ("y - a ~ normal(0, s);", "not data alone"),
        ("y ~ normal(a, s); target += normal_lccdf(y | b, s);", "several distributions"),
        ("for (n in 1:N) y[n] ~ half(a);", "half_rng"),
        ("for (n in 1:N) target += w * normal_lpdf(y[n] | a, s);", "not a mixture"),
        (
            "for (n in 1:N) if (y[n] > 0) target += log1m(w) + normal_lpdf(y[n] | a, s); else target += log(w);",
            "depends on the outcome",
        ),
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
