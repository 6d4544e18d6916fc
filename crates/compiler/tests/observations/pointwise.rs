use super::*;

#[track_caller]
fn check(blocks: Blocks, expected: &[f64]) {
    let model = blocks.bind();
    let pointwise = model.pointwise(&point(&model)).unwrap_or_else(|why| panic!("{why}"));
    assert_close(&pointwise.evaluator()(&point(&model)).unwrap(), expected, blocks.model);
}

fn each(term: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..4).map(term).collect()
}

fn poisson(k: f64, rate: f64) -> f64 {
    k * rate.ln() - rate - (1..=k as u32).map(|i| f64::from(i).ln()).sum::<f64>()
}

#[test]
fn every_way_to_write_a_regression_has_the_same_terms() {
    let [a, b, s, _] = parameters();
    let expected = each(|n| normal(Y[n], a + b * X[n], s));
    let functions = "real one_lpdf(real y, real m, real s) { return -square((y - m) / s) / 2 - log(s * sqrt(2 * pi())); }
        real all_lpdf(vector y, vector m, real s) { return sum(-square((y - m) / s) / 2 - log(s * sqrt(2 * pi()))); }
        real loop_lpdf(vector y, vector m, real s) { real lp = 0; for (n in 1:rows(y)) lp += one_lpdf(y[n] | m[n], s); return lp; }
        real part(array[] real y, int i, int j, vector m, real s) { return normal_lpdf(y | m[i:j], s); }
        void add_lp(vector y, vector m, real s) { y ~ normal(m, s); }";
    for text in [
        "y ~ normal(a + b * x, s);",
        "for (n in 1:N) y[N + 1 - n] ~ normal(a + b * x[N + 1 - n], s);",
        "target += normal_lpdf(y | a + b * x, s) + normal_lpdf(w | 0, 1); print(target());",
        "y ~ normal_id_glm(to_matrix(x), a, [b]', s);",
        "y[3:] ~ normal(a + b * x[3:], s); y[{2, 1}] ~ normal(a + b * x[{2, 1}], s);",
        "for (n in 1:N) if (x[n] > 1) y[n] ~ normal(a + b * x[n], s); else y[n] ~ one(a + b * x[n], s);",
        "for (n in 1:N) if (x[n] > a) y[n] ~ normal(a + b * x[n], s); else y[n] ~ one(a + b * x[n], s);",
        "vector[N] lp; for (n in 1:N) lp[n] = normal_lpdf(y[n] | a + b * x[n], s); target += lp;",
        "y ~ all(a + b * x, s);",
        "y ~ loop(a + b * x, s);",
        "target += reduce_sum(part, to_array_1d(y), 1, a + b * x, s);",
        "add_lp(y, a + b * x, s); target += log(s) - square(a - b);",
    ] {
        check(Blocks { functions, ..model(text) }, &expected);
    }
}

#[test]
fn truncation_belongs_to_each_term() {
    let [_, _, s, _] = parameters();
    let mass = (-0.25 * s).exp() - (-4.0 * s).exp();
    check(model("y ~ exponential(s) T[0.25, 4];"), &each(|n| s.ln() - s * Y[n] - mass.ln()));
}

#[test]
fn a_truncation_counts_once_for_each_outcome_whoever_wrote_the_density_or_its_cdf() {
    let [a, _, s, _] = parameters();
    let functions = "real poisson_log_lccdf(int k, real a) { return poisson_lccdf(k | exp(a)); }
        real exponential_lpdf(matrix y, real s) { return exponential_lpdf(to_vector(y) | s); }";
    let log_density = |text| {
        let model = Blocks { functions, ..model(text) }.bind();
        model.workspace().log_density(&POINT, &mut [0.0; 4]).unwrap()
    };
    let counts = (1..4).map(|n| poisson(K[n], a.exp()) - (-(-a.exp()).exp()).ln_1p());
    for (text, expected) in [
        ("k[2:] ~ poisson_log(a) T[1, ];", counts.sum::<f64>()),
        (
            "to_matrix(y) ~ exponential(s) T[0.25, ];",
            Y.iter().map(|y| s.ln() - s * (y - 0.25)).sum(),
        ),
    ] {
        assert_close(&[log_density(text) - log_density("")], &[expected], text);
    }
}

#[test]
fn mixtures_are_taken_apart_by_observation() {
    let [a, b, s, w] = parameters();
    let two =
        each(|n| (w * normal(Y[n], a, s).exp() + (1.0 - w) * normal(Y[n], b, 1.0).exp()).ln());
    for text in [
        "for (n in 1:N) target += log_mix(w, normal_lpdf(y[n] | a, s), normal_lpdf(y[n] | b, 1));",
        "for (n in 1:N) target += log_sum_exp({log(w / 2) + normal_lpdf(y[n] | a, s),
           log(w / 2) + normal_lpdf(y[n] | a, s), log1m(w) + normal_lpdf(y[n] | b, 1)});",
    ] {
        check(model(text), &two);
    }
    let inflated = "for (n in 1:N) if (k[n] == 0) target += log_sum_exp(log(w), log1m(w) + poisson_lpmf(k[n] | s));
        else { 0 ~ bernoulli(w); k[n] ~ poisson(s); }";
    let zero = |n: usize| if K[n] == 0.0 { w } else { 0.0 };
    check(model(inflated), &each(|n| (zero(n) + (1.0 - w) * poisson(K[n], s).exp()).ln()));
}

#[test]
fn outcomes_may_be_vectors_categories_transformed_several_or_partly_missing() {
    let [a, b, s, w] = parameters();
    let pairs = each(|n| normal(Y[n], a, s) + normal(X[n], b, s));
    check(model("v ~ multi_normal([a, b], identity_matrix(2) * s^2);"), &pairs);
    let chances = [w / 2.0, w / 2.0, (1.0 - w) / 4.0, 0.75 * (1.0 - w)];
    let categories =
        "for (n in 1:N) k[n] + 1 ~ categorical([w / 2, w / 2, (1 - w) / 4, 0.75 * (1 - w)]');";
    check(model(categories), &each(|n| chances[K[n] as usize].ln()));
    let logs = each(|n| normal(Y[n].ln(), a, s));
    check(model("log(y) ~ normal(a, s);"), &logs);
    check(Blocks { data: "vector[N] z = log(y);", ..model("z ~ normal(a, s);") }, &logs);
    let centred = Blocks { data: "vector[N] z = y - mean(y);", ..model("z ~ normal(a, s);") };
    check(centred, &each(|n| normal(Y[n] - 1.6875, a, s)));
    let both = [each(|n| poisson(K[n], s)), each(|n| normal(Y[n], a, s))].concat();
    check(model("y ~ normal(a, s); k ~ poisson(s);"), &both);
    let seen = [0, 2, 3].map(|n| normal(Y[n], a, s));
    check(model("for (n in 1:N) if (y[n] != 2) y[n] ~ normal(a, s);"), &seen);
    check(model("for (n in 1:N) target += (k[n] != 3) * normal_lpdf(y[n] | a, s);"), &seen);
    let imputed = model("append_row(y, missing) ~ normal(a, s);");
    check(Blocks { parameters: "real missing;", ..imputed }, &each(|n| normal(Y[n], a, s)));
}

#[test]
fn a_censored_outcome_is_an_observation_however_it_is_written() {
    let [a, b, s, _] = parameters();
    let rate = |n: usize| (a + b * X[n]).exp();
    let time = |n: usize| f64::from(K[n] < 2.0) * rate(n).ln() - rate(n) * Y[n];
    for text in [
        "for (n in 1:N) if (k[n] < 2) y[n] ~ exponential(r[n]); else target += exponential_lccdf(y[n] | r[n]);",
        "y[{1, 3}] ~ exponential(r[{1, 3}]); target += exponential_lccdf(y[{2, 4}] | r[{2, 4}]);",
        "for (n in 1:N) target += k[n] < 2 ? exponential_lpdf(y[n] | r[n]) : log1m(exponential_cdf(y[n] | r[n]));",
    ] {
        check(Blocks { transformed: "vector[N] r = exp(a + b * x);", ..model(text) }, &each(time));
    }
    let capped = "for (n in 1:N) if (y[n] < 2) y[n] ~ exponential(s); else target += exponential_lccdf(2 | s);";
    check(model(capped), &each(|n| if Y[n] < 2.0 { s.ln() - s * Y[n] } else { -2.0 * s }));
    let by_hand = "for (n in 1:N) if (y[n] == 2) target += -2 * s; else y[n] ~ exponential(s);";
    check(model(by_hand), &each(|n| if Y[n] == 2.0 { -2.0 * s } else { s.ln() - s * Y[n] }));
    let between = "y[1] ~ exponential(s); for (n in 2:N) target += log_diff_exp(exponential_lcdf(y[n] + 1 | s), exponential_lcdf(y[n] | s));";
    check(
        model(between),
        &each(|n| if n == 0 { s.ln() } else { (-(-s).exp()).ln_1p() } - s * Y[n]),
    );

    // Those at a limit come first, and a count stands for so many.
    let seen = each(|n| s.ln() - s * Y[n]);
    for (text, limits) in
        [("3 * exponential_lccdf(5 | s)", &[5.0; 3][..]), ("exponential_lccdf(x[2:] | s)", &X[1..])]
    {
        let expected: Vec<f64> =
            limits.iter().map(|limit| -s * limit).chain(seen.clone()).collect();
        check(model(&format!("y ~ exponential(s); target += {text};")), &expected);
    }
}

#[test]
fn truncation_by_hand_goes_to_its_own_row() {
    let [a, b, s, _] = parameters();
    let (data, transformed) = ("vector[N] entry = (x + 2) / 10;", "vector[N] r = exp(a + b * x);");
    let late = |rate: f64, n: usize| rate.ln() - rate * (Y[n] - (X[n] + 2.0) / 10.0);
    let (own, shared) = (each(|n| late((a + b * X[n]).exp(), n)), each(|n| late(s, n)));
    let alike = each(|n| s.ln() - s * Y[n] - ((-0.25 * s).exp() - (-4.0 * s).exp()).ln());
    for (text, expected) in [
        ("y ~ exponential(r); target += -exponential_lccdf(entry | r);", &own),
        (
            "for (n in 1:N) target += -exponential_lccdf(entry[n] | exp(a + b * x[n])); y ~ exponential(r);",
            &own,
        ),
        ("y ~ exponential(s); target += -exponential_lccdf(entry | s);", &shared),
        ("y ~ late(r, entry);", &own),
        (
            "for (n in 1:N) target += exponential_lpdf(y[n] | s) - exponential_lccdf(entry[n] | s);",
            &shared,
        ),
        (
            "y ~ exponential(s); target += -N * log_diff_exp(exponential_lcdf(4 | s), exponential_lcdf(0.25 | s));",
            &alike,
        ),
    ] {
        let functions = "real late_lpdf(vector y, vector r, vector t) { return exponential_lpdf(y | r) - exponential_lccdf(t | r); }";
        check(Blocks { functions, data, transformed, ..model(text) }, expected);
    }
    let prior = model("c ~ normal(a, 1); target += -normal_lccdf(0 | a, 1); y ~ normal(b * c, s);");
    check(
        Blocks { parameters: "real<lower=0> c;", ..prior },
        &each(|n| normal(Y[n], b * 0.3f64.exp(), s)),
    );
}

#[test]
fn weights_and_summaries_come_with_a_note() {
    let [a, _, s, _] = parameters();
    for (text, weights, note) in [
        (
            "for (n in 1:N) target += (k[n] + 0.5) * normal_lpdf(y[n] | a, s);",
            K.map(|k| k + 0.5),
            "weighted",
        ),
        ("target += 0.5 * normal_lpdf(y | a, s);", [0.5; 4], "weighted"),
        ("y ~ normal(a, s); w ~ normal(mean(y), 2.5 * sd(y));", [1.0; 4], "summary"),
    ] {
        check(model(text), &each(|n| weights[n] * normal(Y[n], a, s)));
        let notes = model(text).bind().pointwise(&POINT).unwrap().notes().concat();
        assert!(notes.contains(note) && notes.contains("line 7"), "{notes}");
    }
}

#[test]
fn cases_may_be_inside_a_users_function_and_so_may_a_loop_on_a_parameter() {
    let [_, _, s, w] = parameters();
    let functions = "real zip_lpmf(int k, real r, real w) { if (k == 0) return log_mix(w, 0, -r); return log1m(w) + poisson_lpmf(k | r); }
        real all_lpmf(array[] int k, real r, real w) { real lp = 0; for (n in k) if (n == 0) lp += log_mix(w, 0, -r); else lp += log1m(w) + poisson_lpmf(n | r); return lp; }
        real series_lpmf(int k, real r) { real z = 0, t = 1; int j = 0; while (t > 1e-18) { z += t; j += 1; t *= r / j; } return k * log(r) - lgamma(k + 1) - log(z); }";
    let inflated = each(|n| (f64::from(K[n] == 0.0) * w + (1.0 - w) * poisson(K[n], s).exp()).ln());
    let hurdle = each(|n| {
        if K[n] == 0.0 { w.ln() } else { (1.0 - w).ln() + poisson(K[n], s) - (-(-s).exp()).ln_1p() }
    });
    for (text, expected) in [
        ("for (n in 1:N) k[n] ~ zip(s, w);", &inflated),
        ("k ~ all(s, w);", &inflated),
        (
            "for (n in 1:N) { (k[n] == 0) ~ bernoulli(w); if (k[n] > 0) k[n] ~ poisson(s) T[1, ]; }",
            &hurdle,
        ),
        ("for (n in 1:N) k[n] ~ series(s);", &each(|n| poisson(K[n], s))),
    ] {
        check(Blocks { functions: &functions.replace('\n', " "), ..model(text) }, expected);
    }
}

#[test]
fn an_outcome_that_predicts_another_of_its_row_is_left_out_with_it() {
    let [_, b, s, _] = parameters();
    let (first, second) = (|n: usize| normal(X[n], 0.0, s), |n: usize| normal(Y[n], b * X[n], s));
    check(model("x ~ normal(0, s); y ~ normal(b * x, s);"), &each(|n| first(n) + second(n)));
    let missing = model("x ~ normal(0, s); append_row(y[:3], c) ~ normal(b * x, s);");
    let expected = each(|n| first(n) + if n < 3 { second(n) } else { 0.0 });
    check(Blocks { parameters: "real c;", ..missing }, &expected);
}

#[test]
fn whatever_else_depends_on_the_outcomes_is_refused_with_its_line() {
    let functions = "real shared_lpdf(vector y, real r) { real lp = rows(y) * log(r); for (n in 1:rows(y)) lp += -r * y[n]; return lp; }"
        .replace('\n', " ");
    for (text, cause) in [
        ("vector[N] err = y - a; err ~ normal(0, s);", "not data alone"),
        ("k ~ poisson(s); y - a ~ normal(0, s);", "not data alone"),
        ("y ~ normal(a, s); target += normal_lcdf(0 | b, 0.1);", "cannot be matched"),
        ("y ~ normal(a, s); target += -normal_lccdf(0 | a, s);", "cannot be matched"),
        ("y ~ normal(a, s); target += -N * normal_lccdf(0 | b, s);", "cannot be matched"),
        (
            "y ~ normal(a, s); for (n in 1:N) target += -normal_lccdf(x[n] - 2 | a, s);",
            "cannot be matched",
        ),
        ("y ~ normal(a, s); target += -s * x[4];", "not a density"),
        ("x ~ normal(0, s); y ~ normal(b * x[1], s);", "lagged"),
        ("y[2:] ~ normal(a + b * y[:3], s);", "lagged"),
        ("y ~ normal(a, s) T[min(y), ];", "constraint"),
        ("mean(y) ~ normal(a, s); k ~ poisson(s);", "summary"),
        ("y ~ normal(a, s); w ~ normal(y[1], 1);", "depends on the outcomes"),
        ("log(y) ~ normal(a, s); target += -log(y);", "depends on the outcomes"),
        (
            "y ~ normal(a, s); for (n in 1:N) if (y[n] > 1) target += log(w);",
            "depends on the outcomes",
        ),
        ("y ~ normal(a, s); if (y[2] < a) reject(1);", "rejects"),
        ("y ~ normal(a, s); y[2] ~ normal(b, s);", "counted"),
        ("y[{1, 2, 3, 3}] ~ normal(a, s);", "counted"),
        ("for (n in 1:N) y[n] ~ normal([a, b], s);", "counted"),
        ("y[2:] - y[:3] ~ normal(a, s);", "counted"),
        ("for (n in 1:N) target += x[n] * normal_lpdf(y[n] | a, s);", "weighted"),
        ("for (n in 1:N) if (x[n] < 9 * a) y[n] ~ normal(a, s);", "weighted"),
        ("for (n in 1:N) target += w * normal_lpdf(y[n] | a, s);", "weighted"),
        ("target += log_mix(w, normal_lpdf(y | a, s), normal_lpdf(y | b, s));", "mixture"),
        (
            "for (n in 1:N) target += log_sum_exp(normal_lpdf(y[n] | a, s), normal_lpdf(y[n] | b, s));",
            "add up",
        ),
        (
            "for (n in 1:N) target += w * normal_lpdf(y[n] | a, s) + (1 - w) * normal_lpdf(y[n] | b, s);",
            "other than as a mixture",
        ),
        (
            "for (n in 1:N) if (k[n] == 0) 1 ~ bernoulli(w); else { 0 ~ bernoulli(w); k[n] ~ poisson(s); }",
            "cases do not add up",
        ),
        (
            "for (n in 1:N) if (k[n] == 0) 1 ~ bernoulli(w); else k[n] ~ poisson(s) T[1, ];",
            "cases do not add up",
        ),
        ("y ~ multi_normal(a + x, identity_matrix(N));", "one observation"),
        ("y ~ shared(s);", "one observation"),
        ("k ~ poisson(s); target += -N * log1m_exp(-s);", "not a density"),
        ("k ~ poisson(s); target += -square(y - a);", "not a density"),
        ("y ~ normal(a, s); target += k[2] * log(Phi(a));", "not a density"),
        ("for (n in 1:N) target += normal_lpdf(y[n] | a, s) + log(2);", "constant"),
        ("y ~ normal(a, s); 1 ~ bernoulli(w);", "fixed number"),
        ("y ~ normal(a, s); target += -0.5 * target();", "counted"),
        ("w ~ beta(2, 2);", "no term"),
    ] {
        let model = Blocks { functions: &functions, ..model(text) }.bind();
        assert_refused(model.pointwise(&point(&model)), 7, cause, text);
    }
    for (parameters, text, line, cause) in [
        ("real<upper=min(y)> c;", "y ~ normal(a, s);", 4, "constraint"),
        ("vector<lower=y>[N] c;", "y ~ normal(a, s); c ~ normal(0, 1);", 4, "constraint"),
        ("real<lower=x[4]> c;", "y ~ normal(a, s); c ~ normal(a, s);", 7, "censored"),
        ("vector<upper=0>[2] c;", "y ~ normal(a, s); c ~ normal(a, s);", 7, "censored"),
        ("real<upper=0> c;", "y ~ exponential(exp(b * x)); c ~ normal(b, 1);", 7, "censored"),
        (
            "real<upper=0> c;",
            "x ~ normal(a, s); c ~ normal(a, s); y ~ normal(c, 1);",
            7,
            "censored",
        ),
    ] {
        let model = Blocks { parameters, ..model(text) }.bind();
        assert_refused(model.pointwise(&point(&model)), line, cause, parameters);
    }
}

#[test]
fn outcomes_are_the_same_only_on_the_same_rows_and_scale() {
    let outcomes = |text, term: &str, order: &[usize]| {
        let generated = format!("vector[N] log_lik; for (n in 1:N) log_lik[n] = {term};");
        let blocks = Blocks { generated: &generated, ..model(text) };
        let model = blocks.bind_with(&rows(order), &Options::default()).unwrap();
        match term {
            "0" => model.pointwise(&POINT).unwrap().outcomes().clone(),
            _ => model.outcomes_of("log_lik", &POINT).unwrap(),
        }
    };
    let (all, plain, logged) = (&[0, 1, 2, 3][..], "y ~ normal(a, s);", "log(y) ~ normal(a, s);");
    let mixed = "log_mix(w, normal_lpdf(y[n] | a, s), normal_lpdf(y[n] | b, s))";
    for (text, term, order, same) in [
        ("y ~ lognormal(a, s);", "0", all, true),
        (logged, "lognormal_lpdf(y[n] | a, s)", all, true),
        (logged, "normal_lpdf(log(y[n]) | a, s) - log(y[n])", all, true),
        (plain, mixed, all, true),
        (plain, "-square(y[n] - a)", all, true),
        (logged, "0", all, false),
        (logged, "normal_lpdf(log(y[n]) | a, s)", all, false),
        (logged, "-square(log(y[n]) - a)", all, false),
        (plain, "normal_lpdf(log(y[n]) - a | 0, s)", all, false),
        (plain, "0", &[1, 0, 2, 3], false),
        (plain, "normal_lpdf(y[n] | a, s)", &[0, 1, 2, 2], false),
        (plain, "0", &[0, 1, 2], false),
    ] {
        let difference = outcomes(plain, "0", all).difference(&outcomes(text, term, order));
        assert_eq!(difference.is_none(), same, "{text} {term} {order:?}: {difference:?}");
    }
    let censored = "for (n in 1:N) if (k[n] < 2) y[n] ~ normal(a, s); else target += normal_lccdf(y[n] | a, s);";
    let own =
        outcomes(censored, "k[n] < 2 ? normal_lpdf(y[n] | a, s) : normal_lccdf(y[n] | a, s)", all);
    assert_eq!(own.difference(&outcomes(censored, "0", all)), None);
    assert!(own.difference(&outcomes(plain, "0", all)).unwrap().contains("censored"));
    let counts = outcomes("k ~ poisson(s);", "0", all);
    assert!(counts.difference(&outcomes("k ~ normal(a, s);", "0", all)).unwrap().contains("ints"));
}
