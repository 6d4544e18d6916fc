//! `hmcc loo`.

use serde_json::Value;

use crate::harness::Scratch;

const Y: [f64; 10] = [1.2, -0.3, 0.8, 2.1, 1.7, 0.2, 1.1, 2.9, -0.9, 0.6];
const RUN: &str = "run m.hmc --data d.json --seed 1";

fn scratch(model: &str, generated: &str) -> Scratch {
    let scratch = Scratch::with(&program(model, generated));
    scratch.write("d.json", format!(r#"{{"N": 10, "y": {Y:?}}}"#));
    scratch
}

fn program(model: &str, generated: &str) -> String {
    format!(
        "data {{ int N; vector[N] y; }} parameters {{ real mu; }}
         model {{ mu ~ normal(0, 2);
         {model} }}
         generated quantities {{ {generated} }}"
    )
}

/// The exact log density of each outcome given the others, for a normal of this known `sd`.
fn exact(sd: f64) -> Vec<f64> {
    let precision = 0.25 + 9.0 / (sd * sd);
    let each = Y.iter().map(|y| {
        let mean = (Y.iter().sum::<f64>() - y) / (sd * sd) / precision;
        let variance = sd * sd + 1.0 / precision;
        -0.5 * ((y - mean).powi(2) / variance + (std::f64::consts::TAU * variance).ln())
    });
    each.collect()
}

fn pointwise(loo: &Value) -> Vec<f64> {
    serde_json::from_value(loo["pointwise"]["elpd_loo"].clone()).unwrap()
}

#[test]
fn scores_and_their_difference_agree_with_exact_leave_one_out() {
    let scratch = scratch("y ~ normal(mu, 1);", "");
    scratch.hmcc(&format!("{RUN} --draws 5000 -o narrow"), 0);
    scratch.write("m.hmc", program("for (n in 1:N) y[n] ~ normal(mu, 3);", ""));
    scratch.hmcc(&format!("{RUN} --draws 5000 -o wide"), 0);
    scratch.hmcc("loo narrow", 0).prints(&["10 observations, from `y` (line 3)", "is reliable"]);

    let runs = &scratch.hmcc("loo wide narrow --json", 0).json()["runs"];
    assert_eq!((&runs[0]["run"], &runs[0]["elpd_diff"]), (&"narrow".into(), &0.0.into()));
    // The widest ratios, those of 2.9, have a relative sd of 0.8 over some 8,000 effective draws.
    for (run, sd) in [(&runs[0], 1.0), (&runs[1], 3.0)] {
        for (found, exact) in pointwise(run).into_iter().zip(exact(sd)) {
            assert!((found - exact).abs() < 0.04, "{found}, not {exact}");
        }
    }
    let difference: f64 = exact(3.0).iter().zip(exact(1.0)).map(|(a, b)| a - b).sum();
    assert!((runs[1]["elpd_diff"].as_f64().unwrap() - difference).abs() < 0.08);
}

#[test]
fn log_lik_wins_even_if_it_was_not_kept_and_jobs_are_pooled() {
    let own = "vector[N] log_lik; for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | mu, 1);";
    let scratch = scratch("y - mu ~ normal(0, 1);", own);
    scratch.hmcc(&format!("{RUN} --thin 2 -o whole"), 0);
    scratch.hmcc(&format!("{RUN} --thin 2 --keep mu -o lean"), 0);
    let whole = scratch.hmcc("loo whole --json", 0).json();
    assert_eq!(
        (&whole["origins"][0]["variable"], &whole["draws"]),
        (&"log_lik".into(), &2000.into())
    );
    assert_eq!(pointwise(&scratch.hmcc("loo lean --json", 0).json()), pointwise(&whole));

    scratch.write("m.hmc", program("y ~ normal(mu, 1);", ""));
    for chain in 1..=2 {
        scratch.hmcc(&format!("{RUN} --chain {chain} -o job{chain}"), 0);
    }
    assert_eq!(scratch.hmcc("loo job1 job2 --json", 0).json()["draws"], 2000);
    scratch.hmcc("loo job1 whole job2", 0).prints(&["about equally well"]);
}

#[test]
fn there_is_no_number_for_other_outcomes_the_prior_or_residuals() {
    let scratch = scratch("y ~ normal(mu, 1);", "");
    scratch.hmcc(&format!("{RUN} -o plain"), 0);
    scratch.hmcc(&format!("{RUN} --prior-only -o prior"), 0);
    scratch.hmcc("loo prior", 1).complains(&["prior alone"]);
    for (model, runs, cause) in [
        ("log(y + 1) ~ normal(mu, 1);", "plain other", "`log(y)` against `y`"),
        ("y[2:] ~ normal(mu, 1);", "plain other", "10 and 9 observations"),
        ("y - mu ~ normal(0, 1);", "other", "m.hmc:3"),
    ] {
        scratch.write("m.hmc", program(model, ""));
        scratch.hmcc(&format!("{RUN} -o other --force"), 0);
        assert_eq!(scratch.hmcc(&format!("loo {runs}"), 1).complains(&[cause]).out, "");
    }
}

#[test]
fn an_outlier_and_untrusted_draws_are_told() {
    let scratch = scratch("y ~ normal(mu, 1);", "");
    scratch.write("d.json", r#"{"N": 3, "y": [0, 0.1, 30]}"#);
    scratch.hmcc(&format!("{RUN} -o fit"), 0);
    scratch.hmcc("loo fit --refits 0", 3).prints(&[
        "Pareto k is over 0.70",
        "y[3] (",
        "Do not trust elpd_loo",
    ]);
    scratch.hmcc(&format!("{RUN} --draws 10 -o short"), 3);
    scratch.hmcc("loo short", 3).prints(&["Do not trust"]);
}

#[test]
fn unreliable_terms_fail_a_score_and_a_comparison_only_if_they_matter() {
    let scratch = scratch("y ~ normal(mu, 1);", "");
    scratch.hmcc(&format!("{RUN} -o pooled"), 0);
    scratch.write(
        "m.hmc",
        "data { int N; vector[N] y; } parameters { vector[N] m; }
         model { m ~ normal(0, 10); y ~ normal(m, 0.1); }",
    );
    scratch.hmcc(&format!("{RUN} -o own"), 0);
    assert_eq!(scratch.hmcc("loo own --refits 2 --json", 3).json()["trust"], "untrusted");
    scratch
        .hmcc("loo own --refits 2 --no-fail", 0)
        .prints(&["Do not trust elpd_loo", "budget is 2"]);
    scratch
        .hmcc("loo pooled own --refits 0", 3)
        .prints(&["Do not trust this ranking", "In own, Pareto k"]);

    // The first term's ratios have a heavy tail, but all are within a hair of one.
    let faint = "vector[2] log_lik = [-1e-12 * exp(15 * (mu - 1)), -square(mu) / 10]';";
    scratch.write("m.hmc", program("y ~ normal(mu, 1);", faint));
    scratch.hmcc(&format!("{RUN} -o faint"), 0);
    let loo = scratch.hmcc("loo faint --refits 0 --json", 0).json();
    assert_eq!((&loo["trust"], &loo["unreliable"]), (&"caution".into(), &1.into()));
}
