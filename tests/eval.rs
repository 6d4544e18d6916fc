//! `hmcc eval`.

use serde_json::json;

use crate::harness::{BELL, Said, Scratch};

const MODEL: &str = "parameters { real<lower=0> s; }
model {
  if (s > 5) reject(\"too wide: \", s);
  s ~ exponential(2);
}
generated quantities { real twice = 2 * s; }";

#[test]
fn every_engine_gives_the_density_with_its_constants_and_jacobian() {
    let scratch = Scratch::with(MODEL);
    scratch.write("at.json", r#"{"points": [[0.5], [2], ["nan"]]}"#);
    let s = 0.5f64.exp();
    for flags in ["", "--engine dual", "--kernels portable --without all", "--without sums,logs"] {
        let got = scratch.hmcc(&format!("eval m.hmc --at at.json {flags}"), 0).json();
        let pairs = [
            (&got["log_density"][0], 2f64.ln() - 2.0 * s + 0.5),
            (&got["gradient"][0][0], 1.0 - 2.0 * s),
            (&got["values"][0][1], 2.0 * s),
        ];
        assert!(
            pairs.iter().all(|(got, want)| (got.as_f64().unwrap() - want).abs() < 1e-12),
            "{got}"
        );
        assert_eq!(got["names"], json!(["s", "twice"]));
        assert_eq!(got["rejection"][0], json!(null));
        assert_eq!(got["rejection"][1]["line"], 3);
        assert!(got["rejection"][1]["reason"].as_str().unwrap().contains("too wide: 7.389"));
        for at in [1, 2] {
            assert_eq!(got["log_density"][at], "-inf");
            assert_eq!(got["gradient"][at], json!([0.0]));
            assert_eq!(got["values"][at], json!(["nan", "nan"]));
        }
    }
}

#[test]
fn times_are_given_only_on_request() {
    let scratch = Scratch::with(BELL);
    scratch.write("at.json", r#"{"points": [[0.5]]}"#);
    assert!(scratch.hmcc("eval m.hmc --at at.json", 0).json().get("nanoseconds").is_none());
    let timed = scratch.hmcc("eval m.hmc --at at.json --time", 0).json();
    assert!(
        ["nanoseconds", "compile_seconds"].iter().all(|key| timed[key].as_f64().unwrap() > 0.0)
    );
}

#[test]
fn a_model_without_parameters_takes_an_empty_point_and_prints_aside() {
    let scratch =
        Scratch::with("transformed data { print(\"hello\"); } generated quantities { int n = 7; }");
    scratch.write("at.json", r#"{"points": [[]]}"#);
    let said = scratch.hmcc("eval m.hmc --at at.json", 0);
    assert_eq!((said.json()["values"].clone(), &*said.err), (json!([[7.0]]), "hello\n"));
}

#[test]
fn faulty_points_are_named() {
    let scratch = Scratch::with(BELL);
    for (points, phrase) in [
        (r#"{"points": [[1], [1, 2]]}"#, "point 2 has 2 coordinates, and the model has 1"),
        (r#"{"points": [[null]]}"#, "point 1 has null for a number"),
        ("[1]", "must hold"),
    ] {
        scratch.write("at.json", points);
        scratch.hmcc("eval m.hmc --at at.json", 1).complains(&["at.json", phrase]);
    }
}

#[test]
fn the_environment_chooses_kernels_and_optimisations() {
    let scratch = Scratch::with(BELL);
    let mut command = scratch.command("run m.hmc --output r --seed 1");
    Said::new(
        command
            .envs([("HMCC_KERNELS", "portable"), ("HMCC_WITHOUT", "sums,logs")])
            .output()
            .unwrap(),
        0,
    );
    crate::harness::has(
        &scratch.read("r/run.json"),
        &[r#""kernels": "portable""#, r#"[ "sums", "logs" ]"#],
    );
    scratch.hmcc("check m.hmc --without magic", 2).complains(&["magic", "sharing"]);
}

#[test]
fn outputs_are_rounded_as_written() {
    // Multiplying 49 by the rounded reciprocal of 49 gives just under one.
    let scratch = Scratch::with(
        "parameters { real x; } model { x ~ std_normal(); }
         generated quantities { real n = 48 + (x > 0); real whole = floor(n / 49); int tie = n / 49 >= 1; }",
    );
    scratch.write("at.json", r#"{"points": [[0.5]]}"#);
    let got = scratch.hmcc("eval m.hmc --at at.json", 0).json();
    let values: Vec<_> =
        got["values"][0].as_array().unwrap().iter().map(|x| x.as_f64().unwrap()).collect();
    assert_eq!(values, [0.5, 49.0, 1.0, 1.0]);
}
