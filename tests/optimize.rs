//! `hmcc optimize`, against modes that are known in closed form.

use std::f64::consts::TAU;

use serde_json::{Value, json};

use crate::harness::{Scratch, has};

/// Asserts a column's estimate to a millionth of its standard error, and that to six digits.
#[track_caller]
fn assert_column(report: &Value, name: &str, estimate: f64, error: f64) {
    let all = report["estimates"].as_array().unwrap();
    let row = all.iter().find(|row| row["name"] == name).unwrap();
    let found = ["estimate", "standard_error"].map(|key| row[key].as_f64().unwrap());
    let is_near =
        (found[0] - estimate).abs() < 1e-6 * error && (found[1] / error - 1.0).abs() < 1e-6;
    assert!(is_near, "{row} should be {estimate} ± {error}");
}

fn optimize(model: &str, options: &str, status: i32) -> Value {
    Scratch::with(model).hmcc(&format!("optimize m.hmc --seed 1 --json {options}"), status).json()
}

#[test]
fn a_regression_has_its_closed_forms_in_any_units() {
    let scratch = Scratch::with(
        "data { vector[12] x; vector[12] y; }
        parameters { real a; real b; real<lower=0> sigma; }
        transformed parameters { real variance = square(sigma); real at_first = a + b * x[1]; }
        model { y ~ normal(a + b * x, sigma); }",
    );
    for (origin, x_unit, y_unit) in [(0.0, 1.0, 1.0), (2000.0, 1e-5, 1e6), (-300.0, 1e6, 1e-7)] {
        let x: Vec<f64> = (0..12).map(|i| x_unit * (origin + f64::from(i))).collect();
        let y = [3.1, 2.2, 4.9, 4.1, 7.3, 5.8, 6.0, 9.4, 8.8, 8.1, 11.9, 10.2].map(|y| y_unit * y);
        scratch.write("m.data.json", json!({ "x": x, "y": y }).to_string());
        let (n, mean) = (12.0, |all: &[f64]| all.iter().sum::<f64>() / 12.0);
        let sum = |f: &dyn Fn(f64, f64) -> f64| x.iter().zip(y).map(|(&x, y)| f(x, y)).sum::<f64>();
        let (centre, level) = (mean(&x), mean(&y));
        let spread = sum(&|x, _| (x - centre).powi(2));
        let b = sum(&|x, y| (x - centre) * y) / spread;
        let squares = sum(&|x, y| (y - level - b * (x - centre)).powi(2));
        // The Jacobian of `sigma` takes one from the divisor.
        for (option, divisor) in [("", n), ("--jacobian", n - 1.0)] {
            let report =
                scratch.hmcc(&format!("optimize m.hmc --seed 1 --json {option}"), 0).json();
            let sigma = (squares / divisor).sqrt();
            let error_at = |x: f64| sigma * (1.0 / n + (x - centre).powi(2) / spread).sqrt();
            assert_column(&report, "a", level - b * centre, error_at(0.0));
            assert_column(&report, "b", b, sigma / spread.sqrt());
            assert_column(&report, "sigma", sigma, sigma / (2.0 * divisor).sqrt());
            assert_column(
                &report,
                "variance",
                sigma * sigma,
                sigma * sigma * (2.0 / divisor).sqrt(),
            );
            assert_column(&report, "at_first", level + b * (x[0] - centre), error_at(x[0]));
            let height = -divisor * (0.5 + sigma.ln()) - 0.5 * n * TAU.ln();
            assert!((report["log_density"].as_f64().unwrap() - height).abs() < 1e-8, "{report}");
        }
    }
}

#[test]
fn errors_are_on_the_declared_scale() {
    let report = optimize(
        "parameters { simplex[3] w; unit_vector[2] u; }
        model { {10, 30, 60} ~ multinomial(w); target += 25 * dot_product(u, [0.6, 0.8]'); }",
        "",
        0,
    );
    for (name, share) in [("w[1]", 0.1f64), ("w[2]", 0.3), ("w[3]", 0.6)] {
        assert_column(&report, name, share, (share * (1.0 - share) / 100.0).sqrt());
    }
    assert_column(&report, "u[1]", 0.6, 0.8 / 5.0);
}

#[test]
fn jacobians_of_every_kind_go_together() {
    let model = "parameters { real<lower=0> a; real u; real v; }
        transformed parameters { real b = exp(u); real c = lower_bound_jacobian(v, 0); jacobian += u; }
        model { [a, b, c] ~ gamma(5, 2); }";
    for (option, power) in [("", 4f64), ("--jacobian", 5.0)] {
        let report = optimize(model, option, 0);
        for name in ["a", "b", "c"] {
            assert_column(&report, name, power / 2.0, power.sqrt() / 2.0);
        }
    }
}

#[test]
fn the_climb_survives_rejections_and_bad_scales() {
    let report = optimize(
        "parameters { real a; real b; real<lower=0> c; real weak; real x; real y; }
        model {
            a ~ gamma(3, 1000); b ~ normal(1e6, 1e-2); c ~ gamma(2, 1e9); weak ~ normal(5, 1e6);
            x ~ normal(3, 1); y ~ normal(square(x), 0.01);
        }",
        "",
        0,
    );
    assert_column(&report, "a", 0.002, 2f64.sqrt() / 1000.0);
    assert_column(&report, "b", 1e6, 1e-2);
    assert_column(&report, "c", 1e-9, 1e-9);
    assert_column(&report, "weak", 5.0, 1e6);
    assert_column(&report, "y", 9.0, 6f64.hypot(0.01));
}

#[test]
fn no_finite_mode_exits_with_3_and_says_why() {
    let x = "[-2, -1, 1, 2, 3]'";
    for (parameters, statements, kind, words) in [
        (
            "real a; real b;",
            &*format!("{{0, 0, 1, 1, 1}} ~ bernoulli_logit(a + b * 1000 * {x});"),
            "infinite",
            "b goes to infinity",
        ),
        (
            "real a; real b;",
            "{0, 1, 1, 0, 0} ~ bernoulli_logit(a + b * [0, 0, 0, 1, 1]');",
            "infinite",
            "rising as b goes to minus infinity.",
        ),
        ("real a;", "target += a;", "infinite", "a goes to infinity"),
        (
            "real mu; real<lower=0> tau; vector[5] theta;",
            &format!("theta ~ normal(mu, tau); {x} ~ normal(theta, 3);"),
            "collapse",
            "as tau goes to 0.",
        ),
        ("real<lower=0, upper=1> p;", "p ~ beta(0.5, 2);", "collapse", "p goes to 0"),
        ("real<lower=0, upper=1> p;", "9 ~ binomial(9, p);", "boundary", "p goes to 1"),
        (
            "real m; real<lower=0> s;",
            "s ~ normal(0, 1); m ~ normal(99, 1);",
            "boundary",
            "as s goes to 0,",
        ),
        ("simplex[3] w;", "{4, 0, 2} ~ multinomial(w);", "boundary", "w[2] goes to 0"),
        ("ordered[2] m;", "[3, 1] ~ normal(m, 1);", "boundary", "m[2] goes to 2"),
        ("real a;", "a ~ exponential(1);", "boundary", "m.hmc:1"),
        (
            "real a; real b; real c;",
            &format!("{x} ~ normal(a + b, 1); c ~ normal(2, 1);"),
            "flat",
            "in a and b,",
        ),
        ("real a; real b;", &format!("{x} ~ normal(a * b, 1);"), "flat", "in a and b,"),
        ("real a; vector[3] b;", "a ~ normal(0, 1); b[:2] ~ normal(0, 1);", "flat", "in b[3],"),
        ("real a;", "a ~ double_exponential(0.3, 1); a ~ normal(0.123, 1);", "stalled", "kink"),
    ] {
        let scratch =
            Scratch::with(&format!("parameters {{ {parameters} }} model {{ {statements} }}"));
        for seed in 1..=3 {
            let report = scratch.hmcc(&format!("optimize m.hmc --seed {seed} --json"), 3).json();
            assert_eq!(report["no_mode"], kind, "{statements} {report}");
            assert_eq!(report["estimates"][0]["standard_error"], "nan");
            has(report["findings"][0]["message"].as_str().unwrap(), &[words]);
        }
        scratch.hmcc("optimize m.hmc --seed 1 --no-fail", 0).prints(&["This is not a mode"]);
    }
}

/// With all six effects equal, the density goes as `tau^-6` times the prior.
#[test]
fn a_local_mode_of_an_unbounded_density_is_a_caution() {
    for (bounds, priors, options, is_unbounded) in [
        ("", "tau ~ cauchy(0, 5); theta ~ normal(mu, tau);", "", true),
        (", upper=100", "theta ~ student_t(4, mu, tau);", "--jacobian", true),
        ("", "tau ~ gamma(6.5, 1); theta ~ normal(0.1, tau);", "", true),
        ("", "theta[2:] ~ normal(theta[:5], sqrt(tau));", "", true),
        ("", "tau ~ gamma(7.5, 1); theta ~ normal(mu, tau);", "", false),
        ("", "tau ~ inv_gamma(0.001, 0.001); theta ~ normal(mu, sqrt(tau));", "", false),
        ("", "tau ~ lognormal(0, 1); theta ~ normal(mu, tau);", "", false),
    ] {
        let model = format!(
            "parameters {{ real mu; real<lower=0{bounds}> tau; vector[6] theta; }}
            model {{ mu ~ normal(0, 5); {priors} [-3, 2, -1, 1, -2, 3] ~ normal(theta, 0.01); }}"
        );
        let report = optimize(&model, options, 0);
        assert_eq!(report["trust"], if is_unbounded { "caution" } else { "sound" }, "{priors}");
        if is_unbounded {
            has(&report["findings"].to_string(), &["only a local mode", "through tau."]);
        }
    }
}

/// Pooling the 30 effects costs 4.5 or 5,000 for each, and `tau = exp(-31)` then gains 480 in all.
#[test]
fn a_mode_that_is_lower_than_a_collapsed_hierarchy_is_called_local() {
    for (spread, is_local) in [(3, true), (100, false)] {
        let model = format!(
            "transformed data {{ vector[30] y = 50 + {spread} * inv_Phi(linspaced_vector(30, 0.5, 29.5) / 30); }}
            parameters {{ real mu; real<lower=0> tau; vector[30] theta; }}
            model {{ mu ~ normal(0, 100); tau ~ lognormal(0, 1); theta ~ normal(mu, tau); y ~ normal(theta, 1); }}"
        );
        let findings = optimize(&model, "", 0)["findings"].to_string();
        assert_eq!(findings.contains("only a local mode"), is_local, "{findings}");
    }
}

#[test]
fn several_modes_are_a_caution_and_a_start_chooses_one() {
    let scratch = Scratch::with(
        "parameters { real x; } model { target += log_mix(0.2, normal_lpdf(x | -9, 1), normal_lpdf(x | 9, 1)); }",
    );
    let report = scratch.hmcc("optimize m.hmc --seed 1 --starts 20 --json", 0).json();
    assert_column(&report, "x", 9.0, 1.0);
    assert_eq!(report["trust"], "caution");
    scratch.write("start.json", r#"{"x": -5}"#);
    assert_column(
        &scratch.hmcc("optimize m.hmc --init start.json --json", 0).json(),
        "x",
        -9.0,
        1.0,
    );
    scratch.write("start.json", r#"{"z": -5}"#);
    scratch.hmcc("optimize m.hmc --init start.json", 2).complains(&["none of the parameters (x)"]);
}

#[test]
fn a_model_may_have_no_parameters_or_too_many_for_a_hessian() {
    let height = optimize("model { 1 ~ bernoulli(0.25); }", "", 0)["log_density"].as_f64().unwrap();
    assert!((height - 0.25f64.ln()).abs() < 1e-12);
    let report = optimize(
        "parameters { vector[2001] x; } model { x ~ normal(7, exp(linspaced_vector(2001, -4, 4))); }",
        "--starts 1",
        0,
    );
    assert_eq!(report["trust"], "caution");
    let estimates = report["estimates"].as_array().unwrap();
    assert!(estimates.iter().all(|row| (row["estimate"].as_f64().unwrap() - 7.0).abs() < 1e-4));
}
