//! Trouble in a run is named, and counts as it should.

use serde_json::Value;

use crate::harness::{BELL, Scratch, has};

/// The trust that a check's finding gives, if there is one.
fn found<'a>(report: &'a Value, check: &str) -> Option<&'a str> {
    let findings = report["verdict"]["findings"].as_array().unwrap();
    findings.iter().find(|finding| finding["check"] == check)?["trust"].as_str()
}

fn report(model: &str, flags: &str, status: i32) -> Value {
    Scratch::with(model).hmcc(&format!("run m.hmc --seed 1 --json {flags}"), status).json()
}

#[test]
fn few_draws_are_not_trusted() {
    assert_eq!(found(&report(BELL, "--draws 10", 3), "ess"), Some("untrusted"));
    assert_eq!(found(&report(BELL, "--draws 1", 3), "ess"), Some("untrusted"));
    assert_eq!(found(&report(BELL, "--draws 1 --chains 1", 3), "ess"), Some("untrusted"));
    assert_eq!(report(BELL, "--draws 10 --no-fail", 0)["verdict"]["trust"], "untrusted");
}

#[test]
fn chains_that_never_move_are_not_trusted() {
    let simplex = "parameters { simplex[3] p; } model { p ~ dirichlet([50, 50, 50]'); }";
    for (model, init) in [(BELL, 2), (BELL, 0), (simplex, 0), (simplex, 2)] {
        let report =
            report(model, &format!("--warmup 0 --step-size 1e30 --draws 50 --init {init}"), 3);
        assert_eq!(found(&report, "stuck"), Some("untrusted"), "{report}");
    }
}

#[test]
fn a_parameter_that_is_not_printed_still_counts() {
    let scratch = Scratch::with(
        "parameters { vector[40] x; }
         model { x[:39] ~ std_normal(); abs(x[40]) ~ normal(20, 1); }",
    );
    for (name, last) in [("a.json", 20), ("b.json", -20)] {
        scratch.write(name, format!(r#"{{"x": [{}{last}]}}"#, "0, ".repeat(39)));
    }
    let apart = "--chains 2 --init a.json --init b.json";
    let said = scratch.hmcc(&format!("run m.hmc --seed 1 {apart} --output r"), 3);
    said.prints(&["Do not trust", "R-hat is over 1.01 for x[40]"]);
    scratch.hmcc("summary r", 3);
}

#[test]
fn columns_that_are_constant_or_discrete_are_no_trouble() {
    let model = "parameters { corr_matrix[3] c; cholesky_factor_corr[2] l; }
        model { c ~ lkj_corr(3); l ~ lkj_corr_cholesky(3); }
        generated quantities { int one = 1; int high = c[1, 2] > 0.3; }";
    assert_eq!(report(model, "", 0)["verdict"]["trust"], "sound");
}

#[test]
fn a_recurring_rejection_is_reported_once() {
    let scratch = Scratch::with(
        "parameters { real x; }\nmodel {\n  x ~ normal(0, 1);\n  if (x > 2) reject(\"beyond the wall\");\n}",
    );
    let said = scratch.hmcc("run m.hmc --seed 1 --no-fail --output r", 0);
    said.prints(&["The model rejected", "m.hmc:4: beyond the wall", "diverged"]);
    assert_eq!((said.out.matches("m.hmc:4").count(), &*said.err), (1, ""));
}

#[test]
fn a_failure_in_generated_quantities_keeps_its_row() {
    let scratch =
        Scratch::with(&format!("{BELL}\ngenerated quantities {{ real y = normal_rng(0, x); }}"));
    let report = scratch.hmcc("run m.hmc --seed 1 --chains 1 --output r --json", 0).json();
    let csv = scratch.csv("r/chain-1.csv");
    let (x, y) = (csv.column("x"), csv.column("y"));
    assert!(x.len() == 1000 && x.iter().zip(&y).all(|(x, y)| y.is_nan() == (*x <= 0.0)));
    assert_eq!(found(&report, "outputs"), Some("caution"));
    let failed = format!("failed in {} draws", y.iter().filter(|y| y.is_nan()).count());
    has(&report["verdict"].to_string(), &[&failed, "m.hmc:2"]);
}

#[test]
fn solver_failures_count() {
    let model = "functions { vector growth(real t, vector y) { return square(y); } }
        parameters { real x; }
        model {
          x ~ normal(0, 0.6);
          target += 1e-9 * ode_rk45_tol(growth, [x]', 0, {1}, 1e-4, 1e-4, 50)[1, 1];
        }";
    assert_eq!(found(&report(model, "--draws 300 --warmup 100", 3), "solver"), Some("untrusted"));
}

#[test]
fn a_fatal_error_stops_the_run() {
    let in_model =
        "parameters { real x; }\nmodel { x ~ normal(3, 2);\nif (x > 7) fatal_error(\"far\"); }";
    let in_outputs =
        format!("{BELL}\ngenerated quantities {{\nif (x > 7) fatal_error(\"far\"); }}");
    for model in [in_model, &in_outputs] {
        Scratch::with(model).hmcc("run m.hmc --seed 1", 1).complains(&["m.hmc:3", "far"]);
    }
}

#[test]
fn a_model_that_cannot_start_says_why() {
    let scratch = Scratch::with(
        "parameters { vector[3] x; }\nmodel {\n  [0, 0, 0] ~ normal(0, [1, 1, -square(x[3]) - 40]);\n}",
    );
    scratch.hmcc("run m.hmc --output r --init 0", 1).complains(&["m.hmc:3", "normal", "3", "-40"]);
    assert_eq!(scratch.list(""), ["m.hmc"]);
}
