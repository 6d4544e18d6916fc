//! The defaults on hard posteriors with exact answers, and the advice where no sampler could do.

use serde_json::Value;

use crate::harness::{Scratch, assert_mean, has, results, statistic};

const FUNNEL: &str = "parameters { real v; vector[9] x; } model { v ~ normal(0, 3); ";
const NECK: &str = "} generated quantities { real in_neck = v < -5; real v_squared = square(v); }";

fn report(model: &str, flags: &str, status: i32) -> Value {
    Scratch::with(model).hmcc(&format!("run m.hmc --seed 1 --json {flags}"), status).json()
}

#[track_caller]
fn assert_sound(report: &Value, means: &[(&str, f64)]) {
    for &(name, exact) in means {
        assert_mean(report, name, exact);
        assert!(statistic(report, name, "ess_bulk") > 400.0, "{name}");
    }
    assert_eq!(report["divergences"], 0, "{}", report["verdict"]);
}

#[track_caller]
fn assert_advice(report: &Value, phrases: &[&str]) {
    has(&report["verdict"]["advice"].to_string(), phrases);
}

#[test]
fn a_funnel_is_re_centred_however_it_is_written() {
    for prior in ["x ~ normal(0, exp(v / 2));", "target += -0.5 * dot_self(x) * exp(-v) - 4.5 * v;"]
    {
        let report = report(&format!("{FUNNEL}{prior}{NECK}"), "", 0);
        assert_sound(&report, &[("v_squared", 9.0), ("in_neck", 0.047_790_352_272_814_7)]);
        has(&report["notes"].to_string(), &["re-centred x."]);
    }
}

#[test]
fn centring_can_be_turned_off() {
    let model = format!("{FUNNEL}x ~ normal(0, exp(v / 2));{NECK}");
    let report = report(&model, "--no-centring --warmup 100 --draws 100 --no-fail", 0);
    assert!(!report["notes"].to_string().contains("re-centred"));
}

#[test]
fn draws_and_their_density_are_in_the_declared_variables() {
    let scratch = Scratch::with(
        "parameters { real v; real x; } model { v ~ std_normal(); x ~ normal(v, exp(v)); }",
    );
    scratch.hmcc("run m.hmc --seed 1 --output out --save-warmup", 0).prints(&["re-centred x"]);
    let csv = scratch.csv("out/chain-1.csv");
    for ((lp, v), x) in csv.column("lp__").iter().zip(csv.column("v")).zip(csv.column("x")) {
        let exact = -0.5 * (v * v + ((x - v) / v.exp()).powi(2)) - v - std::f64::consts::TAU.ln();
        assert!((lp - exact).abs() < 1e-9, "{lp} for {exact}");
    }
}

/// Twelve plates crossed with five samples, each far better measured than its prior says.
const CROSSED: &str = "
    transformed data {
      matrix[12, 5] y;
      for (j in 1:12) for (k in 1:5) y[j, k] = 20 + sin(j * j) + 2 * cos(k * k) + 0.1 * sin(7 * j * k);
    }
    parameters { real mean; vector<lower=0>[2] sd; vector[12] plate; vector[5] sample; }
    model {
      sd ~ lognormal(0, 1); plate ~ std_normal(); sample ~ std_normal();
      for (j in 1:12) y[j] ~ normal(mean + sd[1] * plate[j] + sd[2] * sample, 0.1);
    }
    generated quantities { vector[2] log_sd = log(sd); }";

/// In a balanced design, each factor's means are independent normals about the grand mean.
#[test]
fn crossed_effects_are_standardised_together() {
    let y = |j: f64, k: f64| 20.0 + (j * j).sin() + 2.0 * (k * k).cos() + 0.1 * (7.0 * j * k).sin();
    let means = |levels: u8, others: u8, y: &dyn Fn(f64, f64) -> f64| -> Vec<f64> {
        let mean =
            |j: u8| (1..=others).map(|k| y(j.into(), k.into())).sum::<f64>() / f64::from(others);
        (1..=levels).map(mean).collect()
    };
    let (plates, samples) = (means(12, 5, &y), means(5, 12, &|k, j| y(j, k)));
    let grand = plates.iter().sum::<f64>() / 12.0;
    let log_sd = |means: &[f64], noise: f64| {
        let (squares, freedom) =
            (means.iter().map(|x| (x - grand).powi(2)).sum::<f64>(), means.len() as f64 - 1.0);
        let density = |x: f64| {
            let variance = (2.0 * x).exp() + noise;
            (-0.5 * (x * x + freedom * variance.ln() + squares / variance)).exp()
        };
        let grid = || (-600..600).map(|i| f64::from(i) / 100.0);
        grid().map(|x| x * density(x)).sum::<f64>() / grid().map(density).sum::<f64>()
    };
    let scratch = Scratch::with(CROSSED);
    let report = scratch.hmcc("run m.hmc --seed 1 --json --threads 1 -o whole", 0).json();
    let exact = [
        ("mean", grand),
        ("log_sd[1]", log_sd(&plates, 0.01 / 5.0)),
        ("log_sd[2]", log_sd(&samples, 0.01 / 12.0)),
    ];
    assert_sound(&report, &exact);
    has(&report["notes"].to_string(), &["re-centred mean, plate and sample."]);
    assert!(report["gradients"]["sampling"].as_u64() < Some(60_000), "{}", report["gradients"]);

    scratch.hmcc("run m.hmc --seed 1 --draws 300 --threads 3 -o parts --no-fail", 0);
    scratch.hmcc("resume parts --draws 1000", 0);
    assert!(results(&scratch, "parts").0 == results(&scratch, "whole").0);
}

#[test]
fn a_random_walk_with_an_unknown_step() {
    let model = "parameters { real<lower=0> sigma; vector[40] x; }
        model { sigma ~ lognormal(-1, 1); x[1] ~ normal(0, sigma); x[2:] ~ normal(x[:39], sigma); }
        generated quantities { real log_sigma = log(sigma); real end = square(x[40] / sigma); }";
    assert_sound(&report(model, "", 0), &[("log_sigma", -1.0), ("end", 40.0)]);
}

#[test]
fn a_long_latent_series_settles_at_once() {
    let model = "transformed data { vector[80] y = sin(linspaced_vector(80, 1, 200)); }
        parameters { real mu; real<lower=-1, upper=1> phi; real<lower=0> s; vector[80] h; }
        model { mu ~ normal(0, 2); s ~ std_normal(); h[1] ~ normal(mu, s / sqrt(1 - phi^2));
          h[2:] ~ normal(mu + phi * (h[:79] - mu), s); y ~ normal(0, exp(h / 2)); }";
    let gradients = &report(model, "--draws 10", 3)["gradients"];
    assert!(gradients["warmup"].as_u64().unwrap() < 30_000, "{gradients}");
}

#[test]
fn a_thin_curved_ridge() {
    let model =
        "parameters { real x; real y; } model { x ~ std_normal(); y ~ normal(square(x), 0.05); }";
    assert_sound(&report(model, "", 0), &[("x", 0.0), ("y", 1.0)]);
}

#[test]
fn separate_modes_get_their_weights_or_are_not_trusted() {
    let model = "parameters { real other; real mu; } model { other ~ std_normal(); 100 ~ normal(square(mu), 1); }";
    let jumping = report(model, "", 0);
    assert_sound(&jumping, &[("mu", 0.0)]);
    assert!(jumping["notes"].to_string().contains("jump between 2 regions"), "{jumping}");
    for flags in ["--starts 0", "--sampler hmc"] {
        assert_advice(
            &report(model, flags, 3),
            &["separate modes: mu is near -10 in chains", "but near 10 in chains"],
        );
    }
    let alone = report(model, "--sampler hmc --chains 1", 3);
    assert_eq!(alone["verdict"]["findings"][0]["check"], "regions");
}

#[test]
fn an_improper_posterior_is_not_trusted() {
    let flat = "parameters { real held; real loose; } model { held ~ std_normal(); }";
    assert_advice(
        &report(flat, "--max-depth 6", 3),
        &["drift without settling in loose", "improper"],
    );
    let separated = "parameters { real slope; } model { {0, 0, 1, 1} ~ bernoulli_logit(slope * [-2, -1, 1, 2]'); }";
    assert_advice(&report(separated, "--max-depth 6", 3), &["slope", "improper"]);
}

#[test]
fn an_improper_posterior_with_a_local_mode_is_not_trusted() {
    let data = "transformed data { vector[12] x = linspaced_vector(12, 1, 12), y = 9 * x ./ (3 + x) + sin(x) / 5; }";
    let models = [
        (
            "range of v and k",
            "parameters { real<lower=0> v, k, s; } model { y ~ normal(v * x ./ (k + x), s); }",
        ),
        (
            "range of tau",
            "parameters { real mu; real<lower=0> tau; vector[12] theta; }
             model { target += -log(tau); theta ~ normal(mu, tau); x ~ normal(theta, 0.5); }",
        ),
        ("range of a", "parameters { real a; } model { y ~ normal(12 * inv_logit(a), 2); }"),
    ];
    for (words, model) in models {
        let scratch = Scratch::with(&format!("{data} {model}"));
        let said = scratch
            .hmcc("run m.hmc --seed 1 --draws 100 --warmup 50 --max-depth 5 --no-fail --json", 0);
        let report = said.json();
        let mut findings = report["verdict"]["findings"].as_array().unwrap().iter();
        let finding = findings.find(|finding| finding["message"].to_string().contains(words));
        assert!(finding.is_some_and(|finding| finding["trust"] == "untrusted"), "{}", said.out);
    }
}

/// The means are from quadrature over tau, with mu and theta integrated out.
#[test]
fn a_hierarchy_far_from_zero_or_at_odds_with_its_prior() {
    let model = |centre: f64, spread: f64, prior: f64| {
        format!(
            "transformed data {{ vector[30] y = {centre} + {spread} * inv_Phi(linspaced_vector(30, 0.5, 29.5) / 30); }}
             parameters {{ real mu; real<lower=0> tau; vector[30] theta; }}
             model {{ mu ~ normal(0, {prior}); tau ~ cauchy(0, 2.5); theta ~ normal(mu, tau); y ~ normal(theta, 1); }}"
        )
    };
    assert_sound(&report(&model(170.0, 6.0, 100.0), "", 0), &[("mu", 169.9789), ("tau", 5.9655)]);
    // A mode at mu = 4 holds a part of the mass, and the rest lies towards the neck, at no mode.
    let conflict = report(&model(12.0, 1.0, 1.0), "--draws 2000", 0);
    assert_sound(&conflict, &[("mu", 9.4556), ("tau", 2.5671)]);
}

#[test]
fn a_start_is_found_where_only_the_prior_reaches() {
    let model =
        "parameters { real m; } model { m ~ normal(8e4, 1e3); if (m < 5e4) reject(\"low\"); }";
    assert_sound(&report(model, "", 0), &[("m", 8e4)]);
}

#[test]
fn a_loop_that_a_wide_start_makes_endless_stalls_no_run() {
    // From e^20 the loop would pass its limit on steps, many times over.
    let model = "parameters { real<lower=0> x; }
        model { real rest = x; while (rest > 1) rest -= 1; target += -x + 0 * rest; }";
    assert_sound(&report(model, "", 0), &[("x", 1.0)]);
}

#[test]
fn a_fatal_error_that_only_the_search_meets_ends_no_run() {
    let model = "parameters { real x; } model { if (abs(x) > 50) fatal_error(\"far\"); target += -x^2 / 2; }";
    assert_sound(&report(model, "", 0), &[("x", 0.0)]);
}

#[test]
fn a_chain_that_stays_stuck_is_not_trusted() {
    let scratch = Scratch::with(
        "parameters { real x; } model { if (x == 30) target += 0; else if (x > 9) reject(\"no\"); else x ~ std_normal(); }",
    );
    scratch.write("init.json", r#"{"x": 30}"#);
    let said =
        scratch.hmcc("run m.hmc --seed 1 --init init.json --starts 0 --chains 1 --draws 200", 3);
    said.prints(&["x never moved in chain 1", "--init"]);
}

#[test]
fn divergences_are_placed() {
    let model = "parameters { real a; real b; } model { a ~ std_normal(); b ~ std_normal(); if (b < -1) reject(\"no\"); }";
    assert_advice(&report(model, "", 3), &["divergences gather where b is low (about -0.9"]);
}

/// A dense metric of 100,000 coordinates from 64,000 draws is 80 GB, in each chain.
#[test]
fn a_run_that_could_not_fit_in_memory_is_refused_before_it_starts() {
    let scratch = Scratch::with("parameters { real a;\nvector[100000] x; }");
    let said = scratch.hmcc("run m.hmc --chains 2000 --metric dense", 1);
    said.complains(&["m.hmc:2:", "100,001 coordinates", "limit of", "fewer chains"]);
    assert_eq!(scratch.list(""), ["m.hmc"]);
}
