//! Ints that are summed out and cells that are imputed, from the command line.

use std::f64::consts::TAU;

use serde_json::Value;

use crate::harness::{Scratch, assert_mean, has, statistic};
use crate::manual::Transcript;
use crate::resume::assert_same;

/// One outcome, of sd 1, whose mean is `mu + 2 k`.
const SHIFTED: &str = "
    data { real y; }
    parameters { real mu; int<lower=0, upper=2> k; }
    transformed parameters { real mean = mu + 2 * k; }
    model { mu ~ std_normal(); k ~ binomial(2, 0.3); y ~ normal(mean, 1); }";

/// The density of `y = 3` and each `k` in `SHIFTED`, with `mu` integrated out.
fn joint() -> [f64; 3] {
    let prior = [0.49, 0.42, 0.09];
    [0, 1, 2].map(|k| prior[k] * (-(3.0 - 2.0 * k as f64).powi(2) / 4.0).exp() / (2.0 * TAU).sqrt())
}

fn share(summary: &Value, name: &str, value: i64) -> f64 {
    let row = summary["summary"].as_array().unwrap().iter().find(|row| row["name"] == name);
    let mut shares = row.unwrap()["probabilities"].as_array().unwrap().iter();
    shares.find(|share| share["value"] == value).unwrap()["probability"].as_f64().unwrap()
}

#[test]
fn the_manual_does_what_it_says() {
    let page = Transcript::of("docs/discrete.md");
    page.said("--output change").prints(&["Probability of each value", "change 39:"]);
    has(&page.scratch.read("change/report.html"), &["Probabilities"]);
    page.said("--explain").prints(&["`occupied` has 200 ints summed out"]);
    page.said("loo sites").prints(&["200 observations"]);
    page.said("exits with 1").complains(&["column `rain`", "--impute"]);
    page.said("--impute").prints(&["rain[3]", "growth[23]"]).complains(&["7 missing values"]);
}

#[test]
fn each_command_agrees_with_the_exact_posterior() {
    let scratch = Scratch::with(SHIFTED);
    let evidence: f64 = joint().iter().sum();
    let posterior = joint().map(|density| density / evidence);
    let k = posterior[1] + 2.0 * posterior[2];

    let run = scratch.hmcc("run m.hmc --set y=3 --seed 1 --draws 4000 -o fit --json", 0).json();
    assert_mean(&run, "k", k);
    assert_mean(&run, "mu", 1.5 - k);
    assert_mean(&run, "mean", 1.5 + k);
    for (value, exact) in (0..).zip(posterior) {
        let error = (exact * (1.0 - exact) / statistic(&run, "k", "ess_bulk")).sqrt();
        assert!((share(&run, "k", value) - exact).abs() < 4.5 * error, "k = {value}");
    }
    assert_eq!(scratch.hmcc("summary fit --json", 0).json()["summary"], run["summary"]);

    let found = scratch.hmcc("evidence fit --json", 0).json()["log_evidence"].as_f64().unwrap();
    assert!((found - evidence.ln()).abs() < 0.01, "{found}");
    assert_mean(&scratch.hmcc("predict fit --json", 0).json(), "y", 1.5 + k);
    let prior = scratch.hmcc("run m.hmc --set y=3 --seed 1 --prior-only -o prior --json", 0);
    assert_mean(&prior.json(), "k", 0.6);
    let mode = scratch.hmcc("optimize m.hmc --set y=3 --seed 1", 0);
    assert!(!mode.prints(&["summed over k"]).out.contains("mean"), "{}", mode.out);
}

/// A coin that is fair or shows heads nine times in ten, and is thrown in two sets.
const COIN: &str = "
    data { int N; array[N] int<lower=0, upper=1> first, second; }
    parameters { real unrelated; int<lower=0, upper=1> bent; }
    model {
      unrelated ~ std_normal();
      bent ~ bernoulli(0.5);
      first ~ bernoulli(0.5 + 0.4 * bent);
      second ~ bernoulli(0.5 + 0.4 * bent);
    }";

#[test]
fn scores_take_account_of_all_that_is_known_of_an_int() {
    let scratch = Scratch::with(COIN);
    scratch.write("m.data.csv", "first,second\n1,1\n1,1\n");
    scratch.hmcc("run m.hmc --seed 1 -o fit", 0);
    let heads = |n: i32| 0.5_f64.powi(n) + 0.9_f64.powi(n);
    let loo = scratch.hmcc("loo fit --outcome first --json", 0).json();
    assert!((loo["elpd_loo"].as_f64().unwrap() - 2.0 * (heads(4) / heads(3)).ln()).abs() < 1e-9);

    scratch.write("new.csv", "first,second\n1,1\n");
    let score = scratch.hmcc("predict fit --data new.csv --json", 0).json()["score"].take();
    let found = score["pointwise"][0].as_f64().unwrap();
    assert!((found - (heads(5) / heads(4)).ln()).abs() < 0.01, "{found}");
    scratch.hmcc("loo fit --folds 2", 1).complains(&["cannot be fitted again", "`bent`"]);
}

/// With ints from the posterior in place of the prior, the simulated `y` would all be high.
#[test]
fn a_model_with_ints_can_be_checked() {
    let scratch = Scratch::with(SHIFTED);
    let report = scratch.hmcc("calibrate m.hmc --set y=9 --seed 1 --simulations 100 --json", 0);
    assert_eq!(report.json()["miscalibrated"], serde_json::json!([]));
    scratch.hmcc("run m.hmc --set y=9 --seed 1 -o fit", 0);
    scratch.hmcc("sensitivity fit", 0).prints(&["conflict over mu"]);

    scratch.write(
        "m.hmc",
        SHIFTED.replace("real mu;", "").replace("mu ~ std_normal();", "").replace("mu +", ""),
    );
    scratch.hmcc("calibrate m.hmc --set y=3", 1).complains(&["no real parameter"]);
    scratch.hmcc("run m.hmc --set y=3 --seed 1 -o ints", 0);
    assert_eq!(scratch.hmcc("sensitivity ints --json", 0).json()["rows"][0]["name"], "k");
}

#[test]
fn a_resumed_run_draws_the_same_ints() {
    let scratch = Scratch::with(SHIFTED);
    scratch.hmcc("run m.hmc --set y=3 --seed 2 -o whole", 0);
    scratch.hmcc("run m.hmc --set y=3 --seed 2 --draws 300 --no-fail -o part", 0);
    scratch.hmcc("resume part --draws 1000", 0);
    assert_same(&scratch, "part", "whole");
}

#[test]
fn a_model_needs_no_real_parameter() {
    let scratch = Scratch::with(
        "parameters { int<lower=1, upper=6> a, b; }
         model { if (a + b < 10) reject(\"low\"); }
         generated quantities { int same = a == b; }",
    );
    let run = scratch.hmcc("run m.hmc --seed 1 -o dice --json", 0).json();
    assert_mean(&run, "a", 32.0 / 6.0);
    assert_mean(&run, "same", 2.0 / 6.0);
    scratch.hmcc("report dice", 0).prints(&["exact and independent"]);
    scratch.hmcc("optimize m.hmc", 2).complains(&["all ints"]);
}

#[test]
fn a_missing_label_is_summed_out() {
    let scratch = Scratch::with(
        "data { int N, K; array[N] int<lower=1, upper=K> kind; vector[N] y; }
         parameters { real unrelated; }
         model {
           unrelated ~ std_normal();
           kind ~ categorical([0.25, 0.75]');
           y ~ normal(to_vector(kind), 1);
         }",
    );
    scratch.write("d.csv", "kind,y\nash,1.1\n,1\nelm,2.2\nelm,NA\n");
    let run = "run m.hmc --data d.csv --set K=2 --levels kind=ash,elm --seed 1 -o fit";
    scratch.hmcc(run, 1).complains(&["--impute"]);
    let run = scratch.hmcc(&format!("{run} --impute --json"), 0).json();
    let odds = 3.0 * (-0.5_f64).exp();
    assert_mean(&run, "kind[2]", 1.0 + odds / (1.0 + odds));
    assert_mean(&run, "y[4]", 2.0);
    scratch.hmcc("resume fit --draws 1200", 0).prints(&["kind[2]", "y[4]"]);
    scratch.hmcc("predict fit --data d.csv", 1).complains(&["a fit that imputed cells"]);
}

#[test]
fn a_null_in_json_is_imputed_only_when_asked() {
    let scratch = Scratch::with(
        "data { vector[3] y; } parameters { real mu; }
         model { mu ~ std_normal(); y ~ normal(mu, 1); }",
    );
    scratch.write("d.json", r#"{"y": [1, null, 2]}"#);
    scratch.hmcc("run m.hmc --data d.json", 1).complains(&["y[2]", "--impute"]);
    let run = scratch.hmcc("run m.hmc --data d.json --impute --seed 1 -o fit --json", 0).json();
    assert_mean(&run, "mu", 1.0);
    assert_mean(&run, "y[2]", 1.0);
    assert_eq!(scratch.csv("fit/chain-1.csv").column("y.2").len(), 1000);
    scratch.hmcc("loo fit", 0).prints(&["2 observations"]);
}
