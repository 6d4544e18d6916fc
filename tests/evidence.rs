//! `hmcc evidence`, against integrals that are known in closed form.

use std::f64::consts::{LN_2, PI, TAU};

use serde_json::Value;

use crate::harness::{Scratch, has};

const BELL: &str = "parameters { real x; } model { target += -square(x) / 2; }";
/// Under a uniform prior, each of the 21 counts is as likely as any other.
const ANY_COIN: &str = "data { int heads; } parameters { real<lower=0, upper=1> p; }
    model { heads ~ binomial(20, p); }";
const FAIR_COIN: &str = "data { int heads; real p; } model { heads ~ binomial(20, p); }";

#[track_caller]
fn assert_near(report: &Value, key: &str, exact: f64) {
    let [found, error] = [key, "standard_error"].map(|key| report[key].as_f64().unwrap());
    assert!((found - exact).abs() < 4.5 * error && error < 0.04, "{report} should be {exact}");
}

#[test]
fn every_method_integrates_a_bell() {
    let scratch = Scratch::with(BELL);
    for method in ["bridge", "importance", "uniform --box -10 10"] {
        let report =
            scratch.hmcc(&format!("evidence m.hmc --seed 1 --json --method {method}"), 0).json();
        assert_near(&report, "log_evidence", 0.5 * TAU.ln());
        assert_eq!(report["is_evidence"], false);
    }
    // 99% of a bell lies within 2.576, which is 25.8% of the box.
    let said =
        scratch.hmcc("evidence m.hmc --seed 1 --method uniform --box -10 10 --draws 50000", 0);
    said.prints(&["26% of the draws", "integral of the density as written", "prior of `x`"]);
    assert_eq!(scratch.list("."), ["m.hmc"]);
}

#[test]
fn priors_that_count_as_normalised_integrate_to_one() {
    let scratch = Scratch::with(
        "parameters {
            real<lower=0> tau; vector[4] x; real ridge; real<lower=0> half; simplex[3] w; simplex[2] pair;
            cholesky_factor_corr[3] L; corr_matrix[3] C; cov_matrix[2] S; cholesky_factor_cov[2] F;
            positive_ordered[2] o; sum_to_zero_vector[3] z; sum_to_zero_matrix[2, 3] Z;
        } model {
            tau ~ lognormal(0, 1.5); x ~ normal(0, tau); ridge ~ normal(square(w[1]), 0.01);
            target += normal_lpdf(half | w[2], 1) - normal_lccdf(0 | w[2], 1);
            w ~ dirichlet([2, 3, 4]'); L ~ lkj_corr_cholesky(2); C ~ lkj_corr(1);
            S ~ wishart(9, identity_matrix(2)); F ~ inv_wishart_cholesky(9, identity_matrix(2));
            o ~ gamma(4, 1); target += log(2);
            z ~ normal(0, 3); target += log(3 * sqrt(2 * pi()));
            to_vector(Z) ~ std_normal(); target += 2 * log(2 * pi());
        }",
    );
    let report = scratch.hmcc("evidence m.hmc --seed 1 --json", 0).json();
    assert_eq!(report["is_evidence"], true, "{report}");
    assert_near(&report, "log_evidence", 0.0);
}

#[test]
fn a_stored_run_gives_what_its_model_does() {
    let scratch = Scratch::with(
        "parameters { real v; vector[5] x; } model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }",
    );
    scratch.hmcc("run m.hmc --seed 3 --keep v --output fit", 0);
    let stored = scratch.hmcc("evidence fit --json", 0).json();
    assert_near(&stored, "log_evidence", 0.0);
    assert_eq!(stored, scratch.hmcc("evidence m.hmc --seed 3 --threads 1 --json", 0).json());
    scratch.hmcc("evidence fit --draws 10", 2).complains(&["a stored run has its own"]);

    for chain in [1, 2] {
        scratch.hmcc(&format!("run m.hmc --seed 3 --chain {chain} --output array/{chain}"), 0);
    }
    assert_near(&scratch.hmcc("evidence array --json", 0).json(), "log_evidence", 0.0);
}

#[test]
fn two_models_give_a_bayes_factor() {
    let scratch = Scratch::with(ANY_COIN);
    scratch.write("fair.hmc", FAIR_COIN);
    let command = "evidence m.hmc fair.hmc --set heads=3 --set p=0.5 --seed 1";
    let report = scratch.hmcc(&format!("{command} --json"), 0).json();
    let fair = 1140f64.ln() - 20.0 * LN_2;
    assert!((report["models"][1]["log_evidence"].as_f64().unwrap() - fair).abs() < 1e-12);
    assert_near(&report["bayes_factor"], "log_bayes_factor", -21f64.ln() - fair);
    scratch.hmcc(command, 0).prints(&["times as probable under m.hmc"]);
}

#[test]
fn there_is_no_bayes_factor_for_other_data() {
    let scratch = Scratch::with(ANY_COIN);
    scratch.hmcc("run m.hmc --set heads=4 --seed 1 --output four", 0);
    let report = scratch.hmcc("evidence m.hmc four --set heads=3 --seed 1 --json", 1).json();
    assert!(report["bayes_factor"].is_null());
    has(report["no_bayes_factor"].as_str().unwrap(), &["`heads` is not the same"]);
    scratch.hmcc("run m.hmc --set heads=4 --seed 1 --prior-only --output prior", 0);
    scratch.hmcc("evidence prior", 1).complains(&["left out the observations"]);
}

#[test]
fn there_is_no_bayes_factor_for_a_prior_that_is_cut() {
    let model = |truncation| {
        format!(
            "data {{ real y; }} parameters {{ real<lower=0> m; }}
            model {{ m ~ normal(0, 1) {truncation}; y ~ normal(m, 1); }}"
        )
    };
    let scratch = Scratch::with(&model("T[0, ]"));
    scratch.write("cut.hmc", model(""));
    let command = "evidence m.hmc cut.hmc --set y=0 --seed 1";
    let report = scratch.hmcc(&format!("{command} --json"), 0).json();
    assert_near(&report["models"][0], "log_evidence", -0.5 * (4.0 * PI).ln());
    assert_near(&report["models"][1], "log_evidence", -0.5 * (4.0 * PI).ln() - LN_2);
    assert!(report["bayes_factor"].is_null());
    let said = scratch.hmcc(command, 0);
    said.prints(&[
        "cut.hmc:2: The bounds of `m` cut its prior",
        "No Bayes factor",
        "because of `m`",
    ]);
}

#[test]
fn chains_or_weights_that_cannot_be_trusted_exit_with_3() {
    let scratch = Scratch::with(
        "parameters { real x; } model { target += log_sum_exp(normal_lpdf(x | -9, 1), normal_lpdf(x | 9, 1)); }",
    );
    let both = scratch.hmcc("evidence m.hmc --seed 1 --json", 0).json();
    assert!((both["log_evidence"].as_f64().unwrap() - 2f64.ln()).abs() < 0.01, "{both}");
    scratch.hmcc("run m.hmc --seed 1 --starts 0 -o apart", 3);
    scratch.hmcc("evidence apart", 3).prints(&["Do not trust", "separate modes"]);
    scratch.hmcc("evidence apart --no-fail", 0);
    scratch.write("m.hmc", BELL);
    scratch.hmcc("evidence m.hmc --seed 1 --method uniform --box 0 9", 3).prints(&["box cuts off"]);
    for method in ["bridge", "importance", "uniform --box -1e300 1e300"] {
        for draws in [1, 3, 20] {
            let command = format!("evidence m.hmc --seed 1 --method {method} --draws {draws}");
            scratch.hmcc(&command, 3).prints(&["too few"]);
        }
    }
}

#[test]
fn a_box_goes_with_the_uniform_method() {
    let scratch = Scratch::with(BELL);
    scratch.hmcc("evidence m.hmc --method uniform", 2).complains(&["--box"]);
    scratch.hmcc("evidence m.hmc --box -1 1", 2).complains(&["only for --method uniform"]);
    for bounds in ["1 -1", "0 inf", "nan 1"] {
        let command = format!("evidence m.hmc --method uniform --box {bounds}");
        scratch.hmcc(&command, 2).complains(&["LOW below HIGH"]);
    }
}
