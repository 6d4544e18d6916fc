use super::*;

fn prior(blocks: Blocks) -> Result<Model, Error> {
    blocks.bind_with(&rows(&[0, 1, 2, 3]), &Options { prior_only: true, ..Options::default() })
}

#[test]
fn the_density_is_the_prior_whatever_the_observations_are() {
    let [a, b, s, w] = parameters();
    let expected = normal(a, 0.0, 3.0) + normal(b, 0.0, 1.0) - s + s.ln() + (w * (1.0 - w)).ln();
    let functions =
        "real own_lpdf(vector y, real m) { if (y[1] < m) reject(m); return -dot_self(y - m); }";
    for text in [
        "y ~ normal(a + b * x, s); k ~ poisson(s);",
        "target += normal_lpdf(y | a, s) + beta_lpdf(w | 1, 1);",
        // The outcomes are impossible at this point, which must not rule it out.
        "y ~ uniform(0, w);",
        "y ~ normal(a, s) T[, 3 + a];",
        "y ~ own(a);",
        "for (n in 1:N) target += log_mix(w, normal_lpdf(y[n] | a, s), normal_lpdf(y[n] | b, 1));",
        "for (n in 1:N) if (k[n] == 0) 1 ~ bernoulli(w); else { 0 ~ bernoulli(w); k[n] ~ poisson(s) T[1, ]; }",
        "for (n in 1:N) target += x[n] * normal_lpdf(y[n] | a, s);",
        "y[2:] ~ normal(b * y[:3], s);",
        "y[:3] ~ normal(a, s); target += normal_lccdf(y[4] | a, s) + 2 * normal_lcdf(0 | a, s);",
        "y ~ normal(a, s); target += -N * log1m(normal_cdf(0 | a, s));",
        "log(y) ~ normal(a, s); target += -log(y);",
        "target += log_mix(w, normal_lpdf(y | a, s), normal_lpdf(y | b, s));",
        "y ~ multi_normal(a + x, identity_matrix(N));",
    ] {
        let model =
            prior(Blocks { functions, ..model(text) }).unwrap_or_else(|why| panic!("{why}"));
        assert_close(
            &[model.workspace().log_density(&POINT, &mut [0.0; 4]).unwrap()],
            &[expected],
            text,
        );
        assert_eq!(model.omitted_lines(), [7]);
    }
}

#[test]
fn a_density_of_parameters_and_single_numbers_of_the_data_is_their_prior_if_they_have_no_other() {
    let bind = |declared: &str, statement: &str| {
        let source = format!(
            "data {{ real m; vector[2] y; }} parameters {{ {declared} }}
             model {{ {statement} y ~ normal(mu, 1); }}"
        );
        let data = Data::default().with("m", 4.0).with("y", [1.0, 2.0]);
        let options = Options { prior_only: true, ..Options::default() };
        Model::new(&Program::new("m.hmc", &source).unwrap(), &data, &options)
    };
    for (statement, z) in [("mu / m ~ std_normal();", 0.25), ("m - mu ~ normal(0, 1);", 3.0)] {
        let found =
            bind("real mu;", statement).unwrap().workspace().log_density(&[1.0], &mut [0.0]);
        assert_close(&[found.unwrap()], &[normal(z, 0.0, 1.0)], statement);
    }
    for (declared, statement) in [
        ("real mu;", "mu ~ normal(0, 9); m - mu ~ normal(0, 1);"),
        ("real<lower=0, upper=9> mu;", "m - mu ~ normal(0, 1);"),
        ("real mu;", "y[1] - mu ~ normal(0, 1);"),
    ] {
        assert_refused(bind(declared, statement), 2, "not data alone", statement);
    }
}

#[test]
fn outputs_stay_as_they_are_written() {
    let blocks =
        Blocks { transformed: "real total = normal_lpdf(y | a, s);", ..model("target += total;") };
    let ([a, _, s, _], mut row) = (parameters(), [0.0; 5]);
    prior(blocks).unwrap().workspace().outputs(&POINT, [1, 1], &mut row).unwrap();
    assert_close(&row[4..], &[Y.iter().map(|&y| normal(y, a, s)).sum()], "total");
}

#[test]
fn a_prior_that_is_tied_to_the_outcomes_or_improper_is_refused() {
    for (parameters, text, line, cause) in [
        ("", "k ~ poisson(s); y - a ~ normal(0, s);", 7, "not data alone"),
        ("real<upper=0> c;", "y ~ normal(a, s); c ~ normal(a, s);", 7, "censored"),
        ("", "k ~ poisson(s); target += -square(y - a);", 7, "not a density"),
        ("real c;", "append_row(y, c) ~ normal(a, s);", 7, "both"),
        ("real<upper=min(y)> c;", "y ~ normal(c, s);", 4, "constraint"),
        ("real c;", "y ~ normal(c, s);", 4, "improper"),
        ("real<lower=0> c; real d;", "d ~ normal(0, c); y ~ normal(d, s);", 4, "`c` a prior"),
        ("vector[N] c;", "c[2:] ~ normal(c[:3], 1); y ~ normal(c, s);", 4, "improper"),
        ("ordered[2] c;", "y ~ normal(c[1], s);", 4, "improper"),
    ] {
        assert_refused(prior(Blocks { parameters, ..model(text) }), line, cause, text);
    }
    let one = Blocks {
        parameters: "array[2] sum_to_zero_vector[2] c;",
        ..model("c[1] ~ std_normal(); y ~ normal(a, s);")
    };
    assert_refused(prior(one), 4, "improper", one.model);
    let parameters = "simplex[3] c; vector[N] z; cholesky_factor_corr[2] L;";
    prior(Blocks { parameters, ..model("target += -dot_self(z) / 2; y ~ normal(z, s);") }).unwrap();
}

#[test]
fn a_term_that_data_index_is_not_taken_for_a_prior_unless_it_is_a_square() {
    let prior = |term: &str| {
        let source = format!(
            "data {{ real y; array[2] int z; }} parameters {{ simplex[2] p; }}
             model {{ y ~ normal(p[1], 1); target += {term}; }}"
        );
        let data = Data::default().with("y", 1).with("z", [2, 1]);
        let options = Options { prior_only: true, ..Options::default() };
        Model::new(&Program::new("m.hmc", &source).unwrap(), &data, &options)
    };
    assert_refused(prior("sum(log(p[z]))"), 2, "not a density", "categorical by hand");
    prior("-0.5 * dot_self(p - p[z])").unwrap();
}

#[test]
fn a_single_number_of_the_data_is_not_taken_for_part_of_a_prior() {
    for term in [
        "target += -rate * time;",
        "time * rate ~ exponential(1);",
        "for (m in 1:M) target += -rate;",
    ] {
        let source = format!(
            "data {{ real t, time; int M; }} parameters {{ real<lower=0> rate; }} model {{ rate ~ gamma(2, 1);
             t ~ exponential(rate); {term} }}"
        );
        let data = Data::default().with("t", 1).with("time", 60).with("M", 2);
        let options = Options { prior_only: true, ..Options::default() };
        assert_refused(
            Model::new(&Program::new("m.hmc", &source).unwrap(), &data, &options),
            2,
            "data",
            term,
        );
    }
}

#[test]
fn a_prior_that_is_scaled_by_the_outcomes_is_kept_with_a_note() {
    let log_density = |model: &Model| model.workspace().log_density(&POINT, &mut [0.0; 4]).unwrap();
    let [plain, scaled] = ["y ~ normal(a, s);", "y ~ normal(a, s); w ~ normal(0, sd(y));"]
        .map(|text| prior(model(text)).unwrap());
    let expected = normal(parameters()[3], 0.0, (3.421875f64 / 3.0).sqrt());
    assert_close(&[log_density(&scaled) - log_density(&plain)], &[expected], "scaled");
    assert!(plain.prior_note().is_none() && scaled.prior_note().unwrap().contains("line 7"));
}
