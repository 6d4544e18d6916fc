//! Formulas for `--columns`. `formulas/expected.R` wrote what R's `model.matrix` gives.

use std::fs;

use hmcc::{DataSources, Inputs, Source};
use serde_json::{Value, json};

use super::{Case, table};
use crate::harness::{Scratch, repository};

const DESIGN: &str = "int N, K; matrix[N, K] X;";

#[track_caller]
fn assert_is_matrix(inputs: &Inputs, expected: &Value, formula: &str) {
    let expected: Vec<Vec<f64>> = serde_json::from_value(expected.clone()).unwrap();
    let found = inputs.data.get("X").unwrap();
    assert_eq!(found.dims(), [expected.len(), expected[0].len()], "{formula}");
    for (found, expected) in found.numbers().unwrap().into_iter().zip(expected.concat()) {
        let is_near = (found - expected).abs() <= 1e-11 * (1.0 + expected.abs());
        assert!(is_near, "{formula} has {found}, not {expected}");
    }
}

#[test]
fn designs_are_those_of_r_also_for_new_rows() {
    let folder = repository("tests/tables/formulas");
    let [patients, cases] = ["patients.csv", "expected.json"]
        .map(|name| fs::read_to_string(folder.join(name)).unwrap());
    let (scratch, lines) = (Scratch::with(""), Vec::from_iter(patients.lines()));
    scratch.write("new.csv", [0, 5, 2, 9].map(|at| lines[at]).join("\n"));
    let mut new = DataSources::default();
    new.add_file(&scratch.path("new.csv")).unwrap();

    let cases: Vec<Value> = serde_json::from_str(&cases).unwrap();
    assert!(cases.len() >= 20);
    for case in cases {
        let (formula, mut given) = (case["formula"].as_str().unwrap(), DataSources::default());
        given.add_file(&folder.join("patients.csv")).unwrap();
        given.choices.columns.insert("X".into(), vec![formula.into()]);
        let source = Source::new("m.hmc", &format!("data {{ {DESIGN} }}")).unwrap();
        let mut fit = Inputs::bind(source, &given).unwrap();
        assert_is_matrix(&fit, &case["fitted"], formula);
        assert_eq!(json!(fit.coding.along("X", 1).unwrap().labels), case["names"], "{formula}");

        // The coding goes through JSON, as it does in a run's folder.
        fit.coding = serde_json::from_str(&json!(fit.coding).to_string()).unwrap();
        assert_is_matrix(&fit.rebind(&new, &[]).unwrap().inputs, &case["new"], formula);
    }
}

impl Case {
    #[track_caller]
    fn with_formula(&self, formula: &str, options: &str, status: i32) -> crate::harness::Said {
        let arguments = format!("{} {options}", self.arguments);
        self.scratch.hmcc_with(&arguments, &["--columns", formula], status)
    }
}

#[test]
fn a_formula_follows_the_other_options_and_may_give_a_vector() {
    let text = "arm,dose\ndrug,1\nplacebo,NA\nplacebo,4\nsham,16\n";
    let design = table(DESIGN, text);
    let said = design.with_formula("X=~ arm", "--levels arm=placebo,...", 0);
    assert_eq!(said.complains(&["2=armdrug"]).json()["X"][1], json!([1, 0, 0]));
    design.with_formula("X=~ sqrt(dose)", "", 1).complains(&["t.csv:3", "--drop-incomplete"]);
    let said = design.with_formula("X=~ sqrt(dose) - 1", "--drop-incomplete", 0);
    assert_eq!(said.json()["X"], json!([[1], [2], [4]]));
    let said =
        table("int N; vector[N] x;", text).with_formula("x=~ log2(dose)", "--drop-incomplete", 0);
    assert_eq!(said.json()["x"], json!([0, 2, 4]));
}

#[test]
fn a_faulty_formula_is_refused_with_its_cause() {
    let design = table(DESIGN, "arm,dose,same\ndrug,0,a\nplacebo,1,a\nsham,2,a\n");
    let deep = format!("~ {}dose{}", "(".repeat(500), ")".repeat(500));
    for (formula, cause) in [
        ("~ dose + weight", "`weight`"),
        ("~ weight:.", "`weight`"),
        ("~ log(dose)", "on line 2"),
        ("~ log(arm)", "`arm`"),
        ("~ same", "`same`"),
        ("~ poly(dose, 3)", "poly(dose, 3)"),
        ("~ spline(dose)", "`spline(dose)` calls a function"),
        ("~ dose + (1 | arm)", "varying effects"),
        ("dose ~ arm", "starts with `~`"),
        ("~ dose +", "ends"),
        (&deep, "nested"),
    ] {
        let output = design
            .scratch
            .command(&design.arguments)
            .arg(format!("--columns=X={formula}"))
            .output();
        let output = output.unwrap();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{formula}");
        crate::harness::has(&String::from_utf8_lossy(&output.stderr), &[cause]);
    }
}
