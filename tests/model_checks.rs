//! `hmcc sensitivity`, `hmcc calibrate`, and the checks of the model in a report.

use serde_json::{Value, json};

use crate::harness::{Scratch, has};
use crate::questions::{HIERARCHIES, hierarchy};

/// Forty rows about the line `y = 1 + 2 x`.
fn line(model: &str) -> Scratch {
    let scratch = Scratch::with(&format!("data {{ int N; vector[N] x, y; }} {model}"));
    let rows = (0..40).map(|at| {
        let x = f64::from(at) / 10.0 - 1.95;
        format!("{x},{}\n", 1.0 + 2.0 * x + [-1.0, 1.0, 1.0, -1.0][at as usize % 4])
    });
    scratch.write("m.data.csv", format!("x,y\n{}", String::from_iter(rows)));
    scratch
}

fn diagnoses(report: &Value) -> Value {
    report["rows"].as_array().unwrap().iter().map(|row| row["diagnosis"].clone()).collect()
}

#[test]
fn sensitivity_names_a_planted_conflict_and_passes_a_sound_model() {
    let fitted = |prior: &str| {
        let scratch = line(&format!(
            "parameters {{ real a, b, c; }}
             model {{ a ~ normal(0, 5); b ~ {prior}; c ~ std_normal();
                      y ~ normal(a + b * x + c * square(x) / 1000, 1); }}"
        ));
        scratch.hmcc("run m.hmc --seed 1 -o fit", 0);
        scratch
    };
    let planted = fitted("normal(0, 0.3)");
    let report = planted.hmcc("sensitivity fit --json", 0).json();
    assert_eq!((&report["conflicts"], &report["trust"]), (&json!(["b"]), &json!("caution")));
    assert_eq!(diagnoses(&report), json!([null, "conflict", "weak_data"]));
    planted.hmcc("sensitivity fit", 0).prints(&["conflict over b"]);
    planted.hmcc("sensitivity fit --priors a", 0).prints(&["No sign of conflict"]);

    let sound = fitted("normal(0, 5)");
    let report = sound.hmcc("sensitivity fit --show a,b --json", 0).json();
    assert_eq!((diagnoses(&report), &report["trust"]), (json!([null, null]), &json!("sound")));
}

#[test]
fn only_the_top_of_a_hierarchy_is_scaled_however_it_is_written() {
    for model in HIERARCHIES {
        let model = model
            .replace("real mu;", "real mu; vector<lower=1>[2] tau;")
            .replace("2 * z", "tau[1] * z")
            .replace("(mu, 2)", "(mu, tau[1])")
            .replace("y ~", "tau ~ std_normal(); y ~");
        let report = hierarchy(&model).hmcc("sensitivity fit --json", 0).json();
        let scaled = report["scaled"].as_array().unwrap().iter().map(|one| &one["text"]);
        assert_eq!(Vec::from_iter(scaled), ["mu ~ normal(0, 10)", "tau ~ std_normal()"]);
    }
}

#[test]
fn calibration_finds_a_generator_that_does_not_match_its_density() {
    let calibrated = |noise: f64, status: i32| {
        let scratch = Scratch::with(&format!(
            "functions {{
               real own_lpdf(real y, real mu) {{ return -square(y - mu) / 2; }}
               real own_rng(real mu) {{ return normal_rng(mu, {noise}); }}
             }}
             data {{ int N; vector[N] y; }} parameters {{ real mu; }}
             model {{ mu ~ std_normal(); for (n in 1:N) y[n] ~ own(mu); }}"
        ));
        scratch.write("m.data.csv", "y\n1\n2\n3\n");
        scratch.hmcc("calibrate m.hmc --seed 1 --simulations 100 --draws 250 --json", status).json()
    };
    let right = calibrated(1.0, 0);
    let [cover, width] = ["cover_90", "width"].map(|key| right["rows"][1][key].as_f64().unwrap());
    assert_eq!((&right["miscalibrated"], &right["simulations"]), (&json!([]), &json!(100)));
    // Three observations halve the prior's width.
    assert!((cover - 0.9).abs() < 0.1 && (width - 0.5).abs() < 0.12, "{cover}, {width}");
    assert!(calibrated(3.0, 3)["miscalibrated"].as_array().unwrap().contains(&json!("mu")));
}

#[test]
fn calibration_refuses_a_model_that_cannot_simulate_its_data() {
    for (model, cause) in [
        ("y ~ normal(b * x, 1);", "`b`"),
        ("b ~ normal(0, sd(y)); y ~ normal(b * x, 1);", "change with each data set"),
        (
            "b ~ std_normal(); target += normal_lpdf(y[1] | b, 1) + normal_lccdf(y[2] | b, 1);",
            "censoring",
        ),
    ] {
        let scratch = line(&format!("parameters {{ real b; }} model {{ {model} }}"));
        scratch.hmcc("calibrate m.hmc --seed 1", 1).complains(&[cause]);
    }
}

#[test]
fn the_report_checks_the_model_and_leaves_constants_in_the_table() {
    let scratch = line(
        "parameters { real b; corr_matrix[2] R; } model { b ~ normal(0, 5); R ~ lkj_corr(2);
         y ~ normal(1 + b * x, 1); }",
    );
    scratch.hmcc("run m.hmc --seed 1 -o fit", 0).prints(&["R[1,1] 1 - 0 1 1 1 -"]);
    scratch.hmcc("report fit", 0);
    let page = scratch.read("fit/report.html");
    let section = |id: &str| {
        let rest = page.split_once(&format!("<section id=\"{id}\"")).unwrap().1;
        rest.split_once("</section>").unwrap().0
    };
    has(section("fit"), &["Against x", "residual"]);
    has(section("loo"), &["LOO-PIT", "none is over 0.70"]);
    has(section("priors"), &["prior 90%"]);
    assert!(section("traces").contains("R[2,1]") && !section("traces").contains("R[1,1]"));
}
