//! A run in memory gives what the same run gives from a folder.

use std::sync::atomic::AtomicBool;

use hmcc::compiler::Data;
use hmcc::{
    Destination, Error, EvidenceOptions, Inputs, PredictOptions, Run, RunOptions, Show, Source,
    StoredRun,
};
use serde_json::json;

fn results(run: &StoredRun) -> serde_json::Value {
    let cancel = &AtomicBool::new(false);
    let prediction = hmcc::predict(run, &PredictOptions::default(), cancel).unwrap();
    json!({
        "summary": run.summary(&Show::All, 1).unwrap().to_string(),
        "loo": json!(hmcc::loo(run, 1, cancel).unwrap())["pointwise"],
        "prediction": prediction.summary,
        "evidence": hmcc::evidence_of_run(run, &EvidenceOptions::default(), cancel).unwrap(),
    })
}

#[test]
fn a_run_in_memory_gives_the_results_of_one_in_a_folder() {
    let source = "data { vector[3] y; } parameters { real mu; }
                  model { mu ~ normal(0, 1); y ~ normal(mu, 1); }
                  generated quantities { real next = normal_rng(mu, 1); }";
    let mut inputs = Inputs::new(Source::new("m.hmc", source).unwrap());
    inputs.data = Data::default().with("y", [0.5, 1.0, 2.5]);
    let scratch = tempfile::tempdir().unwrap();
    let fit = |destination| {
        let mut options = RunOptions::new(destination);
        (options.settings.first_chain, options.settings.thin) = (3, 2);
        Run::new(&inputs, options).unwrap().fit().unwrap().stored
    };
    let (in_memory, in_folder) =
        (fit(Destination::Memory), fit(Destination::Folder(scratch.path().join("r"))));
    assert!(in_memory.folders().is_empty());
    assert!(matches!(in_memory.copy(&scratch.path().join("copy"), false), Err(Error::Setting(_))));
    let found = results(&in_memory);
    assert_eq!(found, results(&in_folder));
    // The data are normal with covariance I + 11', whose determinant is 4.
    let exact = -1.5 * std::f64::consts::TAU.ln() - 0.5 * 4f64.ln() - 0.5 * (7.5 - 16.0 / 4.0);
    assert!((found["evidence"]["log_evidence"].as_f64().unwrap() - exact).abs() < 0.02);
}
