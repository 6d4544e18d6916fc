//! Trouble in a run is named, and counts as it should.

use serde_json::Value;

use crate::harness::{BELL, Scratch, has, statistic};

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
    let apart = "--starts 0 --chains 2 --init a.json --init b.json";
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

#[test]
fn a_derived_column_counts_whatever_is_printed_or_kept() {
    let scratch = Scratch::with(&format!(
        "{BELL} generated quantities {{ vector[400] p = rep_vector(x, 400); p[200] = log(x); }}"
    ));
    let run = scratch.hmcc("run m.hmc --seed 1 --json -o all", 0).json();
    assert_eq!(found(&run, "not_finite"), Some("caution"));
    has(&run["verdict"].to_string(), &["p[200]"]);
    for line in
        ["run m.hmc --seed 1 --keep x -o few", "summary all --show x", "summary few", "report few"]
    {
        assert_eq!(scratch.hmcc(&format!("{line} --json"), 0).json()["verdict"], run["verdict"]);
    }
    assert!(scratch.read("few/report.html").contains("<th>p[200]</th>"));
}

/// CmdStan's files of 4 chains of 300 independent draws of 10,000 columns. In the first chain, the
/// columns at the `shifted` places lie half the range of the others higher.
fn wide(scratch: &Scratch, shifted: &[usize]) -> String {
    let names: Vec<String> = (1..=10_000).map(|at| format!("y.{at}")).collect();
    let mut state = 1u64;
    for chain in 0..4 {
        let mut text = format!("lp__,{}", names.join(","));
        for _ in 0..300 {
            for at in 0..=names.len() {
                state = state * 48271 % 2_147_483_647;
                let shift = if chain == 0 && shifted.contains(&at) { 500 } else { 0 };
                text.push(if at == 0 { '\n' } else { ',' });
                text += &(state % 1000 + shift).to_string();
            }
        }
        scratch.write(&format!("{chain}.csv"), text + "\n");
    }
    "summary 0.csv 1.csv 2.csv 3.csv --no-fail --json".to_owned()
}

#[test]
fn among_ten_thousand_columns_chance_is_no_finding_and_one_bad_column_is() {
    let scratch = Scratch::with("");
    let report = scratch.hmcc(&wide(&scratch, &[]), 0).json();
    let rows = report["summary"].as_array().unwrap();
    assert!(rows.iter().any(|row| row["rhat"].as_f64().unwrap() > 1.01));
    assert_eq!(report["verdict"]["trust"], "sound", "{}", report["verdict"]);
    let report = scratch.hmcc(&wide(&scratch, &[7777]), 0).json();
    assert_eq!(found(&report, "rhat"), Some("untrusted"));
    has(&report["verdict"].to_string(), &["over 1.01 for y[7777] (1."]);
}

#[test]
fn a_heavy_tail_has_a_note_and_no_mcse() {
    let scratch = Scratch::with(
        "parameters { real<lower=0> x; } model { x ~ lognormal(0, 3); }
         generated quantities {
           real minus = -x, z = log(x);
           real<lower=0, upper=1> p = inv_logit(z - 20);
           int count = to_int(x / 100);
         }",
    );
    let report = scratch.hmcc("run m.hmc --seed 1 --json -o r", 0).json();
    let predicted = scratch.hmcc("predict r --json", 0).json();
    for (report, heavy) in [(&report, &["x", "minus"][..]), (&predicted, &["minus"])] {
        let rows = report["summary"].as_array().unwrap().iter();
        let without = rows.filter(|row| !row["mcse"].is_f64());
        assert!(without.clone().all(|row| row["mcse"].is_null()));
        assert_eq!(without.map(|row| row["name"].as_str().unwrap()).collect::<Vec<_>>(), heavy);
    }
    assert_eq!(report["verdict"]["trust"], "sound");
    let said = scratch.hmcc("summary r", 0);
    said.prints(&["no mcse for x and minus", "use the quantiles"]);
    let line = said.out.lines().find(|line| line.starts_with("x ")).unwrap();
    assert_eq!(line.split_whitespace().nth(2), Some("-"));
}

#[test]
fn numbers_whose_squares_are_out_of_range_have_every_statistic() {
    let scratch = Scratch::with(&format!(
        "{BELL} generated quantities {{ real small = 1e-170 * x, large = 1e170 * x; }}"
    ));
    let report = scratch.hmcc("run m.hmc --seed 1 --json -o r", 0).json();
    for (name, scale) in [("small", 1e-170), ("large", 1e170)] {
        for (key, scale) in [("mean", scale), ("sd", scale), ("mcse", scale), ("ess_bulk", 1.0)] {
            let ratio = statistic(&report, name, key) / scale / statistic(&report, "x", key);
            assert!((ratio - 1.0).abs() < 1e-9, "{key} of {name}");
        }
    }
    scratch.hmcc("report r", 0);
    let page = scratch.read("r/report.html");
    assert!(page.contains("e−170<") && page.contains("e170<") && !page.contains("NaN"));
}
