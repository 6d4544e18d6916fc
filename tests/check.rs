//! `hmcc check`, and how every command finds a model's data and included files.

use crate::harness::{BELL, Scratch};

const SIZED: &str = "data { int N; real centre; }
parameters { vector[N] x; }
model { x ~ normal(centre, 1); }";

fn dimension(scratch: &Scratch, flags: &str) -> Option<u64> {
    scratch.hmcc(&format!("check m.hmc --json {flags}"), 0).json()["dimension"].as_u64()
}

#[test]
fn data_comes_from_files_and_assignments() {
    let scratch = Scratch::with(SIZED);
    assert_eq!(dimension(&scratch, ""), None);
    assert_eq!(dimension(&scratch, "--set N=2 --set centre=0.5"), Some(2));
    scratch.write("n.json", r#"{"N": 3, "unused": "text"}"#);
    scratch.write("centre.json", r#"{"centre": 1}"#);
    scratch.write("m.data.json", r#"{"N": 5, "centre": 1}"#);
    assert_eq!(dimension(&scratch, ""), Some(5));
    assert_eq!(dimension(&scratch, "--data n.json --data centre.json"), Some(3));
    scratch.hmcc("check m.hmc", 0).prints(&["m.hmc with m.data.json"]);
    scratch.hmcc("check m.hmc --data n.json", 1).complains(&["m.hmc:1", "centre"]);
    scratch.hmcc("check m.hmc --set N=4", 1).complains(&["`N`"]);
    scratch.hmcc("check m.hmc --set M=4", 2).complains(&["`M`", "N, centre"]);
    scratch.hmcc("check m.hmc --data absent.json", 1).complains(&["absent.json"]);
}

#[test]
fn data_may_have_a_byte_order_mark_or_be_in_utf_16() {
    let scratch = Scratch::with(SIZED);
    let text = "\u{feff}{\"N\": 6, \"centre\": 1}\r\n";
    for bytes in [text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()]
    {
        scratch.write("m.data.json", bytes);
        assert_eq!(dimension(&scratch, ""), Some(6));
    }
}

#[test]
fn included_files_are_found_from_the_models_folder() {
    let scratch = Scratch::with("");
    scratch.write("models/a.stan", "#include parts/outer.stan\n");
    scratch.write("models/parts/outer.stan", "#include inner.stan\n");
    scratch.write("models/parts/inner.stan", BELL);
    scratch.hmcc("check models/a.stan", 0);
    scratch.write("models/parts/inner.stan", "\nmodel { y ~ normal(0, 1); }");
    scratch.hmcc("check models/a.stan", 1).complains(&["inner.stan:2"]);
    scratch.write("m.hmc", "\n#include absent.stan\n");
    scratch.hmcc("check m.hmc", 1).complains(&["m.hmc:2", "absent.stan"]);
}

#[test]
fn a_fault_is_one_json_document_too() {
    let said = Scratch::with("parameters { real x }").hmcc("check m.hmc --json", 1);
    assert_eq!(said.json()["error"].as_str().unwrap().trim_end(), said.err.trim_end());
    said.complains(&["m.hmc:1"]);
}

#[test]
fn a_gradient_is_tried() {
    let scratch = Scratch::with(
        "parameters { real x; }\nmodel { x ~ normal(0, 1);\n  1 ~ normal(0, x - 1e9); }",
    );
    scratch.hmcc("check m.hmc", 1).complains(&["no starting point", "m.hmc:3"]);
}

#[test]
fn warnings_do_not_fail() {
    let scratch = Scratch::with("parameters { real x; real idle; } model { x ~ normal(0, 1); }");
    scratch.hmcc("check m.hmc", 0).complains(&["warning", "idle"]).prints(&["1 warning"]);
}

#[test]
fn the_explanation_names_what_is_retraced() {
    let scratch = Scratch::with(
        "parameters { real x; }\nmodel {\n  real y = x;\n  while (y > 1) y -= 1;\n  x ~ normal(y, 1); }",
    );
    scratch.hmcc("check m.hmc --explain", 0).prints(&["m.hmc:4"]);
}

#[test]
fn the_explanation_names_what_is_collapsed_merged_and_batched() {
    let scratch = Scratch::with(
        "transformed data { vector[100] x = linspaced_vector(100, 1, 2); }
parameters { real a; real b; vector[64] z; }
model {
  sin(x) ~ normal(a + b * x, 1);
  for (n in 1:90) n % 2 ~ bernoulli_logit(a + b * (1 + n % 3));
  z ~ cauchy(a, 1);
}",
    );
    scratch.hmcc("check m.hmc --explain", 0).prints(&[
        "m.hmc:4: 100 normal terms; 100 squares collapsed to 3",
        "m.hmc:5: 90 bernoulli_logit terms; repeated terms merged",
        "m.hmc:6: 64 cauchy terms",
        "batched",
    ]);
}

/// The loop's argument is found to be zero only once the graph is simplified.
#[test]
fn a_loop_that_rejects_a_constant_rejects_every_point() {
    let scratch = Scratch::with(
        "functions { real last(real x) {
           real y = x; while (y < 1) { y += 0.3; if (y > 0.5) reject(\"too high\"); } return y; } }
         transformed data { vector[2] d = [0, 0]'; vector[500] y = linspaced_vector(500, 0, 1); }
         parameters { real a; }
         model { y ~ cauchy(a, 1); target += last((a * d)[1]); }",
    );
    scratch.hmcc("run m.hmc --seed 1", 1).complains(&["too high"]);
}
